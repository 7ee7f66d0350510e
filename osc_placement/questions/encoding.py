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
        block, steps = len(self._shapes), shapes.steps_of([shape])
        self._shapes.append(shape)
        self._limits.update(quotas)
        self._limits.update({cell: self._room[cell] for cell in steps if cell[1] != ISOLATION})

        takes: dict[Hashable, int] = dict.fromkeys(quotas, 1)
        if not shape.has_choice:
            takes.update(shape.takes_without_choice().items())
            self._columns.append(Column(gain, most, takes))
            return
        for cell, ceiling in shape.ceilings:
            # Each claim brings this much allowance, which the providers' columns use up.
            takes["ceiling", block, cell] = -(ceiling // steps[cell] * steps[cell])
        for index, need in enumerate(shape.needs):
            takes["need", block, index] = need.groups
        self._columns.append(Column(gain, most, takes))
        self._columns += self._provider_columns(block, shape, most)

    def solve(self) -> tuple[list[Block], bool]:
        """The blocks in the order in which they were added, and whether no answer gains more."""
        if not self._columns:
            return [], True
        solution = maximise(self._columns, self._limits)
        values, blocks = iter(solution.counts), []
        for shape in self._shapes:
            claims = next(values)
            if shape.has_choice:
                served = [[next(values) for _ in need.providers] for need in shape.needs]
            else:
                served = [[claims * need.groups] for need in shape.needs]
            blocks.append(Block(shape, claims, served))
        return blocks, solution.exact

    def _provider_columns(self, block: int, shape: Shape, most: int) -> Iterator[Column]:
        ceilings, highest = dict(shape.ceilings), shapes.limits_of(shape, most, self._room)
        for index, need in enumerate(shape.needs):
            for provider in need.providers:
                takes: dict[Hashable, int] = {("need", block, index): -1}
                takes.update(need.takes_of(provider).items())
                for name, amount in need.amounts:
                    if (provider, name) in ceilings:
                        takes["ceiling", block, (provider, name)] = amount
                yield Column(0, min(most * need.groups, need.units(provider, highest)), takes)
