"""audit --heal must write the very claim that the real Nova had made."""

import shlex
import uuid as uuids

from tests.integration.scheduler_case import SchedulerCase
from tests.support.proxy import Proxy

PINNED = {"hw:cpu_policy": "dedicated", "hw:emulator_threads_policy": "isolate"}


class HealTest(SchedulerCase):
    def heal(self, *words, exit=0):
        self.undo = self.folder / f"{uuids.uuid4()}.json"
        line = f"audit --heal --yes --min-age 0 --undo-file {self.undo}"
        before = len(self.nova.requests())
        rows = self.json(line, *words, exit=exit)
        ours = (seen for seen in self.nova.requests()[before:] if "keystoneauth" in seen["agent"])
        self.assertEqual({"GET"}, {seen["method"] for seen in ours})
        return rows

    def whole(self, server):
        found = self.http("GET", f"/allocations/{server}")
        return self.placement.held_by(server), found.get("project_id"), found.get("user_id")

    def lose(self, server):
        had = self.whole(server)
        self.http("DELETE", f"/allocations/{server}")
        return had

    def special_host(self, name, **kinds):
        self.nova.start_host(name, **kinds)
        self.aggregate(name, [name], availability_zone=name)

    def test_lost_claims_come_back_as_they_were(self):
        self.special_host("diskless", local_disk=False)
        self.special_host("pinning", pins=True)
        zone = self.http("GET", f"/resource_providers/{self.uuid_of('diskless')}/aggregates")
        self.provider("pool", None, ["MISC_SHARES_VIA_AGGREGATE"], zone["aggregates"], DISK_GB=99)
        self.provider("gpu", "cn1", VGPU=4)
        flavor, pinning = (
            self.nova.create_flavor,
            self.image("p", "raw", {"hw_cpu_policy": "dedicated"}),
        )
        large = flavor("large", disk=5, swap=1025, **{"OS-FLV-EXT-DATA:ephemeral": 2})
        servers = [
            self.boot("cn2", large, token=self.nova.token),
            self.boot(None, large, zone="diskless", token=self.nova.member_token),
            self.boot("cn1", flavor("gpu", extra_specs={"resources:VGPU": "1"})),
            self.boot("pinning", flavor("pinned", vcpus=2, extra_specs=PINNED)),
            self.boot("pinning", image=pinning),
            self.boot("pinning", large, from_volume=True),
            self.boot("cn2", image=pinning),
        ]
        had = [self.lose(server) for server in servers]
        classes = {name for held, *_ in had for share in held.values() for name in share}
        self.assertLessEqual({"PCPU", "VGPU"}, classes)
        self.assertIn("pool", had[1][0])
        self.assertIn("Dry run", self.cli("audit --heal --dry-run").stderr)
        self.assertEqual({}, self.placement.held_by(servers[0]))
        self.assertEqual(["changed"] * len(servers), [row["result"] for row in self.heal()])
        self.assertEqual(had, [self.whole(server) for server in servers])
        self.ok(f"apply --allocations {self.undo}")
        self.assertEqual([{}] * len(servers), [self.placement.held_by(s) for s in servers])

    def test_a_misplaced_claim_moves_with_its_device_and_keeps_its_pool(self):
        for host in self.hosts:
            self.provider(f"{host}-gpu", host, VGPU=4)
        self.provider("pool", traits=["MISC_SHARES_VIA_AGGREGATE"], IPV4_ADDRESS=9)
        server = self.boot("cn1", self.nova.create_flavor("g", extra_specs={"resources:VGPU": "1"}))
        held = self.placement.held_by(server)
        wrong = {"cn2": held["cn1"], "cn2-gpu": held["cn1-gpu"], "pool": {"IPV4_ADDRESS": 1}}
        self.plant(server, **wrong)
        young = self.json("audit --heal --yes --consumer", server, exit=3, cwd=self.folder)
        self.assertIn("younger than --min-age", young[0]["detail"])
        self.heal("--consumer", server)
        self.assert_holds(server, **held, pool={"IPV4_ADDRESS": 1})
        self.ok(f"apply --allocations {self.undo}")
        self.assert_holds(server, **wrong)
        self.plant(server, **held)

    def test_one_of_two_devices_is_never_guessed(self):
        for number in range(2):
            self.provider(f"gpu{number}", "cn1", VGPU=4)
        server = self.boot("cn1", self.nova.create_flavor("h", extra_specs={"resources:VGPU": "1"}))
        had = self.lose(server)
        (row,) = self.heal(exit=3)
        self.assertEqual(("skipped", {}), (row["result"], self.placement.held_by(server)))
        self.assertIn("gpu0, gpu1 each have VGPU", row["detail"])
        (device,) = had[0].keys() - {"cn1"}
        self.ok("", *shlex.split(row["remedy"].replace("$PROVIDER_1", device))[1:])
        self.assertEqual(had, self.whole(server))

    def test_an_owner_is_mended_only_with_owners(self):
        self.provider("gpu", "cn1", VGPU=4)
        server = self.boot("cn1", self.nova.create_flavor("i", extra_specs={"resources:VGPU": "1"}))
        had = self.whole(server)
        self.plant(server, owner={"project_id": "other", "user_id": "other"}, **had[0])
        self.assertEqual([], self.heal())
        self.heal("--owners")
        self.assertEqual(had, self.whole(server))

    def test_a_host_joins_its_aggregate_and_leaves_none(self):
        east, west = self.aggregate("east", ["cn1"]), self.aggregate("west", ["cn2"])
        own, path = str(uuids.uuid4()), f"/resource_providers/{self.uuid_of('cn1')}/aggregates"
        self.put("cn1", "aggregates", [own, west])
        self.addCleanup(self.put, "cn1", "aggregates", [])
        self.assertEqual({"changed", "unchanged"}, {row["result"] for row in self.heal(exit=3)})
        self.assertEqual({own, east, west}, set(self.http("GET", path)["aggregates"]))
        self.ok(f"apply {self.undo}")
        self.assertEqual({own, west}, set(self.http("GET", path)["aggregates"]))

    def test_it_goes_with_fix_and_neither_does_the_others_work(self):
        server, leak = self.boot("cn1"), self.plant(cn2={"VCPU": 1})
        had = self.lose(server)
        self.heal(exit=3)
        self.assertEqual(
            (had, {"cn2": {"VCPU": 1}}), (self.whole(server), self.placement.held_by(leak))
        )
        self.lose(server)
        self.heal("--fix")
        self.assertEqual((had, {}), (self.whole(server), self.placement.held_by(leak)))

    def test_a_server_that_is_deleted_before_the_write_gets_no_claim(self):
        server, reads = self.nova.boot(self.small, "cn1", image=self.plain), []
        self.lose(server)

        def delete_at_the_second_look(seen):
            if seen.path.endswith("/os-migrations") and server in seen.target:
                reads.append(seen)
                if len(reads) == 2:
                    self.nova.delete(server)

        self.through_nova_proxy(delete_at_the_second_look)
        (row,) = self.heal(exit=3)
        self.assertEqual(("skipped", {}), (row["result"], self.placement.held_by(server)))

    def test_a_name_and_a_status_that_have_drifted(self):
        self.set_trait("cn2", "COMPUTE_STATUS_DISABLED")
        self.http("PUT", f"/resource_providers/{self.uuid_of('cn1')}", {"name": "renamed"})
        rows = self.json("audit", exit=3)
        found = [(row["kind"], row["severity"], row["name"]) for row in rows]
        self.assertEqual(
            [("name_drift", "error", "renamed"), ("status_drift", "warning", "cn2")], found
        )
        for row in rows:
            self.ok("", *shlex.split(row["remedy"])[1:])
        self.assertEqual([], self.json("audit"))

    def heal_while(self, act):
        """Returns the row of a server that meets ``act`` just before its claim is written."""
        server, pending = self.nova.boot(self.small, "cn1", image=self.plain), [act]
        self.addCleanup(self.nova.http, "DELETE", f"/servers/{server}")
        self.lose(server)

        def intercept(seen):
            if seen.method != "GET" and pending:
                pending.pop()(server)

        proxy = self.enterContext(Proxy(self.placement.url, intercept))
        self.env = {**self.env, "OS_ENDPOINT": proxy.url}
        line = f"audit --heal --yes --min-age 0 --undo-file {self.folder / 'undo.json'}"
        (row,) = self.json(line, exit=3)
        self.assertEqual(("skipped", {}), (row["result"], self.placement.held_by(server)))
        return row

    def test_a_claim_is_taken_back_from_a_server_that_was_just_deleted(self):
        self.assertIn("taken back", self.heal_while(self.nova.delete)["detail"])

    def test_a_claim_is_taken_back_from_a_server_that_was_just_shelved(self):
        self.assertIn("taken back", self.heal_while(self.nova.shelve)["detail"])

    def test_a_record_that_contradicts_its_migration_is_never_healed(self):
        server = self.boot("cn1")
        self.nova.live_migrate(server, "cn2")
        held = self.placement.held_by(server)
        self.addCleanup(self.nova.set_server_fields, server, host="cn2", node="cn2")
        for task in ("migrating", None):
            self.nova.set_server_fields(server, host="cn1", node="cn1", task_state=task)
            (row,) = self.heal("--fix", exit=3)
            self.assertEqual(("migration_drift", "error"), (row["kind"], row["severity"]))
            self.assertIn("server migration list", row["remedy"])
            self.assertEqual(held, self.placement.held_by(server))
            for host in self.hosts:
                (stuck,) = self.json("drain", host, exit=3)["stuck"]
                self.assertNotIn("--heal", stuck["reason"])
        move = f"resource provider allocation move {server} --from cn2 --to cn1 --ask-nova"
        self.assertIn("took the server to cn2", self.fails(move))
        self.lose(server)
        self.assertEqual(["migration_drift"], [row["kind"] for row in self.heal(exit=3)])
        self.assertEqual({}, self.placement.held_by(server))

    def test_a_server_that_was_unshelved_on_its_old_host_has_not_drifted(self):
        server = self.boot("cn1")
        self.nova.live_migrate(server, "cn2")
        self.nova.shelve(server)
        self.nova.act(server, "unshelve", {"host": "cn1"}, until=["ACTIVE"])
        self.assertEqual([], self.json("audit --min-age 0"))
