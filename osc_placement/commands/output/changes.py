"""Rows for edits, diff and apply, and their look on a terminal."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import simplejson

from osc_placement.api import Inventory
from osc_placement.api.text import printable
from osc_placement.changes.plan import Change, Result, Task
from osc_placement.changes.running import Report
from osc_placement.commands.output.canvas import Canvas, Styled
from osc_placement.commands.output.cells import Row, Shown, plain
from osc_placement.model.naming import common_domain

EDIT_COLUMNS = ("name", "uuid", "result", "detail")
DIFF_COLUMNS = ("action", "object", "field", "old", "new")
APPLY_COLUMNS = (*DIFF_COLUMNS, "result", "detail")

_LEAST_ROOM = 36
_USUAL = dataclasses.asdict(Inventory(total=0))
_STYLES = {
    "create": "green",
    "update": "yellow",
    "delete": "red",
    Result.CHANGED: "green",
    Result.UNCHANGED: "dim",
    Result.SKIPPED: "yellow",
    Result.FAILED: "red",
}


def edit_row(report: Report) -> Row:
    done = report.changes if report.result is Result.CHANGED else ()
    detail = "; ".join(filter(None, [*map(_edit_in_words, done), report.detail]))
    return report.task.name, report.task.uuid, report.result.value, detail


def diff_row(task: Task, change: Change, formatter: str) -> Row:
    cells: Row = change.field, change.old, change.new
    if formatter == "table":
        shown = list(cells)
        if isinstance(change.old, list) and isinstance(change.new, list):
            shown[1:] = sorted({*change.old} - {*change.new}), sorted({*change.new} - {*change.old})
        texts = (_cell(value, whole=change.field is None) for value in shown)
        cells = list(map(Shown, cells, texts))
    elif formatter == "yaml":
        # Rows may share a value, which would be written as an alias.
        cells = simplejson.loads(simplejson.dumps(cells))
    return change.action, task.object, *cells


def apply_rows(report: Report, formatter: str) -> Iterator[Row]:
    changes = report.changes
    if not changes and report.result is Result.FAILED:
        # An inventory that was only to be widened for a while has no row until that goes wrong.
        changes = [Change("inventories", None, None)]
    for change in changes:
        yield *diff_row(report.task, change, formatter), report.result.value, report.detail


def draw_edits(canvas: Canvas, rows: Sequence[Any]) -> None:
    domain = common_domain(row[0] for row in rows)
    heads = [
        (name.replace(domain, "", 1), canvas.text(result, _STYLES[result]))
        for name, _, result, _ in rows
    ]
    for head, row in zip(canvas.aligned(heads, right=()), rows, strict=True):
        _hanging(canvas, canvas.join(head, "  "), row[-1])


def draw_differences(canvas: Canvas, rows: Sequence[Any]) -> None:
    """Neighbouring rows of one object that ended alike share a heading."""
    domain = common_domain(row[1] for row in rows)
    for (action, subject, *ending), group in itertools.groupby(rows, lambda r: (*r[:2], *r[5:])):
        result, detail = ending or ("", "")
        outcome = canvas.text(result, _STYLES[result]) if result else ""
        verb = canvas.text(action, _STYLES[action])
        canvas.flow(
            canvas.join(verb, " ", canvas.text(subject.replace(domain, ""), "bold")), outcome
        )
        for row in group:
            for label, text in _lines(*map(plain, row[2:5])):
                _hanging(canvas, canvas.join("    ", canvas.text(f"{label}: ", "dim")), text)
        if detail:
            canvas.paragraph(detail, "    ", _STYLES[result] if result != Result.CHANGED else "")


def _cell(value: object, *, whole: bool) -> str:
    if whole and isinstance(value, dict):
        return "\n".join(f"{printable(label)}: {text}" for label, text in _lines(None, None, value))
    return "\n".join(value) if isinstance(value, list) else _in_words(value)


def _hanging(canvas: Canvas, head: Styled, text: str) -> None:
    if canvas.width - head.width < min(_LEAST_ROOM, len(text)):
        canvas.line(head)
        head = canvas.text(" " * 6)
    first, *rest = canvas.wrap(text, head.width) or [""]
    canvas.line(head, first)
    for line in rest:
        canvas.line(" " * head.width, line)


def _lines(field: Any, old: Any, new: Any) -> Iterator[tuple[str, str]]:
    if field is None:
        whole = new if old is None else old
        if not isinstance(whole, dict):
            return
        for key, value in whole.items():
            if key in ("inventories", "allocations"):
                yield from ((name, _in_words(part)) for name, part in value.items())
            elif value and key != "name":
                yield key, _in_words(value)
    elif field == "allocations":
        for provider in sorted(old.keys() | new.keys()):
            if old.get(provider) != new.get(provider):
                yield provider, _transition(old.get(provider), new.get(provider))
    elif old != new:
        yield field, _transition(old, new)


def _edit_in_words(change: Change) -> str:
    """With the field as --resource spells it."""
    if isinstance(change.old, list):
        return _transition(change.old, change.new)
    field = (change.field or "").removeprefix("inventories.").replace(".", ":")
    return f"{field} {_transition(change.old, change.new)}"


def _transition(old: Any, new: Any) -> str:
    if isinstance(old, list):
        moves = {"added": sorted({*new} - {*old}), "removed": sorted({*old} - {*new})}
        return "; ".join(f"{verb} {', '.join(names)}" for verb, names in moves.items() if names)
    return " -> ".join("none" if value is None else _in_words(value) for value in (old, new))


def _in_words(value: object) -> str:
    """An inventory's fields that are at their defaults go without saying."""
    if isinstance(value, list):
        return ", ".join(value)
    if not isinstance(value, Mapping):
        return "" if value is None else printable(str(value))
    if all(isinstance(item, Mapping) for item in value.values()):
        return "\n".join(f"{printable(key)}: {_in_words(item)}" for key, item in value.items())
    return " ".join(f"{key}={item}" for key, item in value.items() if item != _USUAL.get(key))
