"""What the commands that change things share: --dry-run, --undo-file, --yes and exit codes."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput
from osc_placement.api.text import printable
from osc_placement.commands.base import DRY_RUN, EXIT_FAILED, Args, Command, Drawn, Lister, Parser
from osc_placement.commands.options import values
from osc_placement.commands.output.pasting import worded
from osc_placement.model.phrases import refusal
from osc_placement.model.remedy import ours

if TYPE_CHECKING:
    from osc_placement.changes.plan import Plan
    from osc_placement.changes.running import Report
    from osc_placement.sources.live import LiveSource


def add_yes(parser: Parser, option: str) -> None:
    parser.add_argument("--yes", action="store_true", help=f"Let {option} go ahead without asking.")


def can_ask(command: Command) -> bool:
    return command.app.stdin.isatty() and command.on_terminal


def need_a_way_to_ask(command: Command, args: Args) -> None:
    if not (args.yes or can_ask(command)):
        raise InvalidInput("Nothing was changed: there is no terminal to ask on, and no --yes.")


def confirm(command: Command, args: Args, plan: Iterable[str], question: str) -> None:
    """Show ``plan`` on stderr, and return only if the user agrees or gave --yes."""
    need_a_way_to_ask(command, args)
    if args.yes:
        return
    app = command.app
    for line in plan:
        print(printable(line), file=app.stderr)
    print(f"{printable(question)} [y/N] ", end="", file=app.stderr, flush=True)
    try:
        answer = app.stdin.readline()
    except KeyboardInterrupt:
        print("\nNothing was changed.", file=app.stderr)
        raise
    if answer.strip().lower() not in ("y", "yes"):
        raise InvalidInput("Nothing was changed.")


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
    from osc_placement.snapshots.writing import check_destination

    if args.undo_file == "-":
        raise refusal("--undo-file", "-", "it must be a file, since stdout has the rows")
    if os.path.lexists(args.undo_file):
        raise InvalidInput(f"Cannot write {args.undo_file}: it already exists.")
    check_destination(Path(args.undo_file))


def run_with_undo(
    command: Command, args: Args, source: "LiveSource", plan: "Plan"
) -> list["Report"]:
    """Carry a plan out, with the way back saved first if --undo-file asks for it."""
    from osc_placement.changes.running import preview, run

    command.tell_context()
    if args.dry_run or args.undo_file is None:
        return run(plan, source.api, source.runner, dry_run=args.dry_run)
    from osc_placement.changes.undo_file import Undo

    path, planned = Path(args.undo_file), Undo(preview(plan))
    planned.save(path, overwrite=False)
    name = f"./{path}" if str(path).startswith("-") else str(path)
    apply = "apply --allocations" if planned.has_consumers else "apply"
    way_back = ours(apply, name, advice="To undo")
    command.warn(worded(command, way_back))
    reports = run(plan, source.api, source.runner)
    try:
        Undo(reports).save(path, overwrite=True)
    except InvalidInput as error:
        # The rows must show in any case.
        command.warn(f"Warning: {path} lists what was planned, not what was done. {error}")
    return reports


def add_dry_run(parser: Parser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="Show what the real run would; write nothing."
    )


class WideLister(Drawn, Lister):
    """A command whose table is too wide for a terminal, and so is drawn there."""

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns and self.app.stdout.isatty()


class PlanCommand(WideLister):
    """A command that makes a plan, and prints a row for each of its tasks."""

    def tell(self, args: Args, plan: "Plan") -> None:
        """What the user must know before the first write."""
        self.warn_all([*plan.doubts, *plan.warnings])

    def carry_out(self, args: Args, source: "LiveSource", plan: "Plan") -> list["Report"]:
        from osc_placement.changes.plan import Result

        self.tell(args, plan)
        reports = run_with_undo(self, args, source, plan)
        if any(report.result is Result.FAILED for report in reports):
            self.exit_code = EXIT_FAILED
        return reports

    def produce_output(self, parsed_args: Args, column_names: Sequence[str], data: Any) -> int:
        code = super().produce_output(parsed_args, column_names, data)
        if "result" in column_names:
            self.app.stdout.flush()
            self._sum_up(parsed_args, Counter(row[column_names.index("result")] for row in data))
        return code

    def _sum_up(self, args: Args, results: Counter[str]) -> None:
        counts = ", ".join(f"{count:,} {result}" for result, count in sorted(results.items()))
        summary = f"{counts or 'Nothing to do'}. {DRY_RUN if args.dry_run else ''}".rstrip()
        if stopped := self._runner and self._runner.stopped:
            again = "Run the same command again to do the rest."
            self.warn(f"{stopped.capitalize()}: {summary} {again}")
        elif self.exit_code or args.dry_run:
            self.warn(summary)
        else:
            self.remark(summary)
