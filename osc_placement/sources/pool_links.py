"""Finds which hosts reach which pools in a number of requests that doesn't grow with the fleet."""

from collections.abc import Set

from osc_placement.api import Client, Request, RequestGroup, ServerError
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.questions.facts import Facts
from osc_placement.questions.landscape import Landscape

_FEW_POOLS = 12
_FEW_HOSTS = 4
_HOST_CLASSES = ("VCPU", "MEMORY_MB")


def read_pool_links(api: Client, land: Landscape, facts: Facts, request: Request) -> Set[str]:
    """Link the pools that can supply ``request``. Returns the hosts whose pools stay unknown."""
    useful = land.pools & facts.suppliers(request)
    if len(useful) <= _FEW_POOLS:
        land.read_links(land.pools if len(land.pools) <= _FEW_POOLS else useful)
    elif (unseen := _link_by_candidates(api, land, facts, request)) is None:
        land.read_links(useful)
    elif len(unseen) > _FEW_HOSTS:
        return unseen
    else:
        for root in unseen:
            land.read_links_of(root)
    return frozenset()


def _link_by_candidates(
    api: Client, land: Landscape, facts: Facts, request: Request
) -> set[str] | None:
    """Pair pools with hosts by asking for an amount from each. None if that can't be trusted.

    A host shows up only if it has room for something; the others are returned.
    """
    amounts = {pair for group in request.groups.values() for pair in group.resources.items()}
    pooled = sorted(pair for pair in amounts if land.pools & facts.taking(*pair))
    own = [pair for pair in sorted(amounts) if pair not in pooled]
    # Every host that could match has room for each of the latter, so one of them is enough.
    probes = [*((name, 1) for name in _HOST_CLASSES), *own[:1]]
    unseen = set(land.hosts)
    for name, amount in probes:
        takers = facts.taking(name, amount) - land.pools
        reached = {land.root_of[uuid] for uuid in takers if uuid in land.root_of}
        if reached.isdisjoint(unseen):
            continue
        host = RequestGroup({name: amount}, forbidden=(SHARING_TRAIT,))
        for pair in pooled:
            pool = RequestGroup(dict([pair]), required=(SHARING_TRAIT,))
            if not _link_pairs(api, land, host, pool, reached):
                return None
        unseen -= reached
    return unseen if own or len(unseen) <= _FEW_HOSTS else None


def _link_pairs(
    api: Client, land: Landscape, host: RequestGroup, pool: RequestGroup, reached: Set[str]
) -> bool:
    """Returns whether the answer is known to cover every host."""
    try:
        pairs = api.candidates.list(Request({"1": host, "2": pool})).candidates
    except ServerError:
        return False
    paired = set()
    for pair in pairs:
        for member in pair.allocations.keys() - land.pools:
            paired.add(land.root_of.get(member))
            for uuid in pair.allocations:
                land.link(uuid, member)
    # A longer answer proves that the service's limit on candidates lies above this one.
    return paired >= reached or len(api.candidates.list(Request({"1": host})).candidates) > len(
        pairs
    )
