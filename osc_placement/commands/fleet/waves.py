"""The command ``placement waves``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import EXIT_FOUND, Args, Drawn, Parser, Record, ShowOne
from osc_placement.commands.options import moving, selection, values, what_ifs
from osc_placement.commands.output.pasting import pasting_of

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas


class PlanWaves(Drawn, ShowOne):
    """Plan the maintenance of every selected host, in as few waves as it can.

    A wave's hosts are emptied together, serviced, and then take servers again. Servers go to
    serviced hosts where they can. Each wave comes with the drain to run. By default all hosts are
    selected, and bare-metal nodes are left out. It only reads.

    Exits with 3 unless every host is in a wave.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    without_a_service = moving.WITHOUT_NOVA
    examples = ("placement waves", "placement waves cn3 cn4 cn5 --done cn4 --max-hosts 1")

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--max-hosts",
            metavar="<count>",
            type=values.count,
            help="Put at most so many hosts in one wave.",
        )
        parser.add_argument(
            "--done",
            metavar="<glob>",
            action="append",
            default=[],
            help="The hosts whose names match are serviced already; repeat for either.",
        )
        moving.add_allow_cold(parser)
        moving.add_same_zone(parser)
        moving.add_cloud_options(parser)

    def take_action(self, args: Args) -> Record:
        from osc_placement.asking.results import as_json
        from osc_placement.asking.waves import WaveOptions, plan_maintenance

        selection.check_selection(self, args, required=False)
        moving.refuse_beside_placement_only(self, args, {"--allow-cold": args.allow_cold})
        options = WaveOptions(
            max_hosts=args.max_hosts,
            done=args.done,
            allow_cold=args.allow_cold,
            same_zone=args.same_zone,
            placement_only=args.placement_only,
            nova_conf=args.nova_conf,
            nova_db=args.nova_db,
            what_ifs=what_ifs.parse(args),
        )
        source = selection.open_source(self, args)
        chosen = selection.parse_selection(self, source, args)
        self._planned = plan_maintenance(source, chosen, options, self.warn)
        self.exit_code = 0 if self._planned.plan.possible else EXIT_FOUND
        record = as_json(self._planned.result(pasting_of(self)))
        return list(record), list(record.values())

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.waves import draw_waves

        draw_waves(canvas, self._planned, pasting_of(self))
