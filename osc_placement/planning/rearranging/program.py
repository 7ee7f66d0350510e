"""Puts a task to HiGHS, as counts of like servers that leave and that enter each host.

Moves are made in stages. One that enters a host can use only the room that was free at the start,
or that earlier stages have freed. With one stage the moves work in any order. Without stages only
the end must fit. That allows every plan, and so it gives a bound, but also some that have no order.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from osc_placement.planning.demands import Option
from osc_placement.planning.rearranging.board import Board, Cost, Guest, Unsigned, is_allowance
from osc_placement.planning.rearranging.bounds import Ladder
from osc_placement.planning.rearranging.ordering import put_in_order
from osc_placement.planning.rearranging.pairing import pair_up
from osc_placement.planning.rearranging.targets import Score, Target, Task
from osc_placement.planning.seating import MoverKind, Seat
from osc_placement.questions import shapes
from osc_placement.questions.encoding import Block, block_sizes, columns_of
from osc_placement.questions.shapes import Cell, Room, Shape
from osc_placement.questions.solver import Column, maximise, upper_bound

NO_STAGES = 0
# The moment after the last stage.
_END = -1
_MOVES, _POINTS = "moves", "points"
# A step of the solver costs more in a larger program, so that gets fewer of them.
_WORK, _MOST_NODES = 20_000_000, 1_000


class Solved(NamedTuple):
    """What the solver has found, and what it has proved of every plan that the program allows."""

    #: None if it found no plan, or one that has no order.
    score: Score | None
    most_points: int
    #: For a plan that scores ``most_points``.
    least_moves: int


class _Lot(NamedTuple):
    """Like guests of one host."""

    kind: MoverKind
    guests: Sequence[Guest]


class _Entry(NamedTuple):
    """A block of like guests that enter one host in one stage."""

    column: int
    stage: int
    kind: MoverKind
    root: str
    shape: Shape


def size_of(board: Board) -> int:
    """About how many columns one stage has: a kind of guest times a host that it could enter."""
    kinds = {guest.kind for guests in board.guests.values() for guest in guests}
    return sum(len(board.hosts_for(kind.demand)) for kind in kinds)


def _lots_of(guests: Sequence[Guest]) -> list[_Lot]:
    alike = defaultdict(list)
    for guest in guests:
        alike[guest.kind, guest.cost, frozenset(guest.seat.takes.items())].append(guest)
    return [_Lot(some[0].kind, some) for some in alike.values()]


class Program:
    """The integer program for one task. Each of its ``solve`` methods may be called once."""

    def __init__(self, task: Task, ladders: Mapping[Target, Ladder], stages: int) -> None:
        self._task, self._board, self._stages = task, task.board, stages
        self._columns: list[Column] = []
        self._limits: dict[Hashable, int] = {_MOVES: task.most_moves, _POINTS: task.wanted}
        #: By column: the costs of moves, and the columns that count points.
        self._costs: dict[int, Cost] = {}
        self._scoring: list[int] = []
        self._departures: list[tuple[int, int, _Lot]] = []
        self._entries: list[_Entry] = []
        #: How many could enter each overdrawn cell, at each moment.
        self._entering: Counter[tuple[Cell, int]] = Counter()
        #: By host, the rows that tie points to its departures, each with a departure's weight.
        self._rungs: dict[str, dict[Hashable, int]] = defaultdict(dict)

        for target in task.targets:
            self._add_target(target, ladders[target])
        by_kind = defaultdict(list)
        for guests in self._board.guests.values():
            for lot in _lots_of(guests):
                by_kind[lot.kind].append(lot)
        for stage in range(max(1, stages)):
            for kind, lots in by_kind.items():
                self._add_moves(kind, lots, stage)
        self._add_overdrafts()

    def solve(self) -> Solved:
        """The most points, and for those the fewest moves."""
        return self._solved(*self._maximise(self._gains()))

    def bound(self) -> Solved:
        """With no plan, and in a small part of the time."""
        if not self._scoring:
            return Solved(None, 0, 0)
        return self._solved(None, upper_bound(self._with(self._gains()), self._limits))

    @property
    def _point(self) -> int:
        """A point is worth more than all moves together."""
        guests = sum(map(len, self._board.guests.values()))
        return min(self._task.most_moves, guests) + 1

    def _gains(self) -> dict[int, int]:
        moves = {column: -1 for column, _, _ in self._departures}
        return moves | dict.fromkeys(self._scoring, self._point)

    def _solved(self, score: Score | None, bound: int | None) -> Solved:
        """No plan has more than ``bound`` of ``points * point - moves``."""
        point, wanted = self._point, self._task.wanted
        if bound is None or (points := math.ceil(bound / point)) > wanted:
            return Solved(score, wanted, 0)
        return Solved(score, points, points * point - bound)

    def solve_for_cost(self) -> Score | None:
        """The cheapest plan that scores all that the task wants."""
        unit = math.gcd(*(cost.size for cost in self._costs.values())) or 1
        largest = max((cost.size for cost in self._costs.values()), default=0) // unit
        trouble = largest * self._task.most_moves + 1
        gains = {n: -cost.trouble * trouble - cost.size // unit for n, cost in self._costs.items()}
        for number in self._scoring:
            column = self._columns[number]
            self._columns[number] = column._replace(takes={**column.takes, "enough": -1})
        self._limits["enough"] = -self._task.wanted
        score, _ = self._maximise(gains)
        return score

    def _maximise(self, gains: Mapping[int, int]) -> tuple[Score | None, int | None]:
        if not self._scoring:
            return Score(0, {}), 0
        most_nodes = max(1, _WORK // len(self._columns) ** 2)
        solution = maximise(self._with(gains), self._limits, min(most_nodes, _MOST_NODES))
        return self._score_of(solution.counts), solution.bound

    def _with(self, gains: Mapping[int, int]) -> list[Column]:
        return [one._replace(gain=gains.get(n, 0)) for n, one in enumerate(self._columns)]

    # The program

    def _add_target(self, target: Target, ladder: Ladder) -> None:
        if not (most := ladder[-1].points):
            return
        takes: dict[Hashable, int] = {target: 1, _POINTS: 1}
        self._limits[target] = most
        if len(target.hosts) == 1:
            # These rows rule out no plan. They keep the solver's own bound near the truth.
            for lower, upper in itertools.pairwise(ladder):
                row, moves = (target, lower), upper.moves - lower.moves
                points = upper.points - lower.points
                takes[row] = moves
                self._rungs[target.hosts[0]][row] = -points
                self._limits[row] = lower.points * moves - lower.moves * points
        for option in target.options:
            for column, _ in self._add_blocks(option, most, takes, {}, stage=None):
                self._scoring.append(column)

    def _add_moves(self, kind: MoverKind, lots: Sequence[_Lot], stage: int) -> None:
        """As many of the kind enter hosts as leave them, in each stage."""
        count = min(sum(len(lot.guests) for lot in lots), self._task.most_moves)
        leave, enter = (kind, stage, "leave"), (kind, stage, "enter")
        origins = defaultdict(list)
        for lot in lots:
            origins[lot.guests[0].seat.root].append(lot)
        # No guest may "move" within its host: who enters a host must have left another.
        may_reshuffle = any(self._may_reshuffle(some, root) for root, some in origins.items())
        watched = set(origins) if may_reshuffle else set()

        entries = len(self._entries)
        for root in self._board.guests:
            takes: dict[Hashable, int] = {enter: 1, (*enter, "all"): -1}
            if root in watched:
                takes[kind, stage, root] = 1
            if origins.keys() != {root}:
                self._add_entries(kind, root, count, takes, stage)
        if len(self._entries) == entries:
            return
        for root, some in origins.items():
            takes = {leave: 1, (*leave, "all"): -1, _MOVES: 1, **self._rungs[root]}
            if root in watched:
                takes[kind, stage, root] = 1
            for lot in some:
                self._add_departures(lot, takes, stage)
        moved: dict[Hashable, int] = {leave: -1, enter: -1, (*leave, "all"): 1, (*enter, "all"): 1}
        moved.update({(kind, stage, root): -1 for root in origins if root in watched})
        self._columns.append(Column(0, count, moved))

    def _may_reshuffle(self, lots: Sequence[_Lot], root: str) -> bool:
        kind = lots[0].kind
        if not (options := self._board.options(kind, root)):
            return False
        if len(lots) > 1 or len(options) > 1 or options[0].takes is None:
            return True
        own_seat = lots[0].guests[0].seat
        return {**options[0].takes, **self._board.beside(kind, root)} != own_seat.takes

    def _add_entries(
        self, kind: MoverKind, root: str, most: int, takes: Mapping[Hashable, int], stage: int
    ) -> None:
        board = self._board
        beside = board.beside(kind, root)
        for option in board.options(kind, root):
            for column, shape in self._add_blocks(option, most, takes, beside, stage):
                self._costs[column] = Cost(board.trouble_on(kind, root), 0)
                self._entries.append(_Entry(column, stage, kind, root, shape))

    def _add_departures(self, lot: _Lot, takes: Mapping[Hashable, int], stage: int) -> None:
        first, takes = lot.guests[0], dict(takes)
        takes[first], self._limits[first] = 1, len(lot.guests)
        for cell, amount in first.seat.takes.items():
            for moment in self._moments(cell, stage + 1):
                takes[self._row(cell, moment)] = -amount
        self._costs[len(self._columns)] = first.cost
        self._departures.append((len(self._columns), stage, lot))
        self._columns.append(Column(0, len(lot.guests), takes))

    def _add_blocks(
        self,
        option: Option,
        most: int,
        takes: Mapping[Hashable, int],
        beside: Mapping[Cell, int],
        stage: int | None,
    ) -> Iterator[tuple[int, Shape]]:
        """Claims that take room from this stage on, or only at the end. Yields first columns."""
        is_at_start = stage == 0 and self._stages != NO_STAGES
        room: Room = Unsigned(self._board.free if is_at_start else self._board.most_free)
        if option.takes is None:
            sizes, cells = block_sizes(option.shape, most, room), beside
        else:
            size = min([most, *(room[cell] // n for cell, n in option.takes.items() if n)])
            sizes = [size] if size else []
            cells = {**option.takes, **beside}
        real_cells = {*cells, *shapes.steps_of([option.shape])}
        for size in sizes:
            number = len(self._columns)
            claims = Column(0, size, dict([*takes.items(), *cells.items()]))
            for column in columns_of(number, option.shape, claims, room):
                self._columns.append(self._over_time(column, real_cells, stage))
            yield number, option.shape

    def _over_time(self, column: Column, cells: set[Cell], stage: int | None) -> Column:
        """What it takes of a cell, it takes at each moment from its stage on."""
        takes: dict[Hashable, int] = {key: n for key, n in column.takes.items() if key not in cells}
        # The order of the rows decides between equal plans, and a set's differs in each process.
        for cell in sorted(cell for cell in cells if cell in column.takes):
            moments = [_END] if stage is None else self._moments(cell, stage)
            takes.update({self._row(cell, moment): column.takes[cell] for moment in moments})
            if self._board.free[cell] < 0:
                for moment in {moments[0], _END}:
                    takes["enters", cell, moment] = 1
                    self._entering[cell, moment] += column.most
        return column._replace(takes=takes)

    def _moments(self, cell: Cell, first_stage: int) -> list[int]:
        """Those at which the cell must have room, from this stage on."""
        return [_END] if is_allowance(cell) else [*range(first_stage, self._stages), _END]

    def _row(self, cell: Cell, moment: int) -> Hashable:
        row = "room", cell, moment
        if self._board.free[cell] >= 0:
            self._limits[row] = self._board.free[cell]
        return row

    def _add_overdrafts(self) -> None:
        """A cell may stay overdrawn. But whoever enters it must find the overdraft paid."""
        for (cell, moment), most in self._entering.items():
            takes: dict[Hashable, int] = {("enters", cell, moment): -most}
            takes[self._row(cell, moment)] = -self._board.free[cell]
            self._columns.append(Column(0, 1, takes))

    # The answer

    def _score_of(self, counts: Sequence[int]) -> Score | None:
        leavers: dict[tuple[int, MoverKind], list[Guest]] = defaultdict(list)
        seats: dict[tuple[int, MoverKind], list[Seat]] = defaultdict(list)
        gone: Counter[Guest] = Counter()
        for column, stage, (kind, guests) in self._departures:
            start = gone[guests[0]]
            leavers[stage, kind] += guests[start : start + counts[column]]
            gone[guests[0]] += counts[column]
        for column, stage, kind, root, shape in self._entries:
            if counts[column]:
                block = Block.read(shape, (counts[n] for n in itertools.count(column)))
                beside = self._board.beside(kind, root)
                seats[stage, kind] += [Seat(root, {**t, **beside}) for t in block.taken_by_each()]
        steps: dict[Guest, Seat] = {}
        for key, guests in leavers.items():
            steps |= pair_up(guests, seats[key])
        ordered = put_in_order(steps, self._board.free)
        points = sum(counts[column] for column in self._scoring)
        return None if ordered is None else Score(points, ordered)
