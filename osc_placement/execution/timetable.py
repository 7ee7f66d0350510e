"""Which move may start next. It is a pure function of the moves that wait and those under way."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass, field

from osc_placement.execution.transfers import Transfer
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import ANTI_AFFINITY
from osc_placement.questions.shapes import Cell


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How much may go on at once, and what follows a failure."""

    max_migrations: int
    #: How many of the moves under way may leave or enter one host.
    per_host: int
    #: In seconds.
    move_timeout: float
    keep_going: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    """What one server's move occupies while it is under way. Hosts go by their roots' UUIDs."""

    server: str
    origin: str
    #: None where Nova picks the host, which may then be any.
    to: str | None
    #: What it holds on pools. It holds that twice while it moves.
    pooled: Mapping[Cell, int] = field(default_factory=dict)
    #: The UUID of its anti-affinity group.
    group: str | None = None
    #: What its hints name, such as the servers that it must keep away from.
    hinted: Set[str] = frozenset()
    #: Whether it takes NUMA cells or devices. Nova picks those by what the host holds just then.
    has_needs: bool = False


def route_of(transfer: Transfer, fleet: Fleet) -> Route:
    server, claim = transfer.server, transfer.claim
    groups = fleet.context.groups_of(server) or ()
    assert transfer.origin.root
    return Route(
        server=server.uuid,
        origin=transfer.origin.root,
        to=transfer.to.root if transfer.to and not transfer.is_forecast else None,
        pooled={
            (uuid, name): amount
            for uuid in claim.keys() & fleet.topology.pools
            for name, amount in claim[uuid].items()
        },
        group=next((group.uuid for group in groups if group.policy == ANTI_AFFINITY), None),
        hinted=frozenset(value for values in (server.hints or {}).values() for value in values),
        has_needs=transfer.has_needs,
    )


def room_on_pools(fleet: Fleet) -> dict[Cell, int]:
    pools = {uuid: fleet.cloud.states[uuid] for uuid in fleet.topology.pools}
    return {
        (uuid, name): state.free(name)
        for uuid, state in pools.items()
        for name in state.inventories
    }


def next_route(
    waiting: Collection[Route],
    under_way: Collection[Route],
    limits: Limits,
    pool_room: Mapping[Cell, int],
    held_back: Collection[str] = (),
) -> Route | None:
    """The best one to start now, or None if all must wait.

    ``waiting`` is in the plan's order. The servers that are ``held_back`` cannot start yet, and
    still come before the moves that depend on them.

    The hosts with the most moves left go first. Otherwise one full host would be left to finish by
    itself, one move after the other.
    """
    if len(under_way) >= limits.max_migrations:
        return None
    traffic, ahead = _Traffic(under_way, limits, pool_room), _MovesAhead(under_way)
    ready = []
    for route in waiting:
        if route.server not in held_back and not ahead.hold_up(route) and traffic.admits(route):
            ready.append(route)
        ahead.add(route)
    moves_left = _moves_by_host(waiting)

    def urgency(route: Route) -> tuple[int, int]:
        leaving, entering = moves_left[route.origin], moves_left[route.to or ""]
        return max(leaving, entering), min(leaving, entering)

    return max(ready, key=urgency, default=None)


def _moves_by_host(routes: Collection[Route]) -> Counter[str]:
    counts = Counter(route.origin for route in routes)
    counts.update(route.to for route in routes if route.to)
    return counts


class _MovesAhead:
    """The moves that come earlier in the plan, and have not ended."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._servers, self._origins, self._hinted = set[str](), set[str](), set[str]()
        self._has_named_host = False
        self._entered_inside: set[str | None] = set()
        for route in routes:
            self.add(route)

    def add(self, route: Route) -> None:
        self._servers.add(route.server)
        self._origins.add(route.origin)
        self._hinted.update(route.hinted)
        self._has_named_host |= route.to is not None
        if route.has_needs and route.to:
            self._entered_inside.add(route.to)

    def hold_up(self, route: Route) -> bool:
        """Whether the move depends on one of them."""
        if route.server in self._hinted or not self._servers.isdisjoint(route.hinted):
            return True
        if route.has_needs and not self._entered_inside.isdisjoint((route.origin, route.to)):
            return True
        if route.to is None:
            # Nova might give it the room that one of them counts on.
            return self._has_named_host
        # It may need the room that one of them frees, or a member of its group to be gone.
        return route.to in self._origins


class _Traffic:
    """The moves under way, and what they leave of each limit."""

    def __init__(
        self, routes: Collection[Route], limits: Limits, pool_room: Mapping[Cell, int]
    ) -> None:
        self._routes, self._per_host, self._pool_room = routes, limits.per_host, pool_room
        self._by_host = _moves_by_host(routes)
        # Each of these counts against every host that it might enter.
        self._to_any_host = sum(route.to is None for route in routes)
        self._most_entering = max(Counter(r.to for r in routes if r.to).values(), default=0)
        self._pooled: Counter[Cell] = Counter()
        for route in routes:
            self._pooled.update(route.pooled)

    def admits(self, route: Route) -> bool:
        if self._by_host[route.origin] >= self._per_host:
            return False
        at_destination = self._by_host[route.to] if route.to else self._most_entering
        if at_destination + self._to_any_host >= self._per_host:
            return False
        return self._pools_have_room(route) and not self._may_meet_its_group(route)

    def _pools_have_room(self, route: Route) -> bool:
        """The plan has made sure that one move at a time fits."""
        return all(
            not self._pooled[cell] or self._pooled[cell] + amount <= self._pool_room.get(cell, 0)
            for cell, amount in route.pooled.items()
        )

    def _may_meet_its_group(self, route: Route) -> bool:
        """Nova's scheduler does not see a member that is still on its way to a host."""
        if route.group is None:
            return False
        members = (other for other in self._routes if other.group == route.group)
        return any(route.to is None or other.to in (None, route.to) for other in members)
