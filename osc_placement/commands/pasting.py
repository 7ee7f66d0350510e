"""Command lines for the user to paste, which must reach the cloud that this run did."""

import os
import re
import shlex

from osc_placement.commands.base import Command

_CLOUD_FLAGS = (("cloud", "--os-cloud"), ("region_name", "--os-region-name"))
_PROGRAM = re.compile(r"^((?:echo '[^']*' \| )?)(openstack|placement)(?= (?!--os-cloud ))")


def program_words(command: Command, program: str = "") -> str:
    """``program``, by default the running one, with the flags that chose the cloud.

    It never carries a credential.
    """
    words = [program or command.app.NAME]
    for setting, flag in _CLOUD_FLAGS:
        value = getattr(command.app.options, setting, None)
        if value and value != os.environ.get(f"OS_{setting.upper()}"):
            words += [flag, value]
    return shlex.join(words)


def on_same_cloud(command: Command, line: str) -> str:
    """``line`` with those flags after its program, unless it names a cloud of its own."""
    return _PROGRAM.sub(lambda found: found[1] + program_words(command, found[2]), line)
