"""Greedy seatings for a cloud that has little room to spare. They pay no heed to homes.

The largest mover goes first, each to the host with the greatest dot product of need and room. So a
server that needs much memory goes where memory is left over. No one way to weigh CPUs against
memory and disk is best on every cloud, so several are tried.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from osc_placement.planning import greedy
from osc_placement.planning.seating import Counts, MoverKind, Seating

#: What one unit of each class counts for.
_Weights = Mapping[str, float]


def tight_seatings(start: Seating, counts: Counts) -> Iterator[Seating]:
    """The movers must not need more of any class than their hosts have together."""
    destinations = start.destinations
    roots, needed = greedy.open_candidates(start, counts), greedy.needs_of(counts)
    room, capacity = _summed(destinations.free, roots), _summed(destinations.capacity, roots)

    by_scarcity = {name: needed[name] / room[name] ** 2 for name in needed}
    by_capacity = {name: 1 / capacity[name] for name in needed}
    by_largest_host = {
        name: 1 / max(destinations.capacity[root][name] for root in roots) for name in needed
    }
    # Memory then counts for most, since its unit is so small.
    as_given = dict.fromkeys(needed, 1.0)

    for weights in (by_scarcity, by_capacity, by_largest_host, as_given):
        for size in (sum, max):
            yield _by_dot_product(start, _largest_first(counts, weights, size), weights)
    yield _by_dot_product(start, _largest_first(counts, by_capacity, sum), None)


def _summed(by_host: Mapping[str, Mapping[str, int]], roots: Iterable[str]) -> Counter[str]:
    total: Counter[str] = Counter()
    for root in roots:
        total.update(by_host[root])
    return total


def _largest_first(
    counts: Counts, weights: _Weights, size: Callable[[list[float]], float]
) -> Counts:
    """``size`` makes one number of a mover's weighted amounts."""

    def smallness(kind: MoverKind) -> float:
        return -size([0, *(n * weights[name] for name, n in kind.demand.amounts.items())])

    return greedy.sorted_by(counts, smallness)


def _by_dot_product(start: Seating, counts: Counts, weights: _Weights | None) -> Seating:
    """Without ``weights``, need and room count as shares of each host's own capacity."""
    seating, capacity = start.empty(), start.destinations.capacity

    def cost(kind: MoverKind, root: str) -> tuple[Any, ...]:
        free, product = seating.free_on(root), 0.0
        for name, amount in kind.demand.amounts.items():
            weight = weights[name] if weights else 1 / capacity[root][name]
            product += (amount * weight) * (free[name] * weight)
        return start.destinations.wastes_devices(kind.demand.amounts, root), -product

    return greedy.seat_by_cost(seating, counts, cost)
