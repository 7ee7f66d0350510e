"""placement apply --merge and diff --merge"""

from tests.functional.fleet.test_apply import SERVER, brief, consumer
from tests.support.snapshots import SnapshotCase, numbered

RACK, OTHER_RACK = numbered(1, "a6"), numbered(2, "a6")


class MergeTest(SnapshotCase):
    def setUp(self):
        super().setUp()
        cpus = {"total": 8, "reserved": 1}
        self.host = self.provider(
            "cn1", traits=["CUSTOM_OLD"], aggregates=[RACK], VCPU=cpus, MEMORY_MB=64
        )
        self.pool = self.provider("pool", DISK_GB=100)
        self.shares = {self.host: {"VCPU": 1, "MEMORY_MB": 8}, self.pool: {"DISK_GB": 5}}
        self.claim(self.shares, uuid=SERVER, consumer_type="INSTANCE")
        entry = {
            "name": "cn1",
            "inventories": {"VCPU": 16, "VGPU": 2},
            "traits": ["CUSTOM_NEW"],
            "aggregates": [OTHER_RACK],
        }
        self.path = self.file(
            providers=[entry],
            consumers=[{"uuid": SERVER, "allocations": {"cn1": {"VCPU": 2, "VGPU": 1}}}],
        )

    def test_sets_and_adds_and_leaves_consumers_out(self):
        done = self.ok("placement apply --merge", self.path)
        self.assertNotIn("Warning", done.stderr)
        stored = self.part(self.host, "inventories")
        totals = {name: fields["total"] for name, fields in stored.items()}
        self.assertEqual({"VCPU": 16, "MEMORY_MB": 64, "VGPU": 2}, totals)
        self.assertEqual(1, stored["VCPU"]["reserved"])
        self.assertCountEqual(["CUSTOM_OLD", "CUSTOM_NEW"], self.part(self.host, "traits"))
        self.assertCountEqual([RACK, OTHER_RACK], self.part(self.host, "aggregates"))
        self.assertEqual(self.shares, self.held(SERVER))
        self.assertEqual([], self.json("placement diff --merge", self.path))

    def test_with_allocations_a_consumer_keeps_the_shares_that_the_file_leaves_out(self):
        self.apply(self.path, "--merge", "--allocations")
        self.shares[self.host] |= {"VCPU": 2, "VGPU": 1}
        self.assertEqual(self.shares, self.held(SERVER))
        self.assertEqual([], self.apply(self.path, "--merge", "--allocations"))

    def test_diff_gives_applys_rows_live_and_between_two_files(self):
        saved, start = self.snapshot(), self.sandbox.save()
        fields = ["traits", "aggregates", "inventories.VCPU.total", "inventories.VGPU"]
        wanted = [("create", "trait:CUSTOM_NEW", None)]
        wanted += [("update", "provider:cn1", field) for field in fields]
        moved = [("update", f"consumer:{SERVER}", "allocations")]
        for options, more in ((["--merge"], []), (["--merge", "--allocations"], moved)):
            with self.subTest(options):
                self.sandbox.reset(start)
                rows = self.json("placement diff", self.path, *options, exit=3)
                self.assertEqual(wanted + more, brief(rows))
                self.assertEqual(["CUSTOM_NEW", "CUSTOM_OLD"], rows[1]["new"])
                offline = self.json("placement diff", self.path, saved, *options, exit=3)
                self.assertEqual(rows, offline)
                done = self.apply(self.path, *options)
                self.assertEqual([row | {"result": "changed", "detail": ""} for row in rows], done)

    def test_empty_sets_and_a_null_type_remove_nothing(self):
        entry = {"name": "cn1", "inventories": {}, "traits": [], "aggregates": []}
        path = self.file(traits=[], providers=[entry], consumers=[consumer({}, type=None)])
        state = self.state()
        self.assertEqual([], self.apply(path, "--merge", "--allocations"))
        self.assertEqual(state, self.state())

    def test_what_another_writer_adds_during_the_run_stays(self):
        def add():
            self.put(self.host, "traits", ["CUSTOM_OLD", "HW_CPU_X86_AVX"])
            theirs = {**self.part(self.host, "inventories"), "PCPU": {"total": 4}}
            self.put(self.host, "inventories", theirs)
            self.reclaim(SERVER, {**self.shares, self.pool: {"DISK_GB": 7}})

        self.before_first_write(add)
        self.apply(self.path, "--merge", "--allocations")
        self.assertEqual(3, len(self.part(self.host, "traits")))
        self.assertEqual({"VCPU", "MEMORY_MB", "VGPU", "PCPU"}, {*self.part(self.host, "usages")})
        own = {"VCPU": 2, "MEMORY_MB": 8, "VGPU": 1}
        self.assertEqual({self.host: own, self.pool: {"DISK_GB": 7}}, self.held(SERVER))

    def test_it_does_not_go_with_prune(self):
        refused = self.cli("placement apply --merge --prune --yes", self.path)
        self.assertEqual(2, refused.exit)
        self.assertIn("--prune: not allowed with argument --merge", refused.stderr)
