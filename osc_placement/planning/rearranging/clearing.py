"""A greedy plan: it clears the room of one target after the other, the easiest first.

Room that has scored stays free, so no later move takes a point away. A server for which no host has
room may push smaller ones off a host, but those must find room as it is.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from osc_placement.planning.demands import Demand, Option
from osc_placement.planning.rearranging.board import Guest, Steps, Unsigned
from osc_placement.planning.rearranging.ledger import Ledger
from osc_placement.planning.rearranging.targets import Score, Target, Task
from osc_placement.planning.seating import MoverKind, Seat
from osc_placement.questions.shapes import Cell

# For a server that has to push others away, so many hosts are compared.
_HOSTS_TO_COMPARE = 6
# After so many in a row that cannot be cleared for it, the fuller ones are not tried.
_MOST_MISSES = 12


class _Effort(NamedTuple):
    """What it would take to free some room. The least sorts first."""

    moves: int
    trouble: int
    size: int


class _Clearance(NamedTuple):
    """Some room to keep free, and who would leave for it."""

    effort: _Effort
    takes: Mapping[Cell, int]
    leavers: Sequence[Guest]


class Clearing:
    """One greedy plan in the making.

    With ``smallest_first``, the targets that take least room go first, and not those that take the
    fewest moves. That scores more where room is scarce and moves are not.
    """

    def __init__(
        self, task: Task, *, spreads: bool, smallest_first: bool = False, start: Steps | None = None
    ) -> None:
        self._task, self._board, self._smallest_first = task, task.board, smallest_first
        self.ledger = Ledger(task.board, spreads=spreads)
        for guest, seat in (start or {}).items():
            self.ledger.move(guest, seat)
        self.points: Counter[Target] = Counter()
        #: The room that is kept free for each target.
        self.claims: dict[Target, list[Mapping[Cell, int]]] = defaultdict(list)
        self._total = 0
        self._may_push = False
        self._hosts_to_push_on: dict[Demand, list[str]] = {}
        for target in task.targets:
            self._claim_what_is_free(target)

    @property
    def score(self) -> Score:
        return Score(self._total, self.ledger.steps_in_order)

    def run(self) -> Score:
        for may_push in (False, True):
            self._may_push = may_push
            # A pass can leave scraps of room that help a target which it has passed over.
            while self._total < self._task.wanted and self._one_pass():
                pass
        return self.score

    def _one_pass(self) -> bool:
        """Returns whether it has scored."""
        targets, before = self._task.targets, self._total
        heap = []
        for number, target in enumerate(targets):
            if clearance := self._easiest_for(target):
                heap.append((self._priority(clearance), number))
        heapq.heapify(heap)
        while heap and self._total < self._task.wanted:
            _, number = heapq.heappop(heap)
            target = targets[number]
            if (clearance := self._easiest_for(target)) is None:
                continue
            entry = self._priority(clearance), number
            # Earlier moves may have made it harder than the next.
            is_still_easiest = not heap or entry <= heap[0]
            if not is_still_easiest or self._score(target, clearance):
                heapq.heappush(heap, entry)
        return self._total > before

    def _priority(self, clearance: _Clearance) -> tuple[int, ...]:
        if not self._smallest_first:
            return clearance.effort
        memory = sum(n for (_, name), n in clearance.takes.items() if name == "MEMORY_MB")
        return memory, clearance.effort.size, clearance.effort.moves

    def _claim_what_is_free(self, target: Target) -> None:
        ledger = self.ledger
        while most := target.most - self.points[target]:
            points, takes = target.claim(most, ledger.free)
            if not points:
                return
            ledger.free.give(takes)
            ledger.keep_free(takes)
            self._count(target, points, takes)

    def _count(self, target: Target, points: int, takes: Mapping[Cell, int]) -> None:
        self.points[target] += points
        self.claims[target].append(takes)
        self._total += points

    def _score(self, target: Target, clearance: _Clearance) -> bool:
        ledger, mark = self.ledger, self.ledger.mark()
        is_clear = self._clear(clearance, may_push=self._may_push)
        if not is_clear or len(ledger.steps) > self._task.most_moves:
            ledger.go_back(mark)
            return False
        self._count(target, 1, clearance.takes)
        self._claim_what_is_free(target)
        return True

    def _clear(self, clearance: _Clearance, *, may_push: bool) -> bool:
        """If that fails, the caller must go back to its mark."""
        ledger = self.ledger
        ledger.keep_free(clearance.takes)
        hosts = dict.fromkeys(map(self._board.host_of, clearance.takes))
        leavers = _largest_first(clearance.leavers)
        while leavers:
            guest = leavers.pop(0)
            if seat := ledger.best_seat(guest):
                ledger.move(guest, seat)
            elif not (may_push and self._push_in(guest, hosts)):
                # The others have taken its room, but smaller ones may do in its place.
                lacks = self._lacks(dict.fromkeys(clearance.takes, 0))
                if (others := self._leavers_for(lacks, may_push=False)) is None:
                    return False
                leavers = _largest_first(others)
        return all(ledger.free[cell] >= 0 for cell in clearance.takes)

    def _easiest_for(self, target: Target) -> _Clearance | None:
        if self.points[target] >= target.most:
            return None
        found = self._easiest_of(target.options, {}, may_push=self._may_push)
        moves_left = self._task.most_moves - len(self.ledger.steps)
        return found if found and found.effort.moves <= moves_left else None

    def _easiest_of(
        self, options: Iterable[Option], beside: Mapping[Cell, int], *, may_push: bool
    ) -> _Clearance | None:
        found = []
        for option in options:
            if (takes := self._nearest_takes(option)) is None:
                continue
            takes = {**takes, **beside}
            leavers = self._leavers_for(self._lacks(takes), may_push=may_push)
            if leavers is not None:
                found.append(_Clearance(self._effort(leavers), takes, leavers))
        return min(found, key=lambda clearance: clearance.effort, default=None)

    def _nearest_takes(self, option: Option) -> Mapping[Cell, int] | None:
        """Where it has a choice of providers, it takes those that have the most free."""
        if option.takes is not None:
            return option.takes
        free = self.ledger.free
        if (takes := option.fitted_into(Unsigned(free))) is not None:
            return takes
        # Room that another claim has left is worth no more than room that a guest may leave.
        reachable = Counter[Cell]()
        needs = []
        for need in option.shape.needs:
            providers = sorted(need.providers, key=lambda uuid: -need.units(uuid, Unsigned(free)))
            needs.append(need._replace(providers=tuple(providers)))
            for uuid in providers:
                for cell in need.takes_of(uuid):
                    reachable[cell] = free[cell]
        for root in set(map(self._board.host_of, reachable)) & self._board.guests.keys():
            for guest in self.ledger.able_to_leave(root):
                reachable.update(self.ledger.seat_of(guest).takes)
        return Option(option.shape._replace(needs=tuple(needs)), None).fitted_into(+reachable)

    def _lacks(self, takes: Mapping[Cell, int]) -> dict[Cell, int]:
        free = self.ledger.free
        return {cell: amount - free[cell] for cell, amount in takes.items() if amount > free[cell]}

    def _leavers_for(self, lacks: Mapping[Cell, int], *, may_push: bool) -> list[Guest] | None:
        """Few guests whose leaving frees that much. Those that have a seat to go to come first."""
        ledger = self.ledger
        by_host: dict[str, dict[Cell, int]] = defaultdict(dict)
        for cell, amount in lacks.items():
            by_host[self._board.host_of(cell)][cell] = amount
        leavers = []
        for root, its_lacks in by_host.items():
            if root not in self._board.guests:
                return None
            able = ledger.able_to_leave(root)
            chosen = self._cover(its_lacks, self._with_a_seat(able))
            if chosen is None and may_push:
                chosen = self._cover(its_lacks, able)
            if chosen is None:
                return None
            leavers += chosen
        return leavers

    def _with_a_seat(self, guests: Sequence[Guest]) -> list[Guest]:
        return list(filter(self.ledger.has_seat, guests))

    def _cover(self, lacks: Mapping[Cell, int], guests: Sequence[Guest]) -> list[Guest] | None:
        """Each turn takes the guest that frees most of what is lacking, and of those the first."""
        holdings = {guest: self.ledger.seat_of(guest).takes for guest in guests}
        for cell, amount in lacks.items():
            if sum(takes.get(cell, 0) for takes in holdings.values()) < amount:
                return None

        def share_freed(guest: Guest) -> float:
            takes = holdings[guest]
            return sum(min(1, takes.get(cell, 0) / amount) for cell, amount in lacks.items())

        chosen = []
        while lacks:
            chosen.append(guest := max(holdings, key=share_freed))
            takes = holdings.pop(guest)
            left = ((cell, amount - takes.get(cell, 0)) for cell, amount in lacks.items())
            lacks = {cell: amount for cell, amount in left if amount > 0}
        return chosen

    def _effort(self, leavers: Sequence[Guest]) -> _Effort:
        moves = sum(guest not in self.ledger.steps for guest in leavers)
        if self._may_push:
            moves += len(leavers) - len(self._with_a_seat(leavers))
        trouble = sum(guest.cost.trouble for guest in leavers)
        return _Effort(moves, trouble, sum(guest.cost.size for guest in leavers))

    def _push_in(self, guest: Guest, barred: Iterable[str]) -> bool:
        """Clear room for the guest on some host, and move it there."""
        ledger, barred = self.ledger, {*barred, guest.seat.root}
        for _, root, clearance in sorted(self._ways_to_push_in(guest.kind, barred)):
            mark = ledger.mark()
            if self._clear(clearance, may_push=False):
                ledger.release(clearance.takes)
                seat: Seat | None = Seat(root, clearance.takes)
                if guest.kind.demand.needs:
                    # Nova may not pick the cell that was cleared.
                    seat = ledger.seat_on(guest.kind, root)
                if seat:
                    ledger.move(guest, seat)
                    return True
            ledger.go_back(mark)
            self._hosts_to_push_on[guest.kind.demand].remove(root)
        return False

    def _ways_to_push_in(
        self, kind: MoverKind, barred: set[str]
    ) -> list[tuple[_Effort, str, _Clearance]]:
        """On the hosts that lack least. One that cannot be cleared is not tried again."""
        board, demand = self._board, kind.demand
        if demand not in self._hosts_to_push_on:
            roots = filter(board.open.__contains__, demand.candidates)
            self._hosts_to_push_on[demand] = sorted(
                roots, key=lambda root: -self._share_lacking(demand, root)
            )
        roots_left, kept = self._hosts_to_push_on[demand], []
        ways: list[tuple[_Effort, str, _Clearance]] = []
        misses = 0
        while roots_left and len(ways) < _HOSTS_TO_COMPARE:
            root = roots_left.pop()
            if root in barred:
                kept.append(root)
                continue
            beside = board.beside(kind, root)
            found = self._easiest_of(board.options(kind, root), beside, may_push=False)
            misses = 0 if found else misses + 1
            if found:
                kept.append(root)
                ways.append((found.effort, root, found))
            elif misses == _MOST_MISSES:
                roots_left.clear()
        roots_left += reversed(kept)
        return ways

    def _share_lacking(self, demand: Demand, root: str) -> float:
        sums = self.ledger.sums_on(root)
        return sum(max(0, 1 - sums[name] / amount) for name, amount in demand.amounts.items())


def _largest_first(guests: Iterable[Guest]) -> list[Guest]:
    return sorted(guests, key=lambda guest: -guest.cost.size)
