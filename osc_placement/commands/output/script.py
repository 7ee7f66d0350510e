"""A drain as a POSIX shell script. Other people's text appears only as quoted arguments."""

import shlex
from collections.abc import Mapping, Sequence
from importlib import resources

from osc_placement.api.text import printable
from osc_placement.model.moves import Way
from osc_placement.model.records import Hypervisor
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.planning.plans import Drain, PlannedMove

# The first that takes a host for each kind of move. From 2.95 an evacuated guest is left stopped.
_VERSION = "--os-compute-api-version=2.56"
_COMMANDS = {
    Way.LIVE: "server migrate --live-migration",
    Way.COLD: "server migrate",
    Way.EVACUATE: "server evacuate",
}


def move_command(move: PlannedMove, hypervisors: Mapping[str, Hypervisor]) -> Remedy:
    assert move.mover.way and move.mover.server
    host = [] if move.is_forecast else [f"--host={hypervisors[move.to].host}"]
    return openstack(_COMMANDS[move.mover.way], _VERSION, *host, move.mover.server.uuid)


def drain_script(
    plan: Drain,
    drained: Sequence[str],
    hypervisors: Mapping[str, Hypervisor],
    program: str,
    *,
    evacuates: bool,
) -> str:
    """``drained`` are service hosts. ``program`` is a line that runs openstack on this cloud."""
    functions = resources.files(__package__).joinpath("drain.sh").read_text(encoding="utf-8")
    lines = [
        "#!/bin/sh",
        "# Made by 'placement drain'. It moves one server at a time, and stops at a failure.",
        "# It can be run again, and then does the rest.",
        "set -eu",
        "",
        f'client() {{\n    {program} {_VERSION} "$@"\n}}\n',
        functions,
    ]
    if evacuates:
        lines += [shlex.join(["must_be_down", host]) for host in drained]
    for host in drained:
        undo = f"{program} compute service set --enable -- {shlex.quote(host)} nova-compute"
        lines.append(shlex.join(["disable", host, printable(undo)]))
    for move in plan.moves:
        mover = move.mover
        assert mover.server and mover.way
        to = "" if move.is_forecast else hypervisors[move.to].host
        who = [mover.server.uuid, printable(mover.label), mover.server.status]
        words = ["move", *who, hypervisors[mover.root].host, to, mover.way]
        lines.append(f"{shlex.join(words)} {_COMMANDS[mover.way]}")
    for mover, reason, _ in plan.stuck:
        uuid = mover.server.uuid if mover.server else mover.consumer
        lines.append(shlex.join(["stays", uuid, printable(f"{mover.label}: {reason}")]))
    lines += [shlex.join(["must_be_empty", host]) for host in drained]
    return "\n".join([*lines, "finish", ""])
