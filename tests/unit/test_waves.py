"""Waves are held to brute force on small clouds, and to a drain of each on larger ones."""

import itertools
import unittest
from collections import Counter
from dataclasses import replace

from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.planning.waves.plan import plan_waves
from osc_placement.sandbox import fleet as realistic
from osc_placement.sandbox import fleet_context
from osc_placement.sources.parallel import Runner
from tests.support import mixed, plain_clouds
from tests.support.plain_clouds import fleet_of
from tests.support.rebalancing import TangledCloud, moved


def plan_for(fleet, most_hosts=None, *, roots=None, **rules):
    roots = roots or {host.uuid for host in fleet.hosts if not host.is_bare_metal}
    return plan_waves(fleet, roots, MoveRules(**rules), most_hosts, Runner())


def layouts_after_a_wave(small, layout, hosts):
    """Each way to empty these hosts together."""
    leaving = [number for number, place in enumerate(layout) if place.host in hosts]
    found = {layout}
    for _ in leaving:
        found = {
            moved(one, number, place)
            for one in found
            for number in leaving
            if one[number].host in hosts
            for place in small.places_for(number, one)
            if place.host not in hosts
        }
    return found


def fewest_waves(small, hosts):
    """None if no plan services them all."""
    states = {(small.start, frozenset(hosts))}
    for count in range(len(hosts) + 1):
        if any(not left for _, left in states):
            return count
        states = {
            (after, left - set(wave))
            for layout, left in states
            for size in range(1, len(left) + 1)
            for wave in itertools.combinations(left, size)
            for after in layouts_after_a_wave(small, layout, wave)
        }
    return None


class SmallCloudTest(unittest.TestCase):
    def test_nothing_is_claimed_that_brute_force_disproves(self):
        outcomes = Counter()
        for seed in range(150):
            small = TangledCloud(seed)
            # With more servers, few of these clouds could be serviced at all.
            small.servers, small.start = small.servers[:4], small.start[:4]
            with self.subTest(seed=seed):
                outcomes[self.check(small)] += 1
        self.assertGreater(outcomes["the fewest"], 20, outcomes)
        self.assertGreater(outcomes["the fewest"], 5 * outcomes["more"], outcomes)

    def test_nor_where_hosts_take_only_so_many_servers(self):
        outcomes = Counter()
        for seed in range(150):
            small = TangledCloud(seed, is_limited=True)
            small.servers, small.start = small.servers[:4], small.start[:4]
            small.server_limits = [(seed + number) % 4 + 1 for number in range(len(small.hosts))]
            with self.subTest(seed=seed):
                outcomes[self.check(small)] += 1
        self.assertGreater(min(outcomes["the fewest"], outcomes["none"]), 10, outcomes)

    def check(self, small):
        plan, layout, serviced = plan_for(small.fleet()), small.start, []
        for wave in plan.waves:
            hosts = [int(root[-12:]) for root in wave.hosts]
            for number, place in map(small.step_of, wave.drain.moves):
                self.assertIn(place, list(small.places_for(number, layout)))
                layout = moved(layout, number, place)
            self.assertFalse([place for place in layout if place.host in hosts])
            serviced += hosts
        self.assertEqual(len(serviced), len(set(serviced)))
        self.assertLessEqual(plan.bound, fewest_waves(small, serviced))
        fewest = fewest_waves(small, range(len(small.hosts)))
        if plan.possible is not None:
            self.assertEqual(fewest is not None, plan.possible)
        if fewest is None:
            self.assertTrue(plan.stuck)
            return "none"
        is_fewest = plan.possible and len(plan.waves) == fewest
        self.assertTrue(is_fewest or not plan.exact)
        return "the fewest" if is_fewest else "more"


class LargerCloudTest(unittest.TestCase):
    def assert_each_drain_gives_its_wave(self, fleet, plan):
        for wave in plan.waves:
            rules = MoveRules(set(fleet.topology.hosts) - set(wave.to))
            drain = Planner(fleet, Purpose.DRAIN, rules).plan(set(wave.hosts))
            self.assertTrue(drain.possible)
            ours, its = ([(m.consumer, m.to) for m in one.moves] for one in (wave.drain, drain))
            self.assertEqual(its, ours)
            fleet = fleet.after(drain.moves)

    def test_like_hosts_come_within_one_wave_of_the_bound(self):
        fleet = fleet_of(*plain_clouds.build(plain_clouds.like_hosts(50, 80, 100)))
        plan = plan_for(fleet)
        self.assertTrue(plan.possible)
        self.assertLessEqual(len(plan.waves), plan.bound + 1)
        moves = sum(len(wave.drain.moves) for wave in plan.waves)
        self.assertLess(moves, 1.4 * len(fleet.cloud.consumers))
        self.assert_each_drain_gives_its_wave(fleet, plan)

    def test_max_hosts_holds_and_zones_are_kept(self):
        fleet = fleet_of(*mixed.build(24, flavors=6, fullness=0.6))
        plan = plan_for(fleet, most_hosts=5)
        self.assertEqual((True, 5, 5), (plan.possible, plan.bound, len(plan.waves)))
        self.assertEqual(5, max(len(wave.hosts) for wave in plan.waves))
        self.assertEqual({0}, {wave.drain.zone_changes for wave in plan.waves})

    def test_servers_go_to_serviced_hosts(self):
        half_full = (8, 8), [(2, 2), (2, 2)]
        fleet = fleet_of(*plain_clouds.build(dict.fromkeys("abcd", half_full)))
        *waiting, done = fleet.topology.hosts
        plan = plan_for(fleet, most_hosts=1, roots=set(waiting))
        self.assertEqual([done], plan.waves[0].to)
        self.assertEqual((6, True), (sum(len(w.drain.moves) for w in plan.waves), plan.exact))

    def test_an_empty_host_goes_first_though_it_is_small(self):
        hosts = {f"cn{n:03}": ((9, 9), [(1, 1)] * 4) for n in range(300)} | {"spare": ((8, 8), [])}
        fleet = fleet_of(*plain_clouds.build(hosts))
        first, *_ = plan_for(fleet, most_hosts=100).waves
        self.assertIn(fleet.topology.by_name["spare"].uuid, first.hosts)

    def test_a_disabled_host_goes_last_since_it_gives_no_room_back(self):
        sizes = {name: ((8, 8), [(2, 2), (2, 2)]) for name in "abc"}
        cloud, records = plain_clouds.build(sizes)
        records.hypervisors[0] = replace(records.hypervisors[0], enabled=False)
        plan = plan_for(fleet_of(cloud, records))
        self.assertTrue(plan.possible)
        self.assertIn(cloud.hosts[0], plan.waves[-1].hosts)

    def test_the_realistic_fleet_with_its_pools(self):
        cloud = realistic.build(40, fullness=0.4)
        fleet = fleet_of(cloud, fleet_context.records(cloud))
        plan = plan_for(fleet)
        in_waves = {root for wave in plan.waves for root in wave.hosts}
        left_out = {host.uuid for host in fleet.hosts if not host.is_bare_metal} - in_waves
        self.assertEqual(left_out, {stuck.mover.root for stuck in plan.stuck})
        self.assertGreater(len(in_waves), 30)
        self.assertTrue(any(move.is_forecast for w in plan.waves for move in w.drain.moves))
        self.assert_each_drain_gives_its_wave(fleet, plan)
