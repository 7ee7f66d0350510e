"""How many like servers a host takes, if they are booted one after the other."""

from osc_placement.model.numa import room
from osc_placement.model.numa.cell_fit import fit_cell
from osc_placement.model.numa.layouts import Layout, NumaCell
from osc_placement.model.numa.needs import ISOLATE, REQUIRE, Needs
from osc_placement.model.numa.usage import arrive


def most_servers(layout: Layout, needs: Needs) -> int:
    if not _has_plain_amounts(layout, needs):
        return _one_by_one(layout, needs)
    # In these two cases Nova's choice of cell makes no difference.
    if len(needs.cells) == 1:
        return sum(_most_on(layout, cell, needs) for cell in layout.cells)
    if needs.has_like_cells and len(needs.cells) == len(layout.cells):
        return min(_most_on(layout, cell, needs) for cell in layout.cells)
    return _one_by_one(layout, needs)


def _has_plain_amounts(layout: Layout, needs: Needs) -> bool:
    """Whether each server takes the same of a cell, whichever came before it."""
    if needs.devices or needs.kept_page_kb or needs.thread_policy in (ISOLATE, REQUIRE):
        return False
    return len({size for cell in layout.cells for size in room.page_sizes(cell, needs)}) <= 1


def _most_on(layout: Layout, cell: NumaCell, needs: Needs) -> int:
    lack, page_kb = fit_cell(layout, cell, needs, 0, needs.pages)
    if lack:
        return 0
    free, needed = room.room_on(layout, cell), room.needed_of(cell, needs, 0, page_kb)
    return min(free[name] // amount for name, amount in needed.items() if amount)


def _one_by_one(layout: Layout, needs: Needs) -> int:
    count = 0
    while arrival := arrive(layout, needs):
        layout, count = arrival.layout, count + 1
    return count
