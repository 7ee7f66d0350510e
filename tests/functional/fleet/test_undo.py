"""--undo-file, and placement apply of the file that it saves"""

import json
import random

from tests.functional.fleet.test_apply import SERVER, consumer
from tests.support.proxy import RESET, Reply
from tests.support.snapshots import (
    AGGREGATES,
    AWKWARD_NAMES,
    CLASSES,
    TRAITS,
    SnapshotCase,
    numbered,
)

RP = "resource provider"
RACK, OTHER_RACK = numbered(1, "a6"), numbered(2, "a6")
NEW = numbered(1)


class UndoCase(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "undo.json"

    def change(self, line, *words, exit=0):
        self.path.unlink(missing_ok=True)
        done = self.cli(line, *words, "--undo-file", self.path)
        self.assertEqual(exit, done.exit, done.stderr + done.stdout)
        return done

    def change_by_file(self, *options, exit=0, **sections):
        words = (self.file(**sections), "--allocations", "--yes", *options)
        return self.change("placement apply", *words, exit=exit)

    def undo(self):
        """Returns why each thing was skipped, by its object and field."""
        rows = self.apply(self.path, "--allocations")
        return {(r["object"], r["field"]): r["detail"] for r in rows if r["result"] == "skipped"}

    def saved(self):
        return json.loads(self.path.read_text())


class TwoHostsCase(UndoCase):
    def setUp(self):
        super().setUp()
        self.cn1 = self.provider("cn1", traits=["CUSTOM_A"], aggregates=[RACK], VCPU=8)
        self.cn2 = self.provider("cn2", VCPU={"total": 8, "reserved": 1})
        self.claim({self.cn1: {"VCPU": 2}}, uuid=SERVER, consumer_type="INSTANCE")
        self.before = self.content()

    def cpus(self, host):
        return self.part(host, "inventories")["VCPU"]

    def set_cpus(self, host, **fields):
        stored = self.part(host, "inventories")
        self.put(host, "inventories", {**stored, "VCPU": stored["VCPU"] | fields})

    def set_provider(self, uuid, **fields):
        name = self.http("GET", f"/resource_providers/{uuid}")["name"]
        self.http("PUT", f"/resource_providers/{uuid}", {"name": name, **fields})

    def tree(self):
        return {uuid: entry[0][:2] for uuid, entry in self.content()["providers"].items()}


class FileTest(TwoHostsCase):
    def commands(self):
        """Each with the format of its undo file."""
        entries = [{"name": "cn1", "traits": []}, {"name": "new", "parent": "cn2"}]
        without_cn2 = self.file(providers=[{"name": "cn1"}])
        return {
            f"{RP} trait add --all --trait CUSTOM_A --trait CUSTOM_B --create": 2,
            f"{RP} trait remove --all --trait CUSTOM_A": 2,
            f"{RP} aggregate add --all --aggregate {RACK}": 2,
            f"{RP} aggregate remove --all --aggregate {RACK}": 2,
            f"{RP} inventory update --all --resource VCPU:reserved=1 --resource VGPU:total=2": 2,
            f"{RP} allocation move {SERVER} --from cn1 --to cn2": 1,
            f"placement apply {self.file(providers=entries)}": 2,
            f"placement apply --prune --yes {without_cn2}": 1,
        }

    def test_each_command_saves_it_before_its_first_write_and_is_undone_by_it(self):
        at_writes = []
        self.through_proxy(lambda s: None if s.method == "GET" else at_writes.append(self.saved()))
        for line, number in self.commands().items():
            with self.subTest(line):
                at_writes.clear()
                self.change(line)
                self.assertEqual((at_writes[0], number), (self.saved(), self.saved()["format"]))
                self.assertNotEqual(self.before, self.content())
                self.assertEqual(({}, self.before), (self.undo(), self.content()))

    def test_a_dry_run_saves_none_and_a_file_that_exists_is_refused(self):
        proxy = self.through_proxy()
        for line in list(self.commands())[4:7]:
            with self.subTest(line):
                self.change(line, "--dry-run")
                self.assertFalse(self.path.exists())
                self.path.write_text("mine")
                self.assertIn("already exists", self.fails(line, "--undo-file", self.path))
                self.assertEqual("mine", self.path.read_text())
        line = f"{RP} trait add cn2 --trait CUSTOM_A --undo-file"
        self.assertIn("Cannot write", self.fails(line, self.folder / "missing" / "undo.json"))
        self.assertIn("must be a file", self.fails(line, "-"))
        self.assertEqual([], proxy.writes)

    def test_the_printed_line_undoes_it_once(self):
        self.path = self.folder / "it's mine.yaml"
        said = self.change(f"{RP} allocation move {SERVER} --from cn1 --to cn2").stderr
        self.paste(said.partition("To undo: ")[2])
        self.assertEqual(self.before, self.content())
        self.assertEqual([], self.apply(self.path, "--allocations"))

    def test_a_command_that_changes_nothing_leaves_a_file_that_changes_nothing(self):
        self.change(f"{RP} trait add cn1 --trait CUSTOM_A")
        self.assertEqual([], self.apply(self.path))

    def test_an_undo_is_not_warned_of_what_its_command_was(self):
        self.put(self.cn2, "traits", ["COMPUTE_NODE"])
        said = self.change_by_file(providers=[{"uuid": self.cn2, "name": "x"}]).stderr
        self.assertIn("boots on that host will fail", said)
        self.assertEqual("", self.ok("placement apply", self.path).stderr)

    def test_merge_and_prune_are_refused(self):
        self.change(f"{RP} trait add cn2 --trait CUSTOM_A")
        for option in ("--merge", "--prune"):
            self.assertIn("is an undo file", self.fails("placement apply", self.path, option))


class LaterChangeTest(TwoHostsCase):
    def test_a_set_loses_and_regains_only_the_commands_members(self):
        self.change_by_file(providers=[{"name": "cn1", "traits": ["CUSTOM_B"], "aggregates": []}])
        self.put(self.cn1, "traits", ["CUSTOM_B", "COMPUTE_STATUS_DISABLED"])
        self.put(self.cn1, "aggregates", [OTHER_RACK])
        self.put(self.cn2, "traits", ["CUSTOM_B"])
        self.assertEqual({("trait:CUSTOM_B", None): "it is in use"}, self.undo())
        wanted = [["COMPUTE_STATUS_DISABLED", "CUSTOM_A"], [RACK, OTHER_RACK]]
        self.assertEqual(wanted, self.content()["providers"][self.cn1][3:])
        self.assertEqual(["CUSTOM_B"], self.part(self.cn2, "traits"))

    def test_each_field_of_an_inventory_has_its_own_guard(self):
        self.change(f"{RP} inventory update --all --resource VCPU=16 --resource VCPU:max_unit=4")
        self.set_cpus(self.cn1, max_unit=6, allocation_ratio=2.0)
        rehearsed = self.cli("placement diff", self.path).stderr
        self.assertIn("would skip provider:cn1 (inventories.VCPU.max_unit): it has", rehearsed)
        self.assertEqual([("provider:cn1", "inventories.VCPU.max_unit")], list(self.undo()))
        fields = {"total": 8, "max_unit": 6, "allocation_ratio": 2.0}
        self.assertLessEqual(fields.items(), self.cpus(self.cn1).items())
        self.assertEqual(self.before["providers"][self.cn2], self.content()["providers"][self.cn2])

    def test_a_value_that_changes_during_the_undo_stays_and_is_reported(self):
        self.change(f"{RP} inventory update cn1 --resource VCPU=16 --resource VCPU:max_unit=4")
        self.before_first_write(lambda: self.set_cpus(self.cn1, max_unit=6))
        skipped = self.undo()
        self.assertLessEqual({"total": 8, "max_unit": 6}.items(), self.cpus(self.cn1).items())
        self.assertEqual([("provider:cn1", "inventories.VCPU.max_unit")], list(skipped))

    def test_it_goes_back_to_the_value_that_was_really_replaced(self):
        self.before_first_write(lambda: self.set_cpus(self.cn1, total=10))
        self.change(f"{RP} inventory update cn1 --resource VCPU=16")
        self.assertEqual(({}, 10), (self.undo(), self.cpus(self.cn1)["total"]))

    def test_an_added_class_stays_if_it_is_in_use_or_edited(self):
        self.change(f"{RP} inventory update --all --resource VGPU=2")
        self.claim({self.cn1: {"VGPU": 1}})
        self.put(self.cn2, "inventories", {"VCPU": self.cpus(self.cn2), "VGPU": {"total": 3}})
        theirs = self.content()
        self.assertEqual((2, theirs), (len(self.undo()), self.content()))

    def test_a_provider_that_is_gone_is_skipped(self):
        self.change(f"{RP} aggregate add --all --aggregate {OTHER_RACK}")
        self.http("DELETE", f"/resource_providers/{self.cn2}")
        self.assertEqual({("provider:cn2", "aggregates"): "it is gone"}, self.undo())
        self.assertEqual([RACK], self.part(self.cn1, "aggregates"))

    def test_a_moved_consumer_that_was_resized_stays(self):
        self.change(f"{RP} allocation move {SERVER} --from cn1 --to cn2")
        self.reclaim(SERVER, {self.cn2: {"VCPU": 3}})
        self.assertEqual([(f"consumer:{SERVER}", "allocations")], list(self.undo()))
        self.assertEqual({self.cn2: {"VCPU": 3}}, self.held(SERVER))

    def test_a_new_provider_stays_if_it_was_edited_claimed_or_given_a_child(self):
        names = ("edited", "claimed", "parent", "untouched")
        uuids = {name: numbered(number) for number, name in enumerate(names)}
        entries = [{"name": n, "uuid": uuids[n], "inventories": {"VCPU": 4}} for n in names]
        self.change_by_file(providers=entries)
        self.put(uuids["edited"], "aggregates", [RACK])
        self.claim({uuids["claimed"]: {"VCPU": 1}})
        self.provider("child", parent=uuids["parent"])
        theirs = self.content()
        del theirs["providers"][uuids["untouched"]]
        self.assertEqual({(f"provider:{name}", None) for name in names[:3]}, self.undo().keys())
        self.assertEqual(theirs, self.content())

    def test_a_new_consumer_that_has_another_owner_stays_with_its_provider(self):
        uuid = numbered(2, "5e")
        self.change_by_file(
            providers=[{"name": "new", "uuid": NEW, "inventories": {"VCPU": 4}}],
            consumers=[consumer({NEW: {"VCPU": 1}}, uuid)],
        )
        self.apply(self.file(consumers=[{"uuid": uuid, "project_id": "theirs"}]), "--allocations")
        theirs = self.content()
        self.assertEqual((2, theirs), (len(self.undo()), self.content()))

    def test_a_provider_that_is_named_as_anothers_uuid_is_not_taken_for_it(self):
        new = {"name": "new", "uuid": NEW, "inventories": {"VCPU": 4}}
        self.change_by_file(providers=[new], consumers=[consumer({NEW: {"VCPU": 2}})])
        self.provider(NEW, VCPU=4)
        self.assertEqual(({}, {self.cn1: {"VCPU": 2}}), (self.undo(), self.held(SERVER)))

    def test_a_name_that_cannot_go_back_holds_up_only_who_waits_for_it(self):
        renames = [{"uuid": self.cn1, "name": "x", "traits": []}, {"uuid": self.cn2, "name": "cn1"}]
        self.change_by_file(providers=renames)
        self.provider("cn2")
        theirs = self.tree()
        self.assertEqual({("provider:x", "name"), ("provider:cn1", "name")}, self.undo().keys())
        self.assertEqual((theirs, ["CUSTOM_A"]), (self.tree(), self.part(self.cn1, "traits")))

    def test_a_parent_that_is_below_it_now_is_skipped(self):
        self.set_provider(self.cn2, parent_provider_uuid=self.cn1)
        self.change_by_file(providers=[{"name": "cn2", "parent": None, "aggregates": [RACK]}])
        self.set_provider(self.cn1, parent_provider_uuid=self.cn2)
        self.assertEqual([("provider:cn2", "parent")], list(self.undo()))
        self.assertEqual([], self.part(self.cn2, "aggregates"))

    def test_a_host_that_exists_again_gets_no_child_back(self):
        self.provider("gpu", parent=self.cn2, VGPU=1)
        self.change_by_file("--prune", providers=[{"name": "cn1"}])
        self.provider("cn2", uuid=self.cn2, traits=["COMPUTE_STATUS_DISABLED"], aggregates=[RACK])
        theirs = self.state()
        self.assertIn("its parent exists again", self.undo()["provider:gpu", None])
        self.assertEqual(theirs, self.state())


class FailureTest(TwoHostsCase):
    def failing(self, replies):
        """Answer so to each write whose path has the key, until ``replies`` is cleared."""

        def intercept(seen):
            found = (reply for key, reply in replies.items() if key in seen.path)
            return None if seen.method == "GET" else next(found, None)

        self.through_proxy(intercept)
        return replies

    def test_a_write_that_was_refused_is_not_undone(self):
        replies = self.failing({self.cn2: Reply(403)})
        self.change(f"{RP} aggregate add --all --aggregate {OTHER_RACK}", exit=1)
        replies.clear()
        self.put(self.cn2, "aggregates", [OTHER_RACK])
        self.undo()
        self.assertEqual([RACK], self.part(self.cn1, "aggregates"))
        self.assertEqual([OTHER_RACK], self.part(self.cn2, "aggregates"))

    def test_a_write_without_an_answer_is_undone_if_it_landed(self):
        replies = self.failing({"/inventories": RESET})
        self.change(f"{RP} inventory update --all --resource VCPU=16", exit=1)
        replies.clear()
        self.set_cpus(self.cn1, total=16)
        self.assertEqual(({}, self.before), (self.undo(), self.content()))

    def test_a_provider_that_was_half_made_goes(self):
        replies = self.failing({"/inventories": Reply(403)})
        entry = {"name": "new", "traits": ["CUSTOM_B"], "inventories": {"VCPU": 1}}
        self.change_by_file(providers=[entry], exit=1)
        replies.clear()
        self.assertEqual(({}, self.before), (self.undo(), self.content()))

    def moments_of(self, act):
        """The database before each write of ``act``, as a kill would leave it."""
        direct, moments = self.env, []
        self.through_proxy(
            lambda seen: None if seen.method == "GET" else moments.append(self.sandbox.save())
        )
        act()
        self.env = direct
        return moments

    def upheaval(self):
        """cn2 takes the name of cn1, which goes, and a new host takes over the server."""
        new = {"name": "cn2", "uuid": NEW, "traits": ["CUSTOM_B"], "inventories": {"VCPU": 1}}
        self.change_by_file(
            "--prune",
            "--parallel=1",
            providers=[{"uuid": self.cn2, "name": "cn1"}, new],
            consumers=[{"uuid": SERVER, "allocations": {NEW: {"VCPU": 2}}}],
        )

    def assert_undone_from(self, moments):
        self.assertGreater(len(moments), 8)
        for count, moment in enumerate(moments):
            with self.subTest(writes=count):
                self.sandbox.reset(moment)
                self.assertEqual(({}, self.before), (self.undo(), self.content()))

    def test_a_command_is_undone_wherever_it_was_killed(self):
        self.assert_undone_from(self.moments_of(self.upheaval))

    def test_an_undo_finishes_wherever_it_was_killed(self):
        self.upheaval()
        words = (self.path, "--allocations", "--parallel=1")
        self.assert_undone_from(self.moments_of(lambda: self.apply(*words)))


class RandomCloudTest(UndoCase):
    MODES = (
        ("--allocations", "--prune"),
        ("--allocations", "--merge"),
        ("--merge",),
        ("--allocations",),
        ("--prune",),
    )
    SEEDS = range(len(MODES))

    def test_an_undo_gives_the_cloud_back_and_loses_nothing_of_another_writers(self):
        for seed in self.SEEDS:
            with self.subTest(seed=seed):
                before = self.apply_another_cloud(seed)
                applied, moment = self.facts(), self.sandbox.save()
                self.assertNotEqual(before, applied)
                self.assertEqual(({}, before), (self.undo(), self.facts()))
                self.sandbox.reset(moment)
                self.write_at_random(random.Random(seed))
                theirs = self.facts()
                self.assertNotEqual(applied, theirs)
                self.undo()
                after = self.facts()
                for key in {*before, *applied, *theirs, *after}:
                    old, ours, last = (side.get(key) for side in (before, applied, theirs))
                    self.assertIn(after.get(key), [old, last] if last == ours else [last], key)

    def apply_another_cloud(self, seed):
        """Returns the facts from before that."""
        mode = self.MODES[seed % len(self.MODES)]
        # Without --prune a name that stays taken, or a class that stays in use, is an obstacle.
        pools = [AWKWARD_NAMES[start :: 1 if "--prune" in mode else 2] for start in (0, 1)]
        self.sandbox.reset()
        self.build_cloud(2 * seed, size=6, names=pools[0])
        other, listed = self.snapshot(), self.content()["consumers"]
        self.sandbox.reset()
        self.build_cloud(2 * seed + 1, size=6, names=pools[1])
        for uuid in self.content()["consumers"] if "--merge" not in mode else ():
            if "--allocations" not in mode or not (uuid in listed or "--prune" in mode):
                self.http("DELETE", f"/allocations/{uuid}")
        before = self.facts()
        self.change("placement apply --yes", other, *mode)
        return before

    def facts(self):
        """Each value that an undo guards by itself."""
        content = self.content()
        facts = dict.fromkeys([*content["traits"], *content["classes"]], True)
        for uuid, owner in content["consumers"].items():
            facts[uuid] = owner, self.held(uuid)
        for uuid, (place, inventories, _, traits, aggregates) in content["providers"].items():
            facts |= {(uuid, "name"): place[0], (uuid, "parent"): place[1] or "root"}
            facts |= {(uuid, member): True for member in (*traits, *aggregates)}
            for name, fields in inventories.items():
                facts |= {(uuid, name, field): value for field, value in fields.items()}
        return facts

    def write_at_random(self, rng):
        """Some of these writes are refused, which does no harm."""
        providers, consumers = (sorted(self.content()[key]) for key in ("providers", "consumers"))
        for _ in range(10):
            uuid, other = rng.choice(providers), rng.choice(providers)
            path, key = f"/resource_providers/{uuid}", rng.choice(["traits", "aggregates"])
            found = self.sandbox.http("GET", path).json()
            if "name" not in found:
                continue
            guard = {"resource_provider_generation": found["generation"]}
            flipped = rng.choice(TRAITS if key == "traits" else AGGREGATES)
            members = {*self.part(uuid, key)} ^ {flipped}
            stored, name = self.part(uuid, "inventories"), rng.choice(CLASSES)
            edited = stored.get(name, {"total": 50}) | rng.choice([{"total": 77}, {"max_unit": 7}])
            holder = f"/allocations/{rng.choice([*consumers, numbered(99, '5e')])}"
            claim = {"project_id": "theirs", "user_id": "them", "consumer_type": "INSTANCE"}
            claim["consumer_generation"] = self.http("GET", holder).get("consumer_generation")
            claim["allocations"] = {uuid: {"resources": {rng.choice([*stored, "VCPU"]): 1}}}
            fresh = {"name": rng.choice(AWKWARD_NAMES), "uuid": numbered(rng.randrange(9))}
            requests = [
                ("PUT", path, {"name": rng.choice(AWKWARD_NAMES)}),
                ("PUT", path, {"name": found["name"], "parent_provider_uuid": other}),
                ("PUT", f"{path}/{key}", {key: sorted(members), **guard}),
                ("PUT", f"{path}/inventories", {"inventories": {**stored, name: edited}, **guard}),
                ("DELETE", f"{path}/inventories/{name}"),
                ("DELETE", path),
                ("POST", "/resource_providers", {**fresh, "parent_provider_uuid": uuid}),
                ("PUT", holder, claim),
                ("DELETE", holder),
            ]
            self.sandbox.http(*rng.choice(requests))
