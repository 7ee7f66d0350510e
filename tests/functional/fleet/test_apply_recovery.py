"""An apply among other writers, cut short, or undoing a repair."""

import json
import signal
import subprocess
import threading
from dataclasses import replace

from osc_placement.api import Consumer, Edit
from osc_placement.sources.live import read_state
from tests.functional.fleet.test_apply import SERVER, consumer
from tests.support.proxy import RESET, Reply
from tests.support.snapshots import SnapshotCase, numbered, undo_of


class OtherWritersTest(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=8)

    def test_an_inventory_is_read_again(self):
        theirs = {"VCPU": {"total": 10, "reserved": 3}}
        self.before_first_write(lambda: self.put(self.host, "inventories", theirs))
        (row,) = self.apply(self.file(providers=[{"name": "cn1", "inventories": {"VCPU": 16}}]))
        self.assertEqual((10, 16), (row["old"], row["new"]))
        self.assertIn("read again", row["detail"])
        stored = self.part(self.host, "inventories")["VCPU"]
        self.assertEqual((16, 3), (stored["total"], stored["reserved"]))

    def test_a_consumer_is_read_again(self):
        self.claim({self.host: {"VCPU": 1}}, uuid=SERVER)
        self.before_first_write(lambda: self.reclaim(SERVER, {self.host: {"VCPU": 2}}))
        self.apply(self.file(consumers=[{"uuid": SERVER, "user_id": "new"}]), "--allocations")
        self.assertEqual({self.host: {"VCPU": 2}}, self.held(SERVER))
        self.assertEqual("new", self.content()["consumers"][SERVER][1])

    def test_a_move_keeps_a_name_that_was_changed_meanwhile(self):
        self.provider("root")
        path = f"/resource_providers/{self.host}"
        self.before_first_write(lambda: self.http("PUT", path, {"name": "theirs"}), ending="_A")
        self.apply(
            self.file(traits=["CUSTOM_A"], providers=[{"uuid": self.host, "parent": "root"}])
        )
        self.assertEqual("theirs", self.http("GET", path)["name"])

    def test_what_changed_after_the_plan_is_not_pruned(self):
        self.claim({self.host: {"VCPU": 1}}, uuid=SERVER)
        idle = self.provider("idle")

        def change_both():
            self.reclaim(SERVER, {self.host: {"VCPU": 2}})
            self.put(idle, "inventories", {"VCPU": {"total": 1}})

        self.before_first_write(change_both)
        path = self.file(providers=[{"name": "cn1"}], consumers=[])
        rows = self.apply(path, "--allocations", "--prune", "--yes", exit=1)
        self.assertEqual(["failed", "failed"], [row["result"] for row in rows])
        self.assertEqual({self.host: {"VCPU": 2}}, self.held(SERVER))
        self.assertIn(idle, self.state()["providers"])

    def test_writes_whose_replies_are_lost_are_found_to_be_made(self):
        def lose(seen):
            return None if seen.method == "GET" else proxy.forward(seen) and RESET

        proxy = self.through_proxy(lose)
        entry = {"name": "new", "traits": ["HW_CPU_X86_AVX"], "inventories": {"VCPU": 1}}
        path = self.file(providers=[entry], consumers=[consumer({"new": {"VCPU": 1}})])
        self.assertEqual(
            ["changed"] * 2, [row["result"] for row in self.apply(path, "--allocations")]
        )
        self.assertEqual(4, len(proxy.writes))


class NewOwnerTest(SnapshotCase):
    """After a deadlock on MySQL the service redoes the allocations, but not the owner."""

    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=100)

    def giving_to(self, project, uuids):
        entries = [{"uuid": uuid, "project_id": project} for uuid in uuids]
        return self.file(consumers=entries)

    def projects(self):
        return {project for project, *_ in self.content()["consumers"].values()}

    def drop_owners(self, times):
        def drop(seen):
            if seen.method == "GET" or len(proxy.writes) > times:
                return None
            return proxy.forward(seen._replace(body=seen.body.replace(b'"new"', b'"old"')))

        proxy = self.through_proxy(drop)
        return proxy

    def test_parallel_changes_on_one_host_are_all_kept(self):
        uuids = [self.claim({self.host: {"VCPU": 1}}) for _ in range(16)]
        self.apply(self.giving_to("new", uuids), "--allocations")
        self.assertEqual({"new"}, self.projects())

    def test_one_that_was_dropped_is_written_again(self):
        path = self.giving_to("new", [self.claim({self.host: {"VCPU": 1}}, project="old")])
        proxy = self.drop_owners(times=2)
        [row] = self.apply(path, "--allocations")
        self.assertEqual(("changed", "old", "new"), (row["result"], row["old"], row["new"]))
        self.assertEqual(({"new"}, 3), (self.projects(), len(proxy.writes)))

    def test_one_that_is_never_kept_fails(self):
        path = self.giving_to("new", [self.claim({self.host: {"VCPU": 1}}, project="old")])
        self.drop_owners(times=1000)
        [row] = self.apply(path, "--allocations", exit=1)
        self.assertEqual("failed", row["result"])
        self.assertIn("kept the old project, user or type", row["detail"])


class CutShortTest(SnapshotCase):
    def tight_host(self):
        """A file whose consumer needs room on a provider of which it says nothing else."""
        host = self.provider("tight", VCPU={"total": 2, "max_unit": 2, "allocation_ratio": 1.5})
        return host, self.file(consumers=[consumer({host: {"VCPU": 7}})])

    def test_converges_wherever_it_is_killed(self):
        """A kill shows only in which writes arrived, so each count of them is tried."""
        a, b = self.provider("a", VCPU=4, VGPU=1), self.provider("b")
        self.provider("c", traits=["CUSTOM_OLD"])
        tight, _ = self.tight_host()
        moving = self.claim({a: {"VGPU": 1}}, consumer_type="INSTANCE")
        path = self.file(
            traits=[],
            providers=[
                {"uuid": a, "name": "b", "inventories": {"VCPU": 4}, "parent": "a"},
                {"uuid": b, "name": "a", "traits": ["CUSTOM_NEW"]},
                {"uuid": numbered(1), "name": "c", "parent": "b", "inventories": {"VGPU": 1}},
                {"uuid": tight},
            ],
            consumers=[
                consumer({tight: {"VCPU": 7}}),
                consumer({"c": {"VGPU": 1}}, moving, type=None),
            ],
        )
        words = (path, "--allocations", "--prune", "--yes", "--parallel", "1")
        direct, moments = self.env, []

        def remember(seen):
            if seen.method != "GET":
                moments.append(self.sandbox.save())

        self.through_proxy(remember)
        self.assertIn("may leave it widened", self.ok("placement apply", *words).stderr)
        wanted, self.env = self.content(), direct
        self.assertEqual(2, wanted["providers"][tight][1]["VCPU"]["total"])
        self.assertGreater(len(moments), 15)
        for count, moment in enumerate(moments):
            with self.subTest(writes=count):
                self.sandbox.reset(moment)
                self.apply(*words)
                self.assertEqual(wanted, self.content())

    def test_a_failed_narrowing_is_told_and_mended_by_any_later_apply(self):
        host, path = self.tight_host()
        real, direct = self.part(host, "inventories"), self.env
        self.through_proxy(lambda seen: Reply(500) if b'"total": 2,' in seen.body else None)
        failed, _ = self.apply(path, "--allocations", exit=1)
        self.assertEqual("provider:tight", failed["object"])
        self.assertIn("may be left widened", failed["detail"])
        self.assertNotEqual(real, self.part(host, "inventories"))
        self.env = direct
        taken = self.ok("placement snapshot -")
        self.assertIn("tight widened", taken.stderr)
        self.assertEqual(real, json.loads(taken.stdout)["providers"][0]["inventories"])
        self.assertIn("tight widened", self.ok("placement apply", self.file()).stderr)
        self.assertEqual((real, []), (self.part(host, "inventories"), self.state()["traits"]))

    def test_ctrl_c_lists_what_was_done_and_still_narrows(self):
        host, _ = self.tight_host()
        real = self.part(host, "inventories")
        path = self.file(consumers=[consumer({host: {"VCPU": 7}}, numbered(n)) for n in (1, 2)])

        def interrupt(seen):
            if seen.path.startswith("/allocations/") and seen.method == "PUT":
                process.send_signal(signal.SIGINT)
                threading.Event().wait(0.5)

        self.through_proxy(interrupt)
        argv = ["placement", "apply", path, "--allocations", "--parallel=1", "-f", "json"]
        process = subprocess.Popen(
            argv, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        stdout, stderr = process.communicate(timeout=120)
        self.assertEqual(130, process.returncode, stderr)
        self.assertEqual(["changed", "skipped"], [row["result"] for row in json.loads(stdout)])
        self.assertEqual({"VCPU": 7}, self.part(host, "usages"))
        self.assertEqual((real, []), (self.part(host, "inventories"), self.state()["traits"]))


class LostClaimTest(SnapshotCase):
    """To drop its type a consumer is deleted and written anew."""

    def setUp(self):
        super().setUp()
        self.host, pool = self.provider("cn1", VCPU=4, MEMORY_MB=8), self.provider("p", DISK_GB=8)
        self.shares = {self.host: {"VCPU": 4, "MEMORY_MB": 1}, pool: {"DISK_GB": 2}}
        self.claim(self.shares, uuid=SERVER, project="-it's", consumer_type="INSTANCE")
        self.path = self.file(consumers=[consumer(self.shares, project_id="-it's", type=None)])

    def restore_by(self, row):
        self.assertEqual(("failed", {}), (row["result"], self.held(SERVER)))
        self.paste(row["detail"].partition("run: ")[2])
        self.assertEqual(self.shares, self.held(SERVER))
        self.assertEqual(["-it's", "user", "unknown"], self.content()["consumers"][SERVER])

    def test_another_claim_takes_the_room(self):
        rival = numbered(2, "5e")

        def take_the_room(seen):
            if seen.method == "PUT" and len(proxy.writes) == 2:
                self.claim({self.host: {"VCPU": 1}}, uuid=rival)

        proxy = self.through_proxy(take_the_room)
        (row,) = self.apply(self.path, "--allocations", exit=1)
        self.assertIn("Its claim is lost", row["detail"])
        self.http("DELETE", f"/allocations/{rival}")
        self.restore_by(row)

    def test_the_service_goes_away_after_the_deletion(self):
        def go_away(seen):
            if seen.method == "PUT":
                proxy.forward(seen)
            return Reply(502) if proxy.writes else None

        direct, proxy = self.env, self.through_proxy(go_away)
        (row,) = self.apply(self.path, "--allocations", exit=1)
        self.assertIn("Its claim may be lost", row["detail"])
        self.env = direct
        self.restore_by(row)

    def test_the_line_names_the_cloud_and_is_whole_on_a_terminal(self):
        self.through_proxy(lambda seen: Reply(403) if b"VCPU" in seen.body else None)
        line = "--os-region-name two placement apply --allocations"
        said = self.cli(line, self.path, terminal=True).stderr
        self.assertRegex(said, f"placement --os-region-name two .* set {SERVER} .* --user-id=user")


class UndoTest(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.stale, self.live = self.provider("stale", VCPU=8), self.provider("live", VCPU=8)
        self.leak = self.claim({self.live: {"VCPU": 3}}, consumer_type="INSTANCE")
        self.server = self.claim({self.stale: {"VCPU": 2}, self.live: {"VCPU": 2}})
        self.before = self.content()
        leak, server = map(self.api.allocations.get, (self.leak, self.server))
        edits = [
            Edit(leak, Consumer(self.leak, {})),
            Edit(server, replace(server, allocations={self.live: {"VCPU": 2}})),
        ]
        self.path = self.folder / "undo.json"
        state = read_state(self.api, self.api.providers.get(self.stale))
        undo_of(state, *edits).save(self.path, overwrite=False)
        for edit in edits:
            self.reclaim(edit.before.uuid, edit.after.allocations)
        self.http("DELETE", f"/resource_providers/{self.stale}")

    def test_puts_back_on_a_provider_that_is_full_by_now(self):
        self.put(self.live, "inventories", {"VCPU": {"total": 2, "step_size": 2}})
        self.before["providers"][self.live][1] = self.part(self.live, "inventories")
        self.apply(self.path, "--allocations")
        self.assertEqual(self.before, self.content())
        self.assertEqual([], self.apply(self.path, "--allocations"))

    def test_skips_a_consumer_that_has_changed_since(self):
        self.reclaim(self.server, {self.live: {"VCPU": 4}})
        results = {row["object"]: row["result"] for row in self.apply(self.path, "--allocations")}
        self.assertEqual("skipped", results[f"consumer:{self.server}"])
        self.assertEqual({self.live: {"VCPU": 4}}, self.held(self.server))
        self.assertEqual({self.live: {"VCPU": 3}}, self.held(self.leak))

    def test_skips_one_that_changes_during_the_run(self):
        self.before_first_write(lambda: self.http("DELETE", f"/allocations/{self.server}"))
        results = {row["object"]: row["result"] for row in self.apply(self.path, "--allocations")}
        self.assertEqual(
            ("skipped", {}), (results[f"consumer:{self.server}"], self.held(self.server))
        )

    def test_skips_those_whose_provider_has_gone(self):
        self.reclaim(self.server, {})
        self.http("DELETE", f"/resource_providers/{self.live}")
        rows = self.apply(self.path, "--allocations")
        self.assertEqual(["changed", "skipped", "skipped"], [row["result"] for row in rows])

    def test_never_changes_a_provider_that_exists_again(self):
        self.assertEqual(1, json.loads(self.path.read_text())["format"])
        again = {"traits": ["COMPUTE_STATUS_DISABLED"], "aggregates": [numbered(1, "a6")]}
        self.provider("stale", uuid=self.stale, VCPU=16, **again)
        before = self.content()["providers"][self.stale]
        rows = [r for r in self.apply(self.path, "--allocations") if "stale" in r["object"]]
        after = self.content()["providers"][self.stale]
        self.assertEqual((before[:2], before[3:]), (after[:2], after[3:]))
        self.assertEqual({"skipped"}, {row["result"] for row in rows})
        self.assertIn("it exists again", rows[0]["detail"])
        self.assertEqual({self.live: {"VCPU": 3}}, self.held(self.leak))

    def test_skips_a_provider_whose_name_another_has_now(self):
        namesake = self.provider("stale")
        rows = self.apply(self.path, "--allocations")
        results = {row["object"]: row["result"] for row in rows}
        self.assertEqual("skipped", results["provider:stale"])
        self.assertEqual({namesake, self.live}, self.state()["providers"].keys())
        self.assertEqual({self.live: {"VCPU": 3}}, self.held(self.leak))

    def test_refuses_prune(self):
        self.assertIn("undo file", self.fails("placement apply --prune --yes", self.path))
