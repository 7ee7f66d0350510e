"""The providers as trees, and which trees can draw on which sharing providers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from osc_placement.api import Client, Provider, RequestGroup
from osc_placement.api.models import SHARING_TRAIT
from osc_placement.model.topology import parents_first
from osc_placement.sources.parallel import Runner

# Keeps a query string well within what web servers take.
_AGGREGATES_PER_QUERY = 100


class Landscape:
    """Providers go by UUID here. A pool is a sharing provider; a host is any other root."""

    def __init__(self, api: Client, runner: Runner) -> None:
        self._api, self._runner = api, runner
        self.providers = {provider.uuid: provider for provider in api.providers.list()}
        sharing = api.providers.list(RequestGroup(required=(SHARING_TRAIT,)))
        self.pools = {pool.uuid for pool in sharing if pool.uuid in self.providers}
        #: Each root's providers, parents first.
        self.trees: dict[str, list[str]] = {}
        self.root_of: dict[str, str] = {}
        self.depth: dict[str, int] = {}
        for provider, depth in parents_first(self.providers.values()):
            root = self.root_of[provider.parent_uuid or ""] if depth else provider.uuid
            self.root_of[provider.uuid], self.depth[provider.uuid] = root, depth
            self.trees.setdefault(root, []).append(provider.uuid)
        self.hosts = [root for root in self.trees if root not in self.pools]
        #: The pools outside each root's tree that it can draw on, as far as they have been read.
        self.links: dict[str, list[str]] = defaultdict(list)
        self._linked_pools: set[str] = set()
        self._linked_roots: set[str] = set()

    def name(self, uuid: str) -> str:
        return self.providers[uuid].name

    def reach(self, root: str) -> list[str]:
        """Every provider that a candidate on this tree may use."""
        return self.trees[root] + self.links.get(root, [])

    def ancestry(self, uuid: str) -> set[str]:
        """The provider and all above it."""
        line: set[str] = set()
        step: str | None = uuid
        while step in self.providers and step not in line:
            line.add(step)
            step = self.providers[step].parent_uuid
        return line

    def link(self, pool: str, member: str) -> None:
        """Record that ``member`` has an aggregate in common with ``pool``."""
        root = self.root_of.get(member)
        is_foreign = root is not None and pool in self.pools and self.root_of[pool] != root
        if root and is_foreign and pool not in self.links[root]:
            self.links[root].append(pool)

    def read_links(self, pools: Collection[str]) -> None:
        """Find all the trees of these pools, in up to two requests for each."""
        unread = sorted(set(pools) - self._linked_pools)
        aggregates = self._runner.read("Reading pools", unread, self._aggregates)
        members = self._runner.read("Reading aggregates", {*aggregates.values()}, self._members)
        for pool, uuids in aggregates.items():
            for member in members.get(uuids, ()):
                self.link(pool, member.uuid)
        self._linked_pools.update(unread)

    def knows_links_of(self, root: str) -> bool:
        return self._linked_pools == self.pools or root in self._linked_roots

    def read_links_of(self, root: str) -> None:
        """Find all the pools of one tree, in a request for each of its providers and one more."""
        if self.knows_links_of(root):
            return
        self._linked_roots.add(root)
        aggregates = self._runner.read("Reading a tree", self.trees[root], self._aggregates)
        uuids = sorted({uuid for found in aggregates.values() for uuid in found})
        for pool in self._members(uuids, required=(SHARING_TRAIT,)):
            self.link(pool.uuid, root)

    def _aggregates(self, uuid: str) -> tuple[str, ...]:
        return tuple(sorted(self._api.provider_aggregates.list(uuid).value))

    def _members(self, aggregates: Sequence[str], required: Iterable[str] = ()) -> list[Provider]:
        members: list[Provider] = []
        for start in range(0, len(aggregates), _AGGREGATES_PER_QUERY):
            some = tuple(aggregates[start : start + _AGGREGATES_PER_QUERY])
            members += self._api.providers.list(
                RequestGroup(required=tuple(required), member_of=(some,))
            )
        return members
