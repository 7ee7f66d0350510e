"""Drains that are carried out, on a simulated Nova with a simulated clock."""

import contextlib
import itertools
import random
import unittest
from collections import Counter
from dataclasses import replace

from osc_placement.api import (
    Conflict,
    ConnectionFailed,
    Forbidden,
    HTTPError,
    Inventory,
    Provider,
    Unauthorized,
)
from osc_placement.asking.draining import DrainVerdict
from osc_placement.execution.timetable import route_of
from osc_placement.execution.transfers import Transfer
from osc_placement.model.cloud import ProviderState
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.sandbox import fleet, fleet_context
from tests.support.makespan import fewest_rounds
from tests.support.simulation import Killed, Simulation
from tests.support.three_hosts import ThreeHosts

EMPTY, STUCK, FAILED = DrainVerdict.EMPTY, DrainVerdict.STUCK, DrainVerdict.FAILED


def lost_reply():
    error = ConnectionFailed("The reply did not arrive.")
    error.outcome_unknown = True
    return error


def raising(error, request, times=1):
    """A hook that fails the first few such requests."""
    count = itertools.count(1)

    def hook(name, _server):
        if name == request and next(count) <= times:
            raise error

    return hook


class RunCase(ThreeHosts):
    """Servers 1, 2 and 3 are on host a, and leave it in that order, a minute apart."""

    def setUp(self):
        super().setUp()
        for uuid in "123":
            self.boot(uuid)

    def start(self):
        self.nova = Simulation(self.fleet())
        self.addCleanup(lambda nova=self.nova: self.assertEqual([], nova.breaches))
        return self.nova

    def drain(self, verdict=EMPTY, **options):
        self.done = self.nova.drain("host-a", **options)
        self.assertEqual(verdict, self.done.verdict, "\n".join(self.nova.events))
        self.moves = {transfer.server.uuid: transfer for transfer in self.done.transfers}
        return " ".join(transfer.result for transfer in self.done.transfers)

    def assert_told(self, words):
        self.assertIn(words, "\n".join(self.nova.events))

    def remaining(self):
        return sorted(one.server for one in self.done.remaining)


class ChangesTest(RunCase):
    def test_an_unchanged_cloud_is_read_once(self):
        nova = self.start()
        self.assertEqual("moved moved moved", self.drain())
        self.assertEqual((1, False), (nova.requests["read"], nova.hypervisors["a"].enabled))

    def test_a_deleted_server_is_skipped_whether_it_waits_or_moves(self):
        nova = self.start()
        nova.at(10, lambda: [nova.delete(uuid) for uuid in "12"])
        self.assertEqual("skipped skipped moved", self.drain())
        self.assertEqual(["1", "3"], nova.started)

    def test_a_server_that_stops_goes_cold_and_one_that_starts_goes_live(self):
        nova = self.start()
        nova.change("3", status="SHUTOFF")
        nova.at(10, lambda: nova.change("2", status="SHUTOFF"))
        nova.at(100, lambda: nova.change("3", status="ACTIVE"))
        self.drain()
        self.assertEqual(["live", "cold", "live"], [self.moves[uuid].way for uuid in "123"])
        self.assertEqual(([], ["2"]), (nova.restarted, nova.confirmed))
        self.assert_told("3 was SHUTOFF, and is ACTIVE now. Planning again.")
        self.assert_told("2 now leaves by cold migration.")

    def test_a_server_that_arrives_is_moved_too(self):
        nova = self.start()
        nova.at(10, lambda: nova.boot_like(self.servers[0], "4", "a"))
        self.assertEqual("moved moved moved moved", self.drain())
        self.assert_told("4 on host-a is now part of the plan.")

    def test_a_server_that_is_still_building_is_waited_for(self):
        nova = self.start()
        nova.at(10, lambda: nova.boot_like(self.servers[0], "4", "a"))
        nova.at(11, lambda: nova.change("4", status="BUILD", task="spawning"))
        nova.at(900, lambda: nova.change("4", status="ACTIVE", task=None))
        self.assertEqual("moved moved moved moved", self.drain())
        self.assertEqual(3, nova.requests["read"])

    def test_a_destination_that_fills_or_fails_gets_no_more(self):
        for change in (lambda n: n.fill("c"), lambda n: n.change_host("c", up=False)):
            nova = self.start()
            nova.at(10, lambda nova=nova, change=change: change(nova))
            self.assertEqual("moved moved moved", self.drain())
            self.assertEqual((["1", "2", "3"], 2), (nova.started, nova.requests["read"]))

    def test_a_destination_that_fills_after_the_last_look_is_no_failure(self):
        nova = self.start()
        nova.before = lambda name, server: (name, server) == ("start", "1") and nova.fill("b")
        self.assertEqual("moved moved moved", self.drain())
        self.assertEqual({"c"}, set(map(nova.root_of, "123")))

    def test_without_a_whole_plan_it_stops_unless_it_is_partial_or_keeps_going(self):
        for options, verdict, results in (
            ({}, FAILED, "moved not_started not_started"),
            ({"partial": True}, STUCK, "moved not_started moved"),
            ({"keep_going": True}, FAILED, "moved not_started moved"),
        ):
            nova = self.start()
            nova.at(10, lambda nova=nova: nova.change("2", status="SUSPENDED"))
            self.assertEqual(results, self.drain(verdict, **options))
            self.assertEqual(["state"], [one.code for one in self.done.planned.drain.stuck])

    def test_a_new_plan_keeps_the_options(self):
        nova = self.start()
        nova.at(10, lambda: nova.fill("b"))
        self.assertEqual("moved not_started not_started", self.drain(FAILED, to=["host-b"]))
        self.assertEqual(["2", "3"], self.remaining())

    def test_new_plans_are_bounded(self):
        nova, statuses = self.start(), itertools.cycle(["PAUSED", "ACTIVE"])
        nova.before = lambda name, uuid: name == "look" and nova.change(uuid, status=next(statuses))
        self.drain(FAILED)
        self.assertEqual((11, []), (nova.requests["read"], nova.started))
        self.assert_told("10 new plans were not enough")

    def test_a_host_that_somebody_enables_again_stops_it(self):
        nova = self.start()
        nova.at(10, lambda: nova.change_host("a", enabled=True))
        nova.at(20, lambda: nova.boot_like(self.servers[0], "4", "a"))
        self.drain(FAILED)
        self.assertEqual((["4"], 1), (self.remaining(), nova.requests["disable"]))
        self.assert_told("Somebody has enabled a again.")

    def test_an_empty_host_that_is_enabled_again_is_no_success(self):
        nova = self.start()
        nova.at(10, lambda: nova.change_host("a", enabled=True))
        self.assertEqual("moved moved moved", self.drain(FAILED))
        self.assert_told("Not disabled, so that new servers may arrive: a.")

    def test_a_busy_server_lets_the_others_go_first(self):
        nova = self.start()
        nova.at(10, lambda: nova.change("2", task="image_uploading"))
        nova.at(500, lambda: nova.change("2", task=None))
        self.drain()
        self.assertEqual((["1", "3", "2"], 1), (nova.started, nova.requests["read"]))

    def test_a_server_that_stays_busy_is_a_failure(self):
        nova = self.start()
        nova.at(10, lambda: nova.change("2", task="image_uploading"))
        self.assertEqual("moved failed moved", self.drain(FAILED, move_timeout=300))
        self.assertEqual("It is still busy after 300 s.", self.moves["2"].detail)

    def test_one_that_was_stuck_from_the_start_is_not_waited_for_but_may_move_later(self):
        nova = self.start()
        nova.change("2", task="image_uploading")
        self.assertEqual("not_started not_started", self.drain(DrainVerdict.DECLINED))
        self.assertEqual((True, []), (nova.hypervisors["a"].enabled, nova.started))
        self.assertEqual("moved moved", self.drain(STUCK, partial=True))
        self.assertLess(nova.now, 150)
        nova = self.start()
        nova.change("2", task="image_uploading")
        nova.at(10, lambda: nova.change("2", task=None))
        self.assertEqual("moved moved moved", self.drain(partial=True))

    def test_nobody_elses_resize_or_cold_migration_is_confirmed(self):
        for others in ({"kind": "resize"}, {"user": "colleague"}):
            nova = self.start()
            nova.at(10, lambda nova=nova, others=others: nova.move("2", "cold", "c", **others))
            self.assertEqual("moved skipped moved", self.drain(FAILED))
            self.assertEqual(([], ["2"]), (nova.confirmed, self.remaining()))
            self.assertIn("has yet to confirm", self.moves["2"].detail)

    def test_a_move_onto_the_host_is_waited_for_before_the_plan(self):
        self.boot("4", "b")
        nova = self.start()
        nova.move("4", "live", "a", user="colleague")
        self.assertEqual("moved moved moved moved", self.drain())


class FailureTest(RunCase):
    def test_a_failure_stops_it_unless_it_keeps_going(self):
        for keep_going, results in ((False, "not_started not_started"), (True, "moved moved")):
            self.start().fates["1"] = "fail"
            self.assertEqual(f"failed {results}", self.drain(FAILED, keep_going=keep_going))
            self.assertRegex(self.moves["1"].detail, "says no.*status failed.*still on host-a")
            self.assertEqual(1, self.nova.started.count("1"))

    def test_after_a_failure_it_waits_for_the_moves_under_way(self):
        nova = self.start()
        nova.change("2", status="SHUTOFF")
        nova.before = lambda *request: request == ("start", "3") and self.fail("It went on.")
        nova.fates["1"] = "fail"
        nova.after = lambda *_: setattr(nova, "seconds", 600)
        self.drain(FAILED, per_host=2, to=["host-b"])
        self.assertEqual(("moved", ["2"]), (self.moves["2"].result, nova.confirmed))

    def test_a_late_move_is_left_alone_and_still_counts_against_the_limits(self):
        for per_host, results in ((1, "not_started not_started"), (2, "moved moved")):
            self.start().fates["1"] = "hang"
            options = {"move_timeout": 100, "keep_going": True, "per_host": per_host}
            self.assertEqual(f"running {results}", self.drain(FAILED, **options))
            self.assertLess(self.nova.now, 140)

    def test_a_lost_reply_is_followed_if_the_move_began_and_sent_again_if_not(self):
        for hook, request in itertools.product(
            ("before", "after"), ("start", "confirm", "disable")
        ):
            with self.subTest(hook=hook, request=request):
                nova = self.start()
                nova.change("1", status="SHUTOFF")
                setattr(nova, hook, raising(lost_reply(), request))
                self.assertEqual("moved moved moved", self.drain())
                self.assertEqual((["1", "2", "3"], ["1"]), (sorted(nova.started), nova.confirmed))

    def test_an_evacuation_that_shows_late_is_not_sent_twice(self):
        nova = self.start()
        nova.change_host("a", up=False)

        def delay_the_first(name, server):
            if name == "start" and nova.requests[name] == 1:
                nova.at(nova.now + 15, lambda: nova.move(server, "evacuate", "b"))
                raise lost_reply()

        nova.before = delay_the_first
        self.assertEqual("moved moved moved", self.drain(evacuate=True))
        self.assertEqual(["2", "3"], nova.started)

    def test_without_a_user_only_an_acknowledged_cold_migration_is_confirmed(self):
        nova = self.start()
        nova.user, nova.after = None, raising(lost_reply(), "start")
        for uuid in "12":
            nova.change(uuid, status="SHUTOFF")
        self.assertEqual("failed moved moved", self.drain(FAILED, keep_going=True, per_host=2))
        self.assertEqual(["2"], nova.confirmed)

    def test_a_refusal_that_may_pass_is_tried_again_a_few_times(self):
        too_many = HTTPError(429, "Slow down.")
        too_many.retry_after = 500
        for error, least_time in ((Conflict(409, "Not now."), 180), (too_many, 1180)):
            self.start().before = raising(error, "start", times=2)
            self.assertEqual("moved moved moved", self.drain())
            self.assertGreater(self.nova.now, least_time)
        self.start().before = raising(Conflict(409, "Never."), "start", times=99)
        self.drain(FAILED)
        self.assertEqual(5, self.nova.requests["start"])
        self.assert_told("Never. (HTTP 409). It was sent 5 times.")

    def test_any_other_refusal_is_a_failure_at_once(self):
        self.start().before = raising(Forbidden(403, "Policy."), "start", times=99)
        self.assertEqual("failed not_started not_started", self.drain(FAILED))
        self.assertEqual(1, self.nova.requests["start"])

    def test_no_move_starts_unless_the_hosts_are_disabled(self):
        self.start().before = raising(Forbidden(403, "Policy."), "disable", times=99)
        self.assertEqual("not_started not_started not_started", self.drain(FAILED))

    def test_a_stopped_server_whose_evacuation_was_refused_is_not_started_by_a_second(self):
        nova = self.start()
        nova.change_host("a", up=False)
        nova.change("1", status="SHUTOFF")
        nova.before = lambda *request: request == ("start", "1") and nova.fill("b")
        self.assertEqual("failed not_started not_started", self.drain(FAILED, evacuate=True))


class InterruptionTest(RunCase):
    def outage(self, error, start, end):
        def hook(_name, _server):
            if start <= self.nova.now < end:
                raise error

        self.nova.before = hook

    def interrupt(self):
        raise KeyboardInterrupt

    def test_ctrl_c_names_the_moves_under_way_and_the_next_run_follows_them(self):
        nova = self.start()
        nova.at(70, self.interrupt)
        self.assertEqual("moved running not_started", self.drain(DrainVerdict.INTERRUPTED))
        self.assert_told("Under way: 2.")
        self.assertEqual("moved moved", self.drain())
        self.assertEqual(["1", "2", "3"], nova.started)

    def test_a_short_outage_is_ridden_out(self):
        self.start()
        self.outage(ConnectionFailed("No route."), 30, 80)
        self.assertEqual("moved moved moved", self.drain())

    def test_after_a_long_outage_or_an_expired_token_the_next_run_finishes(self):
        for error, most_time in (
            (ConnectionFailed("No route."), 100),
            (Unauthorized(401, "Old"), 40),
        ):
            nova = self.start()
            nova.change("1", status="SHUTOFF")
            self.outage(error, 30, 3630)
            self.assertEqual("running not_started not_started", self.drain(FAILED))
            self.assertIsNone(self.done.remaining)
            self.assertLess(nova.now, most_time)
            nova.sleep(3600)
            self.assertEqual("moved moved moved", self.drain())
            self.assertEqual((["1", "2", "3"], ["1"]), (nova.started, nova.confirmed))

    def test_the_pool_that_a_move_holds_twice_is_not_taken_for_full(self):
        marks = frozenset(["MISC_SHARES_VIA_AGGREGATE"]), frozenset(["link"])
        self.states = [replace(state, aggregates=marks[1]) for state in self.states]
        disk = {"DISK_GB": Inventory(4)}
        self.states.append(ProviderState(Provider("pool", "pool", 0), disk, *marks))
        for consumer in self.consumers:
            consumer.allocations["pool"] = {"DISK_GB": 1}
        flavor = replace(self.servers[0].flavor, root_gb=1)
        self.servers = [replace(server, flavor=flavor, image="i") for server in self.servers]
        nova = self.start()
        nova.at(10, self.interrupt)
        self.drain(DrainVerdict.INTERRUPTED, per_host=4)
        self.assertEqual("moved moved moved", self.drain(per_host=4))
        self.assertEqual((["1", "2", "3"], 2), (nova.started, nova.requests["read"]))

    def test_an_earlier_runs_move_that_fails_is_tried_once_more(self):
        nova = self.start()
        nova.fates["1"] = "fail"
        nova.move("1", "live", "b")
        self.assertEqual("moved moved moved", self.drain())


def small_fleet(seed):
    cloud = fleet.build(12, [fleet.DISKLESS, fleet.LOCAL], seed=seed, fullness=0.3)
    records = fleet_context.records(cloud)
    (pool,) = (cloud.states[uuid] for uuid in cloud.topology.pools)
    largest = max(share.resources["DISK_GB"] for share in pool.shares.values())
    just_enough = {"DISK_GB": Inventory(pool.usage["DISK_GB"] + largest * (1 + 3 * (seed % 2)))}
    cloud = cloud.with_states([replace(pool, inventories=just_enough)])
    return Fleet(cloud, Context(lambda: records))


class RandomTest(unittest.TestCase):
    ADVENTURES = ("New plan", "under way already", "no trace", "is skipped", "Nova picked")

    def test_equal_moves_take_little_more_than_the_least_time(self):
        for seed in range(4):
            nova = Simulation(small_fleet(seed), seconds=7 + 40 * seed)
            done = nova.drain(*sorted(nova.hypervisors)[:4], per_host=1 + seed % 2)
            agenda = nova.draining.agenda
            routes = [
                route_of(Transfer.planned(m, agenda.fleet), agenda.fleet) for m in agenda.moves
            ]
            self.assertEqual((EMPTY, []), (done.verdict, nova.breaches))
            self.assertLess(nova.now, 1.2 * nova.seconds * fewest_rounds(routes, nova.limits))

    def test_kills_faults_and_tenants(self):
        seen = Counter()
        for seed in range(60):
            with self.subTest(seed=seed):
                seen.update(self.drain_in_turmoil(random.Random(seed), seed))
        for words in self.ADVENTURES:
            self.assertGreater(seen[words], 5, words)
        self.assertGreater(seen[EMPTY], 40)

    def drain_in_turmoil(self, rng, seed):
        nova = Simulation(small_fleet(seed % 6), seed=seed)
        hosts, evacuates = rng.sample(sorted(nova.hypervisors), 2), seed % 4 == 0
        for root in hosts:
            nova.change_host(root, up=not evacuates)
        movers = sorted(uuid for uuid in nova.servers if nova.root_of(uuid) in hosts)
        for uuid in rng.sample(movers, 3):
            nova.change(uuid, status="SHUTOFF")
        for _ in range(0 if evacuates else 6):
            nova.at(rng.uniform(0, 300), lambda: self.meddle(nova, rng, movers, hosts))

        def fault(name, _server):
            if name in ("start", "confirm", "disable") and rng.random() < 0.15:
                raise rng.choice([Killed(), KeyboardInterrupt(), lost_reply(), lost_reply()])

        nova.before = nova.after = fault
        options = {"max_migrations": rng.randint(1, 5), "per_host": rng.randint(1, 3)}
        done = None
        while done is None or done.verdict is DrainVerdict.INTERRUPTED:
            nova.sleep(rng.choice([0, 5, 3600]))
            with contextlib.suppress(Killed):
                done = nova.drain(*hosts, evacuate=evacuates, partial=True, **options)
        story, stuck = "\n".join(nova.events), done.planned.drain.stuck
        self.assertEqual(STUCK if stuck else EMPTY, done.verdict, story)
        self.assertLessEqual({one.code for one in stuck}, {"no_room", "group"})
        left = [uuid for uuid in nova.servers if nova.root_of(uuid) in hosts]
        self.assertCountEqual([one.mover.consumer for one in stuck], left)
        self.assertEqual([], nova.breaches, story)
        for uuid in movers:
            self.assertLessEqual(sum(one.succeeded for one in nova.migrations[uuid]), 1)
        self.assertLessEqual({s.status for s in nova.servers.values()}, {"ACTIVE", "SHUTOFF"})
        self.assertTrue(evacuates or not nova.restarted)
        return [done.verdict, *(words for words in self.ADVENTURES if words in story)]

    def meddle(self, nova, rng, movers, hosts):
        uuid = rng.choice(movers)
        if uuid not in nova.servers or not nova.servers[uuid].at_rest:
            return
        action = rng.choice(["delete", "toggle", "toggle", "fill"])
        if action == "delete":
            nova.delete(uuid)
        elif action == "toggle":
            is_running = nova.servers[uuid].status == "ACTIVE"
            nova.change(uuid, status="SHUTOFF" if is_running else "ACTIVE")
        else:
            nova.fill(rng.choice(sorted(nova.hypervisors.keys() - set(hosts))))
