"""Capacity and usage of selected providers, flat or as trees."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from osc_placement.api import Client, Provider, ProviderSummary
from osc_placement.changes import checks
from osc_placement.questions.landscape import Landscape
from osc_placement.sources.parallel import Runner
from osc_placement.sources.selection import Directory, Selection, select
from osc_placement.sources.summaries import survey


@dataclass(frozen=True, slots=True)
class Line:
    """One class on one provider or, without a provider, on many."""

    provider: Provider | None
    resource_class: str
    capacity: int
    used: int
    free: int


@dataclass(frozen=True, slots=True)
class Branch:
    provider: Provider
    depth: int
    summary: ProviderSummary


def percent(used: int, capacity: int) -> float | None:
    return round(100 * used / capacity, 1) if capacity else None


def capacity(api: Client, runner: Runner, selection: Selection, classes: list[str]) -> list[Line]:
    """With no ``classes``, all of them."""
    if classes:
        checks.refuse_unknown_classes(classes, checks.known_classes(api))
    everything = api.providers.list()
    chosen = {provider.uuid: provider for provider in select(api, selection, everything)}
    summaries = survey(api, runner, list(chosen), fleet_size=len(everything))
    return [
        Line(chosen[uuid], name, usage.capacity, usage.used, usage.free)
        for uuid, summary in summaries.items()
        for name, usage in sorted(summary.resources.items())
        if not classes or name in classes
    ]


def totals(lines: Iterable[Line]) -> list[Line]:
    """An over-full provider takes nothing away from the room on the others."""
    sums: dict[str, tuple[int, int, int]] = {}
    for line in lines:
        capacity, used, free = sums.get(line.resource_class, (0, 0, 0))
        sums[line.resource_class] = capacity + line.capacity, used + line.used, free + line.free
    return [Line(None, name, *numbers) for name, numbers in sorted(sums.items())]


def branches(
    api: Client, runner: Runner, land: Landscape, provider: str | None
) -> Mapping[str, list[Branch]]:
    """By root, parents first: every tree, or the one that ``provider`` is in."""
    roots = list(land.trees)
    if provider is not None:
        roots = [land.root_of[Directory(list(land.providers.values())).find(provider).uuid]]
    uuids = [uuid for root in roots for uuid in land.trees[root]]
    summaries = survey(api, runner, uuids, fleet_size=len(land.providers), with_traits=True)
    return {
        root: [
            Branch(land.providers[uuid], land.depth[uuid], summaries[uuid])
            for uuid in land.trees[root]
            if uuid in summaries
        ]
        for root in roots
        if root in summaries
    }
