"""The width and length of each drawn view, on the realistic fleet."""

import re
import tempfile
from pathlib import Path

from osc_placement.sandbox import fleet
from tests.support.case import ServiceCase, on_the_default_service_only
from tests.support.full_fleets import save_with_context

HOSTS = 120
#: The most lines that each may take.
VIEWS = {
    "capacity": HOSTS + 5,
    "capacity --by host": HOSTS + 5,
    "capacity --by zone": 50,
    "capacity --total": 20,
    "capacity --top 10": 11,
    "headroom --by zone": 40,
    "usage --top 10": 11,
    "resource provider tree": 9 * HOSTS,
    "resource provider tree --match 'gpu*n03.*'": 45,
    "explain --flavor m1.32c128g": 55,
    "explain --server vm-00001": 40,
    "explain --resource VGPU=1 --resource PGPU=1 --required CUSTOM_GOLD": 55,
    "fit --flavor m1.2c8g": 32,
    "drain --member-of rack001": 80,
    "failover": 60,
    "aggregate list": 9,
    "headroom --by aggregate": 85,
    "resource provider allocation list --match '*r001-n03.*' --names": 100,
}
PASTED = re.compile(r"[ $]*(placement|openstack) ")
BROKEN = re.compile(r"^\s*([MGT]iB|[kMG]bit/s|->)|->$", re.MULTILINE)


@on_the_default_service_only
class ViewCase(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def drawn(self, line, *words, width=80, most=None):
        env = {"COLUMNS": str(width), "NO_COLOR": "1"}
        result = self.cli(line, *words, terminal=True, env=env)
        self.assertIn(result.exit, (0, 3), result.stderr)
        lines = result.stdout.splitlines()
        self.assertEqual([], [s for s in lines if len(s) > width and not PASTED.match(s)])
        self.assertNotRegex(result.stdout, BROKEN)
        self.warnings = re.findall(r"^Warning: .*(?:\n  .*)*", result.stderr, re.MULTILINE)
        self.assertEqual([], [s for w in self.warnings for s in w.splitlines() if len(s) > width])
        self.assertLessEqual(len(lines), most or len(lines), result.stdout)
        self.assertTrue(lines)
        return lines


class QuestionsTest(ViewCase):
    def setUp(self):
        super().setUp()
        self.options = "--snapshot", save_with_context(fleet.build(HOSTS), self.folder)

    def check_all(self, width):
        for line, most in VIEWS.items():
            with self.subTest(line):
                self.drawn(line, *self.options, width=width, most=most)

    def test_at_80_columns(self):
        self.check_all(80)

    def test_at_120_columns(self):
        self.check_all(120)

    def test_capacity_has_the_fullest_hosts_first_and_bare_metal_summed(self):
        lines = self.drawn("capacity", *self.options)
        hosts = [line for line in lines if re.match(r"\w+-az\d", line)]
        shares = [max(map(int, re.findall(r"(?<!net) (\d+)%", line))) for line in hosts]
        self.assertEqual((HOSTS * 9 // 10, sorted(shares, reverse=True)), (len(hosts), shares))
        self.assertNotRegex("\n".join(lines), r"example\.internal|[0-9a-f]{8}-|MEMORY_MB")
        self.assertIn("bare metal", lines)

    def test_a_tree_repeats_neither_novas_traits_nor_its_parents_name(self):
        text = "\n".join(
            self.drawn("resource provider tree --match 'gpu*r001-n03.*'", *self.options)
        )
        self.assertEqual((1, 0), (text.count("r001-n03"), text.count("COMPUTE_")))

    def test_explain_gives_a_remedy_once(self):
        lines = self.drawn("explain --resource MEMORY_MB=300000", *self.options)
        self.assertEqual(1, sum(line.strip() == "placement audit" for line in lines))


class ChangesTest(ViewCase):
    def test_edits_diff_and_audit(self):
        self.sandbox.fill(fleet.build(5, [fleet.DISKLESS, fleet.PINNED]))
        self.ok("snapshot", before := self.folder / "before.json")
        update = "resource provider inventory update --match '*.internal' --force --resource"
        for width in (80, 120):
            self.drawn(update, "MEMORY_MB:allocation_ratio=0.5", "--dry-run", width=width, most=18)
            self.assertIn("compute-az1-r001-n01.dc1.cloud.example.internal,", self.warnings[0])
        self.ok(update, "MEMORY_MB:allocation_ratio=0.5")
        self.ok("resource provider trait add --match '*.internal' --trait HW_NUMA_ROOT")
        for width in (80, 120):
            text = "\n".join(self.drawn("diff", before, width=width, most=22))
            self.assertEqual((5, 5), (text.count("0.5 -> 1.0"), text.count("removed HW_NUMA_ROOT")))
            self.assertNotRegex(text, "COMPUTE_|example")
            self.assertIn("over_capacity", "".join(self.drawn("audit", width=width, most=45)))
