"""The service's rules for putting a request on a tree."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from osc_placement.api import Request, RequestGroup
from osc_placement.api.models import Amounts
from osc_placement.api.request import UNNUMBERED
from osc_placement.sources.source import Source

#: The provider chosen for each slot.
Way = tuple[str, ...]


@dataclass(frozen=True)
class Slot:
    """What one provider must supply: a named group, or one class of the unnumbered group."""

    group: str
    amounts: Amounts
    #: The providers that meet those conditions that don't depend on the tree.
    able: Set[str]


class Matcher:
    """Finds the ways in which a tree, with its pools, can serve one request.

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
        self._isolate = request.group_policy == "isolate"
        barred = source.having_any(unnumbered.forbidden) | self._in_barred_aggregate
        self.slots = [
            Slot(UNNUMBERED, {name: amount}, source.taking(name, amount) - barred)
            for name, amount in unnumbered.resources.items()
        ]
        self._unnumbered_slots = len(self.slots)
        self.slots += [self._named_slot(name) for name in request.groups if name != UNNUMBERED]
        uses = Counter(name for slot in self.slots for name in slot.amounts)
        self.repeated_classes = {name for name, count in uses.items() if count > 1}
        in_subtrees = {name for names in request.same_subtree for name in names}
        named_slots = len(self.slots) - self._unnumbered_slots
        #: The slots whose choice can rule out another's.
        self.entangled = [
            index
            for index, slot in enumerate(self.slots)
            if self.repeated_classes & set(slot.amounts)
            or slot.group in in_subtrees
            or (self._isolate and named_slots > 1 if slot.group else self._traits)
        ]

    def choices(self, root: str) -> list[list[str]] | None:
        """The providers that could serve each slot on this tree; None if some slot has none."""
        if root in self._barred_roots or not all(root in found for found in self._root_traits):
            return None
        reach = self._source.reach(root)
        if self._lenient and any(holders.isdisjoint(reach) for holders in self._traits):
            return None
        spread = self._unnumbered_reach(root) if self._unnumbered_slots else []
        choices = []
        for slot in self.slots:
            able = [uuid for uuid in (reach if slot.group else spread) if uuid in slot.able]
            if not able:
                return None
            choices.append(able)
        return choices

    def matches(self, root: str) -> bool:
        choices = self.choices(root)
        if choices is None:
            return False
        return not self.entangled or next(self.ways(choices), None) is not None

    def ways(self, choices: Sequence[Sequence[str]]) -> Iterator[Way]:
        """Every valid pick from ``choices``, but for those that only swap two equal groups."""
        return self._extend((), choices)

    def _extend(self, way: Way, choices: Sequence[Sequence[str]]) -> Iterator[Way]:
        index = len(way)
        if index == self._unnumbered_slots and not self._has_traits(way):
            return
        if index == len(self.slots):
            if self._in_subtrees(way):
                yield way
            return
        options = choices[index]
        if index and self._is_twin(index):
            options = options[options.index(way[-1]) :]
        for uuid in options:
            if self._can_add(way, uuid):
                yield from self._extend((*way, uuid), choices)

    def _has_traits(self, suppliers: Way) -> bool:
        return self._lenient or not any(held.isdisjoint(suppliers) for held in self._traits)

    def _is_twin(self, index: int) -> bool:
        this, last = self.slots[index].group, self.slots[index - 1].group
        groups = self._request.groups
        return bool(last) and groups[this] == groups[last] and not self._request.same_subtree

    def _can_add(self, way: Way, uuid: str) -> bool:
        slot = self.slots[len(way)]
        if self._isolate and slot.group and uuid in way[self._unnumbered_slots :]:
            return False
        for name in self.repeated_classes & set(slot.amounts):
            picks = zip(self.slots, way, strict=False)
            before = sum(other.amounts.get(name, 0) for other, pick in picks if pick == uuid)
            # Amounts on one provider become one allocation, which must fit as a whole.
            if before and uuid not in self._source.taking(name, before + slot.amounts[name]):
                return False
        return True

    def _in_subtrees(self, way: Way) -> bool:
        for names in self._request.same_subtree:
            picked = {p for slot, p in zip(self.slots, way, strict=True) if slot.group in names}
            if picked and not picked.intersection(*map(self._topology.lineage, picked)):
                return False
        return True

    def _unnumbered_reach(self, root: str) -> list[str]:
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
            pools = [uuid for uuid in pools if uuid in members]
        return own + pools

    def _named_slot(self, name: str) -> Slot:
        topology, source, group = self._topology, self._source, self._request.groups[name]
        conditions = [source.taking(*amount) for amount in group.resources.items()]
        conditions += [*_trait_holders(source, group), *map(source.in_any, group.member_of)]
        if group.in_tree:
            conditions.append(set(topology.trees.get(topology.root_of(group.in_tree), ())))
        able = set(topology).intersection(*conditions)
        able -= source.having_any(group.forbidden) | source.in_any(group.not_member_of)
        return Slot(name, group.resources, able)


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
