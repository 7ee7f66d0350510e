"""What a run needs of the cloud, of the clock, and of whoever makes its plans."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from osc_placement.api import HTTPError, PlacementError, UnexpectedReply
from osc_placement.api.errors import ConnectionFailed, ServerError
from osc_placement.execution.transfers import Event
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Words
from osc_placement.model.records import Migration, Server
from osc_placement.model.topology import Claim
from osc_placement.planning.plans import MoveRules, PlannedMove
from osc_placement.sources.source import Source

#: Nova's ``migration_type`` for each way. A tenant's resize has a type of its own.
KINDS = {Way.LIVE: "live-migration", Way.COLD: "migration", Way.EVACUATE: "evacuation"}

# A conflict, and too many requests.
_PASSING_REFUSALS = (409, 429)


class Look(NamedTuple):
    """What Nova says of one server now."""

    #: None if it is deleted.
    server: Server | None
    #: Its last few, the newest first. They were read before the server.
    migrations: Sequence[Migration] = ()
    #: The one that is under way. Nova leaves some active for ever, and those do not count.
    moving: Migration | None = None

    @property
    def is_busy(self) -> bool:
        """Whether Nova is at work on it. That ends by itself, unlike a wait for a confirmation."""
        if self.server is None or self.server.awaits_confirmation:
            return False
        return self.moving is not None or not self.server.at_rest


class Remaining(NamedTuple):
    """A server on a host, or another consumer of it."""

    consumer: str
    #: The UUID of the server that it is, or that it moves.
    server: str | None
    #: Nova's record of that server, if it is known.
    record: Server | None
    host_name: str

    @property
    def server_name(self) -> str | None:
        return self.record.label if self.record else None

    @property
    def label(self) -> str:
        return self.record.label_for(self.consumer) if self.record else self.consumer


@dataclass(frozen=True, kw_only=True)
class Agenda:
    """A plan, as a run needs it."""

    fleet: Fleet
    rules: MoveRules
    moves: Sequence[PlannedMove]
    #: The roots of the hosts that servers leave.
    origins: Set[str]
    #: Servers that are leaving those hosts already. The run follows them as it does its own.
    under_way: Sequence[Look] = ()
    #: Servers that can be planned only once Nova has done with them.
    busy: Sequence[Server] = ()
    #: Why each server that has no move cannot have one, by its UUID.
    stuck: Mapping[str, Words] = field(default_factory=dict)
    #: Why no further move may start.
    blocker: Words | None = None

    def is_busy(self, uuid: str) -> bool:
        servers = [*self.busy, *(look.server for look in self.under_way)]
        return any(server and server.uuid == uuid for server in servers)


class Goal(Protocol):
    """What the moves are for."""

    #: Whether its plans choose who moves. Each move may then count on the earlier ones, and a
    #: server that holds two hosts would mislead a new plan.
    chooses_servers: bool

    def prepare(self, tell: Callable[[Event], None]) -> None:
        """Do what must come before the first move. It is called again if it fails."""

    def plan(self, set_aside: Set[str]) -> Agenda:
        """Read the cloud afresh, and plan for all but these servers."""

    def read_back(self, set_aside: Set[str]) -> Words | None:
        """Read the result, once no move is left. Returns why a new plan might do more, if so."""


class Controls(Protocol):
    """The way to the cloud. A method about one move makes only a few requests."""

    #: The ID of the user who sends the moves. None for a bare token, which does not tell it.
    user: str | None

    def fresh_source(self) -> Source:
        """One that has read nothing yet, for a new plan."""

    def disable(self, host: str, reason: str) -> Event:
        """It looks first, so it can be repeated. A host that is disabled keeps its reason."""

    def is_down(self, root: str) -> bool: ...

    def is_disabled(self, host: str) -> bool: ...

    def remaining(self, hosts: Sequence[Host]) -> Sequence[Remaining]:
        """Who is on these hosts now. An evacuated server's old share does not count."""

    def look(self, server: str) -> Look: ...

    def claim_of(self, consumer: str) -> Claim: ...

    def objection(self, move: PlannedMove, agenda: Agenda) -> Words | None:
        """What has changed about the move's destination, so that the move must not be sent."""

    def failure_reason(self, server: str, way: Way) -> Words | None:
        """What Nova has recorded of the failure of the server's last move of this way."""

    def start(self, server: str, way: Way, host: str | None) -> None: ...

    def confirm(self, server: str) -> None: ...


class Clock(Protocol):
    """The standard module ``time``, or a simulation's stand-in for it."""

    def monotonic(self) -> float: ...

    def sleep(self, seconds: float, /) -> None: ...


def may_have_been_made(error: PlacementError) -> bool:
    """For a write that failed. Nova can give a 500 after it has begun the work."""
    return error.outcome_unknown or isinstance(error, ServerError)


def may_pass(error: PlacementError) -> bool:
    """Whether the same request could succeed in a while."""
    if isinstance(error, ConnectionFailed | UnexpectedReply | ServiceFailed | ServerError):
        return True
    return isinstance(error, HTTPError) and error.http_status in _PASSING_REFUSALS
