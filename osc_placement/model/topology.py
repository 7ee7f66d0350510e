"""How providers stand to each other: trees, hosts and pools."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from osc_placement.api import InvalidInput, Provider
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.models import Amounts
from osc_placement.model.phrases import closest

#: What one consumer holds, by provider UUID.
Claim = Mapping[str, Amounts]


class Topology(Mapping[str, Provider]):
    """Providers by UUID, and their trees. A pool is a sharing provider; a host is any other root.

    Roots are derived from parents. A provider whose parent is not among them counts as a root.
    """

    def __init__(self, providers: Iterable[Provider] = (), pools: Iterable[str] = ()) -> None:
        self._providers = {provider.uuid: provider for provider in providers}
        self.pools = frozenset(uuid for uuid in pools if uuid in self._providers)
        #: Each root's providers: parents first, siblings by name.
        self.trees: dict[str, list[str]] = {}
        #: A provider whose parents form a cycle has none.
        self.depths: dict[str, int] = {}
        self._roots: dict[str, str] = {}
        children: dict[str | None, list[str]] = defaultdict(list)
        for provider in sorted(self._providers.values(), key=lambda p: p.name, reverse=True):
            parent = provider.parent_uuid
            children[parent if parent in self._providers else None].append(provider.uuid)
        # A stack of its own, as a tree may be deeper than Python's.
        stack = [(root, root, 0) for root in children[None]]
        while stack:
            uuid, root, depth = stack.pop()
            self._roots[uuid], self.depths[uuid] = root, depth
            self.trees.setdefault(root, []).append(uuid)
            stack += [(child, root, depth + 1) for child in children.get(uuid, ())]
        self.hosts = [root for root in self.trees if root not in self.pools]

    def __getitem__(self, uuid: str) -> Provider:
        return self._providers[uuid]

    def __contains__(self, uuid: object) -> bool:
        return uuid in self._providers

    def __iter__(self) -> Iterator[str]:
        return iter(self._providers)

    def __len__(self) -> int:
        return len(self._providers)

    @functools.cached_property
    def by_name(self) -> Mapping[str, Provider]:
        return {provider.name: provider for provider in self._providers.values()}

    def find(self, name_or_uuid: str) -> Provider:
        """The provider that a user means. A UUID outranks a name that looks like one."""
        found = self.get(as_uuid(name_or_uuid) or "") or self.by_name.get(name_or_uuid)
        if found is None:
            longer = [host.name for host in self.with_short_name(name_or_uuid)]
            close = longer or closest(name_or_uuid, self.by_name)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InvalidInput(f"No resource provider has the name or UUID {name_or_uuid!r}.{hint}")
        return found

    def with_short_name(self, name: str) -> list[Provider]:
        """The roots whose name is this one and a domain."""
        return [self[root] for root in self.trees if self[root].name.startswith(f"{name}.")]

    def name_of(self, uuid: str) -> str:
        return self[uuid].name if uuid in self else uuid

    def root_of(self, uuid: str) -> str:
        """The root of the provider's tree. An unknown provider is its own."""
        return self._roots.get(uuid, uuid)

    def lineage(self, uuid: str) -> set[str]:
        """The provider and its ancestors."""
        line: set[str] = set()
        step: str | None = uuid
        while step in self._providers and step not in line:
            line.add(step)
            step = self[step].parent_uuid
        return line

    def with_descendants(self, tops: Iterable[str]) -> list[str]:
        """These providers and all below them, parents first."""
        reached = set(tops)
        for uuid in self.depths:
            if self[uuid].parent_uuid in reached:
                reached.add(uuid)
        return [uuid for uuid in self.depths if uuid in reached]

    def hosts_of(self, claim: Claim) -> dict[str, dict[str, Amounts]]:
        """A claim's shares, by their host. A share on a pool is no host's."""
        hosts: dict[str, dict[str, Amounts]] = {}
        for uuid, amounts in claim.items():
            root = self.root_of(uuid)
            if uuid not in self.pools and root not in self.pools:
                hosts.setdefault(root, {})[uuid] = amounts
        return hosts

    def links(self, pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
        """The pools outside each tree that it can draw on, by its root.

        Each of the ``pairs`` is a pool, and a provider that has an aggregate in common with it.
        """
        links = defaultdict(set)
        for pool, member in pairs:
            if pool in self.pools and member in self and self.root_of(pool) != self.root_of(member):
                links[self.root_of(member)].add(pool)
        return {root: sorted(pools) for root, pools in links.items()}
