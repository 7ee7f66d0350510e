"""Options that the classic commands gain, and the versions that they ask for."""

import shlex

from tests.support.case import ServiceCase, new_uuid

LIST = "allocation candidate list"
RP = "resource provider"
ZONE = new_uuid()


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


class ProviderTest(TreeCase):
    def test_list_not_member_of(self):
        rows = self.json(f"{RP} list --resource VCPU=1 --not-member-of {ZONE}")
        self.assertEqual(
            (["numa"], "1.32"), ([r["name"] for r in rows], self.proxy.seen[-1].version)
        )

    def test_a_child_moves_only_on_request(self):
        line = f"{RP} set gpu --parent-provider flat"
        self.assertIn("re-parenting a provider is not currently allowed", self.fails(line))
        self.assertIn(
            "requires at least version 1.37", self.fails(f"{line} --reparent", version="1.36")
        )
        moved = self.json(f"{line} --reparent")
        self.assertEqual(("gpu", self.flat), (moved["name"], moved["parent_provider_uuid"]))
        back = self.json(f"{RP} set gpu --parent-provider numa", version="1.37")
        self.assertEqual(self.numa, back["parent_provider_uuid"])
        freed = self.json(f"{RP} set gpu --no-parent --name alone")
        self.assertEqual(("alone", None), (freed["name"], freed["parent_provider_uuid"]))

    def test_set_with_nothing_to_set_is_a_usage_error(self):
        for options in ("", "--reparent", "--no-parent --parent-provider flat"):
            self.assertEqual(2, self.cli(f"{RP} set gpu {options}").exit)
        self.assertEqual([], self.proxy.writes)

    def test_cascade_deletes_only_descendants(self):
        self.ok(f"{RP} delete numa --cascade")
        self.assertEqual({"flat", "root", "stray"}, self.names())

    def test_cascade_refuses_and_names_the_consumers(self):
        consumer = self.claim({self.numa: {"VCPU": 1}})
        self.assertEqual(
            f"Nothing was deleted: allocations are held on numa by {consumer}.",
            self.fails(f"{RP} delete root --cascade"),
        )
        self.assertEqual([], self.proxy.writes)
