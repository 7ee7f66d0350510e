"""Cuts a printed list into rows and cells, in each of cliff's formats, losing nothing."""

import csv
import json
import re
from typing import NamedTuple

import yaml


class Listing(NamedTuple):
    """``layout`` is all that is not a row. ``columns`` is None where the output omits them."""

    layout: list
    columns: list | None
    rows: list


def parse(form, text):
    """The listing in ``text``, or None if that is not just what the format would print."""
    try:
        return _PARSERS[form](text) if text.endswith("\n") and form in _PARSERS else None
    except (ValueError, yaml.YAMLError, csv.Error):
        return None


def _from_objects(objects, layout):
    if not isinstance(objects, list) or not all(isinstance(row, dict) for row in objects):
        return None
    columns = list(objects[0]) if objects else []
    if any(list(row) != columns for row in objects):
        return None
    # As JSON text, 1, 1.0, true and "1" all stay apart, and so does the order of keys.
    rows = [[json.dumps(cell) for cell in row.values()] for row in objects]
    return Listing([layout], columns, rows)


def _json(text):
    objects = json.loads(text)
    for indent, layout in (2, "JSON, indented"), (None, "JSON, on one line"):
        if text == json.dumps(objects, indent=indent) + "\n":
            return _from_objects(objects, layout)
    return None


def _yaml(text):
    objects = yaml.safe_load(text)
    if text != yaml.safe_dump(objects, default_flow_style=False, sort_keys=False):
        return None
    return _from_objects(objects, "YAML")


def _table(text):
    lines = text[:-1].split("\n")
    if len(lines) < 4 or not all(line[:1] == line[-1:] == "|" for line in [lines[1], *lines[3:-1]]):
        return None
    header, *rows = (line[1:-1].split("|") for line in [lines[1], *lines[3:-1]])
    if any(len(row) != len(header) for row in rows):
        return None
    return Listing([*lines[:3], lines[-1]], [name.strip() for name in header], rows)


def _csv(text):
    # Split by hand, since the csv module would drop the quotes, which are part of the output.
    cell = re.compile(r'(?:^|,)("(?:[^"]|"")*"|(?:\\.|[^,\\])*)')
    lines = text[:-1].split("\n")
    cells = [cell.findall(line) for line in lines]
    header, *rows = cells
    if [",".join(row) for row in cells] != lines or any(len(row) != len(header) for row in rows):
        return None
    return Listing([lines[0]], next(csv.reader(lines[:1])), rows)


def _value(text):
    # Cells may hold spaces, so a row stays in one piece.
    return Listing([], None, [[line] for line in text[:-1].split("\n")])


_PARSERS = {"json": _json, "yaml": _yaml, "table": _table, "csv": _csv, "value": _value}
