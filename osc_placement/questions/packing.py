"""The most claims that fit together.

A greedy answer is compared with an upper bound. If the two are equal, the answer is proved to be
the best. Only otherwise is the solver asked.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from osc_placement.questions import shapes
from osc_placement.questions.encoding import Problem
from osc_placement.questions.shapes import ENDLESS, ISOLATION, Cell, Need, Room, Shape

_MOST_WAYS = 2_000


class Batch(NamedTuple):
    """Up to ``most`` claims, each of any of these shapes."""

    shapes: tuple[Shape, ...]
    most: int = ENDLESS


class Packing(NamedTuple):
    """How many claims of each batch fit, what they take, and whether no more can."""

    counts: list[int]
    taken: Counter[Cell]
    exact: bool


def pack(batches: Sequence[Batch], room: Room) -> Packing:
    counts, exact = [0] * len(batches), True
    taken: Counter[Cell] = Counter()
    for indexes in connected([_cells(batch.shapes) for batch in batches]):
        found = _pack_together([batches[index] for index in indexes], room)
        exact &= found.exact
        taken.update(found.taken)
        for index, count in zip(indexes, found.counts, strict=True):
            counts[index] = count
    return Packing(counts, taken, exact)


def fits_once(shape: Shape) -> bool | None:
    """Whether one claim can keep to its ceilings. None if the search gave up."""
    endless: Room = defaultdict(lambda: ENDLESS)
    if shapes.fill(shape, 1, endless) is not None:
        return True
    found = _pack_together([Batch((shape,), 1)], endless)
    if found.counts[0]:
        return True
    return False if found.exact else None


def connected(items: Sequence[Collection[Hashable]]) -> Iterator[list[int]]:
    """Each item is a collection of keys. Items that are linked by common keys form one part.

    It yields the numbers of each part's items.
    """
    users = defaultdict(list)
    for index, keys in enumerate(items):
        for key in keys:
            users[key].append(index)
    seen: set[int] = set()
    for start in range(len(items)):
        if start not in seen:
            seen.add(start)
            part = [start]
            for index in part:
                neighbours = {other for key in items[index] for other in users.pop(key, ())}
                part += neighbours - seen
                seen |= neighbours
            yield sorted(part)


def _cells(some: Iterable[Shape]) -> dict[Cell, int]:
    return {cell: step for cell, step in shapes.steps_of(some).items() if cell[1] != ISOLATION}


def _pack_together(batches: Sequence[Batch], room: Room) -> Packing:
    countable, has_every_way = [], True
    for batch in batches:
        all_ways: list[Shape] = []
        for shape in batch.shapes:
            ways, are_all = _ways(shape, batch.most, room)
            all_ways += ways
            has_every_way &= are_all
        countable.append(Batch(tuple(all_ways), batch.most))

    greedy, bound = _greedy(countable, room), _upper_bound(batches, room)
    if sum(greedy.counts) >= bound:
        return greedy
    solved = _solve(countable, room)
    best = max(greedy, solved, key=lambda packing: sum(packing.counts))
    return best._replace(exact=(solved.exact and has_every_way) or sum(best.counts) == bound)


def _greedy(batches: Sequence[Batch], room: Room) -> Packing:
    left = Counter({cell: room[cell] for batch in batches for cell in _cells(batch.shapes)})
    found = Packing([0] * len(batches), Counter(), exact=True)
    for index, batch in enumerate(batches):
        for shape in batch.shapes:
            claims, taken = shapes.greedy(shape, batch.most - found.counts[index], left)
            found.counts[index] += claims
            found.taken.update(taken)
            left.subtract(taken)
    return found


def _upper_bound(batches: Sequence[Batch], room: Room) -> int:
    """No more fit than if each shape had the room to itself, or than any one class allows."""
    bound = 0
    for batch in batches:
        by_themselves = sum(shapes.bound(shape, batch.most, room) for shape in batch.shapes)
        bound += min(batch.most, by_themselves)
    every = [shape for batch in batches for shape in batch.shapes]
    usable = {cell: room[cell] // step * step for cell, step in _cells(every).items()}
    totals = [shape.totals() for shape in every]
    for name, offered in shapes.sums_by_class(usable).items():
        if least := min(total[name] for total in totals):
            bound = min(bound, offered // least)
    return bound


def _solve(batches: Sequence[Batch], room: Room) -> Packing:
    problem, owners = Problem(room), []
    for index, batch in enumerate(batches):
        for shape in batch.shapes:
            problem.add(shape, shapes.bound(shape, batch.most, room), quotas={index: batch.most})
            owners.append(index)
    blocks, exact = problem.solve()
    found = Packing([0] * len(batches), Counter(), exact)
    for index, block in zip(owners, blocks, strict=True):
        found.counts[index] += block.claims
        found.taken.update(block.taken())
    return found


def _ways(shape: Shape, most: int, room: Room) -> tuple[list[Shape], bool]:
    """Shapes that can be counted, and whether they cover all that this one allows.

    A shape that cannot be counted is replaced by one for each way to pick its providers.
    """
    if most == 1 or shapes.is_countable(shape, room):
        return [shape], True
    needs = shape.needs
    if math.prod(math.comb(len(n.providers) + n.groups - 1, n.groups) for n in needs) > _MOST_WAYS:
        return list(itertools.islice(_one_after_another(shape, room), _MOST_WAYS)), False
    spreads = (itertools.combinations_with_replacement(n.providers, n.groups) for n in needs)
    ways = []
    for picks in itertools.product(*spreads):
        taken: Counter[Cell] = Counter()
        for need, providers in zip(needs, picks, strict=True):
            for uuid in providers:
                taken.update({(uuid, name): amount for name, amount in need.amounts})
        if all(taken[cell] <= ceiling for cell, ceiling in shape.ceilings):
            ways.append(_taking(taken))
    return list(dict.fromkeys(ways)), True


def _one_after_another(shape: Shape, room: Room) -> Iterator[Shape]:
    """Finds a way that fits on the roomiest providers, uses it up, and then finds the next."""
    left = Counter({cell: room[cell] for cell in _cells([shape])})

    def roomiest_first(need: Need) -> Need:
        limits = shapes.limits_of(Shape((need,)), 1, left)
        order = sorted(need.providers, key=lambda provider: -need.units(provider, limits))
        return need._replace(providers=tuple(order))

    while True:
        reordered = shape._replace(needs=tuple(map(roomiest_first, shape.needs)))
        found = _pack_together([Batch((reordered,), most=1)], left)
        if not found.counts[0]:
            return
        way = _taking(found.taken)
        yield way
        _, taken = shapes.greedy(way, ENDLESS, left)
        left.subtract(taken)


def _taking(taken: Counter[Cell]) -> Shape:
    """The shape that takes just this."""
    needs = [
        Need(amounts=((name, amount),), groups=1, providers=(uuid,))
        for (uuid, name), amount in sorted(taken.items())
        if amount and name != ISOLATION
    ]
    return Shape(tuple(needs))
