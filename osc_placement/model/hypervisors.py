"""Finds a server's hypervisor. Nova's record of a server names it twice, and not by its UUID."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from osc_placement.model.records import Hypervisor, Server


class HypervisorIndex:
    """Hypervisors by their own names, and by those of their services' hosts."""

    def __init__(self, hypervisors: Iterable[Hypervisor]) -> None:
        self._by_name: dict[str, list[Hypervisor]] = defaultdict(list)
        self._by_host: dict[str, list[Hypervisor]] = defaultdict(list)
        for hypervisor in hypervisors:
            self._by_name[hypervisor.name].append(hypervisor)
            # MySQL takes names that differ only in case for one.
            self._by_host[hypervisor.host.lower()].append(hypervisor)

    def of(self, server: Server) -> Hypervisor | None:
        """The one that is the server's node."""
        named = self.named(server.node)
        if len(named) > 1:
            named = [hypervisor for hypervisor in named if hypervisor.host == server.host]
        return named[0] if len(named) == 1 else None

    def has_drifted(self, server: Server) -> bool:
        """Whether the server's host and its node are two different machines."""
        if not (server.host and server.node):
            return False
        hypervisor, on_host = self.of(server), self.on_service(server.host)
        # Bare-metal nodes pass from one nova-compute to another.
        if any(found and found.bare_metal for found in (hypervisor, *on_host[:1])):
            return False
        return hypervisor.host.lower() != server.host.lower() if hypervisor else bool(on_host)

    def may_run(self, server: Server) -> Sequence[Hypervisor]:
        """Each one that Nova's record may mean."""
        hypervisor = self.of(server)
        if hypervisor is None:
            return [found for found in self.on_service(server.host) if not found.bare_metal]
        return (
            [hypervisor, *self.on_service(server.host)]
            if self.has_drifted(server)
            else [hypervisor]
        )

    def named(self, node: str | None) -> Sequence[Hypervisor]:
        return self._by_name.get(node or "", ())

    def on_service(self, host: str | None) -> Sequence[Hypervisor]:
        """Those that the nova-compute of this host manages."""
        return self._by_host.get((host or "").lower(), ())
