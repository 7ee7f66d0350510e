"""allocation candidate list"""

import shlex

from tests.support.case import ServiceCase, new_uuid

LIST = "allocation candidate list"
ZONE = new_uuid()
OWNER = "--project-id p --user-id u"


class TreeCase(ServiceCase):
    def setUp(self):
        super().setUp()
        self.flat = self.provider("flat", aggregates=[ZONE], VCPU=8, VGPU=1)
        self.root = self.provider("root", traits=["CUSTOM_ROOT"], MEMORY_MB=64)
        self.numa = self.provider("numa", parent=self.root, traits=["HW_NUMA_ROOT"], VCPU=8)
        self.gpu = self.provider("gpu", parent=self.numa, VGPU=1)
        self.provider("stray", parent=self.root, VGPU=1)
        self.proxy = self.through_proxy()

    def names(self):
        return {found[0]["name"] for found in self.state()["providers"].values()}


class CandidateTest(TreeCase):
    def test_each_option_asks_for_its_version_unless_one_is_pinned(self):
        subtree = (
            "--group _n --required HW_NUMA_ROOT --group _g --resource VGPU=1 --same-subtree _n,_g"
        )
        for options, minor, expected in (
            ("--resource VCPU=1 --in-tree gpu", 31, {"numa"}),
            ("--group 1 --resource VGPU=1 --in-tree flat", 31, {"flat"}),
            (f"--resource VCPU=1 --not-member-of {ZONE}", 32, {"numa"}),
            (f"--group 1 --resource VGPU=1 --not-member-of {ZONE}", 32, {"gpu", "stray"}),
            ("--group _cpu --resource VCPU=1", 33, {"flat", "numa"}),
            ("--resource VCPU=1 --mappings", 34, {"flat", "numa"}),
            ("--resource VCPU=1 --root-required CUSTOM_ROOT", 35, {"numa"}),
            ("--resource VCPU=1 --root-forbidden CUSTOM_ROOT", 35, {"flat"}),
            (subtree, 36, {"gpu"}),
        ):
            with self.subTest(options):
                rows = self.json(f"{LIST} {options} --long")
                self.assertEqual(expected, {row["name"] for row in rows})
                self.assertEqual(f"1.{minor}", self.proxy.seen[-1].version)
                self.assertEqual(
                    f"Operation or argument is not supported with version 1.{minor - 1}; "
                    f"requires at least version 1.{minor}",
                    self.fails(f"{LIST} {options}", version=f"1.{minor - 1}"),
                )

    def test_classic_options_never_raise_the_version(self):
        self.ok(f"{LIST} --resource VCPU=1 --long")
        self.assertIn("version 1.29;", self.fails(f"{LIST} --resource VCPU=1 --required A,B"))
        self.assertEqual({"1.29"}, {seen.version for seen in self.proxy.seen})

    def test_mappings_and_names_are_added_columns(self):
        options = "--resource MEMORY_MB=1 --group _a --resource VCPU=1 --group _b --resource VCPU=1"
        rows = self.json(f"{LIST} {options} --mappings --long")
        self.assertEqual(["traits", "groups", "name"], list(rows[0])[-3:])
        self.assertEqual(
            {"root": [""], "numa": ["_a", "_b"]}, {r["name"]: r["groups"] for r in rows}
        )

    def test_same_subtree_must_name_groups(self):
        message = self.fails(f"{LIST} --group _a --resource VCPU=1 --same-subtree _a,_b")
        self.assertIn("no --group is named '_b'", message)

    def test_an_empty_list_offers_explain_on_a_terminal_only(self):
        group = "--group 1 --resource VGPU=1 --required '!CUSTOM_ROOT'"
        line = f"{LIST} --resource VCPU=99 --limit 3 {group}"
        self.assertEqual("", self.ok(line).stderr)
        told, _, command = self.ok(line, terminal=True).stderr.partition(": ")
        self.assertEqual("No allocation candidates. To see why", told)
        program, *words = shlex.split(command)
        answer = self.json("", *words, exit=3)
        self.assertEqual(("openstack", ["VCPU=99"]), (program, answer["blocking"]))
        self.assertEqual(3, len(answer["constraints"]))


class RequestTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.plain = self.provider("plain", VCPU=4, MEMORY_MB=64)
        self.provider("a", traits=["CUSTOM_A"], VCPU=4)
        self.provider("b", traits=["CUSTOM_B"], VCPU=4)

    def test_forbidden_a_comma_b_forbids_both(self):
        rows = self.json("resource provider list --forbidden CUSTOM_A,CUSTOM_B")
        self.assertEqual(["plain"], [row["name"] for row in rows])
        rows = self.json(
            "allocation candidate list --resource VCPU=1 --forbidden CUSTOM_A,CUSTOM_B"
        )
        self.assertEqual([self.plain], [row["resource provider"] for row in rows])

    def test_group_names(self):
        for name in ("10", "_gpu"):
            rows = self.json(f"allocation candidate list --group {name} --resource MEMORY_MB=1")
            self.assertEqual([self.plain], [row["resource provider"] for row in rows])
        message = self.fails(
            "allocation candidate list --group _g --resource VCPU=1", version="1.32"
        )
        self.assertIn("requires at least version 1.33", message)

    def test_a_group_named_twice_is_merged(self):
        options = "--group 1 --resource MEMORY_MB=1 --group 2 --resource VCPU=1"
        options += " --group 1 --resource VCPU=2"
        (row,) = self.json(f"allocation candidate list {options}")
        self.assertEqual({"VCPU=3", "MEMORY_MB=1"}, set(row["allocation"].split(",")))

    def test_a_group_without_a_resource(self):
        for options, message in (
            ("--resource VCPU=1 --group 1 --required CUSTOM_A", "Group '1' needs a --resource"),
            ("--required CUSTOM_A --group 1 --resource VCPU=1", "before the first --group"),
            ("--required CUSTOM_A", "At least one --resource must be specified."),
        ):
            self.assertIn(message, self.fails(f"allocation candidate list {options}"))

    def test_bad_values_name_the_option_and_write_nothing(self):
        proxy = self.through_proxy()
        inventory, claim = (
            "resource provider inventory",
            f"resource provider allocation set {new_uuid()} {OWNER}",
        )
        for line, expected in (
            (
                "allocation candidate list --resource VCPU=1 --resource VCPU=2",
                "--resource 'VCPU=2'",
            ),
            ("allocation candidate list --resource VCPU=1 --limit x", "--limit 'x'"),
            ("allocation candidate list --resource VCPU=abc", "--resource 'VCPU=abc'"),
            ("allocation candidate list --resource vcpu=1", "mean 'VCPU'"),
            ("allocation candidate list --group 'a&b' --resource VCPU=1", "--group 'a&b'"),
            ("resource provider list --resource VCPU=1,VCPU=2", "already given as 1"),
            ("resource provider list --required custom_a", "mean 'CUSTOM_A'"),
            ("resource provider list --name ''", "--name ''"),
            ("resource provider list --uuid ''", "--uuid ''"),
            ("resource provider list --in-tree ''", "--in-tree ''"),
            ("resource provider set a --name ''", "--name ''"),
            ("resource provider trait set a --trait custom_a", "mean 'CUSTOM_A'"),
            ("trait list --name ''", "--name ''"),
            (f"{inventory} set a --resource VCPU=1 --resource VCPU:total=2", "'VCPU:total=2'"),
            (f"{inventory} set a --resource VCPU=abc", "--resource 'VCPU=abc'"),
            (f"{inventory} set a --resource VCPU:allocation_ratio=nan", "'nan' is not a finite"),
            (
                f"{inventory} class set a VCPU --total 1 --allocation_ratio inf",
                "--allocation_ratio",
            ),
            (f"{claim} --allocation rp=a,VCPU=1,VCPU=2", "--allocation 'rp=a,VCPU=1,VCPU=2'"),
            (f"{claim} --allocation rp=a,VCPU", "--allocation 'rp=a,VCPU'"),
            (f"{claim} --allocation rp=a,rp=b,VCPU=1", "give one provider"),
        ):
            with self.subTest(line):
                self.assertIn(expected, self.fails(line))
        self.assertEqual([], proxy.writes)
