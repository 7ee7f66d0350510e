"""What an audit has read, indexed for its verdicts. Nothing here makes a request."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from osc_placement.api import Consumer
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context, Records
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import Aggregate, Hypervisor, Migration, Server
from osc_placement.model.topology import Claim, Topology
from osc_placement.model.units import CPU_AND_MEMORY
from osc_placement.scheduler.release import Release
from osc_placement.services.ironic import Node

#: In the order in which a server passes them, so that reading them in turn misses no server.
MOVING_STATUSES = ("MIGRATING", "RESIZE", "VERIFY_RESIZE", "REVERT_RESIZE")
_ROOM = frozenset(CPU_AND_MEMORY)
# The list of migrations is read after that of servers, and a move may end between the two.
_JUST_ENDED_SECONDS = 3600


@dataclass(frozen=True)
class NovaView:
    """Nova's lists, laid over Placement's providers. Keys are UUIDs."""

    topology: Topology
    hypervisors: Mapping[str, Hypervisor]
    servers: Mapping[str, Server] = field(default_factory=dict)
    history: tuple[Migration, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    is_admin: bool = True
    #: The providers that a nova-compute has marked as its own.
    compute_nodes: Set[str] = frozenset()
    release: Release = field(default_factory=Release)
    #: Those of the ``abandoned`` roots that are this Nova's compute nodes, but mapped to no cell.
    unmapped: Set[str] = frozenset()

    @cached_property
    def fleet(self) -> Fleet:
        """For its hosts and indexes. The servers are left out, as a closer look replaces some."""
        records = Records(
            hypervisors=list(self.hypervisors.values()),
            aggregates=self.aggregates,
            migrations=self.history,
        )
        return Fleet(Cloud(self.topology), Context(lambda: records))

    @property
    def migrations(self) -> Mapping[str, Migration]:
        return self.fleet.context.migration_index.by_uuid

    def history_of(self, server: str) -> Sequence[Migration]:
        return self.fleet.context.migration_index.of(server)

    @cached_property
    def moves(self) -> Mapping[str, Migration]:
        """An active migration, by its server."""
        return {migration.server: migration for migration in self.history if migration.active}

    @cached_property
    def clashes(self) -> Mapping[str, Hypervisor]:
        """Each hypervisor that cannot create its provider, by the one that has taken its name."""
        return {
            self.topology.by_name[hypervisor.name].uuid: hypervisor
            for hypervisor in self.hypervisors.values()
            if hypervisor.uuid not in self.topology and hypervisor.name in self.topology.by_name
        }

    @cached_property
    def managed(self) -> Mapping[str, Hypervisor]:
        """The hypervisor of each tree that has its UUID, by the tree's root."""
        known = (h for h in self.hypervisors.values() if h.uuid in self.topology)
        return {self.topology.root_of(hypervisor.uuid): hypervisor for hypervisor in known}

    @cached_property
    def abandoned(self) -> frozenset[str]:
        """The roots that a nova-compute made, and whose UUID no hypervisor has."""
        return (
            frozenset(self.topology.hosts).intersection(self.compute_nodes).difference(self.managed)
        )

    def owns(self, root: str) -> bool:
        """Whether UUIDs prove that the tree is this Nova's, and has no other Nova's host."""
        hosts = (uuid for uuid in self.topology.trees[root] if uuid in self.compute_nodes)
        return root in self.managed and all(uuid in self.hypervisors for uuid in hosts)

    def may_own(self, root: str) -> bool:
        """Whether the tree is some Nova's host. That is enough for a suspicion, and no more."""
        return root in self.managed or root in self.abandoned or root in self.clashes

    def knows(self, consumer: str) -> bool:
        return consumer.lower() in self.servers or consumer.lower() in self.migrations

    def has_hypervisor_named(self, name: str) -> bool:
        return name.lower() in self._lower_names

    def has_drifted(self, server: Server) -> bool:
        return self.fleet.context.hypervisor_index.has_drifted(server)

    def home_of(self, server: Server) -> str | None:
        """The root of the tree that has the UUID of the server's hypervisor."""
        host = self.fleet.host_of(server)
        return host.uuid if host else None

    def homes_of(self, server: Server) -> list[str]:
        """The roots of the trees that may stand for the server's host, the likeliest first."""
        return [host.uuid for host in self.fleet.likely_hosts(server)]

    @property
    def is_stranger(self) -> bool:
        """Whether it has hypervisors, and none with a UUID of this Placement's."""
        return bool(self.hypervisors) and not self.managed

    @cached_property
    def doubt(self) -> str | None:
        """Why it would be rash to take what Nova does not show for gone."""
        if not self.hypervisors:
            return "Nova lists no hypervisor"
        if self.is_stranger:
            return "none of Nova's hypervisors is in this Placement, by UUID"
        if lost := next((found for found in self.servers.values() if found.unreachable), None):
            return f"the cell of server {lost.uuid} is down"
        if not self.is_admin:
            return "Nova does not take these credentials for an administrator's"
        return None

    def unlisted_move(self, project: str | None, rules: "Rules") -> Server | None:
        """A server of the project that is on the move, though no migration in the list says so."""
        for server in self._moving.get(project, ()):
            ended = (found.changed for found in self.history_of(server.uuid))
            if all(rules.older_than(_JUST_ENDED_SECONDS, moment) for moment in ended):
                return server
        return None

    @cached_property
    def residents(self) -> Counter[str | None]:
        """How many servers are on each node, by its name."""
        return Counter(server.node for server in self.servers.values())

    @cached_property
    def _moving(self) -> Mapping[str | None, list[Server]]:
        by_project = defaultdict(list)
        for server in self.servers.values():
            if server.status in MOVING_STATUSES and server.uuid not in self.moves:
                by_project[server.project_id].append(server)
        return dict(by_project)

    @cached_property
    def _lower_names(self) -> frozenset[str]:
        # MySQL takes names that differ only in case for one.
        return frozenset(found.name.lower() for found in self.hypervisors.values())


@dataclass(frozen=True)
class IronicView:
    """Ironic's nodes, by UUID, and how far that list can be trusted."""

    nodes: Mapping[str, Node] = field(default_factory=dict)
    consulted: bool = False
    failed: bool = False
    #: Whether Ironic has shown that it hides no node from this token.
    shows_all: bool = False
    #: Whether the catalog has it in another region than Placement.
    is_far: bool = False

    def blind_spot(self, nova: NovaView) -> str | None:
        """Why a node that is not listed may exist all the same."""
        if not self.consulted:
            return "Ironic was not consulted"
        if not self.shows_all:
            return "these credentials do not see every node (see --baremetal-cloud)"
        if not self.nodes.keys().isdisjoint(nova.topology):
            return None
        if self.is_far:
            return "the Ironic that was asked is another region's"
        if self.nodes or any(hypervisor.bare_metal for hypervisor in nova.hypervisors.values()):
            return "the Ironic that was asked has no node that is in this Placement"
        return None


@dataclass(frozen=True, slots=True)
class Case:
    """One consumer with all that it holds, and what Nova says of it."""

    consumer: Consumer
    #: The server that the consumer is, or that ``migration`` moves.
    server: Server | None = None
    #: The migration that the consumer is.
    migration: Migration | None = None
    #: An active migration of the server.
    move: Migration | None = None
    #: For a migration, what its server holds.
    server_holds: Claim | None = None
    #: False if it changed while it was being read.
    steady: bool = True
    #: Whether Nova has a record of it as a server that was deleted.
    was_deleted: bool = False
    #: The server's migrations, the newest first.
    history: Sequence[Migration] = ()


def has_room(holdings: Claim) -> bool:
    """Whether it has CPU or memory. Without them a server has no room on a host."""
    return any(not _ROOM.isdisjoint(amounts) for amounts in holdings.values())


def active_among(migrations: Iterable[Migration]) -> Migration | None:
    return next((migration for migration in migrations if migration.active), None)


@dataclass(frozen=True)
class Rules:
    """What the operator asked for, and when."""

    now: datetime.datetime
    min_age: int = 0
    compare_owners: bool = False
    #: The UUIDs of the providers that were named one by one.
    named: frozenset[str] = frozenset()
    #: The cloud in clouds.yaml whose credentials Ironic is read with.
    baremetal_cloud: str | None = None
    baremetal_region: str | None = None

    def older_than(self, seconds: int, moment: datetime.datetime | None) -> bool:
        """An unknown moment counts as a recent one."""
        return seconds == 0 or (moment is not None and self.age_of(moment) >= seconds)

    def age_of(self, moment: datetime.datetime) -> float:
        return (self.now - moment).total_seconds()
