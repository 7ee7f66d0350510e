"""Drain's script on a cloud that has changed since the plan."""

import threading

from tests.integration.script_case import ScriptCase


class ChangesTest(ScriptCase):
    def test_a_newcomer_fails_it_and_a_deleted_server_is_skipped(self):
        gone = self.nova.boot(self.flavors[0], "cn1", name="gone")
        self.script("cn1")
        self.nova.delete(gone)
        newcomer = self.boot("cn1")
        done = self.run_script()
        self.assertEqual(
            (1, f"Stopped: server {newcomer} is still on cn1. Plan again.\n"), done[::2]
        )
        self.assertIn("gone is deleted, and was skipped", done.stdout)

    def test_a_server_that_was_started_is_not_restarted(self):
        server = self.boot("cn1")
        self.nova.stop(server)
        self.script("cn1")
        self.nova.start(server)
        self.assert_stops("vm was SHUTOFF, and is ACTIVE now. Plan again.")
        self.assertEqual([], self.nova.migrations(server))

    def test_it_confirms_its_own_cold_migration_and_no_tenants_resize(self):
        server = self.boot("cn1")
        self.nova.stop(server)
        self.nova.update_service("cn3", status="disabled")
        self.script("cn1")
        for host in ("cn4", "cn5", "cn6"):
            self.nova.update_service(host, status="disabled")
        self.nova.resize(server, self.flavors[1])
        self.assert_stops("vm waits for somebody else to confirm a resize")
        self.assertEqual("finished", self.nova.migrations(server)[0]["status"])
        self.nova.revert(server)
        # As if an earlier run had been cut off here.
        self.nova.migrate(server, "cn2")
        self.assertEqual(0, self.run_script().exit)
        self.assertEqual("confirmed", self.nova.migrations(server)[0]["status"])

    def test_a_confirmation_that_ends_in_error_stops_it(self):
        server = self.boot("cn1")
        self.nova.stop(server)
        self.script("cn1")
        with self.nova.broken("confirmation"):
            self.assert_stops("vm is in ERROR")

    def test_a_disabled_host_keeps_its_reason(self):
        self.nova.update_service("cn1", status="disabled", disabled_reason="bad DIMM")
        self.script("cn1")
        self.assertEqual((0, "cn1 was disabled already.\nDone.\n", ""), self.run_script())
        (service,) = self.nova.api("GET", "/os-services", host="cn1")["services"]
        self.assertEqual("bad DIMM", service["disabled_reason"])

    def release_at_the_second_look(self, hold, server):
        """End a hold once a further run has seen the server, and has looked again."""

        def looks():
            seen = self.nova.requests()
            return sum(s["path"].endswith(server) and "openstacksdk" in s["agent"] for s in seen)

        def release(before):
            self.nova.wait_for("two looks", lambda: looks() >= before + 2)
            hold.__exit__(None, None, None)

        thread = threading.Thread(target=release, args=[looks()])
        thread.start()
        self.addCleanup(thread.join)

    def check_a_move_that_hangs(self, server, point):
        hold = self.nova.hold(point)
        hold.__enter__()
        try:
            self.assert_stops("vm is still busy after 0 s", MOVE_TIMEOUT="0")
        finally:
            self.release_at_the_second_look(hold, server)
        done = self.run_script()
        self.assertEqual((0, 1), (done.exit, len(self.nova.migrations(server))), done.stderr)

    def test_a_live_migration_is_waited_for_up_to_a_limit(self):
        server = self.boot("cn1")
        self.script("cn1")
        self.check_a_move_that_hangs(server, "live_migration")

    def test_an_evacuation_is_not_sent_twice(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        self.script("cn1", "--evacuate")
        self.check_a_move_that_hangs(server, "spawn")

    def test_partial_evacuates_the_others_and_names_what_stays(self):
        busy, paused = self.boot("cn1"), self.boot("cn1", name="dozing")
        self.nova.pause(paused)
        self.nova.set_server_fields(busy, task_state="image_uploading")
        self.stop_host("cn1")
        self.assertEqual((3, ""), self.cli("drain cn1 --evacuate --script")[:2])
        self.script("cn1", "--evacuate", "--partial", exit=3)
        done = self.run_script()
        self.assertEqual(3, done.exit, done.stderr)
        self.assertIn("Stays: dozing: It is PAUSED", done.stdout)
        self.assertNotEqual("cn1", self.nova.host_of(busy))
