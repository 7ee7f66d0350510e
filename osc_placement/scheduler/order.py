"""What Nova is asked to place, and what it makes of that."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from osc_placement.api import Request
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.records import Flavor, Image, Server
from osc_placement.model.remedy import Remedy
from osc_placement.model.topology import Claim


@dataclass(frozen=True)
class Order:
    """A server to place: one that exists, or one that might be booted."""

    flavor: Flavor
    #: What is known of it. Its properties alone may be known, without its traits and format.
    image: Image | None = None
    #: Why the image that it has could not be read.
    image_fault: Words | None = None
    from_volume: bool = False
    zone: str | None = None
    project: str | None = None
    server: Server | None = None
    #: What the server holds now.
    held: Claim = field(default_factory=dict)
    #: Whether a rule that the cloud has data for counts as on, where no nova.conf says.
    may_guess: bool = True
    #: Properties that its image must have had, to judge by what it holds.
    implied: Mapping[str, str] = field(default_factory=dict)

    @property
    def specs(self) -> Mapping[str, str]:
        return self.flavor.extra_specs or {}

    @property
    def properties(self) -> Mapping[str, str]:
        return {**(self.image.properties if self.image else {}), **self.implied}

    def holds(self, resource_class: str) -> bool:
        return any(resource_class in amounts for amounts in self.held.values())

    @property
    def hints(self) -> Mapping[str, tuple[str, ...]]:
        return (self.server and self.server.hints) or {}


@dataclass
class Caveats:
    """The limits of an answer, as whole sentences."""

    #: Settings that were guessed, and what REST never shows.
    assumed: list[Words] = field(default_factory=list)
    #: What this request is seen to ask for, and could not be judged.
    unjudged: list[Words] = field(default_factory=list)

    @classmethod
    def joined(cls, every: Iterable["Caveats"]) -> "Caveats":
        """Each sentence once."""
        found = list(every)
        assumed = dict.fromkeys(str(text) for some in found for text in some.assumed)
        unjudged = dict.fromkeys(str(text) for some in found for text in some.unjudged)
        return cls([*assumed], [*unjudged])


class Objection(NamedTuple):
    """Why a filter refuses one host."""

    detail: Phrase
    remedy: Remedy


class HostFilter(NamedTuple):
    """One of Nova's filters, for one order. It takes a host's UUID."""

    name: str
    objection: Callable[[str], Objection | None]


@dataclass(frozen=True)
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

    def note_useless_candidates(self, count: int) -> None:
        """Placement cuts its answer before the filters run, and those may then leave nothing."""
        if self.limit is not None and count >= self.limit:
            text = (
                "Nova asks Placement for only {limit:#candidate}, and that many are on hosts that "
                "it then refuses. So max_placement_results can hide every usable host."
            )
            if (sentence := Phrase(text, limit=self.limit)) not in self.caveats.unjudged:
                self.caveats.unjudged.append(sentence)

    def objections(self, root: str) -> list[tuple[str, Objection]]:
        """By the filter's name."""
        return [(f.name, found) for f in self.filters or () if (found := f.objection(root))]

    def sift(self, roots: Collection[str]) -> tuple[list[str], list[tuple[str, int]]]:
        """The hosts that pass, and how many are left after each filter."""
        left, counts = [] if self.refusal else list(roots), []
        for name, objection in self.filters or ():
            left = [root for root in left if objection(root) is None]
            counts.append((name, len(left)))
        return left, counts
