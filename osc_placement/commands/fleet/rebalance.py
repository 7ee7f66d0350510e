"""The command ``placement rebalance``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import EXIT_FOUND, Args, Drawn, Parser, Record, ShowOne
from osc_placement.commands.fleet.plans import add_yes
from osc_placement.commands.options import executing, goals, moving, selection
from osc_placement.commands.output.pasting import pasting_of

if TYPE_CHECKING:
    from osc_placement.asking.rebalancing import RebalanceOptions
    from osc_placement.commands.output.canvas import Canvas


class PlanRebalance(Drawn, ShowOne):
    """Plan the fewest moves that reach one goal, and with --execute, make them.

    The goal is room for a flavor, no host above a limit, some empty hosts, or no broken server
    group. Servers move only among the selected hosts, by default all, and stay in their zone.
    Each move obeys the rules that a drain's moves do.

    By default it only reads. --execute has Nova make the moves, and reads the result back. It
    disables no host.

    Exits with 3 unless the goal is met. Exits with 1 if carrying the plan out fails.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    without_a_service = moving.WITHOUT_NOVA
    examples = (
        "placement rebalance --empty max",
        "placement rebalance --room-for VCPU=8,MEMORY_MB=32768 --count max --max-moves 5",
        "placement rebalance --groups",
    )

    def add_arguments(self, parser: Parser) -> None:
        goals.add_goals(parser)
        moving.add_allow_cold(parser)
        executing.add_execute(parser)
        add_yes(parser, "--execute")
        parser.add_argument(
            "--partial",
            action="store_true",
            help="With --execute: make the moves, though they fall short of the goal.",
        )
        moving.add_save_snapshot(parser)
        moving.add_cloud_options(parser)

    def take_action(self, args: Args) -> Record:
        options = self._checked_options(args)
        record = self._execute(args, options) if args.execute else self._plan(args, options)
        return list(record), list(record.values())

    def _checked_options(self, args: Args) -> "RebalanceOptions":
        selection.check_selection(self, args, required=False)
        executing.check_execute(self, args)
        if args.partial and not args.execute:
            self.usage_error("--partial needs --execute")
        options = goals.parse(args)
        if why := options.misuse():
            self.usage_error(why)
        moving.check_save_snapshot(self, args)
        return options

    def _plan(self, args: Args, options: "RebalanceOptions") -> dict[str, Any]:
        from osc_placement.asking import afterwards
        from osc_placement.asking.rebalancing import plan_rebalance
        from osc_placement.asking.results import as_json

        source = selection.open_source(self, args)
        chosen = selection.parse_selection(self, source, args)
        if args.save_snapshot is None:
            self._planned = plan_rebalance(source, chosen, options, self.warn)
        else:
            provenance = selection.provenance_of(self, source)
            whole = afterwards.read_everything(source, self.warn, asks_nova=not args.placement_only)
            self._planned = plan_rebalance(whole, chosen, options, self.warn)
            moved = afterwards.after(whole, self._planned)
            afterwards.save(moved, Path(args.save_snapshot), provenance)
            self.remark(f"Saved {args.save_snapshot}.")
        self.exit_code = 0 if self._planned.drain.possible else EXIT_FOUND
        record: dict[str, Any] = as_json(self._planned.result(pasting_of(self)))
        return record

    def _execute(self, args: Args, options: "RebalanceOptions") -> dict[str, Any]:
        from osc_placement.asking.results import RebalancePlan, keys_of
        from osc_placement.commands.fleet.executing import EXIT_CODES, execute_rebalance

        self.check_columns(args, [*keys_of(RebalancePlan), "remaining"])
        self._executed, record = execute_rebalance(self, args, options)
        self.exit_code = EXIT_CODES[self._executed.verdict]
        return record

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.rebalance import draw_rebalance, draw_rebalanced

        if args.execute:
            draw_rebalanced(canvas, self._executed)
        else:
            draw_rebalance(canvas, self._planned)
