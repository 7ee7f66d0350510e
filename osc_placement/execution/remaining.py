"""Reads back who is still on some hosts, from Nova and from Placement."""

from collections.abc import Mapping, Sequence

from osc_placement.api import RequestGroup
from osc_placement.execution.controls import Remaining
from osc_placement.model.host import Host
from osc_placement.model.records import Server
from osc_placement.services import hypervisors, servers
from osc_placement.services.nova import Nova
from osc_placement.sources.live import LiveSource


def read_remaining(hosts: Sequence[Host], source: LiveSource, nova: Nova) -> list[Remaining]:
    """``hosts`` are of the last plan's fleet. It costs a few requests for each."""
    by_root = {host.uuid: host for host in hosts}
    found = source.runner.read("Reading hosts", by_root, lambda r: _on(by_root[r], source, nova))
    return [one for some in found.values() for one in some]


def _on(host: Host, source: LiveSource, nova: Nova) -> list[Remaining]:
    listed = _servers_on(host, nova)
    found = [Remaining(uuid, uuid, server, host.name) for uuid, server in listed.items()]
    others = [uuid for uuid in _consumers_of(host, source) if uuid.lower() not in listed]
    if not others:
        return found

    history = list(servers.list_migrations(nova, host=host.service)) if host.service else []
    server_moved_by = {migration.uuid: migration.server for migration in history}
    # Nova frees these shares, and completes their records, when the host is back.
    evacuated = {
        migration.server
        for migration in history
        if (migration.kind, migration.status) == ("evacuation", "done")
        and migration.source_host == host.service
    }
    for consumer in others:
        if consumer.lower() not in evacuated:
            found.append(_described(consumer, server_moved_by.get(consumer.lower()), host))
    return found


def _servers_on(host: Host, nova: Nova) -> Mapping[str, Server]:
    if host.service is None:
        return {}
    listed = servers.servers_on(nova, host.service)
    # That list leaves out a cell that is down without a word, where this request fails.
    hypervisors.find_hypervisor(nova, host.uuid)
    # One service can manage many bare-metal nodes.
    may_run = host.fleet.context.hypervisor_index.may_run
    return {server.uuid: server for server in listed if host.hypervisor in may_run(server)}


def _consumers_of(host: Host, source: LiveSource) -> list[str]:
    tree = source.list_providers(RequestGroup(in_tree=host.uuid))
    return sorted({consumer for provider in tree for consumer in source.shares(provider.uuid)})


def _described(consumer: str, moved_server: str | None, host: Host) -> Remaining:
    uuid = moved_server or consumer.lower()
    server = (host.fleet.context.servers or {}).get(uuid)
    if server is None:
        return Remaining(consumer, moved_server, None, host.name)
    return Remaining(consumer, uuid, server, host.name)
