"""What Nova's database would hold of the sandbox's clouds: hosts of two sockets, with threads."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import replace

from osc_placement.api import Inventory
from osc_placement.model.numa.cell_fit import KB_IN_MB
from osc_placement.model.numa.layouts import Cores, Layout, NumaCell, Pages
from osc_placement.model.numa.needs import Footprint
from osc_placement.model.numa.usage import arrive
from osc_placement.model.records import Server
from osc_placement.sandbox.demo import GIB
from osc_placement.scheduler.numa_needs import cell_needs

_SOCKETS = 2
_SMALL_KB, _HUGE_KB = 4, GIB * KB_IN_MB


def empty_layout(uuid: str, inventories: Mapping[str, Inventory], huge_gib: int = 0) -> Layout:
    """``huge_gib`` of each cell's memory are pages of 1 GiB."""
    cpus = inventories.get("PCPU") or inventories.get("VCPU")
    if cpus is None or "MEMORY_MB" not in inventories:
        return Layout(uuid)
    memory = inventories["MEMORY_MB"]
    memory_mb = memory.total // _SOCKETS
    small = Pages(_SMALL_KB, (memory_mb - huge_gib * GIB) * KB_IN_MB // _SMALL_KB)
    cells = []
    for socket in range(_SOCKETS):
        cores = _cores(cpus.total, socket)
        threads = frozenset[int]().union(*cores)
        cell = NumaCell(
            socket, memory_mb, cores=cores, pages=(small, Pages(_HUGE_KB, huge_gib)), socket=socket
        )
        if "PCPU" in inventories:
            cells.append(replace(cell, dedicated_cpus=threads))
        else:
            cells.append(replace(cell, shared_cpus=threads))
    return Layout(
        uuid, tuple(cells), cpu_ratio=cpus.allocation_ratio, ram_ratio=memory.allocation_ratio
    )


def filled(layout: Layout, servers: Iterable[Server]) -> tuple[Layout, list[Footprint]]:
    """With these servers booted on it. The largest go first, so that all of them fit."""
    flavors = {server.uuid: server.flavor for server in servers if server.flavor}
    footprints = []
    for uuid, flavor in sorted(flavors.items(), key=lambda pair: -pair[1].ram_mb):
        needs = cell_needs(flavor, {})
        if needs.cells:
            arrival = arrive(layout, needs, uuid)
            assert arrival
            layout = arrival.layout
            footprints.append(arrival.footprint)
    return layout, footprints


@functools.cache
def _cores(cpus: int, socket: int) -> Cores:
    """Linux numbers the first thread of every core before the second of any."""
    cores = cpus // 2
    first = socket * cores // _SOCKETS
    return tuple(
        frozenset({core, core + cores}) for core in range(first, first + cores // _SOCKETS)
    )
