"""Remedies and command lines, addressed to the cloud that the running command reached."""

import os
from typing import TYPE_CHECKING

from osc_placement.asking.pasting import CLOUD_FLAG, REGION_FLAG, Pasting
from osc_placement.model.remedy import Remedy

if TYPE_CHECKING:
    from osc_placement.commands.base import Command


def pasting_of(command: "Command") -> Pasting:
    """A setting that a variable gave needs no flag, since the variable will give it again."""
    flags = {}
    for setting, flag in (("cloud", CLOUD_FLAG), ("region_name", REGION_FLAG)):
        value = getattr(command.app.options, setting, None)
        if value and value != os.environ.get(f"OS_{setting.upper()}"):
            flags[flag] = value
    return Pasting(command.app.NAME, flags, command.manager if command.auth_required else None)


def command_line(command: "Command", remedy: Remedy) -> str:
    return pasting_of(command).line(remedy)


def worded(command: "Command", remedy: Remedy) -> str:
    """The advice and the command line, as one text."""
    return ": ".join(filter(None, [str(remedy.advice), command_line(command, remedy)]))
