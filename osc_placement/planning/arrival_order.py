"""Finds an order in which one host takes its new servers, since that decides their NUMA cells."""

from collections.abc import Sequence

from osc_placement.model.numa.needs import Needs
from osc_placement.planning.interiors import Interiors

_MOST_TRIES = 300


def best_order(interiors: Interiors, root: str, arrivals: Sequence[Needs]) -> list[int]:
    """The indexes of as many of them as were found to fit, in that order."""
    best: list[int] = []
    tries = 0

    def extend(so_far: Interiors, done: list[int], left: Sequence[int]) -> None:
        nonlocal best, tries
        best = max(best, done, key=len)
        # Like servers are interchangeable, so one of each kind is tried.
        for needs, index in {arrivals[index]: index for index in left}.items():
            if len(best) == len(arrivals) or tries >= len(arrivals) + _MOST_TRIES:
                return
            if so_far.takes(needs, root):
                tries += 1
                further = so_far.copy()
                further.add(needs, root)
                extend(further, [*done, index], [other for other in left if other != index])

    def size(index: int) -> tuple[int, int]:
        needs = arrivals[index]
        return len(needs.devices), sum(cell.cpus for cell in needs.cells)

    extend(interiors, [], sorted(range(len(arrivals)), key=size, reverse=True))
    return best
