"""Answers as plain values, with names for UUIDs. Their fields are the keys of ``-f json``."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from osc_placement.asking.maintenance import PlannedDrain
    from osc_placement.scheduler.order import Caveats

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class PlanMove:
    """One move of a plan."""

    consumer: str
    server: str | None
    from_: str
    to: str
    #: What the consumer holds afterwards, by the provider's UUID.
    allocations: Mapping[str, Mapping[str, int]]
    command: str | None
    way: str | None


@dataclass(frozen=True, kw_only=True)
class StuckConsumer:
    """A consumer that stays on a drained host, and why."""

    consumer: str
    server: str | None
    from_: str
    reason: str
    code: str


@dataclass(frozen=True, kw_only=True)
class MovePlan:
    """The answer of drain."""

    possible: bool | None
    exact: bool
    moves: tuple[PlanMove, ...]
    stuck: tuple[StuckConsumer, ...]
    limited_by: tuple[str, ...]
    assumed: tuple[str, ...]
    unjudged: tuple[str, ...]
    zone_changes: int | None
    #: The same plan by UUID, from which the cloud after it is made.
    _planned: "PlannedDrain" = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class RebalancePlan(MovePlan):
    """The answer of rebalance."""

    before: int
    after: int
    bound: int
    #: The hosts that are empty afterwards. None unless that is the goal.
    empty_hosts: tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class PlanWave:
    """Hosts that are emptied together, and the drain that does it."""

    hosts: tuple[str, ...]
    moves: tuple[PlanMove, ...]
    command: str | None


@dataclass(frozen=True, kw_only=True)
class WavePlan:
    """The answer of waves."""

    possible: bool | None
    exact: bool
    bound: int
    waves: tuple[PlanWave, ...]
    stuck: tuple[StuckConsumer, ...]
    assumed: tuple[str, ...]
    unjudged: tuple[str, ...]
    zone_changes: int | None


@dataclass(frozen=True, kw_only=True)
class ExecutedMove:
    """One move of a plan that was carried out. It begins with the keys of a ``PlanMove``."""

    consumer: str
    server: str
    from_: str
    #: None for a move that was under way already, until its host is known.
    to: str | None
    allocations: Mapping[str, Mapping[str, int]]
    command: str | None
    way: str
    result: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class RemainingConsumer:
    """A server or another consumer that is still on a drained host."""

    consumer: str
    server: str | None
    from_: str


@dataclass(frozen=True, kw_only=True)
class FailoverRow:
    """What the loss of one host, aggregate or zone would mean."""

    name: str | None
    uuid: str | None
    servers: int
    survives: bool | None
    stuck: int
    limited_by: tuple[str, ...]
    detail: str


@dataclass(frozen=True, kw_only=True)
class HeadroomRow:
    """How many more of one flavor fit in the cloud, or in one zone or aggregate."""

    flavor: str
    name: str | None
    uuid: str | None
    fits: int
    exact: bool
    limited_by: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class UsageRow:
    """How much of one class one project uses."""

    project_id: str
    project: str | None
    resource_class: str
    used: int


@dataclass(frozen=True, kw_only=True)
class AuditRow:
    """One finding of an audit."""

    kind: str
    severity: str
    name: str | None
    uuid: str | None
    consumer: str | None
    detail: str
    remedy: str


class Rows(list[T]):
    """A list of rows, with the limits that hold for all of them."""

    assumed: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()


def rows_with(rows: Iterable[T], caveats: "Caveats") -> Rows[T]:
    found = Rows(rows)
    found.assumed = tuple(map(str, caveats.assumed))
    found.unjudged = tuple(map(str, caveats.unjudged))
    return found


def keys_of(result: type) -> list[str]:
    """The keys that ``-f json`` has for a class of this module."""
    return [name.removesuffix("_") for name in _public_fields(result)]


def as_json(value: Any) -> Any:
    """A value of this module as dicts and lists."""
    if dataclasses.is_dataclass(value):
        names = _public_fields(type(value))
        return {name.removesuffix("_"): as_json(getattr(value, name)) for name in names}
    return list(map(as_json, value)) if isinstance(value, tuple) else value


def _public_fields(result: type) -> list[str]:
    return [one.name for one in dataclasses.fields(result) if not one.name.startswith("_")]
