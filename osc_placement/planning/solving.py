"""Has HiGHS find the best seating. It is exact but slow, so ``search`` gives it few movers."""

from collections.abc import Callable, Hashable

from osc_placement.planning.seating import Counts, MoverKind, Seat, Seating
from osc_placement.questions.encoding import Problem, block_sizes

#: What it is worth to seat one mover of a kind on a host.
Gain = Callable[[MoverKind, str], int]


def pairs_in(counts: Counts) -> int:
    """The size of the solver's problem: how many pairs of a kind and a host it would weigh."""
    return sum(len(kind.demand.candidates) for kind in counts)


def solve(
    start: Seating, counts: Counts, gain: Gain = lambda _kind, _root: 1
) -> tuple[Seating, bool]:
    """The seating with the greatest gain that was found, and whether no other gains more."""
    seating = start.empty()
    problem, places = Problem(seating.room), []
    for kind, count in counts.items():
        for root in seating.hosts_for(kind):
            quotas: dict[Hashable, int] = {kind: count}
            if kind.group:
                quotas[kind.group.uuid, root] = seating.places_left(kind.group, root)
            for option in kind.demand.options(root):
                for size in block_sizes(option.shape, count, seating.room):
                    problem.add(option.shape, size, quotas, gain(kind, root))
                    places.append((kind, root))

    blocks, exact = problem.solve()
    for (kind, root), block in zip(places, blocks, strict=True):
        for takes in block.taken_by_each():
            seating.add(kind, Seat(root, takes))
    return seating, exact and all(kind.demand.is_whole for kind in counts)
