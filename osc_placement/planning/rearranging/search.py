"""Scores as many points as it can, in as few moves as it can, and says what it has proved.

A greedy plan that meets the bounds is the answer. Otherwise a small board goes to the solver whole.
Of a large one the solver gets the most promising hosts, round after round, until it finds no more.
"""

from dataclasses import replace
from typing import NamedTuple

from osc_placement.planning.rearranging import parts
from osc_placement.planning.rearranging.board import Guest, Steps
from osc_placement.planning.rearranging.bounds import Bounds
from osc_placement.planning.rearranging.clearing import Clearing
from osc_placement.planning.rearranging.landing import as_nova_lands
from osc_placement.planning.rearranging.ordering import put_in_order
from osc_placement.planning.rearranging.program import NO_STAGES, Program, size_of
from osc_placement.planning.rearranging.targets import Score, Task
from osc_placement.planning.seating import Seat

# The largest programs that the solver is given: in one stage, in others, and to lower the cost.
_MOST_IN_ONE_STAGE, _MOST_IN_STAGES, _MOST_FOR_COST = 6_000, 1_000, 400
_MOST_ROUNDS = 30


class Found(NamedTuple):
    """The best plan of a search."""

    score: Score
    #: An upper bound on the points of any plan.
    most_points: int
    #: Whether no plan scores more of the wanted points, or as many with fewer moves.
    exact: bool


def search(task: Task, start: Steps | None = None) -> Found:
    """``start`` has some moves that a good plan may well begin with."""
    first = _Round(task)
    first.run(start)
    best = first.best if first.is_exact else _improved(first.task, first.best)
    first.consider(best)
    first.lower_cost()
    return Found(first.best, max(first.most_points, first.best.points), first.is_exact)


def _improved(task: Task, best: Score) -> Score:
    """Search again from where the plan ends, as a second run would, until that finds nothing."""
    for _ in range(_MOST_ROUNDS):
        moves_left = task.most_moves - len(best.steps)
        if not (best.steps and moves_left) or best.points >= task.wanted:
            break
        board = task.board.after(best.steps)
        for rest in (board, board.without({guest.mover.consumer for guest in best.steps})):
            further = _Round(replace(task, board=rest, most_moves=moves_left)).run()
            if further.points <= best.points:
                return best
            # Where the two plans have no order as one, those that have moved must stay put.
            if (steps := _joined(best.steps, further.steps, task)) is not None:
                landed = as_nova_lands(task, Score(further.points, steps))
                if landed.points > best.points:
                    best = landed
                    break
        else:
            break
    return best


def _joined(first: Steps, second: Steps, task: Task) -> Steps | None:
    """A guest that both plans move goes straight to its last seat."""
    guests = {guest.mover.consumer: guest for guest in first}
    steps: dict[Guest, Seat] = dict(first)
    for later_guest, seat in second.items():
        guest = guests.get(later_guest.mover.consumer, later_guest)
        steps.pop(guest, None)
        if seat.root != guest.seat.root:
            steps[guest] = seat
        elif seat != guest.seat:
            return None
    return put_in_order(steps, task.board.free)


class _Round:
    """One search of one board, with its best plan and what is proved so far."""

    def __init__(self, task: Task) -> None:
        self._bounds = Bounds(task)
        self.most_points = self._bounds.most_points()
        self.task = replace(task, wanted=min(task.wanted, self.most_points))
        self._size = size_of(task.board)
        self._least_moves = self._bounds.least_moves(self.task.wanted)
        self._at_start = Clearing(self.task, spreads=task.spreads)
        self.best = self._at_start.score

    @property
    def is_exact(self) -> bool:
        points, steps = self.best
        return points >= self.task.wanted and len(steps) <= self._least_moves

    def consider(self, score: Score | None) -> None:
        if score and score.rank(self.task) < self.best.rank(self.task):
            self.best = score

    def _consider_solved(self, score: Score | None) -> None:
        """The solver picks NUMA cells, and Nova may pick others."""
        if score and score.rank(self.task) < self.best.rank(self.task):
            self.consider(as_nova_lands(self.task, score))

    def run(self, start: Steps | None = None) -> Score:
        self._try_greedy_plans(start)
        if not self.is_exact and self._size <= _MOST_IN_ONE_STAGE:
            self._solve_whole()
        if not self.is_exact and self._size > _MOST_IN_STAGES:
            self._solve_parts()
        return self.best

    def lower_cost(self) -> None:
        """Among the plans that are as good, take the one with the smallest and gentlest moves."""
        points, steps = self.best
        if not steps or self._size > _MOST_FOR_COST:
            return
        task = replace(self.task, wanted=min(points, self.task.wanted), most_moves=len(steps))
        for stages in dict.fromkeys([NO_STAGES, self._most_stages(len(steps))]):
            if score := Program(task, self._bounds.ladders, stages).solve_for_cost():
                self._consider_solved(score)
                return

    def _try_greedy_plans(self, start: Steps | None) -> None:
        task = self.task
        styles = [(task.spreads, False), (False, False), (False, True)]
        for spreads, smallest_first in dict.fromkeys(styles):
            if not self.is_exact:
                self.consider(Clearing(task, spreads=spreads, smallest_first=smallest_first).run())
            # Where one finds nothing at all, the others seldom do, and they take as long.
            if not self.best.steps and self._size > _MOST_IN_ONE_STAGE:
                break
        if start and not self.is_exact:
            self.consider(Clearing(task, spreads=task.spreads, start=start).run())

    def _solve_whole(self) -> None:
        self._solve(NO_STAGES, bound_only=True)
        self._solve(stages=1)
        if self._size > _MOST_IN_STAGES:
            return
        self._solve(NO_STAGES)
        self._solve(self._most_stages(self._moves_of_a_better_plan()))
        self._solve_on_novas_cells()

    def _solve_on_novas_cells(self) -> None:
        """This leaves out plans, and so proves nothing. But what it finds is likelier to land."""
        board = self.task.board
        guests = (guest for some in board.guests.values() for guest in some)
        if self.is_exact or not any(guest.kind.demand.needs for guest in guests):
            return
        narrower = replace(board, has_novas_cells=True)
        task = replace(self.task, board=narrower, most_moves=self._moves_of_a_better_plan())
        self._consider_solved(Program(task, self._bounds.ladders, stages=1).solve().score)

    def _solve(self, stages: int, *, bound_only: bool = False) -> None:
        if self.is_exact:
            return
        moves = self._moves_of_a_better_plan()
        task = replace(self.task, most_moves=moves)
        program = Program(task, self._bounds.ladders, stages)
        solved = program.bound() if bound_only else program.solve()
        self._consider_solved(solved.score)
        # With a stage for each move, every order is possible.
        if task.board.is_whole and (stages == NO_STAGES or stages >= moves):
            self._learn(solved.most_points, solved.least_moves, within=moves)

    def _learn(self, most_points: int, least_moves: int, *, within: int) -> None:
        """The solver has proved this of the plans that have at most ``within`` moves."""
        if most_points >= self.task.wanted:
            self._least_moves = max(self._least_moves, least_moves)
        elif self.best.points >= self.task.wanted:
            self._least_moves = max(self._least_moves, within + 1)
        else:
            self.most_points = most_points = max(most_points, self.best.points)
            self.task = replace(self.task, wanted=most_points)
            self._least_moves = max(least_moves, self._bounds.least_moves(most_points))

    def _moves_of_a_better_plan(self) -> int:
        """The most that it could have."""
        if self.best.points >= self.task.wanted:
            return len(self.best.steps) - 1
        return min(self.task.most_moves, sum(map(len, self.task.board.guests.values())))

    def _most_stages(self, moves: int) -> int:
        return max(1, min(moves, 2 * _MOST_IN_STAGES // max(1, self._size)))

    def _solve_parts(self) -> None:
        for part in parts.promising(self.task, self._at_start, self._bounds.ladders, self.best):
            before = self.best
            self._consider_solved(parts.solve(part))
            if self.best is not before:
                return
