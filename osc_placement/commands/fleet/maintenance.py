"""The commands ``placement drain`` and ``placement failover``."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import (
    EXIT_FOUND,
    Args,
    Drawn,
    Lister,
    Parser,
    Record,
    ShowOne,
    Table,
)
from osc_placement.commands.fleet.plans import add_yes
from osc_placement.commands.options import executing, moving, selection, what_ifs
from osc_placement.commands.output.pasting import pasting_of
from osc_placement.commands.output.rows import table_of
from osc_placement.model.phrases import counted, some_of

if TYPE_CHECKING:
    from osc_placement.asking.maintenance import DrainOptions
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.sources.selection import Selection
    from osc_placement.sources.source import Source


class PlanDrain(Drawn, ShowOne):
    """Plan how to empty some hosts together, and with --execute, do it.

    It gives a destination for each server, in an order that the service accepts, or it says which
    servers are stuck and why. With Nova, each destination also passes the server's own request
    and filters, and it stays in its zone where it can.

    By default it only reads. --execute disables the hosts, has Nova make the moves side by side,
    and checks that the hosts are empty. After an interruption, the same command does the rest.
    --script prints a shell script for the moves instead.

    Exits with 3 unless there is a whole plan. Exits with 1 if carrying it out fails.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    without_a_service = moving.WITHOUT_NOVA
    examples = ("placement drain cn3", "placement drain cn4 --add-like cn4=1")

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--to",
            metavar="<glob>",
            action="append",
            default=[],
            help="Move only to hosts whose names match; repeat for either.",
        )
        parser.add_argument(
            "--evacuate", action="store_true", help="The hosts are down: evacuate their servers."
        )
        moving.add_allow_cold(parser)
        parser.add_argument(
            "--make-room",
            action="store_true",
            help="Also move servers of other hosts, as few as it can, if that makes a whole plan.",
        )
        executing.add_execute(parser)
        executing.add_reason(parser)
        add_yes(parser, "--execute")
        parser.add_argument(
            "--script", action="store_true", help="Print a shell script that makes the moves."
        )
        parser.add_argument(
            "--partial",
            action="store_true",
            help="With --execute or --script: make the moves that are possible, though some "
            "servers are stuck.",
        )
        moving.add_save_snapshot(parser)
        moving.add_same_zone(parser)
        moving.add_cloud_options(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.asking.maintenance import DrainOptions, plan_drain
        from osc_placement.asking.results import as_json
        from osc_placement.model.context import Context

        self._check_options(args)
        options = DrainOptions(
            to=args.to,
            evacuate=args.evacuate,
            allow_cold=args.allow_cold,
            make_room=args.make_room,
            same_zone=args.same_zone,
            placement_only=args.placement_only,
            what_ifs=what_ifs.parse(args),
        )
        if args.execute:
            return self._execute(args, options)
        source = selection.open_source(self, args)
        chosen = selection.parse_selection(self, source, args)
        if args.save_snapshot is None:
            self._planned = plan_drain(source, chosen, options, self.warn)
        else:
            self._plan_and_save(source, chosen, options, args.save_snapshot)
        if args.script:
            source.context.require("--script", Context.servers, Context.hypervisors)
        self.exit_code = 0 if self._planned.drain.possible else EXIT_FOUND
        record = as_json(self._planned.result(pasting_of(self)))
        return list(record), list(record.values())

    def _execute(self, args: Args, options: "DrainOptions") -> Record:
        from osc_placement.asking.results import MovePlan, keys_of
        from osc_placement.commands.fleet.executing import EXIT_CODES, execute_drain

        self.check_columns(args, [*keys_of(MovePlan), "remaining"])
        self._executed, record = execute_drain(self, args, options)
        self.exit_code = EXIT_CODES[self._executed.verdict]
        return list(record), list(record.values())

    def _check_options(self, args: Args) -> None:
        selection.check_selection(self, args, required=True)
        executing.check_execute(self, args)
        if args.script and args.execute:
            self.usage_error("--script excludes --execute")
        if args.script and args.add_like:
            self.usage_error("--script cannot move servers to the supposed hosts of --add-like")
        if args.script and args.suppose:
            self.usage_error("--script cannot count on the supposed values of --suppose")
        if args.partial and not (args.script or args.execute):
            self.usage_error("--partial needs --script or --execute")
        if args.allow_cold and args.evacuate:
            self.usage_error("--allow-cold is for hosts that are up, and excludes --evacuate")
        given = {"--script": args.script, "--allow-cold": args.allow_cold}
        moving.refuse_beside_placement_only(self, args, given)
        moving.check_save_snapshot(self, args)

    def _plan_and_save(
        self, source: "Source", chosen: "Selection", options: "DrainOptions", name: str
    ) -> None:
        from osc_placement.asking import afterwards
        from osc_placement.asking.maintenance import plan_drain

        provenance = selection.provenance_of(self, source)
        whole = afterwards.read_everything(source, self.warn, asks_nova=not options.placement_only)
        self._planned = plan_drain(whole, chosen, options, self.warn)
        afterwards.save(afterwards.after(whole, self._planned), Path(name), provenance)
        if stuck := self._planned.drain.stuck:
            self.warn(f"In {name}, {_are(len(stuck))} stuck, and so still on the drained hosts.")
        self.remark(f"Saved {name}. The drained hosts are still enabled there; see --exclude.")

    def produce_output(self, parsed_args: Args, column_names: Sequence[str], data: Any) -> int:
        from osc_placement.commands.output.script import drain_script

        if not parsed_args.script:
            return super().produce_output(parsed_args, column_names, data)
        if why := self._why_no_script(is_partial=parsed_args.partial):
            self.warn(why)
            return 0
        self._warn_of_script()
        program = shlex.join(["openstack", *pasting_of(self).flags_for("compute")])
        self.app.stdout.write(drain_script(self._planned, program, evacuates=parsed_args.evacuate))
        return 0

    def _why_no_script(self, *, is_partial: bool) -> str | None:
        plan = self._planned.drain
        if plan.unseen:
            return f"There is no script. {plan.unseen[0]}"
        if plan.stuck and not is_partial:
            return (
                f"There is no script, since {_are(len(plan.stuck))} stuck. Leave --script out to "
                "see why, or add --partial to move the others."
            )
        return None

    def _warn_of_script(self) -> None:
        from osc_placement.commands.output.moves import of_zone_changes

        plan = self._planned.drain
        if plan.stuck:
            count, labels = _are(len(plan.stuck)), some_of(one.mover.label for one in plan.stuck)
            self.warn(f"The script does not empty every host, since {count} stuck: {labels}.")
        if plan.zone_changes:
            self.warn(of_zone_changes(plan.zone_changes))
        for sentence in plan.caveats.unjudged:
            self.warn(str(sentence))

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.moves import draw_drain

        if args.execute:
            from osc_placement.commands.output.executed import draw_executed

            draw_executed(canvas, self._executed, pasting_of(self))
            return
        draw_drain(canvas, self._planned, pasting_of(self))


def _are(consumers: int) -> str:
    return counted(consumers, "consumer is", "consumers are")


class CheckFailover(Drawn, Lister):
    """Check that the servers of each host, aggregate or zone would fit on the rest.

    It evacuates each in turn, on paper, and lists the worst first. A selection chooses which to
    try; by default all are. Bare-metal nodes are left out. It only reads.

    Exits with 3 unless the cloud survives each loss.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    without_a_service = moving.WITHOUT_NOVA
    examples = (
        "placement failover",
        "placement failover --aggregate 'rack*'",
        "placement failover cn4 --add-like cn4=1",
    )

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--by",
            choices=["host", "aggregate", "zone"],
            help="What fails at one time (default: host).",
        )
        parser.add_argument(
            "--aggregate",
            metavar="<glob>",
            action="append",
            default=[],
            help="Try only the aggregates whose names match, such as 'rack*'; repeat for either. "
            "It implies --by aggregate.",
        )
        moving.add_same_zone(parser)
        moving.add_cloud_options(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.asking.maintenance import MoveOptions, check_failover
        from osc_placement.asking.results import FailoverRow

        selection.check_selection(self, args, required=False)
        if args.aggregate and args.by not in (None, "aggregate"):
            self.usage_error(f"--aggregate excludes --by {args.by}")
        moving.refuse_beside_placement_only(self, args, {"--by zone": args.by == "zone"})
        options = MoveOptions(
            same_zone=args.same_zone,
            placement_only=args.placement_only,
            what_ifs=what_ifs.parse(args),
        )
        source = selection.open_source(self, args)
        chosen = selection.parse_selection(self, source, args)
        self._checked = check_failover(
            source, chosen, options, self.warn, by=args.by, aggregates=args.aggregate
        )
        rows = self._checked.rows()
        if not self.is_drawn(args):
            for sentence in rows.assumed:
                self.warn(f"Assumed: {sentence}")
        self.exit_code = 0 if all(row.survives for row in rows) else EXIT_FOUND
        return table_of(FailoverRow, rows)

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.moves import draw_failover

        checked, are_picked = self._checked, bool(args.aggregate)
        draw_failover(canvas, checked.failover, checked.fleet, checked.by, are_picked=are_picked)
