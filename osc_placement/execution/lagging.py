"""Nova's scheduler goes on counting a server on the host that it has left by a live migration.

That ends when the host next sends its list of servers, by default within two minutes. Until then
the scheduler refuses that host to whoever must keep away from the server.

A host also reports its number of servers up to a minute late, after any kind of move.
"""

import datetime
from collections.abc import Collection

from osc_placement.execution.controls import KINDS
from osc_placement.execution.transfers import MoveResult, Transfer
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way
from osc_placement.model.records import ANTI_AFFINITY
from osc_placement.scheduler.filters.enabled import server_limits
from osc_placement.scheduler.filters.neighbours import DifferentHostFilter

#: The pauses between five tries then add up to more than those two minutes.
PAUSE = 35.0
# Wide enough for a clock that differs from Nova's.
_LATELY = datetime.timedelta(minutes=10)


def why_lagging(refused: Transfer, of_this_run: Collection[Transfer], fleet: Fleet) -> str | None:
    """For a move that the scheduler has refused. None if such a lag cannot be the cause."""
    server, since = refused.server, datetime.datetime.now(datetime.UTC) - _LATELY
    shunned = set((server.hints or {}).get(DifferentHostFilter.hint, ()))
    for group in fleet.context.groups_of(server) or ():
        if group.policy == ANTI_AFFINITY:
            shunned |= group.members - {server.uuid}
    departures = [
        (one.server.uuid, one.origin.service)
        for one in of_this_run
        if one.way is Way.LIVE and one.result is MoveResult.MOVED
    ]
    departures += [
        (one.server, one.source_host)
        for one in fleet.context.migrations or ()
        if one.kind == KINDS[Way.LIVE] and one.succeeded and one.changed and one.changed > since
    ]
    for uuid, host in departures:
        if uuid in shunned and refused.asked_host in (None, host):
            other = (fleet.context.servers or {}).get(uuid)
            name = other.label if other else uuid
            return f"Nova's scheduler may still count {name} on {host}, which it has just left."
    return _late_count(refused, of_this_run, fleet)


def _late_count(refused: Transfer, of_this_run: Collection[Transfer], fleet: Fleet) -> str | None:
    """The plan may have counted on a place that one of its earlier moves has freed."""
    if not (limits := server_limits(fleet)):
        return None
    for one in of_this_run:
        if one.result is MoveResult.MOVED and refused.asked_host == one.origin.service:
            return f"{limits[0].name} may still count {one.server.label} on {refused.asked_host}."
    return None
