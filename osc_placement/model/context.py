"""What the cloud's other services know about its providers and consumers."""

import copy
import dataclasses
import functools
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, overload

from osc_placement.api import InvalidInput, Provider
from osc_placement.model.attachments import Attachments, Port, Subnet, Volume
from osc_placement.model.history import History
from osc_placement.model.hypervisors import HypervisorIndex
from osc_placement.model.migrations import MigrationIndex
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import Footprint
from osc_placement.model.overlays import overlay
from osc_placement.model.records import (
    Aggregate,
    Flavor,
    Hypervisor,
    Image,
    Migration,
    Server,
    ServerGroup,
)

T = TypeVar("T")
U = TypeVar("U", Layout, Footprint)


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
    #: Neutron's side: the ports that ask for something, names by ID, and the routed subnets.
    ports: Sequence[Port] | None = None
    networks: Mapping[str, str] | None = None
    subnets: Sequence[Subnet] | None = None
    #: The bootable ones.
    volumes: Sequence[Volume] | None = None
    #: From the databases of Nova's cells: the inside of each host, and what servers hold of it.
    layouts: Sequence[Layout] | None = None
    footprints: Sequence[Footprint] | None = None


#: The parts that the services' APIs give.
PARTS = tuple(
    part.name for part in dataclasses.fields(Records) if part.name not in ("layouts", "footprints")
)


class Database(Protocol):
    """The databases of Nova's cells. Each call reads anew."""

    def layouts(self, hosts: Collection[str] | None = None) -> Sequence[Layout]: ...

    def footprints(self) -> Sequence[Footprint]: ...


class Sighting(NamedTuple):
    """What Nova says of one UUID, when it is asked for that alone."""

    uuid: str
    server: Server | None
    migrations: Sequence[Migration]


class ContextPart(Generic[T]):
    """One of the ``Records``, as an attribute of a context. It is read when it is first used.

    With ``by_uuid``, the list becomes a mapping.
    """

    def __init__(self, *, by_uuid: bool = False) -> None:
        self._by_uuid = by_uuid

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, context: None, owner: type | None = None) -> "ContextPart[T]": ...
    @overload
    def __get__(self, context: "Context", owner: type | None = None) -> T | None: ...
    def __get__(self, context: "Context | None", owner: type | None = None) -> Any:
        if context is None:
            return self
        value = context.read_part(self.name)
        if self._by_uuid and value is not None:
            value = {found.uuid: found for found in value}
        # From now on Python finds it there, and does not come back here.
        vars(context)[self.name] = value
        return value


class Context:
    """The other services' side of a cloud.

    A part is None if the cloud lacks its service, or if the service hides it from these
    credentials. A service that fails is neither: reading its part raises ``ServiceFailed``.

    This class answers from ``Records``, which it loads on first use. ``LiveContext`` asks the
    services, and overrides each look-up that they can answer without a whole list.
    """

    #: Whether it is the services themselves that answer, so that asking again can tell more.
    is_live = False
    #: Where the layouts are read from, in place of any that are stored.
    database: Database | None = None

    nova_version = ContextPart[str]()
    flavors = ContextPart[Sequence[Flavor]]()
    hypervisors = ContextPart[Mapping[str, Hypervisor]](by_uuid=True)
    aggregates = ContextPart[Mapping[str, Aggregate]](by_uuid=True)
    groups = ContextPart[Sequence[ServerGroup]]()
    servers = ContextPart[Mapping[str, Server]](by_uuid=True)
    migrations = ContextPart[Sequence[Migration]]()
    projects = ContextPart[Mapping[str, str]]()
    nodes = ContextPart[Mapping[str, str]]()

    def __init__(self, load: Callable[[], Records] = Records) -> None:
        self._load = functools.cache(load)
        self.attachments = Attachments(self._load)

    def read_part(self, name: str) -> Any:
        """As ``Records`` has it."""
        return getattr(self._load(), name, None)

    @cached_property
    def layouts(self) -> Mapping[str, Layout] | None:
        """By the hypervisor's UUID. None unless a database or a snapshot gives them."""
        if self.database:
            return _by_uuid(self.database.layouts())
        return None if self.is_live else _by_uuid(self._load().layouts)

    @cached_property
    def footprints(self) -> Mapping[str, Footprint] | None:
        """By the server's UUID, for those that have cells or devices. A count needs none."""
        if self.database:
            return _by_uuid(self.database.footprints())
        return None if self.is_live else _by_uuid(self._load().footprints)

    def with_database(self, database: Database | None) -> "Context":
        """A copy whose layouts come from there. A live context is made with its database."""
        if database is None:
            return self
        other = Context(self._load)
        other.database = database
        return other

    def with_layouts(self, layouts: Iterable[Layout]) -> "Context":
        """A copy that has these too, each in place of any of the same host."""
        other = copy.copy(self)
        other.layouts = {**(self.layouts or {}), **{layout.uuid: layout for layout in layouts}}
        return other

    @property
    def records(self) -> Records:
        """All of it, with any supposed hosts and moved servers."""
        return dataclasses.replace(
            self._load(),
            hypervisors=_as_list(self.hypervisors),
            aggregates=_as_list(self.aggregates),
            servers=_as_list(self.servers),
            layouts=_as_list(self.layouts),
            footprints=_as_list(self.footprints),
        )

    def missing(self, *parts: ContextPart[Any]) -> list[str]:
        """The names of those that cannot be seen, as in ``missing(Context.servers)``."""
        return [part.name for part in parts if getattr(self, part.name) is None]

    def require(self, option: str, *parts: ContextPart[Any]) -> None:
        """Refuse an option that needs these parts of Nova's."""
        for part in parts:
            if self.missing(part):
                raise InvalidInput(f"{option} needs Nova: {self.why_unread(part.name)}.")

    def why_unread(self, part: str) -> str:
        """The end of a sentence about one of the ``PARTS``."""
        if self.read_part(part) is not None:
            return f"it is not among the snapshot's {part}"
        return f"the snapshot has no {part}; 'placement snapshot --context' stores them"

    @property
    def has_nova(self) -> bool:
        """Whether the cloud has a Nova, however little of it can be seen."""
        stored = self._load()
        lists = (
            stored.flavors,
            stored.hypervisors,
            stored.aggregates,
            stored.groups,
            stored.servers,
        )
        return stored.nova_version is not None or any(found is not None for found in lists)

    def is_unread(self, part: str) -> bool:
        """Whether a look-up in that part may have found nothing only because it was not shown."""
        return self.read_part(part) is None

    def hypervisor(self, uuid: str) -> Hypervisor | None:
        return (self.hypervisors or {}).get(uuid)

    def unlisted_flavor(self, flavor_id: str) -> Flavor | None:
        return None

    def image(self, image_id: str) -> Image | None:
        return self._images.get(image_id)

    def images_like(self, name: str) -> Sequence[Image] | None:
        """All that have this name and, if none has, some that may have been meant."""
        return self._load().images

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
        return Sighting(uuid, self.server(uuid), self.migration_index.of(uuid))

    def correct(self, sightings: Collection[Sighting]) -> None:
        """Put these in place of what the lists had."""
        seen = {sighting.uuid for sighting in sightings}
        servers = {uuid: found for uuid, found in (self.servers or {}).items() if uuid not in seen}
        self.servers = servers | {one.uuid: one.server for one in sightings if one.server}
        if self.migrations is not None:
            kept = [move for move in self.migrations if move.server not in seen]
            self.migrations = [*kept, *(move for one in sightings for move in one.migrations)]
            self.migration_index = MigrationIndex(self.migrations)

    def with_shares(self, server: Server) -> Server:
        """The server with ``has_shares``, if that can be looked up."""
        return server

    def history_of(self, server: Server) -> History:
        """A snapshot has none."""
        return History()

    def batch_of(self, server: Server) -> Collection[Server] | None:
        """The servers that were booted together with this one and have no host, itself too."""
        if (servers := self.servers) is None:
            return None
        return [other for other in servers.values() if other.reservation == server.reservation]

    def groups_of(self, server: Server) -> Sequence[ServerGroup] | None:
        return None if self.groups is None else self._groups_by_member.get(server.uuid, ())

    def aggregates_of(self, host: str) -> Sequence[Aggregate]:
        return self._aggregates_by_host.get(host, ())

    def hypervisor_of(self, server: Server) -> Hypervisor | None:
        return self.hypervisor_index.of(server)

    def with_copies(self, host: str, copies: Sequence[Provider]) -> "Context":
        """With a running hypervisor for each copy of a host, in that host's aggregates."""
        if (model := (self.hypervisors or {}).get(host)) is None:
            return self
        hypervisors = dict(self.hypervisors or {})
        for provider in copies:
            hypervisors[provider.uuid] = dataclasses.replace(
                model,
                uuid=provider.uuid,
                name=provider.name,
                host=provider.name,
                up=True,
                enabled=True,
            )
        other = copy.copy(self)
        other.hypervisors = hypervisors
        if self.aggregates:
            names = {provider.name for provider in copies}
            other.aggregates = dict(self.aggregates) | {
                found.uuid: dataclasses.replace(found, hosts=found.hosts | names)
                for found in self.aggregates_of(model.host)
            }
        for outdated in ("_aggregates_by_host", "hypervisor_index"):
            vars(other).pop(outdated, None)
        return other

    def editable_copy(self) -> "Context":
        """A copy for the ``put`` methods. Making it costs nothing, once its parts are read."""
        if self.servers is None:
            return self
        other = copy.copy(self)
        other.servers = overlay(self.servers)
        if self.layouts is not None:
            other.layouts, other.footprints = overlay(self.layouts), overlay(self.footprints or {})
        return other

    def put_server(self, server: Server) -> None:
        """Change an editable copy, before anyone else sees it."""
        assert isinstance(self.servers, ChainMap)
        self.servers[server.uuid] = server

    def put_layout(self, layout: Layout) -> None:
        assert isinstance(self.layouts, ChainMap)
        self.layouts[layout.uuid] = layout

    def put_footprint(self, footprint: Footprint) -> None:
        assert isinstance(self.footprints, ChainMap)
        self.footprints[footprint.uuid] = footprint

    @cached_property
    def _images(self) -> Mapping[str, Image]:
        return {found.id: found for found in self._load().images or ()}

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

    @cached_property
    def migration_index(self) -> MigrationIndex:
        return MigrationIndex(self.migrations or ())


def _by_uuid(items: Sequence[U] | None) -> dict[str, U] | None:
    return None if items is None else {item.uuid: item for item in items}


def _as_list(by_uuid: Mapping[str, T] | None) -> list[T] | None:
    return None if by_uuid is None else list(by_uuid.values())


class LeftOut(Context):
    """No service's side, on purpose."""

    def why_unread(self, part: str) -> str:
        return "--placement-only leaves it out"
