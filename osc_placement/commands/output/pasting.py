"""Remedies and command lines, addressed to the cloud that the running command reached."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from osc_placement.asking.database_urls import for_pasting
from osc_placement.asking.pasting import CLOUD_FLAG, REGION_FLAG, Pasting
from osc_placement.model.remedy import Remedy, option_words

if TYPE_CHECKING:
    from osc_placement.commands.base import Args, Command


# Not --snapshot or --context: a remedy is for the cloud itself.
_SUPPOSITIONS = {
    "--nova-conf": "nova_conf",
    "--nova-db": "nova_db",
    "--ignore-filter": "ignore_filter",
    "--placement-only": "placement_only",
    "--exclude": "exclude",
    "--add-like": "add_like",
    "--shared-disk": "shared_disk",
    "--suppose": "suppose",
}


def passed_on(args: "Args", options: Mapping[str, str]) -> list[str]:
    """Those of these options that were given, as words. Each comes with its name in ``args``."""
    given = {option: getattr(args, name, None) for option, name in options.items()}
    if databases := given.get("--nova-db"):
        given["--nova-db"] = for_pasting(databases)
    return option_words(given)


def pasting_of(command: "Command") -> Pasting:
    """A setting that a variable gave needs no flag, since the variable will give it again."""
    flags = {}
    for setting, flag in (("cloud", CLOUD_FLAG), ("region_name", REGION_FLAG)):
        value = getattr(command.app.options, setting, None)
        if value and value != os.environ.get(f"OS_{setting.upper()}"):
            flags[flag] = value
    login = command.manager if command.auth_required else None
    args = command.parsed_args
    return Pasting(
        command.app.NAME,
        flags,
        login,
        suppositions=passed_on(args, _SUPPOSITIONS),
        databases=passed_on(args, {"--nova-db": "nova_db"}),
    )


def command_line(command: "Command", remedy: Remedy) -> str:
    return pasting_of(command).line(remedy)


def worded(command: "Command", remedy: Remedy) -> str:
    """The advice and the command line, as one text."""
    return ": ".join(filter(None, [str(remedy.advice), command_line(command, remedy)]))
