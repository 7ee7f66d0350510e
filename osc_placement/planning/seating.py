"""The ledger of a plan in the making: who has a seat where, and what room that leaves.

It keeps plain counts, because a search tries many seatings. ``checking`` judges the one that wins.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from osc_placement.model.host import Host
from osc_placement.model.records import ServerGroup
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import Destinations
from osc_placement.questions.shapes import Cell


class Home(NamedTuple):
    """What a mover would rather find again on its new host."""

    zone: str | None = None
    #: The features of its CPU, which a running guest may be using.
    cpu: frozenset[str] = frozenset()

    @classmethod
    def of(cls, host: Host, *, keeps_running: bool) -> "Home":
        return cls(host.zone, host.cpu_features if keeps_running else frozenset())

    def losses_on(self, host: Host) -> "Losses":
        leaves_zone = self.zone is not None and host.zone != self.zone
        return Losses(leaves_zone, not self.cpu <= host.cpu_features)


class Losses(NamedTuple):
    """What a mover loses of its home on some host. A zone weighs more, so these sort."""

    zone: bool
    cpu: bool


NO_LOSS, ANY_LOSS = Losses(zone=False, cpu=False), Losses(zone=True, cpu=True)


class MoverKind(NamedTuple):
    """Movers that are interchangeable."""

    demand: Demand
    #: Their anti-affinity group.
    group: ServerGroup | None = None
    home: Home = Home()


#: How many movers there are of each kind.
Counts = Mapping[MoverKind, int]


class Seat(NamedTuple):
    """A destination, and what one mover takes there."""

    root: str
    takes: Mapping[Cell, int]
    #: In a drain, how many were seated before it. Nova's choice of NUMA cells depends on that.
    turn: int = 0


class _Room(dict[Cell, int]):
    """What is free. It stores only the cells that have changed."""

    def __init__(self, before: Mapping[Cell, int]) -> None:
        super().__init__()
        self._before = before

    def __missing__(self, cell: Cell) -> int:
        return self._before[cell]


class Seating:
    """Seats on hosts that are neither ``drained`` nor ``barred``.

    It seats nobody where they would lose more than ``tolerated``.
    """

    def __init__(
        self,
        destinations: Destinations,
        drained: Set[str],
        barred: Set[str],
        tolerated: Losses = ANY_LOSS,
    ) -> None:
        self.destinations, self.tolerated = destinations, tolerated
        self._drained, self._barred = drained, barred
        self.room = _Room(destinations.room)
        self.interiors = destinations.interiors.copy()
        #: How many have a seat.
        self.count = 0
        self.seats: dict[MoverKind, list[Seat]] = {}
        #: By a group's UUID and a host.
        self._new_members: Counter[tuple[str, str]] = Counter()
        #: By class, for each host that has been given a seat.
        self._free: dict[str, Counter[str]] = {}

    def empty(self) -> "Seating":
        """Another seating on the same terms, with no seats yet."""
        return Seating(self.destinations, self._drained, self._barred, self.tolerated)

    def left_of(self, counts: Counts) -> dict[MoverKind, int]:
        """The movers that have no seat."""
        left = {kind: count - len(self.seats.get(kind, ())) for kind, count in counts.items()}
        return {kind: count for kind, count in left.items() if count}

    def is_open(self, root: str) -> bool:
        return root not in self._drained and root not in self._barred

    def free_on(self, root: str) -> Mapping[str, int]:
        """What is left of each class, summed over the host's tree."""
        return self._free.get(root) or self.destinations.free[root]

    def losses(self, home: Home, root: str) -> Losses:
        return home.losses_on(self.destinations.hosts[root])

    def candidates_for(self, kind: MoverKind) -> Iterator[str]:
        """Every host that may take this kind is among these. Its group plays no part."""
        roots = filter(self.is_open, kind.demand.candidates)
        if self.tolerated == ANY_LOSS:
            return roots
        return (root for root in roots if self.losses(kind.home, root) <= self.tolerated)

    def hosts_for(self, kind: MoverKind) -> Iterator[str]:
        """The hosts that would take one such mover, if it had no group and nobody else moved."""
        return filter(kind.demand.options, self.candidates_for(kind))

    def places_left(self, group: ServerGroup, root: str) -> int:
        """How many more members of an anti-affinity group the host may take."""
        members = len(self.destinations.hosts[root].members_of(group))
        return max(0, group.most_per_host - members - self._new_members[group.uuid, root])

    def group_allows(self, kind: MoverKind, root: str) -> bool:
        return kind.group is None or self.places_left(kind.group, root) > 0

    def lacks(self, kind: MoverKind, root: str) -> Sequence[str]:
        """The classes of which the host has too little left for one more such mover."""
        free = self.free_on(root)
        return [name for name, amount in kind.demand.amounts.items() if free[name] < amount]

    def seat_if_it_fits(self, kind: MoverKind, root: str) -> bool:
        """The caller has made sure that the group allows the host."""
        if self.lacks(kind, root):
            return False
        for option in kind.demand.options(root):
            if (takes := option.fitted_into(self.room)) is not None:
                if not self.interiors.takes(kind.demand.needs, root):
                    return False
                self.add(kind, Seat(root, takes))
                return True
        return False

    def add(self, kind: MoverKind, seat: Seat) -> None:
        self.seats.setdefault(kind, []).append(Seat(seat.root, seat.takes, turn=self.count))
        self.count += 1
        self.interiors.add(kind.demand.needs, seat.root)
        if seat.root not in self._free:
            self._free[seat.root] = self.destinations.free[seat.root].copy()
        for (provider, name), amount in seat.takes.items():
            self.room[provider, name] -= amount
            self._free[seat.root][name] -= amount
        if kind.group:
            self._new_members[kind.group.uuid, seat.root] += 1
