"""The hosts that could take a server, and what is free on them before any move.

A failover makes a plan for every host, so whatever does not depend on the plan is worked out
here, once.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from osc_placement.model.host import Host
from osc_placement.model.units import SIZES
from osc_placement.planning.interiors import Interiors
from osc_placement.questions.constraints import Constraint, ConstraintKind
from osc_placement.questions.shapes import Cell
from osc_placement.scheduler import devices
from osc_placement.scheduler.filters.enabled import server_limits
from osc_placement.sources.memory import MemorySource

#: Where a filter limits a host's servers, a plan counts the places for them as one more class of
#: the host's root, of which each server takes 1. No class of Placement's is in lower case.
SERVERS = "servers"


@dataclass(frozen=True)
class InZone:
    """The operator keeps the server in this zone."""

    name: str


@dataclass(frozen=True)
class InNovaCell:
    """Nova moves the server only within this cell of its own."""

    number: int


@dataclass(frozen=True)
class ReachesPool:
    """The server's share stays on this pool, so its new host must draw on the pool too."""

    uuid: str


#: Something that a destination must meet.
Condition = Constraint | InNovaCell | InZone | ReachesPool


class Destinations:
    """The hosts of one fleet, by their roots' UUIDs."""

    def __init__(self, source: MemorySource, *, are_emptied: bool = False) -> None:
        """With ``are_emptied``, the servers that Nova has on the hosts take no places."""
        self.source, self.fleet, self.topology = source, source.fleet, source.topology
        self.hosts: dict[str, Host] = {host.uuid: host for host in self.fleet.hosts}
        self.usable = frozenset(uuid for uuid, host in self.hosts.items() if host.is_usable)

        #: What is free of each provider's classes, and inside each host.
        self.room: Counter[Cell] = Counter()
        #: These two are summed over each tree, by class.
        self.free: dict[str, Counter[str]] = defaultdict(Counter)
        self.capacity: dict[str, Counter[str]] = defaultdict(Counter)
        for uuid, state in self.fleet.cloud.states.items():
            root = self.topology.root_of(uuid)
            for name, inventory in state.inventories.items():
                self.room[uuid, name] = free = state.free(name)
                self.free[root][name] += free
                self.capacity[root][name] += inventory.capacity
        self.interiors = Interiors.of(self.fleet)
        self.room.update({cell: free for cell, free in self.interiors.free().items() if free > 0})
        #: The filters that limit a host's servers.
        self.server_limits = server_limits(self.fleet)
        if self.server_limits:
            self._add_places_for_servers(are_emptied=are_emptied)

        roomiest_first = sorted(
            self.usable, key=lambda root: (-self.free[root]["MEMORY_MB"], self.hosts[root].name)
        )
        self.rank = {root: place for place, root in enumerate(roomiest_first)}

        self.meeting = functools.cache(self._meeting)
        self.ranked = functools.cache(self._ranked)
        self._devices_of = functools.cache(self._device_classes)
        self._served_by = functools.cache(self._hosts_served_by)

    def cells_of(self, root: str) -> list[Cell]:
        """A pool in its tree is no part of the host."""
        states, topology = self.fleet.cloud.states, self.topology
        tree = (uuid for uuid in topology.trees[root] if uuid not in topology.pools)
        cells = [(uuid, name) for uuid in tree for name in states[uuid].inventories]
        return [*cells, (root, SERVERS)] if self.server_limits else cells

    def places_left(self, host: Host) -> int:
        """How many more servers the filters let onto the host. Below 0 if it has too many."""
        return min(one.limit_of(host) - len(one.counted(host)) for one in self.server_limits)

    def strictest_limit(self, root: str) -> str:
        """The name of the filter that lets the fewest servers onto the host."""
        return min(self.server_limits, key=lambda one: one.limit_of(self.hosts[root])).name

    def _add_places_for_servers(self, *, are_emptied: bool) -> None:
        for root, host in self.hosts.items():
            limit = min(one.limit_of(host) for one in self.server_limits)
            places = limit if are_emptied else max(0, self.places_left(host))
            self.room[root, SERVERS] = self.free[root][SERVERS] = places
            # The searches divide by a capacity.
            self.capacity[root][SERVERS] = max(1, limit)

    def wastes_devices(self, amounts: Mapping[str, int], root: str) -> bool:
        """Whether the host has devices that such a server does not use. That host comes last."""
        return not amounts.keys() >= self._devices_of(root)

    def _meeting(self, conditions: tuple[Condition, ...]) -> Set[str]:
        """The hosts that meet each condition by itself. Some may fail them together."""
        if not conditions:
            return self.usable
        return self.meeting(conditions[:-1]) & self._served_by(conditions[-1])

    def _ranked(self, conditions: tuple[Condition, ...]) -> Sequence[str]:
        """The same hosts, the roomiest first."""
        return sorted(self.meeting(conditions), key=self.rank.__getitem__)

    def _device_classes(self, root: str) -> frozenset[str]:
        """The classes of its devices, which a plain server should not crowd out."""
        return frozenset(self.capacity[root].keys() - {*SIZES, SERVERS} - self._common_port_classes)

    @functools.cached_property
    def _common_port_classes(self) -> Set[str]:
        """Bandwidth is no reason to spare a host where most hosts have it."""
        hosts = Counter(name for root in self.usable for name in self.capacity[root])
        common = (name for name, count in hosts.items() if 2 * count >= len(self.usable))
        return {name for name in common if name.startswith(devices.PORT_CLASSES)}

    def _hosts_served_by(self, condition: Condition) -> Set[str]:
        source = self.source
        if isinstance(condition, ReachesPool):
            return {root for root in self.usable if condition.uuid in source.reach(root)}
        if isinstance(condition, InNovaCell):
            layouts = filter(None, (self.hosts[root].layout for root in self.usable))
            return {layout.uuid for layout in layouts if layout.nova_cell == condition.number}
        if isinstance(condition, InZone):
            return {root for root in self.usable if self.hosts[root].zone == condition.name}
        if condition.kind is ConstraintKind.FORBIDDEN:
            return self.usable - source.having(condition.names[0])
        if condition.kind is ConstraintKind.NOT_MEMBER_OF:
            return self.usable - source.in_any(condition.names)
        if condition.kind is ConstraintKind.RESOURCE:
            holders = source.taking(condition.names[0], condition.amount) - self.topology.pools
        elif condition.kind is ConstraintKind.REQUIRED:
            holders = source.having_any(condition.names)
        else:
            holders = source.in_any(condition.names)
        return {root for root in self.usable if not holders.isdisjoint(source.reach(root))}
