"""Quick ways to seat movers: one at a time, with no seat ever taken back.

Kinds that differ only in their group rank the hosts alike, so they are seated as one batch, from
one queue of hosts. The time then grows with the size of the cloud, and not with its square.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from osc_placement.planning.demands import Demand
from osc_placement.planning.seating import Counts, Home, MoverKind, Seating

#: The kinds of one demand and one home, with how many there are of each.
_Batch = Sequence[tuple[MoverKind, int]]
#: Sorts the hosts for one kind, the best first.
_Cost = Callable[[MoverKind, str], tuple[Any, ...]]


def hardest_first(counts: Counts) -> Counts:
    """Those with the fewest hosts go first, and among them the largest."""

    def ease(kind: MoverKind) -> tuple[int, int]:
        return len(kind.demand.candidates), -kind.demand.amounts["MEMORY_MB"]

    return sorted_by(counts, ease)


def smallest_first(counts: Counts) -> Counts:
    return sorted_by(counts, lambda kind: kind.demand.amounts["MEMORY_MB"])


def fill_in_turn(seating: Seating, counts: Counts) -> Seating:
    """Each host takes all that it can, the roomiest first. This looks at few hosts."""
    for batch in _batches(counts):
        unseen = seating.candidates_for(batch[0][0])
        not_yet_full: list[str] = []
        for kind, count in batch:
            while count and (root := _next_host(seating, kind, not_yet_full, unseen)):
                if seating.seat_if_it_fits(kind, root):
                    count -= 1
                else:
                    not_yet_full.remove(root)
    return seating


def spread(seating: Seating, counts: Counts) -> Seating:
    """Each mover goes where it loses least of its home, and there to the least full host."""
    capacity = seating.destinations.capacity

    def cost(kind: MoverKind, root: str) -> tuple[Any, ...]:
        free, amounts = seating.free_on(root), kind.demand.amounts
        shares_left = [(free[name] - amounts[name]) / capacity[root][name] for name in amounts]
        is_waste = seating.destinations.wastes_devices(amounts, root)
        is_blind, losses = kind.demand.is_blind_on(root), seating.losses(kind.home, root)
        return is_blind, losses, is_waste, -min(shares_left, default=0)

    return seat_by_cost(seating, counts, cost)


def needs_of(counts: Counts) -> Counter[str]:
    """What all of the movers take together, by class."""
    needed: Counter[str] = Counter()
    for kind, count in counts.items():
        for name, amount in kind.demand.amounts.items():
            needed[name] += amount * count
    return needed


def open_candidates(seating: Seating, counts: Counts) -> set[str]:
    """Every host that any of the movers might go to."""
    demands = {kind.demand for kind in counts}
    return set(filter(seating.is_open, set().union(*(demand.candidates for demand in demands))))


def seat_by_cost(seating: Seating, counts: Counts, cost: _Cost) -> Seating:
    """A seat changes only its own host's cost, so a heap keeps the hosts in order."""
    rank = seating.destinations.rank
    for batch in _batches(counts):
        first = batch[0][0]
        heap = [(cost(first, root), rank[root], root) for root in seating.candidates_for(first)]
        heapq.heapify(heap)
        for kind, count in batch:
            passed_over = []
            while count and heap:
                root = heap[0][-1]
                if not seating.group_allows(kind, root):
                    passed_over.append(heapq.heappop(heap))
                elif seating.seat_if_it_fits(kind, root):
                    count -= 1
                    heapq.heapreplace(heap, (cost(kind, root), rank[root], root))
                else:
                    heapq.heappop(heap)
            for entry in passed_over:
                heapq.heappush(heap, entry)
    return seating


def _next_host(
    seating: Seating, kind: MoverKind, not_yet_full: list[str], unseen: Iterator[str]
) -> str | None:
    """The first host that the kind's group allows. Hosts that it looks at join ``not_yet_full``."""
    for root in not_yet_full:
        if seating.group_allows(kind, root):
            return root
    for root in unseen:
        not_yet_full.append(root)
        if seating.group_allows(kind, root):
            return root
    return None


def sorted_by(counts: Counts, key: Callable[[MoverKind], Any]) -> Counts:
    return {kind: counts[kind] for kind in sorted(counts, key=key)}


def _batches(counts: Counts) -> list[_Batch]:
    """In the order of their first kinds. Within a batch, members of groups go first."""
    batches: dict[tuple[Demand, Home], list[tuple[MoverKind, int]]] = {}
    for kind, count in counts.items():
        batches.setdefault((kind.demand, kind.home), []).append((kind, count))
    return [sorted(batch, key=lambda pair: pair[0].group is None) for batch in batches.values()]
