"""A drain as a POSIX shell script. Other people's text appears only as quoted arguments."""

import shlex
from importlib import resources

from osc_placement.api.text import printable
from osc_placement.asking.maintenance import PlannedDrain
from osc_placement.asking.move_commands import COMMANDS, VERSION_FLAG


def drain_script(planned: PlannedDrain, program: str, *, evacuates: bool) -> str:
    """``program`` is a line that runs openstack on this cloud."""
    plan, fleet = planned.drain, planned.fleet
    hosts = map(fleet.host, planned.hosts)
    drained = sorted({host.service for host in hosts if host.service and not host.is_bare_metal})
    functions = resources.files(__package__).joinpath("drain.sh").read_text(encoding="utf-8")
    lines = [
        "#!/bin/sh",
        "# Made by 'placement drain'. It moves one server at a time, and stops at a failure.",
        "# It can be run again, and then does the rest.",
        "set -eu",
        "",
        f'client() {{\n    {program} {VERSION_FLAG} "$@"\n}}\n',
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
        to = "" if move.is_forecast else fleet.host(move.to).service or ""
        who = [mover.server.uuid, printable(mover.label), mover.server.status]
        words = ["move", *who, fleet.host(mover.root).service or "", to, mover.way]
        lines.append(f"{shlex.join(words)} {COMMANDS[mover.way]}")
    for mover, reason, _ in plan.stuck:
        uuid = mover.server.uuid if mover.server else mover.consumer
        lines.append(shlex.join(["stays", uuid, printable(f"{mover.label}: {reason}")]))
    lines += [shlex.join(["must_be_empty", host]) for host in drained]
    return "\n".join([*lines, "finish", ""])
