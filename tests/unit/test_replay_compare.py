"""The replay suite forgives what the service leaves open, and nothing else."""

import csv
import io
import json
import shlex
import unittest

import prettytable
import yaml

from tests.replay import compare, player

FORMATS = ["json", "yaml", "table", "csv", "value"]
USAGE = ["resource_class", "usage"]
CANDIDATE = ["#", "allocation", "resource provider"]


def render(form, columns, rows):
    objects = [dict(zip(columns, row, strict=True)) for row in rows]
    if form == "json":
        return json.dumps(objects, indent=2) + "\n"
    if form == "yaml":
        return yaml.safe_dump(objects)
    if form == "value":
        return "".join(" ".join(map(str, row)) + "\n" for row in rows)
    if form == "csv":
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
            [columns, *rows]
        )
        return text.getvalue()
    table = prettytable.PrettyTable(columns, align="l")
    table.add_rows(rows)
    return f"{table}\n"


def step(command, stdout="", stderr="", exit=0):
    return {"argv": shlex.split(command), "exit": exit, "stdout": stdout, "stderr": stderr}


def same(command, expected, actual):
    return not compare.differences(step(command, expected), step(command, actual))


class InEachFormat(unittest.TestCase):
    def formats_that_agree(self, command, columns, expected, actual, actual_columns=None):
        return [
            form
            for form in FORMATS
            if same(
                f"{command} -f {form}",
                render(form, columns, expected),
                render(form, actual_columns or columns, actual),
            )
        ]


class Lists(InEachFormat):
    rows = [["DISK_GB", 2], ["PCPU", 2], ["VCPU", 4]]

    def agree(self, actual, options="", columns=None):
        command = f"resource usage show p {options}"
        return self.formats_that_agree(command, USAGE, self.rows, actual, columns)

    def test_row_order_is_open(self):
        self.assertEqual(FORMATS, self.agree(self.rows[::-1]))

    def test_a_changed_cell_differs(self):
        self.assertEqual([], self.agree([["DISK_GB", 2], ["PCPU", 2], ["VCPU", 5]]))

    def test_cells_cannot_change_rows(self):
        self.assertEqual([], self.agree([["DISK_GB", 4], ["PCPU", 2], ["VCPU", 2]]))

    def test_a_lost_or_doubled_row_differs(self):
        self.assertEqual([], self.agree(self.rows[:2]))
        self.assertEqual([], self.agree([*self.rows, self.rows[0]]))

    def test_types_count_wherever_the_format_shows_them(self):
        self.assertEqual([], self.agree([*self.rows[:2], ["VCPU", 4.0]]))
        self.assertEqual(["table", "value"], self.agree([*self.rows[:2], ["VCPU", "4"]]))

    def test_column_order_counts_except_in_yaml_which_sorts_its_keys(self):
        swapped = [row[::-1] for row in self.rows]
        self.assertEqual(["yaml"], self.agree(swapped, columns=USAGE[::-1]))

    def test_column_names_count_wherever_they_are_printed(self):
        self.assertEqual(["value"], self.agree(self.rows, columns=["resource_class", "total"]))

    def test_sort_column_fixes_the_order(self):
        self.assertEqual([], self.agree(self.rows[::-1], "--sort-column usage"))

    def test_sort_column_leaves_ties_open_wherever_it_can_be_found(self):
        tied = [self.rows[1], self.rows[0], self.rows[2]]
        self.assertEqual(FORMATS[:-1], self.agree(tied, "--sort-column usage"))

    def test_the_order_within_a_cell_counts(self):
        agree = self.formats_that_agree("resource provider list", ["name"], [["a,b"]], [["b,a"]])
        self.assertEqual([], agree)


class Candidates(InEachFormat):
    rows = [[1, "VCPU=1,VGPU=1", "a"], [1, "DISK_GB=1", "pool"], [2, "VCPU=1,VGPU=1", "b"]]

    def agree(self, actual, options=""):
        command = f"allocation candidate list {options}"
        return self.formats_that_agree(command, CANDIDATE, self.rows, actual)

    def test_numbers_and_the_order_in_a_cell_are_open(self):
        actual = [[1, "VGPU=1,VCPU=1", "b"], [2, "DISK_GB=1", "pool"], [2, "VCPU=1,VGPU=1", "a"]]
        self.assertEqual(FORMATS, self.agree(actual))

    def test_a_row_cannot_join_another_candidate(self):
        self.assertEqual([], self.agree([self.rows[0], [2, "DISK_GB=1", "pool"], self.rows[2]]))

    def test_numbering_starts_at_one(self):
        self.assertEqual([], self.agree([[number - 1, *rest] for number, *rest in self.rows]))

    def test_a_changed_amount_differs(self):
        self.assertEqual([], self.agree([*self.rows[:2], [2, "VCPU=2,VGPU=1", "b"]]))

    def test_limit_leaves_open_which_candidates_come_but_not_how_many(self):
        others = [[1, "VCPU=1", "c"], [2, "VCPU=1", "d"]]
        self.assertEqual(FORMATS, self.agree(others, "--limit 2"))
        self.assertEqual([], self.agree(others[:1], "--limit 2"))

    def test_limit_keeps_the_columns(self):
        command, fewer = "allocation candidate list --limit 2", [row[:2] for row in self.rows]
        agree = self.formats_that_agree(command, CANDIDATE, self.rows, fewer, CANDIDATE[:2])
        self.assertEqual([], agree)


class EverythingElse(unittest.TestCase):
    def test_the_fields_of_one_object_keep_their_order(self):
        rows = [["name", "a"], ["uuid", "b"]]
        for form in "table", "value":
            texts = [render(form, ["Field", "Value"], each) for each in (rows, rows[::-1])]
            self.assertFalse(same(f"resource provider show a -f {form}", *texts), form)

    def test_layout_counts(self):
        text = render("json", USAGE, [["VCPU", 1]])
        for actual in json.dumps(json.loads(text)) + "\n", text[:-1], text + "\n", "oops\n", "":
            self.assertFalse(same("resource usage show p -f json", text, actual), actual)

    def test_a_miss_shows_both_sides(self):
        lines = compare.differences(
            step("trait show X", stderr="No such trait\n", exit=1),
            step("trait show X", stdout="X\n", stderr="No such trait"),
        )
        self.assertEqual(
            [
                "exit code: expected 1, got 0",
                "stderr (- expected, + got):",
                "    No such trait",
                "  + (no newline at the end)",
                "stdout (- expected, + got):",
                "  + X",
            ],
            lines,
        )

    def test_a_usage_error_is_cut_to_its_message(self):
        stderr = (
            "usage: openstack x [-h]\n  [-f F]\nopenstack x: error: 'y' (choose from 'a', 'b')\n"
        )
        self.assertEqual("error: 'y' (choose from a, b)\n", player.usage_error(stderr))


class ChosenIds(unittest.TestCase):
    uuid = "0a0a0a0a-0000-4000-8000-000000000001"

    def masked_after(self, command):
        ids = player.ChosenIds()
        ids.learn({"argv": command.split()}, self.uuid)
        return ids.mask(self.uuid), ids.fill("{{id1}}")

    def test_a_uuid_that_the_service_chose_gets_a_name(self):
        self.assertEqual(("{{id1}}", self.uuid), self.masked_after("resource provider create a"))

    def test_any_other_uuid_stays(self):
        for command in f"resource provider create a --uuid {self.uuid}", "resource provider list":
            self.assertEqual((self.uuid, "{{id1}}"), self.masked_after(command))
