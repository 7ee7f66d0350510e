"""Counts the claims of one request that fit on many trees at once.

Trees compete only for pools. So each tree is counted by itself, as if the pools were endless, and
then the pools are shared out among the trees that draw on them.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from osc_placement.questions.packing import Batch, pack
from osc_placement.questions.shapes import ENDLESS, Cell, Need, Shape
from osc_placement.questions.ties import MOST_SHAPES, Choices, Slot, TiedSlots

Shapes = tuple[Shape, ...]


class _TiedRoom(NamedTuple):
    """How many claims some tied slots of one tree have room for."""

    slots: list[int]
    claims: int


class _Draw(NamedTuple):
    """An untied slot of one tree, which takes from pools once its own providers are full."""

    own_claims: int
    of_pools: Need


class Cap(NamedTuple):
    """The most claims that one tree may take, whatever its room, and the rules that say so."""

    most: int
    rules: frozenset[str]
    #: Those of the rules that only count the same room more finely. In a tie the class is blamed.
    finer_rules: frozenset[str] = frozenset()


class ClaimCounter:
    """Counts for one request, whose ``slots`` these are. ``exact`` is known after ``count``."""

    def __init__(
        self,
        slots: Sequence[Slot],
        pools: Set[str],
        room: Counter[Cell],
        caps: Mapping[str, Cap] | None = None,
    ) -> None:
        """``caps`` is by root."""
        self._slots, self._pools, self._room = slots, pools, room
        self._caps = caps or {}
        #: The trees whose caps are lower than their room.
        self._below_their_room: set[str] = set()
        self.exact = True
        self._counts: Counter[str] = Counter()
        #: By what a claim needs of pools: how many claims each tree takes if pools are endless.
        self._batches: dict[Shapes, dict[str, int]] = defaultdict(dict)
        self._trees: dict[str, tuple[Choices, list[_TiedRoom]]] = {}
        self._pool_use: Counter[Cell] = Counter()
        self._most_of = functools.cache(self._pack_alone)

    def count(self, served: Mapping[str, tuple[Choices, Sequence[TiedSlots]]]) -> Counter[str]:
        """How many claims each tree takes, by its root."""
        for root, (choices, parts) in served.items():
            self._add_tree(root, choices, parts)
        wanted = [Batch(shapes, sum(trees.values())) for shapes, trees in self._batches.items()]
        granted, self._pool_use, exact = pack(wanted, self._room)
        self.exact &= exact
        for total, trees in zip(granted, self._batches.values(), strict=True):
            # A pool stands for itself only where no host could take the same claims.
            hosts = {root: most for root, most in trees.items() if root not in self._pools}
            self._counts.update(_share_out(total, hosts if sum(hosts.values()) >= total else trees))
        return +self._counts

    def exhausted_classes(self, counts: Counter[str]) -> list[str]:
        """The classes and rules that keep more claims from fitting, the most widespread first."""
        stops = Counter(self._stop_of(root, counts[root]) for root in self._trees)
        ranking: Counter[str] = Counter()
        for classes, trees in stops.items():
            # If other trees lack only some of these classes, those classes tell more.
            if not any(other and other < classes for other in stops):
                ranking.update(dict.fromkeys(sorted(classes), trees))
        return [name for name, _ in ranking.most_common()]

    def binding_rules(self, counts: Counter[str]) -> set[str]:
        """The rules that keep some tree from claims that it has room for."""
        caps = ((self._caps[root], counts[root]) for root in self._below_their_room)
        return {rule for cap, placed in caps if placed == cap.most for rule in cap.rules}

    def _add_tree(self, root: str, choices: Choices, parts: Sequence[TiedSlots]) -> None:
        rooms, parts_on_pools = self._count_tied(choices, parts)
        self._trees[root] = choices, rooms
        draws = self._draws(choices, parts)
        most = min([ENDLESS, *(room.claims for room in rooms), *map(self._most_claims, draws)])
        if (cap := self._caps.get(root)) and cap.most < most:
            most = cap.most
            self._below_their_room.add(root)

        # Its own providers go first. Each time that one slot runs out, claims draw on more pools.
        steps = sorted({0, most, *(draw.own_claims for draw in draws if draw.own_claims < most)})
        for done, upto in itertools.pairwise(steps):
            drawn = Shape(tuple(draw.of_pools for draw in draws if draw.own_claims <= done))
            if drawn.needs or parts_on_pools:
                self._batches[self._joined([*parts_on_pools, (drawn,)])][root] = upto - done
            else:
                self._counts[root] += upto - done

    def _count_tied(
        self, choices: Choices, parts: Sequence[TiedSlots]
    ) -> tuple[list[_TiedRoom], list[Shapes]]:
        """The room for each part, and the shapes of those parts that may use a pool."""
        rooms, on_pools = [], []
        for part in parts:
            if not any(self._slots[index].amounts for index in part.slots):
                continue
            shapes = tuple(part.shapes())
            self.exact &= part.is_whole
            rooms.append(_TiedRoom(part.slots, self._most_of(shapes)))
            if any(uuid in self._pools for index in part.slots for uuid in choices[index]):
                on_pools.append(shapes)
        return rooms, on_pools

    def _draws(self, choices: Choices, parts: Sequence[TiedSlots]) -> list[_Draw]:
        tied, draws = {index for part in parts for index in part.slots}, []
        for index, (slot, able) in enumerate(zip(self._slots, choices, strict=True)):
            if index not in tied and slot.amounts:
                pools = tuple(sorted(uuid for uuid in able if uuid in self._pools))
                need = Need(tuple(slot.amounts.items()), 1, pools)
                own = sum(need.units(uuid, self._room) for uuid in able if uuid not in pools)
                draws.append(_Draw(own, need))
        return draws

    def _most_claims(self, draw: _Draw) -> int:
        need = draw.of_pools
        return draw.own_claims + sum(need.units(pool, self._room) for pool in need.providers)

    def _pack_alone(self, shapes: Shapes) -> int:
        found = pack([Batch(shapes)], self._room)
        self.exact &= found.exact
        return found.counts[0]

    def _joined(self, parts: Sequence[Shapes]) -> Shapes:
        """The shapes of a claim that serves all these parts."""
        picks = list(itertools.islice(itertools.product(*parts), MOST_SHAPES + 1))
        self.exact &= len(picks) <= MOST_SHAPES
        return tuple(
            Shape(sum((s.needs for s in pick), ()), sum((s.ceilings for s in pick), ()))
            for pick in picks
        )

    def _stop_of(self, root: str, placed: int) -> frozenset[str]:
        """The classes and the rules that keep a tree from one more claim."""
        choices, rooms = self._trees[root]
        lacking = set()
        for slot, able in zip(self._slots, choices, strict=True):
            lacking |= {
                name for name in slot.amounts if self._has_run_out(slot, name, able, placed)
            }
        for room in rooms:
            classes = {name for index in room.slots for name in self._slots[index].amounts}
            # Where no class has run out by itself, it is the slots that must be served together.
            if room.claims <= placed and lacking.isdisjoint(classes):
                lacking |= classes
        if (cap := self._caps.get(root)) and placed == cap.most:
            is_a_tie = bool(lacking) and root not in self._below_their_room
            lacking |= cap.rules - cap.finer_rules if is_a_tie else cap.rules
        if lacking:
            return frozenset(lacking)
        tied = [self._slots[index] for room in rooms for index in room.slots]
        return frozenset(name for slot in tied or self._slots for name in slot.amounts)

    def _has_run_out(self, slot: Slot, name: str, able: Sequence[str], placed: int) -> bool:
        amount, own_units = slot.amounts[name], 0
        for uuid in able:
            if uuid not in self._pools:
                own_units += self._room[uuid, name] // amount
            elif self._room[uuid, name] - self._pool_use[uuid, name] >= amount:
                return False
        return own_units // slot.groups <= placed


def _share_out(total: int, most_of_each: Mapping[str, int]) -> dict[str, int]:
    """Share ``total`` out as evenly as each one's limit allows."""
    shares = {}
    for done, (root, most) in enumerate(sorted(most_of_each.items(), key=lambda pair: pair[1])):
        takers_left = len(most_of_each) - done
        shares[root] = min(most, (total + takers_left - 1) // takers_left)
        total -= shares[root]
    return shares
