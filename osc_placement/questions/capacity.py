"""Capacity and usage of selected providers, flat or as trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from osc_placement.api import Provider, ProviderSummary
from osc_placement.model.inventories import refuse_unknown_classes
from osc_placement.model.ownership import ONE_TIME_USE_TRAIT, is_reserved_for_its_user
from osc_placement.sources.selection import Selection, matching
from osc_placement.sources.source import Source


@dataclass(frozen=True, slots=True)
class ClassUsage:
    """One class on one provider or, without a provider, summed over many."""

    provider: Provider | None
    resource_class: str
    capacity: int
    used: int
    free: int

    @property
    def name(self) -> str | None:
        return self.provider.name if self.provider else None

    @property
    def uuid(self) -> str | None:
        return self.provider.uuid if self.provider else None

    @property
    def percent(self) -> float | None:
        return percent(self.used, self.capacity)


def percent(used: int, capacity: int) -> float | None:
    return round(100 * used / capacity, 1) if capacity else None


@dataclass(frozen=True, slots=True)
class Branch:
    """One provider of a tree, with what it has."""

    provider: Provider
    depth: int
    summary: ProviderSummary


def capacity(source: Source, selection: Selection, classes: Sequence[str]) -> list[ClassUsage]:
    """These classes, or else all, on each selected provider."""
    if classes:
        refuse_unknown_classes(classes, source.list_classes())
    chosen = {provider.uuid: provider for provider in source.select(selection)}
    return [
        ClassUsage(chosen[uuid], name, usage.capacity, usage.used, usage.free)
        for uuid, summary in source.read_summaries(list(chosen), classes=classes).items()
        for name, usage in sorted(summary.resources.items())
        if not classes or name in classes
    ]


def with_units_in_use(source: Source, lines: Sequence[ClassUsage]) -> list[ClassUsage]:
    """For sums: a unit that is reserved because a server has it counts as capacity."""
    taken = {
        line: line.provider.uuid
        for line in lines
        if line.provider and line.used > line.capacity == 0
    }
    inventories = source.runner.read("Reading inventories", {*taken.values()}, source.inventories)
    one_time_use = source.marked(ONE_TIME_USE_TRAIT) if taken else ()
    counted = {}
    for line, uuid in taken.items():
        name = line.resource_class
        traits = [ONE_TIME_USE_TRAIT] if uuid in one_time_use else []
        inventory = inventories[uuid].get(name)
        if inventory and is_reserved_for_its_user(name, inventory, line.used, traits):
            counted[line] = replace(line, capacity=line.used)
    return [counted.get(line, line) for line in lines]


def totals(source: Source, lines: Sequence[ClassUsage]) -> list[ClassUsage]:
    """One sum for each class. An over-full provider takes nothing from the room on the others."""
    sums: dict[str, tuple[int, int, int]] = {}
    for line in with_units_in_use(source, lines):
        capacity, used, free = sums.get(line.resource_class, (0, 0, 0))
        sums[line.resource_class] = capacity + line.capacity, used + line.used, free + line.free
    return [ClassUsage(None, name, *numbers) for name, numbers in sorted(sums.items())]


def is_on_children(source: Source, selection: Selection, classes: Sequence[str]) -> bool:
    """For a selection that has none of the classes: whether a provider below it has some."""
    if selection.with_children or selection.is_everything:
        return False
    return bool(capacity(source, replace(selection, with_children=True), classes))


def branches(
    source: Source, provider: str | None, patterns: Sequence[str] = ()
) -> Mapping[str, list[Branch]]:
    """By root, parents first: the trees that have ``provider``, and a name that matches."""
    topology = source.topology
    roots = topology.trees if provider is None else [topology.root_of(topology.find(provider).uuid)]
    matched = {topology.root_of(found.uuid) for found in matching(topology.values(), patterns)}
    roots = [root for root in roots if root in matched]
    uuids = [uuid for root in roots for uuid in topology.trees[root]]
    found = source.read_summaries(uuids, with_traits=True)
    return {
        root: [
            Branch(topology[uuid], topology.depths[uuid], found[uuid])
            for uuid in topology.trees[root]
            if uuid in found
        ]
        for root in roots
        if root in found
    }
