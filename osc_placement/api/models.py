"""What the service stores, as plain values."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_INT = 2**31 - 1
MAX_RATIO = 3.40282e38
SHARING_TRAIT = "MISC_SHARES_VIA_AGGREGATE"
DISABLED_TRAIT = "COMPUTE_STATUS_DISABLED"

#: Amounts by resource class.
Amounts = Mapping[str, int]


@dataclass(frozen=True)
class Versioned(Generic[T]):
    """Part of a provider, and the provider's generation in the same reply."""

    value: T
    #: None only for aggregates, at microversions that keep no generation for them.
    generation: int | None


@dataclass(frozen=True, slots=True)
class Provider:
    """A resource provider, without its inventories, traits and aggregates."""

    uuid: str
    name: str
    generation: int
    #: Both are None at microversions that have no trees.
    parent_uuid: str | None = None
    root_uuid: str | None = None


@dataclass(frozen=True, slots=True)
class Inventory:
    """One class on one provider. The defaults are the service's."""

    total: int
    reserved: int = 0
    min_unit: int = 1
    max_unit: int = MAX_INT
    step_size: int = 1
    allocation_ratio: float = 1.0

    @property
    def capacity(self) -> int:
        # In floating point and cut off, as the service does it: 100 x 1.15 gives 114.
        return int((self.total - self.reserved) * self.allocation_ratio)

    def allows(self, amount: int) -> bool:
        """Whether one allocation of ``amount`` meets the unit limits."""
        return self.min_unit <= amount <= self.max_unit and amount % self.step_size == 0

    def round_up(self, amount: int) -> int:
        """The least amount from ``amount`` on that meets ``min_unit`` and ``step_size``."""
        return -(-max(amount, self.min_unit) // self.step_size) * self.step_size

    def fault(self, *, zero_capacity: bool = True) -> str | None:
        """Why the service would refuse this inventory. Older ones refuse a capacity of zero."""
        for name in ("total", "reserved", "min_unit", "max_unit", "step_size"):
            least, value = (0 if name == "reserved" else 1), getattr(self, name)
            if not least <= value <= MAX_INT:
                return f"{name} must be between {least} and {MAX_INT}, not {value}"
        if not math.isfinite(self.allocation_ratio) or abs(self.allocation_ratio) > MAX_RATIO:
            return f"allocation_ratio {self.allocation_ratio} is out of range"
        if self.capacity < 0 or (self.capacity == 0 and not zero_capacity):
            return (
                f"total {self.total}, reserved {self.reserved} and allocation_ratio "
                f"{self.allocation_ratio} give a capacity of {self.capacity}"
            )
        return None


@dataclass(frozen=True, slots=True)
class Share:
    """What one consumer holds on one provider."""

    resources: Amounts
    consumer_generation: int | None = None


@dataclass(frozen=True, slots=True)
class Consumer:
    """A consumer and all that it holds. One that the service doesn't know holds nothing."""

    uuid: str
    #: Amounts by provider UUID.
    allocations: Mapping[str, Amounts]
    project_id: str | None = None
    user_id: str | None = None
    #: None for an untyped consumer. Writing None leaves the stored type as it is.
    consumer_type: str | None = None
    #: None for a new consumer.
    generation: int | None = None
    provider_generations: Mapping[str, int] = field(default_factory=dict, compare=False)
    last_modified: datetime.datetime | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Usage:
    """One class on one provider, as a summary gives it."""

    capacity: int
    used: int

    @property
    def free(self) -> int:
        return max(0, self.capacity - self.used)


@dataclass(frozen=True, slots=True)
class ProviderSummary:
    """A provider's usage and traits, as they come with candidates."""

    resources: Mapping[str, Usage]
    traits: tuple[str, ...] = ()
    parent_uuid: str | None = None
    root_uuid: str | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """One way to serve a request."""

    #: Amounts by provider UUID, ready to be a consumer's ``allocations``.
    allocations: Mapping[str, Amounts]
    #: Provider UUIDs by the group that they serve; the unnumbered group is "".
    mappings: Mapping[str, list[str]]


@dataclass(frozen=True)
class Candidates:
    """The answer to a request. The service may have cut it short, with no sign of that."""

    candidates: list[Candidate]
    summaries: dict[str, ProviderSummary]
