"""Splits what a request asks of one tree into parts that have no bearing on each other.

Two slots are tied if they could take one class from one provider, if isolate keeps them apart, or
if a trait or a subtree leaves a choice between them. So no order of the groups matters.
"""

import bisect
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.api.models import Amounts
from osc_placement.questions.packing import connected
from osc_placement.questions.shapes import ISOLATION, Cell, Need, Shape
from osc_placement.sources.source import Source

#: The providers that could serve each slot.
Choices = Sequence[Sequence[str]]
#: One way to meet a condition: the providers that are then left to some of the slots.
Narrowing = dict[int, frozenset[str]]

MOST_SHAPES = 1_000
_MOST_SUMS = 1_000


@dataclass(frozen=True)
class Slot:
    """One class of the unnumbered group, or some named groups that ask for the same thing.

    Each of its groups must be served by one provider.
    """

    amounts: Amounts
    #: The providers that meet those conditions that don't depend on the tree.
    able: Set[str]
    is_named: bool = False
    groups: int = 1
    #: The numbers of the request's ``same_subtree`` rules that it is in.
    subtrees: frozenset[int] = frozenset()


class TiedSlots(NamedTuple):
    """Slots that must be served together, by their numbers, and the shapes in which they can be."""

    slots: list[int]
    shapes: Callable[[], Iterator[Shape]]
    #: False where there are too many shapes to give them all.
    is_whole: bool


class Ties:
    """What ties one request's slots. Each set in ``traits`` must supply the unnumbered group."""

    def __init__(
        self, source: Source, slots: Sequence[Slot], traits: Sequence[Set[str]], *, isolate: bool
    ) -> None:
        self._source, self._slots, self._traits = source, slots, traits
        self._isolate = isolate and sum(slot.groups for slot in slots if slot.is_named) > 1
        self._amounts = [self._amounts_of(slot) for slot in slots]
        uses: Counter[str] = Counter()
        for slot, amounts in zip(slots, self._amounts, strict=True):
            uses.update({name: slot.groups for name, _ in amounts})
        #: For each slot, those of its classes that another group asks for too.
        self._repeated = [[name for name, _ in some if uses[name] > 1] for some in self._amounts]
        rules = sorted({rule for slot in slots for rule in slot.subtrees})
        #: For each ``same_subtree`` rule, the numbers of its slots.
        self._subtrees = [[i for i, s in enumerate(slots) if rule in s.subtrees] for rule in rules]
        self._lineage = functools.cache(source.topology.lineage)
        self._sums = functools.cache(self._sums_of)
        self.exist = bool(traits or rules or any(self._repeated))

    def split(self, choices: Choices) -> tuple[Choices, list[TiedSlots]] | None:
        """The choices that the traits and subtrees leave, and the slots that are tied.

        It is None if a trait or a subtree cannot be met. A slot that is tied to no other is one
        group, and any of its choices will do.
        """
        if not self.exist:
            return choices, []
        left, undecided = list(choices), []
        conditions = [functools.partial(self._trait_options, held) for held in self._traits]
        conditions += [functools.partial(self._subtree_options, some) for some in self._subtrees]
        for condition in conditions:
            if not (options := condition(left)):
                return None
            if len(options) == 1:
                left = _narrowed(left, options)
            # An option that narrows nothing meets the condition at no cost.
            elif all(options):
                undecided.append(options)
        if not (undecided or any(self._repeated)):
            return left, []
        return left, list(self._tied_slots(left, undecided))

    def _amounts_of(self, slot: Slot) -> tuple[tuple[str, int], ...]:
        amounts = list(slot.amounts.items())
        if self._isolate and slot.is_named:
            amounts.append((ISOLATION, 1))
        return tuple(amounts)

    def _tied_slots(
        self, choices: Choices, undecided: Sequence[Sequence[Narrowing]]
    ) -> Iterator[TiedSlots]:
        """``undecided`` has the options of each condition that can be met in several ways."""
        # Slots are tied if they have a key in common: a provider's class, or a condition's number.
        keys: list[list[Hashable]] = [
            [*itertools.product(able, names)]
            for able, names in zip(choices, self._repeated, strict=True)
        ]
        for number, options in enumerate(undecided):
            for index in {index for option in options for index in option}:
                keys[index].append(number)
        for slots in connected(keys):
            own = [options for options in undecided if next(iter(options[0])) in slots]
            if own or len(slots) > 1 or self._slots[slots[0]].groups > 1:
                shapes = functools.partial(self._shapes, slots, choices, own)
                yield TiedSlots(slots, shapes, is_whole=math.prod(map(len, own)) <= MOST_SHAPES)

    def _trait_options(self, holders: Set[str], choices: Choices) -> list[Narrowing]:
        """Any slot of the unnumbered group may be the one whose provider has the trait."""
        options = []
        for index, able in enumerate(choices):
            if not self._slots[index].is_named and (found := [p for p in able if p in holders]):
                if len(found) == len(able):
                    return [{}]
                options.append({index: frozenset(found)})
        return options

    def _subtree_options(self, slots: Sequence[int], choices: Choices) -> list[Narrowing]:
        """Any one group's provider may be the one that the others are at or below."""
        below: dict[tuple[int, str], list[str]] = defaultdict(list)
        for index in slots:
            for uuid in choices[index]:
                for ancestor in self._lineage(uuid):
                    below[index, ancestor].append(uuid)
        options = []
        for index in (index for index in slots if self._slots[index].groups == 1):
            for top in choices[index]:
                left = {other: below[other, top] for other in slots} | {index: [top]}
                option = {i: frozenset(s) for i, s in left.items() if len(s) < len(choices[i])}
                if all(left.values()) and option not in options:
                    options.append(option)
        return options

    def _shapes(
        self, slots: Sequence[int], choices: Choices, undecided: Sequence[Sequence[Narrowing]]
    ) -> Iterator[Shape]:
        for options in itertools.islice(itertools.product(*undecided), MOST_SHAPES):
            left = _narrowed(choices, options)
            if all(left[index] for index in slots):
                needs = (Need(self._amounts[i], self._slots[i].groups, (*left[i],)) for i in slots)
                yield Shape(tuple(needs), tuple(self._ceilings(slots, left)))

    def _ceilings(self, slots: Sequence[int], choices: Choices) -> Iterator[tuple[Cell, int]]:
        """Amounts on one provider become one allocation, which must fit as a whole."""
        takers: dict[Cell, list[int]] = defaultdict(list)
        for index in slots:
            for cell in itertools.product(choices[index], self._repeated[index]):
                takers[cell].append(index)
        for (uuid, name), indexes in takers.items():
            if name == ISOLATION:
                yield (uuid, name), 1
            elif refused := self._least_refused(uuid, name, self._sums(name, tuple(indexes))):
                yield (uuid, name), refused - 1

    def _least_refused(self, uuid: str, name: str, sums: Sequence[int]) -> int | None:
        """The smallest of the sums that the provider refuses, or None if it takes them all.

        It takes each part of a sum, so only its room or its max_unit can refuse one. Then it
        refuses every larger sum too, which allows a binary search.
        """

        def refuses(amount: int) -> bool:
            return uuid not in self._source.taking(name, amount)

        if not (sums and refuses(sums[-1])):
            return None
        return sums[bisect.bisect_left(sums, True, hi=len(sums) - 1, key=refuses)]

    def _sums_of(self, name: str, indexes: tuple[int, ...]) -> Sequence[int]:
        """The amounts that several of these slots' groups could take together, in order."""
        slots = [self._slots[index] for index in indexes]
        amounts = [slot.amounts[name] for slot in slots]
        sums = {0}
        if self._isolate:
            sums.update(slot.amounts[name] for slot in slots if slot.is_named)
            slots = [slot for slot in slots if not slot.is_named]
        for slot in slots:
            sums = {
                n + slot.amounts[name] * times for n in sums for times in range(slot.groups + 1)
            }
            if len(sums) > _MOST_SUMS:
                # Too many to list. Every sum is a multiple of the amounts' common divisor.
                total, step = sum(s.amounts[name] * s.groups for s in slots), math.gcd(*amounts)
                return range(max(amounts) + step, total + max(amounts) + 1, step)
        return sorted(total for total in sums if total > max(amounts))


def _narrowed(choices: Choices, options: Sequence[Narrowing]) -> list[Sequence[str]]:
    left = list(choices)
    for index, allowed in (pair for option in options for pair in option.items()):
        left[index] = [uuid for uuid in left[index] if uuid in allowed]
    return left
