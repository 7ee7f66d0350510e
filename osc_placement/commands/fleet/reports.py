"""The commands ``placement headroom`` and ``placement usage``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import Args, Drawn, Lister, Parser, Table
from osc_placement.commands.options import names, nova_options, selection, values, what_ifs
from osc_placement.commands.output.cells import blank_in_a_table
from osc_placement.commands.output.rows import table_of
from osc_placement.model.naming import Names
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas


class Headroom(Drawn, Lister):
    """Count how many more of each flavor fit, in the cloud or in each zone or aggregate.

    Each number is that of 'placement fit', and holds if nothing else is added. Hosts that are
    disabled or down take none. A selection limits the hosts that count; --zone is the zone that
    the servers would ask for. It reads the cloud once, however many flavors there are.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "placement headroom --by zone",
        "placement headroom --size db:VCPU=8,MEMORY_MB=32768 --by aggregate",
    )

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--flavor",
            metavar="<flavor>",
            action="append",
            default=[],
            help="Only this flavor, by name or ID; repeat for several (default: all).",
        )
        parser.add_argument(
            "--size",
            metavar="<name>:<resource_class>=<value>,...",
            action="append",
            default=[],
            help="Amounts to count in place of a flavor; repeat for several.",
        )
        parser.add_argument("--by", choices=["zone", "aggregate"], help="Count in each of these.")
        nova_options.add_boot_options(parser)
        nova_options.add_placement_only(parser)
        nova_options.add_filter_options(parser)
        selection.add_selection(parser, with_zone=False)
        what_ifs.add_what_ifs(parser)
        selection.add_snapshot(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.asking.reports import HeadroomOptions, count_headroom
        from osc_placement.asking.results import HeadroomRow

        options = HeadroomOptions(
            flavors=args.flavor,
            sizes=_sizes(args.size),
            by=args.by,
            boot=nova_options.boot_options(args),
            placement_only=args.placement_only,
        )
        source, scope = selection.open_scope(self, args, with_zone=False)
        self._counted = count_headroom(source, scope, options, self.warn)
        rows = self._counted.rows()
        if not self.is_drawn(args):
            for sentence in rows.unjudged:
                self.warn(sentence)
        columns, cells = table_of(HeadroomRow, rows)
        return columns, list(map(blank_in_a_table, cells))

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.caveats import draw_caveats
        from osc_placement.commands.output.reports import draw_headroom

        counted = self._counted
        draw_headroom(canvas, counted.rooms, Names.in_fleet(counted.fleet), args.by)
        draw_caveats(canvas, counted.caveats)


def _sizes(given: Sequence[str]) -> dict[str, dict[str, int]]:
    sizes: dict[str, dict[str, int]] = {}
    for value in given:
        name, _, pairs = value.rpartition(":")
        if not name or any(pair.count("=") != 1 for pair in pairs.split(",")):
            raise refusal("--size", value, "write it like db:VCPU=8,MEMORY_MB=32768")
        if name in sizes:
            raise refusal("--size", value, "another size has that name")
        sizes[name] = values.size("--size", value, pairs)
    return sizes


class ShowUsage(Drawn, Lister):
    """Show what each project uses, the one with the most memory first.

    With a selection, it counts what is held of those hosts, and what their servers hold of pools.
    That takes a request for each consumer there.
    """

    since = Since.CONSUMER_OWNER_IN_REPLY
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = ("placement usage --top 2",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--top", metavar="<count>", type=values.count, help="Only so many projects."
        )
        selection.add_selection(parser)
        what_ifs.add_what_ifs(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.asking.reports import project_usage, usage_rows
        from osc_placement.asking.results import UsageRow

        source, scope = selection.open_scope(self, args)
        self._projects = project_usage(source, scope)[: args.top]
        columns, cells = table_of(UsageRow, usage_rows(self._projects))
        return columns, list(map(blank_in_a_table, cells))

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.reports import draw_usage

        draw_usage(canvas, self._projects)
