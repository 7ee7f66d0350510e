"""What a host has inside, and how much of that is in use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from osc_placement.model.numa.cpu_sets import Cpus

#: The threads of each physical core, in Nova's order.
Cores = tuple[Cpus, ...]


@dataclass(frozen=True, slots=True)
class Pages:
    """A cell's memory pages of one size."""

    size_kb: int
    total: int
    used: int = 0
    reserved: int = 0

    @property
    def free(self) -> int:
        """Below 0 where servers with shared CPUs overcommit the small pages."""
        return self.total - self.used - self.reserved


@dataclass(frozen=True)
class NumaCell:
    """One NUMA cell of a host. Only servers that have cells of their own count as using it."""

    id: int
    memory_mb: int
    memory_used_mb: int = 0
    shared_cpus: Cpus = frozenset()
    #: How many virtual CPUs float over the shared ones.
    shared_used: int = 0
    dedicated_cpus: Cpus = frozenset()
    pinned_cpus: Cpus = frozenset()
    cores: Cores = ()
    #: The smallest size first.
    pages: tuple[Pages, ...] = ()
    socket: int | None = None
    #: Whether Nova ties some network to this cell.
    has_networks: bool = False

    @property
    def memory_free_mb(self) -> int:
        return self.memory_mb - self.memory_used_mb

    @cached_property
    def free_cpus(self) -> Cpus:
        """The dedicated CPUs that no server is pinned to."""
        return self.dedicated_cpus - self.pinned_cpus

    @cached_property
    def free_cores(self) -> Cores:
        """The free threads of each core that has some."""
        return tuple(filter(None, (core & self.free_cpus for core in self.cores)))

    @property
    def threads_per_core(self) -> int:
        return max(map(len, self.cores), default=1)

    def pages_of(self, size_kb: int) -> Pages | None:
        return next((pages for pages in self.pages if pages.size_kb == size_kb), None)


@dataclass(frozen=True, slots=True)
class DevicePool:
    """Some PCI devices that are alike: the free ones of a host, or those that a server holds."""

    vendor_id: str
    product_id: str
    count: int = 0
    #: None where the hardware does not tell.
    cell: int | None = None
    #: Such as ``dev_type`` and ``physical_network``.
    tags: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def label(self) -> str:
        return f"{self.vendor_id}:{self.product_id}"


@dataclass(frozen=True, slots=True)
class Layout:
    """One host's cells and devices, each in Nova's order."""

    #: That of its hypervisor, and so of its root provider.
    uuid: str
    cells: tuple[NumaCell, ...] = ()
    devices: tuple[DevicePool, ...] = ()
    #: How far each cell's shared CPUs and memory may be overcommitted.
    cpu_ratio: float = 1.0
    ram_ratio: float = 1.0
    #: The number of the database that it is from. Hosts with the same are in one of Nova's cells.
    nova_cell: int = 1
    #: Why its cells and devices are not known.
    fault: str | None = None

    def cell(self, cell_id: int) -> NumaCell | None:
        return next((cell for cell in self.cells if cell.id == cell_id), None)
