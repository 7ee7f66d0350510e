"""Capacity and usage of many providers in few requests.

A request for candidates sums up every tree that has room for it. What no such request reaches
is read provider by provider.
"""

import contextlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from osc_placement.api import (
    Client,
    Inventory,
    ProviderSummary,
    Request,
    RequestGroup,
    ServerError,
    Since,
    Usage,
)
from osc_placement.sources.parallel import Runner

#: A class and an amount of it.
Probe = tuple[str, int]

COMMON_PROBE: Probe = ("VCPU", 1)
# Reading one provider singly costs the service about as much as summing up this many.
_SUMMARIES_PER_READ = 50
_SAMPLE_SIZE = 6


def summaries_for(api: Client, probe: Probe) -> Mapping[str, ProviderSummary]:
    """Every provider of every tree that has room for ``probe``, unless the service cuts them."""
    name, amount = probe
    # An old summary lacks classes, and a sharing provider with a parent can make the query fail.
    with contextlib.suppress(ServerError):
        if api.supports(Since.NESTED_CANDIDATES):
            # The service answers a numbered group faster than the unnumbered one.
            return api.candidates.list(Request({"1": RequestGroup({name: amount})})).summaries
    return {}


def usage_of(inventories: Mapping[str, Inventory], used: Mapping[str, int]) -> dict[str, Usage]:
    return {name: Usage(found.capacity, used.get(name, 0)) for name, found in inventories.items()}


def survey(
    api: Client,
    runner: Runner,
    uuids: Sequence[str],
    fleet_size: int,
    probe: Probe,
    with_traits: bool,
) -> dict[str, ProviderSummary]:
    """A summary of each provider that still exists, in the order given."""
    found: dict[str, ProviderSummary] = {}
    break_even = fleet_size / _SUMMARIES_PER_READ + 1

    def read_one(uuid: str) -> list[Probe]:
        inventories = api.inventories.list(uuid).value
        usages = usage_of(inventories, api.usages.of_provider(uuid).value if inventories else {})
        traits = api.provider_traits.list(uuid).value if with_traits else ()
        found[uuid] = ProviderSummary(usages, tuple(traits))
        return list(_probes_that_reach(inventories, usages))

    tried: set[Probe] = set()
    missing = list(uuids)
    next_probe: Probe | None = probe
    while next_probe and len(missing) > break_even:
        tried.add(next_probe)
        found |= summaries_for(api, next_probe)
        missing = [uuid for uuid in missing if uuid not in found]
        # A few of those left show which class, if any, would reach many of the others.
        sample = missing[:: max(1, len(missing) // _SAMPLE_SIZE)][:_SAMPLE_SIZE]
        reaching = runner.read("Reading providers", sample, read_one).values()
        votes = Counter(vote for probes in reaching for vote in probes if vote not in tried)
        missing = [uuid for uuid in missing if uuid not in sample]
        next_probe = None
        for best, count in votes.most_common(1):
            if count / len(sample) * len(missing) > break_even:
                next_probe = best
    runner.read("Reading providers", missing, read_one)
    return {uuid: found[uuid] for uuid in uuids if uuid in found}


def _probes_that_reach(
    inventories: Mapping[str, Inventory], usages: Mapping[str, Usage]
) -> Iterable[Probe]:
    for name, inventory in inventories.items():
        least = inventory.round_up(1)
        if inventory.allows(least) and least <= usages[name].free:
            yield name, least
