"""Holds an undo file against a cloud, and keeps the parts that can still be reverted."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from osc_placement.api import Provider
from osc_placement.api.identifiers import as_uuid, canonical
from osc_placement.changes.apply.wanted import CHANGED_SINCE, reverted_inventories
from osc_placement.changes.parts import AGGREGATES, INVENTORIES, TRAITS
from osc_placement.changes.plan import Change, Skip, Subject, Task
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.inventories import amended
from osc_placement.snapshots.document import KEEP, Document, ProviderEntry

_PARTS = (TRAITS.key, AGGREGATES.key, INVENTORIES.key)


class Undoing:
    """Sorts an undo file into ``document``, which is left to do, and ``skipped``, which is not.

    ``cloud`` has the state of each provider that the file mentions. It has the file's consumers
    only if they are to be written.
    """

    def __init__(self, undo: Document, cloud: Cloud) -> None:
        self._now, self._states = cloud.topology, cloud.states
        self.skipped: list[Task] = []
        # What is still to be done, by UUID. Only a file that was edited by hand lacks one.
        self._restored: dict[str, ProviderEntry] = {}
        self._edited: dict[str, ProviderEntry] = {}
        self._names: dict[str, str] = {}
        self._parents: dict[str, str | None] = {}
        #: The providers that the command created, and that can go again.
        self.doomed: dict[str, ProviderEntry] = {}
        #: Those that it deleted, and that someone else has made anew.
        self._returned: set[str] = set()
        self._reverting = {
            entry.uuid: entry.allocations or {}
            for entry in undo.consumers or ()
            if entry.uuid in cloud.consumers and entry.may_write(cloud.consumers[entry.uuid])
        }
        for entry in undo.providers or ():
            self._sort(entry)
        # Each part that is given up may rule out another, as when a provider keeps its name.
        while self._drop_names() | self._drop_parents() | self._drop_claims() | self._spare():
            pass
        edited = [self._settled(uuid, entry) for uuid, entry in self._edited.items()]
        self.document = replace(undo, providers=[*self._restored.values(), *edited])

    def _skip(self, entry: ProviderEntry, why: str, *changes: Change) -> None:
        now = self._now.get(entry.uuid or "")
        name = now.name if now else entry.name or entry.uuid or ""
        self.skipped.append(Task(Subject.PROVIDER, name, changes, entry.uuid, error=Skip(why)))

    def _sort(self, entry: ProviderEntry) -> None:
        guard, state = entry.only_if, self._states.get(entry.uuid or "")
        if guard is None:
            self._sort_deleted(entry, state)
        elif entry.delete:
            if state and _is_as_made(state, guard):
                self.doomed[state.provider.uuid] = entry
            elif state:
                self._skip(entry, CHANGED_SINCE, Change(None, entry.name, None))
        elif state:
            self._sort_edited(entry, guard, state.provider)
        else:
            self._skip(entry, "it is gone", *(Change(k, None, None) for k in _touched(entry)))

    def _sort_deleted(self, entry: ProviderEntry, state: ProviderState | None) -> None:
        """A provider that exists again is someone else's work, and is never changed."""
        if state is None or state.provider.name == restoring_name(state.provider.uuid):
            self._restored[entry.uuid or entry.name or ""] = entry
        elif state.provider.name == parking_name(state.provider.uuid):
            # The command took its name away, and then failed to delete it.
            guard = ProviderEntry(state.provider.name, None, KEEP, None, None, None)
            named = replace(guard, name=entry.name, uuid=entry.uuid, index=entry.index)
            self._sort_edited(replace(named, only_if=guard), guard, state.provider)
        elif changes := list(_differences(state, entry)):
            self._returned.add(state.provider.uuid)
            self._skip(entry, "it exists again, and was left as it is", *changes)

    def _sort_edited(self, entry: ProviderEntry, guard: ProviderEntry, now: Provider) -> None:
        self._edited[now.uuid] = entry
        if guard.name is not None and entry.name is not None and entry.name != now.name:
            if now.name in (guard.name, parking_name(now.uuid)):
                self._names[now.uuid] = entry.name
            else:
                self._skip(entry, CHANGED_SINCE, Change("name", now.name, entry.name))
        if guard.parent is not KEEP and entry.parent is not KEEP:
            self._parents[now.uuid] = entry.parent
            if entry.parent == now.parent_uuid:
                del self._parents[now.uuid]
            elif guard.parent != now.parent_uuid:
                self._keep_parent(now.uuid, CHANGED_SINCE)

    def _keep_parent(self, uuid: str, why: str) -> None:
        ends = self._now[uuid].parent_uuid, self._parents.pop(uuid)
        old, new = (end and self._now.name_of(end) for end in ends)
        self._skip(self._edited[uuid], why, Change("parent", old, new))

    def _leave_deleted(self, key: str, why: str) -> None:
        entry = self._restored.pop(key)
        self._skip(entry, why, Change(None, None, entry.name))

    def _drop_names(self) -> bool:
        holders = {
            provider.name: uuid
            for uuid, provider in self._now.items()
            if uuid not in self.doomed and uuid not in self._names
        }
        count = len(self.skipped)
        for uuid, name in list(self._names.items()):
            if holder := holders.get(name):
                change = Change("name", self._now[uuid].name, self._names.pop(uuid))
                self._skip(self._edited[uuid], f"provider {holder} has that name now", change)
        for key, entry in list(self._restored.items()):
            if holder := holders.get(entry.name or ""):
                self._leave_deleted(key, f"provider {holder} has its name now")
        return len(self.skipped) > count

    def _drop_parents(self) -> bool:
        staying = [found for uuid, found in self._now.items() if uuid not in self.doomed]
        known = {None, KEEP, *(found.uuid for found in staying), *self._restored}
        names = {found.name for found in staying} | {e.name for e in self._restored.values()}
        names = {name for name in names if name and not as_uuid(name)}
        count = len(self.skipped)
        for key, entry in list(self._restored.items()):
            if entry.parent in self._returned and key not in self._now:
                self._leave_deleted(key, "its parent exists again, and was left as it is")
            elif entry.parent not in known and entry.parent not in names:
                self._leave_deleted(key, "its parent is gone")
        for uuid, parent in list(self._parents.items()):
            if parent not in known:
                self._keep_parent(uuid, "that parent is gone")
            elif uuid in self._ancestors(uuid):
                self._keep_parent(uuid, "that parent is below it now")
        return len(self.skipped) > count

    def _parent_after(self, uuid: str) -> str | None:
        if uuid in self._now:
            return self._parents.get(uuid, self._now[uuid].parent_uuid)
        parent = self._restored[uuid].parent if uuid in self._restored else None
        return None if parent is KEEP else parent

    def _ancestors(self, uuid: str) -> set[str]:
        found: set[str] = set()
        while (parent := self._parent_after(uuid)) and parent not in found:
            found.add(uuid := parent)
        return found

    def _drop_claims(self) -> bool:
        """A consumer stays where it is if its old place is gone. ``ConsumerPlan`` says so."""
        stuck = [
            consumer
            for consumer, held in self._reverting.items()
            if any(amounts.keys() - self._classes_after(uuid) for uuid, amounts in held.items())
        ]
        for consumer in stuck:
            del self._reverting[consumer]
        return bool(stuck)

    def _classes_after(self, uuid: str) -> Collection[str]:
        if uuid in self._restored:
            return self._restored[uuid].inventories or ()
        now = self._states[uuid].inventories if uuid in self._states else {}
        return reverted_inventories(self._edited[uuid], now)[0] if uuid in self._edited else now

    def _spare(self) -> bool:
        parents = {self._parent_after(uuid) for uuid in self._now if uuid not in self.doomed}
        count = len(self.skipped)
        for uuid, entry in list(self.doomed.items()):
            state = self._states[uuid]
            in_use = any(self._stays_in_use(state, name) for name in state.inventories)
            if in_use or uuid in parents:
                why = "it is in use" if in_use else "it has a child that stays"
                self._skip(self.doomed.pop(uuid), why, Change(None, entry.name, None))
        return len(self.skipped) > count

    def _stays_in_use(self, state: ProviderState, resource_class: str) -> bool:
        for consumer, share in state.shares.items():
            reverted = self._reverting.get(canonical(consumer))
            held = share.resources if reverted is None else reverted.get(state.provider.uuid, {})
            if resource_class in held:
                return True
        return False

    def _settled(self, uuid: str, entry: ProviderEntry) -> ProviderEntry:
        """The entry of a provider that was edited, without what must be left as it is."""
        guard, state = entry.only_if, self._states[uuid]
        assert guard is not None
        written = dict(guard.inventories or {})
        for added in written.keys() & state.inventories.keys() - {*(entry.inventories or ())}:
            if self._stays_in_use(state, added):
                change = Change(f"inventories.{added}", written.pop(added), None)
                self._skip(entry, "it is in use", change)
        entry = replace(
            entry,
            name=self._names.get(uuid),
            parent=self._parents.get(uuid, KEEP),
            only_if=replace(guard, inventories=written),
        )
        if overtaken := reverted_inventories(entry, state.inventories)[1]:
            self._skip(entry, CHANGED_SINCE, *overtaken)
        return entry


def _touched(entry: ProviderEntry) -> list[str]:
    """The keys that the command wrote to."""
    guard = entry.only_if or entry
    keys = []
    if guard.name is not None:
        keys.append("name")
    if guard.parent is not KEEP:
        keys.append("parent")
    return keys + [key for key in _PARTS if getattr(entry, key) or getattr(guard, key)]


def _is_as_made(state: ProviderState, made: ProviderEntry) -> bool:
    """A command that failed or was killed may have left a part empty, or the name parked."""
    ignored = {key for key in _PARTS if not getattr(state, key)}
    if state.provider.name == parking_name(state.provider.uuid):
        ignored.add("name")
    return all((c.field or "").partition(".")[0] in ignored for c in _differences(state, made))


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


def parking_name(uuid: str) -> str:
    """What a provider is called between giving its name up and getting its next."""
    return f"renaming-{uuid}"


def restoring_name(uuid: str) -> str:
    """What a provider is called until an undo has put all of it back.

    That tells an undo that was cut short from a provider that someone else has made anew.
    """
    return f"restoring-{uuid}"
