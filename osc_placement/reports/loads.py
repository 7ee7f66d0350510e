"""How full the cloud is for the report page: as a whole, and by zone, pool and host.

Pools and bare-metal nodes are kept out of the hosts' sums, where a full one would not show.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from osc_placement.model import units
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.naming import Names
from osc_placement.questions.groupings import HOST, ZONE
from osc_placement.reports import bare_metal
from osc_placement.reports.bare_metal import NodeCount
from osc_placement.reports.hosts import HostLoad, host_load, why_offline
from osc_placement.reports.sums import Sum, Sums, fullest
from osc_placement.sources.memory import MemorySource

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class PoolLoad:
    """One class of one pool, with the counted hosts that can draw on it."""

    name: str
    line: Sum
    host_count: int
    zones: frozenset[str | None]


@dataclass(frozen=True, kw_only=True)
class ZoneLoad:
    """The counted hosts of one zone. ``name`` is None for those whose zone is not known."""

    name: str | None
    hosts: Sequence[HostLoad]
    nodes: NodeCount
    lines: Mapping[str, Sum]
    fullest_pool: Sum | None
    #: Why they are offline, if all hosts of the zone are, selected or not. Otherwise empty.
    outage: str

    @property
    def fullest(self) -> Sum | None:
        return fullest(line for name, line in self.lines.items() if name in units.SIZES)

    @property
    def offline(self) -> list[Host]:
        return [load.host for load in self.hosts if load.host.is_offline]


class Loads:
    """Each list has the fullest first."""

    def __init__(self, counted: MemorySource, sums: Sums, whole: Fleet) -> None:
        """``whole`` also has the hosts that a selection leaves out of ``counted``."""
        self._counted, self._sums, self._whole = counted, sums, whole
        self.names = Names.in_fleet(whole)
        self._lines_of = _grouped(sums.by(HOST), lambda line: line.uuid)
        every = [self._host_load(host) for host in counted.fleet.hosts]
        every.sort(key=lambda load: (-_fullness(load.fullest), load.name))
        self.hosts = [load for load in every if not load.host.is_bare_metal]
        self.nodes = [load for load in every if load.host.is_bare_metal]
        self.node_classes = bare_metal.node_classes(self.nodes, self.hosts)
        self.totals = self._by_class(sums.by(None, with_pools=False))

    @cached_property
    def pools(self) -> list[PoolLoad]:
        users: dict[str, list[Host]] = {pool: [] for pool in self._counted.topology.pools}
        for host in self._counted.fleet.hosts:
            for pool in users.keys() & self._counted.reach(host.uuid):
                users[pool].append(host)
        pools = [
            PoolLoad(
                name=self.names.of(pool),
                line=line,
                host_count=len(hosts),
                zones=frozenset(host.zone for host in hosts),
            )
            for pool, hosts in users.items()
            for line in self._lines_of[pool]
        ]
        return sorted(pools, key=lambda pool: (-_fullness(pool.line), pool.name))

    @cached_property
    def pool_totals(self) -> list[Sum]:
        return self._sums.of_pools()

    @cached_property
    def zones(self) -> list[ZoneLoad]:
        lines_of = _grouped(self._sums.by(ZONE, with_pools=False), lambda line: line.name)
        hosts_of = _grouped(self.hosts, lambda load: load.host.zone)
        nodes_of = _grouped(self.nodes, lambda load: load.host.zone)
        members_of = _grouped(self._whole.hosts, lambda host: host.zone)
        zones = [
            ZoneLoad(
                name=name,
                hosts=hosts_of[name],
                nodes=bare_metal.count_nodes(nodes_of[name]),
                lines=self._by_class(lines_of[name]),
                fullest_pool=fullest(pool.line for pool in self.pools if name in pool.zones),
                outage=_outage(members_of[name]),
            )
            for name in hosts_of.keys() | nodes_of.keys()
        ]
        zones.sort(key=lambda zone: (zone.name is None, -_fullness(zone.fullest), zone.name))
        return zones

    def _host_load(self, host: Host) -> HostLoad:
        is_stranded = host.uuid in self._sums.stranded
        return host_load(host, self._lines_of[host.uuid], self.names, is_stranded=is_stranded)

    def _by_class(self, lines: Iterable[Sum]) -> dict[str, Sum]:
        ordered = sorted(lines, key=lambda line: units.reading_order(line.resource_class))
        kept = (line for line in ordered if line.resource_class not in self.node_classes)
        return {line.resource_class: line for line in kept}


def _grouped(items: Iterable[T], key: Callable[[T], str | None]) -> dict[str | None, list[T]]:
    """A key that no item has gives an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _fullness(line: Sum | None) -> float:
    """For sorting, so what has no sum comes after what is empty."""
    return line.fullness if line else -1


def _outage(members: Sequence[Host]) -> str:
    """Its bare-metal nodes count only where the zone has nothing else."""
    hosts = [host for host in members if not host.is_bare_metal] or members
    return why_offline(hosts) if all(host.is_offline for host in hosts) else ""
