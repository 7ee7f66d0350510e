"""A drain as a POSIX shell script. Other people's text appears only as quoted arguments."""

import shlex
from collections.abc import Mapping, Sequence

from osc_placement.api.text import printable
from osc_placement.model.records import Hypervisor
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.questions.moves.drain import Move
from osc_placement.questions.moves.movers import Way

# The first that takes a host for each kind of move.
_VERSION = "--os-compute-api-version=2.56"
_COMMANDS = {
    Way.LIVE: "server migrate --live-migration",
    Way.COLD: "server migrate",
    Way.EVACUATION: "server evacuate",
}
_FUNCTIONS = r"""
stop() {
    printf 'Stopped: %s\n' "$1" >&2
    exit 1
}

field() {
    os server show -f value -c "$2" "$1" || stop "cannot read server $1."
}

# Waits while a field of the server is (=), or is not (!=), this value.
wait_while() {
    while :; do
        value=$(field "$1" "$2")
        [ "$value" "$3" "$4" ] || return 0
        sleep "${POLL_SECONDS:-5}"
    done
}

must_be_down() {
    state=$(os compute service list --service nova-compute --host="$1" -f value -c State)
    [ "$state" = down ] || stop "$1 is not down. Nothing was changed."
}

disable() {
    os compute service set --disable --disable-reason "placement drain" -- "$1" nova-compute
}

# The server's UUID and name, its host, its destination, and the command that moves it.
move() {
    server=$1 name=$2 from=$3 to=$4
    shift 4
    host=$(field "$server" OS-EXT-SRV-ATTR:host)
    if [ "$host" != "$to" ]; then
        [ "$host" = "$from" ] || stop "$name is on $host, not on $from. Plan again."
        printf '%s: %s -> %s\n' "$name" "$from" "$to"
        os "$@" --host="$to" "$server" >/dev/null || stop "Nova refused to move $name."
        wait_while "$server" OS-EXT-STS:task_state != None
        host=$(field "$server" OS-EXT-SRV-ATTR:host)
        [ "$host" = "$to" ] || stop "$name is on $host, not on $to."
    fi
    status=$(field "$server" status)
    [ "$status" != ERROR ] || stop "$name is in ERROR."
    if [ "$status" = VERIFY_RESIZE ]; then
        os server resize confirm "$server" || stop "cannot confirm the move of $name."
        wait_while "$server" status = VERIFY_RESIZE
    fi
}
"""


def move_command(move: Move, hypervisors: Mapping[str, Hypervisor]) -> Remedy:
    assert move.mover.way and move.mover.server
    host, uuid = hypervisors[move.to].host, move.mover.server.uuid
    return openstack(_COMMANDS[move.mover.way], _VERSION, f"--host={host}", uuid)


def drain_script(
    moves: Sequence[Move],
    drained: Sequence[str],
    hypervisors: Mapping[str, Hypervisor],
    program: str,
    *,
    evacuates: bool,
) -> str:
    """``drained`` are service hosts. ``program`` is a line that runs openstack on this cloud."""
    lines = [
        "#!/bin/sh",
        "# Made by 'placement drain'. It moves one server at a time, and stops at a failure.",
        "# It can be run again, and then does the rest.",
        "set -eu",
        "",
        f'os() {{\n    {program} {_VERSION} "$@"\n}}',
        _FUNCTIONS,
        *(shlex.join(["must_be_down", host]) for host in drained if evacuates),
        *(shlex.join(["disable", host]) for host in drained),
        "echo 'To enable the drained hosts again:'",
    ]
    for host in drained:
        line = f"{program} compute service set --enable -- {shlex.quote(host)} nova-compute"
        lines.append(shlex.join(["printf", r"  %s\n", printable(line)]))
    for mover, to, _ in moves:
        assert mover.server and mover.way
        hosts = hypervisors[mover.root].host, hypervisors[to].host
        words = ["move", mover.server.uuid, printable(mover.server.label), *hosts]
        lines.append(f"{shlex.join(words)} {_COMMANDS[mover.way]}")
    return "\n".join([*lines, "echo 'Done.'", ""])
