"""Capacity and usage of many providers in few requests.

A request for candidates sums up every tree that has room for it. What no such request reaches
is read provider by provider.
"""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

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

#: A class and an amount of it. Its candidates are single providers, so they never multiply.
Probe = tuple[str, int]

COMMON_PROBE: Probe = ("VCPU", 1)
#: Reading one provider singly costs the service about as much as summing up this many.
SUMMARIES_PER_READ = 50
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


def has_same_capacities(inventories: Mapping[str, Inventory], usages: Mapping[str, Usage]) -> bool:
    """Whether a summary bears out stored inventories: the same classes, and as much of each."""
    stored = {name: inventory.capacity for name, inventory in inventories.items()}
    return stored == {name: usage.capacity for name, usage in usages.items()}


def survey(
    api: Client,
    runner: Runner,
    uuids: Sequence[str],
    probes: Sequence[Probe],
    read_one: Callable[[str], Iterable[Probe]],
    break_even: float,
) -> dict[str, ProviderSummary]:
    """The summaries that probes reach, while over ``break_even`` providers are missing.

    Each of the others goes to ``read_one``, which returns the probes that would have reached it.
    """
    found: dict[str, ProviderSummary] = {}
    missing, waiting = list(uuids), list(probes)
    tried = set(probes)
    while waiting and len(missing) > break_even:
        found |= summaries_for(api, waiting.pop(0))
        missing = [uuid for uuid in missing if uuid not in found]
        if not waiting:
            # A few of those left show which class, if any, would reach many of the others.
            sample = missing[:: max(1, len(missing) // _SAMPLE_SIZE)][:_SAMPLE_SIZE]
            reaching = runner.read("Reading providers", sample, read_one).values()
            votes = Counter(vote for some in reaching for vote in some if vote not in tried)
            missing = [uuid for uuid in missing if uuid not in sample]
            best = votes.most_common(1)
            waiting = [vote for vote, n in best if n / len(sample) * len(missing) > break_even]
            tried.update(waiting)
    runner.read("Reading providers", missing, read_one)
    return found


def probes_that_reach(
    inventories: Mapping[str, Inventory], usages: Mapping[str, Usage]
) -> Iterable[Probe]:
    for name, usage in usages.items():
        least = inventories[name].round_up(1)
        if inventories[name].allows(least) and least <= usage.free:
            yield name, least
