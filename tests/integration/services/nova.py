"""A real Nova on its fake compute driver, with a real Placement."""

import contextlib
import secrets

from tests.integration.services.base import PATIENCE, Service, checked, listen, url_of
from tests.integration.services.nova_api import NovaAPI
from tests.integration.services.placement import Placement

ADMIN_PROJECT = "a" * 32
MEMBER_PROJECT = "b" * 32
HIDE_EXTRA_SPECS = {"os_compute_api:os-flavor-extra-specs:index": "!"}
HIDE_HOST_FIELDS = {"os_compute_api:os-extended-server-attributes": "!"}


class Nova(Service, NovaAPI):
    """``env`` points a client at both services as an admin.

    ``member_env`` has ``member_token`` instead: an admin to Placement, but to Nova only a member
    of another project. Given a running ``keystone`` without TLS, Nova uses its Placement, joins
    its catalog and accepts its tokens; both environments then log in by password, as its admin
    and its reader. ``hosts`` start in ``cell1``; there is also a ``cell2``.
    """

    def __init__(
        self, hosts=("cn1", "cn2"), *, max_limit=1000, driver="fake.MediumFakeDriver", keystone=None
    ):
        self._hosts = hosts
        self._settings = {"max_limit": max_limit, "driver": driver}
        self._keystone = keystone
        self._catalog_entry = None
        self.token, self.member_token = secrets.token_hex(16), secrets.token_hex(16)

    def _start(self):
        listener = listen()
        self._origin = url_of(listener)
        self.url = f"{self._origin}/v2.1"
        if self._keystone:
            self._join_keystone()
        else:
            self._start_placement()
        self._serve(
            "nova",
            listener,
            tokens={
                self.token: ["admin", ADMIN_PROJECT, ["admin", "manager", "member", "reader"]],
                self.member_token: ["member", MEMBER_PROJECT, ["member", "reader"]],
            },
            auth_url=self._keystone and self._keystone.auth_url,
            placement_url=self.placement.url,
            placement_token=self.placement.token,
            **self._settings,
        )
        self._wait_until_ready("nova")
        for host in self._hosts:
            self.start_host(host)

    def _join_keystone(self):
        self.placement = self._keystone.placement
        self._catalog_entry = self._keystone.register("compute", self.url)
        self.env, self.member_env = self._keystone.env, self._keystone.env_for("reader")

    def _start_placement(self):
        listener = listen()
        self.placement = Placement(self._session, url_of(listener), self.token)
        self._serve("placement", listener, tokens=[self.token, self.member_token])
        self.env = self.client_environment(
            OS_AUTH_TYPE="admin_token",
            OS_TOKEN=self.token,
            OS_ENDPOINT=self.placement.url,
            OS_COMPUTE_ENDPOINT_OVERRIDE=self.url,
        )
        self.member_env = {**self.env, "OS_TOKEN": self.member_token}

    def __exit__(self, *_):
        super().__exit__()
        if self._catalog_entry:
            self._keystone.unregister(self._catalog_entry)

    def requests(self):
        """Every API request so far: dicts of method, path, query, version, agent and status."""
        return [seen for seen in self._requests("nova") if not seen["path"].startswith("/control/")]

    def placement_requests(self):
        """The same for Placement, Nova's own requests included."""
        return (self._keystone or self)._requests("placement")

    def _control(self, name, **arguments):
        reply = self._session.post(
            f"{self._origin}/control/{name}",
            json=arguments,
            headers={"X-Auth-Token": self.token},
            timeout=PATIENCE,
        )
        return checked(reply)["result"]

    def start_host(self, host, *, cell="cell1", mapped=True):
        """Start nova-compute on a new or stopped host, or restart it on a running one."""
        self._control("start_host", host=host, cell=cell, mapped=mapped)

    def start_ironic_host(self, host, ironic):
        """Start nova-compute on its real Ironic driver. Map it once it has nodes."""
        self._control("start_ironic_host", host=host, url=ironic.url)

    def map_host(self, host):
        """What ``nova-manage cell_v2 discover_hosts`` does, for one host."""
        self._control("map_host", host=host)

    def stop_host(self, host):
        """Stop nova-compute. The host shows as down at once."""
        self._control("stop_host", host=host)

    def run_periodic(self, task="update_available_resource"):
        """Run a method of the compute manager on each running host. None runs by itself."""
        self._control("run_periodic", task=task)

    @contextlib.contextmanager
    def config(self, option, value, group=None):
        """Set an option of nova.conf within the block."""
        previous = self._control("set_config", group=group, option=option, value=value)
        try:
            yield
        finally:
            self._control("set_config", group=group, option=option, value=previous)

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

        ``claim``: a new server has its allocation, but is in no cell yet.
        ``spawn``: a build, unshelve or evacuation has reached the hypervisor.
        ``live_migration``: the guest is being copied.
        """
        self._control("hold", point=point)
        try:
            yield lambda: self.wait_for(point, lambda: self._control("waiting", point=point))
        finally:
            self._control("release", point=point)

    def soft_delete(self, server):
        with self.config("reclaim_instance_interval", 3600):
            self.api("DELETE", f"/servers/{server}")
            self.wait_for_status(server, "SOFT_DELETED")
