"""The context that asks the services: each part when it is first needed, and in bulk."""

import contextlib
import dataclasses
import datetime
import functools
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from osc_placement.api import (
    BadRequest,
    Forbidden,
    HTTPError,
    InvalidInput,
    NotFound,
    PlacementError,
    UnsupportedVersion,
    Version,
)
from osc_placement.api.transport import Transport
from osc_placement.model.context import Context, Database, Records, Sighting
from osc_placement.model.failures import ServiceFailed, if_available
from osc_placement.model.history import History
from osc_placement.model.quotas import Limit
from osc_placement.model.records import (
    Flavor,
    Hypervisor,
    Image,
    Migration,
    Server,
    ServerGroup,
)
from osc_placement.services import (
    actions,
    cinder,
    flavors,
    glance,
    groups,
    hypervisors,
    ironic,
    keystone,
    neutron,
    quotas,
    server_list,
    servers,
)
from osc_placement.services.live_attachments import LiveAttachments
from osc_placement.services.nova import SERVICE_TYPE, Nova
from osc_placement.services.server_list import ServerList
from osc_placement.services.service import Peer

T = TypeVar("T")
P = TypeVar("P", bound=Peer)

#: Given a service's type and name, the way to it, or None if the cloud has none.
Reach = Callable[[str, str], Transport | None]

_TYPES: Mapping[type[Peer], str] = {
    Nova: SERVICE_TYPE,
    glance.Glance: glance.SERVICE_TYPE,
    keystone.Keystone: keystone.SERVICE_TYPE,
    ironic.Ironic: ironic.SERVICE_TYPE,
    neutron.Neutron: neutron.SERVICE_TYPE,
    cinder.Cinder: cinder.SERVICE_TYPE,
}
# The first version that shows all that a server's scheduling depends on.
_WITH_HINTS = Version(2, 100)
# A page of all servers has those of about this many hosts.
_HOSTS_A_PAGE = 10
_FEW_REQUESTS = 10
# The service works, and has said what it will not show. Any other error is a failure.
_REFUSALS = (Forbidden, InvalidInput, UnsupportedVersion)


class LiveContext(Context):
    """The one place that tells whether a service is absent, refuses or fails."""

    is_live = True

    def __init__(
        self, reach: Reach, find_region: Callable[[], str | None], database: Database | None = None
    ) -> None:
        super().__init__(self._read_all)
        self.database = database
        self.attachments: LiveAttachments = LiveAttachments(self._ask, lambda: self._is_admin)
        self._reach, self._find_region = functools.cache(reach), find_region
        self._peers: dict[type[Peer], Peer] = {}
        self._why_unread: dict[str, str] = {}
        #: The lists and the services that have failed, and are not asked for again.
        self._failures: dict[str | type[Peer], ServiceFailed] = {}
        self._found_servers: dict[str, Server | None] = {}
        self._found_images: dict[str, Image | None] = {}
        self._found_shares: dict[str, bool | None] = {}
        self._corrected: set[str] = set()
        self._earlier: ServerList | None = None
        self._listed_at: datetime.datetime | None = None
        #: The parts that have been read whole.
        self._parts: dict[str, Any] = {}
        #: For each part, the service that has it, and how it is read from there.
        self._readers: dict[str, tuple[type[Peer], Callable[[Any], object]]] = {
            "nova_version": (Nova, _highest_version),
            "flavors": (Nova, flavors.list_flavors),
            "hypervisors": (Nova, lambda nova: [*hypervisors.list_hypervisors(nova)]),
            "aggregates": (Nova, lambda nova: [*hypervisors.list_aggregates(nova)]),
            "groups": (Nova, self._list_groups),
            "servers": (Nova, self._list_servers),
            "migrations": (Nova, self._list_migrations),
            "projects": (keystone.Keystone, keystone.Keystone.project_names),
            "nodes": (ironic.Ironic, _node_names),
        }

    def afresh(self) -> "LiveContext":
        """Another that has read nothing yet, and reaches the same endpoints."""
        other = LiveContext(self._reach, self._find_region, self.database)
        other._peers = self._peers
        return other

    def nova_up_to(self, version: Version) -> Nova:
        """The client of Nova, at that version if Nova has it. There must be a Nova."""
        nova = self._peer(Nova)
        assert nova
        return self._at_most(version, nova)

    def why_unread(self, part: str) -> str:
        return self._why_unread.get(part, "the service gave no whole list").rstrip(".")

    @property
    def has_nova(self) -> bool:
        return self._peer(Nova) is not None

    def is_unread(self, part: str) -> bool:
        return part in self._why_unread

    def read_part(self, name: str) -> Any:
        if name not in self._parts:
            self._parts[name] = self._ask_once(name, *self._readers[name])
        return self._parts[name]

    def start_from(self, earlier: ServerList) -> None:
        """Ask only for the servers that changed since. The caller must check them by the claims."""
        if "servers" in self._parts or earlier.origin != self._origin():
            return
        # Only an administrator can look up a server to find that it is gone.
        if self._is_admin:
            self._earlier = earlier

    def server_list(self) -> ServerList | None:
        """The servers and the migrations, with their corrections, for ``start_from``."""
        if self.servers is None or self._listed_at is None:
            return None
        moves = self.read_part("migrations")
        if moves is not None:
            moves = server_list.merged(moves, self.migrations or ())
        return ServerList(
            origin=self._origin(),
            listed_at=self._listed_at,
            servers=self.servers.values(),
            migrations=moves,
        )

    def _origin(self) -> str:
        nova = self._peer(Nova)
        assert nova
        return f"{nova.transport.endpoint} {if_available(lambda: self.nova_version)}"

    def _list_servers(self, nova: Nova) -> list[Server]:
        nova = self._in_detail(nova)
        self._listed_at = nova.transport.clock()
        if self._earlier:
            with contextlib.suppress(BadRequest, Forbidden):
                return server_list.updated_servers(nova, self._earlier)
            self._earlier = None
        return list(servers.list_servers(nova))

    def _list_migrations(self, nova: Nova) -> list[Migration]:
        if self._earlier and self._earlier.migrations is not None:
            with contextlib.suppress(BadRequest):
                return server_list.updated_migrations(nova, self._earlier, self.servers or {})
        return list(servers.list_migrations(nova))

    def _list_groups(self, nova: Nova) -> list[ServerGroup]:
        if not self._is_admin:
            raise InvalidInput("it lists every project's groups only for an administrator")
        return groups.list_groups(nova)

    @cached_property
    def _is_admin(self) -> bool:
        return bool(self._ask_once("role", Nova, servers.is_admin))

    def hypervisor(self, uuid: str) -> Hypervisor | None:
        if "hypervisors" in self._parts:
            return super().hypervisor(uuid)
        return self._ask("hypervisors", Nova, lambda nova: hypervisors.find_hypervisor(nova, uuid))

    def unlisted_flavor(self, flavor_id: str) -> Flavor | None:
        return self._ask("flavors", Nova, lambda nova: flavors.find_flavor(nova, flavor_id))

    def image(self, image_id: str) -> Image | None:
        if image_id not in self._found_images:
            found = self._ask("images", glance.Glance, lambda peer: peer.image(image_id))
            self._why_unread.setdefault("images", "Glance no longer has it")
            self._found_images[image_id] = found
        return self._found_images[image_id]

    def images_like(self, name: str) -> Sequence[Image] | None:
        return self._ask("images", glance.Glance, lambda g: [*g.images(name)] or [*g.images()])

    def server(self, uuid: str) -> Server | None:
        if self._has_listed_servers():
            return super().server(uuid)
        if uuid not in self._found_servers:
            read = functools.partial(servers.find_server, uuid=uuid)
            self._found_servers[uuid] = self._ask_of_servers(read)
        return self._found_servers[uuid]

    def servers_like(self, name: str) -> Collection[Server] | None:
        if self._has_listed_servers():
            return super().servers_like(name)
        return self._ask_of_servers(lambda nova: servers.servers_like(nova, name))

    def servers_among(self, consumers: Mapping[str, str]) -> Mapping[str, Server] | None:
        """It asks for each server, for each host's, or for all: whichever takes fewest requests."""
        unread = {u.lower(): root for u, root in consumers.items()}
        unread = {u: root for u, root in unread.items() if u not in self._found_servers}
        if len(unread) > 1 and "servers" not in self._parts:
            known = if_available(lambda: self.hypervisors) or {}
            hosts = Counter(known[root].host for root in unread.values() if root in known)
            requests = len(hosts) + len(unread) - hosts.total()
            if requests > max(_FEW_REQUESTS, len(known) / _HOSTS_A_PAGE):
                return if_available(functools.partial(super().servers_among, consumers))
            for host in (host for host, count in hosts.items() if count > 1):
                read = functools.partial(servers.servers_on, host=host)
                listed = if_available(functools.partial(self._ask_of_servers, read))
                self._found_servers |= {server.uuid: server for server in listed or ()}
        found = {}
        for uuid in consumers:
            if server := if_available(functools.partial(self.server, uuid.lower())):
                found[uuid] = server
        return None if not found and self.is_unread("servers") else found

    def look_again(self, uuid: str) -> Sighting:
        def its_moves(nova: Nova) -> list[Migration]:
            listed = servers.list_migrations(nova, instance_uuid=uuid)
            return list(dict.fromkeys(move for move in listed if move.server == uuid))

        moves = self._ask("migrations", Nova, its_moves) or []
        # The server comes last: a move that begins now shows as its task.
        server = self._ask_of_servers(lambda nova: servers.find_server(nova, uuid))
        if server and server.unreachable:
            raise ServiceFailed(f"Nova failed: the cell of server {uuid} is down")
        if server:
            # As a list has it, so that a snapshot's bytes do not depend on how it was read.
            return Sighting(uuid, dataclasses.replace(server, groups=None), moves)
        if not self._is_admin:
            # Nova tells anyone else that another project's server does not exist.
            return super().look_again(uuid)
        was_deleted = self._ask("servers", Nova, lambda nova: servers.was_deleted(nova, uuid))
        return Sighting(uuid, Server(uuid, "DELETED") if was_deleted else None, moves)

    def correct(self, sightings: Collection[Sighting]) -> None:
        super().correct(sightings)
        self._corrected |= {sighting.uuid for sighting in sightings}

    def with_shares(self, server: Server) -> Server:
        def read(nova: Nova) -> bool:
            version = self.nova_version
            if version and Version.parse(version) < servers.WITH_SHARES:
                return False
            return servers.has_shares(nova, server.uuid)

        if server.uuid not in self._found_shares:
            self._found_shares[server.uuid] = self._ask("shares", Nova, read)
        return dataclasses.replace(server, has_shares=self._found_shares[server.uuid])

    def history_of(self, server: Server) -> History:
        def read(nova: Nova) -> History:
            return actions.history_of(self._at_most(actions.WITH_EVENT_DETAILS, nova), server)

        return self._ask("actions", Nova, read) or History()

    def batch_of(self, server: Server) -> Collection[Server] | None:
        reservation = server.reservation or ""
        listed = self._ask("batch", Nova, lambda nova: servers.booted_with(nova, reservation))
        return listed and [other for other in listed if other.reservation == reservation]

    def novas_limits(self, project: str, user: str | None = None) -> Mapping[str, Limit] | None:
        return self._ask("quotas", Nova, lambda nova: quotas.novas_limits(nova, project, user))

    def unified_limits(self, project: str) -> Mapping[str, int] | None:
        def read(peer: keystone.Keystone) -> dict[str, int]:
            return quotas.unified_limits(peer, project, self._find_region())

        return self._ask("limits", keystone.Keystone, read)

    def groups_of(self, server: Server) -> Sequence[ServerGroup] | None:
        if (uuids := server.groups) is None or "groups" in self._parts:
            return super().groups_of(server)
        return self._ask("groups", Nova, lambda nova: [groups.read_group(nova, u) for u in uuids])

    def _read_all(self) -> Records:
        images = self._read_images()
        parts = {name: self.read_part(name) for name in self._readers}
        records = dataclasses.replace(self.attachments.read_all(), images=images, **parts)
        if self.migrations is None:
            return records
        # A corrected server's migrations are those that are active, or still hold a claim.
        moves = [move for move in self.migrations if move.active or move.server in self._corrected]
        return dataclasses.replace(records, migrations=moves)

    def _read_images(self) -> list[Image] | None:
        images = self._ask("images", glance.Glance, lambda peer: {i.id: i for i in peer.images()})
        if images is None:
            return None
        # A list leaves out hidden and community images.
        used = {server.image for server in (self.servers or {}).values() if server.image}
        unlisted = map(self.image, used - images.keys())
        return [*images.values(), *(image for image in unlisted if image)]

    def _has_listed_servers(self) -> bool:
        return "servers" in self._parts and bool(self.servers)

    def _ask_of_servers(self, read: Callable[[Nova], T]) -> T | None:
        return self._ask("servers", Nova, lambda nova: read(self._in_detail(nova)))

    def _in_detail(self, nova: Nova) -> Nova:
        """At the version that shows the most of a server."""
        return self._at_most(_WITH_HINTS, nova)

    def _at_most(self, wanted: Version, nova: Nova) -> Nova:
        # A name needs no version. A verdict reads it too, for the release, and fails there.
        known = if_available(lambda: self.nova_version)
        highest = Version.parse(known) if known else nova.version
        return nova.at(max(nova.version, min(highest, wanted)))

    def _ask_once(self, part: str, kind: type[P], read: Callable[[P], T]) -> T | None:
        """For a whole list, which is not asked for again after a failure."""
        if part not in self._failures:
            try:
                return self._ask(part, kind, read)
            except ServiceFailed as failure:
                self._failures[part] = failure
        raise self._failures[part]

    def _ask(self, part: str, kind: type[P], read: Callable[[P], T]) -> T | None:
        name = kind.__name__
        try:
            if (peer := self._peer(kind)) is None:
                service_type = _TYPES[kind]
                variable = f"OS_{service_type.upper().replace('-', '_')}_ENDPOINT_OVERRIDE"
                why = f"no {service_type} endpoint was found; {variable} names one"
                self._why_unread[part] = why
                return None
            return read(peer)
        except _REFUSALS as refusal:
            self._why_unread[part] = f"{name} refused: {refusal}"
            return None
        except ServiceFailed as failure:
            self._why_unread[part] = str(failure)
            raise
        except PlacementError as error:
            self._why_unread[part] = f"{name} failed: {error}"
            failed = ServiceFailed(self.why_unread(part))
            # One that gives no answer would make each further request wait out its time-out.
            if not isinstance(error, HTTPError) and part != "nova_version":
                self._failures[kind] = failed
            raise failed from error

    def _peer(self, kind: type[P]) -> P | None:
        if kind in self._failures:
            raise self._failures[kind]
        try:
            transport = self._reach(_TYPES[kind], kind.__name__)
        except PlacementError as error:
            raise ServiceFailed(f"{kind.__name__} failed: {error}".rstrip(".")) from error
        if transport is None:
            return None
        peer = self._peers.setdefault(kind, kind(transport))
        assert isinstance(peer, kind)
        return peer


def _highest_version(nova: Nova) -> str | None:
    # Some proxies pass on Nova's routes, and not its version document.
    with contextlib.suppress(NotFound):
        return nova.highest_version()
    return None


def _node_names(peer: ironic.Ironic) -> dict[str, str]:
    return {node.uuid: node.name for node in peer.nodes() if node.name}
