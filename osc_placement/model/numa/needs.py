"""What a server asks of a host's inside, and what a placed server holds of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from osc_placement.model.numa.cpu_sets import Cpus
from osc_placement.model.numa.layouts import DevicePool

SMALL, LARGE, ANY = "small", "large", "any"
#: One of those three words, or a size in KiB. None asks for no pages.
PageWish = str | int | None

SHARED, DEDICATED, MIXED = CPU_POLICIES = "shared", "dedicated", "mixed"
PREFER, ISOLATE, REQUIRE = THREAD_POLICIES = "prefer", "isolate", "require"
REQUIRED, LEGACY, PREFERRED, SOCKET = DEVICE_POLICIES = "required", "legacy", "preferred", "socket"


@dataclass(frozen=True, slots=True)
class GuestCell:
    """One of a server's own NUMA cells. Each needs a host cell to itself."""

    cpus: int
    memory_mb: int


@dataclass(frozen=True, slots=True)
class DeviceRequest:
    """Some PCI devices, for an alias or for a port."""

    count: int
    #: A device must have all the values of one of these.
    specs: tuple[Mapping[str, str], ...] = field(hash=False)
    #: None for a port's.
    alias: str | None = None
    #: How near the server's cells the devices must be.
    policy: str = LEGACY
    #: Where Placement tracks the devices, the providers that it could offer for them.
    providers: frozenset[str] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Needs:
    """All that decides which cells and devices a server gets. It has some of either."""

    cells: tuple[GuestCell, ...] = ()
    is_pinned: bool = False
    thread_policy: str | None = None
    #: Whether its first cell takes one more pinned CPU, for the emulator's threads.
    isolates_emulator: bool = False
    pages: PageWish = None
    devices: tuple[DeviceRequest, ...] = ()
    #: The size that its pages have now, which a live migration must keep.
    kept_page_kb: int | None = None
    #: Whether the hosts fill their fullest cell first, and not their emptiest.
    packs: bool = False

    @property
    def has_like_cells(self) -> bool:
        """Whether each of the server's cells takes the same of a host cell."""
        return len(set(self.cells)) <= 1 and not self.isolates_emulator

    def emulator_cpus(self, index: int) -> int:
        """For the server's cell with that index."""
        return 1 if self.isolates_emulator and index == 0 else 0


@dataclass(frozen=True, slots=True)
class TakenCell:
    """One of a server's cells, on the host cell that has this ID."""

    id: int
    cpus: int
    memory_mb: int
    #: None if it asked for no pages. It then counts against the smallest.
    page_kb: int | None = None
    #: With the emulator's.
    pins: Cpus = frozenset()


@dataclass(frozen=True, slots=True)
class Footprint:
    """What one server holds inside its host, and the policies that it was placed by."""

    uuid: str
    cells: tuple[TakenCell, ...] = ()
    cpu_policy: str = SHARED
    thread_policy: str | None = None
    isolates_emulator: bool = False
    requests: tuple[DeviceRequest, ...] = ()
    devices: tuple[DevicePool, ...] = ()
    #: Why its cells and devices are not known.
    fault: str | None = None
