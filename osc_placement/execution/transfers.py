"""What became of each move, as plain values. They outlive the plan that they came from."""

import enum
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.moves import Way
from osc_placement.model.records import Server
from osc_placement.model.remedy import Remedy
from osc_placement.model.topology import Claim
from osc_placement.planning.plans import PlannedMove

NOUNS = {Way.LIVE: "live migration", Way.COLD: "cold migration", Way.EVACUATE: "evacuation"}


class MoveResult(enum.StrEnum):
    """The words of the key ``result``."""

    MOVED = enum.auto()
    FAILED = enum.auto()
    SKIPPED = enum.auto()
    RUNNING = enum.auto()
    NOT_STARTED = enum.auto()


class HostLabel(NamedTuple):
    """A host's names and zone. A host that is newer than the plan has no root or zone here."""

    name: str
    service: str | None
    root: str | None = None
    zone: str | None = None

    @classmethod
    def of(cls, host: Host) -> "HostLabel":
        return cls(host.name, host.service, host.uuid, host.zone)

    @classmethod
    def of_server(cls, server: Server, fleet: Fleet) -> "HostLabel":
        host = fleet.host_of(server)
        return cls.of(host) if host else cls(server.node or "no host", server.host)

    @classmethod
    def of_node(cls, name: str, fleet: Fleet) -> "HostLabel":
        roots = [found.uuid for found in fleet.context.hypervisor_index.named(name)]
        is_known = len(roots) == 1 and roots[0] in fleet.topology
        return cls.of(fleet.host(roots[0])) if is_known else cls(name, None)


@dataclass(kw_only=True)
class Transfer:
    """One server's move, from its plan to its result."""

    #: As it was before the move.
    server: Server
    way: Way
    origin: HostLabel
    #: Where it is to go, and later where it has landed. None while nobody knows.
    to: HostLabel | None
    #: What it holds there.
    claim: Claim
    #: The host that Nova is told. None where Nova picks one.
    asked_host: str | None = None
    #: Whether it was under way already, and is only followed.
    is_adopted: bool = False
    #: Whether the plan has judged its NUMA cells or devices.
    has_needs: bool = False
    result: MoveResult = MoveResult.NOT_STARTED
    detail: str = ""

    @classmethod
    def planned(cls, move: PlannedMove, fleet: Fleet) -> "Transfer":
        assert move.mover.server and move.way
        to = HostLabel.of(fleet.host(move.to))
        return cls(
            server=move.mover.server,
            way=move.way,
            origin=HostLabel.of(fleet.host(move.origin)),
            to=to,
            claim=fleet.cloud.in_real_terms(move.claim, move.to),
            asked_host=None if move.is_forecast else to.service,
            has_needs=move.needs is not None,
        )

    @property
    def is_forecast(self) -> bool:
        return self.asked_host is None and not self.is_adopted

    @property
    def changes_zone(self) -> bool:
        return self.to is not None and self.to.zone not in (None, self.origin.zone)

    def __str__(self) -> str:
        to = self.to.name if self.to and not self.is_forecast else "a host that Nova picks"
        return f"{self.server.label}: {NOUNS[self.way]} from {self.origin.name} to {to}"


class Event(NamedTuple):
    """Something that a run has done or seen."""

    text: str
    #: What the operator may want to run because of it.
    remedy: Remedy | None = None
    #: Whether a display of the moves under way says as much.
    is_routine: bool = False


#: It is given each event, with all of the run's moves as they then are.
Listener = Callable[[Event, Collection[Transfer]], None]
