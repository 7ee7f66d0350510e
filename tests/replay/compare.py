"""Decides whether a step went as recorded: all is equal but what the service leaves open."""

import argparse
import difflib
import re
from collections import defaultdict

from tests.replay import formats

_CANDIDATES = re.compile(r"\ballocation candidate list\b")
_LISTS = re.compile(
    r"\b(provider|class|trait|inventory|aggregate|candidate) list\b"
    r"|\b(inventory|aggregate|trait) set\b|\busage show\b|\ballocation (set|unset|show)\b"
)
_CANDIDATE_COLUMNS = ["#", "allocation", "resource provider", "inventory used/capacity", "traits"]


def differences(expected, actual):
    """Lines that say how ``actual`` misses ``expected``; none if it does not."""
    lines = []
    if expected["exit"] != actual["exit"]:
        lines.append(f"exit code: expected {expected['exit']}, got {actual['exit']}")
    lines += _diff("stderr", _lines(expected["stderr"]), _lines(actual["stderr"]))
    if expected["stdout"] != actual["stdout"]:
        argv = expected["argv"]
        lines += _diff("stdout", settle(argv, expected["stdout"]), settle(argv, actual["stdout"]))
    return lines


def settle(argv, stdout):
    """``stdout`` as lines that are equal for two outputs just when the rules call them equal."""
    command, options = " ".join(argv), _output_options(argv)
    listing = formats.parse(options.format, stdout) if _LISTS.search(command) else None
    # In a wrapped table a line is not a row.
    if listing is None or (options.format == "table" and (options.max_width or options.fit_width)):
        return _lines(stdout)
    if _CANDIDATES.search(command):
        return _settle_candidates(listing, options)
    return [*_head(listing), *sorted(map(_show, listing.rows)), *_order(listing, options)]


def _settle_candidates(listing, options):
    if listing.columns is None:
        asked = [_plain(name) for name in options.column or _CANDIDATE_COLUMNS]
        columns = [name for name in _CANDIDATE_COLUMNS if _plain(name) in asked]
        rows = [line.split(" ") for (line,) in listing.rows]
        listing = listing._replace(columns=columns[: len(rows[0])], rows=rows)
    listing = listing._replace(rows=[list(map(_sort_cell, row)) for row in listing.rows])
    candidates = defaultdict(list)
    numbered = listing.columns[:1] == ["#"]
    for place, row in enumerate(listing.rows):
        candidates[row[0] if numbered else place].append(_show(row[1:] if numbered else row))
    numbers = f"candidates: {sorted(candidates) if numbered else len(candidates)}"
    if options.limit:
        # A table's borders follow the width of whichever candidates came back.
        return [*_head(listing._replace(layout=[])), numbers]
    blocks = sorted(map(sorted, candidates.values()))
    rows = [line for block in blocks for line in ["candidate", *(f"  {row}" for row in block)]]
    return [*_head(listing), numbers, *rows, *_order(listing, options)]


def _sort_cell(cell):
    """Order a comma-joined cell, leaving its quotes and padding where they are."""
    before, items, after = re.fullmatch(r'([ "]*)(.*?)([ "]*)', cell).groups()
    return before + ",".join(sorted(items.split(","))) + after


def _order(listing, options):
    """What --sort-column fixes: the run of the sorted cells, so that ties stay open."""
    if not options.sort_column:
        return []
    printed = [_plain(name) for name in listing.columns or []]
    keys = [_plain(name) for name in options.sort_column]
    rows = listing.rows
    if all(key in printed for key in keys):
        rows = [[row[printed.index(key)] for key in keys] for row in rows]
    return [f"in order: {_show(row)}" for row in rows]


def _output_options(argv):
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-f", "--format", nargs="?", default="table")
    parser.add_argument("-c", "--column", nargs="?", const="", action="append")
    parser.add_argument("--sort-column", nargs="?", const="", action="append")
    parser.add_argument("--limit", nargs="?")
    parser.add_argument("--max-width", nargs="?")
    parser.add_argument("--fit-width", nargs="?", const=True)
    return parser.parse_known_args(argv)[0]


def _plain(column):
    return column.lower().replace(" ", "_")


def _head(listing):
    return [*listing.layout, *([f"columns: {_show(listing.columns)}"] if listing.columns else [])]


def _show(row):
    return " | ".join(row)


def _lines(text):
    *whole, rest = text.split("\n")
    return [*whole, rest, "(no newline at the end)"] if rest else whole


def _diff(stream, expected, actual):
    if expected == actual:
        return []
    _, _, *lines = difflib.unified_diff(expected, actual, lineterm="", n=2)
    body = ["  ..." if line.startswith("@@") else f"  {line[0]} {line[1:]}" for line in lines[1:]]
    return [f"{stream} (- expected, + got):", *body]
