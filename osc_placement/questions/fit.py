"""How many more of a request can be placed.

The answer is a number of claims that the service would accept together. The hosts that match are
found first, then what is free on them is read, and ``counting`` packs claims into that room.
"""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from osc_placement.api import Provider, Request
from osc_placement.model.phrases import Phrase, Words, counted
from osc_placement.model.quotas import Quota
from osc_placement.model.records import AFFINITY
from osc_placement.questions.constraints import ConstraintKind, Judge
from osc_placement.questions.counting import Cap, ClaimCounter
from osc_placement.questions.explosion import explosion
from osc_placement.questions.matching import Matcher, service_may_find_fewer
from osc_placement.questions.shapes import Cell
from osc_placement.questions.ties import Slot
from osc_placement.scheduler.filters.counts import CountingFilter, IoOpsFilter
from osc_placement.scheduler.filters.layouts import LAYOUT_FILTERS, LayoutFilter
from osc_placement.scheduler.filters.neighbours import GROUP_FILTERS
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import Scheduling, removed_by_each
from osc_placement.sources.source import Source


class HostFit(NamedTuple):
    """How many of the claims one host takes."""

    provider: Provider
    fits: int

    @property
    def name(self) -> str:
        return self.provider.name

    @property
    def uuid(self) -> str:
        return self.provider.uuid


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
    flavor: str | None = None
    caveats: Caveats = field(default_factory=Caveats, compare=False, repr=False)
    #: A sentence for each filter that lets fewer servers onto a host than it has room for.
    cap_remarks: tuple[Words, ...] = ()
    #: What the project's quota allows, if one was read and bounds the request.
    quota: Quota | None = None

    @property
    def remarks(self) -> list[str]:
        """What Nova's side has done to the count."""
        said = [f"{name} leaves out {counted(n, 'host')} with room." for name, n in self.left_out]
        said += map(str, self.cap_remarks)
        return [*said, str(self.remark)] if self.remark else said

    @property
    def assumed(self) -> tuple[str, ...]:
        return (*self.remarks, *map(str, self.caveats.assumed))

    @property
    def unjudged(self) -> tuple[str, ...]:
        return tuple(map(str, self.caveats.unjudged))


def fit(
    source: Source, request: Request, nova: Scheduling | None = None, among: Set[str] | None = None
) -> Fit:
    """``nova`` has the rest of what Nova does, where the request is Nova's.

    With ``among``, only those hosts count.
    """
    found = _fit(source, request, nova, among)
    if nova is None:
        return found
    if nova.fallback:
        found = _with_fallback(found, _fit(source, nova.fallback, nova, among))
    found = replace(found, flavor=nova.order.flavor.name, caveats=nova.caveats)
    if nova.refusal:
        return replace(found, remark=nova.refusal)
    return replace(found, exact=False) if nova.caveats.unjudged else found


def _with_fallback(first: Fit, second: Fit) -> Fit:
    if not second.fits:
        return first
    text = "Nova falls back from PCPU to VCPU, which has room for {n} on {hosts:#host}."
    if first.fits:
        text += " Those are not counted, since they may need the same memory."
    remark = Phrase(text, n=second.fits, hosts=len(second.hosts))
    return replace(first if first.fits else second, remark=remark)


def _fit(source: Source, request: Request, nova: Scheduling | None, among: Set[str] | None) -> Fit:
    topology = source.topology
    source.read_conditions(request)
    source.read_links_for(request, of_every_host=False)
    matcher = Matcher(source, request)
    overload = explosion(source, request) if among is None else None
    roots = [root for root in topology.trees if among is None or root in among]
    served = {root: found for root in roots if (found := matcher.serve(root))}

    left_out: tuple[tuple[str, int], ...] = ()
    if nova and (nova.filters or nova.refusal):
        with_room = served.keys() - topology.pools
        passed, left = nova.sift(map(source.fleet.host, with_room))
        left_out = tuple(removed_by_each(len(with_room), left))
        if with_room and not passed:
            limits = ("Nova's request",) if nova.refusal else tuple(name for name, _ in left_out)
            none = Fit(0, not matcher.undecided, limits, overload=overload, left_out=left_out)
            return _with_counting_filters(none, nova, set())
        nova.note_useless_candidates(len(with_room) - len(passed))
        passing = set(passed)
        served = {root: found for root, found in served.items() if root in passing}

    suppliers = {uuid for choices, _ in served.values() for able in choices for uuid in able}
    room = _read_room(source, matcher.slots, suppliers)
    caps = _caps(source, nova, served) if nova and nova.filters else {}
    new_counter = functools.partial(ClaimCounter, matcher.slots, topology.pools, room, caps)
    binding = set()
    if nova and len(served) > 1 and nova.starts_an_affinity_group(source.fleet):
        alone = {root: new_counter().count({root: served[root]}).total() for root in served}
        roomiest = max(sorted(served, key=topology.name_of), key=alone.__getitem__)
        served = {roomiest: served[roomiest]}
        binding.add(GROUP_FILTERS[AFFINITY])
    counter = new_counter()
    counts = counter.count(served)
    exact = counter.exact and not matcher.undecided
    if not counts:
        source.read_links_for(request)
        return Fit(0, exact, _obstacles(Judge(source, request), roots), overload=overload)

    hosts = [HostFit(topology[root], count) for root, count in counts.items()]
    answer = Fit(
        fits=counts.total(),
        exact=exact,
        limited_by=tuple(counter.exhausted_classes(counts)),
        hosts=tuple(sorted(hosts, key=lambda host: (-host.fits, host.name))),
        service_may_find_fewer=service_may_find_fewer(source, request),
        overload=overload,
        left_out=left_out,
    )
    if nova is None:
        return answer
    return _with_counting_filters(answer, nova, binding | counter.binding_rules(counts))


def _caps(source: Source, nova: Scheduling, roots: Iterable[str]) -> dict[str, Cap]:
    """For each host onto which a filter lets only so many servers."""
    caps = {}
    for root in roots:
        if by_filter := nova.caps_on(source.fleet.host(root)):
            lowest = min(by_filter.values())
            names = (name for name, most in by_filter.items() if most == lowest)
            caps[root] = Cap(lowest, frozenset(names), finer_rules=frozenset(LAYOUT_FILTERS))
    return caps


def _with_counting_filters(found: Fit, nova: Scheduling, binding: Set[str]) -> Fit:
    """``binding`` names the filters that keep hosts which pass from using all their room."""
    limited_by, remarks = list(found.limited_by), []
    for one in nova.filters or ():
        has_filled_hosts = isinstance(one, CountingFilter | LayoutFilter) and one.name in dict(
            found.left_out
        )
        if has_filled_hosts or one.name in binding:
            limited_by.append(one.name)
        # The remark on hosts that are left out does not say that their room comes back.
        if one.name in binding or (has_filled_hosts and isinstance(one, IoOpsFilter)):
            remarks.append(one.remark_on_cap())
    return replace(found, limited_by=tuple(dict.fromkeys(limited_by)), cap_remarks=tuple(remarks))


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
