"""What an audit reports."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass

from osc_placement.model.phrases import Phrase
from osc_placement.model.remedy import Remedy
from osc_placement.model.topology import Claim, Topology


class Severity(enum.StrEnum):
    """How bad a finding is, the worst first."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Kind(enum.StrEnum):
    """The kinds of finding."""

    OVER_CAPACITY = enum.auto()
    FULLY_RESERVED = enum.auto()
    NO_INVENTORY = enum.auto()
    UNUSABLE_INVENTORY = enum.auto()
    UNSHARED_POOL = enum.auto()
    WIDENED_INVENTORY = enum.auto()
    MULTI_HOST = enum.auto()
    LEAKED_ALLOCATION = enum.auto()
    UNKNOWN_CONSUMER = enum.auto()
    STALE_SHARE = enum.auto()
    HOST_DRIFT = enum.auto()
    MIGRATION_DRIFT = enum.auto()
    STUCK_MIGRATION = enum.auto()
    MISPLACED_ALLOCATION = enum.auto()
    MISSING_ALLOCATION = enum.auto()
    ALLOCATION_MISMATCH = enum.auto()
    STALE_PROVIDER = enum.auto()
    MISSING_PROVIDER = enum.auto()
    NAME_CLASH = enum.auto()
    AGGREGATE_DRIFT = enum.auto()
    NODE_WITHOUT_PROVIDER = enum.auto()
    RESOURCE_CLASS_DRIFT = enum.auto()
    TRAIT_DRIFT = enum.auto()
    RESERVED_DRIFT = enum.auto()
    NAME_DRIFT = enum.auto()
    STATUS_DRIFT = enum.auto()
    MISSING_TRAIT = enum.auto()
    HOST_DOWN = enum.auto()
    BROKEN_GROUP = enum.auto()
    UNMAPPED_HOST = enum.auto()


#: The kinds that a repair can remove.
REPAIRABLE = (Kind.LEAKED_ALLOCATION, Kind.STALE_SHARE, Kind.STALE_PROVIDER)


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong, with its evidence and its remedy."""

    kind: Kind
    severity: Severity
    #: The provider's, or those that it would have if it existed.
    name: str
    uuid: str | None
    detail: Phrase
    remedy: Remedy
    consumer: str | None = None
    #: Tells apart findings of one kind on one provider, such as by their class.
    subject: str = ""
    #: Further providers whose selection shows it.
    concerns: frozenset[str] = frozenset()
    #: The providers from which a repair or the remedy would take something away.
    releases: frozenset[str] = frozenset()
    #: Why a repair must leave it. Only ``proof`` makes it None.
    obstacle: str | None = "it has not been proven"

    @property
    def is_problem(self) -> bool:
        return self.severity != Severity.INFO

    @property
    def identity(self) -> tuple[object, ...]:
        """The same in two audits, though the figures in its detail may have changed."""
        return self.kind, self.uuid, self.consumer, self.subject


@dataclass(frozen=True, slots=True)
class Withheld:
    """What would be a leak or a stale provider, were the evidence good enough."""

    reason: str
    #: Whether it is only too young, and Nova's answers are not in doubt.
    for_now: bool = False


Verdict = Finding | Withheld


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, kinds = list(Severity), list(Kind)
    return sorted(
        findings,
        key=lambda found: (
            severities.index(found.severity),
            found.name,
            kinds.index(found.kind),
            found.consumer or "",
            found.subject,
        ),
    )


def shares_of(topology: Topology, claim: Claim) -> Phrase:
    """Such as "VCPU=2 on cn1, DISK_GB=9 on pool"."""
    uuids = sorted(claim, key=topology.name_of)
    shares = [Phrase("{held} on {on}", held=claim[u], on=topology.get(u, u)) for u in uuids]
    return Phrase("{shares:list}", shares=shares)
