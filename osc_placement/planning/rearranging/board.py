"""The problem that a search is given: hosts, what is free on them, and who may move.

Rules other than capacity become room too. Each host has so many places for the members of a group,
and so much of a class before it passes a limit. These cells have classes that Placement has not.
So has the inside of a host, as ``cell_room`` counts it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from osc_placement.model.moves import Way, is_cold_restart
from osc_placement.model.records import AFFINITY, ServerGroup
from osc_placement.planning import cell_room
from osc_placement.planning.demands import Demand, Option
from osc_placement.planning.destinations import Destinations
from osc_placement.planning.interiors import Interiors
from osc_placement.planning.plans import Mover
from osc_placement.planning.seating import MoverKind, Seat
from osc_placement.questions.shapes import Cell

_PLACES, _ALLOWANCE = "places of ", "allowance of "


def places_cell(root: str, group: ServerGroup) -> Cell:
    """How many more members of the group the host may have."""
    return root, _PLACES + group.uuid


def allowance_cell(root: str, resource_class: str) -> Cell:
    """How much more of the class the host may have in use when the plan ends."""
    return root, _ALLOWANCE + resource_class


def is_places(cell: Cell) -> bool:
    return cell[1].startswith(_PLACES)


def is_allowance(cell: Cell) -> bool:
    """Such a cell may be overdrawn between two moves, since Nova knows nothing of it."""
    return cell[1].startswith(_ALLOWANCE)


def group_of(kind: MoverKind) -> ServerGroup | None:
    """Its group with a hard policy. Nova puts a server in one group at most."""
    nova = kind.demand.nova
    return kind.group or (nova.order.group(AFFINITY) if nova else None)


class Free(dict[Cell, int]):
    """What is free of each cell. That is negative where a cell is overdrawn."""

    def __init__(self, amounts: Mapping[Cell, int], unlisted: Mapping[str, int]) -> None:
        """``unlisted`` is by class, for the cells that ``amounts`` leaves out."""
        super().__init__(amounts)
        self._unlisted = unlisted

    def __missing__(self, cell: Cell) -> int:
        return self._unlisted.get(cell[1], 0)

    def copy(self) -> "Free":
        return Free(self, self._unlisted)

    def take(self, amounts: Mapping[Cell, int]) -> None:
        for cell, amount in amounts.items():
            self[cell] -= amount

    def give(self, amounts: Mapping[Cell, int]) -> None:
        for cell, amount in amounts.items():
            self[cell] += amount


class Unsigned(Mapping[Cell, int]):
    """A view in which an overdrawn cell has 0, as ``shapes`` expects."""

    def __init__(self, free: Free) -> None:
        self._free = free

    def __getitem__(self, cell: Cell) -> int:
        return max(0, self._free[cell])

    def __iter__(self) -> Iterator[Cell]:
        return iter(self._free)

    def __len__(self) -> int:
        return len(self._free)


class Cost(NamedTuple):
    """Decides among plans with as many moves. Trouble weighs more, so these sort."""

    trouble: int
    size: int


# What each drawback of a move adds to its trouble.
_COLD, _LOSS_OF_CPU, _RESTART, _LOSS_OF_ZONE = 1, 2, 4, 8


@dataclass(frozen=True, slots=True, eq=False)
class Guest:
    """A server that may move, and the seat that it has."""

    mover: Mover
    kind: MoverKind
    seat: Seat
    cost: Cost

    @classmethod
    def of(cls, mover: Mover, kind: MoverKind, seat: Seat) -> "Guest":
        trouble = _COLD if mover.way is Way.COLD else 0
        if is_cold_restart(mover.way, mover.server):
            trouble = _RESTART
        # A live migration copies the memory. The CPUs only decide between equals.
        amounts = kind.demand.amounts
        size = amounts["MEMORY_MB"] + amounts["VCPU"] + amounts["PCPU"]
        return cls(mover, kind, seat, Cost(trouble, size))

    def move_inside(self, interiors: Interiors, origin: str, to: str) -> Callable[[], None]:
        """Returns what takes that back."""
        return interiors.move(self.mover.consumer, self.kind.demand.needs, origin, to)

    @property
    def surplus(self) -> dict[str, int]:
        """By class, what it holds beyond what it would take of another host."""
        held: dict[str, int] = {}
        for (_, name), amount in cell_room.outside(self.seat.takes).items():
            held[name] = held.get(name, 0) + amount
        needs = self.kind.demand.amounts
        return {
            name: more
            for name, amount in held.items()
            if (more := amount - needs[name.removeprefix(_ALLOWANCE)]) > 0
        }


#: The new seat of each guest that moves, in the order of the moves.
Steps = Mapping[Guest, Seat]


@dataclass(frozen=True, kw_only=True)
class Board:
    """Hosts go by their roots' UUIDs."""

    #: The same hosts as if they were empty. They judge all but room.
    destinations: Destinations
    #: By each host that takes part, in the order of their names.
    guests: Mapping[str, Sequence[Guest]]
    #: Those that take servers.
    open: Set[str]
    free: Free
    #: The layouts as they are, where ``destinations`` has them empty.
    interiors: Interiors
    #: The classes that have an allowance on each host.
    limited: Sequence[str] = ()
    #: Whether the guests and their options are all that Nova would allow. No proof holds otherwise.
    is_whole: bool = True
    #: Whether every guest must stay in its zone.
    keeps_zones: bool = True
    #: Whether a host offers only the NUMA cells that Nova would give its first new guest.
    has_novas_cells: bool = False

    def hosts_for(self, demand: Demand) -> Set[str]:
        """Every host that has an option for it is among these."""
        if demand not in self._hosts_by_demand:
            self._hosts_by_demand[demand] = self.open & set(demand.candidates)
        return self._hosts_by_demand[demand]

    @cached_property
    def _hosts_by_demand(self) -> dict[Demand, Set[str]]:
        return {}

    def options(self, kind: MoverKind, root: str) -> Sequence[Option]:
        """The ways in which the host would take such a guest, if it had room on those cells."""
        if root not in self.hosts_for(kind.demand):
            return ()
        options = kind.demand.options_by_cell(root)
        if not (self.has_novas_cells and kind.demand.needs):
            return options
        picked = self.interiors.needed_by(kind.demand.needs, root)
        if picked is None:
            return ()
        return [one for one in options if cell_room.inside(one.takes or {}) in ({}, picked)]

    def beside(self, kind: MoverKind, root: str) -> dict[Cell, int]:
        """What such a guest takes of a host, beside what Placement counts."""
        return other_cells(root, group_of(kind), kind.demand.amounts, self.limited)

    def seat_for(self, kind: MoverKind, root: str, free: Free) -> Seat | None:
        """What it takes inside the host is left out, since that depends on the earlier moves."""
        beside = self.beside(kind, root)
        if root not in self.hosts_for(kind.demand):
            return None
        if any(free[cell] < amount for cell, amount in beside.items()):
            return None
        for option in kind.demand.options(root):
            if (takes := option.fitted_into(Unsigned(free))) is not None:
                return Seat(root, {**takes, **beside})
        return None

    def trouble_on(self, kind: MoverKind, root: str) -> int:
        """What the choice of this host adds to the trouble of a move."""
        losses = kind.home.losses_on(self.destinations.hosts[root])
        return losses.zone * _LOSS_OF_ZONE + losses.cpu * _LOSS_OF_CPU

    def cost_of(self, steps: Steps) -> Cost:
        trouble = sum(g.cost.trouble + self.trouble_on(g.kind, to.root) for g, to in steps.items())
        return Cost(trouble, sum(guest.cost.size for guest in steps))

    def host_of(self, cell: Cell) -> str:
        return self.destinations.topology.root_of(cell_room.provider_of(cell))

    def cells_of(self, root: str) -> list[Cell]:
        """Its inventories and its allowances."""
        allowances = [allowance_cell(root, name) for name in self.limited]
        return [*self.destinations.cells_of(root), *allowances]

    def zone_of(self, root: str) -> str | None:
        return self.destinations.hosts[root].zone

    @cached_property
    def most_free(self) -> Free:
        """What would be free if every guest had left."""
        free = self.free.copy()
        for guests in self.guests.values():
            for guest in guests:
                free.give(guest.seat.takes)
        return free

    def after(self, steps: Steps) -> "Board":
        """Those that have moved are new guests of their new hosts, and may move again."""
        free, interiors, arrivals = self.free.copy(), self.interiors.copy(), defaultdict(list)
        for guest, seat in steps.items():
            guest.move_inside(interiors, guest.seat.root, seat.root)
            free.give(guest.seat.takes)
            free.take(seat.takes)
            arrivals[seat.root].append(replace(guest, seat=seat))
        guests = dict(self.guests)
        for root in {guest.seat.root for guest in steps} | arrivals.keys():
            staying = [guest for guest in guests.get(root, ()) if guest not in steps]
            guests[root] = cheapest_first([*staying, *arrivals[root]])
        return replace(self, guests=guests, free=free, interiors=interiors)

    def without(self, consumers: Set[str]) -> "Board":
        """With these held where they are."""
        guests = {
            root: [guest for guest in some if guest.mover.consumer not in consumers]
            for root, some in self.guests.items()
        }
        return replace(self, guests=guests, is_whole=False)


def cheapest_first(guests: Iterable[Guest]) -> list[Guest]:
    return sorted(guests, key=lambda guest: (guest.cost, guest.mover.consumer))


def other_cells(
    root: str, group: ServerGroup | None, amounts: Counter[str], limited: Sequence[str]
) -> dict[Cell, int]:
    """What a server of this group and these amounts takes of the cells that are not Placement's."""
    cells = {allowance_cell(root, name): amounts[name] for name in limited if amounts[name]}
    if group:
        cells[places_cell(root, group)] = 1
    return cells
