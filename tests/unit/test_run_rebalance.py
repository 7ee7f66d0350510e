"""A rebalance, and a drain that makes room, carried out on the simulated Nova."""

import random
import unittest

from osc_placement.asking.executed import Verdict
from osc_placement.execution.transfers import MoveResult
from tests.support import plain_clouds
from tests.support.plain_clouds import fleet_of
from tests.support.simulation import Killed, Simulation

DONE, FAILED = Verdict.DONE, Verdict.FAILED


class RunCase(unittest.TestCase):
    def start(self, **hosts):
        """Each host has 8 CPUs, and servers with these numbers of CPUs."""
        sizes = {name: ((8, 99), [(n, n) for n in some]) for name, some in hosts.items()}
        return self.start_with(sizes)

    def start_with(self, hosts, **options):
        cloud, records = plain_clouds.build(hosts)
        self.roots = dict(zip(hosts, cloud.hosts, strict=True))
        self.servers = [server.uuid for server in records.servers]
        nova = self.nova = Simulation(fleet_of(cloud, records), **options)
        self.addCleanup(lambda: self.assertEqual([], nova.breaches))
        return nova

    def rebalance(self, verdict=DONE, **options):
        self.done = self.nova.rebalance(**options)
        self.assertEqual(verdict, self.done.verdict, "\n".join(self.nova.events))
        self.assertEqual(0, self.nova.requests["disable"])
        return self.done.planned.drain

    def after_first_start(self, action):
        def hook(name, server):
            if name == "start":
                self.nova.after = lambda *_: None
                action(server)

        self.nova.after = hook


class RebalanceTest(RunCase):
    def test_a_move_waits_for_the_one_that_makes_its_room(self):
        nova = self.start(a=[4], b=[3, 2], c=[6])
        plan = self.rebalance(empty=1, per_host=4, leave=[self.servers[1]])
        self.assertEqual([self.servers[2], self.servers[0]], nova.started)
        self.assertEqual((0, 1, True), (plan.before.number, plan.after.number, plan.exact))

    def test_a_failed_move_is_a_failure_and_the_count_is_read_back(self):
        nova = self.start(a=[2, 2], b=[4], c=[5])
        nova.fates = dict.fromkeys(self.servers, "fail")
        plan = self.rebalance(FAILED, empty=1)
        self.assertEqual((False, 0, 1), (plan.possible, plan.after.number, len(nova.started)))

    def test_keep_going_finds_another_way_within_the_same_budget(self):
        for max_moves, moves in ((1, 1), (2, 2)):
            nova = self.start(a=[2], b=[3], c=[3])
            nova.fates = {self.servers[0]: "fail"}
            plan = self.rebalance(FAILED, empty=1, max_moves=max_moves, keep_going=True)
            self.assertEqual((moves, moves - 1), (len(nova.started), plan.after.number))

    def test_a_deleted_server_can_spare_the_other_moves(self):
        nova = self.start(a=[1, 1, 1], b=[1, 1, 1, 2])

        def delete_host_bs_and_the_next(_):
            for server in self.servers[1:2] + self.servers[3:]:
                nova.delete(server)

        self.after_first_start(delete_host_bs_and_the_next)
        self.rebalance(room_for={"VCPU": 7})
        results = [transfer.result for transfer in self.done.transfers]
        self.assertEqual([MoveResult.MOVED, MoveResult.SKIPPED], results)

    def test_room_that_a_tenant_takes_is_not_claimed(self):
        nova = self.start(a=[2, 2], b=[4])
        self.after_first_start(lambda _: nova.fill(self.roots["a"]))
        plan = self.rebalance(FAILED, room_for={"VCPU": 6}, max_moves=1)
        self.assertEqual((False, 0, 1), (plan.possible, plan.after.number, len(nova.started)))

    def test_a_goal_of_max_stops_at_what_was_agreed(self):
        nova = self.start(a=[2], b=[4], c=[4, 4], d=[7])
        self.after_first_start(lambda _: nova.delete(self.servers[2]))
        plan = self.rebalance(empty="max")
        self.assertEqual((1, 1), (plan.after.number, len(nova.started)))

    def test_partial_does_what_it_can(self):
        self.start(a=[2], b=[4], c=[8])
        self.assertEqual(1, self.rebalance(Verdict.PARTIAL, empty=2, partial=True).after.number)

    def test_a_second_run_finishes_the_first_ones_move_and_needs_no_other(self):
        for status in ("ACTIVE", "SHUTOFF"):
            nova = self.start(a=[2], b=[3], c=[3])
            for server in self.servers:
                nova.change(server, status=status)

            def die(_):
                raise Killed

            self.after_first_start(die)
            with self.assertRaises(Killed):
                nova.rebalance(empty=1)
            self.assertEqual(1, self.rebalance(empty=1, max_moves=1).after.number)
            self.assertEqual(self.servers[:1], nova.started)
            self.assertEqual(status, nova.servers[self.servers[0]].status)

    def test_a_busy_cloud_never_gets_more_than_max_moves(self):
        met = 0
        for seed in range(25):
            rng = random.Random(seed)
            nova = self.start_with(plain_clouds.like_hosts(6, 30, 95, seed), seed=seed)
            for server in rng.sample(self.servers, 3):
                nova.at(rng.uniform(0, 200), lambda nova=nova, gone=server: nova.delete(gone))
            full = self.roots[rng.choice(list(self.roots))]
            nova.at(rng.uniform(0, 200), lambda nova=nova, root=full: nova.fill(root))
            nova.fates = dict.fromkeys(rng.sample(self.servers, 3), "fail")
            goal = rng.choice([{"empty": "max"}, {"below": 70}, {"room_for": {"VCPU": 60}}])
            max_moves = rng.randint(2, 8)
            with self.subTest(seed=seed):
                done = nova.rebalance(**goal, max_moves=max_moves, partial=True, keep_going=True)
                moved = [one for one in done.transfers if one.result is MoveResult.MOVED]
                self.assertLessEqual(len(moved), max_moves)
                self.assertEqual({}, nova.under_way)
                met += done.verdict is DONE
        self.assertGreater(met, 5)


class MakeRoomTest(RunCase):
    def drain(self, verdict=DONE, **options):
        done = self.nova.drain(self.roots["a"], make_room=True, **options)
        self.assertEqual(verdict, done.verdict, "\n".join(self.nova.events))
        self.assertEqual(1, sum(not found.enabled for found in self.nova.hypervisors.values()))

    def test_only_the_drained_host_is_disabled(self):
        nova = self.start(a=[5], b=[3, 1], c=[6])
        self.drain(per_host=4)
        self.assertEqual([self.servers[2], self.servers[0]], nova.started)

    def test_a_second_run_confirms_the_move_that_made_room(self):
        nova = self.start(a=[5], b=[3, 1], c=[6])
        nova.change(self.servers[2], status="SHUTOFF")

        def die(_):
            raise Killed

        self.after_first_start(die)
        with self.assertRaises(Killed):
            self.drain()
        self.drain()
        self.assertEqual([self.servers[2], self.servers[0]], nova.started)
        self.assertEqual([self.servers[2]], nova.confirmed)

    def test_an_evacuation_makes_room_by_a_live_move(self):
        nova = self.start(a=[5], b=[3, 1], c=[6])
        nova.change_host(self.roots["a"], up=False)
        self.drain(evacuate=True)
        kinds = [nova.migrations[server][0].kind for server in nova.started]
        self.assertEqual(["live-migration", "evacuation"], kinds)
