"""Nova on its real libvirt driver and a fake libvirt, so that pins and PCI claims are real."""

from tests.integration.services.servers.nova_cloud import Cloud  # patches, so it comes first

# isort: split
import io
import itertools
import json
import sqlite3

import fixtures
from nova.tests import fixtures as nova_fixtures
from nova.tests.fixtures import libvirt
from oslo_utils.fixture import uuidsentinel as uuids

_DRIVER = "nova.virt.libvirt.driver"
_HOST = "nova.virt.libvirt.host.Host"
_GIB_IN_KB = 1024 * 1024
_ANSWERS = {
    f"{_DRIVER}.LibvirtDriver._create_image": (False, False),
    f"{_DRIVER}.LibvirtDriver._get_local_gb_info": {"total": 999, "used": 0, "free": 999},
    f"{_DRIVER}.LibvirtDriver.migrate_disk_and_power_off": "{}",
    f"{_DRIVER}.libvirt_utils.is_valid_hostname": True,
    "nova.privsep.utils.supports_direct_io": True,
    f"{_HOST}.get_online_cpus": set(range(256)),
}


class LibvirtCloud(Cloud):
    """Each host has hardware of its own, though all of them share one nova.conf."""

    def start(self, settings):
        self._connections, self._cpus = {}, {}
        super().start(settings)
        self.flags(instances_path=self.useFixture(fixtures.TempDir()).path)
        device = {"vendor_id": libvirt.PCI_VEND_ID, "product_id": libvirt.PCI_PROD_ID}
        self.flags(device_spec=[json.dumps(device)], group="pci")
        for fixture in ("LibvirtImageBackend", "CGroups", "Libvirt", "OSBrick"):
            self.useFixture(getattr(nova_fixtures, f"{fixture}Fixture")())
        for name, answer in _ANSWERS.items():
            self.useFixture(fixtures.MockPatch(name, return_value=answer))
        self.stub_out(f"{_DRIVER}.libvirt_utils.file_open", lambda *_, **__: io.BytesIO())
        self.stub_out(f"{_HOST}.get_connection", lambda host: self._connection_of(host))
        self.stub_out(f"{_HOST}.get_node_uuid", lambda host: getattr(uuids, host.get_hostname()))
        for kind, index in (("vcpu", 0), ("pcpu", 1)):
            self.stub_out(
                f"{_DRIVER}.LibvirtDriver._get_{kind}_available",
                lambda driver, index=index: set(self._cpus[driver._host.get_hostname()][index]),
            )
        self.stub_out(
            "nova.tests.fixtures.libvirt.Domain.migrateToURI3",
            lambda domain, uri, params, flags: self._migrate(domain, uri, params),
        )

    def _install_kinds_of_host(self):
        """Those of the fake driver would switch the check of NUMA layouts off."""
        self._diskless, self._pinning, self._equipped = set(), set(), set()

    def _connection_of(self, host):
        """A driver first asks while its own host is starting."""
        return vars(host).setdefault("fake_connection", self._starting)

    def _migrate(self, domain, uri, params):
        (target,) = (name for name in self._connections if f"//{name}/" in uri)
        self._connections[target].createXML(params["destination_xml"], 0)
        domain.complete_job()

    def control_start_libvirt_host(self, host, cell, hardware):
        cells, cores, threads = (hardware[key] for key in ("cells", "cores", "threads"))
        pages = {
            number: libvirt.create_mempages([(4, small * _GIB_IN_KB // 4), (_GIB_IN_KB, huge)])
            for number, (small, huge) in enumerate(hardware["gib"])
        }
        memory_kb = sum(itertools.chain(*hardware["gib"])) * _GIB_IN_KB
        devices = libvirt.HostPCIDevicesInfo(num_pfs=0, num_vfs=0)
        for slot, numa_node in enumerate(hardware["devices"]):
            devices.add_device("PCI", 0x81, slot, 0, iommu_group=40 + slot, numa_node=numa_node)
        self._starting = self._connections[host] = libvirt.Connection(
            "qemu:///system",
            version=libvirt.FAKE_LIBVIRT_VERSION,
            hv_version=libvirt.FAKE_QEMU_VERSION,
            host_info=libvirt.HostInfo(1, cells, cores, threads, memory_kb, pages),
            pci_info=devices,
            hostname=host,
        )
        every_cpu = set(range(cells * cores * threads))
        self._cpus[host] = hardware["shared"], every_cpu - set(hardware["shared"])
        self.control_start_host(host, cell, mapped=True)

    def control_copy_database(self, cell, path):
        """The cell's own is in memory."""
        engine = self._context(cell).db_connection.writer.get_engine()
        with engine.connect() as connection:
            copy = sqlite3.connect(path)
            connection.connection.driver_connection.backup(copy)
            copy.close()
