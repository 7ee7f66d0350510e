"""Looks again wherever Placement and Nova disagree.

They are read one after the other, over minutes. A server that boots, moves or goes meanwhile
looks like a fault. So each such server is read once more with its claims, within a moment.
That also mends a cached list of servers, where Nova's list of changes has missed one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from osc_placement.api import Consumer
from osc_placement.model.cloud import Cloud
from osc_placement.model.context import Context, Sighting
from osc_placement.model.ownership import is_foreign
from osc_placement.model.records import Server
from osc_placement.model.topology import Claim
from osc_placement.services.live_context import LiveContext
from osc_placement.sources.live import LiveSource

_MOST_LOOKS = 5


class _Look(NamedTuple):
    """A consumer's claim and those of its migrations, and what Nova said of it meanwhile."""

    claims: list[Consumer]
    sighting: Sighting


def reconciled(cloud: Cloud, source: LiveSource, context: Context) -> Cloud:
    """The cloud with those claims as they are now. ``context`` is corrected to match."""
    if not isinstance(context, LiveContext) or context.hypervisors is None:
        return cloud
    if earlier := source.picture.server_list:
        context.start_from(earlier)
    if context.servers is None:
        return cloud
    # Placement keeps the case of a UUID as it was first written.
    by_uuid = {uuid.lower(): consumer for uuid, consumer in cloud.consumers.items()}

    def look(uuid: str) -> _Look:
        return _look(uuid, by_uuid, source, context)

    suspects = sorted({*_suspects(cloud, by_uuid, context)})
    looks = source.runner.read("Looking again", suspects, look).values()
    context.correct([one.sighting for one in looks])
    source.picture.server_list = context.server_list()
    claims = [claim for one in looks for claim in one.claims]
    cloud = cloud.with_claims(claim for claim in claims if _is_news(claim, cloud))
    holding = {uuid: found for uuid, found in cloud.consumers.items() if found.allocations}
    return replace(cloud, consumers=holding)


def _suspects(cloud: Cloud, by_uuid: Mapping[str, Consumer], context: Context) -> Iterator[str]:
    servers, topology = context.servers or {}, cloud.topology
    for uuid, server in servers.items():
        claim = by_uuid[uuid].allocations if uuid in by_uuid else {}
        home = None if server.offloaded else context.hypervisor_of(server)
        expected = {home.uuid} if home and home.uuid in topology else set()
        # It may have claimed after its pool was read, and before its host was.
        lacks_its_pool = expected and topology.pools and _lacks_its_disk(server, claim)
        if server.unreachable or lacks_its_pool or topology.hosts_of(claim).keys() != expected:
            yield uuid
    moves = {move.uuid: move for move in context.migrations or ()}
    for uuid in by_uuid.keys() - servers.keys():
        if move := moves.get(uuid):
            if not (move.active and move.server in servers):
                yield move.server
        elif topology.hosts_of(by_uuid[uuid].allocations).keys() & (context.hypervisors or {}):
            yield uuid


def _lacks_its_disk(server: Server, claim: Claim) -> bool:
    flavor = server.flavor
    if not (flavor and flavor.root_gb and server.has_image) or server.has_volumes:
        return False
    is_waived = "resources:DISK_GB" in (flavor.extra_specs or {})
    return not (is_waived or any("DISK_GB" in amounts for amounts in claim.values()))


def _look(uuid: str, known: Mapping[str, Consumer], source: LiveSource, context: Context) -> _Look:
    """Nova records a build or a move before it claims for it.

    So if a claim is the same before and after Nova was asked, Nova's answer accounts for it.
    """

    def read(consumer: str) -> Consumer:
        spelled = known[consumer].uuid if consumer in known else consumer
        return source.api.allocations.verbatim.get(spelled)

    claim = read(uuid)
    if is_foreign(claim):
        return _Look([claim], Sighting(uuid, None, []))
    for _ in range(_MOST_LOOKS):
        _, server, moves = context.look_again(uuid)
        listed = [move for move in context.migrations or () if move.server == uuid]
        holders = {m.uuid for m in (*moves, *listed) if m.uuid and (m.active or m.uuid in known)}
        of_moves = [read(holder) for holder in sorted(holders)]
        earlier, claim = claim, read(uuid)
        if claim == earlier:
            break
    # A record of what has ended is kept only while it explains a claim.
    holding = {found.uuid.lower() for found in (claim, *of_moves) if found.allocations}
    if server and server.deleted and not holding:
        server = None
    latest = {move.uuid: move for move in (*listed, *moves)}.values()
    kept = [move for move in latest if move.uuid in holding or (move.active and move in moves)]
    return _Look([claim, *of_moves], Sighting(uuid, server, kept))


def _is_news(claim: Consumer, cloud: Cloud) -> bool:
    """A claim on an inventory that is newer than the cloud has no place in it."""
    fits = all(
        uuid in cloud.states and amounts.keys() <= cloud.states[uuid].inventories.keys()
        for uuid, amounts in claim.allocations.items()
    )
    old = cloud.consumers.get(claim.uuid, Consumer(claim.uuid, {}))
    return fits and (old.allocations, old.consumer_type) != (claim.allocations, claim.consumer_type)
