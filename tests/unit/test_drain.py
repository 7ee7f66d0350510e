"""The drain planner and failover, on clouds in memory."""

import collections
import unittest
from dataclasses import replace
from unittest import mock

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import Hypervisor, Migration, ServerGroup
from osc_placement.planning import search, seating
from osc_placement.planning.drain import Planner
from osc_placement.planning.failover import failover
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.questions.groupings import HostGroup
from tests.support import drains
from tests.support.three_hosts import ThreeHosts


def plan(cloud, context=None, roots=None, purpose=Purpose.DRAIN, settings=None, **rules):
    planner = Planner(Fleet(cloud, context, settings), purpose, MoveRules(**rules))
    return planner.plan(set(roots or [drains.host_uuid(0)]))


def lose_each(cloud, context, roots, settings=None, **rules):
    domains = [HostGroup(cloud.topology.name_of(root), root, frozenset([root])) for root in roots]
    return failover(Fleet(cloud, context, settings), domains, MoveRules(**rules))


class RandomTest(unittest.TestCase):
    def check_small_clouds(self, seeds, **kind):
        verdicts = collections.Counter()
        for seed in seeds:
            with self.subTest(seed=seed):
                small = drains.SmallCloud(seed, **kind)
                found = plan(small.cloud, small.context(), settings=small.settings)
                most = small.most_moves()
                whole = most == len(small.consumers)
                self.assertEqual(
                    (whole, True, most), (found.possible, found.exact, len(found.moves))
                )
                self.assertEqual(len(small.consumers), len(found.moves) + len(found.stuck))
                moves = {move.mover.consumer: (move.to, move.claim) for move in found.moves}
                self.assertTrue(small.allows(moves))
                for uuid, move in moves.items():
                    self.assertIn(move, list(small.claims_for(small.cloud.consumers[uuid])))
                (lost,) = lose_each(
                    small.cloud, small.context(), small.hosts[:1], small.settings
                ).verdicts
                self.assertEqual(whole, lost.survives)
                verdicts[whole, bool(most)] += 1
        self.assertGreater(min(verdicts[True, True], verdicts[False, True]), len(seeds) / 8)

    def test_each_verdict_and_count_equals_brute_force(self):
        self.check_small_clouds(range(500))

    def test_so_they_do_when_the_solver_gets_only_the_kinds_that_compete(self):
        with mock.patch.object(search, "FEW_PAIRS", 0):
            self.check_small_clouds(range(500, 800))

    def test_so_they_do_when_hosts_take_only_so_many_servers(self):
        self.check_small_clouds(range(300), is_limited=True)
        with mock.patch.object(search, "FEW_PAIRS", 0):
            self.check_small_clouds(range(300, 500), is_limited=True)

    def test_no_whole_plan_changes_fewer_zones(self):
        counts = collections.Counter()
        for seed in range(400):
            with self.subTest(seed=seed):
                small = drains.SmallCloud(seed)
                found = plan(small.cloud, small.context())
                if small.has_nova and found.possible:
                    fewest = small.fewest_zone_changes()
                    self.assertEqual(fewest, found.zone_changes)
                    kept = plan(small.cloud, small.context(), keeps_zone=True)
                    if not any(move.is_forecast for move in found.moves):
                        self.assertEqual((fewest == 0, 0), (kept.possible, kept.zone_changes))
                    counts[bool(fewest)] += 1
        self.assertGreater(min(counts[True], counts[False]), 10)

    def test_a_cloud_built_from_a_packing_gets_a_plan(self):
        for seed in range(12):
            cloud = drains.tight(seed, most=80)
            found = plan(cloud)
            self.assertTrue(found.possible, seed)
            for move in found.moves:
                cloud = cloud.with_claims([Consumer(move.mover.consumer, move.claim)])
            for state in cloud.states.values():
                self.assertTrue(
                    all(state.usage[n] <= i.total for n, i in state.inventories.items())
                )

    def test_a_search_that_gives_up_says_neither_yes_nor_no(self):
        with mock.patch.object(search, "_MOST_PAIRS", 0):
            found = [plan(drains.tight(seed, most=80)) for seed in range(5)]
        self.assertIn((None, False), [(one.possible, one.exact) for one in found])
        self.assertNotIn(False, [one.possible for one in found])


class RulesTest(ThreeHosts):
    """Host a is drained."""

    def plan(self, **options):
        return plan(Cloud.of(self.states, self.consumers), self.context(), ["a"], **options)

    def failover(self, **rules):
        return lose_each(Cloud.of(self.states, self.consumers), self.context(), "abc", **rules)

    def set_traits(self, **traits):
        self.states = [
            replace(state, traits=frozenset(traits.get(state.provider.uuid, ())))
            for state in self.states
        ]

    def targets(self, **options):
        return {move.mover.consumer: move.to for move in self.plan(**options).moves}

    def test_it_spreads_and_keeps_plain_servers_off_scarce_devices(self):
        for uuid in "1234":
            self.boot(uuid)
        self.assertEqual(["b", "b", "c", "c"], sorted(self.targets().values()))
        self.states.append(ProviderState(Provider("gpu", "gpu", 0, "b"), {"VGPU": Inventory(1)}))
        self.assertEqual({"c"}, set(self.targets().values()))

    def test_what_cannot_move_is_reported_and_never_dropped(self):
        self.boot("moving", task="migrating")
        self.boot("rescued", status="RESCUE")
        self.boot("elsewhere")
        self.servers[-1] = replace(self.servers[-1], host="b", node="b")
        self.boot("unclaimed")
        self.consumers.pop()
        self.boot("together")
        self.boot("partner")
        self.groups.append(ServerGroup("g", "g", "affinity", frozenset({"together", "partner"})))
        self.claim("stranger")
        self.claim("container", consumer_type="CONTAINER")
        self.claim("move")
        self.migrations.append(Migration("move", "moving", "running"))
        found = self.plan()
        reasons = {mover.consumer: str(reason) for mover, reason, _ in found.stuck}
        self.assertEqual((False, [], 9), (found.possible, found.moves, len(reasons)))
        for uuid, words in {
            "moving": "under way",
            "rescued": "It is RESCUE",
            "elsewhere": "Nova has it on b",
            "unclaimed": "holds nothing on its host",
            "together": "Hard affinity",
            "stranger": "Nova has no such server",
            "container": "Its type is CONTAINER",
            "move": "under way",
        }.items():
            self.assertIn(words, reasons[uuid])

    def test_only_a_live_move_needs_a_hypervisor_that_is_no_older(self):
        self.hypervisors["a"] = replace(self.hypervisors["a"], version=9)
        self.boot("running")
        self.boot("stopped", status="SHUTOFF")
        self.assertEqual(["stopped"], list(self.targets()))
        self.assertEqual(["needs_cold"], [one.code for one in self.plan().stuck])
        self.assertEqual(["cold"] * 2, [m.mover.way for m in self.plan(allows_cold=True).moves])
        self.assertEqual(2, len(self.targets(purpose=Purpose.EVACUATION)))

    def test_a_live_move_keeps_its_cpus_features_where_it_can(self):
        avx = ["HW_CPU_X86_AVX"]
        self.set_traits(a=avx, c=avx)
        for uuid in "1234":
            self.boot(uuid)
        self.assertEqual({"c"}, set(self.targets().values()))
        self.assertEqual([], self.plan().caveats.unjudged)
        # The stopped ones are seated first, and must leave that host to the running ones.
        for uuid in "56789":
            self.boot(uuid, status="SHUTOFF")
        self.assertEqual({"c"}, {self.targets()[uuid] for uuid in "1234"})
        (told,) = self.plan(barred={"c"}).caveats.unjudged
        self.assertIn("lacks a CPU feature of the old one (HW_CPU_X86_AVX)", str(told))

    def test_a_pci_alias_that_only_nova_conf_knows_makes_no_verdict(self):
        self.boot("1", specs={"pci_passthrough:alias": "card:1"})
        found = self.plan()
        self.assertEqual((None, False, False), (found.possible, found.exact, found.gave_up))
        self.assertRegex(str(found.stuck[0].reason), "--nova-conf .* --allow-cold")
        self.assertTrue(self.plan(allows_cold=True).possible)

    def test_a_held_port_keeps_its_network_and_its_switch(self):
        def switch(host, name, *links):
            rate = {"NET_PACKET_RATE_KILOPACKET_PER_SEC": Inventory(9)}
            self.states.append(ProviderState(Provider(name, name, 0, host), rate))
            for trait in links:
                link = Provider(f"{name}-{trait}", f"{name}-{trait}", 0, name)
                width = {"NET_BW_EGR_KILOBIT_PER_SEC": Inventory(9)}
                self.states.append(ProviderState(link, width, frozenset([trait])))

        tunnels = "CUSTOM_NETWORK_TUNNEL_PROVIDER"
        switch("a", "old", tunnels)
        switch("b", "flat", "CUSTOM_PHYSNET_1")
        for name, links in (("bare", []), ("new", [tunnels]), ("other", [])):
            switch("c", name, *links)
        self.boot("1")
        self.consumers[0].allocations["old"] = {"NET_PACKET_RATE_KILOPACKET_PER_SEC": 1}
        self.consumers[0].allocations[f"old-{tunnels}"] = {"NET_BW_EGR_KILOBIT_PER_SEC": 1}
        by_claims = plan(Cloud.of(self.states, self.consumers), roots=["a"])
        for (move,) in (self.plan().moves, by_claims.moves):
            self.assertEqual({"c", "new", f"new-{tunnels}"}, set(move.claim))

    def test_a_host_whose_hypervisor_has_another_uuid_is_not_taken_for_empty(self):
        self.hypervisors["a"] = Hypervisor("other", "host-a", "host-a")
        self.boot("1", "host-a")
        self.consumers.pop()
        self.assertEqual(["missing_claim"], [one.code for one in self.plan().stuck])

    def test_the_other_end_of_a_move_saves_a_server_only_if_it_is_there_or_may_go_there(self):
        self.boot("1", status="MIGRATING", task="migrating")
        self.consumers.pop()
        self.claim("1", "b")
        self.claim("move", "a")
        self.migrations.append(Migration("move", "1", "running"))

        def lost(**rules):
            return [v.domain.uuid for v in self.failover(**rules).verdicts if not v.survives]

        self.assertEqual([], lost(barred={"a", "c"}))
        self.assertEqual(["a"], lost(barred={"b", "c"}))

    def test_failover_says_that_it_leaves_a_down_hosts_servers_out(self):
        self.hypervisors["c"] = replace(self.hypervisors["c"], up=False)
        self.boot("1", "c")
        self.assertIn("down already (c)", str(self.failover().caveats.assumed[-1]))

    def test_a_migration_that_nova_left_active_long_ago_is_no_obstacle(self):
        self.boot("1")
        self.migrations.append(Migration("old", "1", "running"))
        self.assertTrue(self.plan().possible)

    def test_without_its_groups_a_yes_is_unknown_and_a_no_stays(self):
        self.boot("1")
        self.groups = None
        self.assertIsNone(self.plan().possible)
        self.assertIs(False, self.plan(barred={"b", "c"}).possible)

    def test_a_down_host_can_only_be_evacuated(self):
        self.hypervisors["a"] = replace(self.hypervisors["a"], up=False)
        self.boot("1")
        self.assertIn("drain --evacuate", str(self.plan().stuck[0].reason))
        self.assertTrue(self.plan(purpose=Purpose.EVACUATION).possible)

    def test_an_evacuated_servers_old_share_is_not_stuck_while_its_host_is_down(self):
        self.boot("1", "b")
        self.consumers[0].allocations["a"] = {"VCPU": 1}
        self.assertEqual(["misplaced_claim"], [one.code for one in self.plan().stuck])
        self.hypervisors["a"] = replace(self.hypervisors["a"], up=False)
        self.assertEqual((True, []), (self.plan().possible, self.plan().stuck))

    def test_a_move_that_will_not_end_by_itself_has_a_command(self):
        self.claim("move", "a")
        self.migrations.append(Migration("move", "1", "running"))
        self.boot("1", "b", status="VERIFY_RESIZE")
        self.assertIn("server resize confirm 1", str(self.plan().stuck[0].reason))
        self.servers[0] = replace(self.servers[0], status="MIGRATING", task="migrating")
        self.assertIn("Let that end", str(self.plan().stuck[0].reason))
        self.hypervisors["a"] = replace(self.hypervisors["a"], up=False)
        self.assertIn("may never end", str(self.plan(purpose=Purpose.EVACUATION).stuck[0].reason))

    def test_a_server_that_is_set_aside_takes_its_migration_along(self):
        self.boot("1", status="MIGRATING", task="migrating")
        self.boot("2")
        self.claim("move", "a")
        self.migrations.append(Migration("move", "1", "running"))
        planner = Planner(self.fleet(), Purpose.DRAIN, MoveRules())
        self.assertEqual(2, len(planner.plan({"a"}).stuck))
        found = planner.plan({"a"}, set_aside={"1"})
        self.assertEqual((True, ["2"]), (found.possible, [move.consumer for move in found.moves]))

    def test_members_that_stay_count_against_anti_affinity(self):
        for uuid, host in (("1", "a"), ("2", "b")):
            self.boot(uuid, host)
        self.groups.append(ServerGroup("g", "g", "anti-affinity", frozenset("123")))
        self.assertEqual({"1": "c"}, self.targets())
        self.boot("3", "c")
        self.assertEqual(("ServerGroupAntiAffinityFilter",), self.plan().limited_by)

    def test_hints_that_name_another_mover(self):
        self.boot("1")
        self.boot("2", hints={"different_host": ("1",)})
        self.assertEqual(["2", "1"], list(self.targets()))
        self.boot("3", hints={"same_host": ("1",)})
        self.assertIsNone(self.plan().possible)

    def test_the_last_check_refuses_a_move_that_the_search_should_not_have_made(self):
        for uuid in ("one", "two", "three"):
            self.boot(uuid)
        self.group("anti-affinity", "one", "two", "three")
        with mock.patch.object(seating.Seating, "places_left", return_value=3):
            found = self.plan()
        self.assertEqual((None, False), (found.possible, found.exact))
        self.assertEqual({"b", "c"}, {move.to for move in found.moves})
        self.assertEqual(["refused_move"], [one.code for one in found.stuck])

    def test_the_last_check_counts_the_room_that_earlier_moves_took(self):
        for number in range(8):
            self.claim(f"server-{number}")
        for number in range(4):
            self.claim(f"resident-{number}", "b")

        def seat_on_b(self, kind, root):
            self.add(kind, seating.Seat("b", {("b", "VCPU"): 1, ("b", "MEMORY_MB"): 1}))
            return True

        with mock.patch.object(seating.Seating, "seat_if_it_fits", seat_on_b):
            found = plan(Cloud.of(self.states, self.consumers), roots=["a"])
        self.assertEqual((None, 4, 4), (found.possible, len(found.moves), len(found.stuck)))
