"""Why a host's cells or devices refuse a server. Each reason names the cell and what it lacks."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from osc_placement.model import units
from osc_placement.model.numa import pci
from osc_placement.model.numa.cell_fit import (
    KB_IN_MB,
    Lack,
    fit_cell,
    memory_limit,
    pages_for,
    shared_cpu_limit,
)
from osc_placement.model.numa.fitting import able_cells, choose_cells
from osc_placement.model.numa.layouts import Layout, NumaCell
from osc_placement.model.numa.needs import ISOLATE, SOCKET, DeviceRequest, Needs
from osc_placement.model.phrases import Phrase, counted, listed


def why_not(layout: Layout, needs: Needs) -> Phrase:
    """The host refuses the server."""
    return _lack_of_room(layout, needs) or _of_novas_choice(layout, needs)


def is_by_chance(layout: Layout, needs: Needs) -> bool:
    """Whether a host that refuses the server has room, so that Nova's choice alone is at fault."""
    return _lack_of_room(layout, needs) is None


def _lack_of_room(layout: Layout, needs: Needs) -> Phrase | None:
    wanted = len(needs.cells)
    if not wanted:
        return _of_devices(layout, needs.devices)
    if not layout.cells:
        return Phrase("it reports no NUMA cells")
    if len(layout.cells) < wanted:
        text = "it has {has:#NUMA cell}, and the server needs {wanted}"
        return Phrase(text, has=len(layout.cells), wanted=wanted)
    if needs.is_pinned and not any(cell.dedicated_cpus for cell in layout.cells):
        return Phrase("it has no dedicated CPUs")
    able_by_part = [able_cells(layout, needs, index) for index in range(wanted)]
    able = sorted({cell.id for cells in able_by_part for cell in cells})
    if len(able) < wanted or not all(able_by_part):
        hardest = min(range(wanted), key=lambda index: len(able_by_part[index]))
        return _of_cells(layout, needs, hardest)
    sets = itertools.combinations(able, wanted)
    if any(pci.grant(layout, needs.devices, ids) for ids in sets):
        return None
    return _of_devices(layout, needs.devices) or _of_distance(layout, needs, able)


def _of_novas_choice(layout: Layout, needs: Needs) -> Phrase:
    spots = choose_cells(layout, replace(needs, kept_page_kb=None))
    if not spots:
        return Phrase("its NUMA cells have room, but Nova's search of them ends without a fit")
    text = "cell {cell} would give it {new} pages, and a live migration must keep its {old} pages"
    new, old = (units.page_size(kb or 0) for kb in (spots[0].page_kb, needs.kept_page_kb))
    return Phrase(text, cell=spots[0].cell.id, new=new, old=old)


def _of_cells(layout: Layout, needs: Needs, index: int) -> Phrase:
    """For the server's cell with that index."""
    lacks = {c.id: fit_cell(layout, c, needs, index, needs.pages).lack for c in layout.cells}
    wanted = len(needs.cells)
    where = "one cell" if wanted == 1 else f"each of {wanted} cells"
    if len(set(needs.cells)) > 1 or (wanted > 1 and needs.isolates_emulator):
        where = f"one of {wanted} cells"
    cpus = needs.cells[index].cpus + needs.emulator_cpus(index)
    free = [len(cell.free_cpus) for cell in layout.cells]
    if set(lacks.values()) == {Lack.PINNED_CPUS} and sum(free) >= cpus:
        shares = [f"{len(cell.free_cpus)} on cell {cell.id}" for cell in layout.cells]
        split = f"{free[0]} on each cell" if len(set(free)) == 1 else listed(shares)
        text = "it has {total} free pinned CPUs, but {split}, and the server needs {n} on {where}"
        return Phrase(text, total=sum(free), split=split, n=cpus, where=where)

    cells_by_lack = defaultdict(list)
    for cell in layout.cells:
        if lack := lacks[cell.id]:
            cells_by_lack[_what_it_has(layout, cell, needs, index, lack)].append(cell.id)
    clauses = [f"{_cells_have(ids)} {has}" for has, ids in cells_by_lack.items()]
    text = "the server needs {cpus} and {memory} on {where}, but {clauses}"
    return Phrase(
        text,
        cpus=counted(cpus, "pinned CPU" if needs.is_pinned else "shared CPU"),
        memory=units.quantity("MEMORY_MB", needs.cells[index].memory_mb, is_need=True),
        where=where,
        clauses="; ".join(clauses),
    )


def _cells_have(ids: Sequence[int]) -> str:
    return f"cell {ids[0]} has" if len(ids) == 1 else f"cells {listed(map(str, ids))} each have"


def _what_it_has(layout: Layout, cell: NumaCell, needs: Needs, index: int, lack: Lack) -> str:
    if lack is Lack.PINNED_CPUS:
        has_any = bool(cell.dedicated_cpus)
        return counted(len(cell.free_cpus), "free pinned CPU") if has_any else "no dedicated CPUs"
    if lack is Lack.THREADS:
        return _of_threads(cell, needs)
    if lack is Lack.SIZE_IN_CPUS:
        return f"{counted(len(cell.shared_cpus), 'shared CPU')} in all"
    if lack is Lack.CPU_RATIO:
        left = max(0, shared_cpu_limit(layout, cell) - cell.shared_used)
        return f"{counted(left, 'shared CPU')} left at the ratio {layout.cpu_ratio:g}"
    if lack is Lack.RAM_RATIO:
        left = memory_limit(layout, cell) - cell.memory_used_mb
        return f"{_memory(left)} of memory left at the ratio {layout.ram_ratio:g}"
    if lack is Lack.SIZE_IN_MEMORY:
        sizes = [pages.total * pages.size_kb // KB_IN_MB for pages in cell.pages[:1]]
        return f"{_memory(min(sizes, default=cell.memory_mb))} of ordinary memory in all"
    if lack is Lack.FREE_MEMORY and not cell.pages:
        return f"{_memory(cell.memory_free_mb)} of free memory"
    return _of_pages(cell, needs, needs.cells[index].memory_mb)


def _of_threads(cell: NumaCell, needs: Needs) -> str:
    if needs.thread_policy == ISOLATE:
        if cell.threads_per_core > 1 and cell.dedicated_cpus != cell.shared_cpus:
            return "cores with threads, which the policy isolate rules out"
        whole = sum(len(core) == cell.threads_per_core for core in cell.free_cores)
        return f"{counted(whole, 'wholly free core')}, and isolate takes one for each CPU"
    paired = sum(len(core) for core in cell.free_cores if len(core) > 1)
    return f"{counted(paired, 'free CPU')} beside a free sibling, which the policy require asks for"


def _of_pages(cell: NumaCell, needs: Needs, memory_mb: int) -> str:
    offered = [pages for pages in pages_for(cell, needs.pages) if pages.total]
    if not offered:
        size = units.page_size(needs.pages) if isinstance(needs.pages, int) else needs.pages
        return f"no {size or 'small'} pages"
    parts = []
    for pages in offered:
        part = f"{_memory(pages.free * pages.size_kb // KB_IN_MB)} free in "
        part += f"{units.page_size(pages.size_kb)} pages"
        is_odd = memory_mb * KB_IN_MB % pages.size_kb != 0
        parts.append(f"{part}, which do not divide the server's memory" if is_odd else part)
    return listed(parts)


def _memory(mb: int) -> str:
    return units.quantity("MEMORY_MB", mb) if mb > 0 else "nothing"


def _of_devices(layout: Layout, requests: Sequence[DeviceRequest]) -> Phrase | None:
    """Where the host has too few on all of its cells together."""
    for done, request in enumerate(requests):
        if pci.grant(layout, requests[: done + 1]) is None:
            earlier = pci.grant(layout, requests[:done])
            assert earlier
            free = sum(pool.count for pool in earlier.left if pci.serves(pool, request))
            text = "it has {free:#free device} for {what}, and the server needs {count}"
            return Phrase(text, free=free, what=_name_of(request), count=request.count)
    return None


def _of_distance(layout: Layout, needs: Needs, able: Sequence[int]) -> Phrase:
    """The host has the devices, but too far from the ``able`` cells."""
    sets = list(itertools.combinations(able, len(needs.cells)))
    unmet = (r for r in needs.devices if not any(pci.grant(layout, [r], ids) for ids in sets))
    request = next(unmet, needs.devices[-1])
    by_cell: dict[int | None, int] = defaultdict(int)
    for pool in layout.devices:
        if pool.count and pci.serves(pool, request):
            by_cell[pool.cell] += pool.count
    places = [f"{n} on {'no cell' if c is None else f'cell {c}'}" for c, n in by_cell.items()]
    text = (
        "the server needs {count:#device} for {what} on its own {near} (numa_policy {policy}). "
        "The free ones are {places:and}, and its CPUs and memory fit on cell {able:or}"
    )
    return Phrase(
        text,
        count=request.count,
        what=_name_of(request),
        near="socket" if request.policy == SOCKET else "cell",
        policy=request.policy,
        places=places,
        able=able,
    )


def _name_of(request: DeviceRequest) -> str:
    if request.alias:
        return f"alias {request.alias}"
    networks = [name for spec in request.specs if (name := spec.get("physical_network"))]
    return f"a port on {networks[0]}" if networks else "a port"
