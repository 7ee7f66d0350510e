"""The commands ``placement capacity`` and ``resource provider tree``."""

import glob
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput, Since
from osc_placement.commands.base import EXIT_FOUND, Args, Drawn, Lister, Parser, Table
from osc_placement.commands.options import names, nova_options, selection, values, what_ifs
from osc_placement.commands.output.cells import blank_in_a_table
from osc_placement.model.phrases import first_few

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.questions.capacity import ClassUsage
    from osc_placement.sources.selection import Selection

_COLUMNS = ("name", "uuid", "resource_class", "capacity", "used", "free", "percent")
_APART = ("offline", "stranded")
_MOST_NAMES = 3
_NO_LAYOUTS = "--numa needs --nova-db, or a snapshot that was taken with it."
_NOTHING = "No selected provider has such an inventory."


class Capacity(Drawn, Lister):
    """Show capacity, usage and room for each class of each provider.

    Capacity is (total - reserved) x allocation_ratio, rounded down. Full, wholly reserved and
    over-committed providers are listed too. With no selection, all providers are. In a total, a
    deployed bare-metal node counts as capacity, though Nova keeps it reserved.

    --by sums whole hosts, and adds 'offline', the room on hosts that are disabled or down, and
    'stranded', the room on hosts where no flavor fits. 'free' includes both.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "placement capacity --total",
        "placement capacity --by zone --shared-disk rack2",
        "placement capacity --match 'cn*' --resource-class MEMORY_MB --sort-column percent",
    )

    def add_arguments(self, parser: Parser) -> None:
        selection.add_selection(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)
        nova_options.add_nova_db(parser)
        parser.add_argument(
            "--resource-class",
            metavar="<resource_class>",
            action="append",
            default=[],
            help="Only this class; repeat for several.",
        )
        sums = parser.add_mutually_exclusive_group()
        sums.add_argument(
            "--total", action="store_true", help="One row for each class, summed over providers."
        )
        sums.add_argument(
            "--by", choices=["host", "zone", "aggregate"], help="Sum for each of these."
        )
        parser.add_argument(
            "--top", metavar="<count>", type=values.count, help="Only so many rows, the fullest."
        )
        parser.add_argument(
            "--fail-above",
            metavar="<percent>",
            type=values.percentage,
            help="Exit with 3 if any row is fuller than this.",
        )
        what_ifs.add_what_ifs(parser)

    @property
    def reads_layouts(self) -> bool:
        """For the stranded room."""
        return bool(self.parsed_args.by)

    def take_action(self, args: Args) -> Table:
        selection.check_selection(self, args, required=False)
        self._source = source = selection.open_source(self, args)
        classes = [values.upper_case("--resource-class", name) for name in args.resource_class]
        chosen = selection.parse_selection(self, source, args)
        rows = (self._sums if args.by else self._providers)(args, chosen, classes)
        if args.fail_above is not None:
            self._check_limit(rows, args.fail_above)
        elif args.by and not rows:
            self.warn(_NOTHING)
        if args.top:
            rows = sorted(rows, key=_fullest_first)[: args.top]
        if args.formatter == "table" and not self.is_drawn(args):
            rows = list(map(blank_in_a_table, rows))
        return (*_COLUMNS, *_APART) if args.by else _COLUMNS, rows

    def _check_limit(self, rows: list[tuple[Any, ...]], limit: float) -> None:
        if not rows:
            raise InvalidInput("--fail-above has nothing to check: no such inventory is selected.")
        over = [r for r in sorted(rows, key=_fullest_first) if r[3] and 100 * r[4] > limit * r[3]]
        if over:
            self.exit_code = EXIT_FOUND
            named = [" of ".join(filter(None, [row[2], row[0]])) for row in over]
            self.warn(f"Above {limit:g}%: {first_few(named, _MOST_NAMES)}.")

    def _providers(
        self, args: Args, chosen: "Selection", classes: list[str]
    ) -> list[tuple[Any, ...]]:
        from osc_placement.asking.capacity import supposed_providers
        from osc_placement.questions import capacity

        source, chosen = supposed_providers(self._source, chosen, what_ifs.parse(args))
        self._source = source
        lines = capacity.capacity(source, chosen, classes)
        if not lines and capacity.is_on_children(source, chosen, classes):
            self.warn("Only children of the selected providers have that; add --with-children.")
        elif not lines and self.on_terminal and args.fail_above is None:
            self.warn(_NOTHING)
        if args.total:
            lines = capacity.totals(source, lines)
        elif self._shows_hosts(args):
            lines = capacity.with_units_in_use(source, lines)
        return list(map(_row, lines))

    def _sums(self, args: Args, chosen: "Selection", classes: list[str]) -> list[tuple[Any, ...]]:
        from osc_placement.asking.capacity import sums_by

        self._source, lines = sums_by(
            self._source, chosen, what_ifs.parse(args), self.warn, by=args.by, classes=classes
        )
        return [tuple(getattr(line, key) for key in (*_COLUMNS, *_APART)) for line in lines]

    def is_drawn(self, args: Args) -> bool:
        # Scripts may read the piped table of providers.
        return super().is_drawn(args) and bool(args.by or self.app.stdout.isatty())

    def _shows_hosts(self, args: Args) -> bool:
        is_summed = args.total or args.by not in (None, "host")
        return self.is_drawn(args) and not (is_summed or args.sort_columns or args.top)

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.capacity import Line, draw_groups, draw_hosts, draw_rows
        from osc_placement.model.naming import Names

        topology = self._source.topology
        named = Names(self.context, topology)
        lines = [
            Line._make([*row, None, None][:9]) for row in self.sorted_rows(args, columns, data)
        ]
        if lines and self._shows_hosts(args):
            draw_hosts(canvas, lines, topology, named)
        elif lines:
            lines = [
                s._replace(name=named.short(s.uuid)) if s.uuid and s.uuid in topology else s
                for s in lines
            ]
            draw = draw_rows if args.sort_columns or args.top else draw_groups
            draw(canvas, lines, "" if args.total else args.by or "provider")


def _fullest_first(row: tuple[Any, ...]) -> tuple[object, ...]:
    """Among equals a host goes before a bare-metal node, which is full whenever it is in use."""
    from osc_placement.model.units import reading_order

    resource_class, capacity, used = row[2:5]
    return -used / capacity if capacity else 1, reading_order(resource_class)


def _row(line: "ClassUsage") -> tuple[Any, ...]:
    return tuple(getattr(line, key) for key in _COLUMNS)


class Tree(Drawn, Lister):
    """Draw provider trees, with usage, traits and the sharing providers that they draw on.

    Other formats give one row for each provider, parents first.
    """

    since = Since.NESTED_CANDIDATES
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = (
        "resource provider tree",
        "resource provider tree gpu1",
        "resource provider tree --numa nfv1",
    )

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "provider",
            metavar="<provider>",
            nargs="?",
            help="Only the tree that this provider is in, by name or UUID.",
        )
        parser.add_argument(
            "--numa",
            action="store_true",
            help="Also show each host's NUMA cells, with their free CPUs, pages and PCI devices.",
        )
        nova_options.add_nova_db(parser)
        selection.add_match(parser)
        what_ifs.add_what_ifs(parser)
        selection.add_snapshot(parser)
        names.add_context(parser)
        selection.add_parallel(parser)

    @property
    def reads_layouts(self) -> bool:
        return bool(self.parsed_args.numa)

    def take_action(self, args: Args) -> Table:
        from osc_placement.questions.capacity import branches

        if args.nova_db and not args.numa:
            self.usage_error("--nova-db needs --numa")
        source = selection.open_source(self, args)
        if args.numa and source.context.layouts is None:
            raise InvalidInput(_NO_LAYOUTS)
        if supposed := what_ifs.parse(args):
            from osc_placement.asking.capacity import supposed_providers
            from osc_placement.sources.selection import Selection

            asked = () if args.provider is None else (glob.escape(args.provider),)
            chosen = Selection(patterns=asked)
            source, _ = supposed_providers(source, chosen, supposed, asks_nova=args.numa)
        self._source = source
        named = args.provider
        named = named if named is None else names.provider_in(self, source.topology, named).uuid
        self._trees = branches(source, named, selection.patterns(args))
        if self.is_drawn(args):
            shown = {uuid for root in self._trees for uuid in source.topology.trees[root]}
            source.read_links(source.topology.pools & shown, self._trees)
        columns = ("name", "uuid", "parent", "depth", "resources", "traits")
        rows: list[tuple[Any, ...]] = [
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
        if not args.numa:
            return columns, rows
        from osc_placement.commands.output.layouts import as_data

        layouts = source.context.layouts or {}
        return (*columns, "numa"), [(*row, as_data(layouts.get(row[1]))) for row in rows]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.trees import draw_trees
        from osc_placement.model.naming import Names

        named = Names(self.context, self._source.topology)
        draw_trees(canvas, self._trees, self._source, named, with_layouts=args.numa)
