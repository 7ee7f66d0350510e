"""Writes docs/commands.md from the commands' own parsers: ``make docs``."""

import argparse
import inspect
import re

from osc_placement.api import Since
from tests.support.catalogue import ROOT, command_classes, make_command

PAGE = ROOT / "docs" / "commands.md"
_INTRODUCTION = """\
# Command reference

Made from the commands' own help by `make docs`. Each command runs as `openstack COMMAND` or as
`placement COMMAND`, where a leading word `placement` may be left out. Those that print take
cliff's options, such as `-f json`, `-c COLUMN` and, for lists, `--sort-column`. The examples run
on the [demo cloud](sandbox.md).
"""


def _own_arguments(parser):
    groups = [g for g in parser._action_groups if "formatter" not in g.title.lower()]
    actions = (action for group in groups for action in group._group_actions)
    return [a for a in actions if a.dest != "help" and a.help != argparse.SUPPRESS]


def _spelling(action):
    if action.nargs == 0:
        return action.option_strings[-1]
    value = action.metavar or "|".join(action.choices)
    if action.option_strings:
        return f"{action.option_strings[-1]} {value}"
    return {"?": f"[{value}]", "*": f"[{value} ...]"}.get(action.nargs, value)


def _prose(text):
    return re.sub(r"([<*_|])", r"\\\1", text.replace("%%", "%"))


def _section(name, command_class):
    command = make_command(command_class)
    lines = [f"## {name}", "", _prose(inspect.getdoc(command_class)), ""]
    if command.since != Since.ALWAYS:
        lines += [f"Needs API {command.since}.", ""]
    if arguments := _own_arguments(command.get_parser(name)):
        lines += ["| Argument | Meaning |", "|---|---|"]
        for action in arguments:
            spelling = _spelling(action).replace("|", r"\|")
            lines.append(f"| `{spelling}` | {_prose(action.help)} |")
        lines.append("")
    return [*lines, "```console", *(f"$ openstack {x}" for x in command.examples), "```", ""]


def render():
    classes = command_classes()
    lines = [_INTRODUCTION, "| Command | Does |", "|---|---|"]
    for name, command_class in classes.items():
        summary = inspect.getdoc(command_class).splitlines()[0]
        lines.append(f"| [{name}](#{name.replace(' ', '-')}) | {_prose(summary)} |")
    lines.append("")
    for name, command_class in classes.items():
        lines += _section(name, command_class)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render())
