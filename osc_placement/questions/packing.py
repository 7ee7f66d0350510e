"""The most claims that fit together: a greedy answer or, where that misses its bound, HiGHS's."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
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
    return bool(found.counts[0]) or (False if found.exact else None)


def connected(items: Sequence[Iterable[Hashable]]) -> Iterator[list[int]]:
    """The items' numbers, in sets that have no key in common. Each item is read twice."""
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
    plain, is_whole = [], True
    for batch in batches:
        ways = [_ways(shape, batch.most, room) for shape in batch.shapes]
        plain.append(batch._replace(shapes=tuple(way for some, _ in ways for way in some)))
        is_whole &= all(whole for _, whole in ways)
    found, most = _greedy(plain, room), _bound(batches, room)
    if sum(found.counts) < most:
        solved = _solve(plain, room)
        found = max(found, solved, key=lambda packing: sum(packing.counts))
        return found._replace(exact=(solved.exact and is_whole) or sum(found.counts) == most)
    return found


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


def _bound(batches: Sequence[Batch], room: Room) -> int:
    apart = sum(min(d.most, sum(shapes.bound(s, d.most, room) for s in d.shapes)) for d in batches)
    every = [shape for batch in batches for shape in batch.shapes]
    usable = {cell: room[cell] // step * step for cell, step in _cells(every).items()}
    totals = [shape.totals() for shape in every]
    for name, offered in shapes.sums_by_class(usable).items():
        if least := min(total[name] for total in totals):
            apart = min(apart, offered // least)
    return apart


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
    """Shapes that can be counted, and whether they cover all that this one allows."""
    if most == 1 or shapes.is_countable(shape, room):
        return [shape], True
    needs = shape.needs
    if math.prod(math.comb(len(n.providers) + n.groups - 1, n.groups) for n in needs) > _MOST_WAYS:
        return list(itertools.islice(_one_after_another(shape, room), _MOST_WAYS)), False
    spreads = (itertools.combinations_with_replacement(n.providers, n.groups) for n in needs)
    ways = []
    for picks in itertools.product(*spreads):
        pairs = zip(needs, picks, strict=True)
        fixed = tuple(Need(need.amounts, 1, (uuid,)) for need, some in pairs for uuid in some)
        taken: Counter[Cell] = Counter()
        for need in fixed:
            taken.update({(need.providers[0], name): amount for name, amount in need.amounts})
        if all(taken[cell] <= ceiling for cell, ceiling in shape.ceilings):
            ways.append(_taking(taken))
    return list(dict.fromkeys(ways)), True


def _one_after_another(shape: Shape, room: Room) -> Iterator[Shape]:
    """A way that fits, on the roomiest providers, each time that the last one is used up."""
    left = Counter({cell: room[cell] for cell in _cells([shape])})

    def roomiest_first(need: Need) -> Need:
        limits = shapes.limits_of(Shape((need,)), 1, left)
        order = sorted(need.providers, key=lambda provider: -need.units(provider, limits))
        return need._replace(providers=tuple(order))

    while True:
        one = Batch((shape._replace(needs=tuple(map(roomiest_first, shape.needs))),), 1)
        if not (found := _pack_together([one], left)).counts[0]:
            return
        yield (way := _taking(found.taken))
        left.subtract(shapes.greedy(way, ENDLESS, left)[1])


def _taking(taken: Counter[Cell]) -> Shape:
    """The shape that takes just this."""
    cells = sorted((cell, amount) for cell, amount in taken.items() if amount)
    return Shape(tuple(Need(((k, n),), 1, (uuid,)) for (uuid, k), n in cells if k != ISOLATION))
