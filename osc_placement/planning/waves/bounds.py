"""What no plan of waves can beat.

While a wave is out of service, its servers need room elsewhere, and its own free room is lost. Both
must come out of what is free in the whole cloud, and no move adds to that.
"""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection

from osc_placement.planning.rearranging.board import Board


class Spare:
    """What is free on the hosts that take servers, and how much of it each host would use up."""

    def __init__(self, board: Board, *, keeps_zones: bool) -> None:
        self._board, self._keeps_zones = board, keeps_zones
        self._free: dict[str | None, Counter[str]] = defaultdict(Counter)
        for root in board.open:
            self._free[self._region(root)].update(self._free_on(root))
        for root, guests in board.guests.items():
            for guest in guests:
                self._free[self._region(root)].update(guest.surplus)

    def is_too_large(self, root: str) -> bool:
        return not self._weight(root) <= self._free[self._region(root)]

    def least_waves(self, hosts: Collection[str], most_hosts: int) -> int:
        """None of the hosts is too large."""
        weights = defaultdict(list)
        for root in hosts:
            for name, amount in (+self._weight(root)).items():
                weights[self._region(root), name].append(amount)
        least = math.ceil(len(hosts) / most_hosts)
        for (region, name), amounts in weights.items():
            free = self._free[region][name]
            at_once = bisect.bisect_right(list(itertools.accumulate(sorted(amounts))), free)
            least = max(least, math.ceil(sum(amounts) / free), math.ceil(len(amounts) / at_once))
        return least

    def _region(self, root: str) -> str | None:
        """No server leaves it."""
        return self._board.zone_of(root) if self._keeps_zones else None

    def _free_on(self, root: str) -> Counter[str]:
        free = Counter[str]()
        for cell in self._board.cells_of(root):
            free[cell[1]] += max(0, self._board.free[cell])
        return free

    def _weight(self, root: str) -> Counter[str]:
        board = self._board
        weight = self._free_on(root) if root in board.open else Counter[str]()
        cells = set(board.cells_of(root))
        for guest in board.guests[root]:
            for cell in guest.seat.takes.keys() & cells:
                weight[cell[1]] += guest.seat.takes[cell]
        return weight
