"""Plans each provider's traits, aggregates and inventories."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from osc_placement.api import Client, Edit, PlacementError
from osc_placement.api.errors import Gone
from osc_placement.changes.apply.wanted import (
    CHANGED_SINCE,
    reverted_inventories,
    wanted_inventories,
)
from osc_placement.changes.parts import INVENTORIES, ProviderPart, ProviderWriter
from osc_placement.changes.plan import Change, Overtaken, Plan, Skip, Step, Task
from osc_placement.model.inventories import InventoryMap
from osc_placement.model.phrases import some_of
from osc_placement.model.widening import Widening, narrowed, roomy
from osc_placement.snapshots.overlay import Overlay


@dataclass
class ClassLoad:
    """What the consumers that will be written ask of one class on one provider."""

    #: The highest usage that any order of those writes can reach.
    peak: int
    amounts: set[int] = field(default_factory=set)


def fence(uuid: str, leftovers: Sequence[Widening], api: Client) -> None:
    """Raise the provider's generation, so that a widening write that is still under way fails."""
    with contextlib.suppress(Gone):
        api.inventories.edit(uuid, lambda now: narrowed(now, leftovers), write_unchanged=True)


def set_step(
    task: Task,
    writer: ProviderWriter,
    part: ProviderPart[frozenset[str]],
    planned: Edit[frozenset[str]],
    change: Callable[[frozenset[str]], frozenset[str]],
    needs: Sequence[Step],
) -> Step:
    def write(api: Client) -> list[Change] | None:
        done = writer.edit(api, part, planned, change)
        if done.after != (wanted := change(done.before)):
            odd = some_of(done.after - wanted)
            raise PlacementError(f"The service stored {odd} instead: its database ignores case.")
        return None if task.is_creation else part.compare(done.before, done.after)

    return Step(task, write, needs)


class InventoryWork:
    """One provider's way to its wanted inventories, around the writes of its consumers.

    Before those it gets its new classes and any room that they need. After them that room is
    taken back, and the classes that they have left go. /reshaper would do it in one write, but
    an admin may not use it, and it would refuse an over-full provider.
    """

    def __init__(
        self,
        overlay: Overlay,
        writer: ProviderWriter,
        now: InventoryMap,
        leftovers: Sequence[Widening],
        *,
        merge: bool,
    ) -> None:
        self._overlay, self._writer, self._merge = overlay, writer, merge
        self._now, self._leftovers = now, leftovers
        self.final = self._wanted(now)
        self.widenings: dict[str, Widening] = {}
        self._lingering: set[str] = set()
        #: Whether the widening write got no answer, and so may land at any time.
        self._is_unsettled = False

    def allow_for(self, demands: Mapping[str, ClassLoad], in_use: Iterable[str]) -> None:
        self._lingering = {name for name in in_use if name not in self.final}
        for name, demand in demands.items():
            real = self.final[name]
            if (wide := roomy(real, demand.peak, demand.amounts)) != real:
                self.widenings[name] = Widening.of(self._writer.uuid, name, real, wide)

    @property
    def changes(self) -> list[Change]:
        return self._compare(self._now, self.final)

    def opening(self, plan: Plan, task: Task, needs: Sequence[Step]) -> Step:
        return Step(task, functools.partial(self._open, plan, task), needs)

    def narrowing(self, task: Task, opening: Step) -> Step | None:
        caveat = f"Its {', '.join(self.widenings)} inventory may be left widened; run apply again."
        return Step(task, self._narrow, tidies=opening, caveat=caveat) if self.widenings else None

    def closing(self, task: Task, opening: Step) -> Step | None:
        return Step(task, self._close, [opening]) if self._lingering else None

    def _wanted(self, now: InventoryMap) -> InventoryMap:
        real = narrowed(now, self._leftovers)
        return wanted_inventories(self._overlay, self._writer.uuid, real, self._merge)

    def _compare(self, old: InventoryMap, new: InventoryMap) -> list[Change]:
        changes = INVENTORIES.compare(old, new)
        if not self._leftovers:
            return changes
        # An undo must not widen again what an earlier run left behind.
        real = {c.field: c.old for c in INVENTORIES.compare(narrowed(old, self._leftovers), new)}
        return [replace(c, stored=Edit(real.get(c.field, c.new), c.new)) for c in changes]

    def _interim(self, now: InventoryMap) -> InventoryMap:
        interim = {name: now[name] for name in now if name in self._lingering}
        interim.update(self._wanted(now))
        for name, widening in self.widenings.items():
            if interim.get(name) not in (widening.real, widening.wide):
                raise Overtaken
            interim[name] = widening.wide
        return interim

    def _open(self, plan: Plan, task: Task, api: Client) -> list[Change] | None:
        for widening in self.widenings.values():
            api.traits.ensure(widening.record)
        planned = Edit(self._now, self._interim(self._now))
        try:
            before = self._writer.edit(api, INVENTORIES, planned, self._interim).before
        except PlacementError as error:
            self._is_unsettled = error.outcome_unknown
            raise
        known = {change.field for change in self._overtaken(self._now)}
        if late := [change for change in self._overtaken(before) if change.field not in known]:
            plan.add_task(replace(task, changes=late, error=Skip(CHANGED_SINCE)))
        return None if task.is_creation else self._compare(before, self._wanted(before))

    def _overtaken(self, now: InventoryMap) -> list[Change]:
        """What an undo must leave as it is."""
        listed = self._overlay.listed.get(self._writer.uuid)
        if not (listed and listed.only_if):
            return []
        return reverted_inventories(listed, narrowed(now, self._leftovers))[1]

    def _narrow(self, api: Client) -> None:
        widenings = self.widenings.values()
        with contextlib.suppress(Gone):
            edit = api.inventories.edit(self._writer.uuid, lambda now: narrowed(now, widenings))
            if self._is_unsettled and not edit.changed:
                raise PlacementError(
                    "The write that widens it may still land, so its record stays."
                )
        for widening in widenings:
            with contextlib.suppress(Gone):
                api.traits.delete(widening.record)

    def _close(self, api: Client) -> None:
        api.inventories.edit(
            self._writer.uuid,
            lambda now: {name: now[name] for name in now if name not in self._lingering},
        )
