"""Why a request has no candidates."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from osc_placement.api import Client, InvalidInput, Provider, Request
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.questions import summary
from osc_placement.questions.advice import Advisor, Peers
from osc_placement.questions.constraints import Constraint, Judge, request_of
from osc_placement.questions.facts import Facts, unknown_names
from osc_placement.questions.holdings import Holdings
from osc_placement.questions.landscape import Landscape
from osc_placement.questions.nearness import by_nearness
from osc_placement.questions.offers import ask_for_offer, service_may_err
from osc_placement.questions.reasons import Reason, Reasoner
from osc_placement.sources.parallel import Runner
from osc_placement.sources.pool_links import read_pool_links
from osc_placement.sources.selection import Directory

DEFAULT_NEAREST = 5
# The list of nearest hosts is cut short rather than take more, unless a longer one is asked for.
_MOST_REQUESTS = 95
# A close look can show a second obstacle, such as a unit limit, that sends a host down the list.
_SPARE_HOSTS = 2


@dataclass(frozen=True)
class Tally:
    constraint: str
    alone: int
    without: int


@dataclass(frozen=True)
class Explanation:
    hosts: int
    matching: int
    #: The cause; the summary adds the nearest host's case.
    verdict: str
    summary: str
    constraints: list[Tally]
    blocking: list[str]
    nearest: list[tuple[Provider, list[Reason]]]


def explain(
    api: Client,
    runner: Runner,
    request: Request,
    *,
    providers: Sequence[str] = (),
    nearest: int | None = None,
    program: str = "openstack",
    peers: Peers | None = None,
) -> Explanation:
    """``providers`` name the hosts to give reasons for. Otherwise it is the ``nearest``: by
    default five, or none if some host matches. ``program`` starts the commands in remedies."""
    inquiry = _Inquiry(api, runner, request, program, peers or Peers())
    land, judge = inquiry.land, inquiry.judge
    named = _hosts_named(land, providers)
    matching = inquiry.ask_service()
    alone = {c: set(filter(judge.test([c]), land.hosts)) | matching for c in judge.constraints}
    tallies = [Tally(c.label, len(alone[c]), inquiry.count_without(c)) for c in judge.constraints]
    blocking = [] if matching else judge.smallest_conflict(judge.constraints, land.hosts)
    if nearest is None:
        nearest = 0 if matching else DEFAULT_NEAREST
    misses = {
        root: [c for c in judge.constraints if root not in alone[c]]
        for root in named or land.hosts
        if root not in matching
    }
    if named:
        hosts = [(root, inquiry.reasons(root, misses.get(root))) for root in named]
    else:
        hosts = inquiry.nearest(misses, nearest, blocking)
    cause = inquiry.verdict(matching, blocking, {c: len(alone[c]) for c in alone})
    sentences = [" ".join([cause, *inquiry.caveats])]
    if hosts and not matching:
        root, reasons = hosts[0]
        labels = [c.label for c in blocking]
        reason = min(reasons, key=lambda found: found.constraint not in labels)
        opening = "On" if named else "The nearest is"
        detail = reason.detail.partition("; largest")[0]
        sentences.append(f"{opening} {land.name(root)}: {detail}. {reason.remedy}")
    return Explanation(
        len(land.hosts),
        len(matching),
        sentences[0],
        " ".join(sentences),
        tallies,
        [constraint.label for constraint in blocking],
        [(land.providers[root], reasons) for root, reasons in hosts],
    )


def _hosts_named(land: Landscape, providers: Sequence[str]) -> list[str]:
    directory = Directory(list(land.providers.values()))
    roots = [land.root_of[directory.find(name).uuid] for name in providers]
    for name, root in zip(providers, roots, strict=True):
        if root in land.pools:
            raise InvalidInput(f"{name!r} is a sharing provider; name a host that draws on it.")
    return list(dict.fromkeys(roots))


class _Inquiry:
    def __init__(
        self, api: Client, runner: Runner, request: Request, program: str, peers: Peers
    ) -> None:
        self._api, self._runner, self._request = api, runner, request
        self._sent_before = api.transport.requests_sent
        self.land = Landscape(api, runner)
        self._unknown = unknown_names(api, request)
        facts = Facts(api, self._unknown)
        facts.read(runner, request)
        self.judge = Judge(self.land, facts, request, self._unknown)
        self._holdings = Holdings(api, self.land, facts)
        advisor = Advisor(self.land, self._holdings, program, peers)
        self._reasoner = Reasoner(self.judge, self._holdings, self._unknown, advisor)
        self.caveats: list[str] = []
        self._has_candidates = False
        if unlinked := read_pool_links(api, self.land, facts, request):
            self.caveats.append(
                f"{len(unlinked)} hosts with no room at all are not counted as reaching a pool."
            )

    def ask_service(self) -> Set[str]:
        """The hosts that the service finds, completed where it has cut its answer short."""
        if self.judge.refused:
            return frozenset()
        offer = ask_for_offer(self._api, self.land, self.judge.facts, self._request)
        self._has_candidates = bool(offer.candidates)
        if not (offer.candidates and (absent := self._still_matching(offer.absent))):
            return offer.hosts
        if service_may_err(self.land, self.judge.facts, self._request):
            self.caveats.append(summary.of_absent(len(absent)))
            return offer.hosts
        self.caveats.append(summary.of_cut(offer.candidates, len(offer.hosts)))
        return offer.hosts | absent

    def _still_matching(self, absent: Set[str]) -> Set[str]:
        """Those of the ``absent`` hosts that did not merely fill up between two reads."""
        if not absent:
            return absent
        facts = Facts(self._api, self._unknown)
        facts.read(self._runner, self._request)
        again = Judge(self.land, facts, self._request)
        return set(filter(again.test(again.constraints), absent))

    def count_without(self, dropped: Constraint) -> int:
        rest = [constraint for constraint in self.judge.constraints if constraint != dropped]
        count = sum(map(self.judge.test(rest), self.land.hosts))
        part, facts = request_of(rest, self._request), self.judge.facts
        if count and service_may_err(self.land, facts, part):
            offer = ask_for_offer(self._api, self.land, facts, part)
            if offer.absent:
                self.caveats.append(summary.of_absent(len(offer.absent), without=dropped.label))
            return len(offer.hosts)
        return count

    def reasons(self, root: str, missed: Sequence[Constraint] | None) -> list[Reason]:
        if missed is None:
            return []
        label = self.judge.constraints[-1].label
        return self._reasoner.reasons(root, missed) or [Reason("topology", label, *_NOT_OFFERED)]

    def nearest(
        self, misses: Mapping[str, list[Constraint]], count: int, blocking: Sequence[Constraint]
    ) -> list[tuple[str, list[Reason]]]:
        if not count:
            return []
        order = by_nearness(misses, blocking, self.judge, self._holdings)
        budget = _MOST_REQUESTS if count <= DEFAULT_NEAREST else math.inf
        found: list[tuple[str, list[Reason]]] = []
        for root in order:
            spent = self._api.transport.requests_sent - self._sent_before
            # Each miss may take an inventory and a list of consumers.
            cost = self._holdings.cost_of(root) + 2 * len(misses[root])
            if len(found) == count + _SPARE_HOSTS or (found and spent + cost >= budget):
                break
            reasons = self.reasons(root, misses[root])
            if root not in self._holdings.deleted:
                found.append((root, reasons))
        return sorted(found, key=lambda host: len(host[1]))[:count]

    def verdict(
        self, matching: Set[str], blocking: Sequence[Constraint], alone: Mapping[Constraint, int]
    ) -> str:
        hosts = self.land.hosts
        if matching:
            disabled = matching & self.judge.facts.having(DISABLED_TRAIT)
            return summary.of_match(len(matching), len(hosts), len(disabled))
        if self._has_candidates:
            return "No host matches: only sharing providers that no host draws on can serve this."
        if not hosts:
            return (
                "No host matches, since Placement has none. Check that nova-compute reports here."
            )
        if any(map(self.judge.test(blocking), hosts)):
            return "No host is offered by the service, though some meet every constraint."
        return summary.of_conflict(blocking, alone, self.judge, self._holdings)


_NOT_OFFERED = (
    "it meets every constraint, yet the service does not offer it",
    "Try again, in case it has just filled up. Otherwise put each class in a named group, and give "
    "a group without resources a required trait; the service misses candidates in other forms.",
)
