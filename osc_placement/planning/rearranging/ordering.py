"""Finds an order for some moves in which each has room when its turn comes."""

from collections import Counter, defaultdict

from osc_placement.planning.rearranging.board import Free, Guest, Steps, is_allowance
from osc_placement.planning.seating import Seat
from osc_placement.questions.shapes import Cell


def put_in_order(steps: Steps, free: Free) -> Steps | None:
    """None if it finds no order, as for two servers that would swap places on full hosts."""
    as_given = _ordered(steps, free, safe_first=False)
    return _ordered(steps, free, safe_first=True) if as_given is None else as_given


def _ordered(steps: Steps, start: Free, *, safe_first: bool) -> Steps | None:
    """A move is safe if its host has room for all who are still to come, so it holds nobody up."""
    free, left = start.copy(), dict(steps)
    done: dict[Guest, Seat] = {}

    def make(guest: Guest) -> None:
        done[guest] = seat = left.pop(guest)
        free.take(seat.takes)
        free.give(guest.seat.takes)

    while left:
        count = len(left)
        for guest in _safe(left, free) if safe_first else list(left):
            if _fits([left[guest]], free):
                make(guest)
        if len(left) == count:
            if (next_one := next((g for g in left if _fits([left[g]], free)), None)) is None:
                return None
            make(next_one)
    return done


def _safe(steps: Steps, free: Free) -> list[Guest]:
    by_host = defaultdict(list)
    for seat in steps.values():
        by_host[seat.root].append(seat)
    roomy = {root for root, seats in by_host.items() if _fits(seats, free)}
    return [guest for guest, seat in steps.items() if seat.root in roomy]


def _fits(seats: list[Seat], free: Free) -> bool:
    needed: Counter[Cell] = Counter()
    for seat in seats:
        needed.update(seat.takes)
    return all(free[cell] >= amount for cell, amount in needed.items() if not is_allowance(cell))
