"""Finds out from the service which hosts can draw on which pools."""

from collections.abc import Collection, Iterable, Sequence, Set

from osc_placement.api import Client, Provider, Request, RequestGroup, ServerError
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.sources.source import Source

_FEW_POOLS = 12
_FEW_HOSTS = 4
_HOST_CLASSES = ("VCPU", "MEMORY_MB")
# Keeps a query string well within what web servers take.
_AGGREGATES_PER_QUERY = 100


class PoolLinks:
    """Fills ``links`` with each root's pools, reading no more than a question needs."""

    def __init__(self, source: Source, api: Client, links: dict[str, list[str]]) -> None:
        self._source, self._api, self._links = source, api, links
        self._pairs: set[tuple[str, str]] = set()
        self._read_pools: set[str] = set()
        self._read_roots: set[str] = set()

    def are_known(self, root: str) -> bool:
        return self._read_pools == self._source.topology.pools or root in self._read_roots

    def read(self, pools: Collection[str] = (), roots: Collection[str] = ()) -> None:
        """A pool takes up to two requests. A tree takes one for each provider, and one more."""
        read, unread = self._source.runner.read, sorted(set(pools) - self._read_pools)
        aggregates = read("Reading pools", unread, self._aggregates)
        members = read("Reading aggregates", {*aggregates.values()}, self._members)
        self._add((pool, m) for pool, uuids in aggregates.items() for m in members.get(uuids, ()))
        self._read_pools.update(unread)
        for root in (root for root in roots if not self.are_known(root)):
            self._read_roots.add(root)
            aggregates = read("Reading a tree", self._source.topology.trees[root], self._aggregates)
            uuids = sorted({uuid for found in aggregates.values() for uuid in found})
            self._add((pool, root) for pool in self._members(uuids, SHARING_TRAIT))

    def read_for(self, request: Request) -> Set[str]:
        """In a number of requests that doesn't grow with the fleet. Returns the hosts left out."""
        pools = self._source.topology.pools
        useful = pools & self._source.suppliers(request)
        if len(useful) <= _FEW_POOLS:
            self.read(pools if len(pools) <= _FEW_POOLS else useful)
        elif (unseen := self._link_by_candidates(request)) is None:
            self.read(useful)
        elif len(unseen) > _FEW_HOSTS:
            return unseen
        else:
            self.read(roots=unseen)
        return frozenset()

    def _link_by_candidates(self, request: Request) -> set[str] | None:
        """Pair pools with hosts by asking for an amount from each. None if that can't be trusted.

        A host shows up only if it has room for something; the others are returned.
        """
        topology, taking = self._source.topology, self._source.taking
        amounts = {pair for group in request.groups.values() for pair in group.resources.items()}
        pooled = sorted(pair for pair in amounts if topology.pools & taking(*pair))
        own = [pair for pair in sorted(amounts) if pair not in pooled]
        # Every host that could match has room for each of the latter, so one of them is enough.
        probes = [*((name, 1) for name in _HOST_CLASSES), *own[:1]]
        unseen = set(topology.hosts)
        for name, amount in probes:
            takers = taking(name, amount) - topology.pools
            reached = {topology.root_of(uuid) for uuid in takers if uuid in topology}
            if reached.isdisjoint(unseen):
                continue
            host = RequestGroup({name: amount}, forbidden=(SHARING_TRAIT,))
            for pair in pooled:
                pool = RequestGroup(dict([pair]), required=(SHARING_TRAIT,))
                if not self._link_pairs(host, pool, reached):
                    return None
            unseen -= reached
        return unseen if own or len(unseen) <= _FEW_HOSTS else None

    def _link_pairs(self, host: RequestGroup, pool: RequestGroup, reached: Set[str]) -> bool:
        """Returns whether the answer is known to cover every host."""
        topology, ask = self._source.topology, self._api.candidates.list
        try:
            found = [c.allocations.keys() for c in ask(Request({"1": host, "2": pool})).candidates]
        except ServerError:
            return False
        pairs = [(uuid, own) for used in found for own in used - topology.pools for uuid in used]
        self._add(pairs)
        if reached <= {topology.root_of(own) for _, own in pairs}:
            return True
        # A longer answer proves that the service's limit on candidates lies above this one.
        return len(ask(Request({"1": host})).candidates) > len(found)

    def _add(self, pairs: Iterable[tuple[str, str]]) -> None:
        if new := set(pairs) - self._pairs:
            self._pairs |= new
            self._links.update(self._source.topology.links(self._pairs))

    def _aggregates(self, uuid: str) -> tuple[str, ...]:
        return tuple(sorted(self._api.provider_aggregates.list(uuid).value))

    def _members(self, aggregates: Sequence[str], *required: str) -> list[str]:
        members: list[Provider] = []
        for start in range(0, len(aggregates), _AGGREGATES_PER_QUERY):
            some = tuple(aggregates[start : start + _AGGREGATES_PER_QUERY])
            members += self._api.providers.list(RequestGroup(required=required, member_of=(some,)))
        return [member.uuid for member in members]
