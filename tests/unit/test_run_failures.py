"""A drain on the simulated Nova, when requests and moves fail, and when it is interrupted."""

import itertools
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
from osc_placement.asking.executed import Verdict
from osc_placement.model.cloud import ProviderState
from tests.support.run_case import FAILED, RunCase, lost_reply, raising


class FailureTest(RunCase):
    def test_a_failure_stops_it_unless_it_keeps_going(self):
        for keep_going, results in ((False, "not_started not_started"), (True, "moved moved")):
            self.start().fates["1"] = "fail"
            self.assertEqual(f"failed {results}", self.drain(FAILED, keep_going=keep_going))
            self.assertRegex(self.moves["1"].detail, "says no.*status failed.*still on host-a")
            self.assertEqual(1, self.nova.started.count("1"))

    def test_a_new_plan_does_not_try_a_failed_server_again(self):
        nova = self.start()
        nova.fates["1"] = "fail"
        nova.at(10, lambda: nova.change("3", status="SHUTOFF"))
        self.assertEqual("failed moved moved", self.drain(FAILED, keep_going=True))
        self.assertEqual((["1", "2", "3"], 2), (nova.started, nova.requests["read"]))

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

    def test_a_move_whose_host_dies_is_not_waited_for(self):
        for root in "ab":
            nova = self.start()
            nova.fates["1"] = "hang"
            nova.at(10, lambda nova=nova, root=root: nova.change_host(root, up=False))
            self.assertEqual("running not_started not_started", self.drain(FAILED))
            self.assertIn(f"host-{root} has gone down", self.moves["1"].detail)
            self.assertLess(nova.now, 40)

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
        self.assertEqual("moved running not_started", self.drain(Verdict.INTERRUPTED))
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
        self.drain(Verdict.INTERRUPTED, per_host=4)
        self.assertEqual("moved moved moved", self.drain(per_host=4))
        self.assertEqual((["1", "2", "3"], 2), (nova.started, nova.requests["read"]))

    def test_an_earlier_runs_move_that_fails_is_tried_once_more(self):
        nova = self.start()
        nova.fates["1"] = "fail"
        nova.move("1", "live", "b")
        self.assertEqual("moved moved moved", self.drain())
