"""Finds out what is out of date in an earlier picture, in few requests.

Most writes raise a provider's generation, which the list of providers shows. Three do not:
a claim that leaves, a write of aggregates below API 1.19, and the renaming of a class.
"""

from collections import defaultdict
from collections.abc import Mapping, Set

from osc_placement.api import ProviderSummary
from osc_placement.api.models import Amounts
from osc_placement.model.cloud import ProviderState, members_by_aggregate
from osc_placement.model.topology import Topology
from osc_placement.sources.live import LiveSource
from osc_placement.sources.picture import Picture
from osc_placement.sources.summaries import (
    SUMMARIES_PER_READ,
    Probe,
    has_same_capacities,
    probes_that_reach,
    summaries_for,
    usage_of,
)


def refresh(picture: Picture, source: LiveSource) -> None:
    """Forget each part that may have changed. The reader then finds it missing, and reads it."""
    states = {uuid: picture.state_of(uuid) for uuid in picture.providers}
    classes = source.list_classes()
    renamed = {
        uuid for uuid, state in states.items() if {*state.inventories, *state.usage} - classes
    }
    picture.forget(renamed)

    holders = {uuid for uuid, shares in picture.shares.items() if shares}
    used = {}
    for uuid, summary in _read_summaries(source, picture, states, holders).items():
        if uuid in states and not _is_the_same_provider(summary, states[uuid], picture):
            picture.forget([uuid])
        used[uuid] = {name: usage.used for name, usage in summary.resources.items()}
    unseen = sorted(holders - used.keys())
    singly = source.runner.read("Checking providers", unseen, source.api.usages.of_provider)
    for uuid, usages in singly.items():
        if uuid in picture.inventories and usages.value.keys() != states[uuid].inventories.keys():
            picture.forget([uuid])
        used[uuid] = usages.value

    # The list comes after the usage, so it shows any new claim that made up for one that left.
    picture.follow(source.list_providers_anew())
    # Under the same generation claims can only have left, so the same usage means the same claims.
    for uuid in holders:
        if _without_zeros(used.get(uuid, {})) != states[uuid].usage:
            picture.forget_shares(uuid)
    for uuid in _with_other_aggregates(picture, source):
        del picture.aggregates[uuid]


def _read_summaries(
    source: LiveSource, picture: Picture, states: Mapping[str, ProviderState], wanted: Set[str]
) -> dict[str, ProviderSummary]:
    """Sends the probe that saves the most single reads, and so on while one saves any."""
    reach = _providers_by_probe(picture, states)
    found: dict[str, ProviderSummary] = {}

    def saving(probe: Probe) -> float:
        cost = 1 + len(reach[probe]) / SUMMARIES_PER_READ
        return len((reach[probe] & wanted) - found.keys()) - cost

    while reach and saving(best := max(reach, key=saving)) > 0:
        found |= summaries_for(source.api, best)
        del reach[best]
    return found


def _providers_by_probe(
    picture: Picture, states: Mapping[str, ProviderState]
) -> dict[Probe, set[str]]:
    """The providers that each probe would sum up, if nothing has changed."""
    reach: dict[Probe, set[str]] = defaultdict(set)
    for tree in Topology(picture.providers.values()).trees.values():
        probes: set[Probe] = set()
        for uuid in tree:
            state = states[uuid]
            if uuid in picture.inventories:
                usages = usage_of(state.inventories, state.usage)
                probes.update(probes_that_reach(state.inventories, usages))
            elif uuid in picture.shares:
                probes.update((name, 1) for name in state.usage)
        for probe in sorted(probes):
            reach[probe].update(tree)
    return reach


def _is_the_same_provider(summary: ProviderSummary, state: ProviderState, picture: Picture) -> bool:
    """One that was deleted and made again can have reached its old generation."""
    uuid = state.provider.uuid
    if uuid in picture.traits and state.traits != set(summary.traits):
        return False
    if uuid not in picture.inventories:
        return True
    return has_same_capacities(state.inventories, summary.resources)


def _without_zeros(amounts: Amounts) -> Amounts:
    return {name: amount for name, amount in amounts.items() if amount}


def _with_other_aggregates(picture: Picture, source: LiveSource) -> set[str]:
    """The providers that have joined or left one of the aggregates that the picture knows."""
    before = members_by_aggregate({uuid: picture.state_of(uuid) for uuid in picture.aggregates})
    if len(before) >= len(picture.aggregates):
        # Reading them all again takes no more requests than checking them.
        return set(picture.aggregates)
    now = source.runner.read("Checking aggregates", before, lambda uuid: source.in_any((uuid,)))
    differing = {member for uuid in before for member in before[uuid] ^ set(now[uuid])}
    return differing & picture.aggregates.keys()
