"""A host's layout once a server has come or gone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.model.numa import pci
from osc_placement.model.numa.cell_fit import KB_IN_MB, pages_for
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.numa.layouts import DevicePool, Layout, NumaCell
from osc_placement.model.numa.needs import DEDICATED, ISOLATE, SHARED, Footprint, Needs, TakenCell
from osc_placement.model.numa.pinning import pins_on, with_siblings


class Arrival(NamedTuple):
    """What a server takes of a host, and the host's layout with it."""

    footprint: Footprint
    layout: Layout


def arrive(layout: Layout, needs: Needs, server: str = "") -> Arrival | None:
    """As Nova would place it. None if the host refuses it."""
    if (spots := choose_cells(layout, needs)) is None:
        return None
    taken = []
    for index, (guest, (cell, page_kb)) in enumerate(zip(needs.cells, spots, strict=True)):
        pins = None
        if needs.is_pinned:
            pins = pins_on(cell, guest.cpus, needs.emulator_cpus(index), needs.thread_policy)
        taken.append(TakenCell(cell.id, guest.cpus, guest.memory_mb, page_kb, pins or frozenset()))
    granted = pci.grant(layout, needs.devices, [cell.id for cell in taken])
    assert granted
    footprint = Footprint(
        uuid=server,
        cells=tuple(taken),
        cpu_policy=DEDICATED if needs.is_pinned else SHARED,
        thread_policy=needs.thread_policy,
        isolates_emulator=needs.isolates_emulator,
        requests=needs.devices,
        devices=granted.taken,
    )
    cells = _cells_after(layout, footprint, sign=1)
    return Arrival(footprint, replace(layout, cells=cells, devices=granted.left))


def leave(layout: Layout, footprint: Footprint) -> Layout:
    cells = _cells_after(layout, footprint, sign=-1)
    return replace(layout, cells=cells, devices=_with_devices(layout.devices, footprint.devices))


def emptied(layout: Layout, footprints: Iterable[Footprint]) -> Layout:
    """With nothing in use. Only its servers' ``footprints`` tell of the devices that are."""
    cells = []
    for cell in layout.cells:
        pages = tuple(replace(pages, used=0) for pages in cell.pages)
        cells.append(
            replace(cell, memory_used_mb=0, shared_used=0, pinned_cpus=frozenset(), pages=pages)
        )
    held = [device for footprint in footprints for device in footprint.devices]
    return replace(layout, cells=tuple(cells), devices=_with_devices(layout.devices, held))


def shared_cpus_of(taken: TakenCell, footprint: Footprint) -> int:
    """A server with mixed CPUs pins some of them, and shares the rest."""
    return 0 if footprint.cpu_policy == DEDICATED else max(0, taken.cpus - len(taken.pins))


def cpus_kept_by(taken: TakenCell, footprint: Footprint, cell: NumaCell) -> frozenset[int]:
    return with_siblings(cell, taken.pins) if footprint.thread_policy == ISOLATE else taken.pins


def _cells_after(layout: Layout, footprint: Footprint, sign: int) -> tuple[NumaCell, ...]:
    cells = {cell.id: cell for cell in layout.cells}
    for taken in footprint.cells:
        if taken.id in cells:
            cells[taken.id] = _cell_after(cells[taken.id], taken, footprint, sign)
    return tuple(cells.values())


def _cell_after(cell: NumaCell, taken: TakenCell, footprint: Footprint, sign: int) -> NumaCell:
    its_pages, pages = pages_for(cell, taken.page_kb), []
    for some in cell.pages:
        if some in its_pages:
            count = taken.memory_mb * KB_IN_MB // some.size_kb
            some = replace(some, used=max(0, some.used + sign * count))
        pages.append(some)
    kept = cpus_kept_by(taken, footprint, cell)
    return replace(
        cell,
        memory_used_mb=max(0, cell.memory_used_mb + sign * taken.memory_mb),
        shared_used=max(0, cell.shared_used + sign * shared_cpus_of(taken, footprint)),
        pinned_cpus=cell.pinned_cpus | kept if sign > 0 else cell.pinned_cpus - kept,
        pages=tuple(pages),
    )


def _with_devices(
    pools: Sequence[DevicePool], devices: Iterable[DevicePool]
) -> tuple[DevicePool, ...]:
    pools = list(pools)
    for device in devices:
        if (index := pci.pool_of(device, pools)) is None:
            pools.append(device)
        else:
            pools[index] = replace(pools[index], count=pools[index].count + device.count)
    return tuple(pools)
