"""The most claims that fit into limited cells: a small integer programme.

Branch and bound over an exact simplex. A solver package would weigh more than the whole
client, for problems that nearly always end at their first relaxation.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

#: How much one claim takes from each cell.
Pattern = Mapping[Hashable, int]
Number = int | Fraction

# Steps of arithmetic after which the best packing so far is given as a lower bound.
_EFFORT = 2_000_000


@dataclass(frozen=True)
class Packing:
    """The claims that were packed, and whether no more can be."""

    #: How many claims of each pattern.
    counts: list[int]
    exact: bool


def pack(patterns: Sequence[Pattern], room: Mapping[Hashable, int]) -> Packing:
    """Every pattern must take something."""
    counts = [0] * len(patterns)
    exact = True
    for indexes in _independent_parts(patterns):
        part = _Search([patterns[index] for index in indexes], room)
        exact &= part.run()
        for index, count in zip(indexes, part.best, strict=True):
            counts[index] = count
    return Packing(counts, exact)


def _independent_parts(patterns: Sequence[Pattern]) -> Iterator[list[int]]:
    users = defaultdict(list)
    for index, pattern in enumerate(patterns):
        for cell in pattern:
            users[cell].append(index)
    seen: set[int] = set()
    for start in range(len(patterns)):
        if start not in seen:
            seen.add(start)
            part = [start]
            for index in part:
                neighbours = {other for cell in patterns[index] for other in users.pop(cell, ())}
                part += sorted(neighbours - seen)
                seen |= neighbours
            yield part


class _OutOfEffort(Exception):
    """The search has reached its limit."""


class _Search:
    """Branch and bound over patterns that share cells."""

    def __init__(self, patterns: Sequence[Pattern], room: Mapping[Hashable, int]) -> None:
        by_cell: dict[Hashable, dict[int, int]] = defaultdict(dict)
        for index, pattern in enumerate(patterns):
            for cell, amount in pattern.items():
                by_cell[cell][index] = amount
        self._rows: list[dict[int, int]] = []
        self._limits: list[int] = []
        self._columns: list[dict[int, int]] = [{} for _ in patterns]
        for number, (cell, row) in enumerate(by_cell.items()):
            # Room that no sum of the amounts can use would only blur the bound.
            unit = math.gcd(*row.values())
            self._rows.append({index: amount // unit for index, amount in row.items()})
            self._limits.append(room[cell] // unit)
            for index, amount in self._rows[-1].items():
                self._columns[index][number] = amount
        self._effort = _EFFORT
        self.best = self._filled([0] * len(patterns))

    def run(self) -> bool:
        """Improve ``best``, and tell whether it is proven to be the most."""
        size = len(self.best)
        branches: list[tuple[Counter[int], dict[int, int]]] = [(Counter(), {})] if size > 1 else []
        try:
            while branches:
                least, most = branches.pop()
                floors = [least[index] for index in range(size)]
                rows = [*self._rows, *({index: 1} for index in most)]
                limits = [*self._left(floors), *(most[index] - least[index] for index in most)]
                if min(limits) < 0:
                    continue
                extra = self._relax(rows, limits)
                relaxed = [floors[index] + extra.get(index, 0) for index in range(size)]
                rounded = self._filled([math.floor(count) for count in relaxed])
                self.best = max(self.best, rounded, key=sum)
                if math.floor(sum(relaxed)) > sum(self.best):
                    index = max(range(size), key=lambda found: relaxed[found] % 1)
                    below = math.floor(relaxed[index])
                    branches.append((least, {**most, index: below}))
                    branches.append((least | Counter({index: below + 1}), most))
        except _OutOfEffort:
            return False
        return True

    def _left(self, counts: Sequence[int]) -> list[int]:
        return [
            limit - sum(amount * counts[index] for index, amount in row.items())
            for row, limit in zip(self._rows, self._limits, strict=True)
        ]

    def _filled(self, counts: list[int]) -> list[int]:
        left = self._left(counts)
        for index, column in enumerate(self._columns):
            more = min(left[row] // amount for row, amount in column.items())
            counts[index] += more
            for row, amount in column.items():
                left[row] -= more * amount
        return counts

    def _relax(self, rows: Sequence[Mapping[int, int]], limits: Sequence[int]) -> dict[int, Number]:
        """The best counts if claims could be split. Bland's rule keeps it from cycling."""
        size = len(self.best)
        table: list[dict[int, Number]] = [{**row, size + n: 1} for n, row in enumerate(rows)]
        values: list[Number] = list(limits)
        basis = [size + number for number in range(len(rows))]
        gains: dict[int, Number] = dict.fromkeys(range(size), 1)
        while (entering := min((i for i in gains if gains[i] > 0), default=None)) is not None:
            touched = [number for number, row in enumerate(table) if entering in row]
            _, _, pivot = min(
                (Fraction(values[n]) / table[n][entering], basis[n], n)
                for n in touched
                if table[n][entering] > 0
            )
            if (scale := table[pivot][entering]) != 1:
                table[pivot] = {i: Fraction(amount) / scale for i, amount in table[pivot].items()}
                values[pivot] = Fraction(values[pivot]) / scale
            for number in touched:
                if number != pivot:
                    values[number] -= table[number][entering] * values[pivot]
                    _eliminate(table[number], table[pivot], entering)
            _eliminate(gains, table[pivot], entering)
            basis[pivot] = entering
            self._effort -= len(touched) * len(table[pivot]) + (len(table) + len(gains)) // 20 + 20
            if self._effort < 0:
                raise _OutOfEffort
        return dict(zip(basis, values, strict=True))


def _eliminate(row: dict[int, Number], pivot: Mapping[int, Number], column: int) -> None:
    factor = row[column]
    for index, amount in pivot.items():
        if value := row.get(index, 0) - factor * amount:
            row[index] = value
        else:
            row.pop(index, None)
