"""The answer of ``explain``, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from osc_placement.api import Provider
from osc_placement.model.history import FailedAction
from osc_placement.model.phrases import Words
from osc_placement.model.quotas import Quota
from osc_placement.model.remedy import Remedy
from osc_placement.questions.reasons import Reason
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import FilterCount


@dataclass(frozen=True)
class Tally:
    """How many hosts meet one constraint, and how many would match without it."""

    constraint: str
    alone: int
    without: int


class NearHost(NamedTuple):
    """A host, and why it does not match. One that matches has no reasons."""

    provider: Provider
    reasons: tuple[Reason, ...]

    @property
    def name(self) -> str:
        return self.provider.name

    @property
    def uuid(self) -> str:
        return self.provider.uuid


@dataclass(frozen=True)
class Explanation:
    """How many hosts match a request, and what stands in the way of the others."""

    hosts: int
    matching: int
    #: Sentences: the cause, and then any caveats.
    verdict: tuple[Words, ...]
    constraints: tuple[Tally, ...]
    blocking: tuple[str, ...]
    nearest: tuple[NearHost, ...]
    #: The hosts that match and pass each of Nova's filters that was judged; None if none was.
    usable: int | None = None
    #: Each of those filters, with the hosts that are left after it.
    filters: tuple[FilterCount, ...] = ()
    #: Whether some host would take it, as far as that was judged.
    has_host: bool = False
    #: Where each constraint comes from that the flavor does not state, by its label.
    origins: Mapping[str, str] = field(default_factory=dict)
    #: The request, as it is sent to Placement.
    query: str = ""
    flavor: str | None = None
    caveats: Caveats = field(default_factory=Caveats, compare=False, repr=False)
    #: The rebalance to run, where moves may make room on a host that is not among the nearest.
    moves: Remedy | None = field(default=None, compare=False, repr=False)
    #: The message of the server's fault, and its newest action that failed.
    fault: str | None = None
    failed_action: FailedAction | None = None
    #: How many servers are asked for at once. How many fit is counted only for a batch.
    asked: int = 1
    fits: int | None = None
    #: None if it is unlimited or unread.
    quota: Quota | None = None
    #: Whether it has a host, and neither the batch's size nor the quota refuses it.
    possible: bool = False
    #: Whether Nova refuses it whatever the hosts have.
    is_refused: bool = field(default=False, compare=False, repr=False)
    traceback: str | None = field(default=None, compare=False, repr=False)

    @property
    def assumed(self) -> tuple[str, ...]:
        return tuple(map(str, self.caveats.assumed))

    @property
    def unjudged(self) -> tuple[str, ...]:
        return tuple(map(str, self.caveats.unjudged))

    @property
    def is_about_hosts(self) -> bool:
        """False if Nova refuses it outright, or gave its failed boot a host and would again."""
        action = self.failed_action
        failed_on_a_host = action and action.action == "create" and action.hosts
        return not (self.is_refused or (self.possible and failed_on_a_host))

    @property
    def summary(self) -> str:
        return " ".join(map(str, self.verdict))
