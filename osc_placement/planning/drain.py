"""Plans how to empty some hosts together, or finds the reasons why they cannot be emptied.

A plan says yes only if every move has passed the last check, and no only with a proof. Where it has
neither, ``possible`` is None.
"""

import copy
import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from osc_placement.api import Consumer
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Words
from osc_placement.planning import checking, doubts, stuck_reasons
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import Destinations
from osc_placement.planning.homes import nearest_home
from osc_placement.planning.movers import Movers, needing_cold
from osc_placement.planning.plans import Drain, Mover, MoveRules, PlannedMove, Purpose, Stuck
from osc_placement.planning.search import SearchResult, search
from osc_placement.planning.seating import Home, MoverKind, Seating
from osc_placement.planning.stuck_reasons import StuckReason
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.ways import Obstacle
from osc_placement.sources.memory import MemorySource

_OLDER_HYPERVISORS = Obstacle(
    "hypervisor", "Each host that has room has an older hypervisor than its own, or another type."
)
_OTHER_PAGES = Obstacle(
    "page_size",
    "Each host that has room would give it pages of another size, or has an older hypervisor.",
)


class Planner:
    """Plans drains of one fleet. Each starts from the fleet as it is, and they share their work."""

    def __init__(self, fleet: Fleet, purpose: Purpose, rules: MoveRules) -> None:
        self.fleet, self.purpose, self.rules = fleet, purpose, rules
        self.destinations = Destinations(MemorySource.of(fleet))
        self.movers = Movers(fleet, self.destinations, purpose, rules)

    def plan(self, roots: Set[str], set_aside: Set[str] = frozenset()) -> Drain:
        """The servers that are ``set_aside`` neither move nor count as stuck."""
        planner = self
        if claims := _moves_without_pools(self.fleet, set_aside):
            fleet = self.fleet.with_cloud(self.fleet.cloud.with_claims(claims))
            planner = Planner(fleet, self.purpose, self.rules)
        return _Attempt(planner, roots, set_aside).run()

    def barring(self, roots: Set[str]) -> "Planner":
        """One that sends no server to these hosts either. It shares this planner's work."""
        other = copy.copy(self)
        other.rules = replace(self.rules, barred=self.rules.barred | roots)
        return other

    def hosts_against_the_options(
        self, drained: Set[str], demand: Demand, zone: str | None
    ) -> list[str]:
        """The hosts that Nova might pick though an option forbids it. Drained ones get disabled."""
        found, hosts = [], self.destinations.hosts
        for root in self.destinations.usable - drained:
            leaves_zone = self.rules.keeps_zone and hosts[root].zone != zone
            if (root in self.rules.barred or leaves_zone) and demand.nova_may_pick(root):
                found.append(root)
        return found


def _moves_without_pools(fleet: Fleet, servers: Set[str]) -> list[Consumer]:
    """The claims of these servers' migrations, less their shares of pools.

    A moving server holds its pool twice. The next move can wait until the second share is freed.
    """
    pools, claims = fleet.topology.pools, []
    for server in servers:
        for migration in fleet.context.migration_index.active_of(server):
            consumer = fleet.consumer(migration.uuid or "")
            if consumer and not pools.isdisjoint(consumer.allocations):
                kept = {u: held for u, held in consumer.allocations.items() if u not in pools}
                claims.append(replace(consumer, allocations=kept))
    return claims


class _Attempt:
    """One plan in the making."""

    def __init__(self, planner: Planner, drained: Set[str], set_aside: Set[str]) -> None:
        self._planner, self._fleet, self._rules = planner, planner.fleet, planner.rules
        self._hosts, self._drained = planner.destinations.hosts, drained
        self._is_on_paper = planner.purpose is Purpose.FAILOVER
        self._start = Seating(planner.destinations, drained, planner.rules.barred)
        self._has_host = functools.cache(self._some_host_takes)
        self._why_no_host = functools.cache(stuck_reasons.of_no_host)
        self._unwanted_hosts = functools.cache(
            functools.partial(planner.hosts_against_the_options, drained)
        )

        self._movers = [
            self._cold_if_it_must(mover)
            for mover in planner.movers.on(drained)
            if mover.server is None or mover.server.uuid not in set_aside
        ]
        self._obstacles = [(mover, mover.obstacle) for mover in self._movers if mover.obstacle]
        self._kinds: dict[MoverKind, list[Mover]] = defaultdict(list)
        for mover in self._movers:
            if mover.demand:
                kind = MoverKind(mover.demand, mover.group, self._home_of(mover))
                self._kinds[kind].append(mover)

    def run(self) -> Drain:
        hopeless = self._hopeless_kinds()
        unsure = self._demands_with_untried_hosts()
        is_lost = any(obstacle.is_sure for _, obstacle in self._obstacles) or any(
            kind.demand not in unsure for kind in hopeless
        )

        found = self._search(hopeless, is_lost=is_lost)
        unseated, limited_by = self._unseated(found.seating, hopeless)
        moves = checking.in_order(self._moves(found.seating), self._fleet)
        moves, refused = checking.check(moves, self._fleet)
        blocked = [Stuck(mover, why.reason, why.code) for mover, why in self._obstacles]
        stuck = [*blocked, *unseated, *refused]

        unseen = doubts.unseen(self._movers, self._fleet, self._planner.purpose)
        is_best = not refused and (not unseated or (found.exact and not unsure))
        is_all_seen = not unseen and all(obstacle.is_sure for _, obstacle in self._obstacles)
        possible: bool | None = None
        if is_lost or (found.is_short and not unsure):
            possible = False
        elif not stuck and not unseen:
            possible = True

        name_of = self._fleet.topology.name_of
        return Drain(
            possible=possible,
            exact=is_best and is_all_seen,
            moves=moves,
            stuck=sorted(stuck, key=lambda one: (name_of(one.mover.root), one.mover.consumer)),
            limited_by=limited_by,
            caveats=self._caveats(moves, unseen),
            movers=self._movers,
            zone_changes=doubts.zone_changes(moves, self._fleet),
            unseen=unseen,
            gave_up=possible is None and not is_best,
        )

    def _some_host_takes(self, demand: Demand) -> bool:
        return any(self._start.hosts_for(MoverKind(demand)))

    def _cold_if_it_must(self, mover: Mover) -> Mover:
        """Only a live migration needs a hypervisor that is no older, and pages of the same size."""
        if mover.way is not Way.LIVE or mover.demand is None or self._has_host(mover.demand):
            return mover
        cold = self._planner.movers.as_cold(mover)
        if not (cold and cold.demand and self._has_host(cold.demand)):
            return mover
        if self._rules.allows_cold:
            return cold
        keeps_its_pages = mover.demand.needs and mover.demand.needs.kept_page_kb
        against_live = _OTHER_PAGES if keeps_its_pages else _OLDER_HYPERVISORS
        return replace(mover, way=None, demand=None, obstacle=needing_cold(against_live))

    def _home_of(self, mover: Mover) -> Home:
        if self._is_on_paper:
            return Home()
        keeps_running = self._planner.purpose is Purpose.DRAIN and mover.way is not Way.COLD
        return Home.of(self._hosts[mover.root], keeps_running=keeps_running)

    def _hopeless_kinds(self) -> dict[MoverKind, StuckReason]:
        """The kinds that stay however the others are seated, and why."""
        hopeless = {}
        for kind in self._kinds:
            if not self._has_host(kind.demand):
                hopeless[kind] = self._why_no_host(kind.demand, self._start)
            elif kind.demand.nova_picks_host and not self._is_on_paper:
                roots = self._unwanted_hosts(kind.demand, kind.home.zone)
                names = [self._hosts[r].name for r in roots if self._start.group_allows(kind, r)]
                if names:
                    hopeless[kind] = stuck_reasons.of_novas_choice(names)
        return hopeless

    def _demands_with_untried_hosts(self) -> Set[Demand]:
        """The search does not try everything for these, so its no is not a proof."""
        leaving = {mover.consumer for mover in self._movers}
        demands = {kind.demand for kind in self._kinds}
        return {one for one in demands if not one.is_whole or one.could_follow(leaving)}

    def _search(self, hopeless: Mapping[MoverKind, StuckReason], *, is_lost: bool) -> SearchResult:
        counts = {kind: len(some) for kind, some in self._kinds.items() if kind not in hopeless}
        found = search(counts, self._start, verdict_only=self._is_on_paper, is_lost=is_lost)
        if self._is_on_paper:
            return found
        return found._replace(seating=nearest_home(counts, found.seating))

    def _moves(self, seating: Seating) -> list[PlannedMove]:
        """In the order in which they were seated."""
        seated = [
            pair
            for kind, seats in seating.seats.items()
            for pair in zip(self._kinds[kind], seats, strict=False)
        ]
        seated.sort(key=lambda pair: pair[1].turn)
        return [PlannedMove.of(mover, seat) for mover, seat in seated]

    def _unseated(
        self, seating: Seating, hopeless: Mapping[MoverKind, StuckReason]
    ) -> tuple[list[Stuck], tuple[str, ...]]:
        """The movers that have no seat, and what limits them, the commonest limit first."""
        stuck, limits = [], Counter[str]()
        for kind, movers in self._kinds.items():
            if left := movers[len(seating.seats.get(kind, ())) :]:
                reason = hopeless.get(kind) or stuck_reasons.of_crowding(kind, seating)
                stuck += [Stuck(mover, reason.words, reason.code) for mover in left]
                limits.update(dict.fromkeys(reason.limits, len(left)))
        return stuck, tuple(name for name, _ in limits.most_common())

    def _caveats(self, moves: Sequence[PlannedMove], unseen: Sequence[Words]) -> Caveats:
        caveats = doubts.of_movers(self._movers, self._fleet, self._planner.purpose)
        # A failover only asks whether there is room. It promises no server a certain host.
        of_hosts = doubts.of_layouts if self._is_on_paper else doubts.of_destinations
        return Caveats(caveats.assumed, [*unseen, *caveats.unjudged, *of_hosts(moves, self._hosts)])
