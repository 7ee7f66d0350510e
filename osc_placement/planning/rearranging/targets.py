"""What a goal asks of a search, and what the search answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.planning.demands import Option
from osc_placement.planning.rearranging.board import Board, Cost, Free, Steps, Unsigned
from osc_placement.questions import shapes
from osc_placement.questions.shapes import ISOLATION, Cell, Shape


@dataclass(frozen=True, eq=False)
class Target:
    """Room that should be free when the plan ends. Room for three scores three points."""

    #: Whose room it is.
    hosts: Sequence[str]
    #: Any one of these will do.
    options: Sequence[Option]
    #: The most points that it can give.
    most: int = 1
    #: Whether it is a rule that sets ``most``, so that it may have room to spare.
    is_capped: bool = False

    @classmethod
    def of_cells(cls, hosts: Sequence[str], *ways: Mapping[Cell, int]) -> "Target":
        """An amount of 0 asks only that its cell is not overdrawn."""
        return cls(hosts, [Option(Shape(()), takes) for takes in ways])

    @classmethod
    def of_whole_host(cls, root: str, board: Board) -> "Target":
        """One point, if nothing at all is in use on this host."""
        destinations = board.destinations
        all_room = {cell: destinations.room[cell] for cell in destinations.cells_of(root)}
        return cls.of_cells([root], all_room)

    def claim(self, most: int, free: Free) -> tuple[int, dict[Cell, int]]:
        """Take the room for up to ``most`` points out of ``free``. Returns points and room."""
        points, claimed = 0, dict[Cell, int]()
        for option in self.options:
            if points == most:
                break
            count, takes = _as_many_as_fit(option, most - points, free)
            points += count
            free.take(takes)
            for cell, amount in takes.items():
                claimed[cell] = claimed.get(cell, 0) + amount
        return points, claimed


def _as_many_as_fit(option: Option, most: int, free: Free) -> tuple[int, Mapping[Cell, int]]:
    if option.takes is not None:
        if any(free[cell] < amount for cell, amount in option.takes.items()):
            return 0, {}
        count = min([most, *(free[cell] // n for cell, n in option.takes.items() if n)])
        return count, {cell: amount * count for cell, amount in option.takes.items()}
    if not shapes.is_countable(option.shape, Unsigned(free)):
        most = 1
    count, takes = shapes.greedy(option.shape, most, Unsigned(free))
    return count, {cell: amount for cell, amount in takes.items() if cell[1] != ISOLATION}


@dataclass(frozen=True, kw_only=True)
class Task:
    """A board, and the points to score on it."""

    board: Board
    targets: Sequence[Target]
    #: More points than these are worth nothing.
    wanted: int
    most_moves: int
    #: Whether the emptiest hosts are the better destinations. Otherwise the fullest are.
    spreads: bool = False


class Score(NamedTuple):
    """Some moves, in an order in which each has room, and the points that are scored after them."""

    points: int
    steps: Steps

    def rank(self, task: Task) -> tuple[int, int, Cost]:
        """The best plan sorts first."""
        return -min(self.points, task.wanted), len(self.steps), task.board.cost_of(self.steps)
