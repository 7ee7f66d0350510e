"""Reads only what an audit of a few consumers needs, in place of the whole cloud.

A consumer is judged by what it holds, by its server and that server's migrations, and by the hosts
concerned. The proof is the same as in a whole audit. Where that proof looks at other consumers too,
as it does on a host that may be dead, ``NeedsWholeCloud`` is raised.
"""

from collections.abc import Collection, Iterable, Set
from dataclasses import replace

from osc_placement.api.identifiers import spellings
from osc_placement.audit.evidence import MOVING_STATUSES, NovaView
from osc_placement.model.records import Migration, Server
from osc_placement.model.topology import Topology
from osc_placement.services import hypervisors, servers
from osc_placement.services.nova import Nova
from osc_placement.sources.source import Source

# Looking up one consumer takes about as many requests as reading this many providers.
_PROVIDERS_PER_CONSUMER = 10


class NeedsWholeCloud(Exception):
    """The consumers cannot be judged by themselves."""


def saves_requests(source: Source, consumers: Collection[str]) -> bool:
    if not (consumers and source.can_change):
        return False
    return len(source.providers) > _PROVIDERS_PER_CONSUMER * len(consumers)


def read_held_providers(source: Source, consumers: Iterable[str]) -> set[str]:
    """The providers on which these consumers hold something, in lower case or in upper."""
    claims = source.read_consumers(word for uuid in consumers for word in spellings(uuid))
    return {provider for claim in claims.values() for provider in claim.allocations}


def read_nova(
    nova: Nova, topology: Topology, compute_nodes: Set[str], consumers: Set[str], held: Set[str]
) -> NovaView:
    """Nova's hypervisors, and those of its servers and migrations that bear on ``consumers``.

    ``held`` are the providers on which those hold something.
    """
    known = {found.uuid: found for found in hypervisors.list_hypervisors(nova)}
    view = NovaView(topology, known, compute_nodes=compute_nodes)
    held_hosts = topology.hosts_of({uuid: {} for uuid in held if uuid in topology})
    # Only an administrator can look up another project's server by its UUID.
    if not (all(map(view.owns, held_hosts)) and servers.is_admin(nova)):
        raise NeedsWholeCloud

    # Whatever a cell that is down does to the list of servers, it does to the first page.
    found = {one.uuid: one for one in servers.first_page(nova) if one.unreachable}
    found |= _find_servers(nova, consumers)
    unknown = [uuid for uuid in consumers - found.keys() if not servers.was_deleted(nova, uuid)]
    history: list[Migration] = []
    if unknown and held:
        # Each may be a migration. No route finds one by its UUID, and a move may be unlisted.
        for status in MOVING_STATUSES:
            found |= {one.uuid: one for one in servers.with_status(nova, status)}
        history += servers.list_migrations(nova)
        found |= _find_servers(nova, {move.server for move in history if move.uuid in unknown})
    else:
        for uuid in sorted(consumers & found.keys()):
            history += servers.list_migrations(nova, instance_uuid=uuid)

    view = replace(view, servers=found, history=tuple(history))
    for server in _servers_concerned(view, consumers):
        home = view.home_of(server)
        if (server.host or server.node) and not (home and view.owns(home)):
            raise NeedsWholeCloud
    return view


def moves_of(view: NovaView, consumers: Set[str]) -> set[str]:
    """The active migrations of these servers. Each is a consumer, which holds the source host."""
    moves = (view.moves[uuid] for uuid in consumers & view.moves.keys())
    return {move.uuid for move in moves if move.uuid}


def homes_of(view: NovaView, consumers: Set[str]) -> set[str]:
    """The hosts on which Nova has the consumers' servers."""
    return {
        home for server in _servers_concerned(view, consumers) for home in view.homes_of(server)
    }


def _servers_concerned(view: NovaView, consumers: Set[str]) -> list[Server]:
    """The servers that these consumers are, or that they move."""
    moved = {view.migrations[uuid].server for uuid in consumers & view.migrations.keys()}
    return [view.servers[uuid] for uuid in (consumers | moved) & view.servers.keys()]


def _find_servers(nova: Nova, uuids: Iterable[str]) -> dict[str, Server]:
    found = (servers.find_server(nova, uuid) for uuid in sorted(uuids))
    return {server.uuid: server for server in found if server}
