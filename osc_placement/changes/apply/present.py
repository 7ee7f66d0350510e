"""The state that a file is compared with: a service's, or another file's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from osc_placement.api import Client, Consumer, InvalidInput, Provider, Share, Version
from osc_placement.api.identifiers import canonical
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.api.versions import NEWEST
from osc_placement.changes.apply.undoing import Undoing
from osc_placement.changes.apply.wishes import (
    Options,
    consumer_wishes,
    mentioned_names,
    wanted_inventories,
)
from osc_placement.changes.names import is_custom
from osc_placement.changes.plan import Kind, Task
from osc_placement.model import widening
from osc_placement.model.cloud import ProviderState, read_states
from osc_placement.model.phrases import some_of
from osc_placement.snapshots.document import Document
from osc_placement.snapshots.resolving import Layout
from osc_placement.sources.parallel import Runner


@dataclass(frozen=True)
class Present:
    layout: Layout
    #: By UUID: at least each provider that the plan may touch.
    states: Mapping[str, ProviderState]
    #: By canonical UUID: at least each consumer that the plan may touch.
    consumers: Mapping[str, Consumer]
    #: The traits and the resource classes that are defined.
    names: Mapping[Kind, Collection[str]]
    version: Version
    #: A file does not list the standard names, so against one any of them passes.
    knows_standard_names: bool
    #: Whether two names that differ only in case clash. It may cost a request.
    ignores_case: Callable[[], bool]
    #: The parts of an undo file that later changes rule out.
    skipped: Sequence[Task] = ()


def of_service(api: Client, runner: Runner, document: Document, options: Options) -> Present:
    """Reads only what ``document`` concerns, so that a short file is quick on a large cloud."""
    providers = api.providers.list()
    names = {
        Kind.TRAIT: frozenset(api.traits.list()),
        Kind.RESOURCE_CLASS: frozenset(api.resource_classes.list()),
    }
    states: dict[str, ProviderState] = {}
    consumers: dict[str, Consumer] = {}

    def read(uuids: Collection[str | None]) -> None:
        unread = [found for found in providers if found.uuid in uuids and found.uuid not in states]
        states.update(read_states(api, runner, unread))
        if gone := [provider.name for provider in unread if provider.uuid not in states]:
            raise InvalidInput(f"{some_of(gone)} was deleted while it was being read; run again.")

    def read_consumers(wanted: set[str] | None) -> None:
        """These, or else all. A provider's list of them shows how each UUID is spelled."""
        spellings = {canonical(uuid): uuid for state in states.values() for uuid in state.shares}
        if wanted is None:
            wanted = set(spellings)
        elif len(states) == len(providers):
            # Every consumer has shown itself on some provider, so the others need no request.
            wanted &= spellings.keys()
        get = api.allocations.verbatim.get
        found = runner.read("Reading consumers", sorted(wanted), lambda u: get(spellings.get(u, u)))
        consumers.update(
            {uuid: consumer for uuid, consumer in found.items() if consumer.allocations}
        )
        read({uuid for consumer in consumers.values() for uuid in consumer.allocations})

    entries = (document.consumers or ()) if options.allocations else ()
    if document.is_undo:
        # Its guards decide which providers stay, so what they look at is read first.
        read({entry.uuid for entry in document.providers or ()})
        read({uuid for entry in entries for uuid in entry.only_if_holding or ()})
        read({uuid for entry in entries for uuid in entry.allocations or ()})
        read_consumers({entry.uuid for entry in entries})
    widened = widening.on_record(names[Kind.TRAIT])
    # What a killed run left widened is no other writer's change.
    real = {
        uuid: replace(state, inventories=widening.narrowed(state.inventories, widened[uuid]))
        for uuid, state in states.items()
        if uuid in widened
    }
    layout, skipped = _laid_out(document, providers, states | real, consumers, options)
    wishes = consumer_wishes(layout) if options.allocations else []
    used = {uuid for wish in wishes for uuid in wish.allocations or ()}
    read(layout.now if options.prune else {*layout.listed, *used, *widened})
    if options.allocations and not document.is_undo:
        everyone = options.prune and document.consumers is not None
        read_consumers(None if everyone else {entry.uuid for entry in entries})
    return Present(
        layout,
        states,
        consumers,
        names,
        api.version,
        knows_standard_names=True,
        ignores_case=lambda: bool(api.traits.list(name=f"in:{SHARING_TRAIT.lower()}")),
        skipped=skipped,
    )


def of_file(other: Document | None, document: Document, options: Options) -> Present:
    """What applying ``other`` to an empty service would leave; without one, an empty service."""
    other = other or Document(document.source)
    known = {e.name: e.uuid for e in document.providers or () if e.uuid and e.name is not None}
    built = Layout(
        Undoing(other, (), {}, {}).document if other.is_undo else other, (), known_uuids=known
    )
    consumers = {
        wish.entry.uuid: wish.applied_to(Consumer(wish.entry.uuid, {}))
        for wish in consumer_wishes(built)
        if wish.allocations
    }
    names: dict[Kind, set[str]] = {Kind.TRAIT: set(), Kind.RESOURCE_CLASS: set()}
    for kind, name, _ in mentioned_names(other):
        if is_custom(name):
            names[kind].add(name)
    states = {state.provider.uuid: state for state in _states_in(built, consumers)}
    layout, skipped = _laid_out(document, [*built.final.values()], states, consumers, options)
    return Present(
        layout,
        states,
        consumers,
        names,
        NEWEST,
        knows_standard_names=False,
        ignores_case=lambda: False,
        skipped=skipped,
    )


def _laid_out(
    document: Document,
    providers: Sequence[Provider],
    states: Mapping[str, ProviderState],
    consumers: Mapping[str, Consumer],
    options: Options,
) -> tuple[Layout, Sequence[Task]]:
    if not document.is_undo:
        return Layout(document, providers, prune=options.prune), ()
    undoing = Undoing(document, providers, states, consumers if options.allocations else {})
    return Layout(undoing.document, providers, doomed=undoing.doomed), undoing.skipped


def _states_in(layout: Layout, consumers: Mapping[str, Consumer]) -> Iterator[ProviderState]:
    shares: dict[str, dict[str, Share]] = defaultdict(dict)
    for consumer in consumers.values():
        for uuid, amounts in consumer.allocations.items():
            shares[uuid][consumer.uuid] = Share(amounts)
    for uuid, listed in layout.listed.items():
        yield ProviderState(
            layout.final[uuid],
            wanted_inventories(layout, uuid, {}),
            listed.entry.traits or frozenset(),
            listed.entry.aggregates or frozenset(),
            shares[uuid],
            generation=None,
        )
