"""Who is on some hosts, by Placement's claims and by Nova's records together.

Where the two disagree, nobody knows what a move would do. That is an obstacle, unless a move that
is under way explains it.
"""

from collections.abc import Iterator, Set
from typing import NamedTuple

from osc_placement.api import Consumer
from osc_placement.model.fleet import Fleet
from osc_placement.model.migrations import MigrationIndex
from osc_placement.model.ownership import is_foreign
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.model.records import Server
from osc_placement.model.topology import Claim
from osc_placement.scheduler.ways import BUSY, Obstacle

#: The code of a server, or of its migration, while a move of it has not ended.
MOVING = "moving"

_AUDIT = "'placement audit' tells whether it has leaked."
_BARE_METAL = Obstacle("bare_metal", "It is on bare metal, which cannot be moved.")
_MOVING = Obstacle(
    MOVING, "It is part of a move that is under way. Let that end, or confirm it, and plan again."
)
_MOVE_ENDED = Obstacle("leftover_claim", f"It is the claim of a move that has ended. {_AUDIT}")
_GONE = Obstacle("leftover_claim", f"The server is deleted or shelved, yet it claims. {_AUDIT}")
_UNKNOWN = Obstacle(
    "unknown_consumer", f"Nova has no such server, so another service must move it. {_AUDIT}"
)
_UNREACHABLE = Obstacle("unseen", "Its cell was down when Nova was read.", is_sure=False)
_UNCLAIMED = Obstacle(
    "missing_claim",
    "It holds nothing on its host, and Nova moves no such server. "
    "'placement audit' tells why, and what mends it.",
)


class Resident(NamedTuple):
    """A consumer or a server on a host that is to be emptied."""

    consumer: str
    root: str
    server: Server | None = None
    #: What it holds of that host, and of pools.
    claim: Claim = {}
    obstacle: Obstacle | None = None
    #: For a server that is moving, the hosts that are left on which it has room already.
    refuges: Set[str] = frozenset()


class Residents:
    """Without Nova's servers, each consumer is taken for one that can move."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._context, self._topology = fleet, fleet.context, fleet.topology
        # Without the servers, a migration's record could not be matched to anything.
        self._migrations = (
            fleet.context.migration_index if fleet.knows_servers else MigrationIndex(())
        )

    def to_drain(self, root: str, *, evacuates: bool) -> Iterator[Resident]:
        """Each consumer of the host, and each server that Nova has there without a claim."""
        holders = self._fleet.host(root).consumers
        may_keep_old_shares = evacuates or self._fleet.host(root).is_down
        for consumer in holders:
            server = self._server_of(consumer)
            obstacle = self._against_consumer(consumer, root)
            if server and not obstacle:
                if may_keep_old_shares and self._has_left(server, root):
                    continue
                obstacle = self._against_draining(server, root, evacuates=evacuates)
            yield Resident(consumer.uuid, root, server, self._shares_on(root, consumer), obstacle)
        holding = {consumer.uuid.lower() for consumer in holders}
        for server in self._fleet.host(root).servers:
            if server.uuid not in holding:
                obstacle = self._against_draining(server, root, evacuates=evacuates)
                yield Resident(server.uuid, root, server, obstacle=obstacle)

    def to_lose(self, roots: Set[str]) -> Iterator[Resident]:
        """Those that would need another host. A server counts once, however many claims it has."""
        found: dict[str, tuple[Server, str]] = {}
        for root in sorted(roots, key=self._topology.name_of):
            for consumer in self._fleet.host(root).consumers:
                if server := self._server_of(consumer):
                    found.setdefault(server.uuid, (server, root))
                elif not self._is_migration(consumer):
                    obstacle = self._against_consumer(consumer, root)
                    yield Resident(
                        consumer.uuid, root, None, self._shares_on(root, consumer), obstacle
                    )
            for server in self._fleet.host(root).servers:
                found[server.uuid] = server, root
        for server, root in found.values():
            if resident := self._when_lost(server, root, roots):
                yield resident

    def _when_lost(self, server: Server, root: str, lost: Set[str]) -> Resident | None:
        if not server.needs_a_host:
            return None
        own = self._claim_of(server)
        claim = self._shares_on(root, own)
        if self._is_moving(server):
            claims = [own, *self._claims_of_moves(server)]
            hosts = {host for one in claims for host in self._topology.hosts_of(one.allocations)}
            claim = next(
                (self._shares_on(root, one) for one in claims if self._holds(one, root)), claim
            )
            return Resident(own.uuid, root, server, claim, refuges=hosts - lost)
        if self._has_left(server, root):
            return None
        obstacle = self._against_record(server, root)
        if obstacle and _may_be_arriving(server, obstacle):
            obstacle = None
        return Resident(own.uuid, root, server, claim, obstacle)

    def _against_consumer(self, consumer: Consumer, root: str) -> Obstacle | None:
        if self._fleet.host(root).is_bare_metal:
            return _BARE_METAL
        if self._is_migration(consumer):
            move = self._migrations.by_uuid.get(consumer.uuid.lower())
            if move and not move.active:
                return _MOVE_ENDED
            return self._against_moving(self._server_of(consumer), root)
        if is_foreign(consumer):
            text = "Its type is {type}, so it is not Nova's. Its own service must move it."
            return Obstacle("other_service", Phrase(text, type=consumer.consumer_type))
        if not self._fleet.knows_servers:
            return self._against_two_hosts(consumer)
        return None if self._server_of(consumer) else _UNKNOWN

    def _against_draining(self, server: Server, root: str, *, evacuates: bool) -> Obstacle | None:
        if self._is_moving(server):
            return self._against_moving(server, root)
        obstacle = self._against_record(server, root)
        if obstacle and _may_be_arriving(server, obstacle):
            text = "Nova shows it as {it}. If that does not end, 'placement audit' tells more."
            return Obstacle(BUSY, Phrase(text, it=server.task or server.status))
        if obstacle or evacuates:
            return obstacle
        if self._fleet.host(root).is_down:
            text = "Its host is down, so it can only be evacuated. That takes drain --evacuate."
            return Obstacle("host_down", text)
        return self._against_two_hosts(self._claim_of(server))

    def _against_moving(self, server: Server | None, root: str) -> Obstacle:
        if server is None:
            return _MOVING
        if server.awaits_confirmation:
            text = (
                "Its resize or cold migration waits for whoever started it. "
                "'openstack server resize confirm {uuid}' ends that for good."
            )
            return Obstacle(MOVING, Phrase(text, uuid=server.uuid))
        kinds = {move.kind for move in self._migrations.active_of(server.uuid)}
        if self._fleet.host(root).is_down and "evacuation" not in kinds:
            text = (
                "Its host went down during a move, which may never end. Make sure that the guest "
                "runs on neither host, and then run 'openstack server evacuate {uuid}'."
            )
            return Obstacle(MOVING, Phrase(text, uuid=server.uuid))
        return _MOVING

    def _against_record(self, server: Server, root: str) -> Obstacle | None:
        """Unless Nova has the server on this host, and it holds this host."""
        if server.unreachable:
            return _UNREACHABLE
        if not server.needs_a_host:
            return _GONE
        if self._context.hypervisor_index.has_drifted(server):
            text = "Nova has it on host {it.host} but on node {it.node}, so where it runs is "
            text += "unknown. Correct Nova's record first."
            return Obstacle("host_drift", Phrase(text, it=server))
        hosts = self._topology.hosts_of(self._claim_of(server).allocations)
        home = self._context.hypervisor_of(server)
        if not hosts:
            return _UNCLAIMED
        if home and home.uuid == root and root in hosts:
            return None
        text = "Nova has it on {node}, but it holds {names}. 'placement audit' tells more."
        if home is None and (server.node or server.host):
            text = "Nova has it on {node}, and lists no such node. 'placement audit' tells more."
        names = some_of(map(self._topology.name_of, hosts))
        node = server.node or server.host or "no host"
        return Obstacle("misplaced_claim", Phrase(text, node=node, names=names))

    def _against_two_hosts(self, consumer: Consumer) -> Obstacle | None:
        if len(hosts := self._topology.hosts_of(consumer.allocations)) < 2:
            return None
        names = some_of(map(self._topology.name_of, hosts))
        text = "It holds {names} at once, as during a move. " + _AUDIT
        return Obstacle("two_hosts", Phrase(text, names=names))

    def _has_left(self, server: Server, root: str) -> bool:
        """Whether it is on another host and holds that, as after an evacuation from this one."""
        host = self._fleet.host_of(server)
        if host is None or host.uuid == root or self._context.hypervisor_index.has_drifted(server):
            return False
        return self._holds(self._claim_of(server), host.uuid) and not self._is_moving(server)

    def _is_moving(self, server: Server) -> bool:
        """Nova leaves some migrations active for ever, so the server must show a sign of it."""
        if not self._active_moves(server):
            return False
        hosts = self._topology.hosts_of(self._claim_of(server).allocations)
        return not server.at_rest or len(hosts) > 1 or bool(self._claims_of_moves(server))

    def _claims_of_moves(self, server: Server) -> list[Consumer]:
        claims = map(self._fleet.consumer, self._active_moves(server))
        return [consumer for consumer in claims if consumer]

    def _is_migration(self, consumer: Consumer) -> bool:
        return (
            consumer.consumer_type == "MIGRATION"
            or consumer.uuid.lower() in self._migrations.by_uuid
        )

    def _server_of(self, consumer: Consumer) -> Server | None:
        """The server that the consumer is, or that it moves."""
        if not self._fleet.knows_servers or is_foreign(consumer):
            return None
        move = self._migrations.by_uuid.get(consumer.uuid.lower())
        return (self._context.servers or {}).get(move.server if move else consumer.uuid.lower())

    def _holds(self, consumer: Consumer, root: str) -> bool:
        return root in self._topology.hosts_of(consumer.allocations)

    def _shares_on(self, root: str, consumer: Consumer) -> Claim:
        """What it holds of that host, and of pools."""
        topology = self._topology
        return {
            uuid: amounts
            for uuid, amounts in consumer.allocations.items()
            if uuid in topology.pools or topology.root_of(uuid) == root
        }

    def _claim_of(self, server: Server) -> Consumer:
        return self._fleet.consumer(server.uuid) or Consumer(server.uuid, {})

    def _active_moves(self, server: Server) -> list[str]:
        """Their UUIDs, which are also those of their claims."""
        return list(
            {move.uuid: None for move in self._migrations.active_of(server.uuid) if move.uuid}
        )


def _may_be_arriving(server: Server, obstacle: Obstacle) -> bool:
    """A build or an unshelving claims a host before Nova records it."""
    return not server.at_rest and obstacle.code in ("missing_claim", "misplaced_claim")
