"""Writes the file from which ``placement apply`` reverts what a command changed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from osc_placement.api import Consumer, Edit
from osc_placement.changes.plan import Change, Subject, Task
from osc_placement.changes.running import Report
from osc_placement.model import widening
from osc_placement.snapshots import GUARDS_FORMAT, PLAIN_FORMAT
from osc_placement.snapshots.writing import Plain, consumer_entry, in_order, save

_NAME_SECTIONS = {Subject.RESOURCE_CLASS: "resource_classes", Subject.TRAIT: "traits"}


class Undo:
    """An undo file. Each entry has the values from before a command, guarded by those after."""

    def __init__(self, reports: Iterable[Report]) -> None:
        self._providers: dict[str, dict[str, Any]] = {}
        self._consumers: dict[str, Plain] = {}
        self._deleted_names: dict[str, list[str]] = {}
        self._defined_names: dict[str, list[str]] = {}
        for report in reports:
            if report.may_have_written:
                for change in report.changes:
                    self._add(report.task, change)

    @property
    def has_consumers(self) -> bool:
        return bool(self._consumers)

    def _add_consumer(self, edit: Edit[Consumer]) -> None:
        old, new = edit.before, edit.after
        if old.allocations:
            # No type may only mean that it was read at a microversion that shows none.
            entry = consumer_entry(old, with_type=bool(old.consumer_type or new.consumer_type))
        else:
            # With its owner, so that one that has been given to another since is not deleted.
            entry = {**consumer_entry(new, with_type=True), "allocations": {}}
        entry["only_if_holding"] = in_order(new.allocations)
        written = consumer_entry(new, with_type=True)
        keys = [key for key in ("project_id", "user_id", "type") if key in entry]
        if new.allocations and (owner := {k: written[k] for k in keys if written[k] != entry[k]}):
            entry["only_if"] = owner
        self._consumers[old.uuid] = entry

    def save(self, path: Path, *, overwrite: bool) -> None:
        providers = sorted(self._providers.values(), key=lambda entry: entry["name"])
        consumers = [self._consumers[uuid] for uuid in sorted(self._consumers)]
        guards: Plain = {"only_if": self._defined_names} if self._defined_names else {}
        is_guarded = guards or any("only_if" in entry for entry in (*providers, *consumers))
        document: Plain = {
            "format": GUARDS_FORMAT if is_guarded else PLAIN_FORMAT,
            "undo": True,
            **self._deleted_names,
            **guards,
            "providers": providers,
            "consumers": consumers,
        }
        save(path, document, overwrite=overwrite)

    def _add(self, task: Task, change: Change) -> None:
        edit: Edit[Any] = change.stored or Edit(change.old, change.new)
        if task.kind is Subject.CONSUMER:
            self._add_consumer(edit)
        elif task.kind is not Subject.PROVIDER:
            if not widening.is_record(task.name):
                names = self._defined_names if edit.before is None else self._deleted_names
                names.setdefault(_NAME_SECTIONS[task.kind], []).append(task.name)
        elif change.action == "delete":
            self._providers[edit.before["uuid"]] = edit.before
        elif change.action == "create":
            made = dict(edit.after)
            uuid = made.pop("uuid")
            self._providers[uuid] = {
                "name": task.name,
                "uuid": uuid,
                "delete": True,
                "only_if": made,
            }
        elif edit.changed:
            self._add_field(task, (change.field or "").split("."), edit)

    def _add_field(self, task: Task, path: list[str], edit: Edit[Any]) -> None:
        uuid, old, new = task.uuid or "", edit.before, edit.after
        entry = self._providers.setdefault(uuid, {"name": task.name, "uuid": uuid})
        guard = entry.pop("only_if", {})
        if isinstance(old, list):
            old, new = sorted({*old} - {*new}), sorted({*new} - {*old})
        for side, value in ((entry, old), (guard, new)):
            # A class that one side lacks is left out there. A parent of null is a root's.
            if value is not None or path == ["parent"]:
                for key in path[:-1]:
                    side = side.setdefault(key, {})
                side[path[-1]] = value
        entry["only_if"] = guard
