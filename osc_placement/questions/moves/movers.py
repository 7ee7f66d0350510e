"""Who is on the hosts that are to be emptied, and what each needs of a new one."""

import dataclasses
import enum
import functools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from osc_placement.api import Consumer, InvalidInput, Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.ownership import is_node
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, Server, ServerGroup
from osc_placement.model.topology import Claim
from osc_placement.model.units import SIZES
from osc_placement.questions.moves.demands import Demand, Destinations
from osc_placement.scheduler import devices
from osc_placement.scheduler.host_filters import GROUP_FILTERS
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.request_filters import for_tenants
from osc_placement.scheduler.scheduling import Scheduler
from osc_placement.scheduler.settings import Settings
from osc_placement.sources.memory import MemorySource


class Way(enum.Enum):
    """How a server leaves its host."""

    LIVE = enum.auto()
    COLD = enum.auto()
    EVACUATION = enum.auto()


class Occasion(enum.Enum):
    """Why hosts are emptied."""

    DRAIN = enum.auto()
    EVACUATION = enum.auto()
    #: An evacuation on paper, where a server needs room whatever its state.
    FAILURE = enum.auto()


_WAYS = {
    Occasion.DRAIN: {"ACTIVE": Way.LIVE, "PAUSED": Way.LIVE, "SHUTOFF": Way.COLD},
    Occasion.EVACUATION: dict.fromkeys(("ACTIVE", "SHUTOFF", "ERROR"), Way.EVACUATION),
}
_MID_MOVE = "Let that end, or confirm it, and plan again."
_AUDIT = "'placement audit' tells whether it has leaked."


@dataclass(frozen=True, slots=True)
class Mover:
    """A consumer that must leave a host. It has a ``demand`` or an ``obstacle``."""

    consumer: str
    root: str
    server: Server | None = None
    way: Way | None = None
    demand: Demand | None = None
    #: The anti-affinity group that it is in.
    group: ServerGroup | None = None
    #: Why it cannot move, wherever there is room.
    obstacle: Words | None = None


class Movers:
    """Finds the movers of each host. Like ones share their ``Demand``."""

    def __init__(self, source: MemorySource, settings: Settings, occasion: Occasion) -> None:
        self._source, self._context, self._topology = source, source.context, source.topology
        self._settings, self._occasion = settings, occasion
        self._scheduler = Scheduler(source, source.context, settings)
        self.destinations = Destinations(source)
        self._demands: dict[Hashable, Demand] = {}
        self.has_nova = self._context.hypervisors is not None and self._context.servers is not None
        self.caveats = Caveats()
        if not self.has_nova:
            part = "servers" if self._context.hypervisors is not None else "hypervisors"
            text = "Without Nova, servers' traits, zones and groups are unknown, and so is which "
            text += "consumers are servers and which hosts are down: {why}."
            self.caveats.assumed.append(Phrase(text, why=self._context.why_unread(part)))
        elif self._context.groups is None:
            why = self._context.why_unread("groups")
            self.caveats.unjudged.append(Phrase("Server groups were not judged: {why}.", why=why))

    def on(self, root: str) -> list[Mover]:
        cloud = self._source.cloud
        holders = {who for uuid in self._topology.trees[root] for who in cloud.states[uuid].shares}
        found = [self._mover(cloud.consumers[uuid], root) for uuid in sorted(holders)]
        holding = {uuid.lower() for uuid in holders}
        text = "It holds nothing on its host, and Nova moves no such server. "
        text += "'placement audit --heal' mends that."
        lost = (server for server in self._residents.get(root, ()) if server.uuid not in holding)
        return [*found, *(Mover(server.uuid, root, server, obstacle=text) for server in lost)]

    def is_bare_metal(self, root: str) -> bool:
        hypervisor = (self._context.hypervisors or {}).get(root)
        return is_node(self._topology[root]) or bool(hypervisor and hypervisor.bare_metal)

    def _mover(self, consumer: Consumer, root: str) -> Mover:
        uuid = consumer.uuid
        server = (self._context.servers or {}).get(uuid.lower()) if self.has_nova else None
        way = _WAYS.get(self._occasion, {}).get(server.status) if server else None
        if obstacle := self._obstacle(consumer, root, server, way):
            return Mover(uuid, root, server or self._moving.get(uuid.lower()), obstacle=obstacle)
        if server is None:
            return Mover(uuid, root, demand=self._demand_of_claim(consumer.allocations))
        groups = {
            group.policy: group
            for group in (self._context.groups and self._context.groups_of(server)) or ()
            if GROUP_FILTERS.get(group.policy) in self._settings.filters
        }
        try:
            demand = self._demand_of_server(server, consumer.allocations, way, groups.get(AFFINITY))
        except InvalidInput as fault:
            return Mover(uuid, root, server, obstacle=str(fault))
        return Mover(uuid, root, server, way, demand, groups.get(ANTI_AFFINITY))

    def _obstacle(
        self, consumer: Consumer, root: str, server: Server | None, way: Way | None
    ) -> Words | None:
        if self.is_bare_metal(root):
            return "It is on bare metal, which cannot be moved."
        if consumer.consumer_type == "MIGRATION" or consumer.uuid.lower() in self._moving:
            return f"It is a migration that is under way. {_MID_MOVE}"
        if consumer.consumer_type not in (None, "INSTANCE"):
            text = "Its type is {type}, so it is not Nova's. Its own service must move it."
            return Phrase(text, type=consumer.consumer_type)
        if self.has_nova and server is None:
            return f"Nova has no such server, so another service must move it. {_AUDIT}"
        if server and not server.at_rest:
            return Phrase("Nova shows it as {it}. " + _MID_MOVE, it=server.task or server.status)
        if len(hosts := self._topology.hosts_of(consumer.allocations)) > 1:
            names = some_of(map(self._topology.name_of, hosts))
            return Phrase("It holds {names} at once, as during a move. " + _AUDIT, names=names)
        if server is None:
            return None
        if (home := self._context.hypervisor_of(server)) is None or home.uuid != root:
            text = (
                "Nova has it on {node}, and only its claim is here. 'placement audit' tells more."
            )
            return Phrase(text, node=server.node or "no host")
        if self._occasion is Occasion.DRAIN and not home.up:
            return "Its host is down, so it can only be evacuated. Use --evacuate."
        if way is None and self._occasion in _WAYS:
            text = "It is {status}, and Nova moves it only if it is {statuses:or}."
            return Phrase(text, status=server.status, statuses=list(_WAYS[self._occasion]))
        return None

    def _demand_of_claim(self, claim: Claim) -> Demand:
        if (key := self._outline(claim)) not in self._demands:
            request = _request_for(claim, self._source)
            self._demands[key] = Demand(self.destinations, request, self._pooled(claim))
        return self._demands[key]

    def _demand_of_server(
        self, server: Server, claim: Claim, way: Way | None, affinity: ServerGroup | None
    ) -> Demand:
        is_live = way is Way.LIVE and self._settings.compares_versions
        home = self._context.hypervisor_of(server) if is_live else None
        hints = {key: given for key, given in (server.hints or {}).items() if key != "group"}
        key = (
            (self._outline(claim), server.flavor, server.image, server.has_volumes),
            (server.zone, server.zone_is_sure),
            (*hints.items(), server.hints is None, *(server.image_properties or {}).items()),
            server.project_id if self._has_tenants else None,
            (home.driver, home.version) if home else None,
            affinity,
        )
        if key not in self._demands:
            # Anti-affinity depends on the plan, so only a server with affinity keeps its identity.
            like = server if affinity else dataclasses.replace(server, uuid="", groups=())
            nova = self._scheduler.schedule(self._scheduler.order_of(like, claim))
            is_pinned = any("PCPU" in amounts for amounts in claim.values())
            request = nova.request if is_pinned else nova.fallback or nova.request
            self._demands[key] = Demand(self.destinations, request, self._pooled(claim), nova, home)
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

    @functools.cached_property
    def _moving(self) -> Mapping[str, Server | None]:
        """The server of each migration that is under way."""
        moves = (self._context.migrations or ()) if self.has_nova else ()
        return {m.uuid: self._context.server(m.server) for m in moves if m.uuid and m.active}

    @functools.cached_property
    def _residents(self) -> Mapping[str, list[Server]]:
        by_root = defaultdict(list)
        for server in (self._context.servers or {}).values() if self.has_nova else ():
            if not server.offloaded and (home := self._context.hypervisor_of(server)):
                by_root[home.uuid].append(server)
        return dict(by_root)


def caveats_of(movers: Iterable[Mover], general: Caveats) -> Caveats:
    demands = dict.fromkeys(mover.demand for mover in movers if mover.demand)
    return Caveats.joined([general, *(demand.nova.caveats for demand in demands if demand.nova)])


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
