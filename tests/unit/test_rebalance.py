"""What a rebalance chooses, what it leaves alone, and what it proves."""

import unittest
from dataclasses import replace

from osc_placement.api import Request, RequestGroup
from osc_placement.model.moves import Way
from osc_placement.planning.aims import Below, Empty, RoomFor
from osc_placement.planning.checking import check
from osc_placement.planning.plans import MoveRules
from osc_placement.planning.rebalance import MAX_MOVES, Rebalancer
from osc_placement.sandbox import fleet as realistic
from osc_placement.sandbox import fleet_context
from osc_placement.sources.parallel import Runner
from tests.support import mixed, plain_clouds
from tests.support.plain_clouds import fleet_of

SIZES = ["VCPU", "PCPU", "MEMORY_MB"]


def room_for(cpus, memory=1, enough=1):
    return RoomFor(Request({"": RequestGroup({"VCPU": cpus, "MEMORY_MB": memory})}), enough=enough)


def plan_for(fleet, aim, most_moves=None, *, roots=None, leave=(), **rules):
    planner = Rebalancer(
        fleet=fleet,
        roots=roots or set(fleet.topology.hosts),
        rules=MoveRules(**rules),
        leave=leave,
        runner=Runner(),
    )
    return planner.plan(aim, most_moves)


class ChoiceTest(unittest.TestCase):
    """Hosts have 8 CPUs. Moving any one server of host a or b makes room for 5."""

    def setUp(self):
        self.cloud, self.records = plain_clouds.build(
            {"a": ((8, 99), [(2, 8), (2, 4)]), "b": ((8, 99), [(1, 2), (3, 16)])}
        )

    def change(self, number, **fields):
        servers = list(self.records.servers)
        servers[number] = replace(servers[number], **fields)
        self.records = replace(self.records, servers=servers)

    def plan(self, aim=None, most_moves=None, **options):
        fleet = fleet_of(self.cloud, self.records)
        self.found = plan_for(fleet, aim or room_for(5), most_moves, **options)
        return [int(move.consumer[-12:]) for move in self.found.moves]

    def test_the_smallest_server_moves(self):
        self.assertEqual([2], self.plan())
        self.assertTrue(self.found.exact)

    def test_a_live_move_comes_before_a_smaller_cold_one(self):
        self.change(2, status="SHUTOFF")
        self.assertEqual([1], self.plan())
        self.assertEqual(Way.LIVE, self.found.moves[0].way)

    def test_a_server_that_cannot_move_is_not_chosen(self):
        self.change(2, status="ERROR")
        self.change(1, task="image_uploading")
        self.assertEqual([0], self.plan())

    def test_leave_goes_by_name_and_by_project(self):
        self.change(2, name="db-1")
        self.change(1, project_id="0f3a")
        self.records = replace(self.records, projects={"0f3a": "finance"})
        self.assertEqual([1], self.plan(leave=["db-*"]))
        self.assertEqual([0], self.plan(leave=["db-*", "fin*"]))
        self.assertEqual([0], self.plan(leave=["db-*", "0f3a"]))
        self.assertEqual([], self.plan(leave=["*"]))
        self.assertEqual((False, 0), (self.found.possible, self.found.bound))
        self.assertEqual(["left_alone"] * 4, [stuck.code for stuck in self.found.stuck])

    def test_a_goal_that_holds_gives_no_moves(self):
        self.assertEqual([], self.plan(room_for(4, enough=2)))
        self.assertEqual((True, True), (self.found.possible, self.found.exact))

    def test_too_few_moves_are_named_as_the_limit(self):
        self.assertEqual([], self.plan(Empty(enough=1), most_moves=1))
        self.assertEqual((False, (MAX_MOVES,)), (self.found.possible, self.found.limited_by))

    def test_servers_move_only_among_the_selected_hosts(self):
        self.assertEqual([], self.plan(roots={self.cloud.hosts[0]}))

    def test_a_limit_that_cannot_be_met_overfills_no_other_host(self):
        self.assertEqual([], self.plan(Below(25, SIZES)))
        self.assertIn("No move leaves a host fuller than 25%", str(self.found.caveats.assumed[0]))

    def test_a_yes_needs_novas_groups(self):
        self.records = replace(self.records, groups=None)
        self.assertEqual([2], self.plan())
        self.assertEqual((None, False), (self.found.possible, self.found.exact))


class LargerCloudTest(unittest.TestCase):
    def assert_sound(self, fleet, aim, most_moves=None):
        plan = plan_for(fleet, aim, most_moves)
        self.assertEqual((plan.moves, []), check(plan.moves, fleet))
        self.assertEqual(len(plan.moves), len({move.consumer for move in plan.moves}))
        self.assertTrue(aim.is_better(plan.after.number, plan.before.number))
        self.assertFalse(aim.is_better(plan.after.number, plan.bound))
        for move in plan.moves:
            self.assertEqual(fleet.host(move.origin).zone, fleet.host(move.to).zone)
            self.assertTrue(fleet.topology.pools.isdisjoint(move.claim))
        if most_moves is None:
            self.assertEqual([], plan_for(fleet.after(plan.moves), aim).moves)
        return plan

    def test_like_hosts_meet_their_bounds(self):
        fleet = fleet_of(*plain_clouds.build(plain_clouds.like_hosts(100, 30, 95)))
        for aim in (Below(75, SIZES), Empty(enough=None)):
            plan = self.assert_sound(fleet, aim)
            self.assertEqual((plan.bound, True), (plan.after.number, plan.exact))

    def test_unlike_hosts_with_groups(self):
        fleet = fleet_of(*mixed.build(120, flavors=8, fullness=0.85))
        self.assertEqual(20, len(self.assert_sound(fleet, room_for(16, 65536, None), 20).moves))
        self.assertTrue(self.assert_sound(fleet, Below(80, SIZES)).possible)

    def test_the_realistic_fleet_keeps_servers_on_pools_where_they_are(self):
        cloud = realistic.build(120)
        fleet = fleet_of(cloud, fleet_context.records(cloud))
        plan = self.assert_sound(fleet, room_for(32, 131072, enough=2))
        self.assertIn("whose disk is on a pool is never chosen", str(plan.caveats.assumed[0]))
