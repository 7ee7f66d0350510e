"""What the cloud's other services know about its providers and consumers."""

import copy
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from osc_placement.api import Provider
from osc_placement.model.hypervisors import HypervisorIndex
from osc_placement.model.ownership import DEFAULT_ZONE
from osc_placement.model.records import (
    Aggregate,
    Flavor,
    Hypervisor,
    Image,
    Migration,
    Server,
    ServerGroup,
)


@dataclass(frozen=True)
class Records:
    """A whole context as plain values. None is a part that was not read."""

    #: Nova's highest microversion, which tells its release.
    nova_version: str | None = None
    flavors: Sequence[Flavor] | None = None
    hypervisors: Sequence[Hypervisor] | None = None
    aggregates: Sequence[Aggregate] | None = None
    groups: Sequence[ServerGroup] | None = None
    servers: Sequence[Server] | None = None
    migrations: Sequence[Migration] | None = None
    images: Sequence[Image] | None = None
    #: Names by ID: of Keystone's projects, and of Ironic's nodes.
    projects: Mapping[str, str] | None = None
    nodes: Mapping[str, str] | None = None


PARTS = tuple(part.name for part in dataclasses.fields(Records))
_NOVAS_PARTS = ("nova_version", "flavors", "hypervisors", "aggregates", "groups", "servers")


class Sighting(NamedTuple):
    """What Nova says of one UUID, when it is asked for that alone."""

    uuid: str
    server: Server | None
    migrations: Sequence[Migration]


class Context:
    """The other services' side of a cloud, by UUID.

    A part is None if the cloud lacks its service, or if the service hides it from these
    credentials. A service that fails is neither: reading its part raises ``ServiceFailed``.

    This class answers from ``Records``, which it loads on first use. ``LiveContext`` asks the
    services, and overrides each look-up that they can answer without a whole list.
    """

    #: Whether it is the services themselves that answer, so that asking again can tell more.
    is_live = False

    def __init__(self, load: Callable[[], Records] = Records) -> None:
        self._load = load
        #: The zone of a host that no aggregate gives one. Only nova.conf has another name for it.
        self.default_zone = DEFAULT_ZONE

    @cached_property
    def records(self) -> Records:
        return self._load()

    def why_unread(self, part: str) -> str:
        """The end of a sentence about one of the ``PARTS``."""
        if getattr(self.records, part, None) is not None:
            return f"it is not among the snapshot's {part}"
        return f"the snapshot has no {part}; 'placement snapshot --context' stores them"

    @property
    def has_nova(self) -> bool:
        """Whether the cloud has a Nova, however little of it can be seen."""
        return any(getattr(self.records, part) is not None for part in _NOVAS_PARTS)

    def is_unread(self, part: str) -> bool:
        """Whether a look-up in that part may have found nothing only because it was not shown."""
        return getattr(self.records, part) is None

    @cached_property
    def nova_version(self) -> str | None:
        return self.records.nova_version

    @cached_property
    def flavors(self) -> Sequence[Flavor] | None:
        return self.records.flavors

    @cached_property
    def hypervisors(self) -> Mapping[str, Hypervisor] | None:
        listed = self.records.hypervisors
        return None if listed is None else {found.uuid: found for found in listed}

    @cached_property
    def aggregates(self) -> Mapping[str, Aggregate] | None:
        listed = self.records.aggregates
        return None if listed is None else {found.uuid: found for found in listed}

    @cached_property
    def groups(self) -> Sequence[ServerGroup] | None:
        return self.records.groups

    @cached_property
    def servers(self) -> Mapping[str, Server] | None:
        listed = self.records.servers
        return None if listed is None else {found.uuid: found for found in listed}

    @cached_property
    def migrations(self) -> Sequence[Migration] | None:
        return self.records.migrations

    @cached_property
    def projects(self) -> Mapping[str, str] | None:
        return self.records.projects

    @cached_property
    def nodes(self) -> Mapping[str, str] | None:
        return self.records.nodes

    def hypervisor(self, uuid: str) -> Hypervisor | None:
        return (self.hypervisors or {}).get(uuid)

    def unlisted_flavor(self, flavor_id: str) -> Flavor | None:
        return None

    def image(self, image_id: str) -> Image | None:
        return self._images.get(image_id)

    def images_like(self, name: str) -> Sequence[Image] | None:
        """All that have this name and, if none has, some that may have been meant."""
        return self.records.images

    def server(self, uuid: str) -> Server | None:
        return (self.servers or {}).get(uuid)

    def servers_like(self, name: str) -> Collection[Server] | None:
        """All that have this name and, if none has, some that may have been meant."""
        return None if self.servers is None else self.servers.values()

    def servers_among(self, consumers: Mapping[str, str]) -> Mapping[str, Server] | None:
        """Those of the consumers that are servers. Each comes with the UUID of its host."""
        if (servers := self.servers) is None:
            return None
        return {uuid: servers[uuid.lower()] for uuid in consumers if uuid.lower() in servers}

    def look_again(self, uuid: str) -> Sighting:
        """Threads may call it. It changes nothing until ``correct`` is given the result."""
        moves = [move for move in self.migrations or () if move.server == uuid]
        return Sighting(uuid, self.server(uuid), moves)

    def correct(self, sightings: Collection[Sighting]) -> None:
        """Put these in place of what the lists had."""
        seen = {sighting.uuid for sighting in sightings}
        servers = {uuid: found for uuid, found in (self.servers or {}).items() if uuid not in seen}
        self.servers = servers | {one.uuid: one.server for one in sightings if one.server}
        if self.migrations is not None:
            kept = [move for move in self.migrations if move.server not in seen]
            self.migrations = [*kept, *(move for one in sightings for move in one.migrations)]

    def with_shares(self, server: Server) -> Server:
        """The server with ``has_shares``, if that can be looked up."""
        return server

    def groups_of(self, server: Server) -> Sequence[ServerGroup] | None:
        return None if self.groups is None else self._groups_by_member.get(server.uuid, ())

    def aggregates_of(self, host: str) -> Sequence[Aggregate]:
        return self._aggregates_by_host.get(host, ())

    def zone_of(self, uuid: str) -> str | None:
        """The zone of the hypervisor with this UUID."""
        if (hypervisor := (self.hypervisors or {}).get(uuid)) is None or self.aggregates is None:
            return None
        zones = (found.zone for found in self.aggregates_of(hypervisor.host))
        return min(filter(None, zones), default=self.default_zone)

    def hypervisor_of(self, server: Server) -> Hypervisor | None:
        return self.hypervisor_index.of(server)

    def with_copies(self, host: str, copies: Sequence[Provider]) -> "Context":
        """With a running hypervisor for each copy of a host, in that host's aggregates."""
        if (model := (self.hypervisors or {}).get(host)) is None:
            return self
        names = frozenset(found.name for found in copies)
        fresh = dataclasses.replace(model, up=True, enabled=True)
        other = copy.copy(self)
        for index in ("_aggregates_by_host", "hypervisor_index"):
            vars(other).pop(index, None)
        other.hypervisors = dict(self.hypervisors or {}) | {
            found.uuid: dataclasses.replace(
                fresh, uuid=found.uuid, name=found.name, host=found.name
            )
            for found in copies
        }
        other.aggregates = self.aggregates and dict(self.aggregates) | {
            found.uuid: dataclasses.replace(found, hosts=found.hosts | names)
            for found in self.aggregates_of(model.host)
        }
        return other

    @cached_property
    def _images(self) -> Mapping[str, Image]:
        return {found.id: found for found in self.records.images or ()}

    @cached_property
    def _groups_by_member(self) -> Mapping[str, Sequence[ServerGroup]]:
        groups = defaultdict(list)
        for group in self.groups or ():
            for member in group.members:
                groups[member].append(group)
        return dict(groups)

    @cached_property
    def _aggregates_by_host(self) -> Mapping[str, Sequence[Aggregate]]:
        aggregates = defaultdict(list)
        for aggregate in (self.aggregates or {}).values():
            for host in aggregate.hosts:
                aggregates[host].append(aggregate)
        return dict(aggregates)

    @cached_property
    def hypervisor_index(self) -> HypervisorIndex:
        return HypervisorIndex((self.hypervisors or {}).values())


class LeftOut(Context):
    """No service's side, on purpose."""

    def why_unread(self, part: str) -> str:
        return "--placement-only leaves it out"
