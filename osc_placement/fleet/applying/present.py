"""The state that a file is compared with: a service's, or another file's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from osc_placement.api import Client, Consumer, InvalidInput, Share, Version
from osc_placement.api.identifiers import canonical
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.api.versions import NEWEST
from osc_placement.fleet.applying.layout import Layout
from osc_placement.fleet.applying.wishes import (
    Options,
    consumer_wishes,
    mentioned_names,
    wanted_inventories,
)
from osc_placement.fleet.changes.names import is_custom
from osc_placement.fleet.changes.plan import Kind
from osc_placement.fleet.parallel import Runner
from osc_placement.fleet.phrases import some_of
from osc_placement.fleet.reading import ProviderState, read_states
from osc_placement.fleet.snapshots import widening
from osc_placement.fleet.snapshots.document import Document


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


def of_service(api: Client, runner: Runner, document: Document, options: Options) -> Present:
    """Reads only what ``document`` concerns, so that a short file is quick on a large cloud."""
    layout = Layout(document, api.providers.list(), prune=options.prune)
    names = {
        Kind.TRAIT: frozenset(api.traits.list()),
        Kind.RESOURCE_CLASS: frozenset(api.resource_classes.list()),
    }
    states: dict[str, ProviderState] = {}

    def read(uuids: Collection[str]) -> None:
        unread = [found for u, found in layout.now.items() if u in uuids and u not in states]
        states.update(read_states(api, runner, unread))
        if gone := [provider.name for provider in unread if provider.uuid not in states]:
            raise InvalidInput(f"{some_of(gone)} was deleted while it was being read; run again.")

    wishes = consumer_wishes(layout) if options.allocations else []
    used = {uuid for wish in wishes for uuid in wish.allocations or ()}
    widened = widening.on_record(names[Kind.TRAIT])
    read(layout.now if options.prune else {*layout.listed, *used, *widened})
    consumers: dict[str, Consumer] = {}
    if options.allocations:
        spellings = {canonical(uuid): uuid for state in states.values() for uuid in state.shares}
        wanted = {wish.entry.uuid for wish in wishes}
        if options.prune and document.consumers is not None:
            wanted = set(spellings)
        elif len(states) == len(layout.now):
            # Every consumer has shown itself on some provider, so the others need no request.
            wanted &= spellings.keys()
        get = api.allocations.verbatim.get
        found = runner.read("Reading consumers", sorted(wanted), lambda u: get(spellings.get(u, u)))
        consumers = {uuid: consumer for uuid, consumer in found.items() if consumer.allocations}
        read({uuid for consumer in consumers.values() for uuid in consumer.allocations})
    return Present(
        layout,
        states,
        consumers,
        names,
        api.version,
        knows_standard_names=True,
        ignores_case=lambda: bool(api.traits.list(name=f"in:{SHARING_TRAIT.lower()}")),
    )


def of_file(other: Document | None, document: Document, options: Options) -> Present:
    """What applying ``other`` to an empty service would leave; without one, an empty service."""
    other = other or Document(document.source)
    known = {e.name: e.uuid for e in document.providers or () if e.uuid and e.name is not None}
    built = Layout(other, (), known_uuids=known)
    consumers = {
        wish.entry.uuid: wish.applied_to(Consumer(wish.entry.uuid, {}))
        for wish in consumer_wishes(built)
        if wish.allocations
    }
    names: dict[Kind, set[str]] = {Kind.TRAIT: set(), Kind.RESOURCE_CLASS: set()}
    for kind, name, _ in mentioned_names(other):
        if is_custom(name):
            names[kind].add(name)
    return Present(
        Layout(document, built.final.values(), prune=options.prune),
        {state.provider.uuid: state for state in _states_in(built, consumers)},
        consumers,
        names,
        NEWEST,
        knows_standard_names=False,
        ignores_case=lambda: False,
    )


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
