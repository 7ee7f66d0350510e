"""allocation candidate explain"""

import json
import shlex

from tests.functional import test_flavor_option
from tests.support.case import ServiceCase, needs_one_time_use, new_uuid
from tests.support.clouds import SHARING

EXPLAIN = "allocation candidate explain"
DISABLED = "COMPUTE_STATUS_DISABLED"


class ExplainTest(ServiceCase):
    def explain(self, options, exit=3):
        return self.json(f"{EXPLAIN} {options}", exit=exit)

    def codes(self, answer):
        return {h["name"]: [reason["code"] for reason in h["reasons"]] for h in answer["nearest"]}

    def test_each_kind_of_shortage_has_its_code_and_numbers(self):
        full = self.provider("full", VCPU=10)
        small, large = (self.claim({full: {"VCPU": amount}}) for amount in (2, 7))
        self.provider("silent")
        self.provider("other", MEMORY_MB=8)
        for field, value in (("reserved", 64), ("max_unit", 3), ("min_unit", 5), ("step_size", 3)):
            self.provider(field, VCPU={"total": 64, field: value})
        before = self.state()
        answer = self.explain("--resource VCPU=4 --nearest 9")
        self.assertEqual(
            {
                "full": ["capacity"],
                **{name: ["no_inventory"] for name in ("silent", "other")},
                **{name: [name] for name in ("reserved", "max_unit", "min_unit", "step_size")},
            },
            self.codes(answer),
        )
        details = {host["name"]: host["reasons"][0]["detail"] for host in answer["nearest"]}
        self.assertEqual(
            f"9 of 10 is in use, which leaves 1; largest consumers: {large} (7), {small} (2)",
            details["full"],
        )
        self.assertEqual("it has never reported any inventory", details["silent"])
        self.assertEqual(
            [{"constraint": "VCPU=4", "alone": 0, "without": 7}], answer["constraints"]
        )
        self.assertRegex(
            answer["summary"], "^No host takes VCPU=4: of 7 hosts, 1 has too little of it free"
        )
        self.assertEqual(before, self.state())

    def test_the_nearest_have_the_fewest_and_smallest_misses(self):
        self.provider("a-two-misses", VCPU=47)
        self.provider("b-far", traits=["CUSTOM_A"], VCPU=8)
        self.provider("c-tight", traits=["CUSTOM_A"], VCPU={"total": 999, "max_unit": 4})
        self.provider("d-near", traits=["CUSTOM_A"], VCPU={"total": 64, "max_unit": 40})
        names = list(self.codes(self.explain("--resource VCPU=48 --required CUSTOM_A")))
        self.assertEqual(["d-near", "b-far", "c-tight", "a-two-misses"], names)

    def test_names_that_no_host_has_or_the_service_lacks(self):
        self.provider("cn1", VCPU=4)
        self.assertIn("has an inventory of VGPU", self.explain("--resource VGPU=1")["summary"])
        answer = self.explain("--resource VCPU=1 --required HW_CPU_X86_AVX")
        self.assertEqual({"cn1": ["missing_trait"]}, self.codes(answer))
        for options, guess in (
            ("VCPUS=1", "VCPU"),
            ("VCPU=1 --forbidden HW_NUMA_ROT", "HW_NUMA_ROOT"),
        ):
            answer = self.explain(f"--resource {options}")
            self.assertEqual({"cn1": ["unknown_name"]}, self.codes(answer))
            self.assertIn(f"Did you mean {guess}", answer["summary"])

    def test_a_pasted_remedy_makes_the_host_match(self):
        zone = new_uuid()
        self.provider("it's $(odd)", traits=["CUSTOM_BAD"], VCPU={"total": 8, "max_unit": 2})
        options = (
            f"--resource VCPU=4 --required HW_NUMA_ROOT --forbidden CUSTOM_BAD --member-of {zone}"
        )
        (host,) = self.explain(options)["nearest"]
        self.assertEqual(4, len(host["reasons"]))
        for reason in host["reasons"]:
            self.ok("", *shlex.split(reason["remedy"].partition(": openstack ")[2]))
        self.assertEqual(1, self.explain(options, exit=0)["matching"])

    @needs_one_time_use
    def test_a_one_time_use_device_is_never_offered(self):
        host = self.provider("cn1", traits=["COMPUTE_NODE"], VCPU=4)
        inventory = {"total": 1, "reserved": 1}
        self.provider("card", parent=host, traits=["HW_PCI_ONE_TIME_USE"], PGPU=inventory)
        answer = self.explain("--resource PGPU=1")
        self.assertIn("a one-time-use device that waits to be wiped", answer["summary"])
        self.assertNotIn("reserved=0", json.dumps(answer))

    def test_what_nova_reports_is_not_edited_in_placement(self):
        memory = {"total": 8192, "reserved": 7600}
        self.provider(
            "cn1", traits=["COMPUTE_NODE"], VCPU={"total": 8, "max_unit": 2}, MEMORY_MB=memory
        )
        for options, remedy in {
            "MEMORY_MB=1024": "Lower reserved_host_memory_mb in that host's nova.conf, or ask",
            "VCPU=4": "Ask for at most 2.",
            "VCPU=1 --required HW_CPU_X86_AVX": "nova-compute reports that trait",
            f"VCPU=1 --member-of {new_uuid()}": "If that is one of Nova's aggregates, change it",
        }.items():
            (reason,) = self.explain(f"--resource {options}")["nearest"][0]["reasons"]
            self.assertIn(remedy, reason["remedy"])
            self.assertNotIn("resource provider", reason["remedy"])

    def test_limits_that_only_placement_decides_are_lifted_by_their_remedies(self):
        self.provider("held", DISK_GB={"total": 8, "reserved": 8})
        self.provider("coarse", DISK_GB={"total": 8, "min_unit": 9})
        for host in self.explain("--resource DISK_GB=1")["nearest"]:
            self.ok("", *shlex.split(host["reasons"][0]["remedy"].partition(": openstack ")[2]))
        self.assertEqual(2, self.explain("--resource DISK_GB=1", exit=0)["matching"])

    def test_disabled_hosts(self):
        self.provider("off", traits=[DISABLED], VCPU=4)
        answer = self.explain(f"--resource VCPU=1 --root-forbidden {DISABLED}")
        self.assertEqual(
            ([f"!{DISABLED}"], {"off": ["forbidden_trait"]}),
            (answer["blocking"], self.codes(answer)),
        )
        self.provider("on", VCPU=4)
        summary = self.explain("--resource VCPU=1", exit=0)["summary"]
        self.assertIn("2 of 2 hosts match, so Placement is not the obstacle. 1 of them is", summary)

    def test_constraints_that_can_each_be_met_but_not_together(self):
        root = self.provider("cn1", traits=["CUSTOM_ROOT"], MEMORY_MB=64)
        self.provider("gpu", parent=root, VGPU=4)
        two = "--group 1 --resource VGPU=1 --group 2 --resource VGPU=1 --group-policy isolate"
        for options, blocking, phrase in (
            (f"--resource MEMORY_MB=1 {two}", ["1:VGPU=1", "2:VGPU=1"], "a provider of its own"),
            ("--resource VGPU=1 --required CUSTOM_ROOT", ["VGPU=1", "CUSTOM_ROOT"], "from gpu"),
            (
                "--group _a --resource VGPU=1 --resource MEMORY_MB=1",
                ["_a:VGPU=1", "_a:MEMORY_MB=1"],
                "one provider must",
            ),
        ):
            answer = self.explain(options)
            self.assertEqual(
                (blocking, {"cn1": ["topology"]}), (answer["blocking"], self.codes(answer))
            )
            self.assertIn(phrase, answer["summary"])

    def test_a_full_pool_is_named(self):
        storage = new_uuid()
        self.provider("cn1", aggregates=[storage], VCPU=4)
        pool = self.provider("pool", traits=[SHARING], aggregates=[storage], DISK_GB=10)
        self.claim({pool: {"DISK_GB": 10}})
        options = "--resource VCPU=1 --resource DISK_GB=1"
        self.assertIn("on pool, 10 of 10 is in use", self.explain(options)["summary"])
        self.assertIn("sharing provider", self.fails(f"{EXPLAIN} {options} --provider pool"))

    def test_an_empty_service(self):
        self.assertIn("Placement has none", self.explain("--resource VCPU=1")["summary"])
        self.assertEqual(0, self.json("placement fit --resource VCPU=1", exit=3)["fits"])

    def test_many_pools_cost_no_more_requests(self):
        for number in range(55):
            rack = new_uuid()
            self.provider(f"cn{number}", aggregates=[rack], VCPU=1 + number % 2, MEMORY_MB=8)
            self.provider(f"pool{number}", traits=[SHARING], aggregates=[rack], DISK_GB=number + 1)
        self.provider("unlinked", VCPU=8)
        proxy = self.through_proxy()
        answer = self.explain(f"--resource VCPU=3 --resource DISK_GB=3 --forbidden {DISABLED}")
        self.assertEqual([1, 53, 56], [tally["alone"] for tally in answer["constraints"]])
        self.assertEqual([53, 1, 0], [tally["without"] for tally in answer["constraints"]])
        self.assertEqual(5, len(answer["nearest"]))
        self.assertLess(len(proxy.seen), 60)

    def test_wide_full_trees_do_not_shorten_the_nearest(self):
        for number in range(5):
            root = self.provider(f"cn{number}")
            for child in range(14):
                self.provider(f"cn{number}_{child}", parent=root, VGPU={"total": 1, "reserved": 1})
        answer = self.explain("--resource VGPU=1 --limit 3")
        self.assertEqual(5, len(answer["nearest"]))
        self.assertIn("of 5 hosts, 5 have a capacity of 0", answer["summary"])


class FlavorTest(test_flavor_option.FlavorCase):
    def test_explain_and_fit_take_a_flavor(self):
        self.assertEqual(
            ["cn1"], [h["name"] for h in self.json("placement fit --flavor small")["hosts"]]
        )
        answer = self.json(f"{EXPLAIN} --flavor small --provider off")
        (reason,) = answer["nearest"][0]["reasons"]
        self.assertEqual((1, f"!{DISABLED}"), (answer["matching"], reason["constraint"]))


class OldServiceTest(ServiceCase):
    sandbox_options = {"max_version": "1.29"}

    def test_all_four_work(self):
        self.provider("numa", parent=self.provider("cn1", MEMORY_MB=8), VCPU=4)
        request = "--resource MEMORY_MB=1 --group 1 --resource VCPU"
        self.assertEqual(2, self.json(f"placement fit {request}=2")["fits"])
        self.assertEqual(["1:VCPU=5"], self.json(f"{EXPLAIN} {request}=5", exit=3)["blocking"])
        for line in ("placement capacity", "resource provider tree"):
            self.assertEqual(["cn1", "numa"], [row["name"] for row in self.json(line)])
