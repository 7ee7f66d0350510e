"""--undo-file: the way back, saved before a command's first write."""

import contextlib
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from osc_placement.api import Client, InvalidInput
from osc_placement.commands import values
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.pasting import on_same_cloud
from osc_placement.fleet.parallel import Runner

if TYPE_CHECKING:
    from osc_placement.fleet.changes.plan import Plan
    from osc_placement.fleet.changes.running import Report


def add_undo_file(parser: Parser) -> None:
    parser.add_argument(
        "--undo-file",
        metavar="<file>",
        help="Save the way back to this new file, before the first write. "
        "'placement apply' of that file reverts just these changes.",
    )


def check_undo_file(args: Args) -> None:
    """Fail now, rather than after a whole cloud has been read."""
    if values.not_empty("--undo-file", args.undo_file) is None:
        return
    from osc_placement.fleet.snapshots.saving import check_destination

    if args.undo_file == "-":
        raise values.refusal("--undo-file", "-", "it must be a file, since stdout has the rows")
    if os.path.lexists(args.undo_file):
        raise InvalidInput(f"Cannot write {args.undo_file}: it already exists.")
    check_destination(Path(args.undo_file))


def run_with_undo(
    command: Command, args: Args, api: Client, runner: Runner, plan: "Plan"
) -> list["Report"]:
    from osc_placement.fleet.changes.running import preview, run

    if args.dry_run or args.undo_file is None:
        return run(plan, api, runner, dry_run=args.dry_run)
    from osc_placement.fleet.snapshots.undo import Undo

    path, planned = Path(args.undo_file), Undo(preview(plan))
    planned.save(path, overwrite=False)
    tell_way_back(command, path, allocations=planned.has_consumers)
    reports = run(plan, api, runner)
    with correcting(command, path):
        Undo(reports).save(path, overwrite=True)
    return reports


def tell_way_back(command: Command, path: Path, *, allocations: bool) -> None:
    name = shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
    line = command.example_line(f"placement apply {'--allocations ' * allocations}{name}")
    command.warn(f"To undo: {on_same_cloud(command, line)}")


@contextlib.contextmanager
def correcting(command: Command, path: Path) -> Iterator[None]:
    """For saving the file again with what was really changed. The rows must show in any case."""
    try:
        yield
    except InvalidInput as error:
        command.warn(f"Warning: {path} lists what was planned, not what was done. {error}")
