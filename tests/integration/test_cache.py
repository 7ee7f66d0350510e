"""--cache on a real Nova: a list that is updated by its changes equals a fresh one."""

import json

from tests.integration.scheduler_case import SchedulerCase


class CacheTest(SchedulerCase):
    hosts = ("cn1", "cn2", "cn3")

    def setUp(self):
        super().setUp()
        self.env = {**self.env, "XDG_CACHE_HOME": str(self.folder)}

    def snapshot(self, option, **options):
        document = json.loads(self.ok("snapshot - --context", option, **options).stdout)
        del document["taken_at"]
        return document

    def assert_cache_follows(self, **changes):
        before = self.snapshot("--cache")
        for name, change in changes.items():
            self.nova.let_an_hour_pass()
            change()
            cached, fresh = self.snapshot("--cache"), self.snapshot("--no-cache")
            self.assertNotEqual(before, fresh, name)
            self.assertEqual(fresh, cached, name)
            before = fresh

    def lists_every_server(self, line, *words):
        earlier = len(self.proxy.seen)
        result = self.cli(line, *words, env={"PLACEMENT_CACHE": "1"})
        self.assertIn(result.exit, (0, 3), result.stderr)
        lists = [seen for seen in self.proxy.seen[earlier:] if seen.path.endswith("servers/detail")]
        return any(dict(seen.query).keys() <= {"all_tenants", "limit", "marker"} for seen in lists)

    def test_a_servers_life(self):
        nova, server = self.nova, self.boot("cn1")
        larger, route = nova.create_flavor("larger", ram=128), f"/servers/{server}"
        self.assert_cache_follows(
            boot=lambda: self.boot("cn2", hints={"group": self.group("anti-affinity")}),
            rename=lambda: nova.api("PUT", route, {"server": {"name": "other"}}),
            live_migrate=lambda: nova.live_migrate(server, "cn2"),
            migrate=lambda: nova.migrate(server, "cn3"),
            revert=lambda: nova.revert(server),
            resize=lambda: nova.resize(server, larger),
            confirm=lambda: nova.confirm(server),
            stop=lambda: nova.stop(server),
            shelve=lambda: nova.shelve(server),
            unshelve=lambda: nova.unshelve(server),
        )

    def test_servers_that_go_and_leave_no_record(self):
        nova = self.nova
        deleted, archived, shelved, soft = (
            nova.boot(self.small, "cn1", image=self.plain) for _ in range(4)
        )
        nova.shelve(shelved)
        failed = nova.boot(nova.create_flavor("huge", ram=10**6), image=self.plain, wait="ERROR")

        def delete_and_archive(*servers):
            for server in servers:
                nova.delete(server)
            nova.archive_deleted()

        self.assert_cache_follows(
            delete=lambda: nova.delete(deleted),
            archive=lambda: delete_and_archive(archived, shelved, failed),
            soft_delete=lambda: nova.soft_delete(soft),
            restore=lambda: nova.act(soft, "restore", until=("ACTIVE",)),
            delete_at_last=lambda: nova.delete(soft),
        )

    def test_a_pin_and_a_volume_are_the_blind_spots_that_the_manual_names(self):
        def zone_and_volume(option):
            (found,) = self.snapshot(option)["context"]["servers"]
            return found.get("zone"), found.get("has_volumes")

        self.aggregate("east", ["cn1"], availability_zone="east")
        route = f"/servers/{self.boot(zone='east')}"
        self.snapshot("--cache")
        self.nova.let_an_hour_pass()
        self.nova.api("PUT", route, {"server": {"pinned_availability_zone": None}}, version="2.104")
        volume = {"volumeAttachment": {"volumeId": "a07f71dc-8151-4e7d-a0cc-cd24a3f11113"}}
        self.nova.api("POST", f"{route}/os-volume_attachments", volume)
        self.assertEqual(("east", None), zone_and_volume("--cache"))
        self.assertEqual((None, True), zone_and_volume("--no-cache"))

    def test_a_cell_that_is_down_fails_a_cached_run_as_it_does_a_fresh_one(self):
        server = self.boot("cn1")
        self.snapshot("--cache")
        self.nova.stop(server)
        with self.nova.cell_down("cell1"):
            for option in ("--no-cache", "--cache"):
                self.assertIn("There is no answer. Nova failed", self.fails("failover", option))
        self.assertEqual(self.snapshot("--no-cache"), self.snapshot("--cache"))

    def test_only_a_question_spares_the_list_of_all_servers(self):
        self.boot("cn1")
        self.proxy = self.through_nova_proxy(None)
        self.assertTrue(self.lists_every_server("failover"))
        self.assertFalse(self.lists_every_server("drain cn1"))
        self.assertTrue(self.lists_every_server("audit"))
        self.assertTrue(self.lists_every_server("drain cn1 --script"))
        self.assertTrue(self.lists_every_server("rebalance --below 99 --execute --yes"))
