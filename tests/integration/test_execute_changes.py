"""``drain --execute`` while tenants and other operators change the cloud."""

from tests.integration.execute_case import ExecuteCase
from tests.support.case import new_uuid


class ChangesTest(ExecuteCase):
    def fill(self, host):
        provider, consumer = self.nova.placement.providers()[host], new_uuid()
        free = self.nova.placement.http("GET", f"/resource_providers/{provider}/usages").json()
        share = {"resources": {"DISK_GB": 1028 - free["usages"]["DISK_GB"]}}
        body = {"allocations": {provider: share}, "project_id": "p", "user_id": "u"}
        path = f"/allocations/{consumer}"
        self.assertEqual(
            204, self.nova.placement.http("PUT", path, body, version="1.12").status_code
        )
        self.addCleanup(self.nova.placement.http, "DELETE", path)

    def test_servers_that_go_stop_start_and_arrive(self):
        first, gone, stopping, starting = sorted(self.boot("cn1") for _ in range(4))
        self.nova.stop(starting)

        # Before Nova has the first move. A host that is enabled while its claims change can keep
        # the trait COMPUTE_STATUS_DISABLED, and then the boot would fail.
        def meddle(_seen, name, moving):
            if name != "os-migrateLive":
                return
            self.on_write = lambda *_: None
            self.assertEqual(first, moving)
            self.nova.update_service("cn1", status="enabled")
            self.boot("cn1", name="newcomer")
            self.nova.update_service("cn1", status="disabled")
            self.nova.delete(gone)
            self.nova.stop(stopping)
            self.nova.start(starting)

        self.on_write = meddle
        self.execute("cn1 --to cn2")
        newcomer = self.servers[-1]
        self.assertEqual(
            ["skipped", *["moved"] * 3], self.results(gone, stopping, starting, newcomer)
        )
        self.assertEqual(["cold", "live"], [self.moves[s]["way"] for s in (stopping, starting)])
        for words in (
            "It was deleted",
            "is SHUTOFF now",
            "newcomer on cn1 is now part of the plan",
        ):
            self.assertIn(words, self.said)

    def test_a_destination_that_fills_fails_or_gains_a_member_is_not_sent_an_evacuation(self):
        hints = self.apart()
        server = self.boot("cn1", hints=hints)
        self.stop_host("cn1")
        changes = [self.fill, lambda host: self.boot(host, hints=hints), self.stop_host]

        def change_the_destination(seen):
            if (
                changes
                and seen.path.split("/")[-2] == "os-hypervisors"
                and "detail" not in seen.path
            ):
                names = {uuid: name for name, uuid in self.nova.placement.providers().items()}
                changes.pop(0)(names[seen.path.split("/")[-1]])

        self.on_read = change_the_destination
        self.execute("cn1 --evacuate")
        self.assertEqual((["done"], "ACTIVE"), (self.moves_of(server), self.state_of(server)[1]))
        for words in ("has no room for", "anti-affinity group apart", "is down now", "New plan 3"):
            self.assertIn(words, self.said)

    def test_a_destination_that_fills_after_the_last_look_costs_only_a_new_plan(self):
        server = self.boot("cn1")

        def fill_it(seen, name, _target):
            if name == "os-migrateLive":
                self.on_write = lambda *_: None
                self.fill(seen.json()[name]["host"])

        self.on_write = fill_it
        self.execute("cn1")
        self.assertEqual(["completed", "error"], self.moves_of(server))
        self.assertRegex(self.said, r"(?s)No valid host was found.*has no room.*Planning again")

    def test_nova_is_not_left_to_pick_a_host_that_an_option_rules_out(self):
        servers = [self.boot_on_pool("thin1") for _ in range(2)]
        self.nova.update_service("thin3", status="disabled")

        def enable_it(moving):
            self.nova.wait_for_migration(moving, "completed")
            self.nova.update_service("thin3", status="enabled")

        self.once(enable_it)
        answer = self.execute("thin1 --to thin2", exit=1)
        self.assertEqual(["thin1", "thin2"], sorted(map(self.nova.host_of, servers)))
        self.assertEqual(["nova_picks_host"], [one["code"] for one in answer["stuck"]])

    def test_a_tenants_resize_is_left_to_the_tenant(self):
        first, resized, last = sorted(self.boot("cn1") for _ in range(3))
        self.once(lambda _: self.nova.resize(resized, self.flavors["large"]))
        answer = self.execute("cn1 --to cn2", exit=1)
        self.assertEqual(["moved", "skipped", "moved"], self.results(first, resized, last))
        (migration,) = self.nova.migrations(resized)
        self.assertEqual("finished", migration["status"])
        self.assertEqual([migration["uuid"]], [one["consumer"] for one in answer["remaining"]])

        self.nova.revert(resized)
        self.execute("cn1")
        self.assertEqual(["moved"], self.results(resized))

    def test_another_users_cold_migration_is_not_confirmed(self):
        server = self.boot("cn1", stopped=True)
        self.nova.migrate(server, "cn2")
        answer = self.execute("cn1 --partial", exit=3)
        self.assertEqual(["moving"], [one["code"] for one in answer["stuck"]])
        self.assertEqual("VERIFY_RESIZE", self.state_of(server)[1])
        self.nova.confirm(server)

    def test_a_move_by_somebody_else_just_before_ours_is_not_taken_for_ours(self):
        server = self.boot("cn1", stopped=True)

        def move_it_first(_seen, name, _target):
            if name == "migrate":
                self.nova.migrate(server, "cn3")
                self.nova.confirm(server)

        self.on_write = move_it_first
        self.execute("cn1 --to cn2", exit=1)
        self.assertIn(f"server resize confirm {server}", self.moves[server]["detail"])
        self.nova.confirm(server)

    def test_the_claim_that_a_deletion_leaks_is_named_and_keeps_no_server_back(self):
        gone, stopping = sorted(self.boot("cn1") for _ in range(2))
        with self.nova.hold("live_migration"):
            result = self.start("cn1 --to cn2")
            leak = self.nova.wait_for_migration(gone, "running")["uuid"]
            self.addCleanup(self.nova.placement.http, "DELETE", f"/allocations/{leak}")
            mark = len(self.proxy.seen)
            self.nova.wait_for("a look", lambda: len(self.proxy.seen) > mark + 3)
            self.nova.stop(stopping)
            self.nova.delete(gone)
            answer = self.ended(result(), exit=1)
        self.assertEqual(["skipped", "moved"], self.results(gone, stopping))
        self.assertIn(f"audit --consumer {leak}", self.moves[gone]["detail"])
        self.assertEqual([leak], [one["consumer"] for one in answer["remaining"]])

    def has_claimed(self, server):
        return any(migration["dest_compute"] for migration in self.nova.migrations(server))

    def test_moves_onto_and_off_the_host_are_waited_for(self):
        coming, going = self.boot("cn2"), self.boot("cn1")
        with self.nova.hold("live_migration"):
            self.nova.live_migrate(coming, "cn1", wait=False)
            self.nova.live_migrate(going, "cn3", wait=False)
            for server in (coming, going):
                self.nova.wait_for("a claim", lambda s=server: self.has_claimed(s))
            result = self.start("cn1")
            self.nova.wait_for("a wait", lambda: sum(coming in s.path for s in self.proxy.seen) > 3)
        self.ended(result())
        self.assertEqual((["completed"], []), (self.moves_of(coming), self.moves_of(going)))
