"""Why a request has no candidates.

A request is taken apart into constraints, each of which the service can judge by itself in one
cheap request. Sets of hosts then show which constraints no host meets together.
"""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from osc_placement.api import InvalidInput, Request
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.remedy import Remedy
from osc_placement.model.topology import Topology
from osc_placement.questions import nova_summary, summary
from osc_placement.questions.advice import Advisor
from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge, request_of
from osc_placement.questions.explanation import Explanation, NearHost, Tally
from osc_placement.questions.explosion import explosion
from osc_placement.questions.matching import Matcher, mishandles_mix, service_may_find_fewer
from osc_placement.questions.moves_advice import MovesAdvisor
from osc_placement.questions.nearness import nearest_hosts
from osc_placement.questions.nova_summary import Funnel
from osc_placement.questions.reasons import Reason, Reasoner
from osc_placement.questions.shortages import Shortages
from osc_placement.questions.ticket import Ticket, Weighed, weigh
from osc_placement.scheduler.filters.base import Objection
from osc_placement.scheduler.filters.compute import DISABLED
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.query import query_string
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source, classes_of

DEFAULT_NEAREST = 5
_SHORT_HOSTS_TO_LOOK_AT, _FULL_HOSTS_TO_TRY = 20, 2
_NOT_OFFERED = Phrase("it meets every constraint, yet the service does not offer it")
_ASK_OTHERWISE = Remedy(
    "Try again, in case it has just filled up. Otherwise put each class in a named group, and give "
    "a group without resources a required trait; the service misses candidates in other forms."
)

#: The hosts that meet each constraint by itself.
_Meeting = Mapping[Constraint, Set[str]]


def explain(
    source: Source,
    request: Request,
    *,
    providers: Sequence[str] = (),
    nearest: int | None = None,
    nova: Scheduling | None = None,
    ticket: Ticket | None = None,
) -> Explanation:
    """Explain a request, with reasons for the hosts that ``providers`` name.

    Without those, they are the ``nearest``: by default five, or none if some host would do.
    ``nova`` has the rest of what Nova does, where the request is Nova's.
    """
    inquiry = _Inquiry(source, request, nova)
    judge, named = inquiry.judge, _hosts_named(source.topology, providers)
    if nova and nova.left_out in named:
        raise InvalidInput("That is the server's own host; name one that it might move to.")

    matching = inquiry.matching_hosts() & set(judge.hosts)
    meeting = {c: set(filter(judge.test([c]), judge.hosts)) | matching for c in judge.constraints}
    tallies = [Tally(c.label, len(meeting[c]), inquiry.count_without(c)) for c in meeting]
    funnel = inquiry.funnel(matching)

    if named:
        near = [inquiry.look_at(root, _missed(root, meeting, funnel)) for root in named]
    elif nearest is None:
        near = inquiry.nearest(0 if funnel.usable else DEFAULT_NEAREST, meeting, funnel)
    else:
        near = inquiry.nearest(nearest, meeting, funnel)

    ticket = ticket or Ticket()
    weighed = weigh(ticket, source, request, nova, has_host=bool(funnel.usable))
    verdict = inquiry.verdict(funnel, meeting, ticket, weighed)
    moves = None
    if not funnel.usable:
        near = list(map(inquiry.advised, near))
        moves = None if named else inquiry.moves_remedy(near, meeting, funnel)
    server = nova.order.server if nova else None
    return Explanation(
        hosts=len(judge.hosts),
        matching=len(matching),
        verdict=tuple(verdict),
        constraints=tuple(tallies),
        blocking=tuple(constraint.label for constraint in funnel.blocking),
        nearest=tuple(near),
        usable=len(funnel.usable) if nova and nova.filters else None,
        filters=tuple(funnel.left),
        has_host=bool(funnel.usable),
        origins=nova_summary.origins(judge.constraints, nova) if nova else {},
        query=query_string(request, nova),
        flavor=nova.order.flavor.name if nova else None,
        caveats=nova.caveats if nova else Caveats(),
        moves=moves,
        fault=server.fault if server else None,
        failed_action=ticket.history.failed_action,
        asked=ticket.batch or 1,
        fits=weighed.fits,
        quota=ticket.quota,
        possible=bool(funnel.usable) and not weighed.obstacles,
        is_refused=bool(nova and nova.refusal),
        traceback=ticket.history.traceback,
    )


def _missed(root: str, meeting: _Meeting, funnel: Funnel) -> list[Constraint] | None:
    """The constraints that the host fails by themselves. None if Placement offers it."""
    if root in funnel.offered:
        return None
    return [constraint for constraint, hosts in meeting.items() if root not in hosts]


def _hosts_named(topology: Topology, providers: Sequence[str]) -> list[str]:
    roots = [topology.root_of(topology.find(name).uuid) for name in providers]
    for name, root in zip(providers, roots, strict=True):
        if root in topology.pools:
            pool = topology.find(name).name
            raise InvalidInput(f"{pool!r} is a sharing provider; name a host that draws on it.")
    return list(dict.fromkeys(roots))


class _Offer(NamedTuple):
    """The service's own answer to a request."""

    candidates: int
    hosts: Set[str]
    #: Hosts that meet every constraint and yet have no candidate in the answer.
    absent: Set[str]
    #: How many of the candidates each tree has.
    by_root: Mapping[str, int]


class _Inquiry:
    """One explanation in the making. It gathers ``caveats`` as it goes."""

    def __init__(self, source: Source, request: Request, nova: Scheduling | None) -> None:
        self._nova = nova
        self._source, self._request, self._topology = source, request, source.topology
        source.refuse_invalid(request)
        unknown = source.unknown_names(request)
        source.read_conditions(request)
        self.judge = Judge(source, request, unknown, nova.left_out if nova else None)
        self._shortages = Shortages(source, classes_of(request))
        self._reasoner = Reasoner(
            self.judge, self._shortages, unknown, Advisor(source, source.context)
        )
        self._moves = MovesAdvisor(source, request, nova)
        self.caveats: list[Phrase] = []
        self._candidates_by_root: Mapping[str, int] = {}
        self._has_candidates, self.is_sure, self._may_find_fewer = False, True, False
        source.read_links_for(request)

    def matching_hosts(self) -> Set[str]:
        """Those that the service finds, completed where it has cut its answer short."""
        source, request = self._source, self._request
        if self.judge.refused:
            return frozenset()
        if overload := explosion(source, request):
            self.is_sure = False
            self.caveats.append(overload)
        if overload or (offer := self._offer(request)) is None:
            trees = set(filter(self.judge.test(self.judge.constraints), self._topology.trees))
            self._has_candidates = not trees.isdisjoint(self._topology.pools)
            if trees and service_may_find_fewer(source, request):
                self.is_sure, self._may_find_fewer = False, True
                self.caveats.append(Phrase(summary.FEWER, opening="The"))
            return trees - self._topology.pools
        self._candidates_by_root = offer.by_root
        self._has_candidates = bool(offer.candidates) and not offer.hosts
        if not (offer.candidates and offer.absent):
            return offer.hosts
        # A host may merely have filled up between two reads.
        source.read_conditions(request)
        if not (absent := set(filter(Matcher(source, request).matches, offer.absent))):
            return offer.hosts
        if mishandles_mix(source, request):
            self.caveats.append(Phrase(summary.ABSENT, opening="The", hosts=len(absent)))
            return offer.hosts
        self.caveats.append(
            Phrase(summary.CUT, candidates=offer.candidates, hosts=len(offer.hosts))
        )
        return offer.hosts | absent

    def funnel(self, matching: Set[str]) -> Funnel:
        """Where the hosts run out, from Placement's answer to the last of Nova's filters."""
        judge, nova = self.judge, self._nova
        blocking = [] if matching else judge.smallest_conflict(judge.constraints, judge.hosts)
        if nova is None:
            return Funnel(matching, matching, list(matching), [], blocking, self.is_sure)
        offered = set(matching)
        if nova.fallback:
            offered.update(filter(Matcher(self._source, nova.fallback).matches, judge.hosts))
        usable, left = nova.sift(map(self._source.fleet.host, offered))
        if usable:
            # Where the service has not said how many candidates a host has, it counts once.
            counts = {**dict.fromkeys(offered, 1), **self._candidates_by_root}
            nova.note_useless_candidates(sum(counts.values()) - sum(counts[r] for r in usable))
        return Funnel(matching, offered, usable, left, blocking, self.is_sure)

    def count_without(self, dropped: Constraint) -> int:
        rest = [constraint for constraint in self.judge.constraints if constraint != dropped]
        count = sum(map(self.judge.test(rest), self.judge.hosts))
        part, opening = request_of(rest, self._request), f"Without {dropped.label}, the"
        if not (count and mishandles_mix(self._source, part)):
            return count
        if explosion(self._source, part) or (offer := self._offer(part)) is None:
            if not self._may_find_fewer:
                self.caveats.append(Phrase(summary.FEWER, opening=opening))
            return count
        if offer.absent:
            self.caveats.append(Phrase(summary.ABSENT, opening=opening, hosts=len(offer.absent)))
        return len(offer.hosts & set(self.judge.hosts))

    def _offer(self, request: Request) -> _Offer | None:
        """Only for a request that ``explosion`` lets through."""
        source, topology = self._source, self._topology
        if (candidates := source.list_candidates(request)) is None:
            return None
        expected = set(filter(Matcher(source, request).matches, topology.hosts))
        found = Counter[str]()
        for used in (candidate.allocations.keys() for candidate in candidates):
            if own := used - topology.pools:
                found.update({topology.root_of(uuid) for uuid in own})
            else:
                # Pools alone serve it, and the answer doesn't say through which hosts.
                found.update(root for root in expected if used <= set(source.reach(root)))
        hosts = found.keys() & set(topology.hosts)
        return _Offer(len(candidates), hosts, expected - hosts, found)

    def look_at(self, root: str, missed: Sequence[Constraint] | None) -> NearHost:
        """``missed`` are the constraints that it fails by themselves; None if it matches."""
        unoffered = Reason(
            "topology", self.judge.constraints[-1].label, _NOT_OFFERED, _ASK_OTHERWISE
        )
        reasons = [] if missed is None else self._reasoner.reasons(root, missed) or [unoffered]
        is_disabled_in_placement = any(one.constraint == f"!{DISABLED_TRAIT}" for one in reasons)
        for name, objection in self._objections(root):
            # Nova sets that trait when it disables a host, so the two are one fact.
            if not (objection.code == DISABLED and is_disabled_in_placement):
                reasons.append(Reason("filter", name, objection.detail, objection.remedy))
        return NearHost(self._topology[root], tuple(reasons))

    def _objections(self, root: str) -> list[tuple[str, Objection]]:
        return self._nova.objections(self._source.fleet.host(root)) if self._nova else []

    def nearest(self, count: int, meeting: _Meeting, funnel: Funnel) -> list[NearHost]:
        """First the hosts that only Nova's filters refuse, and then those that miss least."""
        only_refused = sorted(funnel.offered - set(funnel.usable), key=self._topology.name_of)
        # Those of Nova's second request for pinned CPUs seldom have any to give.
        only_refused.sort(key=lambda root: root not in funnel.matching)
        near = [self.look_at(root, None) for root in only_refused[:count]]
        if len(near) == count:
            return near
        others = [root for root in self.judge.hosts if root not in funnel.offered]
        misses = {root: _missed(root, meeting, funnel) or [] for root in others}
        also_refused = set(filter(self._objections, others))
        roots = nearest_hosts(misses, count - len(near), self.judge, self._shortages, also_refused)
        further = [self.look_at(root, misses[root]) for root in roots]
        return near + [host for host in further if host.uuid not in self._source.gone]

    def advised(self, host: NearHost) -> NearHost:
        return host._replace(reasons=self._moves.advised(host.uuid, host.reasons))

    def moves_remedy(
        self, near: Sequence[NearHost], meeting: _Meeting, funnel: Funnel
    ) -> Remedy | None:
        """None if one of the nearest hosts has it already."""
        if any(reason.remedy.is_question for host in near for reason in host.reasons):
            return None
        seen = {host.uuid for host in near} | funnel.offered
        misses = ((root, _missed(root, meeting, funnel)) for root in self.judge.hosts)
        short = (
            (root, missed)
            for root, missed in misses
            if missed and root not in seen
            if all(constraint.kind is ConstraintKind.RESOURCE for constraint in missed)
        )
        # Each of these can take a request.
        full = (
            (root, missed)
            for root, missed in itertools.islice(short, _SHORT_HOSTS_TO_LOOK_AT)
            if all(self._shortages.is_full(constraint, root) for constraint in missed)
        )
        for root, missed in itertools.islice(full, _FULL_HOSTS_TO_TRY):
            remedy = self.advised(self.look_at(root, missed)).reasons[0].remedy
            if remedy.is_question:
                text = "Moves of other servers may make room on {host}. To look for them"
                return replace(remedy, advice=Phrase(text, host=self._topology[root]))
        return None

    def verdict(
        self, funnel: Funnel, meeting: _Meeting, ticket: Ticket, weighed: Weighed
    ) -> list[Words]:
        """The sentences that open the answer: the cause, and then any caveats."""
        counts = {constraint: len(hosts) for constraint, hosts in meeting.items()}
        cause = self._cause(funnel.matching, funnel.blocking, counts)
        if self._nova:
            sentences = nova_summary.opening(self._nova, ticket.history, self._source.fleet)
            sentences += nova_summary.sentences(
                cause, funnel, self._nova, self.judge, ticket, weighed
            )
        elif weighed.obstacles:
            sentences = [summary.of_some(len(funnel.matching), len(self.judge.hosts))]
            sentences += weighed.obstacles
        else:
            sentences = [cause, *weighed.remarks]
        sentences += self.caveats
        if self.judge.gave_up:
            sentences.append(summary.GAVE_UP)
        return sentences

    def _cause(
        self, matching: Set[str], blocking: Sequence[Constraint], alone: Mapping[Constraint, int]
    ) -> Words:
        hosts = self.judge.hosts
        if matching:
            disabled = matching & self._source.having(DISABLED_TRAIT)
            return summary.of_match(len(matching), len(hosts), len(disabled), is_sure=self.is_sure)
        if self._has_candidates:
            return "No host matches: only sharing providers that no host draws on can serve this."
        if not hosts and self._source.hosts:
            return "There is no other host."
        if not hosts:
            return (
                "No host matches, since Placement has none. Check that nova-compute reports here."
            )
        if any(map(self.judge.test(blocking), hosts)):
            return "No host is offered by the service, though some meet every constraint."
        return summary.of_conflict(blocking, alone, self.judge, self._shortages)
