"""The ``openstack`` command that has Nova make one move."""

from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.planning.plans import PlannedMove

# The first that takes a host for each kind of move. From 2.95 an evacuated guest is left stopped.
VERSION_FLAG = "--os-compute-api-version=2.56"
COMMANDS = {
    Way.LIVE: "server migrate --live-migration",
    Way.COLD: "server migrate",
    Way.EVACUATE: "server evacuate",
}


def move_command(move: PlannedMove, fleet: Fleet) -> Remedy:
    assert move.way and move.mover.server
    host = None if move.is_forecast else fleet.host(move.to).service
    return command_for(move.mover.server.uuid, move.way, host)


def command_for(server: str, way: Way, host: str | None) -> Remedy:
    """Without a ``host``, Nova picks one."""
    destination = [f"--host={host}"] if host else []
    return openstack(COMMANDS[way], VERSION_FLAG, *destination, server)
