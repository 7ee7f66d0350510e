"""How each resident of the hosts that are to be emptied would move, and what it then needs."""

import dataclasses
import enum
import functools
from collections import Counter
from collections.abc import Hashable, Set
from dataclasses import dataclass

from osc_placement.api import InvalidInput, Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Phrase
from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, Server, ServerGroup
from osc_placement.model.settings import Settings
from osc_placement.model.topology import Claim
from osc_placement.model.units import SIZES
from osc_placement.planning.demands import Demand, Destinations
from osc_placement.planning.residents import Resident, Residents
from osc_placement.scheduler import devices
from osc_placement.scheduler.filters.neighbours import unsupported_policy
from osc_placement.scheduler.request_filters import for_tenants
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.scheduler.ways import STATE, Obstacle
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner


class Purpose(enum.Enum):
    """Why hosts are emptied."""

    DRAIN = enum.auto()
    EVACUATION = enum.auto()
    #: An evacuation on paper, where a server needs room whatever its state.
    FAILOVER = enum.auto()


@dataclass(frozen=True)
class MoveRules:
    """What the operator allows."""

    #: The hosts that take nothing.
    barred: Set[str] = frozenset()
    #: Whether a running server that cannot move live may be restarted.
    allows_cold: bool = False
    keeps_zone: bool = False


@dataclass(frozen=True, slots=True)
class Mover:
    """A consumer that must leave a host.

    It has a ``demand`` or an ``obstacle``. With neither, it has room on another host already.
    """

    consumer: str
    root: str
    server: Server | None = None
    way: Way | None = None
    demand: Demand | None = None
    #: The anti-affinity group that it is in.
    group: ServerGroup | None = None
    obstacle: Obstacle | None = None
    #: Whether Nova would evacuate it only after a reset of its state.
    needs_reset: bool = False
    claim: Claim = dataclasses.field(default_factory=dict)

    @property
    def label(self) -> str:
        if self.server is None:
            return self.consumer
        is_itself = self.consumer.lower() == self.server.uuid
        return self.server.label if is_itself else f"migration of {self.server.label}"


class Movers:
    """Finds the movers of some hosts. Like ones share their ``Demand``."""

    def __init__(
        self, source: MemorySource, settings: Settings, purpose: Purpose, rules: MoveRules
    ) -> None:
        self._source, self._context, self._topology = source, source.context, source.topology
        self._settings, self._purpose, self._rules = settings, purpose, rules
        self._scheduler = Scheduler(source)
        self.residents, self.destinations = Residents(source), Destinations(source)
        self._demands: dict[Hashable, Demand] = {}
        self._refusals: dict[Hashable, Obstacle | None] = {}

    def on(self, roots: Set[str]) -> list[Mover]:
        if self._purpose is Purpose.FAILOVER:
            return list(map(self._mover, self.residents.to_lose(roots)))
        evacuates = self._purpose is Purpose.EVACUATION
        return [
            self._mover(resident)
            for root in sorted(roots, key=self._topology.name_of)
            for resident in self.residents.to_drain(root, evacuates=evacuates)
        ]

    def read_shares(self, roots: Set[str], runner: Runner) -> None:
        """Side by side, where ``on`` would look them up one by one."""
        evacuates = self._purpose is Purpose.EVACUATION
        servers = [
            resident.server
            for root in roots
            for resident in self.residents.to_drain(root, evacuates=evacuates)
            if resident.server and not resident.obstacle
            if self._usual_way(resident.server) is not Way.COLD
        ]
        runner.read("Reading shares", servers, self._context.with_shares)

    def as_cold(self, mover: Mover) -> Mover | None:
        """The same server in a cold migration, if Nova makes one."""
        assert mover.server
        if self._refusal(Way.COLD, mover.server, mover.claim):
            return None
        return self._going(mover, Way.COLD)

    def _mover(self, resident: Resident) -> Mover:
        consumer, root, server, claim, obstacle, _ = resident
        mover = Mover(consumer, root, server, obstacle=obstacle, claim=claim)
        if obstacle:
            return mover
        if server is None:
            return dataclasses.replace(mover, demand=self._demand_of_claim(mover))
        try:
            if self._purpose is Purpose.FAILOVER:
                return self._on_paper(mover, server, resident.refuges)
            return self._for_real(mover, server)
        except InvalidInput as fault:
            is_shown = server.flavor is not None and server.flavor.extra_specs is not None
            obstacle = Obstacle("unusable_flavor" if is_shown else "unseen", str(fault), is_shown)
            return dataclasses.replace(mover, obstacle=obstacle)

    def _on_paper(self, mover: Mover, server: Server, refuges: Set[str]) -> Mover:
        refused = self._refusal(Way.EVACUATE, server, mover.claim)
        if refused and refused.code != STATE:
            return dataclasses.replace(mover, obstacle=refused)
        if any(self._is_refuge(root, mover, server) for root in refuges):
            return mover
        return self._going(mover, Way.EVACUATE, needs_reset=refused is not None)

    def _is_refuge(self, root: str, mover: Mover, server: Server) -> bool:
        """Whether the server is on that host already, or could be evacuated to it."""
        home = self._context.hypervisor_of(server)
        if home and home.uuid == root:
            return home.up
        is_open = root in self.destinations.running and root not in self._rules.barred
        return is_open and self._zone_to_keep(mover) in (None, self._source.fleet.host(root).zone)

    def _usual_way(self, server: Server) -> Way:
        if self._purpose is Purpose.EVACUATION:
            return Way.EVACUATE
        return Way.COLD if server.status == "SHUTOFF" else Way.LIVE

    def _for_real(self, mover: Mover, server: Server) -> Mover:
        way = self._usual_way(server)
        if way is not Way.COLD:
            server = self._context.with_shares(server)
            mover = dataclasses.replace(mover, server=server)
        if (refused := self._refusal(way, server, mover.claim)) is None:
            return self._going(mover, way)
        if way is Way.LIVE:
            return self._when_not_live(mover, server, refused)
        return dataclasses.replace(mover, obstacle=refused)

    def _when_not_live(self, mover: Mover, server: Server, against_live: Obstacle) -> Mover:
        against_cold = self._refusal(Way.COLD, server, mover.claim)
        if against_cold is None and self._rules.allows_cold:
            return self._going(mover, Way.COLD)
        if against_cold is None:
            obstacle = needing_cold(against_live)
        elif against_cold.code == against_live.code:
            obstacle = against_live
        else:
            both = Phrase("{live} {cold}", live=against_live.reason, cold=against_cold.reason)
            obstacle = against_live._replace(reason=both)
        return dataclasses.replace(mover, obstacle=obstacle)

    def _going(self, mover: Mover, way: Way, *, needs_reset: bool = False) -> Mover:
        server = mover.server
        assert server
        its_groups = (self._context.groups and self._context.groups_of(server)) or ()
        if why := unsupported_policy(its_groups, self._settings):
            return dataclasses.replace(mover, obstacle=Obstacle("group", why))
        groups = {group.policy: group for group in its_groups}
        demand = self._demand_of_server(mover, way, groups.get(AFFINITY))
        apart = groups.get(ANTI_AFFINITY)
        return dataclasses.replace(
            mover, way=way, demand=demand, group=apart, needs_reset=needs_reset
        )

    def _refusal(self, way: Way, server: Server, claim: Claim) -> Obstacle | None:
        classes = frozenset(name for amounts in claim.values() for name in amounts)
        key = way, _build_of(server), classes, server.status, server.task, server.has_shares
        if key not in self._refusals:
            order = self._scheduler.order_of(server, claim, with_groups=False)
            self._refusals[key] = self._scheduler.refusal(way, order)
        return self._refusals[key]

    def _demand_of_claim(self, mover: Mover) -> Demand:
        claim, zone = mover.claim, self._zone_to_keep(mover)
        if (key := (self._outline(claim), zone)) not in self._demands:
            request = _request_for(claim, self._source)
            self._demands[key] = Demand(self.destinations, request, self._pooled(claim), zone=zone)
        return self._demands[key]

    def _zone_to_keep(self, mover: Mover) -> str | None:
        return self._source.fleet.host(mover.root).zone if self._rules.keeps_zone else None

    def _demand_of_server(self, mover: Mover, way: Way, affinity: ServerGroup | None) -> Demand:
        server, claim = mover.server, mover.claim
        assert server
        is_live = way is Way.LIVE and self._settings.compares_versions
        home = self._context.hypervisor_of(server) if is_live else None
        zone = self._zone_to_keep(mover)
        hints = {key: given for key, given in (server.hints or {}).items() if key != "group"}
        key = (
            (self._outline(claim), _build_of(server), server.zone, server.zone_is_sure, zone),
            (*hints.items(), server.hints is None),
            server.project_id if self._has_tenants else None,
            (home.driver, home.version) if home else None,
            affinity,
        )
        if key not in self._demands:
            # Servers of different anti-affinity groups share a demand. The seating counts members.
            order = self._scheduler.order_of(
                dataclasses.replace(server, hints=None if server.hints is None else hints), claim
            )
            if order.groups:
                order = dataclasses.replace(order, groups=[affinity] if affinity else [])
            nova = self._scheduler.schedule(order)
            # There is a fallback only for a pinned server that holds VCPU, and so needs it again.
            request = nova.fallback or nova.request
            pooled = self._pooled(claim)
            self._demands[key] = Demand(self.destinations, request, pooled, nova, home, zone)
        return self._demands[key]

    def _pooled(self, claim: Claim) -> Claim:
        return {uuid: amounts for uuid, amounts in claim.items() if uuid in self._topology.pools}

    def _outline(self, claim: Claim) -> Hashable:
        """Equal for claims that need the same of another host."""
        topology, states, parts = self._topology, self._source.cloud.states, []
        for uuid, amounts in claim.items():
            place = "" if uuid in topology.trees else str(devices.network_of(states[uuid].traits))
            parts.append((uuid if uuid in topology.pools else place, *sorted(amounts.items())))
        return tuple(sorted(parts))

    @functools.cached_property
    def _has_tenants(self) -> bool:
        return bool(for_tenants(self._context))


def needing_cold(against_live: Obstacle) -> Obstacle:
    text = "{why} --allow-cold moves it cold, which restarts it."
    return against_live._replace(code="needs_cold", reason=Phrase(text, why=against_live.reason))


def _build_of(server: Server) -> Hashable:
    """Equal for servers that were built alike."""
    properties = server.image_properties and tuple(server.image_properties.items())
    return server.flavor, server.image, properties or (), server.has_volumes


def _request_for(claim: Claim, source: MemorySource) -> Request:
    """What a child gives stays together, unless it is all of one of the flavor's sizes."""
    spread = Counter(name for amounts in claim.values() for name in amounts)
    loose: dict[str, int] = {}
    held: dict[str, devices.Held] = {}
    for uuid, amounts in claim.items():
        is_child = uuid not in source.topology.trees
        apart = {n: a for n, a in amounts.items() if spread[n] == 1 and not is_child}
        apart |= {n: a for n, a in amounts.items() if spread[n] == 1 and n in SIZES}
        loose |= apart
        if together := {name: amount for name, amount in amounts.items() if name not in apart}:
            network = devices.network_of(source.traits(uuid)) if is_child else ()
            held[f"_held{len(held)}"] = devices.Held(uuid, RequestGroup(together, required=network))
    unnumbered = {UNNUMBERED: RequestGroup(loose)} if loose else {}
    return Request(
        unnumbered | {name: share.group for name, share in held.items()},
        root_forbidden=(DISABLED_TRAIT,),
        same_subtree=devices.port_subtrees(held, source.topology),
    )
