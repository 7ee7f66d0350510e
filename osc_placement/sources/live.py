"""The source that asks the live service, lazily and in bulk wherever that can tell."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from osc_placement.api import (
    BadRequest,
    Candidate,
    Client,
    Consumer,
    Inventory,
    Provider,
    ProviderSummary,
    Request,
    RequestGroup,
    Share,
    Usage,
    Version,
)
from osc_placement.api.errors import Gone
from osc_placement.api.models import SHARING_TRAIT, Amounts, Versioned
from osc_placement.api.names import CUSTOM_PREFIX
from osc_placement.api.replies import date_in
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.inventories import InventoryMap
from osc_placement.model.ownership import ADDRESSES, is_segment
from osc_placement.model.settings import Settings
from osc_placement.sources.parallel import Runner
from osc_placement.sources.picture import Picture
from osc_placement.sources.pool_links import HOST_CLASSES, PoolLinks
from osc_placement.sources.selection import find_provider
from osc_placement.sources.source import Source, States
from osc_placement.sources.summaries import (
    COMMON_PROBE,
    SUMMARIES_PER_READ,
    Probe,
    has_same_capacities,
    probes_that_reach,
    summaries_for,
    survey,
    usage_of,
)

if TYPE_CHECKING:
    from osc_placement.sources.cache import CloudCache

T = TypeVar("T")

_READS_OF_A_BUSY_PROVIDER = 3
_FEW_ENOUGH_TO_READ = 6
# Loading this many providers from the cache takes about as long as one request.
_STORED_PROVIDERS_PER_READ = 50


class LiveSource(Source):
    """Reads through a client. It alone knows which requests tell what, and what they cost."""

    name = "the service"

    def __init__(
        self,
        api: Client,
        runner: Runner,
        context: Context | None = None,
        read_settings: Callable[[], Settings] = Settings,
    ) -> None:
        super().__init__(runner, context, read_settings)
        self.api, self.version = api, api.version
        self.known_usage: dict[str, Mapping[str, Usage]] = {}
        self.links: dict[str, list[str]] = {}
        self.gone: set[str] = set()
        #: What the reader of a whole cloud has read, and where it finds an earlier run's.
        self.picture = Picture()
        self.cache: CloudCache | None = None
        #: The providers whose inventories were needed one by one, which the cache can spare.
        self.needed_singly: set[str] = set()
        self._inventory_replies: dict[str, Versioned[dict[str, Inventory]]] = {}
        self._pools = PoolLinks(self, api, self.links)
        self._used: dict[str, Amounts] = {}
        self._inventories: dict[str, InventoryMap] = {}
        self._shares: dict[str, Mapping[str, Share]] = {}
        self._traits: dict[str, Sequence[str]] = {}
        self._aggregates: dict[str, Sequence[str]] = {}

    @cached_property
    def hosts(self) -> Sequence[str]:
        topology = self.topology
        lone = {root for root in topology.hosts if len(topology.trees[root]) == 1}
        segments = {root for root in lone if is_segment(topology[root], ())}
        with_addresses = self.taking(ADDRESSES, 1) & (lone - segments)
        read = self.runner.read("Reading segments", with_addresses, self.inventories)
        segments.update(root for root in read if is_segment(topology[root], read[root]))
        return [root for root in topology.hosts if root not in segments]

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(Cloud(self.topology), self.context, self.settings)

    def list_providers(self, filters: RequestGroup | None = None) -> Sequence[Provider]:
        return self.api.providers.list(filters)

    def list_providers_anew(self) -> Sequence[Provider]:
        """Also forgets who has which trait or aggregate, so that no answer predates this list."""
        self._answers.clear()
        return self.list_providers()

    def list_traits(self, prefix: str = "") -> frozenset[str]:
        return frozenset(self.api.traits.list(name=f"startswith:{prefix}" if prefix else None))

    def list_classes(self) -> frozenset[str]:
        return frozenset(self.api.resource_classes.list())

    def list_candidates(self, request: Request) -> Sequence[Candidate]:
        return self.api.candidates.list(request).candidates

    def read_states(self, providers: Iterable[Provider]) -> dict[str, ProviderState]:
        states = self.runner.read("Reading providers", providers, partial(read_state, self.api))
        return {provider.uuid: state for provider, state in states.items()}

    def read_shares(self, uuids: Iterable[str]) -> dict[str, Mapping[str, Share]]:
        found = self.runner.read("Reading allocations", uuids, self.api.allocations.on_provider)
        return {uuid: shares.value for uuid, shares in found.items()}

    def read_consumers(self, uuids: Iterable[str]) -> dict[str, Consumer]:
        return self.runner.read("Reading consumers", uuids, self.api.allocations.verbatim.get)

    def with_traits(self, states: States, names: Collection[str] | None = None) -> States:
        if len(states) > _FEW_ENOUGH_TO_READ:
            chosen = None if names is None else f"in:{','.join(names)}"
            names = self.api.traits.list(name=chosen, associated=True)
        else:
            names = None
        read = self.api.provider_traits.list
        found = self._read_sets("traits", states, names, self._having_unless_deleted, read)
        return {u: replace(s, traits=s.traits | found[u]) for u, s in states.items()}

    def _having_unless_deleted(self, trait: str) -> Set[str]:
        try:
            return self.having(trait)
        except BadRequest as refusal:
            # It was listed a moment ago, and only a trait that no provider has can be deleted.
            if trait not in refusal.message:
                raise
            return frozenset()

    def with_aggregates(self, states: States, uuids: Collection[str] | None = None) -> States:
        read = self.api.provider_aggregates.list
        found = self._read_sets("aggregates", states, uuids, lambda key: self.in_any((key,)), read)
        return {u: replace(s, aggregates=s.aggregates | found[u]) for u, s in states.items()}

    def _read_sets(
        self,
        noun: str,
        states: States,
        names: Collection[str] | None,
        members_of: Callable[[str], Set[str]],
        read_one: Callable[[str], Versioned[Any]],
    ) -> Mapping[str, set[str]]:
        """Each provider's traits or aggregates: by name or by provider, whichever are fewer."""
        found: dict[str, set[str]] = defaultdict(set)
        if names is not None and len(names) < len(states):
            for name, members in self.runner.read(f"Reading {noun}", names, members_of).items():
                for uuid in members:
                    found[uuid].add(name)
        else:
            for uuid, some in self.runner.read(f"Reading {noun}", states, read_one).items():
                found[uuid].update(some.value)
        return found

    def read_summaries(
        self,
        uuids: Sequence[str],
        probe: Probe | None = None,
        *,
        classes: Sequence[str] = (),
        with_traits: bool = False,
    ) -> dict[str, ProviderSummary]:
        singly: dict[str, ProviderSummary] = {}

        def read_one(uuid: str) -> list[Probe]:
            inventories = self.inventories(uuid)
            usages = {} if classes and inventories.keys().isdisjoint(classes) else self.usages(uuid)
            singly[uuid] = ProviderSummary(usages, tuple(self.traits(uuid) if with_traits else ()))
            return list(probes_that_reach(inventories, usages))

        probes = [probe] if probe else [*dict.fromkeys([COMMON_PROBE, *((c, 1) for c in classes)])]
        # A probe that is known to reach them sums up little else.
        break_even = len(uuids if probe else self.providers) / SUMMARIES_PER_READ + 1
        found = survey(self.api, self.runner, uuids, probes, read_one, break_even) | singly
        return {uuid: found[uuid] for uuid in uuids if uuid not in self.gone}

    def require(self, *versions: Version) -> None:
        self.api.require(*versions)

    def refuse_invalid(self, request: Request) -> None:
        self.require(*request.needs())
        if request.fault():
            # It is refused before any work is done, and in the words that a list of them gets.
            self.list_candidates(request)
        super().refuse_invalid(request)

    def read_usage(self, classes: Iterable[str]) -> None:
        topology = self.topology
        # Fewer providers have CPUs or memory than have a device, so those probes cost less.
        for name in dict.fromkeys([*HOST_CLASSES, *classes]):
            unseen = topology.keys() - self.known_usage.keys()
            if len(unseen) <= _FEW_ENOUGH_TO_READ:
                break
            roots = {topology.root_of(uuid) for uuid in self.taking(name, 1)}
            reached = sum(topology.root_of(uuid) in roots for uuid in unseen)
            if reached > len(roots) / SUMMARIES_PER_READ + 1:
                for uuid, summary in summaries_for(self.api, (name, 1)).items():
                    self.known_usage[uuid], self._traits[uuid] = summary.resources, summary.traits

    def recall_inventories(self, uuids: Iterable[str], classes: Collection[str]) -> None:
        unread = [uuid for uuid in dict.fromkeys(uuids) if uuid not in self._inventories]
        self.needed_singly.update(unread)
        if not (self.cache and self._needs_many_inventories()):
            return
        stored = self.cache.inventories.recall(self.topology[uuid] for uuid in unread)

        def keep_if_right(uuid: str) -> None:
            if self._is_borne_out(uuid, stored[uuid], classes):
                self._inventories[uuid] = stored[uuid]

        self.runner.read("Checking providers", stored, keep_if_right)

    def _needs_many_inventories(self) -> bool:
        """Opening the cache of a large cloud takes longer than a few requests."""
        few = max(_FEW_ENOUGH_TO_READ, len(self.providers) / _STORED_PROVIDERS_PER_READ)
        return len(self.needed_singly) > few

    def _is_borne_out(self, uuid: str, stored: InventoryMap, classes: Collection[str]) -> bool:
        """The same generation can hide a renamed class, or a provider that was made again."""
        if uuid in self.known_usage:
            return has_same_capacities(stored, self.known_usage[uuid])
        # Only a custom class can be renamed, and only to another custom name.
        if not (_has_custom(classes) and _has_custom(stored)):
            return True
        # The usage names each class, and a full node's usage is mostly needed anyway.
        used = self._part(self._used, uuid, self.api.usages.of_provider)
        return used is not None and used.keys() == stored.keys()

    def save_to_cache(self) -> None:
        if self.cache is None:
            return
        self.cache.save(self.picture)
        if self.needed_singly and self._needs_many_inventories():
            # A copy, since after Ctrl-C some requests may still be under way.
            self.cache.inventories.save(self._inventory_replies.copy())

    def read_links(self, pools: Collection[str] = (), roots: Collection[str] = ()) -> None:
        self._pools.read(pools, roots)

    def read_links_for(self, request: Request, *, of_every_host: bool = True) -> None:
        self._pools.read_for(request, of_every_host)

    def read_clock(self) -> datetime.datetime:
        """The earlier of the service's time and ours, so that neither clock can age anything."""
        ours = super().read_clock()
        return min(ours, date_in(self.api.request("GET", "/"), "Date") or ours)

    def ignores_case(self) -> bool:
        return bool(self.api.traits.list(name=f"in:{SHARING_TRAIT.lower()}"))

    def find(self, name_or_uuid: str) -> Provider:
        return find_provider(self.api, name_or_uuid)

    def inventories(self, uuid: str) -> InventoryMap:
        return self._part(self._inventories, uuid, self._read_inventories) or {}

    def _read_inventories(self, uuid: str) -> Versioned[dict[str, Inventory]]:
        reply = self.api.inventories.list(uuid)
        self._inventory_replies[uuid] = reply
        return reply

    def shares(self, uuid: str) -> Mapping[str, Share]:
        return self._part(self._shares, uuid, self.api.allocations.on_provider) or {}

    def traits(self, uuid: str) -> Collection[str]:
        return self._part(self._traits, uuid, self.api.provider_traits.list) or ()

    def aggregates(self, uuid: str) -> Collection[str]:
        return self._part(self._aggregates, uuid, self.api.provider_aggregates.list) or ()

    def usages(self, uuid: str) -> Mapping[str, Usage]:
        if uuid not in self.known_usage:
            inventories = self.inventories(uuid)
            used = self._part(self._used, uuid, self.api.usages.of_provider) if inventories else {}
            self.known_usage[uuid] = usage_of(inventories, used or {})
        return self.known_usage[uuid]

    def _part(self, known: dict[str, T], uuid: str, read: Callable[[str], Any]) -> T | None:
        if uuid not in known and uuid not in self.gone:
            try:
                known[uuid] = read(uuid).value
            except Gone:
                self.gone.add(uuid)
        return known.get(uuid)


def _has_custom(classes: Iterable[str]) -> bool:
    return any(name.startswith(CUSTOM_PREFIX) for name in classes)


def read_state(api: Client, provider: Provider, *, is_whole: bool = True) -> ProviderState:
    """One provider, in four requests, or in two without its traits and aggregates.

    It is read again each time that a write came between them.
    """
    for _ in range(_READS_OF_A_BUSY_PROVIDER):
        inventories = api.inventories.list(provider.uuid)
        traits = api.provider_traits.list(provider.uuid).value if is_whole else ()
        aggregates = api.provider_aggregates.list(provider.uuid).value if is_whole else ()
        shares = api.allocations.on_provider(provider.uuid)
        settled = inventories.generation == shares.generation
        if settled:
            break
    return ProviderState(
        provider,
        inventories.value,
        frozenset(traits),
        frozenset(aggregates),
        shares.value,
        shares.generation if settled else None,
    )
