"""A cloud in memory that is small enough to reason about, for unit tests."""

import unittest

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context, Records
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import Aggregate, Flavor, Hypervisor, Server, ServerGroup
from osc_placement.model.settings import Settings


class ThreeHosts(unittest.TestCase):
    """Hosts with the UUIDs a, b and c. Each has 8 VCPU and 8 MB."""

    nova_version = "2.103"

    def setUp(self):
        sizes = {"VCPU": Inventory(8), "MEMORY_MB": Inventory(8)}
        self.states = [ProviderState(Provider(name, f"host-{name}", 0), sizes) for name in "abc"]
        self.hypervisors = {name: Hypervisor(name, name, name) for name in "abc"}
        self.consumers, self.servers, self.groups, self.migrations = [], [], [], []
        self.aggregates = []

    def claim(self, uuid, host="a", **more):
        self.consumers.append(Consumer(uuid, {host: {"VCPU": 1, "MEMORY_MB": 1}}, **more))

    def boot(self, uuid, host="a", status="ACTIVE", specs=None, **fields):
        self.claim(uuid, host)
        flavor = Flavor("f", 1, 1, extra_specs=specs or {})
        self.servers.append(Server(uuid, status, host=host, node=host, flavor=flavor, **fields))

    def context(self):
        known = {"hypervisors": list(self.hypervisors.values()), "aggregates": self.aggregates}
        known |= {"groups": self.groups, "servers": self.servers, "migrations": self.migrations}
        return Context(lambda: Records(self.nova_version, **known))

    def group(self, policy, *members, **fields):
        self.groups.append(ServerGroup("g", "tier", policy, frozenset(members), **fields))

    def aggregate(self, hosts, zone=None, **metadata):
        name = f"aggregate-{len(self.aggregates)}"
        if zone:
            metadata["availability_zone"] = zone
        self.aggregates.append(Aggregate(name, name, frozenset(hosts), None, zone, metadata))

    def fleet(self, **settings):
        return Fleet(Cloud.of(self.states, self.consumers), self.context(), Settings(**settings))
