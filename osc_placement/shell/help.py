"""The list of commands by topic, and what a mistyped command gets."""

import argparse
import fnmatch
import shutil
import textwrap
from collections.abc import Iterable
from typing import cast

from cliff import app, help

from osc_placement.api.text import printable
from osc_placement.shell.commands import Commands

# A command is listed under the first topic that has a pattern for it.
_TOPICS = {
    "Questions": (
        "explain",
        "* tree",
        "capacity",
        "fit",
        "allocation candidate *",
        "* usage show",
        "audit",
    ),
    "Reports": ("headroom", "usage", "metrics", "report"),
    "Maintenance": ("drain", "waves", "rebalance", "failover"),
    "Inventories": ("resource provider inventory *",),
    "Allocations": ("resource provider allocation *",),
    "Traits": ("trait *", "resource provider trait *"),
    "Aggregates": ("aggregate list", "resource provider aggregate *"),
    "Providers": ("resource provider *",),
    "Resource classes": ("resource class *",),
    "Snapshots": ("snapshot", "diff", "apply"),
    "Other": ("*",),
}
_FIRST_TOPICS = ("Questions", "Reports", "Maintenance", "Providers")
# These work, but the overview lists their commands under a shorter name.
_SECOND_NAMES = {"allocation candidate explain"}
_NARROWEST_SUMMARY = 30


class Help(help.HelpCommand):
    """Show a command's help, or list commands."""

    def get_epilog(self) -> str:
        return ""

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        words = parsed_args.cmd
        if not words:
            self._write_overview(with_options=self.app.options.deferred_help)
            return 0
        try:
            self._commands.find_command(words)
        except ValueError:
            if not (names := self._commands.starting_with(words)):
                write_suggestions(self.app, self._commands, words)
                return 1
            self.app.stdout.write(self._by_topic(names))
            return 0
        return super().take_action(parsed_args)

    def _write_overview(self, *, with_options: bool) -> None:
        parser, name = self.app.parser, self.app.NAME
        usage = parser.format_usage()
        parts = [usage, self._by_topic(self._commands.commands.keys() - _SECOND_NAMES)]
        closing = f"'{name} help <command>' has a command's options and examples.\n"
        if with_options:
            parts += [parser.format_help().removeprefix(usage).lstrip("\n"), closing]
        else:
            parts.append(f"{closing}'{name} --help' adds the global options.\n")
        self.app.stdout.write("\n".join(parts))

    @property
    def _commands(self) -> Commands:
        return cast(Commands, self.app.command_manager)

    def _by_topic(self, names: Iterable[str]) -> str:
        topics: dict[str, list[str]] = {topic: [] for topic in (*_FIRST_TOPICS, *_TOPICS)}
        column = max(map(len, names)) + 4
        for name in sorted(names):
            topics[_topic_of(name)].append(self._entry(name, column))
        return "\n".join(f"{topic}:\n{''.join(lines)}" for topic, lines in topics.items() if lines)

    def _entry(self, name: str, column: int) -> str:
        summary = (self._commands.commands[name].load().__doc__ or "").partition("\n")[0]
        room = max(_NARROWEST_SUMMARY, shutil.get_terminal_size((120, 24)).columns - column)
        lines = textwrap.wrap(summary.rstrip("."), room)
        return f"  {name}".ljust(column) + f"\n{' ' * column}".join(lines) + "\n"


def write_suggestions(program: app.App, commands: Commands, words: list[str]) -> None:
    """On stdout, as ``openstack`` does. Options are not repeated: one may be a password."""
    name = program.NAME
    typed = words[: next((i for i, word in enumerate(words) if word.startswith("-")), None)]
    shown = printable(" ".join(typed) or words[0].partition("=")[0])
    lines = [f"{name}: '{shown}' is not a {name} command. See '{name} --help'."]
    if close := commands.starting_with(typed) or commands.closest_to(typed):
        lines += ["Did you mean one of these?", *(f"  {found}" for found in close)]
    program.stdout.write("\n".join(lines) + "\n")


def _topic_of(name: str) -> str:
    return next(
        topic
        for topic, patterns in _TOPICS.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    )
