"""Whether one host can serve a request, by Placement's own rules.

A request becomes slots, each of which one provider must serve. Most slots have no bearing on each
other, so a host matches if each slot has a provider. Only slots that are tied need a search.
"""

import itertools
import math
from collections.abc import Iterator, Sequence, Set

from osc_placement.api import Request, RequestGroup
from osc_placement.api.request import UNNUMBERED
from osc_placement.questions.packing import fits_once
from osc_placement.questions.shapes import Need, Shape
from osc_placement.questions.ties import MOST_SHAPES, Choices, Slot, TiedSlots, Ties
from osc_placement.sources.source import Source


class Matcher:
    """Tells whether a tree, with its pools, can serve one request.

    With ``lenient``, a required trait also counts on a provider that supplies nothing.
    """

    def __init__(self, source: Source, request: Request, *, lenient: bool = False) -> None:
        self._source, self._request, self._lenient = source, request, lenient
        self._topology = source.topology
        self._unnumbered = unnumbered = request.groups.get(UNNUMBERED, RequestGroup())
        self._traits = _trait_holders(source, unnumbered)
        self._members = _in_all(source, unnumbered.member_of) if unnumbered.member_of else None
        self._in_barred_aggregate = source.in_any(unnumbered.not_member_of)
        self._root_traits = [source.having(trait) for trait in request.root_required]
        self._barred_roots = source.having_any(request.root_forbidden)
        barred = source.having_any(unnumbered.forbidden) | self._in_barred_aggregate
        self.slots = [
            Slot({name: amount}, source.taking(name, amount) - barred)
            for name, amount in unnumbered.resources.items()
        ]
        self.slots += self._named_slots()
        isolate = request.group_policy == "isolate"
        self.ties = Ties(source, self.slots, () if lenient else self._traits, isolate=isolate)
        #: The trees that count as not matching only because the search reached its limit.
        self.undecided: set[str] = set()

    def choices(self, root: str) -> Choices | None:
        """The providers that could serve each slot on this tree; None if some slot has none."""
        if root in self._barred_roots or not all(root in found for found in self._root_traits):
            return None
        reach = self._source.reach(root)
        if self._lenient and any(holders.isdisjoint(reach) for holders in self._traits):
            return None
        spread = self._unnumbered_reach(root) if self._unnumbered.resources else []
        choices = []
        for slot in self.slots:
            able = [uuid for uuid in (reach if slot.is_named else spread) if uuid in slot.able]
            if not able:
                return None
            choices.append(able)
        return choices

    def combinations(self, root: str) -> int:
        """How many ways there are to pick a provider for each group, valid or not."""
        if (choices := self.choices(root)) is None:
            return 0
        pairs = zip(choices, self.slots, strict=True)
        return math.prod(len(able) ** slot.groups for able, slot in pairs)

    def matches(self, root: str) -> bool:
        return self.serve(root) is not None

    def serve(self, root: str) -> tuple[Choices, list[TiedSlots]] | None:
        """Each slot's providers and the tied slots, or None if the tree does not match."""
        choices = self.choices(root)
        if choices is None or (split := self.ties.split(choices)) is None:
            return None
        _, parts = split
        gave_up = False
        for part in parts:
            verdict = _can_serve(part)
            if verdict is None:
                gave_up = True
            elif not verdict:
                return None
        if gave_up:
            self.undecided.add(root)
            return None
        return split

    def shapes(self, choices: Choices) -> tuple[list[Shape], bool]:
        """The shapes that a claim can have with these choices, and whether those are all."""
        if (split := self.ties.split(choices)) is None:
            return [], True
        able, tied_parts = split
        tied = {index for part in tied_parts for index in part.slots}
        untied_needs = [
            Need(tuple(slot.amounts.items()), 1, tuple(able[index]))
            for index, slot in enumerate(self.slots)
            if index not in tied
        ]
        picks = itertools.product(*(part.shapes() for part in tied_parts))
        found = []
        for pick in itertools.islice(picks, MOST_SHAPES):
            needs = [*untied_needs, *(need for shape in pick for need in shape.needs)]
            ceilings = tuple(ceiling for shape in pick for ceiling in shape.ceilings)
            found.append(Shape(tuple(need for need in needs if need.amounts), ceilings))
        return found, all(part.is_whole for part in tied_parts) and next(picks, None) is None

    def _unnumbered_reach(self, root: str) -> list[str]:
        """The tree's providers and pools that the unnumbered group's aggregates and tree allow."""
        own, pools = self._topology.trees[root], self._source.links.get(root, [])
        if root in self._in_barred_aggregate:
            return []
        if self._unnumbered.in_tree:
            if self._topology.root_of(self._unnumbered.in_tree) != root:
                return []
            pools = []
        if (members := self._members) is not None:
            # The root's membership covers its tree, but not the pools that it draws on.
            own = own if root in members else [uuid for uuid in own if uuid in members]
            supposed = self._source.stand_ins if root in members else ()
            pools = [uuid for uuid in pools if uuid in members or uuid in supposed]
        return own + pools

    def _named_slots(self) -> Iterator[Slot]:
        for (group, subtrees), count in like_groups(self._request):
            able = self._able_for(group)
            # One of the like groups gets its own slot, since it may be the top of their subtree.
            sizes = (1, count - 1) if subtrees and count > 1 else (count,)
            for size in sizes:
                yield Slot(group.resources, able, is_named=True, groups=size, subtrees=subtrees)

    def _able_for(self, group: RequestGroup) -> Set[str]:
        topology, source = self._topology, self._source
        conditions = [source.taking(*amount) for amount in group.resources.items()]
        conditions += [*_trait_holders(source, group), *map(source.in_any, group.member_of)]
        if group.in_tree:
            conditions.append(set(topology.trees.get(topology.root_of(group.in_tree), ())))
        able = set(topology).intersection(*conditions)
        return able - source.having_any(group.forbidden) - source.in_any(group.not_member_of)


def like_groups(request: Request) -> list[tuple[tuple[RequestGroup, frozenset[int]], int]]:
    """Each distinct named group, with the subtree rules that it is in, and how often it comes."""
    rules = list(enumerate(request.same_subtree))
    every = [
        (group, frozenset(number for number, names in rules if name in names))
        for name, group in request.groups.items()
        if name != UNNUMBERED
    ]
    # A group holds a dict, so a Counter cannot count them.
    distinct = [like for place, like in enumerate(every) if every.index(like) == place]
    return [(like, every.count(like)) for like in distinct]


def _can_serve(part: TiedSlots) -> bool | None:
    """None if the search gave up."""
    is_sure = part.is_whole
    for shape in part.shapes():
        if verdict := fits_once(shape):
            return True
        is_sure &= verdict is not None
    return False if is_sure else None


def _trait_holders(source: Source, group: RequestGroup) -> list[Set[str]]:
    return [*map(source.having, group.required), *map(source.having_any, group.any_of)]


def _in_all(source: Source, member_of: Sequence[tuple[str, ...]]) -> Set[str]:
    first, *others = map(source.in_any, member_of)
    return set(first).intersection(*others)


def mishandles_mix(source: Source, request: Request) -> bool:
    """Whether the service is known to miss candidates for this mix of groups.

    It keeps only one host for an unnumbered group that pools alone serve. Under isolate it
    inflates a class that the unnumbered group has in common with a named one.
    """
    named = [group for name, group in request.groups.items() if name != UNNUMBERED]
    if UNNUMBERED not in request.groups or not all(g.resources for g in request.groups.values()):
        return False
    amounts = request.groups[UNNUMBERED].resources
    pooled = all(source.topology.pools & source.taking(*amount) for amount in amounts.items())
    shared = any(amounts.keys() & group.resources.keys() for group in named)
    return bool(named) and (pooled or (shared and request.group_policy == "isolate"))


def service_may_find_fewer(source: Source, request: Request) -> bool:
    """Whether a known fault of the service can hide hosts that our own matching finds."""
    # A group that has nothing but forbidden traits matches nothing there.
    bare = (g for g in request.groups.values() if g == RequestGroup(forbidden=g.forbidden))
    return any(group.forbidden for group in bare) or mishandles_mix(source, request)
