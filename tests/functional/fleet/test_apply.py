"""placement diff and apply"""

from pathlib import Path

from tests.support.proxy import Reply
from tests.support.sandbox import clean_environment
from tests.support.snapshots import SnapshotCase, numbered

SAMPLE = Path(__file__).parents[2] / "samples" / "format-1.yaml"
SERVER = numbered(1, "5e")


def brief(rows):
    return [(row["action"], row["object"], row["field"]) for row in rows]


def consumer(allocations, uuid=SERVER, **more):
    owner = {"project_id": "project", "user_id": "user"}
    return {"uuid": uuid, **owner, "allocations": allocations, **more}


class ApplyTest(SnapshotCase):
    def test_the_format_1_sample(self):
        self.apply(SAMPLE, "--allocations")
        host, pool = numbered(1, "c0"), numbered(2, "c0")
        self.assertEqual({host: {"VCPU": 2}, pool: {"DISK_GB": 20}}, self.held(SERVER))
        self.assertEqual(4.0, self.part(host, "inventories")["VCPU"]["allocation_ratio"])
        self.assertEqual(["CUSTOM_GOLD", "CUSTOM_SPARE"], self.state()["traits"])
        (child,) = self.http("GET", "/resource_providers", name="cn1_fpga")["resource_providers"]
        self.assertEqual(host, child["parent_provider_uuid"])
        self.assertEqual([], self.json("placement diff --allocations --prune", SAMPLE))

    def test_diff_dry_run_and_apply_show_the_same_rows(self):
        host = self.provider("cn1", traits=["CUSTOM_OLD"], VCPU=8, DISK_GB=9)
        self.claim({host: {"VCPU": 1}}, uuid=SERVER)
        path = self.file(
            providers=[
                {
                    "uuid": host,
                    "name": "one",
                    "traits": ["CUSTOM_NEW"],
                    "inventories": {"VCPU": 16},
                },
                {"name": "two", "parent": "one"},
            ],
            consumers=[{"uuid": SERVER, "user_id": "other"}],
        )
        proxy = self.through_proxy()
        differences = self.json("placement diff --allocations", path, exit=3)
        rehearsed = self.apply(path, "--allocations", "--dry-run")
        self.assertEqual([], proxy.writes)
        self.assertEqual(
            [
                ("create", "trait:CUSTOM_NEW", None),
                ("update", "provider:one", "name"),
                ("create", "provider:two", None),
                ("update", "provider:one", "traits"),
                ("update", "provider:one", "inventories.DISK_GB"),
                ("update", "provider:one", "inventories.VCPU.total"),
                ("update", f"consumer:{SERVER}", "user_id"),
            ],
            brief(differences),
        )
        self.assertEqual((8, 16), (differences[5]["old"], differences[5]["new"]))
        self.assertEqual(
            [{**row, "result": "changed", "detail": ""} for row in differences], rehearsed
        )
        self.assertEqual(rehearsed, self.apply(path, "--allocations"))
        proxy.seen.clear()
        self.assertEqual(([], []), (self.apply(path, "--allocations"), proxy.writes))

    def test_the_table_and_the_terminal_tell_each_change(self):
        self.provider("cn1", uuid=numbered(1, "c0"), traits=["CUSTOM_OLD"], VCPU=8)
        self.provider("\x1b[2J")
        words = ("placement diff --allocations --prune", SAMPLE)
        table, drawn = self.cli(*words).stdout, self.cli(*words, terminal=True).stdout
        self.assertRegex(table, r"provider:cn1 +\| inventories.VCPU.total +\| 8 +\| 64 ")
        self.assertIn("added COMPUTE_NODE, CUSTOM_GOLD; removed CUSTOM_OLD", drawn)
        for shown in (table, drawn):
            self.assertIn("DISK_GB=20", shown)
            self.assertIn(r"provider:\x1b[2J", shown)
        done = self.ok("placement apply --dry-run", SAMPLE, terminal=True)
        self.assertRegex(done.stderr, r"[0-9]+ changed. Dry run")

    def test_a_key_that_is_left_out_is_left_alone(self):
        root, aggregate = self.provider("root"), numbered(1)
        cpus = {"total": 8, "reserved": 2}
        host = self.provider(
            "cn1", parent=root, traits=["CUSTOM_A"], aggregates=[aggregate], VCPU=cpus
        )
        self.claim({host: {"VCPU": 1}}, consumer_type="INSTANCE", uuid=SERVER)
        content = self.content()
        entry = {"name": "cn1", "inventories": {"VCPU": {"max_unit": 4}}}
        self.apply(self.file(providers=[entry], consumers=[consumer({"cn1": {"VCPU": 3}})]))
        self.assertEqual([], self.apply(self.file(), "--allocations", "--prune"))
        content["providers"][host][1]["VCPU"]["max_unit"] = 4
        self.assertEqual(content, self.content())

    def test_uuids_in_upper_case_name_the_same_objects(self):
        root = self.provider("root", uuid=numbered(1, "ab"))
        host = self.provider("cn1", uuid=numbered(2, "ab"), parent=root, VCPU=8)
        self.claim({host: {"VCPU": 1}}, uuid=SERVER)
        path = self.file(
            providers=[{"uuid": host.upper(), "parent": root.upper()}],
            consumers=[consumer({host.upper(): {"VCPU": "1"}}, SERVER.upper())],
        )
        self.assertEqual([], self.apply(path, "--allocations"))

    def test_a_short_file_reads_only_its_providers(self):
        others = [self.provider(f"other{n}") for n in range(3)]
        self.provider("cn1")
        proxy = self.through_proxy()
        self.apply(self.file(providers=[{"name": "cn1", "traits": ["HW_CPU_X86_AVX"]}]))
        self.assertEqual([], [s.path for s in proxy.seen if any(u in s.path for u in others)])

    def test_a_tree_turns_upside_down_and_names_rotate(self):
        a = self.provider("a")
        b = self.provider("b", parent=a)
        c = self.provider("c", parent=b)
        wanted = {a: ("b", b), b: ("c", c), c: ("a", None)}
        entries = [{"uuid": u, "name": name, "parent": up} for u, (name, up) in wanted.items()]
        self.apply(self.file(providers=entries))
        found = {uuid: entry[0] for uuid, entry in self.content()["providers"].items()}
        self.assertEqual({uuid: (*place, c) for uuid, place in wanted.items()}, found)

    def test_inventory_moves_with_its_allocations_with_or_without_the_service_role(self):
        def as_admin(seen):
            return Reply(403) if seen.path == "/reshaper" else None

        for intercept in (None, as_admin):
            self.sandbox.reset()
            self.through_proxy(intercept)
            root = self.provider("cn1", VCPU=8, VGPU=2)
            self.claim({root: {"VCPU": 1, "VGPU": 2}}, uuid=SERVER)
            child = {
                "name": "gpu",
                "uuid": numbered(2),
                "parent": "cn1",
                "inventories": {"VGPU": 2},
            }
            path = self.file(
                providers=[{"name": "cn1", "inventories": {"VCPU": 8}}, child],
                consumers=[consumer({"cn1": {"VCPU": 1}, "gpu": {"VGPU": 2}})],
            )
            self.assertIn("only --allocations", self.fails("placement apply", path))
            self.apply(path, "--allocations")
            self.assertEqual({root: {"VCPU": 1}, numbered(2): {"VGPU": 2}}, self.held(SERVER))
            self.assertEqual({"VCPU": 1}, self.part(root, "usages"))

    def test_consumers_swap_full_hosts(self):
        a, b = self.provider("a", VCPU=4), self.provider("b", VCPU=4)
        one, two = self.claim({a: {"VCPU": 4}}), self.claim({b: {"VCPU": 4}})
        swapped = [consumer({b: {"VCPU": 4}}, one), consumer({a: {"VCPU": 4}}, two)]
        self.apply(self.file(consumers=swapped), "--allocations")
        self.assertEqual([{b: {"VCPU": 4}}, {a: {"VCPU": 4}}], [self.held(one), self.held(two)])
        self.assertEqual(4, self.part(a, "inventories")["VCPU"]["total"])

    def test_a_ghost_does_not_stop_a_restore(self):
        host = self.provider("cn1", VCPU=4)
        body = {"allocations": {}, "project_id": "p", "user_id": "u", "consumer_generation": None}
        self.http("PUT", f"/allocations/{SERVER}", body, version="1.28")
        self.apply(self.file(consumers=[consumer({host: {"VCPU": 1}})]), "--allocations")
        self.assertEqual({host: {"VCPU": 1}}, self.held(SERVER))

    def test_warns_of_usage_above_capacity_and_of_nova(self):
        host = self.provider("cn1", traits=["COMPUTE_NODE"], VCPU=8)
        self.claim({host: {"VCPU": 4}})
        path = self.file(providers=[{"name": "cn1", "inventories": {"VCPU": 2}}])
        warnings = self.ok("placement apply --dry-run", path).stderr
        self.assertIn("above capacity on cn1", warnings)
        self.assertIn("nova-compute will undo", warnings)

    def test_a_failure_holds_up_only_what_needs_it(self):
        refused = Reply.of_json(403, {"errors": [{"detail": "Policy says no."}]})
        self.through_proxy(lambda seen: refused if b'"bad"' in seen.body else None)
        entries = [{"name": "bad"}, {"name": "good"}, {"name": "child", "parent": "bad"}]
        rows = self.apply(self.file(providers=entries), exit=1)
        self.assertEqual(["failed", "changed", "failed"], [row["result"] for row in rows])
        self.assertIn("provider:bad failed: Policy says no.", rows[2]["detail"])

    def test_refusals_come_before_the_first_write(self):
        host = self.provider("cn1", VCPU=8)
        self.provider("child", parent=host)
        self.claim({host: {"VCPU": 1}})
        state = self.state()
        for providers, consumers, message in [
            (
                [{"name": "a", "parent": "cn11"}],
                [],
                "providers[1].parent: no provider has the name",
            ),
            ([{"name": "cn1", "parent": "child"}], [], "cycle: cn1 -> child -> cn1"),
            ([{"name": "a", "traits": ["HW_CPU_X86_AVX22"]}], [], "mean 'HW_CPU_X86_AVX2'"),
            ([{"name": "a", "inventories": {"FPGA_X": 1}}], [], "no resource class FPGA_X"),
            ([{"name": "a", "inventories": {"VCPU": {"reserved": 1}}}], [], "needs a total"),
            ([{"name": "cn1", "inventories": {"VCPU": {"reserved": 9}}}], [], "capacity of -1"),
            ([{"name": "cn1", "inventories": {}}], [], "VCPU of cn1 is in use"),
            ([{"name": "cn1", "uuid": numbered(9)}], [], f"belongs to provider {host}"),
            ([{"uuid": numbered(9)}], [], "needs a name"),
            ([], [consumer({"cn1": {"VGPU": 1}})], "cn1 has no VGPU inventory"),
            ([], [consumer({"cn1": {"VCPU": 1}, host: {"VCPU": 1}})], "'cn1' is repeated"),
            ([], [{"uuid": SERVER, "allocations": {"cn1": {"VCPU": 1}}}], "needs a project_id"),
        ]:
            with self.subTest(message):
                path = self.file(providers=[{"name": "fine"}, *providers], consumers=consumers)
                self.assertIn(message, self.fails("placement apply --allocations", path))
        self.assertEqual(state, self.state())


class PruneTest(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.kept = self.provider("kept", traits=["CUSTOM_KEPT"])
        self.gone = self.provider("gone", traits=["CUSTOM_GONE"], CUSTOM_FPGA=1)
        self.provider("below", parent=self.gone)
        self.path = self.file(
            providers=[{"name": "kept"}], traits=[], resource_classes=[], consumers=[]
        )

    def test_deletes_only_on_request(self):
        state = self.state()
        self.assertEqual([], self.apply(self.path, "--allocations"))
        self.assertIn("no --yes", self.fails("placement apply --prune", self.path))
        self.assertEqual(4, len(self.apply(self.path, "--prune", "--dry-run")))
        self.assertEqual(state, self.state())
        self.apply(self.path, "--prune", "--yes")
        left = self.state()
        self.assertEqual(([self.kept], ["CUSTOM_KEPT"]), (list(left["providers"]), left["traits"]))

    def test_a_provider_in_use_goes_only_with_its_consumers(self):
        self.claim({self.gone: {"CUSTOM_FPGA": 1}}, uuid=SERVER)
        self.assertIn(
            "gone, which is in use", self.fails("placement apply --prune --yes", self.path)
        )
        shown = self.cli("placement diff --prune", self.path)
        self.assertEqual(3, shown.exit)
        self.assertIn("apply would refuse", shown.stderr)
        rows = self.apply(self.path, "--prune", "--yes", "--allocations")
        self.assertEqual(("delete", f"consumer:{SERVER}", None), brief(rows)[0])
        self.assertEqual([self.kept], list(self.state()["providers"]))

    def test_the_parent_of_a_listed_provider_stays(self):
        for entry in ({"name": "below"}, {"name": "below", "parent": "gone"}):
            message = self.fails("placement apply --prune --yes", self.file(providers=[entry]))
            self.assertIn("--prune would delete", message)


class OfflineDiffTest(SnapshotCase):
    program = "openstack"

    def test_only_the_service_needs_credentials(self):
        old = self.file(providers=[{"name": "cn1", "inventories": {"VCPU": 8}}])
        new = self.file(
            providers=[{"name": "cn1", "uuid": numbered(1), "inventories": {"VCPU": 9}}]
        )
        self.assertEqual(
            [("create", "provider:cn1", None)], brief(self.json("placement diff", new, exit=3))
        )
        self.env = clean_environment()
        row = {"action": "update", "object": "provider:cn1", "field": "inventories.VCPU.total"}
        self.assertEqual(
            [{**row, "old": 8, "new": 9}], self.json("placement diff", new, old, exit=3)
        )
        self.assertEqual([], self.json("placement diff -", old, stdin=old.read_text()))
        self.assertIn("auth", self.fails("placement diff", new))
