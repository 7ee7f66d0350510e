"""Makes the board of a fleet: who may move, who must stay and why, and what is free."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace

from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, ServerGroup
from osc_placement.model.topology import Claim
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import SERVERS, Destinations
from osc_placement.planning.interiors import Interiors
from osc_placement.planning.movers import Movers
from osc_placement.planning.plans import Mover, MoveRules, PlannedMove, Purpose
from osc_placement.planning.rearranging.board import (
    Board,
    Free,
    Guest,
    Steps,
    allowance_cell,
    cheapest_first,
    group_of,
    other_cells,
    places_cell,
)
from osc_placement.planning.seating import Home, MoverKind, Seat
from osc_placement.questions.shapes import Cell
from osc_placement.scheduler.ways import Obstacle
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner

SET_ASIDE = Obstacle("set_aside", "This run has moved it already, or has tried to.")
_ON_A_POOL = Obstacle(
    "nova_picks_host",
    "Its disk is on a pool, so Nova cannot be told its host, and it is never chosen.",
)
_UNJUDGED_INSIDE = Obstacle(
    "unseen",
    "Which NUMA cells it would take cannot be judged, so it is never chosen.",
    is_sure=False,
)

#: By a host and a class, the most that may be in use when the plan ends.
Allowances = Mapping[tuple[str, str], int]


class Choices:
    """The consumers of some hosts, each of which may be chosen to move, or has an obstacle.

    A chosen server stays among those hosts and in its zone, and one on a pool is not chosen. With
    ``as_a_drain``, each may go wherever a drain would send it.
    """

    def __init__(
        self,
        fleet: Fleet,
        roots: Collection[str],
        rules: MoveRules,
        keeps_back: Callable[[Mover], Obstacle | None] = lambda mover: None,
        *,
        as_a_drain: bool = False,
    ) -> None:
        """``keeps_back`` tells which servers the operator wants left alone."""
        self.fleet, self._rules, self._keeps_back = fleet, rules, keeps_back
        self.destinations = Destinations(MemorySource.of(_emptied(fleet)), are_emptied=True)
        self.open = self.destinations.usable - rules.barred
        self._interiors, self._as_a_drain = Interiors.of(fleet), as_a_drain
        self._pools_that_hold: Set[str] = frozenset()
        if not as_a_drain:
            self.open &= frozenset(roots)
            self._pools_that_hold = fleet.topology.pools - fleet.cloud.stand_ins.keys()
            rules = replace(rules, keeps_zone=True)
        self._finder = self.finder_for(rules)
        self._takers = functools.cache(self._two_takers)
        #: In the order of the hosts' names.
        self.movers = {
            root: [self._judged(mover) for mover in self._finder.at_a_glance(root)]
            for root in sorted(roots, key=fleet.topology.name_of)
        }

    def finder_for(self, rules: MoveRules) -> Movers:
        return Movers(self.fleet, self.destinations, Purpose.DRAIN, rules)

    def _judged(self, mover: Mover) -> Mover:
        """With an obstacle, if it must not be chosen."""
        if mover.obstacle is None and not self._pools_that_hold.isdisjoint(mover.claim):
            return replace(mover, demand=None, obstacle=_ON_A_POOL)
        if not self._as_a_drain and self._is_unjudged_inside(mover):
            return replace(mover, demand=None, obstacle=_UNJUDGED_INSIDE)
        if obstacle := self._keeps_back(mover):
            return replace(mover, demand=None, obstacle=obstacle)
        if self._rules.allows_cold and mover.way is Way.LIVE and not self.has_a_host(mover):
            return self._finder.as_cold(mover) or mover
        return mover

    def _is_unjudged_inside(self, mover: Mover) -> bool:
        """Whether it holds something inside its host that its demand does not ask for."""
        held = self._interiors.footprint(mover.consumer)
        if held is None or mover.demand is None:
            return False
        needs = mover.demand.needs
        return needs is None or bool(held.cells and not needs.cells)

    def with_shares(self, chosen: Sequence[Mover], runner: Runner) -> list[Mover]:
        """The same movers, once their Manila shares are looked up. Later boards know those too."""
        own = [mover for mover in chosen if mover.root in self.movers]
        known = {one.consumer: self._judged(one) for one in self._finder.with_shares(own, runner)}
        for root in {mover.root for mover in own}:
            self.movers[root] = [known.get(one.consumer, one) for one in self.movers[root]]
        return [known.get(mover.consumer, mover) for mover in chosen]

    def has_a_host(self, mover: Mover) -> bool:
        """Whether another host would take it, if that host were empty."""
        return bool(mover.demand and self._takers(mover.demand) - {mover.root})

    def board(self, allowances: Allowances, must_leave: Sequence[Mover] = ()) -> Board:
        """``must_leave`` are the movers of further hosts, which take nobody."""
        limited = sorted({name for _, name in allowances})
        guests: dict[str, list[Guest]] = {root: [] for root in self.movers}
        every_mover = [*(mover for some in self.movers.values() for mover in some), *must_leave]
        for mover in every_mover:
            guests.setdefault(mover.root, [])
            if self.has_a_host(mover):
                guests[mover.root].append(self._guest(mover, limited))
        return Board(
            destinations=self.destinations,
            guests={root: cheapest_first(some) for root, some in guests.items()},
            open=self.open,
            free=self._free(allowances),
            interiors=self._interiors,
            limited=limited,
            is_whole=self._is_all_tried(every_mover),
            keeps_zones=not must_leave,
        )

    def remarks(self, moves: Sequence[PlannedMove]) -> list[Words]:
        """What the choice of these moves leaves out of account."""
        remarks: list[Words] = []
        movers = (mover for some in self.movers.values() for mover in some)
        if pooled := sum(mover.obstacle is _ON_A_POOL for mover in movers):
            text = (
                "A server whose disk is on a pool is never chosen to move, since Nova cannot be "
                "told its host. That leaves out {count:#server}."
            )
            remarks.append(Phrase(text, count=pooled))
        soft = [move.mover.label for move in moves if self._is_in_a_soft_group(move.mover)]
        if soft:
            text = "The soft server group of {names} is not weighed. --leave keeps a server back."
            remarks.append(Phrase(text, names=some_of(soft)))
        return remarks

    def _is_in_a_soft_group(self, mover: Mover) -> bool:
        groups = self.fleet.context.groups_of(mover.server) if mover.server else None
        return any(group.policy not in (AFFINITY, ANTI_AFFINITY) for group in groups or ())

    def _two_takers(self, demand: Demand) -> Set[str]:
        """One of two is not the mover's own host."""
        takers = set()
        for root in filter(self.open.__contains__, demand.candidates):
            if demand.options(root):
                takers.add(root)
            if len(takers) == 2:
                break
        return takers

    def _guest(self, mover: Mover, limited: Sequence[str]) -> Guest:
        assert mover.demand
        home = Home.of(self.destinations.hosts[mover.root], keeps_running=mover.way is not Way.COLD)
        kind, pools = MoverKind(mover.demand, mover.group, home), self.fleet.topology.pools
        takes = _cells_on_the_host(mover.claim, pools) | _place_of(mover, mover.root)
        by_class: Counter[str] = Counter()
        for (_, name), amount in takes.items():
            by_class[name] += amount
        takes.update(other_cells(mover.root, group_of(kind), by_class, limited))
        takes.update(self._interiors.held_by(mover.consumer, mover.root))
        return Guest.of(mover, kind, Seat(mover.root, takes))

    def _free(self, allowances: Allowances) -> Free:
        fleet, free, unlisted = self.fleet, self._interiors.free(), {}
        for uuid, state in fleet.cloud.states.items():
            for name, inventory in state.inventories.items():
                free[uuid, name] = inventory.capacity - state.usage[name]
        if self.destinations.server_limits:
            for host in fleet.hosts:
                free[host.uuid, SERVERS] = self.destinations.places_left(host)
        for (root, name), most in allowances.items():
            free[allowance_cell(root, name)] = most - fleet.host(root).used(name)
        for group in fleet.context.groups or ():
            if group.policy in (AFFINITY, ANTI_AFFINITY):
                _, name = places_cell("", group)
                unlisted[name] = places = places_on_a_host(group)
                for root, members in members_by_host(fleet, group).items():
                    free[root, name] = places - members
        return Free(free, unlisted)

    def _is_all_tried(self, movers: Sequence[Mover]) -> bool:
        """Whether Nova allows no move that the board leaves out."""
        if any(mover.obstacle and not mover.obstacle.is_sure for mover in movers):
            return False
        hypervisors = (self.destinations.hosts[root].hypervisor for root in self.movers)
        versions = {(found.driver, found.version) for found in hypervisors if found}
        if self._rules.allows_cold and self.fleet.settings.compares_versions and len(versions) > 1:
            # A server that some host takes live is not tried cold for the others.
            return False
        leaving = {mover.consumer for mover in movers if mover.demand}
        demands = {mover.demand for mover in movers if mover.demand}
        if self._rules.allows_cold and any(one.needs and one.needs.kept_page_kb for one in demands):
            return False
        return all(demand.is_whole and not demand.could_follow(leaving) for demand in demands)


def steps_of(moves: Iterable[PlannedMove], board: Board) -> Steps:
    """The moves of a drain, as far as the board has their movers."""
    guests = {guest.mover.consumer: guest for some in board.guests.values() for guest in some}
    pools, interiors, steps = board.destinations.topology.pools, board.interiors.copy(), {}
    for move in moves:
        if guest := guests.get(move.consumer):
            takes = _cells_on_the_host(move.claim, pools) | _place_of(guest.mover, move.to)
            takes |= interiors.needed_by(guest.kind.demand.needs, move.to) or {}
            guest.move_inside(interiors, move.origin, move.to)
            steps[guest] = Seat(move.to, takes | board.beside(guest.kind, move.to))
    return steps


def _cells_on_the_host(claim: Claim, pools: Set[str]) -> dict[Cell, int]:
    return {
        (uuid, name): amount
        for uuid, amounts in claim.items()
        if uuid not in pools
        for name, amount in amounts.items()
    }


def _place_of(mover: Mover, root: str) -> dict[Cell, int]:
    """What it takes of a host's places for servers, where those are counted."""
    return {(root, SERVERS): 1} if mover.demand and SERVERS in mover.demand.amounts else {}


def places_on_a_host(group: ServerGroup) -> int:
    return group.most_per_host if group.policy == ANTI_AFFINITY else len(group.members)


def members_by_host(fleet: Fleet, group: ServerGroup) -> dict[str, int]:
    """How many are on each host, or may be arriving there."""
    on_service = fleet.context.hypervisor_index.on_service
    return {
        hypervisor.uuid: len(members)
        for service, members in fleet.whereabouts(group.members).possible.items()
        for hypervisor in on_service(service)
    }


def _emptied(fleet: Fleet) -> Fleet:
    """With no share on any host. A move frees nothing of a pool, so pools stay as they are."""
    cloud, pools = fleet.cloud, fleet.topology.pools
    states = {
        uuid: state if uuid in pools else replace(state, shares={})
        for uuid, state in cloud.states.items()
    }
    emptied = fleet.with_cloud(replace(cloud, states=states))
    if fleet.context.layouts is None:
        return emptied
    return emptied.with_layouts(filter(None, (host.empty_layout for host in fleet.hosts)))
