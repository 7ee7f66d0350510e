"""A claim in numbers, and how many claims of one shape fit, by a greedy answer and by a bound.

Like groups are one need with a count, so N claims are judged as one large one: each need N times
over, with each ceiling N times as high. ``is_countable`` tells where that is exact.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

#: A provider and a class.
Cell = tuple[str, str]
#: What is free. Its values are read with ``[]``, so it may be a Counter.
Room = Mapping[Cell, int]

#: A class that stands for the policy isolate: each named group takes 1, and each ceiling is 1.
ISOLATION = ""
ENDLESS = 2**200


class Need(NamedTuple):
    """Some like groups, each of which takes these amounts from one of these providers."""

    amounts: tuple[tuple[str, int], ...]
    groups: int
    providers: tuple[str, ...]

    def units(self, provider: str, room: Room) -> int:
        """How many such groups the provider has room for."""
        return min((room[provider, name] // n for name, n in self.amounts), default=ENDLESS)

    def takes_of(self, provider: str) -> dict[Cell, int]:
        """What one such group takes of the provider's inventories."""
        return {(provider, name): amount for name, amount in self.amounts if name != ISOLATION}


class Shape(NamedTuple):
    """One claim's needs, and the most that one claim may take from certain cells."""

    needs: tuple[Need, ...]
    ceilings: tuple[tuple[Cell, int], ...] = ()

    @property
    def has_choice(self) -> bool:
        """Whether a claim could be spread over the providers in more than one way, or in none."""
        return bool(self.ceilings) or any(len(need.providers) != 1 for need in self.needs)

    def takes_without_choice(self) -> dict[Cell, int]:
        """What one claim takes, where the shape leaves no choice."""
        takes: dict[Cell, int] = {}
        for need in self.needs:
            for cell, amount in need.takes_of(need.providers[0]).items():
                takes[cell] = takes.get(cell, 0) + amount * need.groups
        return takes

    def totals(self) -> Counter[str]:
        """What one claim takes of each class."""
        totals: Counter[str] = Counter()
        for need in self.needs:
            for name, amount in need.amounts:
                totals[name] += amount * need.groups
        return totals


def steps_of(shapes: Iterable[Shape]) -> dict[Cell, int]:
    """Each cell that the shapes can take from, with the step in which they do."""
    steps: dict[Cell, int] = {}
    for need in (need for shape in shapes for need in shape.needs):
        for provider, (name, amount) in itertools.product(need.providers, need.amounts):
            steps[provider, name] = math.gcd(amount, steps.get((provider, name), 0))
    return steps


def limits_of(shape: Shape, claims: int, room: Room) -> dict[Cell, int]:
    """The most that so many claims can take from each cell."""
    ceilings = dict(shape.ceilings)
    return {
        cell: min(
            ENDLESS if cell[1] == ISOLATION else room[cell] // step * step,
            ceilings.get(cell, ENDLESS) // step * step * claims,
        )
        for cell, step in steps_of([shape]).items()
    }


def fill(shape: Shape, claims: int, room: Room) -> Counter[Cell] | None:
    """What this many claims take, each from the first provider with room. None if that fails."""
    left = limits_of(shape, claims, room)
    taken: Counter[Cell] = Counter()
    for need in sorted(shape.needs, key=_fewest_choices_first):
        wanted = need.groups * claims
        for provider in need.providers:
            if not (placed := min(wanted, need.units(provider, left))):
                continue
            wanted -= placed
            for name, amount in need.amounts:
                left[provider, name] -= placed * amount
                taken[provider, name] += placed * amount
        if wanted:
            return None
    return taken


def _fewest_choices_first(need: Need) -> tuple[int, int]:
    return len(need.providers), -sum(amount for _, amount in need.amounts)


def bound(shape: Shape, most: int, room: Room) -> int:
    """An upper bound on the claims that fit: each class, and each need, must have room."""
    totals = shape.totals()

    def has_room(claims: int) -> bool:
        limits = limits_of(shape, claims, room)
        offered = sums_by_class(limits)
        if any(offered[name] < claims * total for name, total in totals.items()):
            return False
        return all(
            sum(need.units(provider, limits) for provider in need.providers) >= claims * need.groups
            for need in shape.needs
        )

    offered = sums_by_class(limits_of(shape, most, room))
    return _highest(min([most, *(offered[name] // n for name, n in totals.items())]), has_room)


def greedy(shape: Shape, most: int, room: Room) -> tuple[int, Counter[Cell]]:
    """A number of claims that fit, and what they take."""
    claims = _highest(bound(shape, most, room), lambda count: fill(shape, count, room) is not None)
    return claims, fill(shape, claims, room) or Counter()


def sums_by_class(room: Room) -> Counter[str]:
    sums: Counter[str] = Counter()
    for (_, name), amount in room.items():
        sums[name] += amount
    return sums


def _highest(most: int, holds: Callable[[int], bool]) -> int:
    """A binary search. The answer is 0, or a number for which ``holds`` was seen to be true."""
    low, high = 0, most
    # The highest number usually holds, so it is tried first.
    trial = most
    while low < high:
        if holds(trial):
            low = trial
        else:
            high = trial - 1
        trial = (low + high + 1) // 2
    return low


def is_countable(shape: Shape, room: Room) -> bool:
    """Whether room for one claim of N times the size is sure to be room for N separate claims.

    That is so if each ceiling only limits a number of groups, and the sets of groups under a
    provider's ceilings do not cross. The problem is then a network flow, which always splits.
    """
    counted: dict[str, list[set[int]]] = defaultdict(list)
    for (provider, name), ceiling in shape.ceilings:
        if name == ISOLATION or ceiling < room[provider, name]:
            takers = {
                index: amount
                for index, need in enumerate(shape.needs)
                if provider in need.providers and (amount := dict(need.amounts).get(name))
            }
            if len(set(takers.values())) > 1:
                return False
            counted[provider].append(set(takers))
    pairs = (pair for sets in counted.values() for pair in itertools.combinations(sets, 2))
    return all(one <= other or other <= one or one.isdisjoint(other) for one, other in pairs)
