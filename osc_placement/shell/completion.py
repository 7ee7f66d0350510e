"""Completion for ``placement``. The shell runs the program at each Tab, through argcomplete."""

import argparse
import contextlib
import os
import sys
from typing import TYPE_CHECKING, NoReturn

from cliff import complete

from osc_placement.api import InvalidInput
from osc_placement.auth import options as credentials
from osc_placement.imports import missing_package
from osc_placement.shell.commands import PROGRAM

if TYPE_CHECKING:
    from osc_placement.shell.app import Program


class Complete(complete.CompleteCommand):
    """Print a completion script for bash, zsh or fish."""

    def get_epilog(self) -> str:
        return f'Example: eval "$({self.app.NAME} complete --shell zsh)"'

    def take_action(self, parsed_args: argparse.Namespace) -> int:
        if parsed_args.shell not in ("bash", "zsh", "fish"):
            return super().take_action(parsed_args)
        try:
            from argcomplete.shell_integration import shellcode
        except ModuleNotFoundError as error:
            raise InvalidInput(missing_package(error)) from error

        # Under another name, such as an alias's, the script must be told what to run.
        program = os.path.abspath(sys.argv[0]) if parsed_args.name else None
        names = [parsed_args.name or PROGRAM]
        script = shellcode(names, False, parsed_args.shell, argcomplete_script=program)
        self.app.stdout.write(script)
        return 0


def answer_the_shell(program: "Program") -> NoReturn:
    """Offer what may follow the words before the cursor."""
    import argcomplete
    from argcomplete.lexers import split_line

    from osc_placement.shell.offers import Offers

    before_cursor = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))[3]
    options, words = _parse_global_options(program, before_cursor[1:])
    name, parsers = _parsers_after(program, words)
    # A command's groups of options can be copied only by cliff's own kind of parser.
    parser = type(parsers[-1])(
        add_help=False, parents=[*parsers, program.parser], conflict_handler="resolve"
    )
    argcomplete.autocomplete(
        parser, always_complete_options=False, default_completer=Offers(name, options)
    )
    sys.exit(0)


def _parse_global_options(
    program: "Program", typed: list[str]
) -> tuple[argparse.Namespace | None, list[str]]:
    credentials.add_rare_options(program.parser, typed)
    # The last word may be an option whose value is still to come.
    for words in (typed, typed[:-1]):
        with contextlib.suppress(SystemExit):
            return program.parser.parse_known_args(words)
    return None, []


def _parsers_after(
    program: "Program", words: list[str]
) -> tuple[str, list[argparse.ArgumentParser]]:
    """The name of the command that ``words`` start with, and parsers for the whole line."""
    commands = program.command_manager
    try:
        factory, name, arguments = commands.find_command(words)
    except ValueError:
        return "", [_words_of_a_name(len(words), commands.next_words(words))]
    own = factory(program, None).get_parser(name)
    return name, [_words_of_a_name(len(words) - len(arguments)), own]


def _words_of_a_name(typed: int, following: list[str] | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    for place in range(typed):
        parser.add_argument(f"word{place}")
    if following:
        parser.add_argument("word", choices=following)
    return parser
