"""Among plans that move as many servers, prefers those that keep zones and CPU features.

The greedy seating keeps them for one mover at a time, so an early mover may take the only place
that a later one had at home. The solver pays no heed to homes at all. So other plans are tried.
"""

import functools

from osc_placement.planning import greedy, search
from osc_placement.planning.demands import Demand
from osc_placement.planning.seating import (
    ANY_LOSS,
    NO_LOSS,
    Counts,
    Home,
    Losses,
    MoverKind,
    Seating,
)
from osc_placement.planning.solving import pairs_in, solve

_KEEPING_THE_ZONE = Losses(zone=False, cpu=True)


def nearest_home(counts: Counts, found: Seating) -> Seating:
    """``found``, or a seating of as many movers that loses less."""
    best = found
    # Where some have no seat, the hosts at home are full, and these searches are slow.
    seats_all = not found.left_of(counts)
    for tolerated in (NO_LOSS, _KEEPING_THE_ZONE):
        if seats_all and _might_lose_less(best):
            best = max(best, _at_home_first(counts, found, tolerated), key=_merit)
    if pairs_in(counts) <= search.FEW_PAIRS and _might_lose_less(best):
        best = max(best, _solved(counts, found), key=_merit)
    return best


def _merit(seating: Seating) -> tuple[int, int, int]:
    seated = seating.seats.items()
    losses = [seating.losses(kind.home, seat.root) for kind, seats in seated for seat in seats]
    return len(losses), -sum(one.zone for one in losses), -sum(one.cpu for one in losses)


def _might_lose_less(seating: Seating) -> bool:
    """Whether some mover has a candidate on which it would lose less than on its seat."""
    least_losses: dict[tuple[Demand, Home], Losses] = {}
    for kind, seats in seating.seats.items():
        worst = max(seating.losses(kind.home, seat.root) for seat in seats)
        if worst == NO_LOSS:
            continue
        if (key := (kind.demand, kind.home)) not in least_losses:
            roots = seating.candidates_for(kind)
            least_losses[key] = min(seating.losses(kind.home, root) for root in roots)
        if least_losses[key] < worst:
            return True
    return False


def _at_home_first(counts: Counts, found: Seating, tolerated: Losses) -> Seating:
    """Seat as many as possible with no more loss than that, and then the others anywhere."""
    start = found.empty()
    start.tolerated = tolerated
    has_host = functools.cache(lambda kind: any(start.hosts_for(kind)))
    able = {kind: count for kind, count in counts.items() if has_host(kind._replace(group=None))}
    seating = search.search(able, start).seating
    seating.tolerated = ANY_LOSS
    return greedy.spread(seating, greedy.hardest_first(seating.left_of(counts)))


def _solved(counts: Counts, found: Seating) -> Seating:
    # A seat outweighs all changes of zone together, and one of those outweighs all losses of CPU.
    zone_weight = sum(counts.values()) + 1
    seat_weight = 2 * zone_weight**2

    def gain(kind: MoverKind, root: str) -> int:
        losses = found.losses(kind.home, root)
        return seat_weight - (zone_weight if losses.zone else 0) - (1 if losses.cpu else 0)

    return solve(found, counts, gain).seating
