"""Among plans that move as many servers, prefers those that keep zones and CPU features.

The greedy seating does so for one mover at a time. An early one may then take the only place at
home of a later one, and the solver pays no heed to homes at all. So other plans are tried.
"""

from collections.abc import Mapping

from osc_placement.planning import search
from osc_placement.planning.demands import Destinations
from osc_placement.planning.seating import ANY_LOSS, NO_LOSS, Losses, MoverKind, Seating

_KEEPING_THE_ZONE = Losses(zone=False, cpu=True)


def nearest_home(
    counts: Mapping[MoverKind, int], found: Seating, destinations: Destinations
) -> Seating:
    """``found``, or a seating of as many movers that loses less."""
    best = found
    # Where some have no seat, the hosts at home are full, and these searches are slow.
    is_whole = not found.left_of(counts)
    for tolerated in (NO_LOSS, _KEEPING_THE_ZONE):
        if is_whole and _might_lose_less(best):
            best = max(best, _at_home_first(counts, found, destinations, tolerated), key=_merit)
    if _might_lose_less(best):
        best = max(best, _solved(counts, found), key=_merit)
    return best


def _merit(seating: Seating) -> tuple[int, int, int]:
    seated = seating.seats.items()
    losses = [seating.losses(kind, seat.root) for kind, seats in seated for seat in seats]
    return len(losses), -sum(one.zone for one in losses), -sum(one.cpu for one in losses)


def _might_lose_less(seating: Seating) -> bool:
    for kind, seats in seating.seats.items():
        worst = max(seating.losses(kind, seat.root) for seat in seats)
        others = (seating.losses(kind, root) for root in seating.candidates_for(kind))
        if worst != NO_LOSS and min(others) < worst:
            return True
    return False


def _at_home_first(
    counts: Mapping[MoverKind, int], like: Seating, destinations: Destinations, tolerated: Losses
) -> Seating:
    """As many as can be with no more loss than that, and then the others wherever there is room."""
    start = like.empty()
    start.tolerated = tolerated
    able = {kind: count for kind, count in counts.items() if any(start.hosts_for(kind))}
    seating = search.search(able, start, destinations, spreads=True).seating
    seating.tolerated = ANY_LOSS
    seating.spread(search.hardest_first(seating.left_of(counts)))
    return seating


def _solved(counts: Mapping[MoverKind, int], like: Seating) -> Seating:
    # A seat outweighs all changes of zone together, and one of those outweighs all losses of CPU.
    zone_weight = sum(counts.values()) + 1
    seat_weight = 2 * zone_weight**2

    def gain(kind: MoverKind, root: str) -> int:
        losses = like.losses(kind, root)
        return seat_weight - (zone_weight if losses.zone else 0) - (1 if losses.cpu else 0)

    return search.best_if_small(counts, like, gain)
