"""Puts the names that the other services have in place of UUIDs."""

import functools
import re
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from osc_placement.model.failures import if_available
from osc_placement.model.ownership import is_node
from osc_placement.model.phrases import Words, readable

if TYPE_CHECKING:
    from osc_placement.api import Request
    from osc_placement.model.attachments import Port
    from osc_placement.model.context import Context
    from osc_placement.model.fleet import Fleet
    from osc_placement.model.records import Server
    from osc_placement.model.topology import Topology

# A child's name, or that of a supposed copy, goes on after its host's.
_DOMAIN = re.compile(r"(?:\.[A-Za-z][A-Za-z0-9-]*)+(?=$|[_:+])")
# A word of a sentence that may be a provider's name, without the punctuation after it.
_WORD = re.compile(r"[\w.:+-]*\w")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def common_domain(names: Iterable[str]) -> str:
    """With its first dot. It is empty if there are several, or if only it tells two names apart."""
    names = set(names)
    domain, *others = {found[0] for found in map(_DOMAIN.search, names) if found} or {""}
    is_needed = len({name.replace(domain, "", 1) for name in names}) < len(names)
    return "" if others or is_needed else domain


def aggregates_in(request: "Request") -> set[str]:
    groups = request.groups.values()
    return {uuid for g in groups for some in (*g.member_of, g.not_member_of) for uuid in some}


class Names:
    """A service is asked only once one of its names is to be shown."""

    def __init__(
        self,
        context: "Context",
        topology: "Topology",
        aggregates: Collection[str] = (),
        ports: Iterable["Port"] = (),
    ) -> None:
        #: Nova names a port's groups by UUIDs that no command takes.
        self._port_groups = {g.id: port.name or port.id[:8] for port in ports for g in port.groups}
        self._context, self._topology, self._aggregates = context, topology, aggregates

    @classmethod
    def in_fleet(cls, fleet: "Fleet") -> "Names":
        return cls(fleet.context, fleet.topology, fleet.context.aggregates or ())

    def of(self, uuid: str) -> str:
        """A node's name in Ironic, another provider's own, or that of an aggregate or a port."""
        if provider := self._topology.get(uuid):
            nodes = if_available(lambda: self._context.nodes) if is_node(provider) else None
            return (nodes or {}).get(uuid, provider.name)
        if uuid not in self._aggregates:
            return self._port_groups.get(uuid, uuid)
        known = if_available(lambda: self._context.aggregates)
        return known[uuid].name if known and uuid in known else uuid

    def short(self, uuid: str) -> str:
        """Without the domain that all hosts have, which a command that reads takes too."""
        return self._without_domain(self.of(uuid))

    def _without_domain(self, name: str) -> str:
        found = _DOMAIN.search(name)
        return name.replace(self._domain, "", 1) if found and found[0] == self._domain else name

    @functools.cached_property
    def _domain(self) -> str:
        hosts = (self._topology[root] for root in self._topology.hosts)
        return common_domain(host.name for host in hosts)

    def within(self, text: object) -> str:
        return _UUID.sub(lambda found: self.of(found[0]), str(text))

    def drawn(self, words: Words) -> str:
        """The same, in readable units, and with providers' names as ``short`` gives them."""

        def shortened(word: re.Match[str]) -> str:
            is_provider = word[0] in self._topology.by_name
            return self._without_domain(word[0]) if is_provider else word[0]

        return _WORD.sub(shortened, self.within(readable(words)))


def servers_of(
    context: "Context", hosts: Mapping[str, str]
) -> dict[str, tuple[str, "Server"]] | None:
    """A label and the server, for each consumer that is a server or a migration of one.

    Each consumer comes with the UUID of its host. None means that Nova did not say.
    """
    if (servers := context.servers_among(hosts)) is None:
        return None
    found = {uuid: (server.label, server) for uuid, server in servers.items()}
    others = {uuid.lower(): uuid for uuid in hosts if uuid not in found}
    moves = if_available(lambda: context.migrations) if others else None
    for move in moves or ():
        if move.uuid in others and (
            server := if_available(functools.partial(context.server, move.server))
        ):
            found[others[move.uuid]] = f"{move.kind} of {server.label}", server
    return found
