"""Turns the solver's counts into moves: which of the like guests that leave gets which seat."""

from collections import Counter
from collections.abc import Sequence

from osc_placement.planning.rearranging.board import Guest
from osc_placement.planning.seating import Seat


def pair_up(leavers: Sequence[Guest], seats: Sequence[Seat]) -> dict[Guest, Seat]:
    """There are as many seats as guests. No guest gets a seat on its own host."""
    guests, left = _without_stayers(leavers, seats)
    if max(_traffic(guests, left).values(), default=0) > len(guests):
        # A stayer's seat was needed, for a guest that cannot take one on its own host.
        guests, left = list(leavers), list(seats)
    steps = {}
    while guests:
        # The host with the most comings and goings could be the last one left, so it goes first.
        traffic = _traffic(guests, left)
        guest = max(guests, key=lambda guest: traffic[guest.seat.root])
        elsewhere = (seat for seat in left if seat.root != guest.seat.root)
        steps[guest] = seat = max(elsewhere, key=lambda seat: traffic[seat.root])
        guests.remove(guest)
        left.remove(seat)
    return steps


def _without_stayers(
    leavers: Sequence[Guest], seats: Sequence[Seat]
) -> tuple[list[Guest], list[Seat]]:
    """A guest that would only take its own seat again may as well stay."""
    guests, left = [], list(seats)
    for guest in leavers:
        if guest.seat in left:
            left.remove(guest.seat)
        else:
            guests.append(guest)
    return guests, left


def _traffic(guests: Sequence[Guest], seats: Sequence[Seat]) -> Counter[str]:
    return Counter([*(guest.seat.root for guest in guests), *(seat.root for seat in seats)])
