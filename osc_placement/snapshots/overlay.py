"""Lays a file over a cloud's providers, or over none to load it as a ``Cloud``."""

import uuid as uuids
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from osc_placement.api import Consumer, InvalidInput, Provider
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.models import Amounts
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.inventories import InventoryMap, amended
from osc_placement.model.phrases import suggestion
from osc_placement.model.topology import Claim, Topology
from osc_placement.snapshots import Place
from osc_placement.snapshots.document import KEEP, ConsumerEntry, Document, ProviderEntry


class Overlay:
    """Which provider each entry of a file means, by UUID, and the trees that will result.

    A new one without a UUID gets that of its namesake in ``known_uuids``, or a random one.
    ``doomed`` are the providers to delete, where there is no pruning.
    """

    def __init__(
        self,
        document: Document,
        now: Topology,
        *,
        prune: bool = False,
        doomed: Collection[str] = (),
        known_uuids: Mapping[str, str] | None = None,
    ) -> None:
        self.document, self.now = document, now
        self.listed = self._match(known_uuids or {})
        if prune and document.providers is not None:
            doomed = now.keys() - self.listed.keys()
        self.doomed = Topology(provider for uuid, provider in now.items() if uuid in doomed)
        others = [p for uuid, p in now.items() if uuid not in doomed and uuid not in self.listed]
        # The file's own names come last, and so win a clash until that is reported.
        #: The providers as they will be. Parents go by those names, so they are found second.
        self.final = Topology([*others, *map(self._named, self.listed)])
        self.final = Topology([*others, *map(self._with_parent, self.listed)])
        self._refuse_cycles()

    def name(self, uuid: str) -> str:
        """What to call a provider in a report."""
        # One that is pruned may have given its name to another.
        is_past = uuid not in self.final and self.now.name_of(uuid) not in self.final.by_name
        return (self.now if is_past else self.final).name_of(uuid)

    def refusal(self, place: Place, why: str) -> InvalidInput:
        return self.document.text.refusal(place, why)

    def inventories(self, uuid: str, now: InventoryMap, *, merge: bool = False) -> InventoryMap:
        """The provider's inventories with the fields that the file states."""
        entry = self.listed.get(uuid)
        if entry is None or entry.inventories is None:
            return now
        wanted = dict(now) if merge else {}
        for name, fields in entry.inventories.items():
            place = (*entry.place, "inventories", name)
            if name not in now and "total" not in fields:
                why = f"{self.name(uuid)} has no {name} yet, so it needs a total"
                if uuid not in self.now and entry.uuid is None:
                    hint = suggestion(self.name(uuid), self.now.by_name)
                    why += f"; no provider has that name{hint}"
                raise self.refusal(place, why)
            wanted[name] = amended(now.get(name), fields)
            if wanted[name] != now.get(name) and (fault := wanted[name].fault()):
                raise self.refusal(place, fault)
        return wanted

    def consumers(self) -> Iterator[ConsumerEntry]:
        """The file's consumers, with their providers by UUID."""
        for entry in self.document.consumers or ():
            held, guard = entry.allocations, entry.only_if_holding
            # A provider that has gone since a repair must not stop the rest of its undo.
            lenient = guard is not None
            held = held and self._by_uuid(held, (*entry.place, "allocations"), lenient=lenient)
            guard = guard and self._by_uuid(guard, (*entry.place, "only_if_holding"), lenient=True)
            is_same = held is entry.allocations and guard is entry.only_if_holding
            yield entry if is_same else replace(entry, allocations=held, only_if_holding=guard)

    def _find(self, name_or_uuid: str, place: Place) -> str:
        """A UUID outranks a name that looks like one. Names are those after the apply."""
        uuid = name_or_uuid if name_or_uuid in self.final else as_uuid(name_or_uuid) or ""
        if found := self.final.get(uuid) or self.final.by_name.get(name_or_uuid):
            return found.uuid
        if uuid in self.doomed or name_or_uuid in self.doomed.by_name:
            why = f"provider {name_or_uuid!r} is not in the file, so --prune would delete it"
        else:
            hint = "" if uuid else suggestion(name_or_uuid, self.final.by_name)
            why = f"no provider has the name or UUID {name_or_uuid!r}{hint}"
        raise self.refusal(place, why)

    def _by_uuid(self, held: Claim, place: Place, *, lenient: bool) -> Claim:
        """With ``lenient``, the UUID of no provider passes."""
        if all(key in self.final for key in held):
            return held
        found: dict[str, Amounts] = {}
        for key, amounts in held.items():
            # An undo file gives UUIDs, also of providers that go or are gone.
            is_name = key in self.final.by_name and not self.document.is_undo
            spelled = as_uuid(key) if lenient and not is_name else None
            uuid = spelled or self._find(key, (*place, key))
            if uuid in found:
                raise self.refusal((*place, key), f"provider {self.name(uuid)!r} is repeated")
            found[uuid] = amounts
        return found

    def _match(self, known_uuids: Mapping[str, str]) -> dict[str, ProviderEntry]:
        entries = self.document.providers or ()
        claimed = {entry.uuid for entry in entries}
        by_name = {**known_uuids, **{p.name: uuid for uuid, p in self.now.items()}}
        listed = {}
        for entry in entries:
            uuid = entry.uuid
            if uuid is None:
                uuid = by_name.get(entry.name or "")
                uuid = str(uuids.uuid4()) if uuid is None or uuid in claimed else uuid
            listed[uuid] = entry
        return listed

    def _named(self, uuid: str) -> Provider:
        entry = self.listed[uuid]
        if uuid in self.now:
            return (
                self.now[uuid] if entry.name is None else replace(self.now[uuid], name=entry.name)
            )
        if entry.name is None:
            raise self.refusal(entry.place, f"no provider has the UUID {uuid}, so it needs a name")
        if not entry.name and entry.uuid is None:
            raise self.refusal(entry.place, "a new provider with an empty name needs a uuid")
        return Provider(uuid, entry.name, generation=0)

    def _with_parent(self, uuid: str) -> Provider:
        entry = self.listed[uuid]
        if entry.parent is KEEP:
            return self.final[uuid]
        parent = (
            None if entry.parent is None else self._find(entry.parent, (*entry.place, "parent"))
        )
        return replace(self.final[uuid], parent_uuid=parent)

    def _refuse_cycles(self) -> None:
        # What no root leads to is in a cycle, or below one.
        uuid = next((uuid for uuid in self.listed if uuid not in self.final.depths), None)
        trail: dict[str, None] = {}
        while uuid is not None and uuid not in trail:
            trail[uuid] = None
            uuid = self.final[uuid].parent_uuid
        if uuid is not None:
            cycle = [*trail][[*trail].index(uuid) :]
            names = [self.name(member) for member in cycle[:8]]
            if len(cycle) > len(names):
                names.append("...")
            names.append(names[0])
            culprit = next(self.listed[member] for member in cycle if member in self.listed)
            why = f"the parents form a cycle: {' -> '.join(names)}"
            raise self.refusal((*culprit.place, "parent"), why)


def load(document: Document, known_uuids: Mapping[str, str]) -> Cloud:
    """The cloud that applying the file to an empty service would leave."""
    overlay = Overlay(document, Topology(), known_uuids=known_uuids)
    entries = (entry for entry in overlay.consumers() if entry.allocations)
    consumers = [entry.applied_to(Consumer(entry.uuid, {})) for entry in entries]
    states = (
        ProviderState(
            replace(overlay.final[uuid], root_uuid=overlay.final.root_of(uuid)),
            overlay.inventories(uuid, {}),
            entry.traits or frozenset(),
            entry.aggregates or frozenset(),
        )
        for uuid, entry in overlay.listed.items()
    )
    names = defaultdict(set)
    for kind, name, _ in document.mentioned_names():
        names[kind].add(name)
    traits, classes = frozenset(names["trait"]), frozenset(names["resource_class"])
    return replace(Cloud.of(states, consumers), traits=traits, resource_classes=classes)
