"""The commands ``placement capacity`` and ``resource provider tree``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import Since
from osc_placement.commands.base import Args, Drawn, Lister, Parser, Table
from osc_placement.commands.options import names, selection, values

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas


class Capacity(Drawn, Lister):
    """Show capacity, usage and room for each class of each provider.

    Capacity is (total - reserved) x allocation_ratio, rounded down. Full, wholly reserved and
    over-committed providers are listed too. With no selection, all providers are. In a total, a
    deployed bare-metal node counts as capacity, though Nova keeps it reserved.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "placement capacity --total",
        "placement capacity --match 'cn*' --resource-class MEMORY_MB --sort-column percent",
    )

    def add_arguments(self, parser: Parser) -> None:
        selection.add_selection(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)
        parser.add_argument(
            "--resource-class",
            metavar="<resource_class>",
            action="append",
            default=[],
            help="Only this class; repeat for several.",
        )
        parser.add_argument(
            "--total", action="store_true", help="One row for each class, summed over providers."
        )

    def take_action(self, args: Args) -> Table:
        from osc_placement.questions import capacity

        selection.check_selection(self, args, required=False)
        source = selection.open_source(self, args)
        classes = [values.upper_case("--resource-class", name) for name in args.resource_class]
        chosen = selection.parse_selection(self, source, args)
        lines, self._source = capacity.capacity(source, chosen, classes), source
        if not lines and capacity.is_on_children(source, chosen, classes):
            self.warn("Only children of the selected providers have that; add --with-children.")
        elif not lines and self.on_terminal:
            self.warn("No selected provider has such an inventory.")
        return ("name", "uuid", "resource_class", "capacity", "used", "free", "percent"), [
            (
                line.provider and line.provider.name,
                line.provider and line.provider.uuid,
                line.resource_class,
                line.capacity,
                line.used,
                line.free,
                line.percent,
            )
            for line in (capacity.totals(source, lines) if args.total else lines)
        ]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and self.app.stdout.isatty()

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.naming import Names
        from osc_placement.commands.output.usage import draw_capacity

        if data:
            name_of = Names(self.context, self._source.topology).of
            rows = [(row[1] and name_of(row[1]), *row[1:]) for row in data]
            draw_capacity(canvas, self.sorted_rows(args, columns, rows))


class Tree(Drawn, Lister):
    """Draw provider trees, with usage, traits and the sharing providers that they draw on.

    Other formats give one row for each provider, parents first.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = ("resource provider tree", "resource provider tree gpu1")

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "provider",
            metavar="<provider>",
            nargs="?",
            help="Only the tree that this provider is in, by name or UUID.",
        )
        selection.add_match(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)
        selection.add_parallel(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.questions.capacity import branches

        self._source = source = selection.open_source(self, args)
        named = args.provider
        named = named if named is None else names.provider_in(self, source.topology, named).uuid
        self._trees = branches(source, named, selection.patterns(args))
        if self.is_drawn(args):
            shown = {uuid for root in self._trees for uuid in source.topology.trees[root]}
            source.read_links(source.topology.pools & shown, self._trees)
        return ("name", "uuid", "parent", "depth", "resources", "traits"), [
            (
                branch.provider.name,
                branch.provider.uuid,
                branch.provider.parent_uuid,
                branch.depth,
                {
                    name: {"capacity": usage.capacity, "used": usage.used}
                    for name, usage in sorted(branch.summary.resources.items())
                },
                sorted(branch.summary.traits),
            )
            for tree in self._trees.values()
            for branch in tree
        ]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.naming import Names
        from osc_placement.commands.output.usage import draw_trees

        draw_trees(canvas, self._trees, self._source, Names(self.context, self._source.topology))
