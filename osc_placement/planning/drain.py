"""A plan that empties some hosts together, or the reasons why there is none."""

import functools
import graphlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from osc_placement.model.moves import Way
from osc_placement.model.phrases import Words
from osc_placement.model.records import ServerGroup
from osc_placement.model.settings import Settings
from osc_placement.model.topology import Claim
from osc_placement.planning import causes, doubts
from osc_placement.planning.demands import Demand
from osc_placement.planning.homes import nearest_home
from osc_placement.planning.movers import Mover, Movers, MoveRules, Purpose, needing_cold
from osc_placement.planning.search import search
from osc_placement.planning.seating import Home, MoverKind, Seat, Seating
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.ways import Obstacle
from osc_placement.sources.memory import MemorySource

_OLDER_HYPERVISORS = Obstacle(
    "hypervisor", "Each host that has room has an older hypervisor than its own, or another type."
)


class Move(NamedTuple):
    """One server's destination, and all that it holds afterwards."""

    mover: Mover
    to: str
    claim: Claim

    @property
    def is_forecast(self) -> bool:
        """Whether Nova cannot be told the host, and picks one itself."""
        return bool(self.mover.demand and self.mover.demand.is_unnamed)


class Stuck(NamedTuple):
    """A consumer that stays, and why."""

    mover: Mover
    reason: Words
    code: str


@dataclass(frozen=True)
class Drain:
    """``possible`` is None where the search gave up, or where what was not seen could decide.

    ``exact`` is whether no plan moves more.
    """

    possible: bool | None
    exact: bool
    moves: Sequence[Move]
    stuck: Sequence[Stuck]
    limited_by: tuple[str, ...]
    caveats: Caveats
    #: All that are on the hosts. A failure on paper lists no moves.
    movers: Sequence[Mover]
    #: How many moves go to another zone; None where zones are not known.
    zone_changes: int | None
    #: Why even these moves may be refused: a part of Nova's side that could not be seen.
    unseen: Sequence[Words]
    gave_up: bool


class Planner:
    """Plans drains of one cloud, each from the cloud as it is."""

    def __init__(
        self, source: MemorySource, settings: Settings, purpose: Purpose, rules: MoveRules
    ) -> None:
        self._source, self._purpose, self._rules = source, purpose, rules
        self._is_on_paper = purpose is Purpose.FAILOVER
        self.movers = Movers(source, settings, purpose, rules)
        self._destinations = self.movers.destinations
        self._members = functools.cache(self._members_by_host)
        self._unseen = doubts.unseen_parts(source.context)

    def plan(self, roots: Set[str]) -> Drain:
        start = Seating(self._destinations, self._openness(roots), self._group_room)
        has_host = functools.cache(lambda demand: any(start.hosts_for(MoverKind(demand, None))))
        movers = [self._cold_if_it_must(mover, has_host) for mover in self.movers.on(roots)]
        kinds = self._by_kind(movers)
        hopeless = dict(self._hopeless(kinds, roots, start, has_host))
        obstacles = [(mover, mover.obstacle) for mover in movers if mover.obstacle]
        leaving = {mover.consumer for mover in movers}
        unsure = [kind for kind in kinds if _may_follow(kind.demand, leaving)]
        is_lost = any(obstacle.is_sure for _, obstacle in obstacles)
        is_lost |= any(kind not in unsure for kind in hopeless)

        counts = {kind: len(some) for kind, some in kinds.items() if kind not in hopeless}
        spreads = not self._is_on_paper
        found = search(counts, start, self._destinations, spreads=spreads, is_lost=is_lost)
        seating = found.seating
        if not self._is_on_paper:
            seating = nearest_home(counts, seating, self._destinations)

        moves, limits = [], Counter[str]()
        stuck = [Stuck(mover, obstacle.reason, obstacle.code) for mover, obstacle in obstacles]
        for kind, some in kinds.items():
            seats = seating.seats.get(kind, [])
            if not self._is_on_paper:
                moves += [self._move(*pair) for pair in zip(some, seats, strict=False)]
            if left := some[len(seats) :]:
                cause = hopeless.get(kind) or causes.of_crowding(kind, seating)
                stuck += [Stuck(mover, cause.reason, cause.code) for mover in left]
                limits.update(dict.fromkeys(cause.limits, len(left)))

        unseen = [*self._unseen, *doubts.unseen_shares(movers, self._source, self._purpose)]
        is_best = len(stuck) == len(obstacles) or (found.exact and not unsure)
        is_all_seen = not unseen and all(obstacle.is_sure for _, obstacle in obstacles)
        possible: bool | None = None
        if is_lost or (stuck and found.is_short and not unsure):
            possible = False
        elif not stuck and not unseen:
            possible = True
        return Drain(
            possible=possible,
            exact=is_best and is_all_seen,
            moves=_in_order(moves, self._name),
            stuck=sorted(stuck, key=lambda one: (self._name(one.mover.root), one.mover.consumer)),
            limited_by=tuple(name for name, _ in limits.most_common()),
            caveats=self._caveats(movers, moves, unseen),
            movers=movers,
            zone_changes=self._zone_changes(moves),
            unseen=unseen,
            gave_up=possible is None and not is_best,
        )

    def _by_kind(self, movers: Sequence[Mover]) -> Mapping[MoverKind, list[Mover]]:
        kinds = defaultdict(list)
        for mover in movers:
            if mover.demand:
                kinds[MoverKind(mover.demand, mover.group, self._home_of(mover))].append(mover)
        return kinds

    def _hopeless(
        self,
        kinds: Collection[MoverKind],
        drained: Set[str],
        start: Seating,
        has_host: Callable[[Demand], bool],
    ) -> Iterator[tuple[MoverKind, causes.Cause]]:
        """The kinds that stay however the others are seated, and why."""
        for kind in kinds:
            if not has_host(kind.demand):
                yield kind, causes.of_no_host(kind.demand, start, self._destinations)
            elif unwanted := self._unwanted_picks(kind, drained):
                yield kind, causes.of_novas_choice(unwanted)

    def _caveats(
        self, movers: Sequence[Mover], moves: Sequence[Move], unseen: Sequence[Words]
    ) -> Caveats:
        told = doubts.of_movers(movers, self._source, self._purpose)
        pairs = [(move.mover, move.to) for move in moves]
        of_hosts = doubts.of_destinations(pairs, self._destinations)
        return Caveats(told.assumed, [*unseen, *told.unjudged, *of_hosts])

    def _cold_if_it_must(self, mover: Mover, has_host: Callable[[Demand], bool]) -> Mover:
        """Only a live migration needs a hypervisor that is no older than its own."""
        if mover.way is not Way.LIVE or mover.demand is None or has_host(mover.demand):
            return mover
        cold = self.movers.as_cold(mover)
        if not (cold and cold.demand and has_host(cold.demand)):
            return mover
        if self._rules.allows_cold:
            return cold
        return replace(mover, way=None, demand=None, obstacle=needing_cold(_OLDER_HYPERVISORS))

    def _home_of(self, mover: Mover) -> Home:
        if self._is_on_paper:
            return Home()
        keeps_running = self._purpose is Purpose.DRAIN and mover.way is not Way.COLD
        cpu = self._destinations.cpu_of(mover.root) if keeps_running else frozenset()
        return Home(self._destinations.zone_of(mover.root), cpu)

    def _unwanted_picks(self, kind: MoverKind, drained: Set[str]) -> list[str]:
        """The hosts that Nova might pick against an option. Drained ones get disabled."""
        if self._is_on_paper or not kind.demand.is_unnamed:
            return []
        destinations, rules = self._destinations, self._rules
        return [
            self._name(root)
            for root in destinations.running - drained
            if root in rules.barred
            or (rules.keeps_zone and destinations.zone_of(root) != kind.home.zone)
            if kind.demand.nova_may_pick(root)
            and not (kind.group and self._group_room(kind.group, root) < 1)
        ]

    def _zone_changes(self, moves: Sequence[Move]) -> int | None:
        context, zone_of = self._source.context, self._destinations.zone_of
        if context.hypervisors is None or context.aggregates is None:
            return None
        return sum(zone_of(move.mover.root) != zone_of(move.to) for move in moves)

    def _name(self, root: str) -> str:
        return self._source.topology.name_of(root)

    def _openness(self, roots: Set[str]) -> Callable[[str], bool]:
        return lambda root: root not in roots and root not in self._rules.barred

    def _group_room(self, group: ServerGroup, root: str) -> int:
        host = (self._source.context.hypervisors or {})[root].host
        return group.most_per_host - self._members(group)[host]

    def _members_by_host(self, group: ServerGroup) -> Counter[str]:
        """A member counts where Nova has it and, if it may be arriving, where it claims."""
        context, cloud = self._source.context, self._source.cloud
        known, members = context.hypervisors or {}, Counter[str]()
        for uuid in group.members:
            server, held = context.server(uuid), cloud.consumers.get(uuid)
            places = [*context.hypervisor_index.may_run(server)] if server else []
            if held and not (server and server.at_rest and places):
                roots = cloud.topology.hosts_of(held.allocations)
                places += [known[root] for root in roots if root in known]
            members.update({hypervisor.host for hypervisor in places})
        return members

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
    """Host by host. But a server goes before any that its hint keeps it away from.

    Those whose host Nova picks go last, so that they take no room that another counts on.
    """
    ordered = sorted(
        moves, key=lambda move: (move.is_forecast, name_of(move.mover.root), move.mover.consumer)
    )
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
