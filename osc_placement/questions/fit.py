"""How many more of a request can be placed."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.api import Provider, Request
from osc_placement.questions.constraints import Judge, Rule
from osc_placement.questions.matching import Matcher, Way, service_may_find_fewer
from osc_placement.questions.packing import Pattern, pack
from osc_placement.sources.source import Source

#: The slots that a claim must fill from pools, each with the pools that it may use.
Draw = tuple[tuple[int, tuple[str, ...]], ...]
Choices = Sequence[Sequence[str]]

_MOST_WAYS = 2000


class HostFit(NamedTuple):
    """How many of the claims one host takes."""

    provider: Provider
    fits: int


@dataclass(frozen=True)
class Fit:
    """A number of claims that fit together, and where."""

    fits: int
    #: Whether that is proven to be the most.
    exact: bool
    limited_by: tuple[str, ...]
    hosts: tuple[HostFit, ...] = ()
    service_may_find_fewer: bool = False


def fit(source: Source, request: Request) -> Fit:
    topology = source.topology
    source.read_conditions(request)
    source.read_links(topology.pools & source.suppliers(request))
    matcher = Matcher(source, request)
    choices = {
        root: matcher.choices(root) or [] for root in filter(matcher.matches, topology.trees)
    }
    suppliers = {uuid for found in choices.values() for able in found for uuid in able}
    probe = next(amount for slot in matcher.slots for amount in slot.amounts.items())
    summaries = source.read_summaries(sorted(suppliers), probe)
    room: Counter[Hashable] = Counter(
        {
            (uuid, name): use.free
            for uuid, s in summaries.items()
            for name, use in s.resources.items()
        }
    )
    packer = _Packer(matcher, topology.pools, room)
    counts = packer.pack(choices)
    if not counts:
        return Fit(0, packer.exact, _obstacles(Judge(source, request)))
    hosts = [HostFit(topology[root], count) for root, count in counts.items()]
    hosts.sort(key=lambda host: (-host.fits, host.provider.name))
    limits, doubt = (
        packer.exhausted_classes(choices, counts),
        service_may_find_fewer(source, request),
    )
    return Fit(counts.total(), packer.exact, tuple(limits), tuple(hosts), doubt)


def _obstacles(judge: Judge) -> tuple[str, ...]:
    conflict = judge.smallest_conflict(judge.constraints, judge.topology.hosts)
    names = (c.names[0] if c.kind is Rule.RESOURCE else c.label for c in conflict)
    return tuple(dict.fromkeys(names))


class _Packer:
    """Counts the claims that fit. Only trees that pools couple go into one joint search."""

    def __init__(self, matcher: Matcher, pools: Set[str], room: Counter[Hashable]) -> None:
        self._matcher, self._slots, self._pools, self._room = matcher, matcher.slots, pools, room
        self.exact = True
        self._counts: Counter[str] = Counter()
        #: How many claims each tree could take, were the pools of a draw endless.
        self._demands: dict[Draw, dict[str, int]] = defaultdict(dict)
        #: Ways of trees whose choice of pool can't be told apart from their other choices.
        self._coupled: list[tuple[str, Pattern]] = []
        self._solved: dict[Hashable, int] = {}
        self._pool_use: Counter[Hashable] = Counter()

    def pack(self, choices: Mapping[str, Choices]) -> Counter[str]:
        for root, found in choices.items():
            self._add_tree(root, found)
        patterns: list[tuple[Hashable, Pattern]] = list(self._coupled)
        room = self._room.copy()
        for draw, demands in self._demands.items():
            room[draw] = sum(demands.values())
            slots = [index for index, _ in draw]
            for pools in itertools.product(*(pools for _, pools in draw)):
                patterns.append((draw, {draw: 1, **self._pattern(slots, pools)}))
        packing = pack([pattern for _, pattern in patterns], room)
        self.exact &= packing.exact
        won: Counter[Hashable] = Counter()
        for (owner, pattern), count in zip(patterns, packing.counts, strict=True):
            won[owner] += count
            self._pool_use.update({cell: amount * count for cell, amount in pattern.items()})
        self._counts.update({root: won[root] for root, _ in self._coupled})
        for draw, demands in self._demands.items():
            # A pool stands for itself only where no host could take the same claims.
            hosts = {root: most for root, most in demands.items() if root not in self._pools}
            self._counts.update(_spread(won[draw], hosts, demands))
        return +self._counts

    def _add_tree(self, root: str, choices: Choices) -> None:
        tied: list[int] = []
        most = math.inf
        if self._matcher.entangled:
            ways = list(itertools.islice(self._matcher.ways(choices), _MOST_WAYS + 1))
            self.exact &= len(ways) <= _MOST_WAYS
            choices = [sorted(set(picks)) for picks in zip(*ways, strict=True)]
            tied = [i for i in self._matcher.entangled if not self._is_free(i, ways, choices[i])]
            if any(uuid in self._pools for index in tied for uuid in choices[index]):
                everything = range(len(self._slots))
                self._coupled += [(root, self._pattern(everything, way)) for way in ways]
                return
            if any(self._slots[index].amounts for index in tied):
                most = self._most_of({tuple(way[i] for i in tied): None for way in ways}, tied)
        own: dict[int, int] = {}
        pools: dict[int, tuple[str, ...]] = {}
        for index, able in enumerate(choices):
            if index not in tied and self._slots[index].amounts:
                own[index] = sum(self._units(index, p) for p in able if p not in self._pools)
                pools[index] = tuple(sorted(p for p in able if p in self._pools))
                most = min(most, own[index] + sum(self._units(index, p) for p in pools[index]))
        # Its own providers go first. Each time that one slot runs out, claims draw on more pools.
        steps = sorted({0, int(most), *(units for units in own.values() if units < most)})
        for done, upto in itertools.pairwise(steps):
            if draw := tuple((index, pools[index]) for index in own if own[index] <= done):
                self._demands[draw][root] = upto - done
            else:
                self._counts[root] += upto - done

    def _is_free(self, index: int, ways: Sequence[Way], picks: Sequence[str]) -> bool:
        """Whether each of the slot's providers goes with every choice for the other slots."""
        if self._matcher.repeated_classes & set(self._slots[index].amounts):
            return False
        others = {way[:index] + way[index + 1 :] for way in ways}
        return len(others) * len(picks) == len(ways)

    def _most_of(self, ways: Iterable[Way], slots: Sequence[int]) -> int:
        """For one tree's own providers. Trees that look alike are solved once."""
        numbers: dict[Hashable, int] = {}
        patterns: list[Pattern] = [
            {numbers.setdefault(cell, len(numbers)): amount for cell, amount in pattern.items()}
            for pattern in (self._pattern(slots, way) for way in ways)
        ]
        room = tuple(self._room[cell] for cell in numbers)
        key = (room, *(tuple(pattern.items()) for pattern in patterns))
        if key not in self._solved:
            packing = pack(patterns, dict(enumerate(room)))
            self.exact &= packing.exact
            self._solved[key] = sum(packing.counts)
        return self._solved[key]

    def _pattern(self, slots: Iterable[int], picks: Sequence[str]) -> Counter[Hashable]:
        pattern: Counter[Hashable] = Counter()
        for index, uuid in zip(slots, picks, strict=True):
            pattern.update({(uuid, name): n for name, n in self._slots[index].amounts.items()})
        return pattern

    def _units(self, index: int, uuid: str) -> int:
        return min(self._room[uuid, name] // n for name, n in self._slots[index].amounts.items())

    def exhausted_classes(self, choices: Mapping[str, Choices], counts: Counter[str]) -> list[str]:
        """The classes of which more would let more claims fit, the most widespread first."""
        stops = Counter(self._stop(choices[root], counts[root]) for root in choices)
        ranking: Counter[str] = Counter()
        for classes, trees in stops.items():
            # Where a tree is short of two classes, one that suffices elsewhere tells more.
            if not any(other and other < classes for other in stops):
                ranking.update(dict.fromkeys(sorted(classes), trees))
        return [name for name, _ in ranking.most_common()]

    def _stop(self, choices: Choices, placed: int) -> frozenset[str]:
        """The classes that keep a tree from one more claim."""
        short = set()
        for slot, able in zip(self._slots, choices, strict=True):
            for name, amount in slot.amounts.items():
                own = sum(self._room[p, name] // amount for p in able if p not in self._pools)
                shared = [
                    self._room[p, name] - self._pool_use[p, name] for p in able if p in self._pools
                ]
                if own <= placed and all(free < amount for free in shared):
                    short.add(name)
        if not short:
            # Nothing has run out by itself, so it is the slots that must be served together.
            tied = [self._slots[index] for index in self._matcher.entangled]
            short = {name for slot in tied or self._slots for name in slot.amounts}
        return frozenset(short)


def _spread(
    total: int, preferred: Mapping[str, int], everyone: Mapping[str, int]
) -> dict[str, int]:
    """Share ``total`` out as evenly as each one's most allows, among ``preferred`` if it can."""
    takers = preferred if sum(preferred.values()) >= total else everyone
    shares = {}
    for done, (root, most) in enumerate(sorted(takers.items(), key=lambda pair: pair[1])):
        shares[root] = min(most, -(-total // (len(takers) - done)))
        total -= shares[root]
    return shares
