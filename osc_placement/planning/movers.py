"""In which way each resident of a drained host would move, and what it then needs.

A server needs what Nova would ask for it now, which can differ from what it holds. A consumer that
Nova is not known to have needs the same again as it holds.
"""

import functools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import replace

from osc_placement.api import InvalidInput, Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Phrase
from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, Server, ServerGroup
from osc_placement.model.topology import Claim
from osc_placement.model.units import SIZES
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import Destinations
from osc_placement.planning.plans import Mover, MoveRules, Purpose
from osc_placement.planning.residents import Resident, Residents
from osc_placement.scheduler import devices, ports, segments, ways
from osc_placement.scheduler.filters.enabled import told_by_host
from osc_placement.scheduler.filters.neighbours import unsupported_policy
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.request_filters import for_tenants
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.scheduler.ways import STATE, Obstacle
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner


class Movers:
    """Finds the movers of some hosts. Like ones share their ``Demand``."""

    def __init__(
        self, fleet: Fleet, destinations: Destinations, purpose: Purpose, rules: MoveRules
    ) -> None:
        """The ``destinations`` are the fleet's hosts, which may be taken to be emptier."""
        self._destinations, self._purpose, self._rules = destinations, purpose, rules
        self._source, self._fleet = destinations.source, fleet
        self._context, self._topology = self._fleet.context, self._fleet.topology
        self._scheduler, self._residents = Scheduler(self._source), Residents(self._fleet)
        self._demands: dict[Hashable, Demand] = {}
        self._refusals: dict[Hashable, Obstacle | None] = {}

    def on(self, roots: Set[str]) -> list[Mover]:
        self._read_attachments(roots)
        if self._purpose is Purpose.FAILOVER:
            return list(map(self._mover, self._residents.to_lose(roots)))
        evacuates = self._purpose is Purpose.EVACUATION
        return [
            self._mover(resident)
            for root in sorted(roots, key=self._topology.name_of)
            for resident in self._residents.to_drain(root, evacuates=evacuates)
        ]

    def at_a_glance(self, root: str) -> list[Mover]:
        """The movers of one host, without the request that each server's shares would take."""
        self._read_attachments({root})
        residents = self._residents.to_drain(root, evacuates=False)
        return [self._mover(resident, with_shares=False) for resident in residents]

    def with_shares(self, movers: Sequence[Mover], runner: Runner) -> list[Mover]:
        """Movers from ``at_a_glance``, as ``on`` would give them."""
        live = [mover.server for mover in movers if mover.server and mover.way is Way.LIVE]
        runner.read("Reading shares", live, self._context.with_shares)
        return [
            self._mover(Resident(mover.consumer, mover.root, mover.server, mover.claim))
            if mover.way is Way.LIVE
            else mover
            for mover in movers
        ]

    def read_shares(self, roots: Set[str], runner: Runner) -> None:
        """Side by side, where ``on`` would look them up one by one."""
        self._read_attachments(roots)
        evacuates = self._purpose is Purpose.EVACUATION
        servers = [
            resident.server
            for root in roots
            for resident in self._residents.to_drain(root, evacuates=evacuates)
            if resident.server and not resident.obstacle
            if self._usual_way(resident.server) is not Way.COLD
        ]
        runner.read("Reading shares", servers, self._context.with_shares)

    def again(self, mover: Mover) -> Mover:
        """A mover that was found for other destinations, with its demand of these."""
        if mover.way is None:
            return replace(mover, demand=self._demand_of_claim(mover))
        return self._going(mover, mover.way)

    def as_cold(self, mover: Mover) -> Mover | None:
        """The same server in a cold migration, if Nova makes one."""
        assert mover.server
        if self._refusal(Way.COLD, mover.server, mover.claim):
            return None
        return self._going(mover, Way.COLD)

    def _read_attachments(self, roots: Set[str]) -> None:
        """In bulk, where each mover would look up its own ports and its boot volume."""
        if not self._context.is_live:
            return
        servers = [server for root in roots for server in self._fleet.host(root).servers]
        attachments = self._context.attachments
        attachments.read_boot_volumes_ahead(servers)
        if self._reads_ports:
            attachments.read_ports_ahead(servers)
        if self._may_be_routed:
            attachments.read_subnets_ahead(servers)

    def _mover(self, resident: Resident, *, with_shares: bool = True) -> Mover:
        consumer, root, server, claim, obstacle, _ = resident
        mover = Mover(consumer, root, server, obstacle=obstacle, claim=claim)
        if obstacle:
            return mover
        if server is None:
            return replace(mover, demand=self._demand_of_claim(mover))
        try:
            if self._purpose is Purpose.FAILOVER:
                return self._on_paper(mover, server, resident.refuges)
            if with_shares and self._usual_way(server) is not Way.COLD:
                server = self._context.with_shares(server)
                mover = replace(mover, server=server)
            return self._for_real(mover, server)
        except InvalidInput as fault:
            is_shown = server.flavor is not None and server.flavor.extra_specs is not None
            obstacle = Obstacle("unusable_flavor" if is_shown else "unseen", str(fault), is_shown)
            return replace(mover, obstacle=obstacle)

    def _on_paper(self, mover: Mover, server: Server, refuges: Set[str]) -> Mover:
        refused = self._refusal(Way.EVACUATE, server, mover.claim)
        if refused and refused.code != STATE:
            return replace(mover, obstacle=refused)
        if any(self._is_refuge(root, mover, server) for root in refuges):
            return mover
        return self._going(mover, Way.EVACUATE, needs_reset=refused is not None)

    def _is_refuge(self, root: str, mover: Mover, server: Server) -> bool:
        """Whether the server is on that host already, or could be evacuated to it."""
        host, own_host = self._fleet.host(root), self._fleet.host_of(server)
        if own_host and own_host.uuid == root:
            return not host.is_down
        is_open = host.is_usable and root not in self._rules.barred
        return is_open and self._zone_to_keep(mover) in (None, host.zone)

    def _usual_way(self, server: Server) -> Way:
        return ways.to_try(server, evacuates=self._purpose is Purpose.EVACUATION)[0]

    def _for_real(self, mover: Mover, server: Server) -> Mover:
        way = self._usual_way(server)
        if (refused := self._refusal(way, server, mover.claim)) is None:
            return self._going(mover, way)
        if way is Way.LIVE:
            return self._when_not_live(mover, server, refused)
        return replace(mover, obstacle=refused)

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
        return replace(mover, obstacle=obstacle)

    def _going(self, mover: Mover, way: Way, *, needs_reset: bool = False) -> Mover:
        server = mover.server
        assert server
        groups = self._context.groups_of(server) if self._context.groups else ()
        if why := unsupported_policy(groups or (), self._fleet.settings):
            return replace(mover, obstacle=Obstacle("group", why))
        by_policy = {group.policy: group for group in groups or ()}
        return replace(
            mover,
            way=way,
            demand=self._demand_of_server(mover, way, by_policy.get(AFFINITY)),
            group=by_policy.get(ANTI_AFFINITY),
            needs_reset=needs_reset,
        )

    def _refusal(self, way: Way, server: Server, claim: Claim) -> Obstacle | None:
        classes = frozenset(name for amounts in claim.values() for name in amounts)
        key = way, self._build_of(server), classes, server.status, server.task, server.has_shares
        if key not in self._refusals:
            order = self._scheduler.order_of(server, claim, with_groups=False, with_ports=False)
            self._refusals[key] = self._scheduler.refusal(way, order)
        return self._refusals[key]

    def _demand_of_claim(self, mover: Mover) -> Demand:
        claim, zone = mover.claim, self._zone_to_keep(mover)
        if (key := (self._outline(claim), zone)) not in self._demands:
            request = _request_for(claim, self._source)
            self._demands[key] = Demand(self._destinations, request, self._pooled(claim), zone=zone)
        return self._demands[key]

    def _zone_to_keep(self, mover: Mover) -> str | None:
        return self._fleet.host(mover.root).zone if self._rules.keeps_zone else None

    def _demand_of_server(self, mover: Mover, way: Way, affinity: ServerGroup | None) -> Demand:
        server, claim = mover.server, mover.claim
        assert server
        compares_versions = way is Way.LIVE and self._fleet.settings.compares_versions
        live_from = self._context.hypervisor_of(server) if compares_versions else None
        zone = self._zone_to_keep(mover)
        # The hint "group" only names the server's group, which the key need not tell apart.
        hints = {name: given for name, given in (server.hints or {}).items() if name != "group"}
        key = (
            (self._outline(claim), self._build_of(server), server.zone, server.zone_is_sure, zone),
            self._outline_of_ports(server),
            (*hints.items(), server.hints is None),
            server.project_id if self._has_tenants else None,
            (live_from.driver, live_from.version) if live_from else None,
            None if server.has_image else told_by_host(server, self._fleet),
            affinity,
            self._outline_inside(server, way),
        )
        if key not in self._demands:
            order = self._shared_order(server, claim, hints, affinity)
            nova = self._scheduler.schedule(replace(order, moves_live=way is Way.LIVE))
            # There is a fallback only for a pinned server that holds VCPU, and so needs it again.
            request = nova.fallback or nova.request
            self._demands[key] = Demand(
                self._destinations,
                request,
                self._pooled(claim),
                nova=nova,
                live_from=live_from,
                zone=zone,
            )
        return self._demands[key]

    def _shared_order(
        self,
        server: Server,
        claim: Claim,
        hints: Mapping[str, tuple[str, ...]],
        affinity: ServerGroup | None,
    ) -> Order:
        """The order of all servers that are like this one, whatever their anti-affinity groups."""
        if server.hints:
            server = replace(server, hints=hints)
        order = self._scheduler.order_of(
            server, claim, with_groups=False, with_ports=self._reads_ports
        )
        order = replace(order, keeps_segments=True)
        if self._context.groups is None:
            return replace(order, groups=None)
        return replace(order, groups=[affinity] if affinity else [])

    def _pooled(self, claim: Claim) -> Claim:
        return {uuid: amounts for uuid, amounts in claim.items() if uuid in self._topology.pools}

    def _outline(self, claim: Claim) -> Hashable:
        """Equal for claims that need the same of another host."""
        topology, states, parts = self._topology, self._source.cloud.states, []
        for uuid, amounts in claim.items():
            if uuid in topology.pools:
                place = uuid
            elif uuid in topology.trees:
                place = "root"
            else:
                place = f"child on {devices.network_of(states[uuid].traits)}"
            parts.append((place, *sorted(amounts.items())))
        return tuple(sorted(parts))

    def _outline_inside(self, server: Server, way: Way) -> Hashable:
        """Equal for servers of one of Nova's cells that need the same inside another host."""
        if self._context.layouts is None:
            return None
        home = self._fleet.host_of(server)
        nova_cell = home.layout.nova_cell if home and home.layout else server.node
        if (held := (self._context.footprints or {}).get(server.uuid)) is None:
            return nova_cell
        cells = tuple((cell.cpus, cell.memory_mb, cell.page_kb) for cell in held.cells)
        policies = held.cpu_policy, held.thread_policy, held.isolates_emulator
        return nova_cell, cells, policies, held.requests, held.fault, way is Way.LIVE

    def _build_of(self, server: Server) -> Hashable:
        """Equal for servers that were built alike."""
        properties = server.image_properties
        if not server.has_image:
            volume = self._context.attachments.boot_volume(server)
            properties = volume.properties if volume else None
        known = None if properties is None else tuple(properties.items())
        return server.flavor, server.image, known, server.has_volumes

    def _outline_of_ports(self, server: Server) -> Hashable:
        """Equal for servers whose ports need the same of another host."""
        attachments = self._context.attachments
        if not self._reads_ports or (its_ports := attachments.ports_of(server)) is None:
            return None
        needs = Counter[Hashable]()
        for port in its_ports:
            routed = segments.segments_of(port, attachments) if self._may_be_routed else ()
            is_maybe_routed = routed is None or len(routed) > 0
            if port.has_request or is_maybe_routed:
                needs[ports.outline(port), routed] += 1
        return frozenset(needs.items())

    @functools.cached_property
    def _reads_ports(self) -> bool:
        """A failover would list all of Neutron's, so it does only where the cloud shows a use."""
        if self._purpose is not Purpose.FAILOVER or not self._context.is_live:
            return True
        states = self._fleet.cloud.states.values()
        classes = {name for state in states for name in state.inventories}
        return self._may_be_routed or any(name.startswith(devices.PORT_CLASSES) for name in classes)

    @functools.cached_property
    def _may_be_routed(self) -> bool:
        return segments.may_be_routed(self._context, self._fleet.settings)

    @functools.cached_property
    def _has_tenants(self) -> bool:
        return bool(for_tenants(self._context))


def needing_cold(against_live: Obstacle) -> Obstacle:
    text = "{why} --allow-cold moves it cold, which restarts it."
    return against_live._replace(code="needs_cold", reason=Phrase(text, why=against_live.reason))


def _request_for(claim: Claim, source: MemorySource) -> Request:
    """A request for the same again. What one child gives stays together, as one device's does."""
    holders = Counter(name for amounts in claim.values() for name in amounts)
    loose: dict[str, int] = {}
    held: dict[str, devices.Held] = {}
    for uuid, amounts in claim.items():
        is_child = uuid not in source.topology.trees
        together = {}
        for name, amount in amounts.items():
            if holders[name] == 1 and (name in SIZES or not is_child):
                loose[name] = amount
            else:
                together[name] = amount
        if together:
            network = devices.network_of(source.traits(uuid)) if is_child else ()
            held[f"_held{len(held)}"] = devices.Held(uuid, RequestGroup(together, required=network))
    unnumbered = {UNNUMBERED: RequestGroup(loose)} if loose else {}
    return Request(
        unnumbered | {name: share.group for name, share in held.items()},
        root_forbidden=(DISABLED_TRAIT,),
        same_subtree=devices.port_subtrees(held, source.topology),
    )
