"""A real Ironic on fake hardware."""

import requests

from tests.integration.services.base import (
    LOOPBACK,
    PATIENCE,
    Service,
    checked,
    free_port,
    server_command,
)
from tests.integration.services.locations import service_program

_CONFIG = """
[DEFAULT]
auth_strategy = {auth_strategy}
rpc_transport = none
host = conductor
my_ip = {address}
state_path = {folder}
tempdir = {folder}
use_stderr = true
enabled_hardware_types = fake-hardware
enabled_boot_interfaces = fake
enabled_deploy_interfaces = fake
enabled_management_interfaces = fake
enabled_power_interfaces = fake
enabled_bios_interfaces = no-bios
enabled_firmware_interfaces = no-firmware
enabled_inspect_interfaces = no-inspect
enabled_raid_interfaces = no-raid
enabled_vendor_interfaces = no-vendor
enabled_network_interfaces = noop
[api]
host_ip = {address}
port = {port}
max_limit = {max_limit}
[conductor]
automated_clean = false
[database]
connection = sqlite:///{folder}/ironic.db
sqlite_synchronous = false
[dhcp]
dhcp_provider = none
[oslo_concurrency]
lock_path = {folder}
"""
# Each stable state on the way to a deployed node, and the verb that reaches it.
_STEPS = {"enroll": None, "manageable": "manage", "available": "provide", "active": "active"}


class Ironic(Service):
    """Takes any token. Add ``variables`` to a client's environment to point it here.

    Given a running ``keystone`` without TLS, it joins that catalog and checks tokens there, under
    its default policy. The launcher's own calls then use ``token``, a system admin's.
    """

    def __init__(self, *, max_limit=1000, keystone=None):
        self._max_limit = max_limit
        self._keystone = keystone
        self._catalog_entry = None

    def _start(self):
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        self.variables = {"OS_BAREMETAL_ENDPOINT_OVERRIDE": self.url}
        config = self.folder / "ironic.conf"
        keystone = self._keystone
        self.token = keystone.token(system=True) if keystone else "any"
        text = _CONFIG.format(
            auth_strategy="keystone" if keystone else "noauth",
            address=LOOPBACK,
            port=port,
            folder=self.folder,
            max_limit=self._max_limit,
        )
        config.write_text(text + (keystone.middleware_config if keystone else ""))
        self._run([service_program("ironic-dbsync"), "--config-file", config, "create_schema"])
        self._spawn([*server_command("ironic"), "--config-file", config])
        self.wait_for("Ironic to start", self._has_a_conductor, PATIENCE)
        if keystone:
            self._catalog_entry = keystone.register("baremetal", self.url)

    def __exit__(self, *_):
        super().__exit__()
        if self._catalog_entry:
            self._keystone.unregister(self._catalog_entry)

    def _has_a_conductor(self):
        try:
            return self.api("GET", "/v1/drivers")["drivers"]
        except requests.RequestException:
            return False

    def http(self, method, path, body=None, version="1.37", token=None, **params):
        headers = {"X-Auth-Token": token or self.token, "X-OpenStack-Ironic-API-Version": version}
        return self._session.request(
            method, self.url + path, json=body, params=params, headers=headers, timeout=PATIENCE
        )

    def api(self, method, path, body=None, **options):
        """Like ``http``, but returns the body or raises."""
        return checked(self.http(method, path, body, **options))

    def node(self, node):
        return self.api("GET", f"/v1/nodes/{node}")

    def create_node(self, name, resource_class="baremetal", traits=(), state="available", **fields):
        """Enrol a node, bring it to ``state``, and return its UUID."""
        body = {"name": name, "driver": "fake-hardware", "resource_class": resource_class}
        node = self.api("POST", "/v1/nodes", body | fields)["uuid"]
        if traits:
            self.set_traits(node, traits)
        self.move(node, state)
        return node

    def move(self, node, state):
        """Go forward through enroll, manageable, available and active, or back from active."""
        states = list(_STEPS)
        if self.node(node)["provision_state"] == "active" and state != "active":
            self._provision(node, "deleted", "available")
        now, wanted = states.index(self.node(node)["provision_state"]), states.index(state)
        if wanted < now:
            raise ValueError(f"Cannot move a node from {states[now]} back to {state}.")
        for step in states[now + 1 : wanted + 1]:
            self._provision(node, _STEPS[step], step)
            if step == "manageable":
                # Fake hardware starts with no power state, which Nova takes for a broken node.
                self.set_power(node, "power off")

    def deploy(self, node, instance_uuid):
        """Make the node active, with an instance on it."""
        self.update(node, instance_uuid=instance_uuid)
        self.move(node, "active")

    def update(self, node, **fields):
        patch = [{"op": "add", "path": f"/{key}", "value": value} for key, value in fields.items()]
        self._write("PATCH", node, "", patch)

    def set_traits(self, node, traits):
        self._write("PUT", node, "/traits", {"traits": list(traits)})

    def set_maintenance(self, node, on=True):
        self._write("PUT" if on else "DELETE", node, "/maintenance", {} if on else None)

    def set_power(self, node, state):
        self._write("PUT", node, "/states/power", {"target": state})
        self._wait_until(node, power_state=state)

    def delete_node(self, node):
        self.set_maintenance(node)
        self._write("DELETE", node, "")

    def _provision(self, node, verb, state):
        self._write("PUT", node, "/states/provision", {"target": verb})
        self._wait_until(node, provision_state=state)

    def _write(self, method, node, path, body=None):
        self._wait_until(node)
        self.api(method, f"/v1/nodes/{node}{path}", body)

    def _wait_until(self, node, **fields):
        # A node refuses writes while a conductor holds its reservation.
        wanted = {"reservation": None, **fields}
        self.wait_for(f"{node} to be {wanted}", lambda: wanted.items() <= self.node(node).items())
