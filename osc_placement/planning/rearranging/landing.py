"""Makes a plan that picks its servers' NUMA cells into one that holds where Nova picks them."""

from osc_placement.planning import cell_room
from osc_placement.planning.rearranging.board import Guest, Steps
from osc_placement.planning.rearranging.clearing import Clearing
from osc_placement.planning.rearranging.ledger import Ledger
from osc_placement.planning.rearranging.targets import Score, Task
from osc_placement.planning.seating import Seat


def as_nova_lands(task: Task, planned: Score) -> Score:
    """The same guests leave. One that Nova would put on another cell may go to another host."""
    if not any(guest.kind.demand.needs for guest in planned.steps):
        return planned
    steps = planned.steps
    while True:
        landed = _landed(task, steps)
        # Where one guest must stay, the others would leave its host for nothing.
        spoiled = {guest.seat.root for guest in steps if guest not in landed}
        if not spoiled:
            return Clearing(task, spreads=task.spreads, start=landed).run()
        steps = {guest: seat for guest, seat in steps.items() if guest.seat.root not in spoiled}


def _landed(task: Task, steps: Steps) -> Steps:
    """As many of the moves as can be made, in their new order."""
    ledger, waiting = Ledger(task.board, spreads=task.spreads), dict(steps)
    _keep_the_targets_room(ledger, task, steps)
    while waiting:
        before = len(waiting)
        for guest, planned in list(waiting.items()):
            if seat := _as_planned(ledger, guest, planned):
                ledger.move(guest, seat)
                del waiting[guest]
        if len(waiting) == before:
            if (other := _elsewhere(ledger, waiting)) is None:
                break
            ledger.move(*other)
            del waiting[other[0]]
    return ledger.steps_in_order


def _keep_the_targets_room(ledger: Ledger, task: Task, steps: Steps) -> None:
    free = task.board.free.copy()
    for guest, seat in steps.items():
        free.give(guest.seat.takes)
        free.take(seat.takes)
    for target in task.targets:
        ledger.keep_free(target.claim(target.most, free)[1])


def _as_planned(ledger: Ledger, guest: Guest, planned: Seat) -> Seat | None:
    """If its seat has room now, and Nova would pick the planned cells."""
    needed = ledger.interiors.needed_by(guest.kind.demand.needs, planned.root)
    if needed is None or cell_room.inside(planned.takes) not in ({}, needed):
        return None
    takes = {**planned.takes, **needed}
    has_room = all(ledger.free[cell] >= amount for cell, amount in takes.items())
    return Seat(planned.root, takes) if has_room else None


def _elsewhere(ledger: Ledger, waiting: Steps) -> tuple[Guest, Seat] | None:
    """The largest guest that has any seat."""
    for guest in sorted(waiting, key=lambda guest: -guest.cost.size):
        if seat := ledger.seat_on(guest.kind, waiting[guest].root) or ledger.best_seat(guest):
            return guest, seat
    return None
