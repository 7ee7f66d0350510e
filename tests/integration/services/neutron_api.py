"""Thin helpers over Neutron's real API. Each returns once Placement and Nova know of it too."""

import itertools
from typing import NamedTuple

from tests.integration.services.base import PATIENCE, checked

PHYSNETS = ("physnet0", "physnet1", "physnet2")
# A host is on each segment whose physical network it reaches, so no two segments share one.
SEGMENT_PHYSNETS = tuple(f"rack{number}" for number in range(200))


class Segment(NamedTuple):
    """Of a routed network. ``id`` is its provider's UUID too, and ``address`` is a free one."""

    id: str
    subnet: str
    physnet: str
    aggregate: str
    address: str


class NeutronAPI:
    """The part of ``Neutron`` that makes networks and ports, which go by their IDs."""

    def __init__(self):
        # Each subnet takes one, for its addresses and for its VLAN.
        self._numbers = itertools.count(1)
        self._unused_physnets = iter(SEGMENT_PHYSNETS)

    def http(self, method, path, body=None, token=None, **params):
        headers = {"X-Auth-Token": token or self._nova.token}
        url = f"{self.url}/v2.0{path}"
        return self._session.request(
            method, url, json=body, params=params, headers=headers, timeout=PATIENCE
        )

    def api(self, method, path, body=None, **options):
        """Like ``http``, but returns the body or raises."""
        return checked(self.http(method, path, body, **options))

    def create_network(self, name, physnet=PHYSNETS[0]):
        """A VLAN with one subnet, which every project may use."""
        number = next(self._numbers)
        network = self._create_bare_network(name, physnet, number)
        self._create_subnet(network, number)
        return network

    def create_routed_network(self, name, *groups):
        """With a segment for each group of hosts. Returns the network and its ``Segment``s."""
        network, segments = None, []
        for hosts in groups:
            number, physnet = next(self._numbers), next(self._unused_physnets)
            for host in hosts:
                self.connect(host, physnet)
            if network:
                vlan = {"network_type": "vlan", "physical_network": physnet}
                fields = {"network_id": network, "segmentation_id": number, **vlan}
                segment = self.api("POST", "/segments", {"segment": fields})["segment"]["id"]
            else:
                # A network is born with its first segment.
                network = self._create_bare_network(name, physnet, number)
                segment = self.api("GET", "/segments", network_id=network)["segments"][0]["id"]
            subnet = self._create_subnet(network, number, segment_id=segment)
            self.settle()
            aggregate = self._aggregate_of(segment)
            segments.append(Segment(segment, subnet, physnet, aggregate, f"{_prefix(number)}.200"))
        return network, segments

    def delete_network(self, network):
        """With its ports, and its segments' providers and aggregates. Delete its servers first."""
        for kind in ("ports", "subnets"):
            for item in self.api("GET", f"/{kind}", network_id=network)[kind]:
                self.api("DELETE", f"/{kind}/{item['id']}")
        self.settle()
        self.api("DELETE", f"/networks/{network}")
        self.settle()

    def create_port(
        self,
        network,
        *,
        name="",
        egress=None,
        ingress=None,
        packet_rate=None,
        vnic_type="normal",
        address=None,
        token=None,
        **fields,
    ):
        """In the project of ``token``. The minimums are in kbps and kpps.

        On a routed network, a port without ``address`` gets one only when it is bound.
        """
        port = {"network_id": network, "name": name, "binding:vnic_type": vnic_type, **fields}
        if address:
            port["fixed_ips"] = [{"ip_address": address}]
        if egress or ingress or packet_rate:
            port["qos_policy_id"] = self.create_policy(egress, ingress, packet_rate)
        return self.api("POST", "/ports", {"port": port}, token=token)["port"]["id"]

    def create_policy(self, egress=None, ingress=None, packet_rate=None):
        """A QoS policy with these minimums, which every project may use."""
        body = {"policy": {"name": "minimums", "shared": True}}
        policy = self.api("POST", "/qos/policies", body)["policy"]["id"]

        def add_rule(kind, **rule):
            self.api("POST", f"/qos/policies/{policy}/{kind}s", {kind: rule})

        for direction, kbps in (("egress", egress), ("ingress", ingress)):
            if kbps:
                add_rule("minimum_bandwidth_rule", direction=direction, min_kbps=kbps)
        if packet_rate:
            add_rule("minimum_packet_rate_rule", direction="any", min_kpps=packet_rate)
        return policy

    def port(self, port, token=None):
        return self.api("GET", f"/ports/{port}", token=token)["port"]

    def _create_bare_network(self, name, physnet, vlan):
        network = {
            "name": name,
            "shared": True,
            "provider:network_type": "vlan",
            "provider:physical_network": physnet,
            "provider:segmentation_id": vlan,
        }
        return self.api("POST", "/networks", {"network": network})["network"]["id"]

    def _create_subnet(self, network, number, **fields):
        prefix = _prefix(number)
        subnet = {
            "network_id": network,
            "ip_version": 4,
            "cidr": f"{prefix}.0/24",
            # Neutron picks at random, so the addresses from 200 are left for tests to name.
            "allocation_pools": [{"start": f"{prefix}.2", "end": f"{prefix}.199"}],
        }
        return self.api("POST", "/subnets", {"subnet": subnet | fields})["subnet"]["id"]

    def _aggregate_of(self, segment):
        reply = self._nova.placement.http("GET", f"/resource_providers/{segment}/aggregates")
        return checked(reply)["aggregates"][0]


def _prefix(number):
    return f"10.{number // 256}.{number % 256}"
