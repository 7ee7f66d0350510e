"""Failed boots and resizes whose cause is not one server's lack of room, on the real Nova."""

import json
import tempfile
from pathlib import Path

from tests.integration.scheduler_case import SchedulerCase
from tests.integration.services.keystone import Keystone
from tests.integration.services.limits import DRIVER, Limits
from tests.integration.services.nova import ADMIN_PROJECT, MEMBER_PROJECT
from tests.integration.services.pasting import paste
from tests.support.proxy import Reply


class TicketsTest(SchedulerCase):
    """Each host has 7,680 MB free, so it takes two of the flavor "big", or one that is "huge"."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.big = cls.nova.create_flavor("big", vcpus=2, ram=3000)
        cls.huge = cls.nova.create_flavor("huge", vcpus=4, ram=6000)
        cls.limits = Limits(cls.nova, cls.enterClassContext(Keystone()))

    def snapshot(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "cloud.json")
        self.ok("snapshot --context", str(path))
        return path

    def member_boot(self, flavor, host=None):
        server = self.boot(None, flavor, token=self.nova.member_token)
        if host and self.nova.host_of(server) != host:
            self.nova.live_migrate(server, host)
        return server

    def test_a_build_that_failed_on_its_hosts(self):
        with self.nova.broken("spawn"):
            server = self.boot(None, wait="ERROR", name="web")
            member, _ = self.boot_batch(self.small, 2, wait="ERROR")
        self.assertEqual(1, self.explain("--server", member)["asked"])
        fault = self.nova.server(server)["fault"]
        answer = self.explain("--server", "web")
        self.assertEqual(fault["message"], answer["fault"])
        action = answer["failed_action"]
        self.assertEqual(("create", ["cn1", "cn2"]), (action["action"], sorted(action["hosts"])))
        self.assertRegex(action["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")
        self.assertIn("not a lack of hosts", answer["summary"])

        drawn = self.ok("explain --server web").stdout
        self.assertTrue(drawn.startswith("Nova's fault: "), drawn)
        self.assertIn(action["request_id"], drawn)
        stored = self.snapshot()
        self.assertIn("Traceback", fault["details"])
        for text in (drawn, json.dumps(answer), stored.read_text()):
            self.assertNotIn("Traceback", text)
        self.assertIn("Traceback", self.ok("explain --server web -v").stdout)
        offline = self.explain("--server", "web", "--snapshot", str(stored))
        self.assertEqual((fault["message"], None), (offline["fault"], offline["failed_action"]))

    def test_a_move_that_failed_on_its_destination(self):
        server = self.boot("cn1")
        self.assertIsNone(self.explain("--server", server)["failed_action"])
        with self.nova.broken("live_preparation"):
            self.nova.live_migrate(server, "cn2", wait=False)
            self.nova.wait_for_migration(server, "failed")
            self.nova.wait_for_status(server, "ACTIVE")
        self.nova.stop(server)
        answer = self.explain("--server", server)
        action = answer["failed_action"]
        self.assertEqual((None, "live-migration"), (answer["fault"], action["action"]))
        self.assertIn("cn2", action["hosts"])
        self.assertRegex(answer["summary"], "where it could move.*so see the logs of")

    def test_actions_that_cannot_be_read_leave_the_verdict(self):
        server = self.boot("cn1")
        self.through_nova_proxy(lambda seen: "actions" in seen.path and Reply.of_json(500, {}))
        answer = self.explain("--server", server)
        self.assertEqual((0, None), (answer["exit"], answer["failed_action"]))
        self.assertIn("Its actions were not read: Nova failed", str(answer["assumed"]))

    def test_a_batch_of_which_only_some_fit(self):
        self.boot("cn1", self.big)
        batch = self.boot_batch(self.big, 8, wait="ERROR")
        stored = str(self.snapshot())
        for source in ([], ["--snapshot", stored]):
            answer = self.explain("--server", batch[3], *source)
            self.assertEqual((8, 3, 3), (answer["asked"], answer["fits"], answer["exit"]))
            self.assertIn("8 were asked for at once, and only 3 fit", answer["summary"])
            self.assertNotIn("stands in the way", answer["summary"])
        for other in batch[1:]:
            self.nova.delete(other)
        self.assertEqual(8, self.explain("--server", batch[0])["asked"])
        answer = self.explain("--server", batch[0], "--count", "3")
        self.assertEqual((0, False), (answer["exit"], "has changed" in answer["summary"]))
        self.boot(None, self.big, wait="ERROR", min_count=1, max_count=4, name="at least one")
        for server in self.nova.list("/servers", "servers", name="at least one"):
            self.addCleanup(self.delete_if_there, server["id"])
        self.assertEqual(3, self.explain("--flavor", "big", "--count", "4")["exit"])
        self.boot_batch(self.big, 3)

    def test_a_batch_in_a_group(self):
        for policy, fits in (("anti-affinity", 2), ("affinity", 2)):
            with self.subTest(policy):
                hints = {"group": self.group(policy)}
                first, *_ = self.boot_batch(self.big, 3, wait="ERROR", hints=hints)
                answer = self.explain("--server", first)
                self.assertEqual((3, fits, 3), (answer["asked"], answer["fits"], answer["exit"]))
                for server in self.boot_batch(self.big, fits, hints=hints):
                    self.nova.delete(server)

    def test_a_batch_in_an_affinity_group_may_be_sent_to_the_smaller_host(self):
        self.boot("cn1", self.big)
        with self.nova.hold("scheduling") as wait:
            hints = {"group": self.group("affinity")}
            first, _ = self.boot_batch(self.big, 2, wait=None, hints=hints)
            wait()
            answer = self.explain("--server", first)
        self.nova.wait_for_status(first, "ACTIVE", "ERROR")
        self.assertEqual((2, 2), (answer["asked"], answer["fits"]))
        self.assertIn("which may be too small", answer["unjudged"][0])

    def test_a_resize_that_only_its_own_host_has_room_for(self):
        server = self.boot("cn1", name="db")
        self.boot("cn2", self.big)
        (query,) = self.queries_during(lambda: self.assertFalse(self.try_resize(server, self.huge)))
        answer = self.explain("--server", "db")
        self.assertEqual("resize", answer["failed_action"]["action"])
        self.assertIn("No valid host", answer["failed_action"]["message"])
        self.assertIn("give its new flavor with --flavor", answer["summary"])

        answer = self.explain("--server", "db", "--flavor", "huge")
        self.assertEqual((3, query, "huge"), (answer["exit"], answer["query"], answer["flavor"]))
        self.assertIn("allow_resize_to_same_host is off", answer["summary"])
        conf = self.configure(DEFAULT={"allow_resize_to_same_host": True})
        self.assertEqual(1, self.explain("--server", "db", "--flavor", "huge", conf)["usable"])
        self.assertTrue(self.try_resize(server, self.huge))

    def test_resizes_that_nova_refuses_outright(self):
        server, diskless = self.boot("cn1"), self.nova.create_flavor("diskless", disk=0)

        def assert_refused(flavor, reason):
            answer = self.explain("--server", server, "--flavor", flavor)
            self.assertEqual(3, answer["exit"])
            self.assertIn(reason, answer["summary"])
            self.assertNotIn(
                "Filter", self.cli("explain --server", server, "--flavor", flavor).stdout
            )
            body = {"resize": {"flavorRef": flavor}}
            reply = self.nova.http("POST", f"/servers/{server}/action", body)
            self.assertIn(reply.status_code, (400, 409))

        assert_refused(self.small, "has that flavor already")
        assert_refused(diskless, "without a root disk")
        self.nova.pause(server)
        assert_refused(self.big, "shows this one as PAUSED")
        self.set_state("cn1", down=True)
        assert_refused(self.big, "while its host is down")

    def test_novas_own_quota(self):
        server, project = self.member_boot(self.big), ["--project", MEMBER_PROJECT]
        self.assertIsNone(self.explain("--flavor", "big", *project)["quota"])
        self.set_quota(MEMBER_PROJECT, cores=5, instances=4)
        answer = self.json("fit --flavor big", *project)
        self.assertEqual({"allows": 1, "limited_by": ["cores"]}, answer["quota"])
        self.assertEqual((3, True), (answer["fits"], answer["exact"]))
        self.assertEqual(0, self.explain("--flavor", "big", *project)["exit"])
        self.assertEqual(3, self.explain("--flavor", "big", "--count", "2", *project)["exit"])
        self.assertEqual(0, self.explain("--server", server, "--flavor", "huge")["exit"])

        self.member_boot(self.big, self.nova.host_of(server))
        for words in (["--flavor", "big", *project], ["--server", server, "--flavor", "huge"]):
            answer = self.explain(*words)
            self.assertEqual({"allows": 0, "limited_by": ["cores"]}, answer["quota"])
            self.assertEqual(3, answer["exit"])
            self.assertIn(
                "quota allows no more (cores: 4 of 5 are used, and each needs 2)", answer["summary"]
            )
        self.assertFalse(self.is_within_quota(lambda: self.member_boot(self.big)))
        self.assertFalse(self.is_within_quota(lambda: self.try_resize(server, self.huge)))
        # A move and a smaller flavor take no more of it.
        self.assertEqual(0, self.explain("--server", server)["exit"])
        self.assertIsNone(self.explain("--server", server, "--flavor", "small")["quota"])
        self.assertTrue(self.try_resize(server, self.small))

    def test_the_quota_of_a_servers_user_holds_a_resize(self):
        server = self.boot("cn1")
        user = self.nova.server(server)["user_id"]
        body = {"quota_set": {"ram": 100, "force": True}}
        self.nova.api("PUT", f"/os-quota-sets/{ADMIN_PROJECT}", body, user_id=user)
        self.addCleanup(self.nova.reset_quota, ADMIN_PROJECT)
        answer = self.explain("--server", server, "--flavor", "big")
        self.assertEqual({"allows": 0, "limited_by": ["ram"]}, answer["quota"])
        self.assertFalse(self.is_within_quota(lambda: self.try_resize(server, self.big)))

    def test_a_quota_that_fails_leaves_a_count_but_no_verdict(self):
        self.through_nova_proxy(lambda seen: "quota" in seen.path and Reply.of_json(500, {}))
        self.assertIsNone(self.json("fit --flavor big --project", MEMBER_PROJECT)["quota"])
        self.assertIn("Nova failed", self.fails("explain --flavor big --project", MEMBER_PROJECT))

    def test_a_project_that_nova_does_not_know_has_no_quota(self):
        refusal = Reply.of_json(400, {"badRequest": {"message": "It is not a valid project."}})
        self.through_nova_proxy(lambda seen: "quota" in seen.path and refusal)
        answer = self.explain("--flavor", "big", "--project", "c" * 32)
        self.assertEqual((0, None), (answer["exit"], answer["quota"]))
        self.assertIn("not a valid project", str(answer["assumed"]))

    def test_unified_limits(self):
        self.env |= self.limits.variables
        limits = self.enterContext(self.limits.enforced())
        conf = self.configure(quota={"driver": DRIVER})

        def assert_allows(count, limited_by, *confs):
            for given in confs or ([conf], []):
                answer = self.explain("--flavor", "small", "--project", MEMBER_PROJECT, *given)
                self.assertEqual({"allows": count, "limited_by": limited_by}, answer["quota"])
                self.assertEqual([], answer["unjudged"])
            for _ in range(count):
                self.member_boot(self.small)
            self.assertFalse(self.is_within_quota(lambda: self.member_boot(self.small)))

        assert_allows(0, ["servers"], [conf])
        limits.register("servers", 10)
        limits.register("class:DISK_GB", 1)
        assert_allows(1, ["class:DISK_GB"])
        limits.set(MEMBER_PROJECT, "class:DISK_GB", -1)
        limits.set(MEMBER_PROJECT, "servers", 3)
        assert_allows(2, ["servers"])

        # A resize is charged with a whole new server.
        server = self.nova.list("/servers", "servers", token=self.nova.member_token)[0]["id"]
        answer = self.explain("--server", server, "--flavor", "big", conf)
        self.assertEqual((3, ["servers"]), (answer["exit"], answer["quota"]["limited_by"]))
        self.assertFalse(self.is_within_quota(lambda: self.try_resize(server, self.big)))

        limits.set(MEMBER_PROJECT, "servers", 10)
        strict = {
            "unified_limits_resource_strategy": "ignore",
            "unified_limits_resource_list": "class:VCPU",
        }
        assert_allows(0, ["class:MEMORY_MB"], [self.configure(quota={"driver": DRIVER, **strict})])

    def test_an_unshelve_over_the_limit_is_not_cleared(self):
        self.env |= self.limits.variables
        limits = self.enterContext(self.limits.enforced())
        limits.register("servers", 5)
        limits.register("class:VCPU", 3)
        shelved = self.boot("cn1", self.big)
        self.nova.shelve(shelved)
        self.assertEqual([], self.explain("--server", shelved)["unjudged"])
        self.boot("cn1", self.big)
        answer = self.explain("--server", shelved)
        self.assertIn("refuses to unshelve it", answer["unjudged"][0])
        self.assertNotIn("stands in the way", answer["summary"])

    def test_unified_limits_without_keystone_are_unjudged(self):
        self.enterContext(self.limits.enforced()).register("servers", 2)
        conf = self.configure(quota={"driver": DRIVER})
        answer = self.explain("--flavor", "small", "--project", MEMBER_PROJECT, conf)
        self.assertEqual({"allows": 2, "limited_by": ["servers"]}, answer["quota"])
        self.assertIn("no identity endpoint", answer["unjudged"][0])

    def test_zz_a_new_host_that_is_not_mapped(self):
        """It comes last, since the host stays."""
        for host in self.hosts:
            self.boot(host, self.huge)
        self.nova.start_host("new", mapped=False)
        answer = self.explain("--flavor", "huge")
        self.assertEqual({"filter": "host mapping", "hosts": 0}, answer["filters"][0])
        self.assertIn("Nova shows no hypervisor for new", answer["summary"])
        (reason,) = answer["nearest"][0]["reasons"]
        failed = self.explain("--server", self.boot(None, self.big, wait="ERROR"))
        self.assertIn("not mapped to any cell", failed["fault"])
        self.assertIn("discover_hosts' maps new hosts", failed["summary"])
        self.assertEqual(0, paste(reason["remedy"].rpartition(": ")[2], self.env, self.nova).exit)
        self.assertEqual("new", self.nova.host_of(self.boot(None, self.big)))
