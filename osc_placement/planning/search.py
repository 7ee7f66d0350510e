"""Seats as many movers as can be: greedily first, and with HiGHS for those that compete."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import NamedTuple

from osc_placement.planning.demands import Destinations, Option
from osc_placement.planning.seating import MoverKind, Seat, Seating
from osc_placement.questions.shapes import ISOLATION, Cell, bound, steps_of
from osc_placement.questions.solver import Column, Solution, maximise

# Up to the first, the solver gets all movers at once. Past the second, it gets none.
_FEW_PAIRS, _MOST_PAIRS = 1_500, 8_000
_MOST_ROUNDS = 6

#: What it is worth to seat one mover of a kind on a host.
Gain = Callable[[MoverKind, str], int]


class SearchResult(NamedTuple):
    """The best seating that was found."""

    seating: Seating
    #: Whether no seating has more.
    exact: bool
    #: Whether it is proven that not all can be seated.
    is_short: bool


def search(
    counts: Mapping[MoverKind, int],
    start: Seating,
    destinations: Destinations,
    *,
    spreads: bool,
    is_lost: bool = False,
) -> SearchResult:
    """Unless it ``spreads``, it wants only a verdict, and stops once a no is sure (``is_lost``).

    The kinds that greedy seating leaves over are solved by themselves. If all the others still fit
    beside that answer, it is the best. Otherwise those that do not are solved with them.
    """

    def greedily(seating: Seating, kinds: Mapping[MoverKind, int]) -> Seating:
        (seating.spread if spreads else seating.fill_in_turn)(hardest_first(kinds))
        return seating

    best = seating = greedily(start.empty(), counts)
    if not best.left_of(counts):
        return SearchResult(best, exact=True, is_short=False)
    is_short = _exceeds_sums(counts, start, destinations)
    pairs = {kind: len(kind.demand.candidates) for kind in counts}
    hard = dict(counts) if sum(pairs.values()) <= _FEW_PAIRS else {}
    for _ in range(_MOST_ROUNDS):
        hard |= {kind: counts[kind] for kind in seating.left_of(counts)}
        size = sum(pairs[kind] for kind in hard)
        if size > (_FEW_PAIRS // 10 if (is_lost or is_short) and not spreads else _MOST_PAIRS):
            break
        seating, exact = _solve(hard, start.empty())
        is_short |= exact and bool(seating.left_of(hard))
        rest = {kind: count for kind, count in counts.items() if kind not in hard}
        greedily(seating, rest)
        best = max(best, seating, key=lambda found: found.count)
        if not seating.left_of(rest):
            if exact or not best.left_of(counts):
                return SearchResult(best, exact=True, is_short=is_short)
            break
    smallest_first = start.empty()
    smallest_first.fill_in_turn(sorted(counts.items(), key=lambda pair: -_ease(pair[0])[1]))
    best = max(best, smallest_first, key=lambda found: found.count)
    return SearchResult(best, not best.left_of(counts), is_short)


def hardest_first(counts: Mapping[MoverKind, int]) -> list[tuple[MoverKind, int]]:
    return sorted(counts.items(), key=lambda pair: _ease(pair[0]))


def best_if_small(counts: Mapping[MoverKind, int], start: Seating, gain: Gain) -> Seating:
    """The seating with the greatest gain. It is empty if the solver would take long."""
    if sum(len(kind.demand.candidates) for kind in counts) > _FEW_PAIRS:
        return start.empty()
    return _solve(counts, start.empty(), gain)[0]


def _ease(kind: MoverKind) -> tuple[int, int, bool]:
    demand = kind.demand
    return len(demand.candidates), -demand.amounts["MEMORY_MB"], kind.group is None


def _exceeds_sums(
    counts: Mapping[MoverKind, int], start: Seating, destinations: Destinations
) -> bool:
    """Whether the movers need more of some class than all their hosts have together."""
    roots = set(filter(start.is_open, set().union(*(kind.demand.candidates for kind in counts))))
    needed: Counter[str] = Counter()
    for kind, count in counts.items():
        needed.update({name: amount * count for name, amount in kind.demand.amounts.items()})
    return any(
        n > sum(destinations.free[root][name] for root in roots) for name, n in needed.items()
    )


class _Block(NamedTuple):
    """The columns of some movers of one kind that take one option: a count, and then providers."""

    kind: MoverKind
    root: str
    option: Option
    first: int


def _solve(
    counts: Mapping[MoverKind, int], seating: Seating, gain: Gain = lambda _kind, _root: 1
) -> tuple[Seating, bool]:
    columns: list[Column] = []
    limits: dict[Hashable, int] = dict(counts.items())
    blocks = []
    for kind, count in counts.items():
        for root in seating.hosts_for(kind):
            takes: dict[Hashable, int] = {kind: 1}
            if kind.group:
                takes[kind.group, root] = 1
                limits[kind.group, root] = max(0, seating.group_room(kind.group, root))
            for option in kind.demand.options(root):
                limits |= {cell: seating.room[cell] for cell in steps_of([option.shape])}
                most = bound(option.shape, count, seating.room)
                # A ceiling holds for one claim, so each then needs columns of its own.
                for size in [1] * most if option.shape.ceilings else [most] * bool(most):
                    blocks.append(_Block(kind, root, option, len(columns)))
                    columns += _columns(option, len(blocks), Column(gain(kind, root), size, takes))
    found = maximise(columns, limits) if columns else Solution([], exact=True)
    for block in (block for block in blocks if found.counts[block.first]):
        for takes_of_one in _deal(block.option, iter(found.counts[block.first :])):
            seating.add(block.kind, Seat(block.root, takes_of_one))
    return seating, found.exact and all(kind.demand.is_whole for kind in counts)


def _columns(option: Option, block: int, movers: Column) -> list[Column]:
    """``movers`` counts them, and has what each takes beside the option."""
    gain, most, takes = movers
    if option.takes is not None:
        return [Column(gain, most, {**takes, **dict[Hashable, int](option.takes)})]
    needs, ceilings = option.shape.needs, dict(option.shape.ceilings)
    wants: dict[Hashable, int] = {(block, index): need.groups for index, need in enumerate(needs)}
    wants |= {(block, cell): -ceiling for cell, ceiling in ceilings.items()}
    columns = [Column(gain, most, {**takes, **wants})]
    for index, need in enumerate(needs):
        for uuid in need.providers:
            gives: dict[Hashable, int] = {(block, index): -1}
            gives |= {(uuid, name): n for name, n in need.amounts if name != ISOLATION}
            gives |= {
                (block, (uuid, name)): n for name, n in need.amounts if (uuid, name) in ceilings
            }
            columns.append(Column(0, most * need.groups, gives))
    return columns


def _deal(option: Option, values: Iterator[int]) -> list[Mapping[Cell, int]]:
    """What each mover of a block takes, from the values of the block's columns."""
    count = next(values)
    if option.takes is not None:
        return [dict(option.takes)] * count
    dealt: list[Counter[Cell]] = [Counter() for _ in range(count)]
    for need in option.shape.needs:
        units = [uuid for uuid in need.providers for _ in range(next(values))]
        for number, uuid in enumerate(units[: count * need.groups]):
            amounts = {(uuid, name): n for name, n in need.amounts if name != ISOLATION}
            dealt[number // need.groups].update(amounts)
    return list(dealt)
