"""A cell's room and a server's use of it as plain amounts, for counting and for the solver.

The amounts leave out thread policies, and which cell Nova picks. So a server that Nova accepts
always fits by them, but not the other way round.
"""

from osc_placement.model.numa.cell_fit import KB_IN_MB, memory_limit, pages_for, shared_cpu_limit
from osc_placement.model.numa.layouts import Layout, NumaCell
from osc_placement.model.numa.needs import Footprint, Needs, TakenCell
from osc_placement.model.numa.usage import cpus_kept_by, shared_cpus_of

_PINNED_CPUS, _SHARED_CPUS, _MEMORY = "pinned CPUs", "shared CPUs", "overcommitted memory"


def room_on(layout: Layout, cell: NumaCell) -> dict[str, int]:
    """Memory is in MiB, whatever its pages. An amount can be below 0."""
    room = {
        _PINNED_CPUS: len(cell.free_cpus),
        _SHARED_CPUS: shared_cpu_limit(layout, cell) - cell.shared_used,
        _MEMORY: memory_limit(layout, cell) - cell.memory_used_mb,
    }
    for pages in cell.pages:
        room[_pages(cell, pages.size_kb)] = pages.free * pages.size_kb // KB_IN_MB
    if not cell.pages:
        room[_pages(cell, None)] = cell.memory_free_mb
    return room


def needed_of(cell: NumaCell, needs: Needs, index: int, page_kb: int | None) -> dict[str, int]:
    """What must be free for the server's cell with that index, if it has pages of this size."""
    guest = needs.cells[index]
    if needs.is_pinned:
        cpus = guest.cpus + needs.emulator_cpus(index)
        return {_PINNED_CPUS: cpus, _pages(cell, page_kb): guest.memory_mb}
    amounts = {_SHARED_CPUS: guest.cpus, _MEMORY: guest.memory_mb}
    if page_kb:
        amounts[_pages(cell, page_kb)] = guest.memory_mb
    return amounts


def held_of(cell: NumaCell, taken: TakenCell, footprint: Footprint) -> dict[str, int]:
    """What a server frees by leaving. That is more than it needed, since Nova checks only some."""
    amounts = {
        _PINNED_CPUS: len(cpus_kept_by(taken, footprint, cell)),
        _SHARED_CPUS: shared_cpus_of(taken, footprint),
        _MEMORY: taken.memory_mb,
        _pages(cell, taken.page_kb): taken.memory_mb,
    }
    return {name: amount for name, amount in amounts.items() if amount}


def page_sizes(cell: NumaCell, needs: Needs) -> list[int | None]:
    """Each size that the server's pages could ever have on this cell."""
    if not needs.pages:
        return [None]
    return [pages.size_kb for pages in pages_for(cell, needs.pages) if pages.total]


def _pages(cell: NumaCell, size_kb: int | None) -> str:
    """A server that asks for no pages uses the smallest."""
    if size_kb is None and cell.pages:
        size_kb = cell.pages[0].size_kb
    return f"pages of {size_kb} KiB" if size_kb else "memory"
