"""Servers that Nova is already at work on, when a plan is made or a move is about to start."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from osc_placement.execution.controls import KINDS, Controls, Look
from osc_placement.execution.transfers import HostLabel, Transfer
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.moves import Way
from osc_placement.model.records import Migration, Server
from osc_placement.planning.plans import Mover
from osc_placement.planning.residents import MOVING
from osc_placement.scheduler.ways import BUSY

_WAYS = {kind: way for way, kind in KINDS.items()}


def departure_in(look: Look, fleet: Fleet, origins: Set[str], user: str | None) -> Transfer | None:
    """The move that is taking the server off one of these hosts, if a run may follow it.

    It must be one that will end without anybody else. So a resize does not count, nor a cold
    migration that another user started, nor a migration whose source has died.
    """
    server, migration = look.server, look.moving
    if server is None or migration is None or (way := _WAYS.get(migration.kind)) is None:
        return None
    if way is Way.COLD and (user is None or migration.started_by != user):
        return None
    origin = _source_among(origins, migration, fleet)
    if origin is None or (origin.is_down and way is not Way.EVACUATE):
        return None
    consumer = fleet.consumer(server.uuid)
    return Transfer(
        server=server,
        way=way,
        origin=HostLabel.of(origin),
        to=HostLabel.of_node(migration.dest_node, fleet) if migration.dest_node else None,
        claim=consumer.allocations if consumer else {},
        is_adopted=True,
    )


def _source_among(origins: Set[str], migration: Migration, fleet: Fleet) -> Host | None:
    for hypervisor in fleet.context.hypervisor_index.on_service(migration.source_host):
        if hypervisor.uuid in origins and migration.source_node in (None, hypervisor.name):
            return fleet.host(hypervisor.uuid)
    return None


@dataclass
class Bystanders:
    """The servers that a plan would call moving or busy, sorted by a fresh look at each."""

    #: They are on their way off the hosts.
    leaving: list[Look] = field(default_factory=list)
    #: The UUIDs of those that have left, or are deleted.
    gone: set[str] = field(default_factory=set)
    #: They are in some other move, such as one onto the hosts.
    in_other_moves: list[Server] = field(default_factory=list)
    #: They have another task, such as an image upload.
    at_work: list[Server] = field(default_factory=list)
    #: Nova has done with them since the cloud was read.
    outdated: list[Server] = field(default_factory=list)

    @property
    def needing_no_move(self) -> set[str]:
        return self.gone | {look.server.uuid for look in self.leaving if look.server}


def find_bystanders(
    movers: Iterable[Mover], fleet: Fleet, origins: Set[str], controls: Controls
) -> Bystanders:
    passing = {
        mover.server.uuid: mover
        for mover in movers
        if mover.server and mover.obstacle and mover.obstacle.code in (MOVING, BUSY)
    }
    found = Bystanders()
    for uuid, mover in passing.items():
        look = controls.look(uuid)
        server = look.server
        if departure_in(look, fleet, origins, controls.user):
            found.leaving.append(look)
        elif server is None or _has_left(look, server, fleet, origins):
            found.gone.add(uuid)
        elif fleet.host(mover.root).is_down:
            # Its task will never end, so it is stuck.
            continue
        elif look.is_busy and look.moving:
            found.in_other_moves.append(server)
        elif look.is_busy:
            found.at_work.append(server)
        elif server.awaits_confirmation and mover.server and mover.server.awaits_confirmation:
            # Nothing has changed since the cloud was read, so it is stuck.
            continue
        else:
            found.outdated.append(server)
    return found


def _has_left(look: Look, server: Server, fleet: Fleet, origins: Set[str]) -> bool:
    if look.moving or not server.at_rest:
        return False
    return origins.isdisjoint(host.uuid for host in fleet.likely_hosts(server))
