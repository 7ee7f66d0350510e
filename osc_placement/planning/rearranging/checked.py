"""Makes moves of a search's steps, and searches again without any server that would be refused.

The verdicts of hints and of affinity depend on the order of the moves, and Manila shares take a
request for each server. So those are judged in full only for the servers that are chosen.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.model.records import AFFINITY
from osc_placement.planning import checking
from osc_placement.planning.plans import Mover, PlannedMove
from osc_placement.planning.rearranging.board import Steps, is_allowance, is_places
from osc_placement.planning.rearranging.search import Found, search
from osc_placement.planning.rearranging.setting_up import Choices
from osc_placement.planning.rearranging.targets import Task
from osc_placement.planning.seating import Seat
from osc_placement.sources.parallel import Runner


class Checked(NamedTuple):
    """Moves that have passed the last check, and the search that they come from."""

    moves: Sequence[PlannedMove]
    found: Found
    task: Task


def checked_search(
    choices: Choices,
    make_task: Callable[[], Task],
    runner: Runner,
    find_start: Callable[[Task], Steps] | None = None,
) -> Checked:
    """``make_task`` makes its board of the ``choices``, which may change between two calls."""
    refused: set[str] = set()
    while True:
        task = make_task()
        if refused:
            task = replace(task, board=task.board.without(refused))
        found = search(task, find_start(task) if find_start else None)
        seats = {guest.mover.consumer: seat for guest, seat in found.score.steps.items()}
        chosen = [guest.mover for guest in found.score.steps]
        movers = choices.with_shares(chosen, runner)
        if any(
            old.way is not new.way or new.obstacle for old, new in zip(chosen, movers, strict=True)
        ):
            continue
        moves = [_move(mover, seats[mover.consumer]) for mover in movers]
        # Nova might give one of these the room that another counts on, so they go last.
        moves.sort(key=lambda move: move.is_forecast)
        moves, stuck = checking.check(moves, choices.fleet)
        if not stuck:
            return Checked(moves, found, task)
        # The later ones may have been refused only because this one had stayed.
        refused.add(_to_hold_back(stuck[0].mover, seats[stuck[0].mover.consumer], moves))


def _to_hold_back(refused: Mover, seat: Seat, accepted: Sequence[PlannedMove]) -> str:
    """A member of an affinity group is refused where the others have left. So one stays."""
    nova = refused.demand and refused.demand.nova
    group = nova.order.group(AFFINITY) if nova else None
    for move in accepted:
        if group and move.origin == seat.root and move.consumer.lower() in group.members:
            return move.consumer
    return refused.consumer


def _move(mover: Mover, seat: Seat) -> PlannedMove:
    real = {
        cell: n for cell, n in seat.takes.items() if not (is_places(cell) or is_allowance(cell))
    }
    return PlannedMove.of(mover, Seat(seat.root, real))
