"""Layouts in a file: sets of CPUs as text, and checks of the values that decide a verdict."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from osc_placement.model.numa import cpu_sets
from osc_placement.model.numa.cpu_sets import Cpus
from osc_placement.model.numa.layouts import Cores, Layout, NumaCell
from osc_placement.model.numa.needs import (
    CPU_POLICIES,
    DEVICE_POLICIES,
    THREAD_POLICIES,
    Footprint,
)
from osc_placement.model.phrases import either
from osc_placement.snapshots import Place, scalars
from osc_placement.snapshots.scalars import BadValue

_LONGEST_TEXT = 65535


def as_text(value: object) -> str | None:
    """CPUs as ``0-3,8``, and cores as such sets with spaces between. None for any other value."""
    if isinstance(value, frozenset):
        return cpu_sets.spell(value)
    if isinstance(value, tuple) and value and isinstance(value[0], frozenset):
        return _spell_cores(value)
    return None


@functools.lru_cache(maxsize=256)
def _spell_cores(cores: Cores) -> str:
    return " ".join(map(cpu_sets.spell, cores))


# Like hosts have the same texts, and share one copy of each.
_parse_cpus = functools.lru_cache(maxsize=4096)(cpu_sets.parse)


@functools.lru_cache(maxsize=256)
def _parse_cores(text: str) -> Cores:
    return tuple(map(cpu_sets.parse, text.split()))


def _reader(parse: Callable[[str], object], example: str) -> Callable[[object, Place], object]:
    def read(value: object, place: Place) -> object:
        try:
            return parse(scalars.text(value, place, longest=_LONGEST_TEXT, empty=True))
        except ValueError:
            raise BadValue(place, f"{scalars.shown(value)} is not like {example!r}") from None

    return read


#: By the type of a field.
READERS: Mapping[object, Callable[[object, Place], object]] = {
    Cpus: _reader(_parse_cpus, "0-3,8"),
    Cores: _reader(_parse_cores, "0,8 1,9"),
}


def checked_layout(layout: Layout, place: Place) -> Layout:
    if len({cell.id for cell in layout.cells}) < len(layout.cells):
        raise BadValue((*place, "cells"), "two cells have the same id")
    for key, ratio in {"cpu_ratio": layout.cpu_ratio, "ram_ratio": layout.ram_ratio}.items():
        if ratio <= 0:
            raise BadValue((*place, key), "it must be above 0")
    cells = (_checked_cell(cell, (*place, "cells", n)) for n, cell in enumerate(layout.cells))
    return replace(layout, uuid=scalars.uuid(layout.uuid, (*place, "uuid")), cells=tuple(cells))


def _checked_cell(cell: NumaCell, place: Place) -> NumaCell:
    sizes = [pages.size_kb for pages in cell.pages]
    if 0 in sizes or sizes != sorted(set(sizes)):
        raise BadValue((*place, "pages"), "list each size_kb once, from the smallest up")
    if not cell.cores:
        cpus = sorted(cell.dedicated_cpus | cell.shared_cpus)
        return replace(cell, cores=tuple(frozenset([cpu]) for cpu in cpus))
    if strays := cell.dedicated_cpus.difference(*cell.cores):
        raise BadValue((*place, "cores"), f"no core has the dedicated CPU {min(strays)}")
    return cell


def checked_footprint(footprint: Footprint, place: Place) -> Footprint:
    _insist_on(CPU_POLICIES, footprint.cpu_policy, (*place, "cpu_policy"))
    _insist_on(THREAD_POLICIES, footprint.thread_policy, (*place, "thread_policy"))
    for index, cell in enumerate(footprint.cells):
        if not cell.memory_mb:
            raise BadValue((*place, "cells", index, "memory_mb"), "it must be at least 1")
    for index, request in enumerate(footprint.requests):
        _insist_on(DEVICE_POLICIES, request.policy, (*place, "requests", index, "policy"))
        if not (request.count and request.specs):
            raise BadValue((*place, "requests", index), "it needs a count above 0, and a spec")
    uuid = scalars.uuid(footprint.uuid, (*place, "uuid"))
    return footprint if uuid == footprint.uuid else replace(footprint, uuid=uuid)


def _insist_on(known: Sequence[str], word: str | None, place: Place) -> None:
    if word is not None and word not in known:
        raise BadValue(place, f"{word!r} is not {either(known)}")
