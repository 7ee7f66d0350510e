"""A real Nova on its fake compute driver, with a real Placement."""

import contextlib
import functools
import secrets
import time

from tests.integration.services.base import PATIENCE, Service, checked, listen, url_of
from tests.integration.services.cinder import Cinder
from tests.integration.services.keystone import REGIONS
from tests.integration.services.neutron import Neutron
from tests.integration.services.nova_api import NovaAPI
from tests.integration.services.placement import Placement
from tests.support.shell import Result

ADMIN_PROJECT = "a" * 32
MEMBER_PROJECT = "b" * 32
_SERVICE_PROJECT = "5" * 32
LIBVIRT = "libvirt.LibvirtDriver"
HIDE_EXTRA_SPECS = {"os_compute_api:os-flavor-extra-specs:index": "!"}
HIDE_HOST_FIELDS = {"os_compute_api:os-extended-server-attributes": "!"}


class Nova(Service, NovaAPI):
    """``env`` points a client at both services as an admin.

    ``member_env`` has ``member_token`` instead: an admin to Placement, but to Nova only a member
    of another project. Given a running ``keystone`` without TLS, Nova uses its Placement, joins
    its catalog and accepts its tokens; both environments then log in by password, as its admin
    and its reader. ``hosts`` start in ``cell1``; there is also a ``cell2``.

    With ``region``, Nova joins only that region of ``keystone`` and uses that region's Placement,
    and both environments name the region. Given another Nova's ``placement``, this one uses it too
    and stays out of any catalog: its environments override the compute endpoint.

    With ``neutron`` or ``cinder``, Nova uses the real service in place of its stand-in. The
    attribute of that name is then its launcher, and both environments override its endpoint.
    """

    def __init__(
        self,
        hosts=("cn1", "cn2"),
        *,
        max_limit=1000,
        driver="fake.MediumFakeDriver",
        keystone=None,
        region=None,
        placement=None,
        neutron=False,
        cinder=False,
    ):
        self._hosts = hosts
        self._settings = {
            "max_limit": max_limit,
            "driver": driver,
            "neutron": neutron,
            "cinder": cinder,
        }
        self._neighbours = contextlib.ExitStack()
        self.neutron = self.cinder = None
        self._keystone = keystone
        self._region = region
        self._catalog_entry = None
        self.placement = placement
        # A client sends one token to both services, so Novas on one Placement share theirs.
        self.token = placement.token if placement and not keystone else secrets.token_hex(16)
        self.member_token = f"member-{self.token}"
        self._service_token = f"service-{self.token}"

    def _start(self):
        listener = listen()
        origin = url_of(listener)
        self.url, self.control_url = f"{origin}/v2.1", f"{origin}/control"
        if self._keystone:
            self._join_keystone()
        else:
            self._use_fixed_tokens()
        # What a server needs to tell who is asking.
        self.identities = {
            "tokens": {
                self.token: ["admin", ADMIN_PROJECT, ["admin", "manager", "member", "reader"]],
                self.member_token: ["member", MEMBER_PROJECT, ["member", "reader"]],
                self._service_token: ["nova", _SERVICE_PROJECT, ["admin", "service"]],
            },
            "auth_url": self._keystone and self._keystone.auth_url,
        }
        self._serve(
            "nova",
            listener,
            placement_url=self.placement.url,
            placement_token=self.placement.token,
            **self.identities,
            **self._settings,
        )
        # These start while Nova does.
        if self._settings["neutron"]:
            self.neutron = self._neighbours.enter_context(Neutron(self))
        if self._settings["cinder"]:
            self.cinder = self._neighbours.enter_context(Cinder(self))
        self._wait_until_ready("nova")
        self._join_neighbours()
        for host in self._hosts:
            self.start_host(host)

    def _join_neighbours(self):
        for name, service in (("neutron", self.neutron), ("cinder", self.cinder)):
            if service:
                self._control("join", neighbour=name, url=service.url, token=self._service_token)
                self.env |= service.variables
                self.member_env |= service.variables

    def _join_keystone(self):
        keystone, region = self._keystone, self._region
        variables = {"OS_REGION_NAME": region} if region else {}
        if self.placement:
            variables["OS_COMPUTE_ENDPOINT_OVERRIDE"] = self.url
        else:
            regions = [region] if region else REGIONS
            self.placement = keystone.placements[regions[0]]
            self._catalog_entry = keystone.register("compute", self.url, regions)
        self.env = keystone.env_for("admin", **variables)
        self.member_env = keystone.env_for("reader", **variables)

    def _start_placement(self):
        listener = listen()
        requests = functools.partial(self._requests, "placement")
        self.placement = Placement(self._session, url_of(listener), self.token, requests)
        self._serve("placement", listener, tokens=[self.token, self.member_token])

    def _use_fixed_tokens(self):
        if not self.placement:
            self._start_placement()
        self.env = self.client_environment(
            OS_AUTH_TYPE="admin_token",
            OS_TOKEN=self.token,
            OS_ENDPOINT=self.placement.url,
            OS_COMPUTE_ENDPOINT_OVERRIDE=self.url,
        )
        self.member_env = {**self.env, "OS_TOKEN": self.member_token}

    def __exit__(self, *_):
        super().__exit__()
        self._neighbours.close()
        if self._catalog_entry:
            self._keystone.unregister(self._catalog_entry)

    def requests(self):
        """Every API request so far: dicts of method, path, query, version, agent and status."""
        return [seen for seen in self._requests("nova") if not seen["path"].startswith("/control/")]

    def placement_requests(self):
        """The same for Placement, Nova's own requests included."""
        return self.placement.requests()

    def _control(self, name, **arguments):
        reply = self._session.post(
            f"{self.control_url}/{name}",
            json=arguments,
            headers={"X-Auth-Token": self.token},
            timeout=PATIENCE,
        )
        return checked(reply)["result"]

    def start_host(
        self, host, *, cell="cell1", mapped=True, local_disk=True, pins=False, equipped=False
    ):
        """Start nova-compute on a new or stopped host, or restart it on a running one.

        Without ``local_disk`` the host reports no DISK_GB, and needs a sharing provider's.
        A boot that names its host cannot use one. With ``pins`` it reports PCPU too.
        An ``equipped`` one takes servers with a vTPM, with SEV or with a Manila share.
        """
        kind = {"local_disk": local_disk, "pins": pins, "equipped": equipped}
        self._control("start_host", host=host, cell=cell, mapped=mapped, **kind)
        if self.neutron:
            self.neutron.connect(host)

    def start_libvirt_host(
        self, host, *, gib, cores, threads=1, shared=(), devices=(), cell="cell1"
    ):
        """For a Nova with the driver ``LIBVIRT``. Each NUMA cell is a socket with so many cores.

        ``gib`` has each NUMA cell's memory in small and in huge pages. The CPUs that are not
        ``shared`` are dedicated. ``devices`` has the NUMA cell of each PCI device.
        """
        hardware = {"cells": len(gib), "gib": gib, "cores": cores, "threads": threads}
        hardware |= {"shared": list(shared), "devices": list(devices)}
        self._control("start_libvirt_host", host=host, cell=cell, hardware=hardware)

    def copy_database(self, cell, path):
        """Write the cell's database as it is now to a SQLite file. Returns the file's URL."""
        self._control("copy_database", cell=cell, path=str(path))
        return f"sqlite:///{path}"

    def read_limits_from(self, auth, endpoint_id):
        """Set ``[oslo_limit]``. Tests use ``limits.Limits``, which calls this."""
        self._control("join", neighbour="limits", auth=auth, endpoint_id=endpoint_id)

    def add_image(self, image_id, name, disk_format, properties):
        """Put one in Nova's stand-in for Glance."""
        image = {"id": image_id, "name": name, "disk_format": disk_format, "properties": properties}
        self._control("add_image", image=image)

    def reload_scheduler(self):
        """Make changes of ``enabled_filters`` and of PCI aliases count."""
        self._control("reload_scheduler")

    def start_ironic_host(self, host, ironic):
        """Start nova-compute on its real Ironic driver. Map it once it has nodes."""
        self._control("start_ironic_host", host=host, url=ironic.url, token=ironic.token)

    def map_host(self, host):
        """What ``nova-manage cell_v2 discover_hosts`` does, for one host."""
        self._control("map_host", host=host)

    def stop_host(self, host):
        """Stop nova-compute. The host shows as down at once."""
        self._control("stop_host", host=host)

    def run_periodic(self, task="update_available_resource", hosts=()):
        """Run a method of the compute manager on each running host. None runs by itself."""
        self._control("run_periodic", task=task, hosts=list(hosts))

    def manage(self, *words):
        """Run ``nova-manage``. Returns its exit code, stdout and stderr."""
        return Result(*self._control("manage", words=[str(word) for word in words]))

    def archive_deleted(self):
        """Move deleted rows to the shadow tables, so that a deleted server leaves no record."""
        done = self.manage("db", "archive_deleted_rows", "--until-complete", "--all-cells")
        # 1 means that there was something to archive.
        if done.exit not in (0, 1):
            raise RuntimeError(f"The archiving failed:\n{done.stdout}{done.stderr}")

    def set_server_fields(self, server, **columns):
        """An SQL UPDATE of these columns of the server's row, and of no others."""
        self._control("set_server_fields", server=server, columns=columns)

    def age_migration(self, migration, *, days):
        """Move a migration's ``created_at`` and ``updated_at`` back."""
        self._control("age_migration", migration=migration, days=days)

    def let_an_hour_pass(self):
        """Backdate every server and migration, so that none counts as a recent change."""
        self._control("let_an_hour_pass")

    @contextlib.contextmanager
    def config(self, option, value, group=None):
        """Set an option of nova.conf within the block."""
        previous = self._control("set_config", group=group, option=option, value=value)
        try:
            yield
        finally:
            self._control("set_config", group=group, option=option, value=previous)

    @contextlib.contextmanager
    def volume_image(self, properties):
        """Within the block, a volume that a server boots from has these image properties."""
        self._control("set_volume_image", properties=properties)
        try:
            yield
        finally:
            self._control("set_volume_image", properties={})

    @contextlib.contextmanager
    def policy(self, rules):
        """Override policy rules within the block."""
        self._control("set_policy", rules=rules)
        try:
            yield
        finally:
            self._control("set_policy", rules={})

    @contextlib.contextmanager
    def cell_down(self, cell):
        """Fail every query to the cell's database within the block."""
        self._control("set_cell_down", cell=cell, down=True)
        try:
            yield
        finally:
            self._control("set_cell_down", cell=cell, down=False)

    @contextlib.contextmanager
    def broken(self, step):
        """Make one of Nova's steps fail within the block.

        ``spawn``: the hypervisor starts a guest.
        ``live_preparation``: the destination gets ready for a live migration.
        ``confirmation``: the source cleans up after a cold migration.
        ``share_removal``: a host's share is taken from an evacuated server.
        ``provider_deletion``: a deleted service's provider is deleted.
        """
        self._control("break", step=step)
        try:
            yield
        finally:
            self._control("mend", step=step)

    @contextlib.contextmanager
    def hold(self, point):
        """Keep operations at ``point`` within the block. Yields a function that waits for one.

        ``scheduling``: the scheduler has not been asked yet.
        ``claim``: a new server has its allocation, but is in no cell yet.
        ``cell``: a new server is in its cell, and is still a build request too.
        ``spawn``: a build, unshelve or evacuation has reached the hypervisor.
        ``live_migration``: the guest is being copied.
        """
        if point == "cell":
            # Lists sort by the second of creation, and then by UUID. The held server must be first.
            time.sleep(1)
        self._control("hold", point=point)
        try:
            yield lambda: self.wait_for(point, lambda: self._control("waiting", point=point))
        finally:
            self._control("release", point=point)

    def soft_delete(self, server):
        with self.config("reclaim_instance_interval", 3600):
            self.api("DELETE", f"/servers/{server}")
            self.wait_for_status(server, "SOFT_DELETED")
