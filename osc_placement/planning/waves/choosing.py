"""Chooses the hosts of one wave: each in turn joins, if all of its servers still find room."""

from collections.abc import Iterable, Sequence, Set
from random import Random
from typing import NamedTuple

from osc_placement.model.units import SIZES
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import SERVERS
from osc_placement.planning.rearranging.board import Board
from osc_placement.planning.rearranging.ledger import Ledger

# How unwelcome a destination is. A server on a host that still waits will move again.
_SERVICED, _WAITING, _KEPT_FOR_DEVICES = range(3)
_MOST_FOR_TWO_ORDERS = 300


class Choice(NamedTuple):
    """The hosts of a wave, and those that have room for their servers."""

    hosts: Sequence[str]
    destinations: Set[str]
    moves: int


def choose(board: Board, candidates: Sequence[str], waiting: Set[str], most_hosts: int) -> Choice:
    """``waiting`` are all hosts that are still to be serviced."""
    guests = {root: board.guests[root] for root in candidates}
    load = {root: sum(guest.cost.size for guest in some) for root, some in guests.items()}
    largest = {root: max((g.cost.size for g in some), default=0) for root, some in guests.items()}
    difficulty = {root: _difficulty(root, board) for root in candidates}
    # An empty host costs no move, and then takes servers for good.
    urgency = {root: (load[root] > 0, -difficulty[root]) for root in candidates}
    orders = [sorted(candidates, key=lambda root: (urgency[root], largest[root], load[root]))]
    if len(candidates) <= _MOST_FOR_TWO_ORDERS:
        orders.append(sorted(candidates, key=lambda root: (urgency[root], load[root])))
    best = Choice([], set(), 0)
    for order in dict.fromkeys(map(tuple, orders)):
        found = _Trial(board, waiting, most_hosts).fill(order)
        if len(found.hosts) == len(candidates):
            return found
        best = max(best, found, key=lambda c: (sum(map(difficulty.__getitem__, c.hosts)), -c.moves))
    return best


def choose_by_lot(
    board: Board,
    candidates: Sequence[str],
    waiting: Set[str],
    most_hosts: int,
    *,
    lot: Random,
    is_choosy: bool,
) -> Choice:
    """The hosts are tried in any order. A worse wave now can make for a better plan."""
    order = lot.sample(candidates, len(candidates))
    return _Trial(board, waiting, most_hosts).fill(order, is_choosy=is_choosy)


def _difficulty(root: str, board: Board) -> float:
    """A host is hard to find a wave for if it is large, or if few hosts take one of its servers."""
    takers = [len(board.hosts_for(guest.kind.demand)) for guest in board.guests[root]]
    # Only a factor of two counts, so that like hosts are equals.
    scarcity = 2.0 ** -min(takers, default=len(board.open)).bit_length()
    return scarcity * max(1, board.destinations.capacity[root]["MEMORY_MB"])


def _needs_devices(demand: Demand) -> bool:
    return not demand.amounts.keys() <= {*SIZES, SERVERS}


class _Trial:
    """One order of the hosts."""

    def __init__(self, board: Board, waiting: Set[str], most_hosts: int) -> None:
        self._board, self._waiting, self._most_hosts = board, waiting, most_hosts
        demands = {guest.kind.demand for root in waiting for guest in board.guests[root]}
        #: Plain servers would fill these for good, and leave no room for a later wave.
        self._kept = set[str]().union(*map(board.hosts_for, filter(_needs_devices, demands)))
        self._ledger = Ledger(board, spreads=False, reluctance=self._reluctance, is_a_sketch=True)
        self._hosts: list[str] = []

    def fill(self, order: Sequence[str], *, is_choosy: bool = True) -> Choice:
        """A choosy one keeps servers in their zones, and off the hosts that are kept."""
        board, zone_of = self._board, self._board.zone_of
        # A host that takes no servers afterwards uses up room for good, so it waits for the others.
        last = [root for root in order if root not in board.open and board.guests[root]]
        first = [root for root in order if root in board.open or not board.guests[root]]
        self._add_each(first, is_choosy=is_choosy)
        # A zone that would get nowhere cannot be choosy.
        served = set(map(zone_of, self._hosts))
        self._add_each((root for root in first if zone_of(root) not in served), is_choosy=False)
        unfinished = set(map(zone_of, set(first) - set(self._hosts))) if self._hosts else set()
        last = [root for root in last if zone_of(root) not in unfinished]
        self._add_each(last, is_choosy=is_choosy and bool(self._hosts))
        steps = self._ledger.steps
        return Choice(self._hosts, {seat.root for seat in steps.values()}, len(steps))

    def _reluctance(self, demand: Demand, root: str) -> int:
        if root in self._kept and not _needs_devices(demand):
            return _KEPT_FOR_DEVICES
        return _WAITING if root in self._waiting else _SERVICED

    def _add_each(self, roots: Iterable[str], *, is_choosy: bool) -> None:
        for root in roots:
            if len(self._hosts) >= self._most_hosts:
                return
            mark = self._ledger.mark()
            if self._empty(root, is_choosy=is_choosy):
                self._hosts.append(root)
            else:
                self._ledger.go_back(mark)

    def _empty(self, root: str, *, is_choosy: bool) -> bool:
        """Those that this wave was to bring there go elsewhere too."""
        board, ledger = self._board, self._ledger
        ledger.keep_free({cell: board.most_free[cell] for cell in board.cells_of(root)})
        for guest in sorted(ledger.able_to_leave(root), key=lambda guest: -guest.cost.size):
            if (seat := ledger.best_seat(guest)) is None:
                return False
            leaves_zone = board.zone_of(seat.root) != board.zone_of(guest.seat.root)
            is_kept = self._reluctance(guest.kind.demand, seat.root) == _KEPT_FOR_DEVICES
            if is_choosy and (leaves_zone or (is_kept and root not in self._kept)):
                return False
            ledger.move(guest, seat)
        return True
