"""placement snapshot, and the way back from it."""

import itertools
import json
import subprocess

import yaml

from tests.support.case import seeds
from tests.support.proxy import Reply
from tests.support.sandbox import Sandbox
from tests.support.snapshots import AWKWARD_NAMES, SnapshotCase, numbered

EVERYTHING = ("--allocations", "--prune", "--yes")


class RoundTripTest(SnapshotCase):
    def assert_restores(self, name):
        content, path = self.content(), self.snapshot(name)
        self.sandbox.reset()
        self.apply(path, "--allocations")
        self.assertEqual(content, self.content())
        self.assertEqual(path.read_bytes(), self.snapshot(f"again-{name}").read_bytes())
        return path

    def test_restoring_gives_an_equal_state_and_equal_bytes(self):
        for seed, name in enumerate(["cloud.json", "cloud.yaml"] * 2):
            with self.subTest(seed=seed):
                self.sandbox.reset()
                self.build_cloud(seed)
                path = self.assert_restores(name)
                state = self.state()
                self.assertEqual([], self.apply(path, *EVERYTHING))
                self.assertEqual(state, self.state())

    def test_any_cloud_can_be_turned_into_any_other(self):
        """With few names and UUIDs to draw on, they swap names, parents, classes and types."""
        clouds = []
        for seed in range(10, 14):
            self.sandbox.reset()
            self.build_cloud(seed, size=5, names=AWKWARD_NAMES[:6])
            clouds.append((self.snapshot(f"{seed}.json"), self.content()))
        for (source, _), (path, content) in itertools.pairwise([clouds[-1], *clouds]):
            with self.subTest(path.name):
                offline = self.json("placement diff", path, source, *EVERYTHING[:2], exit=3)
                rows = self.apply(path, *EVERYTHING)
                self.assertEqual(content, self.content())
                self.assertEqual(
                    [{**row, "result": "changed", "detail": ""} for row in offline], rows
                )

    def test_names_of_any_characters_in_one_deep_tree(self):
        parent = None
        for number, name in enumerate(AWKWARD_NAMES):
            parent = self.provider(name, uuid=numbered(number), parent=parent)
        as_json = json.loads(self.snapshot().read_text())
        self.assertEqual(as_json, yaml.safe_load(self.assert_restores("cloud.yml").read_text()))

    def test_a_consumer_that_is_stored_in_upper_case(self):
        host, consumer = self.provider("cn1", VCPU=8), numbered(1, "5e")
        body = {
            "allocations": {host: {"resources": {"VCPU": 1}}},
            "project_id": "p",
            "user_id": "u",
            "consumer_generation": None,
        }
        self.http("POST", "/allocations", {consumer.upper(): body}, version="1.28")
        saved = json.loads(self.snapshot().read_text())
        self.assertEqual([consumer], [entry["uuid"] for entry in saved["consumers"]])
        saved["consumers"][0]["allocations"][host]["VCPU"] = 2
        self.apply(self.file(**saved), "--allocations")
        self.assertEqual({"VCPU": 2}, self.part(host, "usages"))


class SnapshotFileTest(SnapshotCase):
    def test_requests_stay_within_the_budget(self):
        self.build_cloud(1, size=6)
        proxy = self.through_proxy()
        self.snapshot()
        self.assertEqual((5 + 4 * 6 + 4, []), (len(proxy.seen), proxy.writes))

    def test_is_private_and_the_same_on_stdout(self):
        self.provider("cn1", VCPU=8)
        (self.folder / "cloud.json").write_text("older")
        path = self.snapshot()
        self.assertEqual(0o600, path.stat().st_mode & 0o777)
        self.assertEqual(path.read_text(), self.ok("placement snapshot -").stdout)
        self.assertNotIn("generation", path.read_text())

    def test_a_failed_read_leaves_the_older_file(self):
        self.provider("cn1", VCPU=8)
        path = self.folder / "cloud.json"
        path.write_text("older")
        self.through_proxy(lambda seen: Reply(500) if seen.path.endswith("/aggregates") else None)
        self.assertIn("HTTP 500", self.fails("placement snapshot", path))
        self.assertEqual(("older", [path]), (path.read_text(), list(self.folder.iterdir())))

    def test_an_unusable_destination_is_refused_before_any_request(self):
        proxy = self.through_proxy()
        self.assertIn("No such file", self.fails("placement snapshot", self.folder / "a" / "b"))
        self.assertIn("not a regular file", self.fails("placement snapshot", self.folder))
        self.assertEqual([], proxy.seen)


class BusyServiceTest(SnapshotCase):
    def test_what_moves_meanwhile_is_read_again(self):
        old, doomed = self.provider("old", VCPU=8), self.provider("doomed")
        other = self.provider("other", VCPU=8)
        moving, leaving = self.claim({old: {"VCPU": 1}}), self.claim({other: {"VCPU": 2}})

        def churn():
            new = self.provider("new", parent=other, CUSTOM_LATE=8)
            self.reclaim(moving, {new: {"CUSTOM_LATE": 1}})
            self.http("DELETE", f"/allocations/{leaving}")
            self.http("DELETE", f"/resource_providers/{doomed}")
            self.http("PUT", f"/resource_providers/{old}", {"name": "renamed"})

        self.before_first_write(churn, "GET", min(moving, leaving))
        self.ok("placement snapshot --parallel 1", self.folder / "busy.json")
        self.assertEqual(self.snapshot().read_text(), (self.folder / "busy.json").read_text())

    def test_a_provider_that_never_stands_still_is_named(self):
        host = self.provider("restless", VCPU=100)

        def intercept(seen):
            if seen.path == "/resource_providers":
                self.claim({host: {"VCPU": 1}})

        direct = self.env
        self.through_proxy(intercept)
        result = self.ok("placement snapshot", self.folder / "busy.json")
        self.assertIn("restless kept changing", result.stderr)
        self.env = direct
        self.sandbox.reset()
        self.apply(self.folder / "busy.json", "--allocations")
        self.assertGreater(self.part(host, "usages")["VCPU"], 1)


class OlderServiceTest(SnapshotCase):
    sandbox_options = {"max_version": "1.29"}

    def test_round_trip_without_types(self):
        root = self.provider("root", VCPU=8)
        self.claim({root: {"VCPU": 2}, self.provider("child", parent=root, VGPU=1): {"VGPU": 1}})
        content, path = self.content(), self.snapshot()
        self.assertNotIn("type", json.loads(path.read_text())["consumers"][0])
        self.sandbox.reset()
        self.apply(path, "--allocations")
        self.assertEqual(content, self.content())

    def test_what_needs_a_newer_one_is_refused_before_the_first_write(self):
        self.provider("child", parent=self.provider("root", VCPU=8))
        state = self.state()
        detach = self.file(providers=[{"name": "new"}, {"name": "child", "parent": None}])
        self.assertIn("at least version 1.37", self.fails("placement apply", detach))
        owner = {"uuid": numbered(1), "project_id": "p", "user_id": "u", "type": "INSTANCE"}
        typed = self.file(consumers=[{**owner, "allocations": {"root": {"VCPU": 1}}}])
        self.assertIn("at least version 1.38", self.fails("placement apply --allocations", typed))
        self.assertEqual(state, self.state())

    def test_edits_work(self):
        old, new = self.provider("old", VCPU=8), self.provider("new", VCPU=8)
        consumer = self.claim({old: {"VCPU": 1}})
        self.ok("resource provider trait add --all --trait CUSTOM_A --create")
        self.ok("resource provider inventory update new --resource VCPU:total=4")
        self.ok("resource provider allocation move --from old --to new", consumer)
        (row,) = self.json("resource provider allocation list --long")
        self.assertEqual((new, None), (row["uuid"], row["consumer_type"]))


class RehearsalTest(SnapshotCase):
    def sandbox_run(self, *words):
        argv = ["placement-sandbox", *map(str, words)]
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, timeout=120)

    def test_a_command_runs_on_a_copy(self):
        self.provider("cn1", VCPU={"total": 1, "allocation_ratio": 2.0})
        self.claim({self.provider("cn2", CUSTOM_FPGA=2): {"CUSTOM_FPGA": 2}}, consumer_type="A")
        state, path = self.state(), self.snapshot()
        script = "placement snapshot - && placement resource provider delete cn1"
        result = self.sandbox_run("--load", path, "--", "sh", "-c", script)
        self.assertEqual((0, path.read_text()), (result.returncode, result.stdout), result.stderr)
        self.assertEqual(state, self.state())

    def test_an_awkward_cloud_loads_as_apply_restores_it(self):
        self.build_cloud(seeds(1)[0])
        content, path = self.content(), self.snapshot()
        with Sandbox("--load", path) as self.sandbox:
            self.assertEqual(content, self.content())

    def test_a_fleet_is_seeded_as_through_the_api_with_its_generations(self):
        def stored():
            # Apply must widen a deployed node's inventory for a moment, which is one more write.
            found = self.state()["providers"].values()
            return self.content(), [
                entry for entry in found if entry[0]["name"] != entry[0]["uuid"]
            ]

        with Sandbox("--demo-size", "6") as seeded:
            self.ok("snapshot", path := self.folder / "fleet.json", env=seeded.variables)
            self.apply(path, "--allocations")
            (content, providers), self.sandbox = stored(), seeded
            self.assertEqual(content, stored()[0])
            self.assertCountEqual(providers, stored()[1])
            # The service can go on from those rows.
            self.claim({self.provider("new", traits=["CUSTOM_NEW"], VCPU=1): {"VCPU": 1}})

    def test_a_name_that_the_service_lacks_is_refused(self):
        path = self.file(providers=[{"name": "a", "traits": ["HW_NUMA_ROT"]}])
        result = self.sandbox_run("--load", path, "--", "true")
        self.assertEqual(1, result.returncode)
        self.assertIn("no trait HW_NUMA_ROT (did you mean 'HW_NUMA_ROOT'?)", result.stderr)

    def test_a_bad_file_is_refused_before_the_service_starts(self):
        path = self.file(providers=[{"name": "a", "parent": "missing"}])
        result = self.sandbox_run("--data", self.folder / "data", "--load", path, "--", "true")
        self.assertEqual(1, result.returncode)
        self.assertRegex(result.stderr, r"\Aplacement-sandbox: .*providers\[0\].parent: .*\n\Z")
        self.assertFalse((self.folder / "data").exists())

    def test_load_excludes_demo(self):
        self.assertEqual(2, self.sandbox_run("--demo", "--load", self.file()).returncode)
