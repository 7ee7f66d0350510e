"""Seats movers on hosts one at a time, and keeps count of what that takes."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from osc_placement.model.records import ServerGroup
from osc_placement.planning.demands import Demand, Destinations, Option
from osc_placement.questions import shapes
from osc_placement.questions.shapes import ISOLATION, Cell

#: How many more of a group's servers a host may take, before any move.
GroupRoom = Callable[[ServerGroup, str], int]


class Home(NamedTuple):
    """What a mover would rather find again on its new host."""

    zone: str | None = None
    #: The features of its CPU, which a running guest may be using.
    cpu: frozenset[str] = frozenset()


class Losses(NamedTuple):
    """What a mover loses of its home on some host. A zone weighs more, so these sort."""

    zone: bool
    cpu: bool


NO_LOSS, ANY_LOSS = Losses(zone=False, cpu=False), Losses(zone=True, cpu=True)


class MoverKind(NamedTuple):
    """Movers that are interchangeable."""

    demand: Demand
    group: ServerGroup | None
    home: Home = Home()


class Seat(NamedTuple):
    """A destination, and what one mover takes there."""

    root: str
    takes: Mapping[Cell, int]


class _Room(dict[Cell, int]):
    """What is free. It stores only the cells that have changed."""

    def __init__(self, before: Mapping[Cell, int]) -> None:
        super().__init__()
        self._before = before

    def __missing__(self, cell: Cell) -> int:
        return self._before[cell]


class Seating:
    """A plan in the making. ``is_open`` tells the hosts that may take anything.

    It seats nobody where they would lose more than ``tolerated``.
    """

    def __init__(
        self,
        destinations: Destinations,
        is_open: Callable[[str], bool],
        group_room: GroupRoom,
        tolerated: Losses = ANY_LOSS,
    ) -> None:
        self.tolerated = tolerated
        self._all, self.is_open, self._group_room = destinations, is_open, group_room
        self.room = _Room(destinations.room)
        self.seats: dict[MoverKind, list[Seat]] = {}
        self._members: Counter[tuple[str, str]] = Counter()
        self._taken: Counter[tuple[str, str]] = Counter()

    def empty(self) -> "Seating":
        return Seating(self._all, self.is_open, self._group_room, self.tolerated)

    @property
    def count(self) -> int:
        return sum(map(len, self.seats.values()))

    def left_of(self, counts: Mapping[MoverKind, int]) -> dict[MoverKind, int]:
        """The movers that have no seat."""
        left = {kind: count - len(self.seats.get(kind, ())) for kind, count in counts.items()}
        return {kind: count for kind, count in left.items() if count}

    def losses(self, kind: MoverKind, root: str) -> Losses:
        zone, cpu = kind.home
        leaves_zone = zone is not None and self._all.zone_of(root) != zone
        return Losses(leaves_zone, not cpu <= self._all.cpu_of(root))

    def candidates_for(self, kind: MoverKind) -> Iterator[str]:
        """Each host that may take it is among these."""
        roots = filter(self.is_open, kind.demand.candidates)
        if self.tolerated == ANY_LOSS:
            return roots
        return (root for root in roots if self.losses(kind, root) <= self.tolerated)

    def hosts_for(self, kind: MoverKind) -> Iterator[str]:
        return filter(kind.demand.options, self.candidates_for(kind))

    def group_room(self, group: ServerGroup, root: str) -> int:
        return self._group_room(group, root) - self._members[group.uuid, root]

    def add(self, kind: MoverKind, seat: Seat) -> None:
        self.seats.setdefault(kind, []).append(seat)
        for cell, amount in seat.takes.items():
            self.room[cell] -= amount
            self._taken[seat.root, cell[1]] += amount
        if kind.group:
            self._members[kind.group.uuid, seat.root] += 1

    def fill_in_turn(self, counts: Iterable[tuple[MoverKind, int]]) -> None:
        """Each host takes all that it can, the roomiest first. This looks at few hosts."""
        for kind, count in counts:
            for root in self.hosts_for(kind):
                while count and (seat := self._seat(kind, root)):
                    self.add(kind, seat)
                    count -= 1
                if not count:
                    break

    def spread(self, counts: Iterable[tuple[MoverKind, int]]) -> None:
        """Each goes where it loses least, and there to the host that is then least full.

        A host with devices that it does not use comes last among equals.
        """
        for kind, count in counts:
            heap = [self._cost(kind, root) for root in self.candidates_for(kind)]
            heapq.heapify(heap)
            while count and heap:
                root = heap[0][-1]
                if seat := self._seat(kind, root):
                    self.add(kind, seat)
                    count -= 1
                    heapq.heapreplace(heap, self._cost(kind, root))
                else:
                    heapq.heappop(heap)

    def lacks(self, kind: MoverKind, root: str) -> Sequence[str]:
        """The classes of which the host has too little left for one more."""
        free = self._all.free[root]
        amounts = kind.demand.amounts.items()
        return [name for name, n in amounts if free[name] - self._taken[root, name] < n]

    def _cost(self, kind: MoverKind, root: str) -> tuple[Losses, bool, float, int, str]:
        demand = kind.demand
        free, capacity = self._all.free[root], self._all.capacity[root]
        left = min(
            (
                (free[name] - self._taken[root, name] - amount) / capacity[name]
                for name, amount in demand.amounts.items()
            ),
            default=0,
        )
        is_waste = not self._all.devices_of(root) <= demand.amounts.keys()
        return self.losses(kind, root), is_waste, -left, self._all.rank[root], root

    def _seat(self, kind: MoverKind, root: str) -> Seat | None:
        if kind.group and self.group_room(kind.group, root) < 1:
            return None
        for option in kind.demand.options(root):
            if (takes := self._takes(option)) is not None:
                return Seat(root, takes)
        return None

    def _takes(self, option: Option) -> Mapping[Cell, int] | None:
        if option.takes is not None:
            fits = all(self.room[cell] >= amount for cell, amount in option.takes)
            return dict(option.takes) if fits else None
        takes = shapes.fill(option.shape, 1, self.room)
        return takes and {cell: amount for cell, amount in takes.items() if cell[1] != ISOLATION}
