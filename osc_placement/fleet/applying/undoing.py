"""Holds an undo file against the present, and keeps the parts that can still be reverted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from osc_placement.api import Consumer, Provider
from osc_placement.fleet.applying.guards import reverted_inventories
from osc_placement.fleet.changes.parts import AGGREGATES, INVENTORIES, TRAITS, amended
from osc_placement.fleet.changes.plan import Change, Kind, Skip, Task
from osc_placement.fleet.reading import ProviderState
from osc_placement.fleet.snapshots.document import KEEP, Document, ProviderEntry

CHANGED_SINCE = "it has changed since, and was left as it is"


class Undoing:
    """``document`` is what is left to do, and ``skipped`` says what is not, and why.

    ``states`` has each provider of the file that exists. ``consumers`` has each consumer of the
    file that holds something, and is empty if consumers are not to be written.
    """

    def __init__(
        self,
        undo: Document,
        providers: Sequence[Provider],
        states: Mapping[str, ProviderState],
        consumers: Mapping[str, Consumer],
    ) -> None:
        self._now = {provider.uuid: provider for provider in providers}
        self._states = states
        self._entries = {entry.uuid or "": entry for entry in undo.providers or () if entry.uuid}
        self._reverting = {
            entry.uuid: entry.allocations or {}
            for entry in undo.consumers or ()
            if entry.uuid in consumers
            and consumers[entry.uuid].allocations == entry.only_if_holding
        }
        self.skipped: list[Task] = []
        #: The UUIDs of the providers that the command created, and that can go again.
        self.doomed = self._find_doomed()
        self._holders = {
            provider.name: uuid
            for uuid, provider in self._now.items()
            if uuid not in self.doomed and not self._reverts(uuid, "name")
        }
        deleted = [entry for entry in undo.providers or () if entry.only_if is None]
        restored = self._restorable(deleted)
        self._future = {*self._now, *(entry.uuid for entry in restored)} - self.doomed
        edited = [found for entry in self._entries.values() if (found := self._settled(entry))]
        self.document = replace(undo, providers=[*restored, *edited])

    def _skip(self, entry: ProviderEntry, why: str, *changes: Change) -> None:
        now = self._now.get(entry.uuid or "")
        name = now.name if now else entry.name or entry.uuid or ""
        self.skipped.append(Task(Kind.PROVIDER, name, changes, entry.uuid, error=Skip(why)))

    def _restorable(self, deleted: Sequence[ProviderEntry]) -> list[ProviderEntry]:
        """A provider that exists again is someone else's work, and is never changed."""
        absent = {}
        for entry in deleted:
            creation = Change(None, None, entry.name)
            if state := self._states.get(entry.uuid or ""):
                if changes := list(_differences(state, entry)):
                    self._skip(entry, "it exists again, and was left as it is", *changes)
            elif holder := self._holders.get(entry.name or ""):
                self._skip(entry, f"provider {holder} has its name now", creation)
            else:
                absent[entry.uuid or entry.name] = entry
        known = {*self._now, *self._holders, None, KEEP} - self.doomed
        while orphans := [
            key
            for key, entry in absent.items()
            if entry.parent not in known
            and not any(entry.parent in (other.uuid, other.name) for other in absent.values())
        ]:
            for entry in map(absent.pop, orphans):
                self._skip(entry, "its parent is gone", Change(None, None, entry.name))
        return list(absent.values())

    def _find_doomed(self) -> set[str]:
        doomed: dict[str, ProviderEntry] = {}

        def spare(entry: ProviderEntry, why: str) -> None:
            self._skip(entry, why, Change(None, entry.name, None))

        for uuid, entry in self._entries.items():
            if entry.delete and entry.only_if and (state := self._states.get(uuid)):
                if any(_differences(state, entry.only_if)):
                    spare(entry, CHANGED_SINCE)
                elif any(self._stays_in_use(state, name) for name in state.inventories):
                    spare(entry, "it is in use")
                else:
                    doomed[uuid] = entry
        while parents := doomed.keys() & {
            child.parent_uuid
            for uuid, child in self._now.items()
            if uuid not in doomed and not self._reverts(uuid, "parent")
        }:
            for uuid in sorted(parents):
                spare(doomed.pop(uuid), "it has a child that stays")
        return set(doomed)

    def _reverts(self, uuid: str, key: str) -> bool:
        """Whether the command wrote this provider's name or parent, and that is still so."""
        entry, now = self._entries.get(uuid), self._now[uuid]
        if entry is None or entry.only_if is None or entry.delete:
            return False
        if key == "name":
            return entry.only_if.name == now.name
        return entry.only_if.parent == now.parent_uuid

    def _stays_in_use(self, state: ProviderState, resource_class: str) -> bool:
        for consumer, share in state.shares.items():
            reverted = self._reverting.get(consumer.lower())
            held = share.resources if reverted is None else reverted.get(state.provider.uuid, {})
            if resource_class in held:
                return True
        return False

    def _settled(self, entry: ProviderEntry) -> ProviderEntry | None:
        """The entry of a provider that was edited, without what must be left as it is."""
        guard, state = entry.only_if, self._states.get(entry.uuid or "")
        if guard is None or entry.delete:
            return None
        if state is None:
            self._skip(entry, "it is gone", Change(None, None, entry.name))
            return None
        now, name, parent = state.provider, entry.name, entry.parent
        if guard.name is None or name == now.name:
            name = None
        elif guard.name != now.name or name in self._holders:
            why = CHANGED_SINCE if guard.name != now.name else "another provider has that name now"
            self._skip(entry, why, Change("name", now.name, name))
            name = None
        if guard.parent is KEEP or parent in (KEEP, now.parent_uuid):
            parent = KEEP
        elif guard.parent != now.parent_uuid or (parent and parent not in self._future):
            why = CHANGED_SINCE if guard.parent != now.parent_uuid else "that parent is gone"
            self._skip(entry, why, Change("parent", now.parent_uuid, parent))
            parent = KEEP
        written = dict(guard.inventories or {})
        for added in written.keys() & state.inventories.keys() - {*(entry.inventories or ())}:
            if self._stays_in_use(state, added):
                change = Change(f"inventories.{added}", written.pop(added), None)
                self._skip(entry, "it is in use", change)
        entry = replace(
            entry, name=name, parent=parent, only_if=replace(guard, inventories=written)
        )
        if overtaken := reverted_inventories(entry, state.inventories)[1]:
            self._skip(entry, CHANGED_SINCE, *overtaken)
        return entry


def _differences(state: ProviderState, entry: ProviderEntry) -> Iterator[Change]:
    now = state.provider
    if entry.name not in (None, now.name):
        yield Change("name", now.name, entry.name)
    if entry.parent not in (KEEP, now.parent_uuid):
        yield Change("parent", now.parent_uuid, entry.parent)
    if entry.traits is not None:
        yield from TRAITS.compare(state.traits, entry.traits)
    if entry.aggregates is not None:
        yield from AGGREGATES.compare(state.aggregates, entry.aggregates)
    if entry.inventories is not None:
        stated = {
            name: amended(state.inventories.get(name), fields)
            for name, fields in entry.inventories.items()
            if "total" in fields or name in state.inventories
        }
        yield from INVENTORIES.compare(state.inventories, stated)
