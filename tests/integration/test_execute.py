"""``drain --execute`` on a calm cloud: what it does, what it asks, and what it leaves alone."""

import contextlib
import os
import pty
import subprocess
from collections import Counter

from tests.integration.execute_case import MOVES, ExecuteCase
from tests.support.proxy import Reply

ODD = "[bold]-x'\x1b[2J $(touch owned)"


class CalmTest(ExecuteCase):
    def test_each_server_lands_where_the_plan_said(self):
        hints = self.apart()
        self.boot("cn3", hints=hints)
        running, paused = self.boot("cn1", hints=hints), self.boot("cn2")
        stopped = self.boot("cn1", stopped=True)
        self.nova.pause(paused)
        self.nova.update_service("cn2", status="disabled", disabled_reason="bad DIMM")
        plan = self.json("drain cn1 cn2")
        self.assertEqual([], self.proxy.writes)

        answer = self.execute("cn1 cn2 --reason firmware")
        self.assertEqual([*plan, "remaining"], list(answer))
        done = [{**move, "result": "moved", "detail": ""} for move in plan["moves"]]
        self.assertEqual(done, answer["moves"])
        for server, status in ((running, "ACTIVE"), (paused, "PAUSED"), (stopped, "SHUTOFF")):
            self.assertEqual((self.moves[server]["to"], status), self.state_of(server))
        self.assertEqual({"cn1": "firmware", "cn2": "bad DIMM"}, self.disabled())
        self.assertIn("compute service set --enable -- cn1 nova-compute", self.said)
        self.assertIn("cn2 was disabled already (bad DIMM).", self.said)
        self.assert_audit_finds_only()

        writes = len(self.proxy.writes)
        self.assertEqual([], self.execute("cn1 cn2")["moves"])
        self.assertEqual(writes, len(self.proxy.writes))

    def check_limits(self, limits, *, at_once, per_host):
        for host in ("cn1", "cn1", "cn1", "cn2", "cn2"):
            self.boot(host)
        with self.nova.hold("live_migration"):
            result = self.start(f"cn1 cn2 {limits}")
            self.nova.wait_for("the moves", lambda: len(self.started()) == at_once)
            mark, asked = len(self.proxy.seen), self.requests_to_placement()
            self.nova.wait_for("some polls", lambda: len(self.proxy.seen) > mark + 8 * at_once)
            polls, started = self.proxy.seen[mark:], self.started()
            self.assertEqual((at_once, asked), (len(started), self.requests_to_placement()))
            self.assertTrue(all(any(s in seen.target for s in started) for seen in polls))
            moves = [self.nova.migrations(server)[0] for server in started]
        by_host = Counter(move[end] for move in moves for end in ("source_compute", "dest_compute"))
        self.assertEqual(per_host, max(by_host.values()))
        self.ended(result())

    def started(self):
        return [target for name, target in self.taken if name in MOVES]

    def requests_to_placement(self):
        """Not counting Nova's own."""
        agent = self.proxy.seen[0].headers["User-Agent"]
        count = sum(seen["agent"] == agent for seen in self.nova.placement_requests())
        self.assertGreater(count, 0)
        return count

    def test_moves_run_side_by_side_and_polling_asks_only_about_them(self):
        self.check_limits("", at_once=2, per_host=1)

    def test_the_limits_can_be_raised(self):
        self.check_limits("--per-host 2 --max-migrations 3", at_once=3, per_host=2)

    def test_an_evacuation_needs_a_host_that_is_down_and_leaves_the_old_shares(self):
        running, stopped = self.boot("cn1"), self.boot("cn1", stopped=True)
        busy, on_volume = self.boot("cn1"), self.boot("cn1", from_volume=True)
        self.nova.set_server_fields(busy, task_state="image_uploading")
        self.assertIn("Still up: cn1", self.fails("drain cn1 --evacuate --execute --yes"))
        self.assertEqual([], self.proxy.writes)

        self.stop_host("cn1")
        self.execute("cn1 --evacuate --per-host 2")
        self.assertRegex(self.said, r"(?s)cn1 must be powered off.*local disks of 3 servers")
        statuses = [self.state_of(server)[1] for server in (running, stopped, busy, on_volume)]
        self.assertEqual(["ACTIVE", "SHUTOFF", "ACTIVE", "ACTIVE"], statuses)
        self.assertEqual(1, len(self.moves[running]["allocations"]))
        self.assertIn("cn1", self.nova.placement.held_by(running))
        self.assertEqual([], self.execute("cn1")["stuck"])
        self.assert_audit_finds_only(*self.servers)

    def test_nova_picks_the_hosts_of_a_pools_servers_and_their_group_stays_whole(self):
        hints = self.apart()
        members = [self.boot_on_pool("thin1", hints=hints), self.boot("cn1", hints=hints)]
        stopped = self.boot_on_pool("thin1", stopped=True)
        self.execute("thin1 cn1 --per-host 4")
        self.assertEqual(2, len({self.nova.host_of(server) for server in members}))
        for server in (members[0], stopped):
            move, held = self.moves[server], self.nova.placement.held_by(server)
            self.assertEqual(self.nova.host_of(server), move["to"])
            self.assertCountEqual(held.values(), move["allocations"].values())
            self.assertNotIn("--host", move["command"])

    def test_the_options_of_a_plan_hold(self):
        local, pooled = self.boot("cn1"), self.boot_on_pool("thin1")
        elsewhere = self.nova.create_aggregate("elsewhere", ["cn2", "cn3"])["id"]
        path = f"/os-aggregates/{elsewhere}"
        self.nova.api("PUT", path, {"aggregate": {"availability_zone": "elsewhere"}})
        self.addCleanup(self.nova.api, "DELETE", path)
        for host in ("cn2", "cn3"):
            self.addCleanup(
                self.nova.api, "POST", f"{path}/action", {"remove_host": {"host": host}}
            )
        answer = self.execute("cn1 thin1 --same-zone --exclude cn4 --shared-disk all")
        self.assertEqual(("cn5", 0), (self.nova.host_of(local), answer["zone_changes"]))
        self.assertEqual(["moved"], self.results(pooled))
        self.assertNotIn("Planning again", self.said)

    def test_only_allow_cold_restarts_a_running_guest(self):
        for host in ("cn1", "cn2"):
            self.nova.start_host(host, equipped=True)
            self.addCleanup(self.nova.start_host, host)
        flavor = self.nova.create_flavor("tpm", ram=64, extra_specs={"hw:tpm_version": "2.0"})
        guarded, plain = self.boot("cn1", flavor, name="tpm"), self.boot("cn1")

        answer = self.execute("cn1", exit=3)
        self.assertEqual(([], ["not_started"]), (self.proxy.writes, self.results(plain)))
        self.assertEqual(2, len(answer["remaining"]))
        answer = self.execute("cn1 --partial", exit=3)
        self.assertEqual(
            [{"consumer": guarded, "server": "tpm", "from": "cn1"}], answer["remaining"]
        )
        self.assertEqual(
            (["moved"], "needs_cold"), (self.results(plain), answer["stuck"][0]["code"])
        )

        self.allows_restarts = True
        self.execute("cn1 --allow-cold")
        self.assertIn("1 running server will be restarted.", self.said)
        self.assertEqual(("cn2", "ACTIVE"), self.state_of(guarded))

    def test_a_leaked_claim_remains_and_is_not_deleted(self):
        def leak(_server):
            share = {self.nova.placement.providers()["cn1"]: {"resources": {"VCPU": 1}}}
            body = {"allocations": share, "project_id": "p", "user_id": "u"}
            self.nova.placement.http("PUT", f"/allocations/{consumer}", body, version="1.12")

        consumer = "1eaced00-0000-4000-8000-000000000001"
        self.addCleanup(self.nova.placement.http, "DELETE", f"/allocations/{consumer}")
        self.boot("cn1")
        self.once(leak)
        answer = self.execute("cn1", exit=1)
        self.assertEqual(
            [{"consumer": consumer, "server": None, "from": "cn1"}], answer["remaining"]
        )
        self.assertEqual(["unknown_consumer"], [one["code"] for one in answer["stuck"]])
        self.assertEqual({"cn1": {"VCPU": 1}}, self.nova.placement.held_by(consumer))

    def test_a_cell_that_is_down_is_not_taken_for_an_empty_host(self):
        def as_if_its_cell_were_down(seen):
            if seen.path.endswith("/servers/detail") and "host" in dict(seen.query):
                self.on_read = lambda later: "/os-hypervisors/" in later.path and refusal
                return Reply.of_json(200, {"servers": []})
            return None

        refusal = Reply.of_json(401, {"error": {"message": "It is gone."}})
        self.on_read = as_if_its_cell_were_down
        self.assertIsNone(self.execute("cn1", exit=1)["remaining"])

    def test_without_the_roles_nothing_moves(self):
        server = self.boot("cn1")
        with self.nova.policy({"os_compute_api:os-services:update": "!"}):
            self.execute("cn1", exit=1)
        self.assertIn("os_compute_api:os-services:update", self.said)
        self.assertEqual((["not_started"], []), (self.results(server), self.taken))

    def test_a_file_never_stands_in_for_nova(self):
        server = self.boot("cn1")
        self.env["PLACEMENT_CONTEXT"] = "absent.json"
        self.execute("cn1")
        self.assertEqual(["moved"], self.results(server))


class TerminalTest(ExecuteCase):
    def on_terminal(self, answer):
        ours, theirs = pty.openpty()
        env = {**self.env, "TERM": "xterm", "COLUMNS": "80"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen(
            ["placement", "drain", "cn1", "--execute"], env=env, **streams
        ) as run:
            os.close(theirs)
            os.write(ours, f"{answer}\n".encode())
            chunks = []
            # Reading fails once the program has closed its side.
            with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
                chunks.extend(iter(lambda: screen.read(4096), b""))
        return run.returncode, b"".join(chunks).decode()

    def test_it_shows_the_plan_asks_and_shows_the_moves_as_text(self):
        server = self.boot("cn1")
        self.nova.set_server_fields(server, display_name=ODD)
        code, screen = self.on_terminal("n")
        self.assertRegex(screen, r"(?s)can be emptied.*Disable cn1 and move 1 server\? \[y/N\]")
        self.assertEqual((1, []), (code, self.proxy.writes))

        code, screen = self.on_terminal("y")
        self.assertEqual(0, code, screen)
        self.assertIn("[bold]-x'\\x1b[2J $(touch owned): live migration from cn1 to", screen)
        self.assertRegex(screen, r"(?s)1 running.*cn1 is empty: 1 moved")
        self.assertNotIn("\x1b[2J", screen)
