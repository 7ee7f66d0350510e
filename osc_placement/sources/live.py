"""The source that asks the live service, lazily and in bulk wherever that can tell."""

import datetime
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any, TypeVar

from osc_placement.api import (
    Candidate,
    Client,
    Consumer,
    Provider,
    ProviderSummary,
    Request,
    RequestGroup,
    Share,
    Usage,
    Version,
)
from osc_placement.api.errors import Gone
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.api.replies import date_in
from osc_placement.model.cloud import ProviderState
from osc_placement.model.inventories import InventoryMap
from osc_placement.sources.parallel import Runner
from osc_placement.sources.pool_links import PoolLinks
from osc_placement.sources.selection import find_provider
from osc_placement.sources.source import Source
from osc_placement.sources.summaries import COMMON_PROBE, Probe, summaries_for, survey, usage_of

T = TypeVar("T")

_READS_OF_A_BUSY_PROVIDER = 3
_MOST_PROBES = 3
_FEW_ENOUGH_TO_READ = 6
_MOST_REQUESTS = 95


class LiveSource(Source):
    """Reads through a client. It alone knows which requests tell what, and what they cost."""

    name = "the service"

    def __init__(self, api: Client, runner: Runner) -> None:
        super().__init__(runner)
        self.api, self.version = api, api.version
        self.known_usage: dict[str, Mapping[str, Usage]] = {}
        self.links: dict[str, list[str]] = {}
        self.gone: set[str] = set()
        self._pools = PoolLinks(self, api, self.links)
        self._sent_before = api.transport.requests_sent
        self._has_probed = False
        self._inventories: dict[str, InventoryMap] = {}
        self._shares: dict[str, Mapping[str, Share]] = {}
        self._traits: dict[str, Sequence[str]] = {}

    def list_providers(self, filters: RequestGroup | None = None) -> Sequence[Provider]:
        return self.api.providers.list(filters)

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

    def read_summaries(
        self, uuids: Sequence[str], probe: Probe = COMMON_PROBE, *, with_traits: bool = False
    ) -> dict[str, ProviderSummary]:
        return survey(self.api, self.runner, uuids, len(self.providers), probe, with_traits)

    def require(self, *versions: Version) -> None:
        self.api.require(*versions)

    def read_usage(self, classes: Iterable[str]) -> None:
        if self._has_probed:
            return
        self._has_probed = True
        probes = [*((name, 1) for name in classes if name not in self._unknown), COMMON_PROBE]
        for probe in list(dict.fromkeys(probes))[:_MOST_PROBES]:
            if not self.topology.keys() <= self.known_usage.keys():
                for uuid, summary in summaries_for(self.api, probe).items():
                    self.known_usage[uuid], self._traits[uuid] = summary.resources, summary.traits
        unseen = self.topology.keys() - self.known_usage.keys()
        for uuid in unseen if len(unseen) <= _FEW_ENOUGH_TO_READ else ():
            self.usages(uuid)

    def read_links(self, pools: Collection[str] = (), roots: Collection[str] = ()) -> None:
        self._pools.read(pools, roots)

    def read_links_for(self, request: Request) -> Set[str]:
        return self._pools.read_for(request)

    def can_afford(self, root: str, misses: int) -> bool:
        unseen = sum(uuid not in self.known_usage for uuid in self.reach(root))
        links = 0 if self._pools.are_known(root) else len(self.topology.trees[root]) + 1
        # An unseen provider, or a miss, may take an inventory and a list of consumers.
        cost = 2 * (unseen + misses) + links + (root not in self._traits)
        return self.api.transport.requests_sent - self._sent_before + cost < _MOST_REQUESTS

    def read_clock(self) -> datetime.datetime:
        """The earlier of the service's time and ours, so that neither clock can age anything."""
        ours = super().read_clock()
        return min(ours, date_in(self.api.request("GET", "/"), "Date") or ours)

    def ignores_case(self) -> bool:
        return bool(self.api.traits.list(name=f"in:{SHARING_TRAIT.lower()}"))

    def find(self, name_or_uuid: str) -> Provider:
        return find_provider(self.api, name_or_uuid)

    def inventories(self, uuid: str) -> InventoryMap:
        return self._part(self._inventories, uuid, self.api.inventories.list) or {}

    def shares(self, uuid: str) -> Mapping[str, Share]:
        return self._part(self._shares, uuid, self.api.allocations.on_provider) or {}

    def traits(self, uuid: str) -> Collection[str]:
        return self._part(self._traits, uuid, self.api.provider_traits.list) or ()

    def usages(self, uuid: str) -> Mapping[str, Usage]:
        if uuid not in self.known_usage:
            inventories = self.inventories(uuid)
            shares = self.shares(uuid).values() if inventories else ()
            used = {name: sum(s.resources.get(name, 0) for s in shares) for name in inventories}
            self.known_usage[uuid] = usage_of(inventories, used)
        return self.known_usage[uuid]

    def _part(self, known: dict[str, T], uuid: str, read: Callable[[str], Any]) -> T | None:
        if uuid not in known and uuid not in self.gone:
            try:
                known[uuid] = read(uuid).value
            except Gone:
                self.gone.add(uuid)
        return known.get(uuid)


def read_state(api: Client, provider: Provider) -> ProviderState:
    """One provider, in four requests, and four more each time that a write came between them."""
    for _ in range(_READS_OF_A_BUSY_PROVIDER):
        inventories = api.inventories.list(provider.uuid)
        traits = api.provider_traits.list(provider.uuid)
        aggregates = api.provider_aggregates.list(provider.uuid)
        shares = api.allocations.on_provider(provider.uuid)
        settled = inventories.generation == shares.generation
        if settled:
            break
    return ProviderState(
        provider,
        inventories.value,
        frozenset(traits.value),
        frozenset(aggregates.value),
        shares.value,
        shares.generation if settled else None,
    )
