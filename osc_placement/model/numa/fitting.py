"""Which cells of a host Nova gives a server.

Nova sorts the host's cells, and takes the first choice of them that works. Nobody can name a cell,
so a count or a plan is right only if it makes the same choice.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.model.numa import pci
from osc_placement.model.numa.cell_fit import fit_cell
from osc_placement.model.numa.layouts import Layout, NumaCell
from osc_placement.model.numa.needs import Needs, PageWish


class Spot(NamedTuple):
    """Where one of a server's cells goes."""

    cell: NumaCell
    page_kb: int | None


def choose_cells(layout: Layout, needs: Needs) -> Sequence[Spot] | None:
    """A spot for each of the server's cells. None if the host refuses it, or its devices."""
    if not needs.cells:
        return None if pci.grant(layout, needs.devices) is None else ()
    spots = _Search(layout, needs).run()
    if spots and needs.kept_page_kb not in (None, spots[0].page_kb):
        return None
    return spots


def able_cells(layout: Layout, needs: Needs, index: int) -> list[NumaCell]:
    """Those that have room for the server's cell with that index, devices aside."""
    return [c for c in layout.cells if not fit_cell(layout, c, needs, index, needs.pages).lack]


def _in_novas_order(layout: Layout, needs: Needs) -> Sequence[NumaCell]:
    """By devices, then CPUs, then memory. Cells with devices are spared for those who need one."""
    if len(layout.cells) == len(needs.cells):
        return layout.cells
    devices: Counter[int | None] = Counter()
    for pool in layout.devices:
        devices[pool.cell] += pool.count

    def rank(cell: NumaCell) -> tuple[int, int, int]:
        by_devices = -devices[cell.id] if needs.devices else devices[cell.id]
        cpus_left = len(cell.free_cpus) if needs.is_pinned else -cell.shared_used
        sign = 1 if needs.packs else -1
        return by_devices, sign * cpus_left, sign * cell.memory_free_mb

    return sorted(layout.cells, key=rank)


@dataclass(slots=True)
class _Part:
    """One of the server's cells, with what Nova's search has written on it so far."""

    index: int
    #: Nova files its verdicts under this. It starts as the index, and becomes a host cell's ID.
    label: int
    #: A word becomes a size on the first cell that has such pages, and stays that size.
    pages: PageWish
    #: The ID of the host cell that it was last judged to fit, and whose CPUs it has.
    pinned_on: int | None = None


class _Search:
    """Nova's search, step for step.

    Nova remembers each verdict by the host cell and the part's label. The labels change, so one
    part can be given another's verdict. That decides some boots, and so it is followed here.
    """

    def __init__(self, layout: Layout, needs: Needs) -> None:
        self._layout, self._needs = layout, needs
        self._cells = _in_novas_order(layout, needs)
        self._parts = [_Part(index, index, needs.pages) for index in range(len(needs.cells))]
        self._verdicts: dict[tuple[int, int], bool] = {}
        self._has_changed = False
        self._devices_by_cells: dict[frozenset[int], bool] = {}

    def run(self) -> list[Spot] | None:
        wanted = len(self._parts)
        if wanted > len(self._cells) or (wanted > 1 and self._is_hopeless()):
            return None
        choice: tuple[int, ...] | None = tuple(range(wanted))
        while choice:
            cells = [self._cells[number] for number in choice]
            self._has_changed = False
            accepted = self._try(cells)
            if accepted == wanted and self._has_devices(cells):
                return self._spots(cells)
            # If nothing has changed, each other choice that begins like this fails in the same way.
            skips = accepted < wanted and not self._has_changed
            choice = _next_choice(choice, accepted if skips else wanted - 1, len(self._cells))
        return None

    def _is_hopeless(self) -> bool:
        """Whether no set of cells would do, in whatever order."""
        layout, needs = self._layout, self._needs
        able = {c.id: c for part in self._parts for c in able_cells(layout, needs, part.index)}
        sets = itertools.combinations(able.values(), len(self._parts))
        return not any(map(self._has_devices, sets))

    def _try(self, cells: Sequence[NumaCell]) -> int:
        """How many of the parts are accepted, each on its cell, before one is refused."""
        for part, cell in zip(self._parts, cells, strict=True):
            key = cell.id, part.label
            if key not in self._verdicts:
                self._verdicts[key], self._has_changed = self._judge(part, cell), True
            if not self._verdicts[key]:
                return part.index
            if part.label != cell.id:
                part.label, self._has_changed = cell.id, True
        return len(cells)

    def _judge(self, part: _Part, cell: NumaCell) -> bool:
        lack, page_kb = fit_cell(self._layout, cell, self._needs, part.index, part.pages)
        part.pages = page_kb or part.pages
        if lack is None:
            part.pinned_on = cell.id
        return lack is None

    def _has_devices(self, cells: Sequence[NumaCell]) -> bool:
        if not self._needs.devices:
            return True
        ids = frozenset([cell.id for cell in cells])
        if ids not in self._devices_by_cells:
            granted = pci.grant(self._layout, self._needs.devices, ids)
            self._devices_by_cells[ids] = granted is not None
        return self._devices_by_cells[ids]

    def _spots(self, cells: Sequence[NumaCell]) -> list[Spot] | None:
        """None if a borrowed verdict has left a part without CPUs or pages, so its boot fails."""
        spots = []
        for part, cell in zip(self._parts, cells, strict=True):
            if isinstance(part.pages, str):
                return None
            if part.pinned_on != cell.id:
                found = fit_cell(self._layout, cell, self._needs, part.index, part.pages)
                if self._needs.is_pinned or found.page_kb != part.pages:
                    return None
            spots.append(Spot(cell, part.pages))
        return spots


@functools.lru_cache(maxsize=4096)
def _next_choice(choice: tuple[int, ...], position: int, count: int) -> tuple[int, ...] | None:
    """The next arrangement of ``range(count)`` that differs at this position or before it."""
    for place in range(position, -1, -1):
        unused = [number for number in range(count) if number not in choice[:place]]
        if later := [number for number in unused if number > choice[place]]:
            unused.remove(later[0])
            return (*choice[:place], later[0], *unused)[: len(choice)]
    return None
