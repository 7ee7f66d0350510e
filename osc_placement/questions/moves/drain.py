"""A plan that empties some hosts together, or the reasons why there is none."""

import functools
import graphlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.model.phrases import Words
from osc_placement.model.records import ServerGroup
from osc_placement.model.topology import Claim
from osc_placement.questions.moves import causes
from osc_placement.questions.moves.demands import Demand
from osc_placement.questions.moves.movers import Mover, Movers, Occasion, caveats_of
from osc_placement.questions.moves.search import search
from osc_placement.questions.moves.seating import Kind, Seat, Seating
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.settings import Settings
from osc_placement.sources.memory import MemorySource


class Move(NamedTuple):
    """One server's destination, and all that it holds afterwards."""

    mover: Mover
    to: str
    claim: Claim


class Stuck(NamedTuple):
    """A consumer that stays, and why."""

    mover: Mover
    reason: Words


@dataclass(frozen=True)
class Drain:
    """``possible`` is None where the search gave up. ``exact`` is whether no plan moves more."""

    possible: bool | None
    exact: bool
    moves: Sequence[Move]
    stuck: Sequence[Stuck]
    limited_by: tuple[str, ...]
    caveats: Caveats
    #: How many consumers are on the hosts. A failure on paper lists no moves.
    movers: int


class Planner:
    """Plans drains of one cloud, each from the cloud as it is. ``barred`` hosts take nothing."""

    def __init__(
        self, source: MemorySource, settings: Settings, occasion: Occasion, barred: Set[str]
    ) -> None:
        self._source, self._occasion, self._barred = source, occasion, barred
        self.movers = Movers(source, settings, occasion)
        self._destinations = self.movers.destinations
        self._members = functools.cache(self._members_by_host)

    def plan(self, roots: Set[str]) -> Drain:
        movers = [mover for root in sorted(roots, key=self._name) for mover in self.movers.on(root)]
        start = Seating(self._destinations, self._openness(roots), self._group_room)
        stuck = [Stuck(mover, mover.obstacle) for mover in movers if mover.obstacle]
        kinds: dict[Kind, list[Mover]] = defaultdict(list)
        for mover in movers:
            if mover.demand:
                kinds[Kind(mover.demand, mover.group)].append(mover)
        hopeless = [kind for kind in kinds if not any(start.hosts_for(kind.demand))]
        leaving = {mover.consumer for mover in movers}
        unsure = [kind for kind in kinds if _may_follow(kind.demand, leaving)]
        is_lost = bool(stuck) or any(kind not in unsure for kind in hopeless)
        counts = {kind: len(some) for kind, some in kinds.items() if kind not in hopeless}
        spreads = self._occasion is not Occasion.FAILURE
        found = search(counts, start, self._destinations, spreads=spreads, is_lost=is_lost)
        moves, limits = [], Counter[str]()
        for kind, some in kinds.items():
            seats = found.seating.seats.get(kind, [])
            if spreads:
                moves += [self._move(*pair) for pair in zip(some, seats, strict=False)]
            if left := some[len(seats) :]:
                cause = (
                    causes.of_no_host(kind.demand, start, self._destinations)
                    if kind in hopeless
                    else causes.of_crowding(kind, found.seating)
                )
                stuck += [Stuck(mover, cause.reason) for mover in left]
                limits.update(dict.fromkeys(cause.limits, len(left)))
        is_no = is_lost or (found.is_short and not unsure)
        return Drain(
            True if not stuck else False if is_no else None,
            not stuck or (found.exact and not unsure),
            _in_order(moves, self._name),
            sorted(stuck, key=lambda one: (self._name(one.mover.root), one.mover.consumer)),
            tuple(name for name, _ in limits.most_common()),
            caveats_of(movers, self.movers.caveats),
            len(movers),
        )

    def _name(self, root: str) -> str:
        return self._source.topology.name_of(root)

    def _openness(self, roots: Set[str]) -> Callable[[str], bool]:
        return lambda root: root not in roots and root not in self._barred

    def _group_room(self, group: ServerGroup, root: str) -> int:
        host = (self._source.context.hypervisors or {})[root].host
        return group.most_per_host - self._members(group)[host]

    def _members_by_host(self, group: ServerGroup) -> Counter[str | None]:
        servers = map(self._source.context.server, group.members)
        return Counter(server.host for server in servers if server)

    def _move(self, mover: Mover, seat: Seat) -> Move:
        assert mover.demand
        claim: dict[str, dict[str, int]] = defaultdict(dict)
        for (uuid, name), amount in sorted(seat.takes.items()):
            claim[uuid][name] = amount
        for pool, amounts in mover.demand.pooled.items():
            # A shared disk is only supposed. Placement has that share on the host.
            claim[self._source.cloud.stand_ins.get(pool, {}).get(seat.root, pool)].update(amounts)
        return Move(mover, seat.root, dict(claim))


def _may_follow(demand: Demand, leaving: Collection[str]) -> bool:
    """Whether it could go where another mover goes, which the search does not try."""
    named = demand.nova.order.hints.get("same_host", ()) if demand.nova else ()
    return not demand.is_whole or any(uuid in leaving for uuid in named)


def _in_order(moves: Sequence[Move], name_of: Callable[[str], str]) -> list[Move]:
    """Host by host. But a server goes before any that its hint keeps it away from."""
    ordered = sorted(moves, key=lambda move: (name_of(move.mover.root), move.mover.consumer))
    by_uuid: Mapping[str, Move] = {move.mover.consumer: move for move in ordered}
    order = graphlib.TopologicalSorter(dict.fromkeys(by_uuid, ()))
    for uuid, move in by_uuid.items():
        hints = (move.mover.server and move.mover.server.hints) or {}
        for other in by_uuid.keys() & set(hints.get("different_host", ())) - {uuid}:
            order.add(other, uuid)
    try:
        return [by_uuid[uuid] for uuid in order.static_order()]
    except graphlib.CycleError:
        # A hint names older servers, so only an edited file has one.
        return ordered
