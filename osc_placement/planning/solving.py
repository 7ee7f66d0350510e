"""Has HiGHS find the best seating. It is exact but slow, so ``search`` gives it few movers."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from osc_placement.planning import cell_room, greedy
from osc_placement.planning.arrival_order import best_order
from osc_placement.planning.seating import Counts, MoverKind, Seat, Seating
from osc_placement.questions.encoding import Problem, block_sizes

#: What it is worth to seat one mover of a kind on a host.
Gain = Callable[[MoverKind, str], int]


def pairs_in(counts: Counts) -> int:
    """The size of the solver's problem: how many pairs of a kind and a host it would weigh."""
    return sum(len(kind.demand.candidates) for kind in counts)


class Solved(NamedTuple):
    """The seating with the greatest gain that was found."""

    seating: Seating
    #: Whether no other gains more.
    exact: bool
    #: Whether it is proven that the best leaves some mover out.
    is_short: bool


def solve(start: Seating, counts: Counts, gain: Gain = lambda _kind, _root: 1) -> Solved:
    seating = start.empty()
    problem, places = Problem(seating.room), []
    for kind, count in counts.items():
        for root in seating.hosts_for(kind):
            quotas: dict[Hashable, int] = {kind: count}
            if kind.group:
                quotas[kind.group.uuid, root] = seating.places_left(kind.group, root)
            for option in kind.demand.options_by_cell(root):
                for size in block_sizes(option.shape, count, seating.room):
                    problem.add(option.shape, size, quotas, gain(kind, root))
                    places.append((kind, root))

    blocks, is_best = problem.solve()
    is_best &= all(kind.demand.is_whole for kind in counts)
    seats = [
        (kind, Seat(root, cell_room.outside(takes)))
        for (kind, root), block in zip(places, blocks, strict=True)
        for takes in block.taken_by_each()
    ]
    _seat_as_nova_would(seating, seats)
    if seating.count < len(seats):
        greedy.fill_in_turn(seating, greedy.hardest_first(seating.left_of(counts)))
    is_short = is_best and len(seats) < sum(counts.values())
    return Solved(seating, exact=is_best and seating.count >= len(seats), is_short=is_short)


def _seat_as_nova_would(seating: Seating, seats: Sequence[tuple[MoverKind, Seat]]) -> None:
    """The solver has picked NUMA cells. Where Nova picks others, a mover can lose its seat."""
    by_host = defaultdict(list)
    for kind, seat in seats:
        if kind.demand.needs:
            by_host[seat.root].append((kind.demand.needs, kind, seat))
        else:
            seating.add(kind, seat)
    for root, arrivals in by_host.items():
        for index in best_order(seating.destinations.interiors, root, [one[0] for one in arrivals]):
            _, kind, seat = arrivals[index]
            seating.add(kind, seat)
