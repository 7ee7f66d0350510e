"""Words a remedy, with a command line that reaches the same cloud as this run did."""

import os
import shlex
from typing import TYPE_CHECKING

from osc_placement.model.remedy import Blank, Remedy
from osc_placement.services import endpoints

if TYPE_CHECKING:
    from osc_placement.commands.base import Command

_CLOUD, _REGION = "--os-cloud", "--os-region-name"
# openstack has these as they are. Our other commands begin with "placement" there.
_NOUNS = ("allocation", "resource", "trait")
# The service that each of openstack's other commands goes to, by its first word.
_PEERS = {
    "aggregate": "compute",
    "compute": "compute",
    "server": "compute",
    "baremetal": "baremetal",
}


def worded(command: "Command", remedy: Remedy) -> str:
    """The advice and the command line, as one text."""
    return ": ".join(filter(None, [str(remedy.advice), command_line(command, remedy)]))


def command_line(command: "Command", remedy: Remedy) -> str:
    """The remedy's command, in the running program's name. It never carries a credential."""
    if not remedy.argv:
        return ""
    program, *words = remedy.argv
    # A line that names a cloud of its own keeps it.
    is_addressed = program not in ("placement", "openstack") or words[0] == _CLOUD
    flags = [] if is_addressed else _cloud_flags(command, _PEERS.get(words[0]))
    if program == "placement" and program != command.app.NAME:
        program, words = command.app.NAME, words if words[0] in _NOUNS else [program, *words]
    quoted = (
        f'"{w}"' if isinstance(w, Blank) else shlex.quote(w) for w in (program, *flags, *words)
    )
    return (f"echo {shlex.quote(remedy.stdin)} | " if remedy.stdin else "") + " ".join(quoted)


def openstack_line(command: "Command", peer: str) -> str:
    """The start of a line for a service of this type."""
    return shlex.join(["openstack", *_cloud_flags(command, peer)])


def _cloud_flags(command: "Command", peer: str | None) -> list[str]:
    """The flags that chose the cloud. ``peer`` is the type of the service that a line goes to."""
    flags = {}
    for setting, flag in (("cloud", _CLOUD), ("region_name", _REGION)):
        value = getattr(command.app.options, setting, None)
        if value and value != os.environ.get(f"OS_{setting.upper()}"):
            flags[flag] = value
    # Left to itself, openstack takes the catalog's first, which may be another region's.
    if (
        peer
        and command.auth_required
        and (region := endpoints.region_to_name(command.manager, peer))
    ):
        flags[_REGION] = region
    return [word for pair in flags.items() for word in pair]
