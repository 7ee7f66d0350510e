"""Capacity by host, zone or aggregate, with the room that nothing can use set apart."""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from osc_placement.api import Request
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.numa.needs import Needs
from osc_placement.model.records import Flavor, UnusableFlavor
from osc_placement.questions.capacity import ClassUsage, capacity, percent, with_units_in_use
from osc_placement.questions.groupings import HOST, HostGroup, group_hosts
from osc_placement.questions.matching import Matcher
from osc_placement.scheduler.flavor_request import translate
from osc_placement.scheduler.layout_needs import with_needs
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.selection import Selection


@dataclass(frozen=True, slots=True)
class Sum:
    """One class in one group. ``free`` includes the last two."""

    name: str | None
    uuid: str | None
    resource_class: str
    capacity: int
    used: int
    free: int
    #: Free on hosts that are disabled or down.
    offline: int
    #: Free on other hosts, where no flavor fits.
    stranded: int

    @property
    def percent(self) -> float | None:
        return percent(self.used, self.capacity)

    @property
    def fullness(self) -> float:
        """The part that is used. Where there is no capacity, any use counts as full."""
        if not self.capacity:
            return 1 if self.used else 0
        return self.used / self.capacity

    @property
    def whole_percent(self) -> int:
        """Rounded down, so that only what is full says 100."""
        return 100 * self.used // self.capacity if self.capacity else int(100 * self.fullness)

    @property
    def unusable(self) -> int:
        return self.offline + self.stranded


def fullest(lines: Iterable[Sum]) -> Sum | None:
    return max(lines, key=lambda line: line.fullness, default=None)


class Sums:
    """Adds up one cloud in any of several ways."""

    def __init__(self, source: MemorySource) -> None:
        self._source, self._topology = source, source.topology
        #: Each provider's classes, where a unit that is reserved for its user counts as capacity.
        self.lines: dict[str, list[ClassUsage]] = defaultdict(list)
        for line in with_units_in_use(source, capacity(source, Selection(), ())):
            assert line.provider
            self.lines[line.provider.uuid].append(line)

    def by(
        self, kind: str | None, chosen: Set[str] | None = None, *, with_pools: bool = True
    ) -> list[Sum]:
        """``chosen`` are roots. A pool counts once in each group that reaches it."""
        trees, pools = self._topology.trees, self._topology.pools
        found, reached = [], {pool for pool in pools if chosen is None or pool in chosen}
        for group in group_hosts(self._source, kind, with_segments=True):
            roots = group.roots if chosen is None else group.roots & chosen
            its_pools = {
                uuid for root in roots for uuid in self._source.reach(root) if uuid in pools
            }
            reached |= its_pools
            own = [uuid for root in roots for uuid in trees[root] if uuid not in pools]
            adds_pools = with_pools and kind != HOST
            found += self._add_up(group, [*own, *its_pools] if adds_pools else own)
        if with_pools and kind == HOST:
            for pool in sorted(reached, key=self._topology.name_of):
                row = HostGroup(self._topology.name_of(pool), pool, frozenset())
                found += self._add_up(row, [pool])
        return found

    def of_pools(self) -> list[Sum]:
        """All pools together."""
        return self._add_up(HostGroup(None, None, frozenset()), self._topology.pools)

    @functools.cached_property
    def offline(self) -> Set[str]:
        return {host.uuid for host in self._source.fleet.hosts if host.is_offline}

    @functools.cached_property
    def stranded(self) -> Set[str]:
        """The running hosts that take no flavor or, without flavors, lack CPU or memory."""
        left = set(self._source.hosts) - self.offline
        if not self.knows_flavors:
            return {root for root in left if self._is_used_up(root)}
        for flavor, request in self._flavor_requests:
            matcher, needs = Matcher(self._source, request), self._needs_of(flavor)
            left -= {root for root in left if matcher.matches(root) and self._holds(root, needs)}
        return left

    def _needs_of(self, flavor: Flavor) -> Needs | None:
        source = self._source
        if source.context.layouts is None:
            return None
        return with_needs(Order(flavor), source, Caveats(), needs_image=True).order.needs

    def _holds(self, root: str, needs: Needs | None) -> bool:
        """Whether the host's cells and devices take such a server, as far as they are known."""
        layout = self._source.fleet.host(root).known_layout
        return not (needs and layout) or choose_cells(layout, needs) is not None

    @property
    def knows_flavors(self) -> bool:
        return bool(self._flavor_requests)

    @functools.cached_property
    def _flavor_requests(self) -> Sequence[tuple[Flavor, Request]]:
        """The smallest first, since those settle most hosts."""
        source, requests = self._source, []
        for flavor in sorted(source.context.flavors or (), key=lambda found: found.ram_mb):
            with contextlib.suppress(UnusableFlavor):
                requests.append((flavor, translate(flavor).request))
        return [pair for pair in requests if not source.undefined_in(pair[1])]

    def _is_used_up(self, root: str) -> bool:
        free: dict[str, int] = {}
        for line in (line for uuid in self._topology.trees[root] for line in self.lines[uuid]):
            kind = "VCPU" if line.resource_class == "PCPU" else line.resource_class
            free[kind] = free.get(kind, 0) + line.free
        return 0 in (free.get("VCPU"), free.get("MEMORY_MB"))

    def _add_up(self, group: HostGroup, providers: Iterable[str]) -> list[Sum]:
        sums: Mapping[str, Counter[str]] = defaultdict(Counter)
        for uuid in providers:
            root = None if uuid in self._topology.pools else self._topology.root_of(uuid)
            for line in self.lines[uuid]:
                total = sums[line.resource_class]
                total["capacity"] += line.capacity
                total["used"] += line.used
                total["free"] += line.free
                total["offline"] += line.free if root in self.offline else 0
                total["stranded"] += line.free if root in self.stranded else 0
        return [Sum(group.name, group.uuid, name, **sums[name]) for name in sorted(sums)]
