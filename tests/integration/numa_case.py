"""The base of tests on the real Nova with its libvirt driver."""

import json
import tempfile
from pathlib import Path

from tests.integration.services.nova import LIBVIRT, Nova
from tests.support.case import CommandCase

CELLS = ("cell1", "cell2")
PINNED = {"hw:cpu_policy": "dedicated"}
_FILTERS = (
    *("ComputeFilter", "ServerGroupAffinityFilter", "ServerGroupAntiAffinityFilter"),
    *("NUMATopologyFilter", "PciPassthroughFilter"),
)
_DEVICE = {"vendor_id": "8086", "product_id": "1533", "device_type": "type-PCI"}
_ALIASES = [
    json.dumps({"name": policy, "numa_policy": policy, **_DEVICE})
    for policy in ("required", "preferred")
]


class NumaCase(CommandCase):
    """Each class has a Nova of its own, and starts its hosts. Each test starts with no server."""

    program = "placement"
    #: Whether Placement tracks the PCI devices.
    tracks_devices = False

    @classmethod
    def setUpClass(cls):
        nova = cls.nova = cls.enterClassContext(Nova((), driver=LIBVIRT))
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for group, option, value in (
            ("filter_scheduler", "enabled_filters", _FILTERS),
            ("filter_scheduler", "pci_in_placement", cls.tracks_devices),
            ("pci", "report_in_placement", cls.tracks_devices),
            ("pci", "alias", _ALIASES),
        ):
            cls.enterClassContext(nova.config(option, value, group))
        nova.reload_scheduler()
        cls.conf = cls.folder / "nova.conf"
        cls.conf.write_text(
            f"[filter_scheduler]\nenabled_filters = {','.join(_FILTERS)}\n"
            f"pci_in_placement = {cls.tracks_devices}\n[pci]\n"
            + "".join(f"alias = {alias}\n" for alias in _ALIASES)
        )
        cls.env = {**nova.env, "PLACEMENT_NOVA_CONF": str(cls.conf)}

    def setUp(self):
        self.addCleanup(self.delete_servers)

    def delete_servers(self):
        for server in self.nova.list("/servers", "servers", all_tenants=1):
            self.nova.delete(server["id"])
        # The pins of a server that has just moved are freed only by this task.
        self.nova.run_periodic()

    def flavor(self, cpus, gib, specs):
        """Returns its name, which is its ID too."""
        name = f"flavor{len(self.nova.list('/flavors', 'flavors'))}"
        return self.nova.create_flavor(name, cpus, gib * 1024, extra_specs=specs, id=name)

    def databases(self):
        """The options that name a copy of each cell's database, as it is now."""
        urls = [self.nova.copy_database(cell, self.folder / f"{cell}.db") for cell in CELLS]
        return [word for url in urls for word in ("--nova-db", url)]

    def ask(self, line, exit=None):
        """The answer, with layouts."""
        result = self.cli(f"placement {line}", *self.databases(), "-f", "json")
        self.assertIn(result.exit, (0, 3) if exit is None else (exit,), result.stderr)
        return result.json()

    def boots(self, flavor):
        """Whether one more such server comes up."""
        server = self.nova.boot(flavor, wait=None)
        self.nova.wait_for_status(server, "ACTIVE", "ERROR")
        shown = self.nova.server(server)
        if shown["status"] == "ERROR":
            self.assertIn("No valid host", shown["fault"]["message"])
        return shown["status"] == "ACTIVE"

    def cells_of(self, server):
        nodes = self.nova.api("GET", f"/servers/{server}/topology")["nodes"]
        return [node["host_node"] for node in nodes]
