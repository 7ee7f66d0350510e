"""The moves that an earlier run has left under way, for a goal that chooses its servers.

A moving server holds two hosts. A plan that counted both might move others for nothing.
"""

from collections.abc import Sequence, Set
from dataclasses import replace

from osc_placement.asking import Warn
from osc_placement.execution.bystanders import departure_in
from osc_placement.execution.controls import Clock, Controls, Look
from osc_placement.execution.waiting import BusyServers, why_waiting
from osc_placement.model.fleet import Fleet


def own_departures(fleet: Fleet, roots: Set[str], controls: Controls) -> list[Look]:
    """The moves off these hosts that this user has started, as far as Nova tells that."""
    servers = fleet.context.servers or {}
    moving = {move.server for move in fleet.context.migrations or () if move.active}
    unsettled = [uuid for uuid in sorted(moving & servers.keys()) if not servers[uuid].at_rest]
    return [
        look
        for look in map(controls.look, unsettled)
        if look.moving and controls.user in (None, look.moving.started_by)
        if departure_in(look, fleet, roots, controls.user)
    ]


def wait_for(
    looks: Sequence[Look], controls: Controls, clock: Clock, timeout: float, warn: Warn
) -> bool:
    """Until Nova has done with them. Returns whether there was any to wait for."""
    busy = BusyServers(controls, clock, timeout)
    for look in looks:
        if look.server and look.is_busy:
            warn(why_waiting(look.server))
            busy.add(look.server)
    has_waited = bool(busy.uuids)
    busy.wait_for_all()
    return has_waited


def as_if_ended(fleet: Fleet, looks: Sequence[Look]) -> Fleet:
    """Without the claims that these moves hold on their old hosts."""
    claims = (fleet.consumer(look.moving.uuid or "") for look in looks if look.moving)
    freed = [replace(claim, allocations={}) for claim in claims if claim]
    return fleet.with_cloud(fleet.cloud.with_claims(freed)) if freed else fleet
