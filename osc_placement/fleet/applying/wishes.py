"""Lays a file's entries over what is stored: a key that is left out leaves things as they are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from osc_placement.api import Consumer
from osc_placement.api.models import Amounts
from osc_placement.fleet.applying.layout import Layout
from osc_placement.fleet.changes.parts import Inventories, amended
from osc_placement.fleet.changes.plan import Kind
from osc_placement.fleet.snapshots import widening
from osc_placement.fleet.snapshots.document import KEEP, ConsumerEntry, Document
from osc_placement.fleet.snapshots.syntax import Place


@dataclass(frozen=True)
class Options:
    #: Whether consumers are written too.
    allocations: bool = False
    #: Whether what the file lacks is deleted.
    prune: bool = False


@dataclass(frozen=True, slots=True)
class ConsumerWish:
    """A consumer's entry, with its providers by UUID."""

    entry: ConsumerEntry
    place: Place
    allocations: Mapping[str, Amounts] | None
    only_if_holding: Mapping[str, Amounts] | None

    def applied_to(self, now: Consumer) -> Consumer:
        entry = self.entry
        allocations = now.allocations if self.allocations is None else self.allocations
        if not (allocations or now.allocations):
            return now
        return Consumer(
            now.uuid,
            allocations,
            project_id=entry.project_id or now.project_id,
            user_id=entry.user_id or now.user_id,
            consumer_type=now.consumer_type if entry.type is KEEP else entry.type,
            generation=now.generation,
        )


def consumer_wishes(layout: Layout) -> list[ConsumerWish]:
    wishes = []
    for index, entry in enumerate(layout.document.consumers or ()):
        place, held, guard = ("consumers", index), entry.allocations, entry.only_if_holding
        # A provider that has gone since a repair must not stop the rest of its undo.
        lenient = guard is not None
        held = held and layout.by_uuid(held, (*place, "allocations"), lenient=lenient)
        guard = guard and layout.by_uuid(guard, (*place, "only_if_holding"), lenient=True)
        wishes.append(ConsumerWish(entry, place, held, guard))
    return wishes


def wanted_inventories(layout: Layout, uuid: str, now: Inventories) -> Inventories:
    listed = layout.listed.get(uuid)
    if listed is None or listed.entry.inventories is None:
        return now
    wanted = {}
    for name, fields in listed.entry.inventories.items():
        place = (*listed.place, "inventories", name)
        if name not in now and "total" not in fields:
            raise layout.refusal(
                place, f"{layout.name(uuid)} has no {name} yet, so it needs a total"
            )
        wanted[name] = amended(now.get(name), fields)
        if wanted[name] != now.get(name) and (fault := wanted[name].fault()):
            raise layout.refusal(place, fault)
    return wanted


def mentioned_names(document: Document) -> Iterator[tuple[Kind, str, Place]]:
    """Each trait and class that the file defines or gives a provider, and where."""
    for name in sorted(document.resource_classes or ()):
        yield Kind.RESOURCE_CLASS, name, ("resource_classes",)
    for name in sorted(document.traits or ()):
        if not widening.is_record(name):
            yield Kind.TRAIT, name, ("traits",)
    for index, entry in enumerate(document.providers or ()):
        for name in entry.inventories or ():
            yield Kind.RESOURCE_CLASS, name, ("providers", index, "inventories", name)
        for name in sorted(entry.traits or ()):
            yield Kind.TRAIT, name, ("providers", index, "traits")
