"""What no plan can beat. Each bound leaves out some of the rules, so that it is quick and safe.

One counts moves: a target scores only once enough guests have left its host, wherever they go. The
other counts room: moves only shift what is free, so the targets cannot have more than there is.
"""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from osc_placement.planning.cell_room import is_inside
from osc_placement.planning.demands import Demand
from osc_placement.planning.rearranging.board import Board, Guest, is_places
from osc_placement.planning.rearranging.targets import Target, Task
from osc_placement.questions import shapes
from osc_placement.questions.shapes import ISOLATION, Cell


class Rung(NamedTuple):
    """With so many moves, a target gives so many points at the most."""

    moves: int
    points: int


#: From no moves upwards. Each rung gives less for a move than the one before.
Ladder = Sequence[Rung]


class Bounds:
    """For one task."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.ladders = {target: _ladder(target, task.board) for target in task.targets}
        self._at_no_cost = sum(ladder[0].points for ladder in self.ladders.values())
        net_ladders = _net_ladders(task) or self.ladders.values()
        climbs = (
            Rung(upper.moves - lower.moves, upper.points - lower.points)
            for ladder in net_ladders
            for lower, upper in itertools.pairwise(ladder)
        )
        self._climbs = sorted(climbs, key=lambda climb: climb.moves / climb.points)

    def most_points(self) -> int:
        """It can be more than the task wants."""
        task = self._task
        if not task.board.is_whole:
            return _by_room(task, {target: target.most for target in task.targets})
        points, moves_left = self._at_no_cost, task.most_moves
        for climb in self._climbs:
            moves = min(moves_left, climb.moves)
            points += climb.points * moves // climb.moves
            moves_left -= moves
        highest = {target: ladder[-1].points for target, ladder in self.ladders.items()}
        return min(points, _by_room(task, highest))

    def least_moves(self, points: int) -> int:
        if not self._task.board.is_whole:
            return 0
        moves, points_left = 0, max(0, points - self._at_no_cost)
        for climb in self._climbs:
            gained = min(points_left, climb.points)
            moves += math.ceil(Fraction(climb.moves * gained, climb.points))
            points_left -= gained
        return moves


def _ladder(target: Target, board: Board) -> Ladder:
    concrete = [option.takes for option in target.options if option.takes is not None]
    if target.most == 1 and len(concrete) == len(target.options):
        leavers = [n for takes in concrete if (n := _least_leavers(takes, board)) is not None]
        return _upper_hull([Rung(0, 0), Rung(min(leavers), 1)] if leavers else [Rung(0, 0)])
    return _ladder_by_sums(target, board, lambda guest: 0)


def _net_ladders(task: Task) -> list[Ladder]:
    """Where all targets count one request, a guest also takes points away on its new host.

    Each ladder here is less what its leavers must take away. That holds only for their sum.
    """
    board, targets = task.board, task.targets
    if not (targets and all(target.options[0].shape.needs for target in targets)):
        return []
    needs = targets[0].options[0].shape.totals()
    uncapped = (target for target in targets if not target.is_capped)
    counted = {target.hosts[0] for target in uncapped if _has_all_cells(target, board)}

    @functools.cache
    def points_taken(demand: Demand) -> int:
        if not board.hosts_for(demand) <= counted:
            return 0
        return min(demand.amounts[name] // amount for name, amount in needs.items())

    return [
        _ladder_by_sums(target, board, lambda guest: points_taken(guest.kind.demand))
        for target in targets
    ]


def _has_all_cells(target: Target, board: Board) -> bool:
    """Whether a guest can take the target's classes from nowhere else on the host."""
    by_class = _needs_by_class(target)
    cells = board.destinations.cells_of(target.hosts[0])
    return all(cell in by_class[cell[1]][0] for cell in cells if cell[1] in by_class)


def _ladder_by_sums(target: Target, board: Board, points_taken: Callable[[Guest], int]) -> Ladder:
    """Only the sums of its one host are counted, whichever providers it takes them from."""
    (root,) = target.hosts
    guests = board.guests[root]
    points = [target.most] * (len(guests) + 1)
    for cells, amount in _needs_by_class(target).values():
        free = sum(max(0, board.free[cell]) for cell in cells)
        if len(cells) == 1:
            free = board.free[next(iter(cells))]
        gains = [_held(guest, cells) - points_taken(guest) * amount for guest in guests]
        totals = itertools.accumulate(sorted(gains, reverse=True), initial=free)
        for moves, total in enumerate(totals):
            points[moves] = min(points[moves], max(0, total) // amount)
    return _upper_hull(itertools.starmap(Rung, enumerate(points)))


def _needs_by_class(target: Target) -> dict[str, tuple[set[Cell], int]]:
    """The cells that a point could take each class from, and how much it takes."""
    every_shape = [option.shape for option in target.options]
    cells = defaultdict(set)
    for cell in shapes.steps_of(every_shape):
        if cell[1] != ISOLATION and not is_inside(cell):
            cells[cell[1]].add(cell)
    totals = every_shape[0].totals()
    return {name: (some, totals[name]) for name, some in cells.items()}


def _held(guest: Guest, cells: Iterable[Cell]) -> int:
    return sum(guest.seat.takes.get(cell, 0) for cell in cells)


def _least_leavers(takes: Mapping[Cell, int], board: Board) -> int | None:
    """None if the room stays short, whoever leaves."""
    by_host: Counter[str] = Counter()
    for cell, amount in takes.items():
        if board.free[cell] >= amount:
            continue
        root = board.host_of(cell)
        held = [_held(guest, [cell]) for guest in board.guests.get(root, ())]
        totals = itertools.accumulate(sorted(held, reverse=True), initial=board.free[cell])
        moves = next((moves for moves, total in enumerate(totals) if total >= amount), None)
        if moves is None:
            return None
        by_host[root] = max(by_host[root], moves)
    return by_host.total()


def _upper_hull(rungs: Iterable[Rung]) -> Ladder:
    """The rungs come in the order of their moves."""
    hull: list[Rung] = []
    for rung in rungs:
        if hull and rung.points <= hull[-1].points:
            continue
        if hull and rung.moves == hull[-1].moves:
            hull.pop()
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) <= _slope(hull[-1], rung):
            hull.pop()
        hull.append(rung)
    return hull


def _slope(lower: Rung, upper: Rung) -> Fraction:
    return Fraction(upper.points - lower.points, upper.moves - lower.moves)


def _by_room(task: Task, highest: Mapping[Target, int]) -> int:
    """``highest`` has an upper bound for each target by itself."""
    board = task.board
    everywhere = _by_room_on(list(board.guests), highest, board)
    by_zone: dict[str | None, list[str]] = defaultdict(list)
    for root in board.guests:
        by_zone[board.zone_of(root)].append(root)
    if len(by_zone) == 1 or not board.keeps_zones:
        return everywhere
    total = 0
    for zone, roots in by_zone.items():
        its_targets = {t: n for t, n in highest.items() if board.zone_of(t.hosts[0]) == zone}
        total += _by_room_on(roots, its_targets, board)
    return min(everywhere, total)


def _by_room_on(roots: Sequence[str], highest: Mapping[Target, int], board: Board) -> int:
    """No guest comes to these hosts from elsewhere, or leaves them."""
    weights = {target: _room_for_a_point(target, board) for target in highest}
    cells = {cell for target in highest for cell in _cells_of(target)}
    cells.update(cell for root in roots if root in board.open for cell in board.cells_of(root))
    supply = _freed_by_moving(roots, board)
    for cell in cells:
        supply[cell[1]] += max(0, board.free[cell])

    most = sum(highest.values())
    for name in {name for amounts in weights.values() for name in amounts}:
        points, left = 0, supply[name]
        for target in sorted(highest, key=lambda target: weights[target][name]):
            weight = weights[target][name]
            count = min(highest[target], left // weight) if weight else highest[target]
            points, left = points + count, left - count * weight
        most = min(most, points)
    return most


def _room_for_a_point(target: Target, board: Board) -> Counter[str]:
    """By class. What is overdrawn must find room elsewhere, so that counts too."""
    first, *others = target.options
    if first.shape.needs:
        return Counter({name: amount for name, (_, amount) in _needs_by_class(target).items()})
    amounts: Counter[str] = Counter()
    if first.takes and not others:
        for cell, amount in first.takes.items():
            if not is_places(cell):
                amounts[cell[1]] += amount + max(0, -board.free[cell])
    return amounts


def _cells_of(target: Target) -> Iterator[Cell]:
    for option in target.options:
        yield from option.takes or shapes.steps_of([option.shape])


def _freed_by_moving(roots: Iterable[str], board: Board) -> Counter[str]:
    """A server can hold more than Nova would claim for it now, and its move frees the rest."""
    freed: Counter[str] = Counter()
    for root in roots:
        for guest in board.guests[root]:
            if surplus := guest.surplus:
                freed.update(surplus)
    return freed
