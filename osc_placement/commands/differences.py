"""The rows of ``placement diff`` and ``placement apply``."""

from collections.abc import Iterator
from typing import Any

from osc_placement.api.text import printable
from osc_placement.commands.changes import inventory_in_words
from osc_placement.commands.output import Row, Shown
from osc_placement.fleet.changes.plan import Change, Kind, Result, Task
from osc_placement.fleet.changes.running import Report

COLUMNS = ("action", "object", "field", "old", "new")


def change_row(task: Task, change: Change, formatter: str) -> Row:
    cells = change.field, change.old, change.new
    if formatter == "table":
        old = _in_words(task, change, change.old, change.new)
        new = _in_words(task, change, change.new, change.old)
        cells = change.field or "", Shown(change.old, old), Shown(change.new, new)
    return change.action, task.object, *cells


def result_rows(report: Report, formatter: str) -> Iterator[Row]:
    changes = report.changes
    if not changes and report.result is Result.FAILED:
        # An inventory that was only to be widened for a while has no row until that goes wrong.
        changes = [Change("inventories", None, None)]
    for change in changes:
        yield *change_row(report.task, change, formatter), report.result.value, report.detail


def _in_words(task: Task, change: Change, value: Any, other: Any) -> str:
    """One side of a change, in short lines. Other formats have the whole value."""
    if value is None or task.kind in (Kind.TRAIT, Kind.RESOURCE_CLASS):
        return ""
    if isinstance(value, list):
        own = [member for member in value if member not in other]
        kept = len(value) - len(own)
        return "\n".join([*own, *[f"({kept} kept)"] * bool(kept)])
    if not isinstance(value, dict):
        return _one_line(value)
    if change.field == "allocations":
        return "\n".join(_allocations(value))
    if change.field:
        return inventory_in_words(value, "\n")
    if task.kind is Kind.CONSUMER:
        return "\n".join(_allocations(value["allocations"]))
    lines = [] if value["parent"] is None else [f"under {_one_line(value['parent'])}"]
    lines += [f"{name}={fields['total']}" for name, fields in value["inventories"].items()]
    return "\n".join([*lines, *value["traits"]])


def _allocations(held: dict[str, dict[str, int]]) -> Iterator[str]:
    for provider, amounts in held.items():
        yield f"{_one_line(provider)}:"
        yield from (f"  {name}={amount}" for name, amount in sorted(amounts.items()))


def _one_line(value: object) -> str:
    return printable(str(value))
