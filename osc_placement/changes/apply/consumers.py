"""Plans the writes of consumers, and adds up what those ask of each provider."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from osc_placement.api import Client, Consumer, Edit, PlacementError, Since, Version
from osc_placement.api.models import Amounts
from osc_placement.changes.apply.inventories import ClassLoad
from osc_placement.changes.apply.wanted import CHANGED_SINCE, Options
from osc_placement.changes.consumers import compare_consumers, edit_consumer
from osc_placement.changes.plan import Change, Overtaken, PartlyDone, Skip, Subject, Task
from osc_placement.model.cloud import Cloud
from osc_placement.model.inventories import InventoryMap
from osc_placement.model.remedy import ours
from osc_placement.snapshots.document import ConsumerEntry
from osc_placement.snapshots.overlay import Overlay


@dataclass(frozen=True, slots=True)
class ConsumerWrite:
    """The write of one consumer, as a step of a plan."""

    overlay: Overlay
    planned: Edit[Consumer]
    #: None for one that is pruned.
    entry: ConsumerEntry | None
    merge: bool

    def __call__(self, api: Client) -> list[Change]:
        old, new = self.planned.before, self.planned.after
        if _loses_type(self.planned):
            # The service keeps a type for as long as the consumer exists.
            try:
                edit_consumer(api, Edit(old, _emptied(old)), self._unless_changed)
            except PlacementError as error:
                if not error.outcome_unknown:
                    raise
                cause = "may be lost: deleting it, to drop its type, got no clear answer"
                raise self._loss(cause, error) from error
            self._write_anew(api)
            return self.compare(self.planned)
        redo = self._redo if new.allocations else self._unless_changed
        return self.compare(edit_consumer(api, self.planned, redo))

    def compare(self, edit: Edit[Consumer]) -> list[Change]:
        return compare_consumers(edit.before, edit.after, self.overlay.name)

    def _write_anew(self, api: Client) -> None:
        new = dataclasses.replace(self.planned.after, generation=None)

        def redo(now: Consumer) -> Consumer:
            if now.allocations and self.compare(Edit(now, new)):
                raise Overtaken
            return dataclasses.replace(new, generation=now.generation)

        try:
            edit_consumer(api, Edit(Consumer(new.uuid, {}), new), redo)
        except Overtaken:
            raise
        except PlacementError as error:
            cause = "is lost: it was deleted to drop its type, and writing it anew failed"
            raise self._loss(cause, error) from error

    def _loss(self, cause: str, error: PlacementError) -> PartlyDone:
        new = self.planned.after
        shares = (f"rp={uuid},{_pairs(held)}" for uuid, held in new.allocations.items())
        words = [word for share in shares for word in ("--allocation", share)]
        words += [f"--project-id={new.project_id}", f"--user-id={new.user_id}"]
        # An undo would take the loss for another writer's work.
        again = "" if self.overlay.document.is_guarded else "run the same apply again, or "
        advice = f"To restore it, {again}make room and run"
        remedy = ours("resource provider allocation set", new.uuid, *words, advice=advice)
        return PartlyDone(f"Its claim {cause}: {str(error).rstrip('. ')}.", remedy)

    def _redo(self, now: Consumer) -> Consumer:
        assert self.entry is not None
        wanted = _guarded(self.entry, now, self.merge)
        if not (wanted.project_id and wanted.user_id) or _loses_type(Edit(now, wanted)):
            raise Overtaken
        return wanted

    def _unless_changed(self, now: Consumer) -> Consumer:
        """Only what the plan showed is deleted."""
        if now.allocations and self.compare(Edit(self.planned.before, now)):
            raise Overtaken
        return _emptied(now)


class ConsumerPlan:
    """The writes of a file's consumers. ``inventories`` are the final ones, by provider."""

    def __init__(
        self,
        overlay: Overlay,
        cloud: Cloud,
        inventories: Mapping[str, InventoryMap],
        options: Options,
        version: Version,
    ) -> None:
        self._overlay, self._cloud, self._inventories = overlay, cloud, inventories
        self._merge, self._version = options.merge, version
        #: Each consumer that differs, with its write unless it is skipped.
        self.tasks: dict[Task, ConsumerWrite | None] = {}
        self.obstacles: list[str] = []
        #: What each provider will hold in the end.
        self.usage: dict[str, Counter[str]] = defaultdict(Counter)
        self.usage.update({uuid: Counter(state.usage) for uuid, state in cloud.states.items()})
        #: By provider and class.
        self.demands: dict[str, dict[str, ClassLoad]] = defaultdict(dict)
        if options.allocations:
            self._plan(options)

    def _plan(self, options: Options) -> None:
        prune = options.prune and self._overlay.document.consumers is not None
        unlisted = dict(self._cloud.consumers)
        for entry in self._overlay.consumers():
            uuid = entry.uuid
            self._add_entry(entry, unlisted.pop(uuid) if uuid in unlisted else Consumer(uuid, {}))
        if prune:
            for uuid, now in sorted(unlisted.items()):
                self._add(uuid, Edit(now, _emptied(now)), None)
        edits = [write.planned for write in self.tasks.values() if write]
        # Deletions run first, so the room that they free can be counted on.
        for edit in edits:
            if not edit.after.allocations:
                self._count(edit)
        rewrites = [edit for edit in edits if edit.after.allocations]
        for edit in rewrites:
            self._demand(edit)
        for edit in rewrites:
            self._count(edit)

    def _add_entry(self, entry: ConsumerEntry, now: Consumer) -> None:
        edit = Edit(now, entry.applied_to(now, merge=self._merge))
        if not now.allocations and entry.allocations is None:
            raise self._overlay.refusal(
                entry.place, "this consumer is new, so it needs allocations"
            )
        if not edit.changed:
            return
        try:
            _guarded(entry, now, self._merge)
            self._check(entry, edit)
        except Skip as skip:
            changes = compare_consumers(now, edit.after, self._overlay.name)
            self.tasks[Task(Subject.CONSUMER, entry.uuid, changes, error=skip)] = None
        else:
            self._add(entry.uuid, edit, entry)

    def _add(self, uuid: str, edit: Edit[Consumer], entry: ConsumerEntry | None) -> None:
        write = ConsumerWrite(self._overlay, edit, entry, self._merge)
        self.tasks[Task(Subject.CONSUMER, uuid, write.compare(edit))] = write

    def _check(self, entry: ConsumerEntry, edit: Edit[Consumer]) -> None:
        wanted, overlay = edit.after, self._overlay
        if not wanted.allocations:
            return
        if not (wanted.project_id and wanted.user_id):
            why = "this consumer is new, so it needs a project_id and a user_id"
            raise overlay.refusal(entry.place, why)
        for uuid, amounts in wanted.allocations.items():
            if lacking := sorted(amounts.keys() - self._inventories.get(uuid, {}).keys()):
                why = f"provider {overlay.name(uuid)} has no {lacking[0]} inventory"
                if entry.only_if_holding is not None:
                    raise Skip(why if uuid in overlay.final else f"provider {uuid} is gone")
                raise overlay.refusal((*entry.place, "allocations"), why)
        if wanted.consumer_type and self._version < Since.CONSUMER_TYPES:
            self.obstacles.append(
                f"the type of consumer {entry.uuid} requires at least version "
                f"{Since.CONSUMER_TYPES}, and {self._version} is in use"
            )
        whole = entry.project_id and entry.user_id and entry.allocations
        if _loses_type(edit) and not whole:
            self.obstacles.append(
                f"consumer {entry.uuid} can lose its type only by being written anew, "
                "so the file must give its project_id, user_id and allocations"
            )

    def _demand(self, edit: Edit[Consumer]) -> None:
        for uuid, amounts in edit.after.allocations.items():
            for name, amount in amounts.items():
                demand = self.demands[uuid].setdefault(name, ClassLoad(self.usage[uuid][name]))
                demand.peak += max(0, amount - edit.before.allocations.get(uuid, {}).get(name, 0))
                demand.peak = max(demand.peak, amount)
                demand.amounts.add(amount)

    def _count(self, edit: Edit[Consumer]) -> None:
        for uuid, amounts in edit.before.allocations.items():
            self.usage[uuid].subtract(amounts)
        for uuid, amounts in edit.after.allocations.items():
            self.usage[uuid].update(amounts)


def _loses_type(edit: Edit[Consumer]) -> bool:
    after = edit.after
    return bool(edit.before.consumer_type and after.allocations and not after.consumer_type)


def _guarded(entry: ConsumerEntry, now: Consumer, merge: bool) -> Consumer:
    wanted = entry.applied_to(now, merge=merge)
    if wanted != now and not entry.may_write(now):
        raise Skip(CHANGED_SINCE)
    return wanted


def _pairs(amounts: Amounts) -> str:
    return ",".join(f"{name}={amount}" for name, amount in amounts.items())


def _emptied(consumer: Consumer) -> Consumer:
    return dataclasses.replace(consumer, allocations={})
