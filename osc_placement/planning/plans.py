"""What a planner is asked, and what it answers."""

import enum
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from osc_placement.model.moves import Move, Way
from osc_placement.model.phrases import Words
from osc_placement.model.records import Server, ServerGroup
from osc_placement.model.topology import Claim
from osc_placement.planning import cell_room
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import SERVERS
from osc_placement.planning.seating import Seat
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.ways import Obstacle


class Purpose(enum.Enum):
    """Why hosts are emptied."""

    DRAIN = enum.auto()
    EVACUATION = enum.auto()
    #: An evacuation on paper, where a server needs room whatever its state.
    FAILOVER = enum.auto()


@dataclass(frozen=True)
class MoveRules:
    """What the operator allows."""

    #: The hosts that take nothing.
    barred: Set[str] = frozenset()
    #: Whether a running server that cannot move live may be restarted.
    allows_cold: bool = False
    keeps_zone: bool = False


@dataclass(frozen=True, slots=True)
class Mover:
    """A consumer that must leave a host.

    It has a ``demand`` or an ``obstacle``. With neither, it has room on another host already.
    """

    consumer: str
    root: str
    server: Server | None = None
    way: Way | None = None
    demand: Demand | None = None
    #: The anti-affinity group that it is in.
    group: ServerGroup | None = None
    obstacle: Obstacle | None = None
    #: Whether Nova would evacuate it only after a reset of its state.
    needs_reset: bool = False
    claim: Claim = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.server.label_for(self.consumer) if self.server else self.consumer


@dataclass(frozen=True, slots=True)
class PlannedMove(Move):
    """A move, with the mover that it was planned for."""

    mover: Mover

    @classmethod
    def of(cls, mover: Mover, seat: Seat) -> "PlannedMove":
        assert mover.demand
        claim: dict[str, dict[str, int]] = defaultdict(dict)
        for (uuid, name), amount in sorted(cell_room.outside(seat.takes).items()):
            if name != SERVERS:
                claim[uuid][name] = amount
        return cls(
            consumer=mover.consumer,
            origin=mover.root,
            to=seat.root,
            claim={**claim, **mover.demand.pooled},
            way=mover.way,
            mover=mover,
            needs=mover.demand.needs,
        )

    @property
    def is_forecast(self) -> bool:
        """Whether Nova cannot be told the host, and picks one itself."""
        return bool(self.mover.demand and self.mover.demand.nova_picks_host)


class Stuck(NamedTuple):
    """A consumer that stays, and why."""

    mover: Mover
    reason: Words
    code: str


@dataclass(frozen=True, kw_only=True)
class Drain:
    """A plan that empties some hosts, as far as they can be emptied."""

    #: None where the search gave up, or where something that was not seen could decide.
    possible: bool | None
    #: Whether no plan moves more.
    exact: bool
    #: In an order that Nova accepts.
    moves: Sequence[PlannedMove]
    stuck: Sequence[Stuck]
    limited_by: tuple[str, ...]
    caveats: Caveats
    #: Everyone on the hosts, whether it moves or not.
    movers: Sequence[Mover]
    #: How many moves go to another zone; None where zones are not known.
    zone_changes: int | None
    #: Why even these moves may be refused: a part of Nova's side that could not be seen.
    unseen: Sequence[Words]
    gave_up: bool
