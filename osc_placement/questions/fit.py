"""How many more of a request can be placed."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from osc_placement.api import Provider, Request
from osc_placement.model.phrases import Phrase, Words
from osc_placement.questions.constraints import ConstraintKind, Judge
from osc_placement.questions.explosion import explosion
from osc_placement.questions.matching import Matcher, service_may_find_fewer
from osc_placement.questions.packing import Batch, pack
from osc_placement.questions.shapes import ENDLESS, Cell, Need, Shape
from osc_placement.questions.ties import MOST_SHAPES, Choices, Slot, TiedSlots
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source

Shapes = tuple[Shape, ...]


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
    #: A warning, if asking the service for this request's candidates would tie it up.
    overload: Words | None = None
    #: Each of Nova's filters that left out hosts with room, and how many.
    left_out: tuple[tuple[str, int], ...] = ()
    #: A sentence on Nova's second request for pinned CPUs, or on why it takes no host at all.
    remark: Words | None = None


def fit(
    source: Source, request: Request, nova: Scheduling | None = None, among: Set[str] | None = None
) -> Fit:
    """``nova`` has the rest of what Nova does, where the request is Nova's.

    With ``among``, only those hosts count.
    """
    found = _fit(source, request, nova, among)
    if nova and nova.fallback and (second := _fit(source, nova.fallback, nova, among)).fits:
        text = "Nova falls back from PCPU to VCPU, which has room for {n} on {hosts:#host}"
        text += (
            ". Those are not counted, since they may need the same memory." if found.fits else "."
        )
        told = Phrase(text, n=second.fits, hosts=len(second.hosts))
        found = replace(found if found.fits else second, remark=told)
    if nova and nova.refusal:
        return replace(found, remark=nova.refusal)
    return replace(found, exact=False) if nova and nova.caveats.unjudged else found


def _fit(source: Source, request: Request, nova: Scheduling | None, among: Set[str] | None) -> Fit:
    topology = source.topology
    source.read_conditions(request)
    source.read_links_for(request, of_every_host=False)
    matcher, overload = (
        Matcher(source, request),
        explosion(source, request) if among is None else None,
    )
    roots = [root for root in topology.trees if among is None or root in among]
    served = {root: found for root in roots if (found := matcher.serve(root))}
    left_out: tuple[tuple[str, int], ...] = ()
    if nova and (nova.filters or nova.refusal):
        with_room = served.keys() - topology.pools
        passed, left = nova.sift(map(source.fleet.host, with_room))
        steps = itertools.pairwise([("", len(with_room)), *left])
        left_out = tuple((name, was - now) for (_, was), (name, now) in steps if was > now)
        if with_room and not passed:
            limits = ("Nova's request",) if nova.refusal else tuple(name for name, _ in left_out)
            return Fit(0, not matcher.undecided, limits, overload=overload, left_out=left_out)
        nova.note_useless_candidates(len(with_room) - len(passed))
        served = {root: found for root, found in served.items() if root in passed}
    suppliers = {uuid for choices, _ in served.values() for able in choices for uuid in able}
    packer = _Packer(matcher.slots, topology.pools, _read_room(source, matcher.slots, suppliers))
    counts = packer.pack(served)
    exact = packer.exact and not matcher.undecided
    if not counts:
        source.read_links_for(request)
        return Fit(0, exact, _obstacles(Judge(source, request), roots), overload=overload)
    hosts = [HostFit(topology[root], count) for root, count in counts.items()]
    hosts.sort(key=lambda host: (-host.fits, host.provider.name))
    limits, doubt = tuple(packer.exhausted_classes(counts)), service_may_find_fewer(source, request)
    return Fit(counts.total(), exact, limits, tuple(hosts), doubt, overload, left_out)


def _read_room(source: Source, slots: Sequence[Slot], suppliers: Set[str]) -> Counter[Cell]:
    def cost(amount: tuple[str, int]) -> tuple[bool, int]:
        takers = source.taking(*amount)
        return not source.topology.pools.isdisjoint(takers), len(takers)

    # Each tree that matches has room for any one amount, unless a pool supplies that.
    probe = min((amount for slot in slots for amount in slot.amounts.items()), key=cost)
    summaries = source.read_summaries(sorted(suppliers), probe).items()
    return Counter({(u, name): use.free for u, s in summaries for name, use in s.resources.items()})


def _obstacles(judge: Judge, roots: Sequence[str]) -> tuple[str, ...]:
    hosts = [root for root in roots if root not in judge.topology.pools]
    conflict = judge.smallest_conflict(judge.constraints, hosts)
    names = (c.names[0] if c.kind is ConstraintKind.RESOURCE else c.label for c in conflict)
    return tuple(dict.fromkeys(names))


class _Packer:
    """Counts the claims that fit: on each tree by itself, and then on the pools that they share."""

    def __init__(self, slots: Sequence[Slot], pools: Set[str], room: Counter[Cell]) -> None:
        self._slots, self._pools, self._room = slots, pools, room
        self.exact = True
        self._counts: Counter[str] = Counter()
        #: By what a claim needs of pools, how many claims each tree could take were they endless.
        self._batches: dict[Shapes, dict[str, int]] = defaultdict(dict)
        #: Each tree's choices, and how many claims each of its parts has room for, by its slots.
        self._trees: dict[str, tuple[Choices, list[tuple[list[int], int]]]] = {}
        self._pool_use: Counter[Cell] = Counter()
        self._most_of = functools.cache(self._pack_alone)

    def pack(self, served: Mapping[str, tuple[Choices, Sequence[TiedSlots]]]) -> Counter[str]:
        for root, (choices, parts) in served.items():
            self._add_tree(root, choices, parts)
        wanted = [Batch(shapes, sum(trees.values())) for shapes, trees in self._batches.items()]
        won, self._pool_use, exact = pack(wanted, self._room)
        self.exact &= exact
        for total, trees in zip(won, self._batches.values(), strict=True):
            # A pool stands for itself only where no host could take the same claims.
            hosts = {root: most for root, most in trees.items() if root not in self._pools}
            self._counts.update(_spread(total, hosts, trees))
        return +self._counts

    def _add_tree(self, root: str, choices: Choices, parts: Sequence[TiedSlots]) -> None:
        rooms, pooled = [], []
        for part in (p for p in parts if any(self._slots[index].amounts for index in p.slots)):
            shapes = tuple(part.shapes())
            self.exact &= part.is_whole
            rooms.append((part.slots, self._most_of(shapes)))
            if any(uuid in self._pools for index in part.slots for uuid in choices[index]):
                pooled.append(shapes)
        self._trees[root] = choices, rooms
        most = min((claims for _, claims in rooms), default=ENDLESS)
        tied = {index for part in parts for index in part.slots}
        draws = []
        for index, (slot, able) in enumerate(zip(self._slots, choices, strict=True)):
            if index not in tied and slot.amounts:
                pools = tuple(sorted(uuid for uuid in able if uuid in self._pools))
                need = Need(tuple(slot.amounts.items()), 1, pools)
                own = sum(need.units(uuid, self._room) for uuid in able if uuid not in pools)
                most = min(most, own + sum(need.units(uuid, self._room) for uuid in pools))
                draws.append((own, need))
        # Its own providers go first. Each time that one slot runs out, claims draw on more pools.
        steps = sorted({0, most, *(own for own, _ in draws if own < most)})
        for done, upto in itertools.pairwise(steps):
            drawn = Shape(tuple(need for own, need in draws if own <= done))
            if drawn.needs or pooled:
                self._batches[self._joined([*pooled, (drawn,)])][root] = upto - done
            else:
                self._counts[root] += upto - done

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

    def exhausted_classes(self, counts: Counter[str]) -> list[str]:
        """The classes of which more would let more claims fit, the most widespread first."""
        stops = Counter(self._stop(root, counts[root]) for root in self._trees)
        ranking: Counter[str] = Counter()
        for classes, trees in stops.items():
            # Where a tree is short of two classes, one that suffices elsewhere tells more.
            if not any(other and other < classes for other in stops):
                ranking.update(dict.fromkeys(sorted(classes), trees))
        return [name for name, _ in ranking.most_common()]

    def _stop(self, root: str, placed: int) -> frozenset[str]:
        """The classes that keep a tree from one more claim."""
        choices, rooms = self._trees[root]
        short = set()
        for slot, able in zip(self._slots, choices, strict=True):
            for name, amount in slot.amounts.items():
                own = sum(self._room[p, name] // amount for p in able if p not in self._pools)
                shared = [
                    self._room[p, name] - self._pool_use[p, name] for p in able if p in self._pools
                ]
                if own // slot.groups <= placed and all(free < amount for free in shared):
                    short.add(name)
        for slots, claims in rooms:
            classes = {name for index in slots for name in self._slots[index].amounts}
            # Where no class has run out by itself, it is the slots that must be served together.
            if claims <= placed and short.isdisjoint(classes):
                short |= classes
        tied = [self._slots[index] for slots, _ in rooms for index in slots]
        return frozenset(short or (name for slot in tied or self._slots for name in slot.amounts))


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
