"""placement capacity, and resource provider tree"""

import re

from tests.support.case import ServiceCase

EXPLAIN = "allocation candidate explain"


class CapacityTest(ServiceCase):
    def setUp(self):
        super().setUp()
        odd = {"total": 100, "allocation_ratio": 1.15}
        self.roomy = self.provider("roomy", traits=["CUSTOM_A"], VCPU=odd)
        self.child = self.provider("child", parent=self.roomy, VGPU=2)
        self.provider("reserved", VCPU={"total": 4, "reserved": 4})
        self.over = self.provider("over", VCPU=8)
        self.claim({self.over: {"VCPU": 6}})
        self.ok("resource provider inventory set over --resource VCPU=4")
        self.provider("empty")

    def rows(self, options=""):
        rows = self.json(f"placement capacity {options}")
        return [tuple(value for key, value in row.items() if key != "uuid") for row in rows]

    def test_full_reserved_and_overcommitted_providers_are_listed(self):
        self.assertEqual(
            [
                ("child", "VGPU", 2, 0, 2, 0.0),
                ("over", "VCPU", 4, 6, 0, 150.0),
                ("reserved", "VCPU", 0, 0, 0, None),
                ("roomy", "VCPU", 114, 0, 114, 0.0),
            ],
            self.rows(),
        )
        self.assertEqual(
            [(None, "VCPU", 118, 6, 114, 5.1)], self.rows("--total --resource-class VCPU")
        )

    def test_selection(self):
        for options, names in (
            ("over child", ["child", "over"]),
            ("--match 'r*'", ["reserved", "roomy"]),
            ("--in-tree child", ["child", "roomy"]),
            ("--required CUSTOM_A", ["roomy"]),
        ):
            self.assertEqual(names, [row[0] for row in self.rows(options)])
        self.assertIn("Did you mean 'roomy'?", self.fails("placement capacity romy"))
        self.assertIn("No such resource class", self.fails("placement capacity --resource-class X"))

    def test_tree_rows(self):
        resources = {"VGPU": {"capacity": 2, "used": 0}}
        parent, child = self.json("resource provider tree child")
        self.assertEqual(("roomy", None, 0), (parent["name"], parent["parent"], parent["depth"]))
        self.assertEqual(["child", self.child, self.roomy, 1, resources, []], list(child.values()))
        self.assertEqual(5, len(self.json("resource provider tree")))

    def test_colour_is_for_terminals_and_names_stay_text(self):
        self.provider("[red]\x1b[2J", VCPU=1)
        for line in (
            "placement capacity",
            "resource provider tree",
            f"{EXPLAIN} --resource VCPU=999",
        ):
            coloured = self.cli(line, terminal=True, env={"TERM": "xterm", "NO_COLOR": ""}).stdout
            plain = self.cli(line, terminal=True, env={"TERM": "xterm", "NO_COLOR": "1"}).stdout
            self.assertNotEqual(plain, coloured)
            self.assertEqual(plain.split(), re.sub("\x1b\\[\\d+m", "", coloured).split())
            self.assertIn(r"[red]\x1b[2J", plain)
            self.assertNotIn("\x1b", plain + self.cli(line).stdout)

    def test_a_provider_deleted_during_the_read_is_skipped(self):
        for line in (
            "placement capacity",
            "resource provider tree",
            f"{EXPLAIN} --resource VCPU=999",
        ):
            doomed = self.provider("doomed", VCPU={"total": 1, "reserved": 1})

            def delete(seen, path=f"/resource_providers/{doomed}"):
                if seen.path.startswith(path):
                    self.sandbox.http("DELETE", path)

            proxy = self.through_proxy(delete)
            result = self.cli(line, "-f", "json")
            self.assertEqual(("", []), (result.stderr, proxy.writes))
            self.assertIn("roomy", result.stdout)
            self.assertNotIn("doomed", result.stdout)
