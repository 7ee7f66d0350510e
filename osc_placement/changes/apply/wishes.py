"""Lays a file's entries over what is stored: a key that is left out leaves things as they are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from osc_placement.api import Consumer
from osc_placement.api.models import Amounts
from osc_placement.changes.apply.guards import reverted_inventories, reverted_set
from osc_placement.changes.parts import Inventories, amended
from osc_placement.changes.plan import Kind
from osc_placement.model import widening
from osc_placement.model.phrases import suggestion
from osc_placement.snapshots.document import KEEP, ConsumerEntry, Document
from osc_placement.snapshots.resolving import Layout
from osc_placement.snapshots.syntax import Place


@dataclass(frozen=True)
class Options:
    #: Whether consumers are written too.
    allocations: bool = False
    #: Whether what the file lacks is deleted.
    prune: bool = False
    #: Whether a set in the file adds to the stored one, instead of replacing it.
    merge: bool = False


@dataclass(frozen=True, slots=True)
class ConsumerWish:
    """A consumer's entry, with its providers by UUID."""

    entry: ConsumerEntry
    place: Place
    allocations: Mapping[str, Amounts] | None
    only_if_holding: Mapping[str, Amounts] | None
    merge: bool = False

    def applied_to(self, now: Consumer) -> Consumer:
        allocations = now.allocations if self.allocations is None else self.allocations
        if self.merge:
            stated = {u: {**now.allocations.get(u, {}), **held} for u, held in allocations.items()}
            allocations = {**now.allocations, **stated}
        if not (allocations or now.allocations):
            return now
        wanted = with_owner(self.entry, replace(now, allocations=allocations))
        if self.merge and not wanted.consumer_type:
            return replace(wanted, consumer_type=now.consumer_type)
        return wanted

    def may_write(self, now: Consumer) -> bool:
        """An undo may only where the consumer is as its command left it."""
        if self.only_if_holding is None:
            return True
        # The owner is the one that the command wrote or, where it wrote none, the one before it.
        left = with_owner(self.entry, now)
        left = with_owner(self.entry.only_if, left) if self.entry.only_if else left
        return now.allocations == self.only_if_holding and (not now.allocations or left == now)


def with_owner(entry: ConsumerEntry, consumer: Consumer) -> Consumer:
    """With the project, user and type that the entry states."""
    return Consumer(
        consumer.uuid,
        consumer.allocations,
        project_id=entry.project_id or consumer.project_id,
        user_id=entry.user_id or consumer.user_id,
        consumer_type=consumer.consumer_type if entry.type is KEEP else entry.type,
        generation=consumer.generation,
    )


def consumer_wishes(layout: Layout, *, merge: bool = False) -> list[ConsumerWish]:
    wishes = []
    for index, entry in enumerate(layout.document.consumers or ()):
        place, held, guard = ("consumers", index), entry.allocations, entry.only_if_holding
        # A provider that has gone since a repair must not stop the rest of its undo.
        lenient = guard is not None
        held = held and layout.by_uuid(held, (*place, "allocations"), lenient=lenient)
        guard = guard and layout.by_uuid(guard, (*place, "only_if_holding"), lenient=True)
        wishes.append(ConsumerWish(entry, place, held, guard, merge))
    return wishes


def wanted_set(
    layout: Layout, uuid: str, key: str, now: frozenset[str], *, merge: bool = False
) -> frozenset[str]:
    """``key`` is "traits" or "aggregates"."""
    listed = layout.listed.get(uuid)
    if listed and listed.entry.only_if:
        return reverted_set(listed.entry, key, now)
    stated: frozenset[str] | None = getattr(listed.entry, key) if listed else None
    if stated is None:
        return now
    return now | stated if merge else stated


def wanted_inventories(
    layout: Layout, uuid: str, now: Inventories, *, merge: bool = False
) -> Inventories:
    listed = layout.listed.get(uuid)
    if listed and listed.entry.only_if:
        return reverted_inventories(listed.entry, now)[0]
    if listed is None or listed.entry.inventories is None:
        return now
    wanted = dict(now) if merge else {}
    for name, fields in listed.entry.inventories.items():
        place = (*listed.place, "inventories", name)
        if name not in now and "total" not in fields:
            why = f"{layout.name(uuid)} has no {name} yet, so it needs a total"
            if uuid not in layout.now and listed.entry.uuid is None:
                hint = suggestion(layout.name(uuid), [found.name for found in layout.now.values()])
                why += f"; no provider has that name{hint}"
            raise layout.refusal(place, why)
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
    for entry in document.providers or ():
        for name in entry.inventories or ():
            yield Kind.RESOURCE_CLASS, name, (*entry.place, "inventories", name)
        for name in sorted(entry.traits or ()):
            yield Kind.TRAIT, name, (*entry.place, "traits")
