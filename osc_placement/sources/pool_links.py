"""Finds out from the service which hosts can draw on which pools."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set

from osc_placement.api import Client, Provider, Request, RequestGroup, ServerError
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.sources.source import MOST_CANDIDATES_A_HOST, Source
from osc_placement.sources.summaries import Probe

HOST_CLASSES = ("VCPU", "MEMORY_MB")
_FEW_POOLS = 12
_SAMPLE_SIZE = 3
# Keeps a query string well within what web servers take.
_AGGREGATES_PER_QUERY = 100


class PoolLinks:
    """Fills ``links`` with each root's pools, reading no more than a question needs."""

    def __init__(self, source: Source, api: Client, links: dict[str, list[str]]) -> None:
        self._source, self._api, self._links = source, api, links
        self._pairs: set[tuple[str, str]] = set()
        self._read_pools: set[str] = set()
        self._read_roots: set[str] = set()

    def read(self, pools: Collection[str] = (), roots: Collection[str] = ()) -> None:
        """A pool takes up to two requests. A tree takes one for each provider, and one more."""
        read, unread = self._source.runner.read, sorted(set(pools) - self._read_pools)
        aggregates = read("Reading pools", unread, self._aggregates)
        members = read("Reading aggregates", {*aggregates.values()}, self._members)
        self._add((pool, m) for pool, uuids in aggregates.items() for m in members.get(uuids, ()))
        self._read_pools.update(unread)
        for root in (root for root in roots if root not in self._read_roots):
            if self._read_pools == self._source.topology.pools:
                break
            self._read_roots.add(root)
            aggregates = read("Reading a tree", self._source.topology.trees[root], self._aggregates)
            uuids = sorted({uuid for found in aggregates.values() for uuid in found})
            self._add((pool, root) for pool in self._members(uuids, SHARING_TRAIT))

    def read_for(self, request: Request, of_every_host: bool) -> None:
        """Of many pools, ask for candidates that pair each with its hosts, if that is cheaper."""
        topology, taking = self._source.topology, self._source.taking
        useful = topology.pools & self._source.suppliers(request)
        if of_every_host and len(topology.pools) <= _FEW_POOLS:
            # One that supplies nothing may still meet a constraint by itself.
            useful = topology.pools
        if len(useful - self._read_pools) <= _FEW_POOLS:
            self.read(useful)
            return
        amounts = {pair for group in request.groups.values() for pair in group.resources.items()}
        pooled = sorted(pair for pair in amounts if topology.pools & taking(*pair))
        # Every host that could match has room for each other amount, so one of them is enough.
        own = sorted(amounts.difference(pooled), key=lambda pair: (len(taking(*pair)), pair))[:1]
        unseen, probes = set(topology.hosts), {}
        for pair in [*((name, 1) for name in HOST_CLASSES if of_every_host or not own), *own]:
            reached = {topology.root_of(uuid) for uuid in taking(*pair) - topology.pools}
            if not reached.isdisjoint(unseen):
                probes[pair] = reached
                unseen -= reached
        # A host shows up in those candidates only if it has room for something.
        rest = unseen if of_every_host or not own else set()
        if (
            sum(len(topology.trees[root]) + 1 for root in rest) < 2 * len(useful)
            and self._are_few_a_host(sorted(useful), probes)
            and all(self._link_pairs(*probe, pair) for probe in probes.items() for pair in pooled)
        ):
            self.read(roots=sorted(rest))
        else:
            self.read(useful)

    def _are_few_a_host(self, pools: Sequence[str], probes: Mapping[Probe, Set[str]]) -> bool:
        """Whether pairing keeps the candidates few, to judge by the hosts of some of the pools."""
        self.read(sample := pools[:_SAMPLE_SIZE])
        pairs = sum(pool in sample for linked in self._links.values() for pool in linked)
        pools_a_host = pairs / len(sample) * len(pools) / len(self._source.topology.trees)
        return all(
            pools_a_host * len(self._source.taking(*probe)) <= MOST_CANDIDATES_A_HOST * len(hosts)
            for probe, hosts in probes.items()
        )

    def _link_pairs(self, own_amount: Probe, reached: Set[str], pooled: Probe) -> bool:
        """Returns whether the answer is known to cover every host that is ``reached``."""
        host = RequestGroup(dict([own_amount]), forbidden=(SHARING_TRAIT,))
        pool = RequestGroup(dict([pooled]), required=(SHARING_TRAIT,))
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
