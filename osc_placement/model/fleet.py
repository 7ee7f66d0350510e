"""Placement and Nova joined: hosts, the servers on them, and what moves would make of both.

A fleet never changes. ``after`` returns another, which stores only what the moves changed and
reads all else from the first. So its cost follows the moves, and not the size of the cloud.
"""

import copy
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from osc_placement.api import Consumer
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context
from osc_placement.model.host import Host
from osc_placement.model.moves import Move, Way
from osc_placement.model.numa import usage
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import Footprint
from osc_placement.model.overlays import overlay
from osc_placement.model.records import Server
from osc_placement.model.settings import Settings

M = TypeVar("M", bound=Move)

# The statuses of a live migration, a cold one and an evacuation.
_MOVING = ("MIGRATING", "RESIZE", "REBUILD")


class Whereabouts(NamedTuple):
    """Where some servers are. Both mappings go from a service's host to names by UUID."""

    #: Where Nova's record has each one.
    recorded: Mapping[str, Mapping[str, str]]
    #: Also where one may be arriving, or may be in spite of its record.
    possible: Mapping[str, Mapping[str, str]]
    #: Whether Nova showed them all.
    is_whole: bool


class Fleet:
    """A cloud, the other services' side of it, and the settings of Nova's scheduler.

    To judge Nova's filters, a cloud that has only its topology is enough. Plans and sums need
    all of it.
    """

    def __init__(
        self, cloud: Cloud, context: Context | None = None, settings: Settings | None = None
    ) -> None:
        self.cloud, self.topology = cloud, cloud.topology
        self.context, self.settings = context or Context(), settings or Settings()
        self._whereabouts: dict[frozenset[str], Whereabouts] = {}

    def host(self, root: str) -> Host:
        return Host(self, root)

    @property
    def hosts(self) -> list[Host]:
        return [Host(self, root) for root in self.cloud.hosts]

    def host_of(self, server: Server) -> Host | None:
        """The host that has the UUID of the server's hypervisor."""
        hypervisor = self.context.hypervisor_of(server)
        if hypervisor is None or hypervisor.uuid not in self.topology:
            return None
        return Host(self, self.topology.root_of(hypervisor.uuid))

    def likely_hosts(self, server: Server) -> list[Host]:
        """The host of ``host_of``, and then any other that has the name of the server's node."""
        host = self.host_of(server)
        found = [host] if host else []
        if namesake := self.topology.by_name.get(server.node or ""):
            root = self.topology.root_of(namesake.uuid)
            if host is None or host.uuid != root:
                found.append(Host(self, root))
        return found

    def consumer(self, uuid: str) -> Consumer | None:
        """By a UUID as Nova spells it. Placement keeps the case that was first written."""
        return self.cloud.consumers.get(self._other_spellings.get(uuid, uuid))

    @property
    def knows_servers(self) -> bool:
        return self.context.hypervisors is not None and self.context.servers is not None

    @cached_property
    def servers_by_host(self) -> Mapping[str, Sequence[Server]]:
        """By the root's UUID. A server whose record names two hosts is on both."""
        by_root = defaultdict(list)
        if self.knows_servers:
            for server in (self.context.servers or {}).values():
                for root in self._roots_on_record(server):
                    by_root[root].append(server)
        return dict(by_root)

    @cached_property
    def busy_servers_by_host(self) -> Mapping[str, Sequence[Server]]:
        """Those that are not at rest, both where they are and where they are going."""
        by_root = defaultdict(list)
        if self.knows_servers:
            for server in (self.context.servers or {}).values():
                if server.needs_a_host and not server.at_rest:
                    for root in self._roots_on_record(server) | self._destinations_of(server):
                        by_root[root].append(server)
        return dict(by_root)

    def whereabouts(self, uuids: frozenset[str]) -> Whereabouts:
        """For the members of a group, or the servers that a hint names."""
        if uuids not in self._whereabouts:
            self._whereabouts[uuids] = self._look_up(uuids)
        return self._whereabouts[uuids]

    def with_cloud(self, cloud: Cloud) -> "Fleet":
        return Fleet(cloud, self.context, self.settings)

    def without(self, hosts: Collection[str]) -> "Fleet":
        return self.with_cloud(self.cloud.without(hosts)) if hosts else self

    def with_copies(self, host: str, count: int) -> "Fleet":
        """With that many more hosts like this one, all empty and usable."""
        cloud = self.cloud.with_copies(host, count)
        new = [cloud.topology[root] for root in cloud.topology.hosts if root not in self.topology]
        fleet = Fleet(cloud, self.context.with_copies(host, new), self.settings)
        if layout := self.host(host).empty_layout:
            return fleet.with_layouts(replace(layout, uuid=provider.uuid) for provider in new)
        return fleet

    def with_layouts(self, layouts: Iterable[Layout]) -> "Fleet":
        return Fleet(self.cloud, self.context.with_layouts(layouts), self.settings)

    def after(
        self, moves: Iterable[M], *, only_if: Callable[["Fleet", M], bool] | None = None
    ) -> "Fleet":
        """The fleet once Nova has made these moves, whether or not they fit.

        ``only_if`` is shown each move, with the fleet as the earlier moves have left it, and can
        refuse the move. It must not keep that fleet, which goes on changing.
        """
        fleet = self._editable_copy()
        for move in moves:
            if only_if is None or only_if(fleet, move):
                fleet._move_claim(move)
                fleet._move_server(move)
                fleet._move_footprint(move)
                fleet._whereabouts.clear()
        return fleet

    def _editable_copy(self) -> "Fleet":
        other = copy.copy(self)
        other.servers_by_host = overlay(self.servers_by_host)
        other._other_spellings = self._other_spellings
        other._whereabouts = {}
        other.cloud = self.cloud.editable_copy()
        other.context = self.context.editable_copy()
        return other

    def _move_claim(self, move: Move) -> None:
        consumer = self.consumer(move.consumer.lower()) or Consumer(move.consumer, {})
        kept = {}
        for root, shares in self.topology.hosts_of(consumer.allocations).items():
            # Nova frees an evacuated server's old share only when that host comes back.
            if root != move.origin or move.way is Way.EVACUATE:
                kept.update(shares)
        self.cloud.put_claim(replace(consumer, allocations={**kept, **move.claim}))

    def _move_server(self, move: Move) -> None:
        old = (self.context.servers or {}).get(move.consumer.lower())
        target = self.host(move.to)
        if old is None or target.hypervisor is None:
            return
        new = replace(old, host=target.service, node=target.hypervisor.name)
        if move.way is Way.EVACUATE:
            new = replace(new, task=None, status="SHUTOFF" if old.status == "SHUTOFF" else "ACTIVE")
        if not old.zone_is_sure:
            # This Nova shows only the zone that a server is in.
            new = replace(new, zone=target.zone)
        self.context.put_server(new)
        listed = self.servers_by_host
        assert isinstance(listed, ChainMap)
        for root in self._roots_on_record(old):
            listed[root] = [server for server in listed[root] if server is not old]
        for root in self._roots_on_record(new):
            listed[root] = [*listed.get(root, ()), new]

    def _move_footprint(self, move: Move) -> None:
        context, uuid = self.context, move.consumer.lower()
        if context.layouts is None or context.servers is None:
            return
        old = (context.footprints or {}).get(uuid)
        if not (old or move.needs):
            return
        origin, target = (self.host(root).known_layout for root in (move.origin, move.to))
        if old and origin and move.way is not Way.EVACUATE:
            context.put_layout(usage.leave(origin, old))
        arrival = usage.arrive(target, move.needs, uuid) if target and move.needs else None
        if arrival and (arrival.footprint.cells or not (old and old.cells)):
            context.put_layout(arrival.layout)
            context.put_footprint(arrival.footprint)
            return
        context.put_footprint(Footprint(uuid, fault="a plan has moved it"))
        if target:
            fault = "a plan has moved a server there whose place inside is not known"
            context.put_layout(Layout(target.uuid, nova_cell=target.nova_cell, fault=fault))

    def _roots_on_record(self, server: Server) -> set[str]:
        if not server.needs_a_host:
            return set()
        roots = {hypervisor.uuid for hypervisor in self.context.hypervisor_index.may_run(server)}
        # Its hypervisor may be gone, or have another UUID than the provider of that name.
        if not any(root in self.topology.trees for root in roots):
            roots.update(host.uuid for host in self.likely_hosts(server))
        return roots

    def _destinations_of(self, server: Server) -> set[str]:
        """A build or a move claims its new host before Nova records that host."""
        if consumer := self.consumer(server.uuid):
            return set(self.topology.hosts_of(consumer.allocations))
        if server.status not in _MOVING or server.task is None:
            return set()
        # A live cloud's claims have not been read, but Nova's record of the move tells too.
        moves = self.context.look_again(server.uuid).migrations
        named = self.context.hypervisor_index.named
        return {found.uuid for move in moves if move.active for found in named(move.dest_node)}

    def _look_up(self, uuids: frozenset[str]) -> Whereabouts:
        recorded: dict[str, dict[str, str]] = defaultdict(dict)
        possible: dict[str, dict[str, str]] = defaultdict(dict)
        is_whole = True
        for uuid in sorted(uuids):
            server = self.context.server(uuid)
            is_hidden = server.unreachable if server else self.context.is_unread("servers")
            if is_hidden:
                is_whole = False
            if server and server.host:
                recorded[server.host][uuid] = server.label
            for service in self._possible_services(uuid, server):
                possible[service][uuid] = server.label if server else uuid
        return Whereabouts(dict(recorded), dict(possible), is_whole)

    def _possible_services(self, uuid: str, server: Server | None) -> set[str]:
        services: set[str] = set()
        if server:
            services.update(found.host for found in self.context.hypervisor_index.may_run(server))
            if server.at_rest and services:
                return services
            if server.host:
                services.add(server.host)
        # A build or a move claims its new host before Nova records that host.
        if consumer := self.consumer(uuid):
            claimed = map(self.host, self.topology.hosts_of(consumer.allocations))
            services.update(host.service for host in claimed if host.service)
        return services

    @cached_property
    def _other_spellings(self) -> Mapping[str, str]:
        return {uuid.lower(): uuid for uuid in self.cloud.consumers if uuid != uuid.lower()}
