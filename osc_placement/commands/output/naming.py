"""Puts the names that the other services have in place of UUIDs."""

import functools
import re
from collections.abc import Collection, Mapping

from osc_placement.model.context import Context
from osc_placement.model.ownership import is_node
from osc_placement.model.records import Server
from osc_placement.model.topology import Topology

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Names:
    """A service is asked only once one of its names is to be shown."""

    def __init__(
        self, context: Context, topology: Topology, aggregates: Collection[str] = ()
    ) -> None:
        self._context, self._topology, self._aggregates = context, topology, aggregates

    def of(self, uuid: str) -> str:
        """A node's name in Ironic, another provider's own, or one of the aggregates'."""
        if provider := self._topology.get(uuid):
            nodes = self._context.nodes if is_node(provider) else None
            return (nodes or {}).get(uuid, provider.name)
        known = self._context.aggregates if uuid in self._aggregates else None
        return known[uuid].name if known and uuid in known else uuid

    def short(self, uuid: str) -> str:
        """Without the domain that all hosts have, which a command that reads takes too."""
        return self.of(uuid).replace(self._domain, "", 1) if self._domain else self.of(uuid)

    @functools.cached_property
    def _domain(self) -> str:
        hosts = (self._topology[root] for root in self._topology.hosts)
        # The name of a supposed copy ends in "+" and a number.
        domains = {h.name.partition(".")[2].partition("+")[0] for h in hosts if not is_node(h)} - {
            ""
        }
        return f".{domains.pop()}" if len(domains) == 1 else ""

    def within(self, text: object) -> str:
        return _UUID.sub(lambda found: self.of(found[0]), str(text))


def servers_of(context: Context, hosts: Mapping[str, str]) -> dict[str, tuple[str, Server]] | None:
    """A label and the server, for each consumer that is a server or a migration of one.

    Each consumer comes with the UUID of its host. None means that Nova did not say.
    """
    if (servers := context.servers_among(hosts)) is None:
        return None
    found = {uuid: (server.label, server) for uuid, server in servers.items()}
    others = {uuid.lower(): uuid for uuid in hosts if uuid not in found}
    for move in (context.migrations or ()) if others else ():
        if move.uuid in others and (server := context.server(move.server)):
            found[others[move.uuid]] = f"{move.kind} of {server.label}", server
    return found
