"""What an audit has read, indexed for its verdicts. Nothing here makes a request."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from osc_placement.api import Consumer, Provider
from osc_placement.api.models import Amounts
from osc_placement.fleet.audit.findings import amounts_text
from osc_placement.peers.hypervisors import Aggregate, Hypervisor
from osc_placement.peers.servers import Migration, Server

COMPUTE_TRAIT = "COMPUTE_NODE"

#: What one consumer holds, by provider UUID.
Holdings = Mapping[str, Amounts]

# Nova sets no type so far; these are the ones that it has set aside.
_NOVA_TYPES = (None, "INSTANCE", "MIGRATION")
_MOVING = ("MIGRATING", "RESIZE", "REVERT_RESIZE", "VERIFY_RESIZE")


@dataclass(frozen=True)
class Layout:
    """Every provider, selected or not, and the part that it plays. Keys are UUIDs."""

    providers: Mapping[str, Provider]
    sharing: frozenset[str] = frozenset()
    compute_nodes: frozenset[str] = frozenset()

    def root_of(self, uuid: str) -> str:
        provider = self.providers.get(uuid)
        return (provider and provider.root_uuid) or uuid

    def name_of(self, uuid: str) -> str:
        return self.providers[uuid].name if uuid in self.providers else uuid

    def hosts_of(self, holdings: Holdings) -> dict[str, dict[str, Amounts]]:
        """The shares by their host's root. One on a sharing provider is no host's."""
        hosts: dict[str, dict[str, Amounts]] = {}
        for uuid, amounts in holdings.items():
            root = self.root_of(uuid)
            if uuid not in self.sharing and root not in self.sharing:
                hosts.setdefault(root, {})[uuid] = amounts
        return hosts

    def describe(self, holdings: Holdings) -> str:
        shares = sorted((self.name_of(uuid), amounts_text(held)) for uuid, held in holdings.items())
        return ", ".join(f"{amounts} on {name}" for name, amounts in shares)

    @cached_property
    def by_name(self) -> Mapping[str, Provider]:
        return {provider.name: provider for provider in self.providers.values()}

    @cached_property
    def trees(self) -> Mapping[str, list[Provider]]:
        """The members of each tree, by its root."""
        trees = defaultdict(list)
        for provider in self.providers.values():
            trees[self.root_of(provider.uuid)].append(provider)
        return dict(trees)

    @cached_property
    def compute_roots(self) -> frozenset[str]:
        """The roots that a nova-compute has marked as its own."""
        return frozenset(self.compute_nodes - self.sharing) & frozenset(self.trees)


@dataclass(frozen=True)
class NovaView:
    """Nova's lists, laid over Placement's providers. Keys are UUIDs."""

    layout: Layout
    hypervisors: Mapping[str, Hypervisor]
    servers: Mapping[str, Server] = field(default_factory=dict)
    history: tuple[Migration, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    is_admin: bool = True

    @cached_property
    def migrations(self) -> Mapping[str, Migration]:
        # Of two records with one UUID, the active one counts.
        ended_first = sorted(self.history, key=lambda migration: migration.active)
        return {migration.uuid: migration for migration in ended_first if migration.uuid}

    @cached_property
    def moves(self) -> Mapping[str, Migration]:
        """An active migration, by its server."""
        return {migration.server: migration for migration in self.history if migration.active}

    @cached_property
    def clashes(self) -> Mapping[str, Hypervisor]:
        """Each hypervisor that cannot create its provider, by the one that has taken its name."""
        return {
            self.layout.by_name[hypervisor.name].uuid: hypervisor
            for hypervisor in self.hypervisors.values()
            if hypervisor.uuid not in self.layout.providers
            and hypervisor.name in self.layout.by_name
        }

    @cached_property
    def managed(self) -> Mapping[str, Hypervisor]:
        """The hypervisor of each tree that has one, by its root."""
        known = {uuid: h for uuid, h in self.hypervisors.items() if uuid in self.layout.providers}
        return {self.layout.root_of(uuid): h for uuid, h in {**self.clashes, **known}.items()}

    @cached_property
    def abandoned(self) -> frozenset[str]:
        """The roots that a nova-compute made, and that have no hypervisor."""
        return self.layout.compute_roots - frozenset(self.managed)

    def owns(self, root: str) -> bool:
        return root in self.managed or root in self.abandoned

    def hypervisor_of(self, server: Server) -> Hypervisor | None:
        named = self._by_name.get(server.node or "", ())
        if len(named) > 1:
            named = [hypervisor for hypervisor in named if hypervisor.host == server.host]
        return named[0] if len(named) == 1 else None

    def homes_of(self, server: Server) -> list[str]:
        """The roots of the trees that may stand for the server's host, the likeliest first."""
        hypervisor, namesake = (
            self.hypervisor_of(server),
            self.layout.by_name.get(server.node or ""),
        )
        uuids = [found.uuid for found in (hypervisor, namesake) if found]
        return [self.layout.root_of(uuid) for uuid in uuids if uuid in self.layout.providers]

    @cached_property
    def doubt(self) -> str | None:
        """Why it would be rash to take what Nova does not show for gone."""
        if not self.hypervisors:
            return "Nova lists no hypervisor"
        if not self.managed:
            return "none of Nova's hypervisors is in this Placement"
        if lost := next((found for found in self.servers.values() if found.unreachable), None):
            return f"the cell of server {lost.uuid} is down"
        if not self.is_admin:
            return "Nova does not take these credentials for an administrator's"
        return None

    @cached_property
    def unlisted_moves(self) -> Mapping[str | None, Server]:
        """A server that is on the move though no migration of it is listed, by its project."""
        moved = {migration.server for migration in self.history}
        return {
            server.project_id: server
            for server in self.servers.values()
            if server.status in _MOVING and server.uuid not in moved
        }

    @cached_property
    def _by_name(self) -> Mapping[str, list[Hypervisor]]:
        named = defaultdict(list)
        for hypervisor in self.hypervisors.values():
            named[hypervisor.name].append(hypervisor)
        return dict(named)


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
    server_holds: Holdings | None = None
    #: False if it changed while it was being read.
    steady: bool = True


def is_foreign(consumer: Consumer) -> bool:
    return consumer.consumer_type not in _NOVA_TYPES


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

    def older_than(self, seconds: int, moment: datetime.datetime | None) -> bool:
        """An unknown moment counts as a recent one."""
        return seconds == 0 or (moment is not None and self.age_of(moment) >= seconds)

    def age_of(self, moment: datetime.datetime) -> float:
        return (self.now - moment).total_seconds()
