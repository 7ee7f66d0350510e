"""Reads what a file concerns, so that a short file is quick on a large cloud."""

from collections.abc import Collection

from osc_placement.api import Consumer, InvalidInput
from osc_placement.api.identifiers import canonical
from osc_placement.changes.apply.undoing import Undoing
from osc_placement.changes.apply.wanted import Options
from osc_placement.changes.plan import Task
from osc_placement.model import widening
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.phrases import some_of
from osc_placement.model.topology import Topology
from osc_placement.snapshots.document import Document
from osc_placement.snapshots.overlay import Overlay, load
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.source import Source


def read_concerned(
    source: Source, document: Document, options: Options
) -> tuple[Cloud, Overlay, list[Task]]:
    """All that a plan may touch, the file laid over it, and what an undo must skip.

    The cloud's consumers go by their canonical UUID, however the service spells them.
    """
    now = Topology(source.providers)
    traits, classes = source.list_traits(), source.list_classes()
    states: dict[str, ProviderState] = {}
    consumers: dict[str, Consumer] = {}

    def read(uuids: Collection[str | None]) -> None:
        unread = [found for uuid, found in now.items() if uuid in uuids and uuid not in states]
        states.update(source.read_states(unread))
        if gone := [provider.name for provider in unread if provider.uuid not in states]:
            raise InvalidInput(f"{some_of(gone)} was deleted while it was being read; run again.")

    def read_consumers(wanted: set[str] | None) -> None:
        """These, or else all. A provider's list of them shows how each UUID is spelled."""
        spellings = {canonical(uuid): uuid for state in states.values() for uuid in state.shares}
        if wanted is None:
            wanted = set(spellings)
        elif len(states) == len(now):
            # Every consumer has shown itself on some provider, so the others need no request.
            wanted &= spellings.keys()
        asked = {spellings.get(uuid, uuid): uuid for uuid in sorted(wanted)}
        found = source.read_consumers(asked).items()
        consumers.update({asked[key]: consumer for key, consumer in found if consumer.allocations})
        read({uuid for consumer in consumers.values() for uuid in consumer.allocations})

    entries = (document.consumers or ()) if options.allocations else ()
    widened, skipped = widening.on_record(traits), []
    if document.is_undo:
        # Its guards decide which providers stay, so what they look at is read first.
        read({entry.uuid for entry in document.providers or ()})
        read({uuid for entry in entries for uuid in entry.only_if_holding or ()})
        read({uuid for entry in entries for uuid in entry.allocations or ()})
        read_consumers({entry.uuid for entry in entries})
        # What a killed run left widened is no other writer's change.
        real = states | widening.narrowed_states(states, widened)
        undoing = Undoing(document, Cloud(now, real, consumers))
        overlay, skipped = Overlay(undoing.document, now, doomed=undoing.doomed), undoing.skipped
    else:
        overlay = Overlay(document, now, prune=options.prune)
    claims = (entry.allocations or () for entry in overlay.consumers()) if entries else ()
    used = {uuid for claim in claims for uuid in claim}
    read(now if options.prune else {*overlay.listed, *used, *widened})
    if options.allocations and not document.is_undo:
        everyone = options.prune and document.consumers is not None
        read_consumers(None if everyone else {entry.uuid for entry in entries})
    return Cloud(now, states, consumers, traits, classes), overlay, skipped


def stand_in(other: Document, document: Document) -> MemorySource:
    """A file in the service's place. Where it gives no UUID, that of ``document`` is taken."""
    known = {e.name: e.uuid for e in document.providers or () if e.uuid and e.name is not None}
    return MemorySource(load(Undoing(other, Cloud()).document if other.is_undo else other, known))
