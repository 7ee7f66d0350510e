"""Puts claims to the solver, both for counting them and for assigning servers to hosts.

A block is some number of like claims. Its first column counts them. Where a need has a choice of
providers, one more column for each provider counts the groups that it serves, and a row makes
those add up to what the claims need.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from osc_placement.questions import shapes
from osc_placement.questions.shapes import ISOLATION, Cell, Need, Room, Shape
from osc_placement.questions.solver import Column, maximise


class Block(NamedTuple):
    """The solver's answer for one block."""

    shape: Shape
    claims: int
    #: For each need, how many of its groups each of its providers could serve.
    served: Sequence[Sequence[int]]

    @classmethod
    def read(cls, shape: Shape, values: Iterator[int]) -> "Block":
        """It takes as many of the solver's values as ``columns_of`` made columns."""
        claims = next(values)
        if shape.has_choice:
            served = [[next(values) for _ in need.providers] for need in shape.needs]
        else:
            served = [[claims * need.groups] for need in shape.needs]
        return cls(shape, claims, served)

    def taken(self) -> Counter[Cell]:
        """What all of its claims take together."""
        taken: Counter[Cell] = Counter()
        for need, provider, groups in self._shares():
            taken.update({(provider, name): groups * amount for name, amount in need.amounts})
        return taken

    def taken_by_each(self) -> list[Counter[Cell]]:
        """What each of its claims takes. A ceiling holds only if the block is a single claim."""
        claims: list[Counter[Cell]] = [Counter() for _ in range(self.claims)]
        dealt = 0
        for need, provider, groups in self._shares():
            for _ in range(groups):
                claims[dealt % self.claims].update(need.takes_of(provider))
                dealt += 1
        return claims

    def _shares(self) -> Iterator[tuple[Need, str, int]]:
        """The solver may serve more groups than are needed. Those are left out."""
        for need, served in zip(self.shape.needs, self.served, strict=True):
            wanted = self.claims * need.groups
            for provider, offered in zip(need.providers, served, strict=True):
                groups = min(wanted, offered)
                wanted -= groups
                yield need, provider, groups


class Problem:
    """Blocks of claims that compete for the same room."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._shapes: list[Shape] = []
        self._columns: list[Column] = []
        self._limits: dict[Hashable, int] = {}

    def add(self, shape: Shape, most: int, quotas: Mapping[Hashable, int], gain: int = 1) -> None:
        """A block of up to ``most`` claims, each of which is worth ``gain``.

        ``quotas`` are limits on a number of claims. Blocks that name the same one share it.
        """
        cells = shapes.steps_of([shape])
        self._limits.update(quotas)
        self._limits.update({cell: self._room[cell] for cell in cells if cell[1] != ISOLATION})
        claims = Column(gain, most, dict.fromkeys(quotas, 1))
        self._columns += columns_of(len(self._shapes), shape, claims, self._room)
        self._shapes.append(shape)

    def solve(self) -> tuple[list[Block], bool]:
        """The blocks in the order in which they were added, and whether no answer gains more."""
        if not self._columns:
            return [], True
        solution = maximise(self._columns, self._limits)
        values = iter(solution.counts)
        return [Block.read(shape, values) for shape in self._shapes], solution.exact


def block_sizes(shape: Shape, most: int, room: Room) -> list[int]:
    """The blocks that are needed for up to ``most`` claims."""
    most = shapes.bound(shape, most, room)
    if shape.ceilings:
        # A ceiling holds for one claim, so each claim needs a block of its own.
        return [1] * most
    return [most] if most else []


def columns_of(block: Hashable, shape: Shape, claims: Column, room: Room) -> list[Column]:
    """The columns of one block. ``claims`` counts its claims, with what else each takes."""
    takes = dict(claims.takes)
    if not shape.has_choice:
        takes.update(shape.takes_without_choice().items())
        return [claims._replace(takes=takes)]
    steps = shapes.steps_of([shape])
    for cell, ceiling in shape.ceilings:
        # Each claim brings this much allowance, which the providers' columns use up.
        takes["ceiling", block, cell] = -(ceiling // steps[cell] * steps[cell])
    for index, need in enumerate(shape.needs):
        takes["need", block, index] = need.groups
    return [claims._replace(takes=takes), *_provider_columns(block, shape, claims.most, room)]


def _provider_columns(block: Hashable, shape: Shape, most: int, room: Room) -> Iterator[Column]:
    ceilings, highest = dict(shape.ceilings), shapes.limits_of(shape, most, room)
    for index, need in enumerate(shape.needs):
        for provider in need.providers:
            takes: dict[Hashable, int] = {("need", block, index): -1}
            takes.update(need.takes_of(provider).items())
            for name, amount in need.amounts:
                if (provider, name) in ceilings:
                    takes["ceiling", block, (provider, name)] = amount
            yield Column(0, min(most * need.groups, need.units(provider, highest)), takes)
