"""``drain --execute`` when it is killed, when replies go wrong, and when moves fail or hang."""

import contextlib
import signal
import sys
from collections import Counter

from tests.integration.execute_case import ExecuteCase, refusal
from tests.support.proxy import RESET

FILTERS = ["ComputeFilter", "NumInstancesFilter"]
# The program with a clock that runs 20 times as fast, so that it soon gives up on an outage.
HURRIED = """
import sys, time
from osc_placement.shell import main
sleep, monotonic = time.sleep, time.monotonic
time.sleep, time.monotonic = lambda seconds: sleep(seconds / 20), lambda: monotonic() * 20
sys.exit(main())
"""


class KillTest(ExecuteCase):
    def kill_before_and_after_each_write(self, line):
        tries = Counter()

        def hook(seen, name, target):
            tries[name, target] += 1
            if tries[name, target] == 2:
                self.forward(seen)
            self.kill()
            return RESET

        self.on_write = hook
        while (result := self.start(line)()).exit == -signal.SIGKILL:
            self.assertLessEqual(max(tries.values()), 2)
        self.ended(result)
        self.assertEqual({2}, set(tries.values()))
        return sorted(name for name, _ in self.taken)

    def test_live_and_cold(self):
        running, stopped = self.boot("cn1"), self.boot("cn1", stopped=True)
        writes = self.kill_before_and_after_each_write("cn1 --to cn2")
        self.assertEqual(["confirmResize", "disable", "migrate", "os-migrateLive"], writes)
        states = [("cn2", "ACTIVE"), ("cn2", "SHUTOFF")]
        self.assertEqual(states, [self.state_of(server) for server in (running, stopped)])

    def test_evacuation(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        writes = self.kill_before_and_after_each_write("cn1 --evacuate")
        self.assertEqual((["disable", "evacuate"], ["done"]), (writes, self.moves_of(server)))


class ReplyTest(ExecuteCase):
    def test_each_write_meets_a_lost_reply_and_refusals(self):
        servers = [self.boot("cn1"), self.boot("cn2", stopped=True)]
        tries = Counter()

        def hook(seen, name, target):
            tries[name, target] += 1
            if tries[name, target] > 2:
                self.forward(seen)
                return RESET
            first = refusal(429, **{"Retry-After": "1"})
            second = refusal(409 if name == "os-migrateLive" else 503)
            return first if tries[name, target] == 1 else second

        self.on_write = hook
        self.execute("cn1 cn2")
        self.assertEqual([["completed"], ["confirmed"]], list(map(self.moves_of, servers)))
        self.assertEqual({3}, set(tries.values()))
        self.assertIn("shows no trace of it", self.said)

    def test_an_evacuation_whose_reply_is_lost_is_not_sent_again(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        self.on_write = lambda seen, name, _: (
            name == "evacuate" and self.forward(seen) and refusal(504)
        )
        self.execute("cn1 --evacuate")
        self.assertEqual(["done"], self.moves_of(server))

    def test_a_server_that_starts_during_a_429_is_not_restarted(self):
        server = self.boot("cn1", stopped=True)

        def start_it(_seen, name, _target):
            if name == "migrate":
                self.nova.start(server)
                return refusal(429)
            return None

        self.on_write = start_it
        self.execute("cn1")
        self.assertEqual(
            ("live", ["completed"]), (self.moves[server]["way"], self.moves_of(server))
        )


class FailedMoveTest(ExecuteCase):
    def test_a_failure_has_novas_reason_and_stops_the_rest_unless_it_keeps_going(self):
        running, stopped = sorted(self.boot("cn1") for _ in range(2))
        self.nova.stop(stopped)
        with self.nova.broken("live_preparation"):
            answer = self.execute("cn1 --to cn2", exit=1)
            self.assertEqual(["failed", "not_started"], self.results(running, stopped))
            self.assertEqual(2, len(answer["remaining"]))
            (migration,) = self.nova.migrations(running)
            for words in ("ConnectFailure", "pre_live_migration on cn2", migration["uuid"], "req-"):
                self.assertIn(words, self.moves[running]["detail"])
            self.execute("cn1 --to cn2 --keep-going", exit=1)
            self.assertEqual(["failed", "moved"], self.results(running, stopped))
        self.assertEqual(("cn1", "ACTIVE"), self.state_of(running))

    def test_a_refusal_by_a_filter_that_cannot_be_seen_is_a_failure(self):
        running, stopped = self.boot("cn1"), self.boot("cn1", stopped=True)
        self.boot("cn2")
        self.addCleanup(self.nova.reload_scheduler)
        for option, value in (("enabled_filters", FILTERS), ("max_instances_per_host", 1)):
            self.enterContext(self.nova.config(option, value, "filter_scheduler"))
        self.nova.reload_scheduler()
        self.execute("cn1 --to cn2 --keep-going", exit=1)
        for server in (running, stopped):
            self.assertIn("No valid host", self.moves[server]["detail"])
            self.assertEqual(["error"], self.moves_of(server))

    def test_a_host_of_another_cell_is_refused_in_novas_words(self):
        server = self.boot("cn1")
        self.nova.start_host("far", cell="cell2")
        self.addCleanup(self.nova.delete_service, "far")
        self.execute("cn1 --to far", exit=1)
        self.assertRegex(self.moves[server]["detail"], r"Nova refused it: .*far.*HTTP 400")

    def test_a_confirmation_that_ends_in_error_is_a_failure_though_the_host_is_empty(self):
        server = self.boot("cn1", stopped=True)
        with self.nova.broken("confirmation"):
            answer = self.execute("cn1 --to cn2", exit=1)
        self.assertEqual((["failed"], []), (self.results(server), answer["remaining"]))
        self.assertIn("It is ERROR, and on cn2.", self.moves[server]["detail"])

    def test_a_failed_evacuation_is_not_repeated(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        with self.nova.broken("spawn"):
            self.execute("cn1 --evacuate", exit=1)
        self.assertEqual(["failed"], self.moves_of(server))
        self.assertRegex(self.moves[server]["detail"], "compute_rebuild_instance.*still on cn1")


class InterruptionTest(ExecuteCase):
    def finish_held_move(self, line, hold):
        """Run again, and let the move go once that run has found it under way."""
        with hold:
            mark, result = len(self.proxy.seen), self.start(line)
            self.nova.wait_for(
                "some looks",
                lambda: sum("instance_uuid" in s.target for s in self.proxy.seen[mark:]) > 3,
            )
        self.ended(result())
        self.assertIn("under way already", self.said)

    def check_hung_move(self, server, line, point):
        hold = contextlib.ExitStack()
        self.enterContext(hold).enter_context(self.nova.hold(point))
        self.execute(f"{line} --move-timeout 1", exit=1)
        self.assertEqual(["running"], self.results(server))
        self.finish_held_move(line, hold)
        self.assertEqual((["moved"], 1), (self.results(server), len(self.moves_of(server))))

    def test_a_hung_live_migration_is_left_alone(self):
        self.check_hung_move(self.boot("cn1"), "cn1", "live_migration")

    def test_a_hung_evacuation_is_not_sent_twice(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        self.check_hung_move(server, "cn1 --evacuate", "spawn")

    def test_ctrl_c_starts_no_more_and_names_those_under_way(self):
        first, second = sorted(self.boot("cn1", name=f"vm{n}") for n in range(2))
        self.nova.stop(first)
        hold = contextlib.ExitStack()
        wait = self.enterContext(hold).enter_context(self.nova.hold("spawn"))
        result = self.start("cn1 --to cn2")
        wait()
        self.process.send_signal(signal.SIGINT)
        self.ended(result(), exit=130)
        self.assertEqual(["running", "not_started"], self.results(first, second))
        self.assertIn(f"Under way: {self.moves[first]['server']}.", self.said)
        self.finish_held_move("cn1 --to cn2", hold)
        self.assertEqual([["confirmed"], ["completed"]], list(map(self.moves_of, (first, second))))

    def test_sigterm_is_like_ctrl_c(self):
        server = self.boot("cn1")
        with self.nova.hold("live_migration") as wait:
            result = self.start("cn1")
            wait()
            self.process.terminate()
            self.ended(result(), exit=130)
        self.assertEqual(["running"], self.results(server))
        self.nova.finish_live_migration(server)

    def revoke_at_the_first_move(self):
        self.once(lambda _: self.keystone.revoke(self.proxy.writes[-1].headers["X-Auth-Token"]))

    def test_an_expired_token_is_renewed(self):
        server = self.boot("cn1", stopped=True)
        self.revoke_at_the_first_move()
        self.execute("cn1")
        self.assertEqual(["confirmed"], self.moves_of(server))

    def test_a_token_that_cannot_be_renewed_leaves_the_rest_to_the_next_run(self):
        server, token = self.boot("cn1", stopped=True), self.keystone.token()
        login = {key: value for key, value in self.env.items() if "USER" not in key}
        login |= {"OS_AUTH_TYPE": "v3token", "OS_TOKEN": token}
        del login["OS_PASSWORD"]
        self.once(lambda _: self.keystone.revoke(token))
        answer = self.ended(self.start("cn1", env=login)(), exit=1)
        self.assertEqual((["running"], None), (self.results(server), answer["remaining"]))
        self.assertNotIn(token, self.said)
        self.execute("cn1")
        self.assertEqual(["confirmed"], self.moves_of(server))

    def test_after_a_long_outage_the_same_command_finishes(self):
        first, second = sorted(self.boot("cn1", stopped=True) for _ in range(2))
        self.once(lambda _: setattr(self, "on_read", lambda _: refusal(503)))
        self.ended(self.start("cn1 --to cn2", launcher=[sys.executable, "-c", HURRIED])(), exit=1)
        self.assertEqual(["running", "not_started"], self.results(first, second))
        self.nova.age_migration(self.nova.wait_for_migration(first, "finished")["uuid"], days=1)
        self.on_read = lambda _: None
        self.execute("cn1 --to cn2")
        self.assertEqual([["confirmed"]] * 2, list(map(self.moves_of, (first, second))))
