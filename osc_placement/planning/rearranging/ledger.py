"""The ledger of a greedy plan: who has moved, what room is left, and where a guest could go."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import dataclass, field

from osc_placement.model.units import CPU_AND_MEMORY
from osc_placement.planning.demands import Demand
from osc_placement.planning.rearranging.board import Board, Guest, allowance_cell
from osc_placement.planning.seating import Home, MoverKind, Seat
from osc_placement.questions.shapes import Cell

#: What sorts a host among the destinations.
_Rank = tuple[bool, bool, int, bool, bool, float, int]
#: A host's rank, its root, and how often it had changed by then.
_Entry = tuple[_Rank, str, int]


@dataclass
class _Queue:
    """The hosts that may have room for one demand, the best first."""

    #: All that would take it if they had room.
    hosts: Set[str]
    heap: list[_Entry] = field(default_factory=list)
    #: How many of the ledger's changes it has taken in.
    changes_seen: int = 0


class Ledger:
    """Whatever is done to it can be taken back, up to a mark."""

    def __init__(
        self,
        board: Board,
        *,
        spreads: bool,
        reluctance: Callable[[Demand, str], int] = lambda demand, root: 0,
        is_a_sketch: bool = False,
    ) -> None:
        """Within its zone, a guest goes to a host of the least ``reluctance``.

        The moves of a sketch are planned once more, so their NUMA cells need not be exact.
        """
        self.interiors, self._is_a_sketch = board.interiors.copy(), is_a_sketch
        self.board, self._spreads, self._reluctance = board, spreads, reluctance
        #: Less the room that is kept free for targets.
        self.free = board.free.copy()
        self.steps: dict[Guest, Seat] = {}
        self._arrivals: dict[str, list[Guest]] = defaultdict(list)
        self._undo: list[Callable[[], None]] = []
        self._queues: dict[tuple[Demand, Home], _Queue] = {}
        self._some_host: dict[MoverKind, str | None] = {}
        self._changes: list[str] = []
        self._versions: Counter[str] = Counter()
        self._sums: dict[str, Counter[str]] = {}
        self._turns: dict[Guest, int] = {}
        self._turn = 0

    @property
    def steps_in_order(self) -> dict[Guest, Seat]:
        return {
            guest: self.steps[guest] for guest in sorted(self.steps, key=self._turns.__getitem__)
        }

    def seat_of(self, guest: Guest) -> Seat:
        return self.steps.get(guest, guest.seat)

    def able_to_leave(self, root: str) -> list[Guest]:
        """The cheapest first. One that has just arrived can go elsewhere instead, for nothing.

        That makes its move a later one, so nobody must have taken the room that it left. And it
        must need nothing inside a host, since the cells of those who followed it would change.
        """
        arrived = [guest for guest in self._arrivals[root] if not self._arrivals[guest.seat.root]]
        if not self._is_a_sketch:
            arrived = [guest for guest in arrived if not guest.kind.demand.needs]
        return arrived + [guest for guest in self.board.guests[root] if guest not in self.steps]

    def sums_on(self, root: str) -> Counter[str]:
        """What is free of each class, over the host's tree and within its allowances."""
        if root not in self._sums:
            sums = Counter[str]()
            for cell in self.board.destinations.cells_of(root):
                sums[cell[1]] += max(0, self.free[cell])
            for name in self.board.limited:
                sums[name] = min(sums[name], self.free[allowance_cell(root, name)])
            self._sums[root] = sums
        return self._sums[root]

    def share_free(self, root: str) -> float:
        sums, capacity = self.sums_on(root), self.board.destinations.capacity[root]
        shares = [sums[name] / capacity[name] for name in CPU_AND_MEMORY if capacity[name]]
        return sum(shares) / len(shares) if shares else 0.0

    def has_seat(self, guest: Guest) -> bool:
        """Like guests of many hosts are asked about between two changes, so it remembers."""
        kind = guest.kind
        if kind not in self._some_host:
            seat = self._best_seat(kind, barred=())
            self._some_host[kind] = seat.root if seat else None
        if (root := self._some_host[kind]) in self._barred_for(guest):
            return self.best_seat(guest) is not None
        return root is not None

    def best_seat(self, guest: Guest) -> Seat | None:
        return self._best_seat(guest.kind, self._barred_for(guest))

    def seat_on(self, kind: MoverKind, root: str) -> Seat | None:
        """On the cells that Nova would pick. None also if their room is kept for a target."""
        seat = self.board.seat_for(kind, root, self.free)
        if seat is None or kind.demand.needs is None:
            return seat
        needed = self.interiors.needed_by(kind.demand.needs, root)
        if needed is None or any(self.free[cell] < amount for cell, amount in needed.items()):
            return None
        return Seat(root, {**seat.takes, **needed})

    def _barred_for(self, guest: Guest) -> tuple[str, str]:
        """The hosts that it comes from and is on."""
        return guest.seat.root, self.seat_of(guest).root

    def _best_seat(self, kind: MoverKind, barred: Collection[str]) -> Seat | None:
        heap, passed_over, seat = self._queue_for(kind), [], None
        while heap and seat is None:
            _, root, version = heap[0]
            if version != self._versions[root]:
                heapq.heappop(heap)
            elif root in barred:
                passed_over.append(heapq.heappop(heap))
            elif (seat := self.seat_on(kind, root)) is None:
                entry = heapq.heappop(heap)
                # It may be only this guest's group that has no place there.
                if kind.group:
                    passed_over.append(entry)
        for entry in passed_over:
            heapq.heappush(heap, entry)
        return seat

    def move(self, guest: Guest, seat: Seat) -> None:
        old_seat, old_turn = self.steps.get(guest), self._turns.get(guest, 0)
        if guest.kind.demand.needs:
            self._undo.append(
                guest.move_inside(self.interiors, self.seat_of(guest).root, seat.root)
            )
        self._turn += 1
        self._put(guest, seat, self._turn)
        self._undo.append(lambda: self._put(guest, old_seat, old_turn))

    def keep_free(self, amounts: Mapping[Cell, int]) -> None:
        """This may overdraw cells, until guests have left them."""
        self._add(amounts, -1)
        self._undo.append(lambda: self._add(amounts, 1))

    def release(self, amounts: Mapping[Cell, int]) -> None:
        self.keep_free({cell: -amount for cell, amount in amounts.items()})

    def mark(self) -> int:
        return len(self._undo)

    def go_back(self, mark: int) -> None:
        while len(self._undo) > mark:
            self._undo.pop()()

    def _put(self, guest: Guest, seat: Seat | None, turn: int) -> None:
        """Without a seat, it goes back to its own."""
        self._add(self.seat_of(guest).takes, 1)
        if guest in self.steps:
            self._arrivals[self.steps.pop(guest).root].remove(guest)
        if seat:
            self.steps[guest], self._turns[guest] = seat, turn
            self._arrivals[seat.root].append(guest)
        self._add(self.seat_of(guest).takes, -1)

    def _add(self, amounts: Mapping[Cell, int], sign: int) -> None:
        self._some_host.clear()
        for cell, amount in amounts.items():
            self.free[cell] += sign * amount
        for root in {self.board.host_of(cell) for cell in amounts}:
            self._sums.pop(root, None)
            self._versions[root] += 1
            self._changes.append(root)

    def _queue_for(self, kind: MoverKind) -> list[_Entry]:
        """A queue catches up only when it is used, so a move does not cost a pass over hosts."""
        key, changes = (kind.demand, kind.home), self._changes
        if (queue := self._queues.get(key)) is None:
            queue = self._queues[key] = _Queue(self.board.hosts_for(kind.demand))
            self._enqueue(queue, kind, queue.hosts)
        elif queue.changes_seen < len(changes):
            self._enqueue(queue, kind, queue.hosts & set(changes[queue.changes_seen :]))
        return queue.heap

    def _enqueue(self, queue: _Queue, kind: MoverKind, roots: Iterable[str]) -> None:
        queue.changes_seen = len(self._changes)
        amounts = kind.demand.amounts.items()
        for root in roots:
            sums = self.sums_on(root)
            if all(sums[name] >= amount for name, amount in amounts):
                heapq.heappush(queue.heap, (self._rank(kind, root), root, self._versions[root]))

    def _rank(self, kind: MoverKind, root: str) -> _Rank:
        destinations, share = self.board.destinations, self.share_free(root)
        losses = kind.home.losses_on(destinations.hosts[root])
        return (
            kind.demand.is_blind_on(root),
            losses.zone,
            self._reluctance(kind.demand, root),
            losses.cpu,
            destinations.wastes_devices(kind.demand.amounts, root),
            -share if self._spreads else share,
            destinations.rank[root],
        )
