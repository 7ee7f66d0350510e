"""One server's change of host, as a value."""

import enum
from dataclasses import dataclass, field

from osc_placement.model.numa.needs import Needs
from osc_placement.model.records import Server
from osc_placement.model.topology import Claim


class Way(enum.StrEnum):
    """How a server leaves its host."""

    LIVE = enum.auto()
    COLD = enum.auto()
    EVACUATE = enum.auto()


def is_cold_restart(way: Way | None, server: Server | None) -> bool:
    """Whether it is a cold migration of a guest that runs."""
    return way is Way.COLD and server is not None and server.status != "SHUTOFF"


@dataclass(frozen=True, slots=True)
class Move:
    """A consumer leaves the host ``origin`` for the host ``to``. Hosts go by their roots' UUIDs."""

    consumer: str
    origin: str
    to: str
    #: What it holds afterwards, on its new host and on pools.
    claim: Claim
    #: None where Nova is not known, so that only the claim moves.
    way: Way | None
    #: What it needs inside its new host, if it needs something and that is known.
    needs: Needs | None = field(default=None, kw_only=True)
