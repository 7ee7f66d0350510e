"""The inside of a host as room that the solver can count.

Each NUMA cell, and each kind of device on one, is one more provider of the host. The solver then
picks a server's cell, which no plan can. So what it proves holds for every plan, but a plan that
it finds must be tried on ``Interiors``, where Nova picks.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from osc_placement.model.numa import pci, room
from osc_placement.model.numa.layouts import DevicePool, Layout, NumaCell
from osc_placement.model.numa.needs import Footprint, Needs
from osc_placement.questions.shapes import Cell, Need, Shape

# It stands between the host's UUID and the name of its part.
_MARK = "#"
_DEVICES = "devices"
# With more ways than this to put a server on a host's cells, the solver counts by host.
_MOST_WAYS = 24


def is_inside(cell: Cell) -> bool:
    return _MARK in cell[0]


def provider_of(cell: Cell) -> str:
    """The real provider: for the inside of a host, that host's root."""
    return cell[0].partition(_MARK)[0]


def outside(takes: Mapping[Cell, int]) -> dict[Cell, int]:
    return {cell: amount for cell, amount in takes.items() if not is_inside(cell)}


def inside(takes: Mapping[Cell, int]) -> dict[Cell, int]:
    return {cell: amount for cell, amount in takes.items() if is_inside(cell)}


def free_in(layout: Layout) -> dict[Cell, int]:
    """An amount is below 0 where a cell is overcommitted."""
    free = _of_devices(layout, layout.devices)
    for cell in layout.cells:
        free |= _on(layout, cell, room.room_on(layout, cell))
    return free


def needed_in(layout: Layout, needs: Needs, footprint: Footprint) -> dict[Cell, int]:
    """What an arriving server needs, where Nova has put it."""
    needed = _of_devices(layout, footprint.devices)
    for index, taken in enumerate(footprint.cells):
        if cell := layout.cell(taken.id):
            needed |= _on(layout, cell, room.needed_of(cell, needs, index, taken.page_kb))
    return needed


def held_in(layout: Layout, footprint: Footprint) -> dict[Cell, int]:
    """What a server of the host frees by leaving."""
    held = Counter[Cell]()
    for device in footprint.devices:
        index = pci.pool_of(device, layout.devices)
        pool = device if index is None else layout.devices[index]
        held[_provider_of_pool(layout, pool), _DEVICES] += device.count
    for taken in footprint.cells:
        if cell := layout.cell(taken.id):
            held.update(_on(layout, cell, room.held_of(cell, taken, footprint)))
    return dict(held)


def shapes_by_cell(shapes: Sequence[Shape], layout: Layout, needs: Needs) -> list[Shape]:
    """Each shape, once for each way to put the server on the host's cells."""
    wanted = len(needs.cells)
    choices: Iterator[tuple[NumaCell, ...]]
    if needs.has_like_cells:
        count = math.comb(len(layout.cells), wanted)
        choices = itertools.combinations(layout.cells, wanted)
    else:
        count = math.perm(len(layout.cells), wanted)
        choices = itertools.permutations(layout.cells, wanted)
    if count > _MOST_WAYS:
        return list(shapes)
    ways = [way for cells in choices for way in _ways_on(cells, layout, needs)]
    return [shape._replace(needs=(*shape.needs, *way)) for shape in shapes for way in ways]


def _ways_on(cells: Sequence[NumaCell], layout: Layout, needs: Needs) -> Iterator[list[Need]]:
    """One for each choice of page sizes."""
    ids, of_devices = [cell.id for cell in cells], []
    for request in needs.devices:
        providers = {
            _provider_of_pool(layout, pool): None
            for pool in layout.devices
            if pci.serves(pool, request) and pci.is_within_reach(layout, pool, request.policy, ids)
        }
        if not providers:
            return
        of_devices.append(Need(((_DEVICES, 1),), request.count, tuple(providers)))
    for sizes in itertools.product(*(room.page_sizes(cell, needs) for cell in cells)):
        way = list(of_devices)
        for index, (cell, page_kb) in enumerate(zip(cells, sizes, strict=True)):
            amounts = room.needed_of(cell, needs, index, page_kb).items()
            provider = _provider_of_cell(layout, cell)
            way.append(Need(tuple(pair for pair in amounts if pair[1]), 1, (provider,)))
        yield way


def _provider_of_cell(layout: Layout, cell: NumaCell) -> str:
    return f"{layout.uuid}{_MARK}cell {cell.id}"


def _provider_of_pool(layout: Layout, pool: DevicePool) -> str:
    """Pools that differ only in their addresses count as one."""
    kind, network = pool.tags.get(pci.TYPE_TAG), pool.tags.get("physical_network")
    return f"{layout.uuid}{_MARK}{pool.label} {kind} of {network} on cell {pool.cell}"


def _on(layout: Layout, cell: NumaCell, amounts: Mapping[str, int]) -> dict[Cell, int]:
    provider = _provider_of_cell(layout, cell)
    return {(provider, name): amount for name, amount in amounts.items() if amount}


def _of_devices(layout: Layout, pools: Sequence[DevicePool]) -> dict[Cell, int]:
    counts = Counter[Cell]()
    for pool in pools:
        counts[_provider_of_pool(layout, pool), _DEVICES] += pool.count
    return dict(counts)
