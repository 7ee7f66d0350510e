"""Matches a file's providers to the service's, and works out the trees that will result."""

import uuid as uuids
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from osc_placement.api import InvalidInput, Provider
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.models import Amounts
from osc_placement.model.phrases import suggestion
from osc_placement.model.topology import parents_first
from osc_placement.snapshots.document import KEEP, Document, ProviderEntry
from osc_placement.snapshots.syntax import Place


def parking_name(uuid: str) -> str:
    """What a provider is called between giving its name up and getting its next."""
    return f"renaming-{uuid}"


def restoring_name(uuid: str) -> str:
    """What a provider is called until an undo has put all of it back.

    That tells an undo that was cut short from a provider that someone else has made anew.
    """
    return f"restoring-{uuid}"


@dataclass(frozen=True, slots=True)
class Listed:
    """A provider's entry in the file."""

    entry: ProviderEntry
    place: Place


class Layout:
    """Providers are keyed by UUID throughout.

    A new one without a UUID gets that of its namesake in ``known_uuids``, or a random one.
    ``doomed`` are the providers to delete, where there is no pruning.
    """

    def __init__(
        self,
        document: Document,
        providers: Iterable[Provider],
        *,
        prune: bool = False,
        doomed: Collection[str] = (),
        known_uuids: Mapping[str, str] | None = None,
    ) -> None:
        self.document = document
        self.now = {provider.uuid: provider for provider in providers}
        self.listed = self._match(known_uuids or {})
        pruning = prune and document.providers is not None
        doomed = self.now.keys() - self.listed.keys() if pruning else doomed
        self.doomed = {uuid: provider for uuid, provider in self.now.items() if uuid in doomed}
        #: The providers as they will be.
        self.final = {u: p for u, p in self.now.items() if u not in self.doomed}
        for uuid, listed in self.listed.items():
            self.final[uuid] = self._named(uuid, listed)
        # The file's own names come last, and so win a clash until that is reported.
        self._by_name = {self.final[uuid].name: uuid for uuid in (*self.final, *self.listed)}
        for uuid, listed in self.listed.items():
            if (parent := listed.entry.parent) is not KEEP:
                place = (*listed.place, "parent")
                parent = None if parent is None else self.find(parent, place)
                self.final[uuid] = replace(self.final[uuid], parent_uuid=parent)
        self.depths = {found.uuid: depth for found, depth in parents_first(self.final.values())}
        self._refuse_cycles()

    def find(self, name_or_uuid: str, place: Place) -> str:
        """A UUID outranks a name that looks like one. Names are those after the apply."""
        uuid = name_or_uuid if name_or_uuid in self.final else as_uuid(name_or_uuid) or ""
        if uuid in self.final:
            return uuid
        if name_or_uuid in self._by_name:
            return self._by_name[name_or_uuid]
        if uuid in self.doomed or any(p.name == name_or_uuid for p in self.doomed.values()):
            why = f"provider {name_or_uuid!r} is not in the file, so --prune would delete it"
        else:
            hint = "" if uuid else suggestion(name_or_uuid, self._by_name)
            why = f"no provider has the name or UUID {name_or_uuid!r}{hint}"
        raise self.refusal(place, why)

    def by_uuid(
        self, held: Mapping[str, Amounts], place: Place, *, lenient: bool = False
    ) -> Mapping[str, Amounts]:
        """Allocations keyed by UUID. With ``lenient``, one of no provider passes."""
        if all(key in self.final for key in held):
            return held
        found: dict[str, Amounts] = {}
        for key, amounts in held.items():
            # An undo file gives UUIDs, also of providers that go or are gone.
            is_name = key in self._by_name and not self.document.is_undo
            spelled = as_uuid(key) if lenient and not is_name else None
            uuid = spelled or self.find(key, (*place, key))
            if uuid in found:
                raise self.refusal((*place, key), f"provider {self.name(uuid)!r} is repeated")
            found[uuid] = amounts
        return found

    def name(self, uuid: str) -> str:
        """What to call a provider in a report."""
        if uuid in self.final:
            return self.final[uuid].name
        # One that is pruned may have given its name to another.
        known = uuid in self.now and self.now[uuid].name not in self._by_name
        return self.now[uuid].name if known else uuid

    def refusal(self, place: Place, why: str) -> InvalidInput:
        return self.document.source.refusal(place, why)

    def _match(self, known_uuids: Mapping[str, str]) -> dict[str, Listed]:
        entries = self.document.providers or ()
        claimed = {entry.uuid for entry in entries}
        by_name = {**known_uuids, **{p.name: uuid for uuid, p in self.now.items()}}
        listed = {}
        for entry in entries:
            uuid = entry.uuid
            if uuid is None:
                uuid = by_name.get(entry.name or "")
                uuid = str(uuids.uuid4()) if uuid is None or uuid in claimed else uuid
            listed[uuid] = Listed(entry, entry.place)
        return listed

    def _named(self, uuid: str, listed: Listed) -> Provider:
        name = listed.entry.name
        if uuid in self.now:
            return self.now[uuid] if name is None else replace(self.now[uuid], name=name)
        if name is None:
            raise self.refusal(listed.place, f"no provider has the UUID {uuid}, so it needs a name")
        if not name and listed.entry.uuid is None:
            raise self.refusal(listed.place, "a new provider with an empty name needs a uuid")
        return Provider(uuid, name, generation=0)

    def _refuse_cycles(self) -> None:
        # What no root leads to is in a cycle, or below one.
        uuid = next((uuid for uuid in self.listed if uuid not in self.depths), None)
        trail: dict[str, None] = {}
        while uuid is not None and uuid not in trail:
            trail[uuid] = None
            uuid = self.final[uuid].parent_uuid
        if uuid is not None:
            cycle = [*trail][[*trail].index(uuid) :]
            names = [self.name(member) for member in cycle[:8]]
            names += ["..."] * (len(cycle) > 8) + names[:1]
            culprit = next(self.listed[member] for member in cycle if member in self.listed)
            why = f"the parents form a cycle: {' -> '.join(names)}"
            raise self.refusal((*culprit.place, "parent"), why)
