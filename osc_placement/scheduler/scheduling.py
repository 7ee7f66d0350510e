"""What Nova's scheduler makes of an order: a request for Placement, and filters for its answer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from osc_placement.api import Request
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import AFFINITY
from osc_placement.model.remedy import DISCOVER_HOSTS, Remedy
from osc_placement.scheduler.combining import combine
from osc_placement.scheduler.filters.base import Doubt, HostFilter, Objection
from osc_placement.scheduler.order import Caveats, Order

#: The step before the filters. Nova starts no server on a host that is not mapped to a cell.
MAPPING = "host mapping"
_UNMAPPED = Objection(
    "no_hypervisor",
    Phrase("Nova has no hypervisor for it"),
    Remedy(
        "If it is no new host, 'placement audit' tells more. A new one must be mapped to its cell",
        DISCOVER_HOSTS,
    ),
)


class FilterCount(NamedTuple):
    """How many hosts are left after one of Nova's filters."""

    filter: str
    hosts: int


@dataclass(frozen=True, kw_only=True)
class Scheduling:
    """Nova's request for an order, and the filters that it then applies."""

    order: Order
    request: Request
    #: For pinned CPUs, the second request, with VCPU for PCPU.
    fallback: Request | None = None
    #: None where none was judged.
    filters: tuple[HostFilter, ...] | None = None
    caveats: Caveats = field(default_factory=Caveats)
    #: Where a trait or an aggregate of the request comes from, if not from the flavor.
    origins: Mapping[str, str] = field(default_factory=dict)
    #: Why Nova finds no host, whatever the hosts have.
    refusal: Words | None = None
    #: For a server that has a host, that host.
    own_host: str | None = None
    #: Whether that host may take the server again, as it may in some resizes.
    may_stay: bool = False
    #: What is amiss with the flavor, though Nova goes on.
    warnings: tuple[str, ...] = ()
    #: The extra specs that the request does not express.
    other_specs: tuple[str, ...] = ()
    #: The traits that Nova would both require and forbid.
    clashes: tuple[str, ...] = ()
    #: How many candidates it asks Placement for; None for all.
    limit: int | None = None
    #: Sentences on the ways in which Nova does not move the server as it is now.
    refused_ways: str = ""
    #: False where the user asks about Placement alone.
    judges_nova: bool = True
    #: Whether it is put to the cloud of a what-if, and not to the real one.
    is_supposed: bool = False
    #: Whether the user has added to Nova's request.
    has_additions: bool = False

    @property
    def left_out(self) -> str | None:
        """The host that the server must leave."""
        return None if self.may_stay else self.own_host

    def with_additions(self, additions: Request) -> "Scheduling":
        """What a user adds to Nova's request holds for its second request too."""
        fallback = combine(self.fallback, additions) if self.fallback else None
        request = combine(self.request, additions)
        return replace(
            self, request=request, fallback=fallback, has_additions=request != self.request
        )

    def note_useless_candidates(self, count: int) -> None:
        """Placement cuts its answer before the filters run, and those may then leave nothing."""
        if self.limit is not None and count >= self.limit:
            text = (
                "Nova asks Placement for only {limit:#candidate}, and that many are on hosts that "
                "it then refuses. So max_placement_results can hide every usable host."
            )
            if (sentence := Phrase(text, limit=self.limit)) not in self.caveats.unjudged:
                self.caveats.unjudged.append(sentence)

    def objections(self, host: Host) -> list[tuple[str, Objection]]:
        """Each comes with its filter's name."""
        if self.filters and not host.hypervisor:
            return [(MAPPING, _UNMAPPED)]
        verdicts = ((one.name, one.objection(self.order, host)) for one in self.filters or ())
        return [(name, objection) for name, objection in verdicts if objection]

    def sift(self, hosts: Iterable[Host]) -> tuple[list[str], list[FilterCount]]:
        """The UUIDs of the hosts that pass, and how many are left after each filter."""
        left = [] if self.refusal else list(hosts)
        counts = []
        if self.filters and not all(host.hypervisor for host in left):
            left = [host for host in left if host.hypervisor]
            counts.append(FilterCount(MAPPING, len(left)))
        for one in self.filters or ():
            left = [host for host in left if one.objection(self.order, host) is None]
            counts.append(FilterCount(one.name, len(left)))
        doubts = doubts_about((self, host) for host in left) if self.order.needs else []
        self.caveats.unjudged += [one for one in doubts if one not in self.caveats.unjudged]
        return [host.uuid for host in left], counts

    def caps_on(self, host: Host) -> dict[str, int]:
        """By filter, the most servers that it lets onto a host that passes. Few filters cap."""
        caps = {one.name: one.most_more(self.order, host) for one in self.filters or ()}
        return {name: most for name, most in caps.items() if most is not None}

    def starts_an_affinity_group(self, fleet: Fleet) -> bool:
        """The first member of such a group may go anywhere, and the others must follow it."""
        group = self.order.group(AFFINITY) if self.filters else None
        return group is not None and not fleet.whereabouts(group.members).recorded


def doubts_about(passed: Iterable[tuple[Scheduling, Host]]) -> list[Words]:
    """What could not be judged of these hosts, each of which has passed those filters."""
    names: dict[Doubt, set[str]] = defaultdict(set)
    for nova, host in passed:
        for doubt in filter(None, (one.doubt(nova.order, host) for one in nova.filters or ())):
            names[doubt].add(host.name)
    text = "On {hosts}, {it.subject} could not be judged: {it.why}."
    return [Phrase(text, hosts=some_of(names[doubt]), it=doubt) for doubt in sorted(names)]


def removed_by_each(hosts: int, counts: Iterable[FilterCount]) -> list[tuple[str, int]]:
    """Each filter that removed some of that many hosts, and how many it removed."""
    removed = []
    for name, left in counts:
        if left < hosts:
            removed.append((name, hosts - left))
        hosts = left
    return removed
