"""Reads all that the service stores about providers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from osc_placement.api import Client, Inventory, Provider, Share
from osc_placement.sources.parallel import Runner

_READS_OF_A_BUSY_PROVIDER = 3


@dataclass(frozen=True, slots=True)
class ProviderState:
    provider: Provider
    inventories: Mapping[str, Inventory]
    traits: frozenset[str]
    aggregates: frozenset[str]
    #: By consumer UUID.
    shares: Mapping[str, Share]
    #: The generation that every part was read at, or None if the provider kept changing.
    generation: int | None

    @property
    def usage(self) -> Counter[str]:
        used: Counter[str] = Counter()
        for share in self.shares.values():
            used.update(share.resources)
        return used


def read_state(api: Client, provider: Provider) -> ProviderState:
    """Four requests, and four more each time that a write came between them."""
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


def read_states(
    api: Client, runner: Runner, providers: Iterable[Provider]
) -> dict[str, ProviderState]:
    """By UUID. A provider that is deleted meanwhile is left out."""
    states = runner.read("Reading providers", providers, lambda found: read_state(api, found))
    return {provider.uuid: state for provider, state in states.items()}
