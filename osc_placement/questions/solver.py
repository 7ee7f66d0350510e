"""Solves an integer program with HiGHS: whole numbers that gain the most within limits.

HiGHS works in floating point, so its result is checked again in integers.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import highspy

# It stops after a fixed number of steps, so the same problem always gives the same answer.
_MOST_NODES = 2_000
_MOST_COLUMNS = 100_000
# Far more than the solver's own rounding can take off a bound.
_ROUNDING = 0.05

#: A limit, and how much one of each column, by its number, takes of it.
_Row = tuple[int, tuple[tuple[int, int], ...]]


class Column(NamedTuple):
    """Something to choose from 0 to ``most`` of. A negative amount in ``takes`` gives."""

    gain: int
    most: int
    takes: Mapping[Hashable, int]


class Solution(NamedTuple):
    """How many of each column, and whether no other choice gains more."""

    counts: Sequence[int]
    exact: bool
    #: An upper bound on the gain, where the solver has proved one.
    bound: int | None = None


def maximise(
    columns: Sequence[Column], limits: Mapping[Hashable, int], most_nodes: int = _MOST_NODES
) -> Solution:
    """Whatever is taken and has no entry in ``limits`` has the limit 0."""
    return _solve(_gains_and_bounds(columns), _rows(columns, limits), most_nodes)


def upper_bound(columns: Sequence[Column], limits: Mapping[Hashable, int]) -> int | None:
    """What could be gained with fractions of columns. That is far quicker to find."""
    import highspy

    solver = _run(_gains_and_bounds(columns), _rows(columns, limits), most_nodes=None)
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    return math.floor(_ROUNDING - solver.getInfo().objective_function_value)


def _gains_and_bounds(columns: Sequence[Column]) -> tuple[tuple[int, int], ...]:
    return tuple((column.gain, column.most) for column in columns)


def _rows(columns: Sequence[Column], limits: Mapping[Hashable, int]) -> tuple[_Row, ...]:
    takers: dict[Hashable, dict[int, int]] = defaultdict(dict)
    for number, column in enumerate(columns):
        for key, amount in column.takes.items():
            if amount:
                takers[key][number] = amount
    rows = []
    for key, amounts in takers.items():
        # Room that no sum of the amounts can use would only blur the solver's bound.
        unit = math.gcd(*amounts.values())
        rows.append((limits.get(key, 0) // unit, tuple((n, a // unit) for n, a in amounts.items())))
    return tuple(rows)


def _run(
    columns: Sequence[tuple[int, int]], rows: Sequence[_Row], most_nodes: int | None
) -> "highspy.Highs":
    """Each column is its gain and its upper bound. Without ``most_nodes``, fractions will do."""
    import highspy

    model = highspy.HighsLp()
    model.num_col_, model.num_row_ = len(columns), len(rows)
    model.col_cost_ = [-float(gain) for gain, _ in columns]
    model.col_lower_, model.col_upper_ = [0.0] * len(columns), [float(n) for _, n in columns]
    model.row_lower_, model.row_upper_ = [-math.inf] * len(rows), [float(n) for n, _ in rows]
    matrix, starts = model.a_matrix_, [0]
    for _, amounts in rows:
        starts.append(starts[-1] + len(amounts))
    matrix.format_, matrix.start_ = highspy.MatrixFormat.kRowwise, starts
    matrix.index_ = [number for _, amounts in rows for number, _ in amounts]
    matrix.value_ = [float(amount) for _, amounts in rows for _, amount in amounts]
    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.setOptionValue("output_flag", False)
    # Not "threads": HiGHS refuses to run with another number than the process first used.
    solver.setOptionValue("parallel", "off")
    if most_nodes is not None:
        model.integrality_ = [highspy.HighsVarType.kInteger] * len(columns)
        solver.setOptionValue("mip_rel_gap", 0.0)
        solver.setOptionValue("mip_max_nodes", most_nodes)
    solver.passModel(model)
    solver.run()
    return solver


# Hosts that look alike pose the same problem.
@functools.lru_cache(maxsize=1024)
def _solve(columns: Sequence[tuple[int, int]], rows: Sequence[_Row], most_nodes: int) -> Solution:
    nothing = Solution([0] * len(columns), exact=False)
    if len(columns) > _MOST_COLUMNS:
        return nothing
    import highspy

    solver = _run(columns, rows, most_nodes)
    found = solver.getSolution()
    if not found.value_valid:
        return nothing
    counts = [round(value) for value in found.col_value]
    if not _is_within_limits(counts, columns, rows):
        return nothing
    gain = sum(count * gain for count, (gain, _) in zip(counts, columns, strict=True))
    if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        return Solution(counts, exact=True, bound=gain)
    highest = -solver.getInfo().mip_dual_bound
    bound = max(gain, math.floor(highest + _ROUNDING)) if math.isfinite(highest) else None
    return Solution(counts, exact=False, bound=bound)


def _is_within_limits(
    counts: Sequence[int], columns: Sequence[tuple[int, int]], rows: Sequence[_Row]
) -> bool:
    if not all(0 <= count <= most for count, (_, most) in zip(counts, columns, strict=True)):
        return False
    return all(
        sum(counts[number] * amount for number, amount in amounts) <= limit
        for limit, amounts in rows
    )
