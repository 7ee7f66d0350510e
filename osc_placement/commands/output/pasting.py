"""Command lines for the user to paste, which must reach the cloud that this run did."""

import os
import re
import shlex

from osc_placement.commands import endpoints
from osc_placement.commands.base import Command

_CLOUD, _REGION = "--os-cloud", "--os-region-name"
_PROGRAM = re.compile(r"^((?:echo '[^']*' \| )?)(openstack|placement)(?= (?!--os-cloud )(\S+))")
# The service that each of openstack's other commands goes to, by its first word.
_PEERS = {
    "aggregate": "compute",
    "compute": "compute",
    "server": "compute",
    "baremetal": "baremetal",
}


def program_words(command: Command, program: str = "", *, peer: str | None = None) -> str:
    """``program``, by default the running one, with the flags that chose the cloud.

    It never carries a credential. ``peer`` is the type of the service that the line goes to.
    """
    flags = {}
    for setting, flag in (("cloud", _CLOUD), ("region_name", _REGION)):
        value = getattr(command.app.options, setting, None)
        if value and value != os.environ.get(f"OS_{setting.upper()}"):
            flags[flag] = value
    # Left to itself, openstack takes the catalog's first, which may be another region's.
    if peer and (region := endpoints.region_to_name(command.manager, peer)):
        flags[_REGION] = region
    return shlex.join([program or command.app.NAME, *(w for pair in flags.items() for w in pair)])


def on_same_cloud(command: Command, line: str) -> str:
    """``line`` with those flags after its program, unless it names a cloud of its own."""
    return _PROGRAM.sub(
        lambda found: found[1] + program_words(command, found[2], peer=_PEERS.get(found[3])), line
    )
