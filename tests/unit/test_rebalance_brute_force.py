"""On small clouds, each goal's plan is as good as the best of all orders of all moves."""

import os
import random
import unittest

from osc_placement.api import Request, RequestGroup
from osc_placement.model.records import Flavor
from osc_placement.planning.aims import Below, Empty, Groups, RoomFor
from osc_placement.planning.drain import Planner
from osc_placement.planning.making_room import may_help, plan_with_room
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.planning.rebalance import Rebalancer
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner
from tests.support.rebalancing import TangledCloud, host_uuid, moved

SEEDS = range(int(os.environ.get("PLACEMENT_TEST_CLOUDS", "120")))


def plan_for(fleet, aim, most_moves):
    roots = set(fleet.topology.hosts)
    planner = Rebalancer(
        fleet=fleet, roots=roots, rules=MoveRules(), leave=["keep-*"], runner=Runner()
    )
    return planner.plan(aim, most_moves)


class BruteForceCase(unittest.TestCase):
    is_limited = False

    def layout_after(self, small, moves, moves_from):
        """Each move must be one that Nova takes when its turn comes."""
        layout = small.start
        for move in moves:
            step = small.step_of(move)
            self.assertIn(step, list(moves_from(layout)))
            self.assertEqual(small.claim_of(*step), move.claim)
            layout = moved(layout, *step)
        return layout


class RebalanceTest(BruteForceCase):
    def check_all(self, make_goal):
        """``make_goal`` gives an aim, and its count of a layout. A forbidden one counts None."""
        with_moves = 0
        for seed in SEEDS:
            small, rng = TangledCloud(seed, is_limited=self.is_limited), random.Random(-seed)
            aim, count = make_goal(small, rng)
            with self.subTest(seed=seed):
                with_moves += bool(self.check(small, aim, count, rng.choice([None, None, 1, 2])))
        self.assertGreater(with_moves, len(SEEDS) // (30 if self.is_limited else 12))

    def check(self, small, aim, count, most_moves):
        fleet = small.fleet()
        plan = plan_for(fleet, aim, most_moves)
        layout = self.layout_after(small, plan.moves, small.moves_from)
        self.assertEqual(count(small.start), plan.before.number)
        self.assertEqual(count(layout), plan.after.number)

        def shortfall(number):
            if aim.counts_faults:
                return number
            return -number if aim.enough is None else max(0, aim.enough - number)

        reachable = [
            (count(layout), moves)
            for layout, moves in small.layouts().items()
            if moves <= (most_moves or moves) and count(layout) is not None
        ]
        best = min((shortfall(number), moves) for number, moves in reachable)
        self.assertEqual(best, (shortfall(plan.after.number), len(plan.moves)))
        self.assertEqual(aim.enough is None or not best[0], plan.possible)
        self.assertFalse([n for n, _ in reachable if aim.is_better(n, plan.bound)])
        self.assertTrue(plan.exact or small.has_split_group(small.start))
        if most_moves is None:
            self.assertEqual([], plan_for(fleet.after(plan.moves), aim, None).moves)
        return plan.moves

    def test_room_for(self):
        def make_goal(small, rng):
            cpus, memory = rng.randint(2, 5), rng.randint(2, 5)
            request = Request({"": RequestGroup({"VCPU": cpus, "MEMORY_MB": memory})})
            now = small.room_for(small.start, cpus, memory)
            enough, nova = rng.choice([None, None, now + 1, now + 2, max(1, now)]), None
            if self.is_limited:
                scheduler = Scheduler(MemorySource.of(small.fleet()))
                nova = scheduler.schedule(Order(Flavor("f", cpus, memory)))
            aim = RoomFor(nova.request if nova else request, nova, enough=enough)
            return aim, lambda layout: small.room_for(layout, cpus, memory)

        self.check_all(make_goal)

    def test_below(self):
        def make_goal(small, rng):
            percent = rng.choice([40, 50, 60, 75, 90])

            def count(layout):
                fuller = small.fuller_than(layout, percent)
                return None if fuller & small.entered(layout) else len(fuller)

            return Below(percent, ["VCPU", "MEMORY_MB"]), count

        self.check_all(make_goal)

    def test_empty(self):
        self.check_all(
            lambda small, rng: (Empty(enough=rng.choice([None, 1, 2])), small.empty_hosts)
        )

    def test_groups(self):
        self.check_all(lambda small, rng: (Groups(), small.broken_groups))


class MakeRoomTest(BruteForceCase):
    def test_a_drain_moves_as_few_others_as_it_can(self):
        helped = 0
        for seed in range(4 * len(SEEDS)):
            with self.subTest(seed=seed):
                helped += self.check(TangledCloud(seed, is_limited=self.is_limited))
        self.assertGreater(helped, len(SEEDS) // 30)

    def check(self, small):
        """Returns whether servers of other hosts move."""
        small.servers = [server._replace(stays=False) for server in small.servers]

        def moves_from(layout):
            at_home = set(small.moves_from(layout))
            for number, place in small.moves_from(layout, keeps_zone=False):
                if place.host != 0 and (layout[number].host == 0 or (number, place) in at_home):
                    yield number, place

        def is_drained(layout):
            return all(place.host != 0 for place in layout)

        planner = Planner(small.fleet(), Purpose.DRAIN, MoveRules())
        plan = plan_with_room(planner, {host_uuid(0)}, Runner())
        layout = self.layout_after(small, plan.moves, moves_from)
        fewest = [n for found, n in small.layouts(moves_from).items() if is_drained(found)]
        if plan.possible is None and small.has_split_group(small.start):
            return False
        self.assertEqual(bool(fewest), plan.possible)
        self.assertEqual(bool(fewest), is_drained(layout))
        if fewest:
            self.assertEqual(min(fewest), len(plan.moves))
            self.assertTrue(plan.exact or small.has_split_group(small.start))
        others = [move for move in plan.moves if move.origin != host_uuid(0)]
        self.assertTrue(plan.possible or not others)
        if others:
            self.assertTrue(may_help(planner.plan({host_uuid(0)}), planner, {host_uuid(0)}))
        return bool(others)


class LimitedRebalanceTest(RebalanceTest):
    is_limited = True


class LimitedMakeRoomTest(MakeRoomTest):
    is_limited = True
