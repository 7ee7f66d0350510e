"""What has been read of a whole cloud, part by part. A later read can start from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from osc_placement.api import Consumer, Provider, Share
from osc_placement.api.models import Amounts
from osc_placement.model.cloud import ProviderState
from osc_placement.model.inventories import InventoryMap
from osc_placement.services.server_list import ServerList


@dataclass
class Picture:
    """Each part is by provider UUID, and has only the providers that it was read for.

    Every part was read after ``providers`` were listed. So if a later list shows the same
    generation, no write that raises the generation has changed any part of that provider.
    """

    providers: dict[str, Provider] = field(default_factory=dict)
    inventories: dict[str, InventoryMap] = field(default_factory=dict)
    shares: dict[str, Mapping[str, Share]] = field(default_factory=dict)
    traits: dict[str, frozenset[str]] = field(default_factory=dict)
    aggregates: dict[str, frozenset[str]] = field(default_factory=dict)
    #: The generation at which the inventories and the shares were read together.
    generations: dict[str, int | None] = field(default_factory=dict)
    #: By consumer UUID: those that were read singly, and so have their owners and types.
    consumers: dict[str, Consumer] = field(default_factory=dict)
    #: What each project used when that was last read.
    project_usage: dict[str, Amounts] = field(default_factory=dict)
    #: Whether no claim has changed since then.
    is_project_usage_current: bool = False
    #: Nova's servers, once they have been checked against the claims.
    server_list: ServerList | None = None

    def follow(self, listed: Iterable[Provider]) -> set[str]:
        """Take a newer list, and forget what it outdates. Returns the providers that differ."""
        old, self.providers = self.providers, {provider.uuid: provider for provider in listed}
        new = self.providers
        differing = {uuid for uuid in old.keys() | new.keys() if old.get(uuid) != new.get(uuid)}
        # A new name or a new parent changes nothing that the provider has.
        unwritten = {u for u in old.keys() & new.keys() if old[u].generation == new[u].generation}
        self.forget(differing - unwritten)
        return differing

    def forget(self, uuids: Iterable[str]) -> None:
        for uuid in uuids:
            for part in (self.inventories, self.traits, self.aggregates, self.generations):
                part.pop(uuid, None)
            self.forget_shares(uuid)

    def forget_shares(self, uuid: str) -> None:
        self.shares.pop(uuid, None)
        self.is_project_usage_current = False

    def state_of(self, uuid: str) -> ProviderState:
        """With whichever parts have been read."""
        return ProviderState(
            provider=self.providers[uuid],
            inventories=self.inventories.get(uuid, {}),
            traits=self.traits.get(uuid, frozenset()),
            aggregates=self.aggregates.get(uuid, frozenset()),
            shares=self.shares.get(uuid, {}),
            generation=self.generations.get(uuid),
        )

    def knows_consumer(self, uuid: str, provider: str, share: Share) -> bool:
        """Whether the consumer was read singly, and this share shows no write since."""
        known = self.consumers.get(uuid)
        return (
            known is not None
            and known.generation == share.consumer_generation
            and known.allocations.get(provider) == share.resources
        )

    def current_consumers(self) -> list[Consumer]:
        """Those of ``consumers`` that every share which has been read bears out."""
        return [consumer for consumer in self.consumers.values() if self._is_current(consumer)]

    def _is_current(self, consumer: Consumer) -> bool:
        read = [provider for provider in consumer.allocations if provider in self.shares]
        shares = {provider: self.shares[provider].get(consumer.uuid) for provider in read}
        return bool(shares) and all(
            share and self.knows_consumer(consumer.uuid, provider, share)
            for provider, share in shares.items()
        )
