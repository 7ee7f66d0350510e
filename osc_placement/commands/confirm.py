"""Asks before a change that the user may not have meant."""

from collections.abc import Iterable

from osc_placement.api import InvalidInput
from osc_placement.api.text import printable
from osc_placement.commands.base import Args, Command, Parser


def add_yes(parser: Parser, option: str) -> None:
    parser.add_argument("--yes", action="store_true", help=f"Let {option} go ahead without asking.")


def can_ask(command: Command) -> bool:
    return command.app.stdin.isatty() and command.on_terminal


def confirm(command: Command, args: Args, plan: Iterable[str], question: str) -> None:
    """Show ``plan`` on stderr, and return only if the user agrees or gave --yes."""
    if args.yes:
        return
    app = command.app
    if not can_ask(command):
        raise InvalidInput("Nothing was changed: there is no terminal to ask on, and no --yes.")
    for line in plan:
        print(printable(line), file=app.stderr)
    print(f"{printable(question)} [y/N] ", end="", file=app.stderr, flush=True)
    if app.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InvalidInput("Nothing was changed.")
