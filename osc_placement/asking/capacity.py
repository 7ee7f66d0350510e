"""Capacity and trees. Without what-ifs or sums by group, only the selected providers are read."""

from collections.abc import Sequence

from osc_placement.asking import Warn
from osc_placement.asking.hosts import selected_roots
from osc_placement.asking.reports import warn_if_no_zones
from osc_placement.asking.what_ifs import Supposition, WhatIfs, with_their_copies, without
from osc_placement.model.inventories import refuse_unknown_classes
from osc_placement.questions.groupings import AGGREGATE, ZONE
from osc_placement.reports.sums import Sum, Sums
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source


def supposed_providers(
    source: Source, selection: Selection, what_ifs: WhatIfs, *, asks_nova: bool = False
) -> tuple[Source, Selection]:
    """The supposed cloud, and the selection in it: with copies, and with disks that are shared."""
    if not what_ifs:
        return source, selection
    selected = {provider.uuid for provider in source.select(selection)}
    supposition = Supposition(source, what_ifs)
    supposition.insist_on_any_of(set(map(source.topology.root_of, selected)))
    whole = without(supposition.read_whole(asks_nova=asks_nova), supposition.excluded)
    selected = with_their_copies(whole.cloud, selected) & whole.topology.keys()
    for pool, disks in whole.cloud.stand_ins.items():
        if not selected.isdisjoint(disks.values()):
            selected.add(pool)
    return whole, Selection(among=frozenset(selected))


def sums_by(
    source: Source,
    selection: Selection,
    what_ifs: WhatIfs,
    warn: Warn,
    *,
    by: str,
    classes: Sequence[str] = (),
) -> tuple[MemorySource, list[Sum]]:
    """Sums over the selected hosts, and the supposed cloud that they are of."""
    if classes:
        refuse_unknown_classes(classes, source.list_classes())
    roots, supposition = set(selected_roots(source, selection)), Supposition(source, what_ifs)
    whole = without(supposition.read_whole(every_aggregate=by == AGGREGATE), supposition.excluded)
    if by == ZONE:
        warn_if_no_zones(source.context, warn)
    lines = Sums(whole).by(by, with_their_copies(whole.cloud, roots))
    return whole, [line for line in lines if not classes or line.resource_class in classes]
