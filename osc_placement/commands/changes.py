"""What the commands that carry out a plan share: --dry-run, warnings, exit codes and wording."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from osc_placement.api import Client, Inventory
from osc_placement.api.text import printable
from osc_placement.commands.base import EXIT_FAILED, Args, Command, Parser
from osc_placement.fleet.parallel import Runner

if TYPE_CHECKING:
    from osc_placement.fleet.changes.plan import Change, Plan
    from osc_placement.fleet.changes.running import Report


def add_dry_run(parser: Parser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="Show what the real run would; write nothing."
    )


def warn_all(command: Command, warnings: Sequence[str]) -> None:
    for warning in warnings:
        command.warn(f"Warning: {warning}.")


def remark(command: Command, text: str) -> None:
    """Something that a person would like to know, and a script has no use for."""
    if command.on_terminal:
        print(printable(text), file=command.app.stderr)


def carry_out(
    command: Command, args: Args, api: Client, runner: Runner, plan: "Plan"
) -> list["Report"]:
    from osc_placement.fleet.changes.plan import Result
    from osc_placement.fleet.changes.running import run

    reports = run(plan, api, runner, dry_run=args.dry_run)
    if failed := sum(report.result is Result.FAILED for report in reports):
        command.exit_code = EXIT_FAILED
        command.warn(f"{failed} of {len(reports)} {'would fail' if args.dry_run else 'failed'}.")
    if runner.interrupted:
        command.warn("Interrupted. Run the same command again to do the rest.")
    if args.dry_run:
        remark(command, "Dry run: nothing was written.")
    return reports


def in_words(change: "Change") -> str:
    """A change to one part of a provider."""
    field = (change.field or "").removeprefix("inventories.").replace(".", ":")
    if isinstance(change.old, list):
        old, new = set(change.old), set(cast(list[str], change.new))
        moves = {"added": sorted(new - old), "removed": sorted(old - new)}
        return "; ".join(f"{verb} {', '.join(names)}" for verb, names in moves.items() if names)
    if change.old is None:
        return f"added {field}: {inventory_in_words(cast(dict[str, float], change.new))}"
    return f"{field} {change.old} -> {change.new}"


def inventory_in_words(fields: Mapping[str, float], separator: str = ", ") -> str:
    """Fields at their defaults go without saying."""
    usual = Inventory(total=0)
    told = (f"{name} {value}" for name, value in fields.items() if value != getattr(usual, name))
    return separator.join(told)
