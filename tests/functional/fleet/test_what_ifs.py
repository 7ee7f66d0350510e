"""What-ifs, selections and saved plans. A supposed cloud must answer as the real one would."""

import json
import re

from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import on_the_default_service_only

QUESTIONS = (
    "explain --flavor r1.xlarge",
    "explain --server web-1",
    "fit --flavor m1.large",
    "capacity",
    "capacity --by zone",
    "resource provider tree",
    "headroom --by zone",
    "usage",
    "drain cn4",
    "failover",
)
EXPORTS = ("metrics", "report -")


def without_dates(text):
    return re.sub(r"(?m)^.*(timestamp_seconds|duration_seconds|\d\d:\d\d).*$", "", text)


class SupposeTest(DemoCase):
    def answers(self, *words):
        found = {line: self.cli(line, "-f", "json", *words) for line in QUESTIONS}
        found |= {line: self.cli(line, *words) for line in EXPORTS}
        for line, result in found.items():
            self.assertIn(result.exit, (0, 3), f"{line}: {result.stderr}")
        return {line: (done.exit, without_dates(done.stdout)) for line, done in found.items()}

    def test_each_answer_is_the_one_that_the_real_change_gives(self):
        before, state = self.answers(), self.state()
        supposed = self.answers("--suppose", "MEMORY_MB:allocation_ratio=2")
        self.assertEqual(state, self.state())
        self.ok("resource provider inventory update --all --resource MEMORY_MB:allocation_ratio=2")
        for line, (code, real) in self.answers().items():
            with self.subTest(line):
                if line != "usage":
                    self.assertNotEqual(before[line], (code, real))
                if line.startswith("explain"):
                    counts = (json.loads(text)["constraints"] for text in (real, supposed[line][1]))
                    self.assertEqual(*counts)
                elif line == "report -":
                    self.assertIn("MEMORY_MB:allocation_ratio=2", supposed[line][1])
                else:
                    self.assertEqual((code, real), supposed[line])

    def test_every_question_takes_the_other_what_ifs(self):
        before = self.answers()
        for words, unaffected in (
            ("--add-like cn2=2", {"usage", "drain cn4"}),
            ("--exclude gpu1", set()),
            ("--shared-disk rack2", {"usage"}),
        ):
            changed = {k for k, v in self.answers(*words.split()).items() if v != before[k]}
            self.assertEqual(set(), set(before) - changed - unaffected, words)

    def test_a_supposed_host_is_not_called_a_change_of_the_cloud(self):
        answer = self.json("explain --server web-3 --add-like cn2=1")
        self.assertEqual(1, answer["usable"])
        self.assertIn("in this supposed cloud", answer["summary"])
        self.assertNotIn("has changed", answer["summary"])

    def test_bad_input(self):
        for words, cause in (
            ("VCPU=3", "VCPU:allocation_ratio=3"),
            ("VCPU:ratio=3", "allocation_ratio"),
            ("VCPUS:total=3", "did you mean 'VCPU'"),
            ("VCPU:total=1.5", "whole number"),
            ("VCPU:allocation_ratio=nan", "allocation_ratio"),
            ("VCPU:reserved=9999", "reserved"),
            ("FPGA:total=3", "no provider has FPGA"),
            ("VCPU:total=3 --suppose VCPU:total=4", "already given"),
        ):
            with self.subTest(words):
                self.assertIn(cause, self.fails(f"capacity --suppose {words}"))
        self.assertEqual(2, self.cli("drain cn3 --script --suppose VCPU:total=99").exit)


@on_the_default_service_only
class SelectionTest(DemoCase):
    def test_headroom_counts_only_the_selected_hosts(self):
        on_each = {h["name"]: h["fits"] for h in self.json("fit --flavor m1.small")["hosts"]}
        (row,) = self.json("headroom cn3 gpu1 --flavor m1.small")
        self.assertEqual(on_each["cn3"] + on_each["gpu1"], row["fits"])

    def test_usage_sums_what_is_held_on_them(self):
        rows = self.json("usage cn4")
        held = self.part(self.api.providers.list(name="cn4")[0].uuid, "usages")
        self.assertEqual(held, {row["resource_class"]: row["used"] for row in rows})

    def test_usage_leaves_out_what_excluded_servers_hold_of_a_pool(self):
        rows = self.json("usage --exclude 'cn[12]' --exclude 'b3*'")
        self.assertEqual(self.json("usage --member-of rack2"), rows)

    def test_excluding_all_that_was_asked_about(self):
        lines = ("usage cn1", "headroom cn1", "capacity cn1", "resource provider tree cn1")
        for line in (
            *(f"{line} --exclude cn1" for line in lines),
            "explain --flavor 1 --exclude *",
        ):
            self.assertIn("--exclude leaves out every host", self.fails(line), line)

    def test_exports_leave_the_other_hosts_out(self):
        for line in EXPORTS:
            text = self.ok(line, "--member-of", "rack1").stdout
            self.assertEqual((True, False), ("cn2" in text, "cn4" in text), line)

    def test_a_selection_that_matches_nothing(self):
        for line in ("headroom", "usage", *EXPORTS):
            self.assertIn("No resource provider matches", self.fails(line, "--match", "none*"))

    def test_failover_picks_aggregates_by_name(self):
        every = self.json("failover --by aggregate", exit=3)
        picked = self.json("failover --aggregate 'rack*'", exit=3)
        self.assertEqual([row for row in every if row["name"] != "ceph"], picked)
        self.assertEqual(2, len(picked))
        self.assertIn("'rak1'", self.fails("failover --aggregate rak1"))
        self.assertIn("picks some by name", self.cli("failover --by aggregate").stdout)
        self.assertNotIn("picks some by name", self.cli("failover --aggregate 'rack*'").stdout)


class SavedPlanTest(DemoCase):
    def setUp(self):
        super().setUp()
        self.saved = self.folder / "after.json"

    def test_the_file_has_the_moves_and_the_cloud_does_not(self):
        state = self.state()
        (move,) = self.json("drain cn3 --save-snapshot", self.saved)["moves"]
        self.assertEqual(state, self.state())
        self.assertEqual([], self.json("drain cn3 --snapshot", self.saved)["moves"])
        summary = self.json("explain --server cache-1 --snapshot", self.saved)["summary"]
        self.assertIn(f"ACTIVE on {move['to']}", summary)
        self.ok("apply --allocations", self.saved)
        self.assertEqual(move["allocations"], self.held(move["consumer"]))

    def test_a_supposed_host_is_saved_with_its_servers(self):
        plan = self.json("drain cn4 --add-like cn4=1 --save-snapshot", self.saved)
        arrived = {move["server"] for move in plan["moves"] if move["to"] == "cn4+new1"}
        back = self.json("drain cn4+new1 --snapshot", self.saved)
        self.assertIn("spark-1", arrived)
        self.assertEqual(arrived, {move["server"] for move in back["moves"]})

    def test_stuck_servers_stay_and_a_warning_says_so(self):
        result = self.cli("drain cn4 --save-snapshot", self.saved)
        self.assertEqual(3, result.exit)
        self.assertIn("1 consumer is stuck", result.stderr)
        again = self.json("drain cn4 --snapshot", self.saved, exit=3)
        self.assertEqual(([], ["spark-1"]), (again["moves"], [s["server"] for s in again["stuck"]]))

    def test_a_file_that_cannot_be_written_is_refused_first(self):
        self.ok("snapshot --context", self.saved)
        for option in ("--snapshot", "--context"):
            line = f"drain cn3 {option} {self.saved} --save-snapshot {self.saved}"
            self.assertIn(f"it is the {option[2:]}", self.fails(line))
        self.assertIn("missing", self.fails("drain cn3 --save-snapshot", self.folder / "missing/a"))


@on_the_default_service_only
class CaveatTest(DemoCase):
    def test_routine_assumptions_take_one_line_unless_asked_for(self):
        assumed = self.json("drain cn3")["assumed"]
        brief, whole = self.ok("drain cn3").stdout, self.ok("drain cn3 -v").stdout
        self.assertRegex(brief, r"\n\nAssumed: default scheduler options, [^\n]*\n\Z")
        self.assertEqual(2, len(assumed))
        for sentence in assumed:
            self.assertIn(sentence, whole)
            self.assertNotIn(sentence, brief)

    def test_a_doubt_comes_before_them(self):
        def add_huge_pages(context):
            del context["layouts"]
            for flavor in context["flavors"]:
                flavor["extra_specs"] = {"hw:mem_page_size": "large"}

        self.edit_context(add_huge_pages)
        text = self.ok("fit --flavor m1.small").stdout
        self.assertRegex(text, r"(?s)Not judged:\n  The NUMA layout.*\nAssumed: ")

    def test_a_table_that_says_nothing_is_left_out(self):
        unfit = ("b3*", "cn-new", "cn4", "cn5", "nfv*")
        others = [word for host in unfit for word in ("--exclude", host)]
        text = self.ok("explain --flavor m1.small", *others).stdout
        self.assertIn("Placement offers 4 of 4 hosts", text)
        self.assertNotRegex(text, "hosts with it|hosts left")
        self.assertIn("hosts left", self.ok("explain --flavor m1.small -v").stdout)

    def test_diff_says_what_it_did_not_compare(self):
        self.ok("snapshot --context", saved := self.folder / "cloud.json")
        self.assertRegex(self.ok("diff", saved).stderr, "Not compared: consumers.* and the context")
        self.assertNotIn("consumers", self.ok("diff --allocations", saved).stderr)
