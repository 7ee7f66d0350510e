"""Whether one cell of a host takes one cell of a server, and if not, what it lacks."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

from osc_placement.model.numa.layouts import Layout, NumaCell, Pages
from osc_placement.model.numa.needs import (
    ANY,
    ISOLATE,
    LARGE,
    REQUIRE,
    SMALL,
    GuestCell,
    Needs,
    PageWish,
)
from osc_placement.model.numa.pinning import pins_on

KB_IN_MB = 1024


class Lack(enum.Enum):
    """What keeps a server's cell off a host cell."""

    PAGES = enum.auto()
    #: Unused memory, for a pinned server that asks for no pages.
    FREE_MEMORY = enum.auto()
    PINNED_CPUS = enum.auto()
    THREADS = enum.auto()
    #: A server is never overcommitted against itself, so the cell must be as large as it is.
    SIZE_IN_MEMORY = enum.auto()
    SIZE_IN_CPUS = enum.auto()
    CPU_RATIO = enum.auto()
    RAM_RATIO = enum.auto()


class CellFit(NamedTuple):
    """The verdict on one pair of cells."""

    lack: Lack | None
    #: The page size that the wish comes to here. It is known even if the CPUs then fall short.
    page_kb: int | None = None


def fit_cell(layout: Layout, cell: NumaCell, needs: Needs, index: int, wish: PageWish) -> CellFit:
    """For the server's cell with that index."""
    guest, page_kb = needs.cells[index], None
    if wish:
        roomy = (pages for pages in pages_for(cell, wish) if _holds(pages, pages.free, guest))
        if (page_kb := next((pages.size_kb for pages in roomy), None)) is None:
            return CellFit(Lack.PAGES)
    elif lack := _lack_of_plain_memory(cell, guest, is_pinned=needs.is_pinned):
        return CellFit(lack)
    if needs.is_pinned:
        return CellFit(_lack_for_pinned(cell, needs, index), page_kb)
    return CellFit(_lack_for_shared(layout, cell, guest), page_kb)


def pages_for(cell: NumaCell, wish: PageWish) -> Sequence[Pages]:
    """The pages that would do, in the order that Nova tries them: the largest first."""
    if wish == ANY:
        return cell.pages[::-1]
    if wish == LARGE:
        return cell.pages[:0:-1]
    if wish in (SMALL, None):
        return cell.pages[:1]
    return [pages for pages in cell.pages if pages.size_kb == wish]


def shared_cpu_limit(layout: Layout, cell: NumaCell) -> int:
    return int(len(cell.shared_cpus) * layout.cpu_ratio)


def memory_limit(layout: Layout, cell: NumaCell) -> int:
    return int(cell.memory_mb * layout.ram_ratio)


def _holds(pages: Pages, count: int, guest: GuestCell) -> bool:
    """Whether that many of these pages are enough. Its memory must be a whole number of them."""
    wanted, rest = divmod(guest.memory_mb * KB_IN_MB, pages.size_kb)
    return not rest and wanted <= count


def _lack_of_plain_memory(cell: NumaCell, guest: GuestCell, *, is_pinned: bool) -> Lack | None:
    if cell.pages:
        small = cell.pages[0]
        is_enough = _holds(small, small.free if is_pinned else small.total, guest)
    else:
        is_enough = guest.memory_mb <= (cell.memory_free_mb if is_pinned else cell.memory_mb)
    if is_enough:
        return None
    return Lack.FREE_MEMORY if is_pinned else Lack.SIZE_IN_MEMORY


def _lack_for_pinned(cell: NumaCell, needs: Needs, index: int) -> Lack | None:
    cpus, emulator_cpus = needs.cells[index].cpus, needs.emulator_cpus(index)
    if cpus + emulator_cpus > len(cell.free_cpus):
        return Lack.PINNED_CPUS
    if needs.thread_policy in (ISOLATE, REQUIRE):
        suits = pins_on(cell, cpus, emulator_cpus, needs.thread_policy) is not None
        return None if suits else Lack.THREADS
    return None


def _lack_for_shared(layout: Layout, cell: NumaCell, guest: GuestCell) -> Lack | None:
    if guest.cpus > len(cell.shared_cpus):
        return Lack.SIZE_IN_CPUS
    if cell.shared_used + guest.cpus > shared_cpu_limit(layout, cell):
        return Lack.CPU_RATIO
    if cell.memory_used_mb + guest.memory_mb > memory_limit(layout, cell):
        return Lack.RAM_RATIO
    return None
