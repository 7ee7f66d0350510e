"""A host's NUMA cells and free devices, drawn or as data."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model import units
from osc_placement.model.numa.cell_fit import KB_IN_MB, shared_cpu_limit
from osc_placement.model.numa.layouts import DevicePool, Layout, NumaCell
from osc_placement.model.numa.pci import TYPE_TAG

_MARGIN, _INNER_MARGIN = "  ", "    "
_LABEL_WIDTH, _BAR_LENGTH = 14, 20


def as_data(layout: Layout | None) -> dict[str, Any] | None:
    """None for a provider whose layout is not known."""
    if layout is None or layout.fault:
        return None
    return {
        "cells": [_cell_as_data(layout, cell) for cell in layout.cells],
        "devices": [
            {
                "vendor_id": pool.vendor_id,
                "product_id": pool.product_id,
                "cell": pool.cell,
                "free": pool.count,
                "tags": dict(pool.tags),
            }
            for pool in layout.devices
        ],
    }


def _cell_as_data(layout: Layout, cell: NumaCell) -> dict[str, Any]:
    return {
        "id": cell.id,
        "socket": cell.socket,
        "pinned_cpus": {"capacity": len(cell.dedicated_cpus), "free": len(cell.free_cpus)},
        "shared_cpus": {
            "capacity": shared_cpu_limit(layout, cell),
            "free": max(0, shared_cpu_limit(layout, cell) - cell.shared_used),
        },
        "memory_mb": {"capacity": cell.memory_mb, "free": max(0, cell.memory_free_mb)},
        "pages": [
            {"size_kb": one.size_kb, "capacity": one.total - one.reserved, "free": max(0, one.free)}
            for one in cell.pages
        ],
    }


def draw_layout(canvas: Canvas, layout: Layout | None) -> None:
    if layout is None or layout.fault:
        why = layout.fault if layout else "no --nova-db has a row for it"
        canvas.paragraph(f"NUMA layout not known: {why}", _MARGIN, "yellow")
        return
    if not layout.cells:
        canvas.paragraph("no NUMA cells", _MARGIN, "dim")
    for cell in layout.cells:
        socket = "" if cell.socket is None else f"socket {cell.socket}"
        title = canvas.text(f"NUMA cell {cell.id}", "cyan")
        canvas.flow(canvas.join(_MARGIN, title), canvas.text(socket, "dim"))
        rows = [
            [label.ljust(_LABEL_WIDTH), canvas.bar(capacity - free, capacity, _BAR_LENGTH), text]
            for label, free, capacity, text in _amounts(layout, cell)
        ]
        if rows:
            for line in canvas.fitted(rows, (), spare=[1], margin=len(_INNER_MARGIN)):
                canvas.line(_INNER_MARGIN, line)
        _draw_devices(canvas, [pool for pool in layout.devices if pool.cell == cell.id])
    if unplaced := [p for p in layout.devices if p.cell is None or not layout.cell(p.cell)]:
        canvas.line(_MARGIN, canvas.text("on no NUMA cell", "cyan"))
        _draw_devices(canvas, unplaced)


def _amounts(layout: Layout, cell: NumaCell) -> Iterator[tuple[str, int, int, str]]:
    """Each is a label, what is free, the capacity, and those two in words."""
    if total := len(cell.dedicated_cpus):
        yield "pinned CPUs", len(cell.free_cpus), total, f"{len(cell.free_cpus)} of {total} free"
    if total := shared_cpu_limit(layout, cell):
        free = max(0, total - cell.shared_used)
        yield "shared CPUs", free, total, f"{free} of {total} free"
    memories = [("memory", cell.memory_free_mb, cell.memory_mb)] if not cell.pages else []
    for pages in cell.pages:
        free, total = (
            n * pages.size_kb // KB_IN_MB for n in (pages.free, pages.total - pages.reserved)
        )
        memories.append((f"{units.page_size(pages.size_kb)} pages", free, total))
    for label, free, total in memories:
        if total > 0:
            some, whole = (units.quantity("MEMORY_MB", max(0, mb)) for mb in (free, total))
            yield label, max(0, free), total, f"{some} of {whole} free"


def _draw_devices(canvas: Canvas, pools: list[DevicePool]) -> None:
    free = Counter[str]()
    for pool in pools:
        kind = [pool.label, pool.tags.get(TYPE_TAG), pool.tags.get("physical_network")]
        free[" ".join(filter(None, kind))] += pool.count
    for kind_name, count in free.items():
        canvas.paragraph(f"PCI {kind_name}: {count} free", _INNER_MARGIN)
