"""A real Neutron, which itself tells Placement and Nova of bandwidth and of segments."""

from tests.integration.services.base import PATIENCE, Service, checked, listen, url_of
from tests.integration.services.neutron_api import PHYSNETS, SEGMENT_PHYSNETS, NeutronAPI

_AGENT = "Open vSwitch agent"


class Neutron(Service, NeutronAPI):
    """It takes the tokens that ``nova`` takes. ``variables`` point a client at it.

    ``Nova(neutron=True)`` starts one and uses it, and connects each host to ``physnet0``.
    No agent runs: the launcher sends the reports that each host's Open vSwitch agent would.
    """

    def __init__(self, nova):
        NeutronAPI.__init__(self)
        self._nova = nova
        self._agents = {}

    def _start(self):
        listener = listen()
        self.url = url_of(listener)
        self.variables = {"OS_NETWORK_ENDPOINT_OVERRIDE": self.url}
        self._serve(
            "neutron",
            listener,
            physnets=",".join(PHYSNETS + SEGMENT_PHYSNETS),
            nova_url=self._nova.url,
            nova_token=self._nova.token,
            placement_url=self._nova.placement.url,
            placement_token=self._nova.placement.token,
            **self._nova.identities,
        )
        self._wait_until_ready("neutron")

    def requests(self):
        """Every API request so far, Nova's own included."""
        return [
            seen for seen in self._requests("neutron") if not seen["path"].startswith("/control/")
        ]

    def connect(self, host, physnet=PHYSNETS[0]):
        """Give the host a bridge to ``physnet``, without which no port of it binds there."""
        agent = self._agents.setdefault(host, {"bridge_mappings": {}})
        agent["bridge_mappings"][physnet] = f"br-{physnet}"
        self._report(host)

    def give_bandwidth(self, host, *, egress, ingress, packet_rate=None, physnet=PHYSNETS[0]):
        """In kbps and kpps. Returns the names of the agent's provider and of the bridge's."""
        self.connect(host, physnet)
        agent, bridge = self._agents[host], f"br-{physnet}"
        bandwidths = agent.setdefault("resource_provider_bandwidths", {})
        bandwidths[bridge] = {"egress": egress, "ingress": ingress}
        agent["resource_provider_hypervisors"] = dict.fromkeys([*bandwidths, host], host)
        agent["resource_provider_inventory_defaults"] = {}
        if packet_rate:
            rates = {host: {"any": packet_rate}}
            agent["resource_provider_packet_processing_without_direction"] = rates
        self._report(host)
        return f"{host}:{_AGENT}", f"{host}:{_AGENT}:{bridge}"

    def take_bandwidth(self, host):
        """Undo ``give_bandwidth``. Neutron never deletes these providers, so this does."""
        self._agents[host] = {"bridge_mappings": self._agents[host]["bridge_mappings"]}
        self._report(host)
        placement = self._nova.placement
        # In this order a bridge comes before its parent.
        for name, uuid in sorted(placement.providers().items(), reverse=True):
            if name.startswith(f"{host}:{_AGENT}"):
                checked(placement.http("DELETE", f"/resource_providers/{uuid}"))

    def _report(self, host):
        report = {
            "agent_type": _AGENT,
            "binary": "neutron-openvswitch-agent",
            "topic": "N/A",
            "host": host,
            "start_flag": True,
            "configurations": self._agents[host],
        }
        self._control("report", report)
        self.settle()

    def settle(self):
        """Wait until Neutron has told Placement and Nova of every change."""
        self.wait_for("Neutron to send its events", lambda: self._control("is_idle"))

    def _control(self, name, body=None):
        url, headers = f"{self.url}/control/{name}", {"X-Auth-Token": self._nova.token}
        return checked(self._session.post(url, json=body, headers=headers, timeout=PATIENCE))
