"""Draws the common kind of table as cliff would, without measuring each character's width."""

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence

from cliff.columns import FormattableColumn

from osc_placement.commands.output.cells import Row


def simple_table(
    columns: Sequence[str],
    rows: Sequence[Row],
    args: argparse.Namespace,
    *,
    align_numbers: bool = True,
) -> str | None:
    """None unless a table is asked for, each cell is one line of ASCII, and all fits the width."""
    if args.formatter != "table":
        return None
    if not rows or len(set(columns)) < len(columns) or any(len(r) != len(columns) for r in rows):
        return None
    lines = [columns, *([_text(cell) for cell in row] for row in rows)]
    widths = []
    for cells in zip(*lines, strict=True):
        whole = "".join(cells)
        if not (whole.isascii() and whole.isprintable()):
            return None
        widths.append(max(map(len, cells)))
    rule = f"+{'+'.join('-' * (width + 2) for width in widths)}+\n"
    limit = _width_limit(args)
    if limit and len(rule) - 1 > limit:
        return None
    sides = [">" if align_numbers and type(cell) in (int, float) else "<" for cell in rows[0]]
    fields = (f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    layout = f"| {' | '.join(fields)} |\n"
    heading, *body = (layout.format(*line) for line in lines)
    return "".join([rule, heading, rule, *body, rule])


def _text(cell: object) -> str:
    return cell.human_readable() if isinstance(cell, FormattableColumn) else str(cell)


def _width_limit(args: argparse.Namespace) -> int | None:
    if args.max_width > 0:
        return int(args.max_width)
    if args.fit_width or sys.stdout.isatty():
        with contextlib.suppress(OSError):
            return os.get_terminal_size().columns
    return None
