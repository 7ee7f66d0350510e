"""``Host`` as the one answer about a host, and ``Fleet.after`` as the cloud after some moves."""

import random
import unittest
from collections import Counter
from dataclasses import replace

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Move, Way
from tests.support import mixed
from tests.support.three_hosts import ThreeHosts

SHARE = {"VCPU": 1, "MEMORY_MB": 1}


def move(uuid, origin, to, way=Way.LIVE):
    return Move(uuid, origin, to, {to: SHARE}, way)


class HostTest(ThreeHosts):
    def test_a_host_in_no_zones_aggregate_is_in_the_default_zone(self):
        self.aggregate("a", zone="az1")
        del self.hypervisors["c"]
        zones = [host.zone for host in self.fleet(default_zone="rest").hosts]
        self.assertEqual(["az1", "rest", None], zones)

    def test_either_service_can_make_a_host_unusable(self):
        self.assertEqual([True] * 3, [host.is_usable for host in self.fleet().hosts])
        self.hypervisors["a"] = replace(self.hypervisors["a"], up=False)
        self.states[1] = replace(self.states[1], traits=frozenset([DISABLED_TRAIT]))
        del self.hypervisors["c"]
        a, b, c = self.fleet().hosts
        self.assertEqual([False] * 3, [a.is_usable, b.is_usable, c.is_usable])
        self.assertEqual([True, True, False], [a.is_offline, b.is_offline, c.is_offline])

    def test_without_nova_every_enabled_host_is_usable(self):
        fleet = Fleet(self.fleet().cloud)
        self.assertEqual([True] * 3, [host.is_usable for host in fleet.hosts])


class AfterTest(ThreeHosts):
    def test_the_claim_the_server_and_its_group_all_move(self):
        self.boot("web")
        self.group("anti-affinity", "web")
        before = self.fleet()
        after = before.after([move("web", "a", "b")])
        for fleet, root, other in ((before, "a", "b"), (after, "b", "a")):
            host = fleet.host(root)
            self.assertEqual({root: SHARE}, fleet.consumer("web").allocations)
            self.assertEqual(["web"], [server.uuid for server in host.servers])
            self.assertEqual({"web": "web"}, host.members_of(self.groups[0]))
            self.assertEqual([], [*fleet.host(other).servers, *fleet.host(other).consumers])
            self.assertEqual({}, fleet.host(other).members_of(self.groups[0]))

    def test_an_evacuated_server_keeps_its_old_share_and_runs_again(self):
        self.boot("web", status="ERROR")
        after = self.fleet().after([move("web", "a", "b", Way.EVACUATE)])
        self.assertEqual({"a": SHARE, "b": SHARE}, after.consumer("web").allocations)
        server = after.context.server("web")
        self.assertEqual(("b", "ACTIVE"), (server.host, server.status))

    def test_only_if_sees_the_earlier_moves_and_can_refuse_one(self):
        self.boot("one")
        self.boot("two")
        moves = [move("one", "a", "b"), move("two", "a", "b")]
        after = self.fleet().after(moves, only_if=lambda fleet, it: not fleet.host(it.to).servers)
        self.assertEqual(["a", "b"], [after.context.server(u).host for u in ("two", "one")])


class RandomTest(unittest.TestCase):
    def test_a_chain_of_fleets_agrees_with_one_built_afresh(self):
        for seed in range(5):
            rng = random.Random(seed)
            cloud, records = mixed.build(6, seed=seed)
            first = fleet = Fleet(cloud, Context(lambda records=records: records))
            homes = {uuid: min(held.allocations) for uuid, held in cloud.consumers.items()}
            for _ in range(4):
                moves = []
                for uuid in rng.sample(sorted(homes), 10):
                    to = rng.choice([root for root in cloud.hosts if root != homes[uuid]])
                    (amounts,) = cloud.consumers[uuid].allocations.values()
                    moves.append(Move(uuid, homes[uuid], to, {to: amounts}, Way.LIVE))
                    homes[uuid] = to
                fleet = fleet.after(moves)
            self.assert_has(fleet, homes)
            self.assert_has(first, {u: min(c.allocations) for u, c in cloud.consumers.items()})

    def assert_has(self, fleet, homes):
        for host in fleet.hosts:
            expected = sorted(uuid for uuid, root in homes.items() if root == host.uuid)
            self.assertEqual(expected, [consumer.uuid for consumer in host.consumers])
            self.assertEqual(expected, sorted(server.uuid for server in host.servers))
            used = sum((Counter(c.allocations[host.uuid]) for c in host.consumers), Counter())
            self.assertEqual(used, Counter(fleet.cloud.states[host.uuid].usage))
            for group in fleet.context.groups:
                self.assertEqual(group.members & set(expected), host.members_of(group).keys())
