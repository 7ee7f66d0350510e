"""What the commands that make or carry out a plan share: --dry-run, warnings and exit codes."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Client
from osc_placement.api.text import printable
from osc_placement.commands.base import EXIT_FAILED, Args, Command, Lister, Parser
from osc_placement.commands.drawn import Drawn
from osc_placement.commands.undoing import run_with_undo
from osc_placement.fleet.parallel import Runner

if TYPE_CHECKING:
    from osc_placement.fleet.changes.plan import Plan
    from osc_placement.fleet.changes.running import Report

DRY_RUN = "Dry run: nothing was written."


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


class WideLister(Drawn, Lister):
    """Its table is too wide for a terminal, so there it is drawn."""

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns and self.app.stdout.isatty()


class PlanCommand(WideLister):
    def tell(self, args: Args, plan: "Plan") -> None:
        """What the user must know before the first write."""
        warn_all(self, [*plan.doubts, *plan.warnings])

    def carry_out(self, args: Args, api: Client, runner: Runner, plan: "Plan") -> list["Report"]:
        from osc_placement.fleet.changes.plan import Result

        self.tell(args, plan)
        reports = run_with_undo(self, args, api, runner, plan)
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
            remark(self, summary)
