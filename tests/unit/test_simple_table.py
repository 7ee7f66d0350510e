"""The quick table must be cliff's, byte for byte, or leave the job to cliff."""

import argparse
import io
import random
import unittest

from cliff.formatters.table import TableFormatter

from osc_placement.commands.output.cells import Shown
from osc_placement.commands.output.table import simple_table

PLAIN = [0, -7, 2**40, 1.5, 1e30, True, None, "", " ", " a ", "{0}", "a+b|c", "x" * 50, "12"]
PLAIN += [[], ["a", 1], {"VCPU": 2}, Shown(3, "three"), Shown([], "")]
HARD = ["é", "日本", "a\nb", "a\tb", "a\rb", "\x1b[1mb", ["日本"], Shown(1, "a\nb")]


def options(max_width=0):
    return argparse.Namespace(
        formatter="table", max_width=max_width, fit_width=False, print_empty=False
    )


def by_cliff(method, columns, data, args):
    text = io.StringIO()
    getattr(TableFormatter(), method)(columns, data, text, args)
    return text.getvalue()


class SimpleTableTest(unittest.TestCase):
    def test_a_list_is_drawn_as_by_cliff(self):
        chance, drawn = random.Random(1), 0
        for _ in range(400):
            columns = chance.sample(["#", "name", "resource provider", "é"], chance.randint(1, 3))
            cells = PLAIN + (HARD if chance.random() < 0.3 else [])
            rows = [chance.choices(cells, k=len(columns)) for _ in range(chance.randint(0, 4))]
            args = options(chance.choice([0, 0, -1, 30, 60]))
            if table := simple_table(columns, rows, args):
                drawn += 1
                self.assertEqual(by_cliff("emit_list", columns, rows, args), table)
        self.assertGreater(drawn, 80)

    def test_one_object_is_drawn_as_by_cliff(self):
        for value in PLAIN:
            pairs = [("first", value), ("second", "other")]
            self.assertEqual(
                by_cliff("emit_one", *zip(*pairs, strict=True), options()),
                simple_table(("Field", "Value"), pairs, options(), align_numbers=False),
            )

    def test_wrapping_starts_where_cliff_starts_it(self):
        self.assertEqual(
            by_cliff("emit_list", ["a"], [["x" * 16]], options(20)),
            simple_table(["a"], [["x" * 16]], options(20)),
        )
        self.assertIsNone(simple_table(["a"], [["x" * 17]], options(20)))
