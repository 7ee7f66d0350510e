"""The cliff application behind ``placement``."""

import argparse
import contextlib
import os
from typing import Any

from cliff import app, command
from keystoneauth1.session import RequestTiming

import osc_placement
from osc_placement import plugin
from osc_placement.auth import options as credentials
from osc_placement.auth.manager import Manager
from osc_placement.shell import logs
from osc_placement.shell.commands import PROGRAM, Commands
from osc_placement.shell.completion import Complete, answer_the_shell
from osc_placement.shell.help import Help, write_suggestions

_EXIT_USAGE = 2


class Program(app.App):
    """The ``placement`` program."""

    NAME = PROGRAM

    command_manager: Commands
    client_manager: Manager
    #: Read by osc-lib's Timing command.
    timing_data: list[RequestTiming]

    def __init__(self) -> None:
        super().__init__(None, osc_placement.__version__, Commands(), deferred_help=True)
        self.command_manager.add_command("help", Help)
        self.command_manager.add_command("complete", Complete)

    def build_option_parser(
        self,
        description: str | None,
        version: str | None,
        argparse_kwargs: dict[str, Any] | None = None,
    ) -> argparse.ArgumentParser:
        usage = "%(prog)s [global options] <command> [arguments]"
        parser = super().build_option_parser(
            description, version, {"prog": PROGRAM, "usage": usage}
        )
        parser.add_argument(
            "--timing", action="store_true", help="Print how long each request took."
        )
        credentials.add_options(plugin.build_option_parser(parser))
        return parser

    def run(self, argv: list[str]) -> int:
        if "_ARGCOMPLETE" in os.environ:
            answer_the_shell(self)
        credentials.add_rare_options(self.parser, argv)
        return super().run(argv)

    def configure_logging(self) -> None:
        self.client_manager = Manager(self.options)
        logs.configure(self.options, self.stderr, self.client_manager.secrets)

    def initialize_app(self, argv: list[str]) -> None:
        if not argv:
            self.interactive_mode = False
            argv.append("help")

    def print_help_if_requested(self) -> None:
        """The help command sees to --help as well."""

    def run_subcommand(self, argv: list[str]) -> int:
        try:
            self.command_manager.find_command(argv)
        except ValueError:
            write_suggestions(self, self.command_manager, argv)
            return _EXIT_USAGE
        return super().run_subcommand(argv)

    def clean_up(self, cmd: command.Command, result: int, err: BaseException | None) -> None:
        self.client_manager.close()
        if self.options.timing:
            with contextlib.suppress(BrokenPipeError):
                self._write_timing(cmd)

    def _write_timing(self, cmd: command.Command) -> None:
        from cliff.formatters.table import TableFormatter
        from osc_lib.command.timing import Timing

        self.timing_data = self.client_manager.timings()
        as_table = isinstance(getattr(cmd, "formatter", TableFormatter()), TableFormatter)
        timing = Timing(self, self.options)
        self.stdout.write("\n")
        timing.run(timing.get_parser("Timing").parse_args(["-f", "table" if as_table else "csv"]))
