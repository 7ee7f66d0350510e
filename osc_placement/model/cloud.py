"""A cloud as one value: its providers, what each has, and who holds what."""

import copy
import uuid as uuids
from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

from osc_placement.api import Consumer, Inventory, Provider, RequestGroup, Share
from osc_placement.api.models import DISABLED_TRAIT, SHARING_TRAIT
from osc_placement.model.overlays import overlay
from osc_placement.model.ownership import is_reserved_for_its_user, is_segment
from osc_placement.model.topology import Claim, Topology


@dataclass(frozen=True)
class ProviderState:
    """All that Placement stores about one provider."""

    provider: Provider
    inventories: Mapping[str, Inventory] = field(default_factory=dict)
    traits: frozenset[str] = frozenset()
    aggregates: frozenset[str] = frozenset()
    #: By consumer UUID.
    shares: Mapping[str, Share] = field(default_factory=dict)
    #: The generation that every part was read at. None if it kept changing, or is from a file.
    generation: int | None = None

    @cached_property
    def usage(self) -> Mapping[str, int]:
        """By class. Any other class gives 0."""
        used: dict[str, int] = {}
        for share in self.shares.values():
            for name, amount in share.resources.items():
                used[name] = used.get(name, 0) + amount
        return MappingProxyType(Counter(used))

    def free(self, resource_class: str) -> int:
        return max(0, self.inventories[resource_class].capacity - self.usage[resource_class])

    def takes(self, resource_class: str, amount: int, *, in_place_of: int = 0) -> bool:
        """Whether the service would accept this amount, by its unit limits and its room.

        ``in_place_of`` is how much of the class the same consumer gives up here.
        """
        inventory = self.inventories.get(resource_class)
        if inventory is None or not inventory.allows(amount):
            return False
        return amount - in_place_of <= self.free(resource_class)


def suppliers_of(group: RequestGroup, states: Iterable[ProviderState]) -> list[ProviderState]:
    """The providers that have each of the group's classes and meet its traits, however full."""
    return [
        state
        for state in states
        if group.resources.keys() <= state.inventories.keys()
        and state.traits.issuperset(group.required)
        and state.traits.isdisjoint(group.forbidden)
    ]


def _as_new(state: ProviderState) -> ProviderState:
    usage, traits = state.usage, state.traits
    inventories = {
        name: replace(found, reserved=0)
        if is_reserved_for_its_user(name, found, usage[name], traits)
        else found
        for name, found in state.inventories.items()
    }
    return replace(state, inventories=inventories, traits=traits - {DISABLED_TRAIT}, shares={})


def members_by_aggregate(states: Mapping[str, ProviderState]) -> dict[str, set[str]]:
    members = defaultdict(set)
    for uuid, state in states.items():
        for aggregate in state.aggregates:
            members[aggregate].add(uuid)
    return dict(members)


@dataclass(frozen=True)
class Cloud:
    """What was read of a cloud, by UUID. A what-if returns another, and leaves this one as it is.

    A command that concerns few providers may have read the states and consumers of only those.
    """

    topology: Topology = field(default_factory=Topology)
    states: Mapping[str, ProviderState] = field(default_factory=dict)
    consumers: Mapping[str, Consumer] = field(default_factory=dict)
    #: The names that are defined.
    traits: frozenset[str] = frozenset()
    resource_classes: frozenset[str] = frozenset()
    #: For each pool that is only supposed, the provider that reports its disk on each host.
    stand_ins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: For each provider that is only supposed, the one that it is a copy of.
    originals: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, states: Iterable[ProviderState], consumers: Iterable[Consumer]) -> "Cloud":
        """Each state gets its shares from the consumers. Any name that is used is defined."""
        by_uuid = {consumer.uuid: consumer for consumer in consumers}
        shares: dict[str, dict[str, Share]] = defaultdict(dict)
        for consumer in by_uuid.values():
            for uuid, amounts in consumer.allocations.items():
                shares[uuid][consumer.uuid] = Share(amounts)
        held = [replace(state, shares=shares[state.provider.uuid]) for state in states]
        traits = frozenset(name for state in held for name in state.traits)
        classes = frozenset(name for state in held for name in state.inventories)
        return cls(consumers=by_uuid, traits=traits, resource_classes=classes).with_states(held)

    @cached_property
    def hosts(self) -> list[str]:
        """The roots that servers could run on: not pools, and not Neutron's segments."""
        return [
            root
            for root in self.topology.hosts
            if len(self.topology.trees[root]) > 1
            or not is_segment(self.topology[root], self.states[root].inventories)
        ]

    @cached_property
    def links(self) -> Mapping[str, list[str]]:
        """The pools outside each tree that it can draw on, by its root."""
        members = members_by_aggregate(self.states)
        return self.topology.links(
            (pool, member)
            for pool in self.topology.pools & self.states.keys()
            for aggregate in self.states[pool].aggregates
            for member in members[aggregate]
        )

    def with_states(self, states: Iterable[ProviderState]) -> "Cloud":
        """With these providers added, or in place of what was known of them."""
        new = {state.provider.uuid: state for state in states}
        providers = [*self.topology.values(), *(state.provider for state in new.values())]
        pools = {uuid for uuid, state in new.items() if SHARING_TRAIT in state.traits}
        topology = Topology(providers, pools | self.topology.pools.difference(new))
        return replace(self, topology=topology, states={**self.states, **new})

    def without(self, providers: Collection[str]) -> "Cloud":
        """Without these providers and all below them. Their consumers still name them."""
        gone = set(self.topology.with_descendants(providers))
        kept = (provider for uuid, provider in self.topology.items() if uuid not in gone)
        states = {uuid: state for uuid, state in self.states.items() if uuid not in gone}
        return replace(self, topology=Topology(kept, self.topology.pools), states=states)

    def with_copies(self, host: str, count: int) -> "Cloud":
        """With that many more empty hosts like this one, children included. None is disabled."""
        topology, prefix = self.topology, f"{self.topology.name_of(host)}+new"
        made = sum(topology.name_of(root).startswith(prefix) for root in topology.hosts)
        copies, originals = [], dict(self.originals)
        for number in range(made + 1, made + 1 + count):
            new = {u: str(uuids.uuid5(uuids.UUID(u), str(number))) for u in topology.trees[host]}
            for uuid in topology.trees[host]:
                old = topology[uuid]
                parent = new.get(old.parent_uuid or "")
                provider = Provider(new[uuid], f"{old.name}+new{number}", 0, parent, new[host])
                copies.append(replace(_as_new(self.states[uuid]), provider=provider))
                originals[provider.uuid] = uuid
        return replace(self, originals=originals).with_states(copies)

    def in_real_terms(self, claim: Claim, host: str) -> Claim:
        """A share of a supposed pool is, in Placement, a share of the host's own disk."""
        real: dict[str, dict[str, int]] = defaultdict(dict)
        for uuid, amounts in claim.items():
            real[self.stand_ins.get(uuid, {}).get(host, uuid)].update(amounts)
        return dict(real)

    def with_claims(self, consumers: Iterable[Consumer]) -> "Cloud":
        """With each consumer holding this in place of what it held, whether or not that fits."""
        other = self.editable_copy()
        for consumer in consumers:
            other.put_claim(consumer)
        return other

    def editable_copy(self) -> "Cloud":
        """A copy for ``put_claim``. Making it costs nothing, however large the cloud."""
        other = copy.copy(self)
        vars(other).update(states=overlay(self.states), consumers=overlay(self.consumers))
        return other

    def put_claim(self, consumer: Consumer) -> None:
        """Change an editable copy, before anyone else sees it."""
        assert isinstance(self.states, ChainMap) and isinstance(self.consumers, ChainMap)
        old = self.consumers.get(consumer.uuid)
        old_claim, new_claim = old.allocations if old else {}, consumer.allocations
        for uuid in old_claim.keys() | new_claim.keys():
            state = self.states.get(uuid)
            if state is None or old_claim.get(uuid) == new_claim.get(uuid):
                continue
            shares = dict(state.shares)
            shares.pop(consumer.uuid, None)
            if uuid in new_claim:
                shares[consumer.uuid] = Share(new_claim[uuid])
            self.states[uuid] = replace(state, shares=shares)
        self.consumers[consumer.uuid] = consumer
