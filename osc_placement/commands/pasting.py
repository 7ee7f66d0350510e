"""Command lines for the user to paste."""

import os
import shlex

from osc_placement.commands.base import Command

_CLOUD_FLAGS = (("cloud", "--os-cloud"), ("region_name", "--os-region-name"))


def program_words(command: Command) -> str:
    """The program with the flags that chose the cloud, so that a pasted line reaches the same one.

    It never carries a credential.
    """
    words = [command.app.NAME]
    for setting, flag in _CLOUD_FLAGS:
        value = getattr(command.app.options, setting, None)
        if value and value != os.environ.get(f"OS_{setting.upper()}"):
            words += [flag, value]
    return shlex.join(words)
