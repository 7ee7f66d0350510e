"""The hosts on which the service itself finds candidates."""

from dataclasses import dataclass

from osc_placement.api import Client, Request
from osc_placement.api.request import UNNUMBERED
from osc_placement.questions.facts import Facts
from osc_placement.questions.landscape import Landscape
from osc_placement.questions.matching import Matcher


@dataclass(frozen=True)
class Offer:
    candidates: int
    hosts: frozenset[str]
    #: Hosts that meet every constraint and yet have no candidate in the answer.
    absent: frozenset[str]


def ask_for_offer(api: Client, land: Landscape, facts: Facts, request: Request) -> Offer:
    candidates = api.candidates.list(request).candidates
    expected = frozenset(filter(Matcher(land, facts, request).matches, land.hosts))
    found: set[str | None] = set()
    for candidate in candidates:
        if own := candidate.allocations.keys() - land.pools:
            found.update(map(land.root_of.get, own))
        else:
            # Pools alone serve it, and the answer doesn't say through which hosts.
            pools = candidate.allocations.keys()
            found.update(root for root in expected if pools <= set(land.reach(root)))
    hosts = frozenset(root for root in land.hosts if root in found)
    return Offer(len(candidates), hosts, expected - hosts)


def service_may_err(land: Landscape, facts: Facts, request: Request) -> bool:
    """Whether the service is known to miss candidates for such a request.

    It keeps only one host for an unnumbered group that pools alone serve. Under isolate it
    inflates a class that the unnumbered group has in common with a named one.
    """
    named = [group for name, group in request.groups.items() if name != UNNUMBERED]
    if UNNUMBERED not in request.groups or not all(g.resources for g in request.groups.values()):
        return False
    amounts = request.groups[UNNUMBERED].resources
    pooled = all(land.pools & facts.taking(*amount) for amount in amounts.items())
    shared = any(amounts.keys() & group.resources.keys() for group in named)
    return bool(named) and (pooled or (shared and request.group_policy == "isolate"))
