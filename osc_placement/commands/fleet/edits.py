"""The commands that add and remove traits and aggregates, and ``inventory update``."""

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput, Inventory, Since
from osc_placement.api.models import MAX_INT
from osc_placement.commands.base import Args, Command, Parser, Table
from osc_placement.commands.fleet.plans import (
    PlanCommand,
    add_dry_run,
    add_undo_file,
    check_undo_file,
)
from osc_placement.commands.options import names, values
from osc_placement.commands.options.selection import add_selection, check_selection, parse_selection
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.changes.edits import EditPlanner
    from osc_placement.changes.plan import Plan
    from osc_placement.commands.output.canvas import Canvas

Planning = Callable[["EditPlanner"], "Plan"]

# Two of the demo cloud's aggregates.
_RACK_1 = "a6000000-0000-4000-8000-000000000001"
_RACK_2 = "a6000000-0000-4000-8000-000000000002"


class _Edit(PlanCommand):
    """One edit of many providers."""

    uses_newest = True

    def add_arguments(self, parser: Parser) -> None:
        self.add_edit_arguments(parser)
        add_dry_run(parser)
        add_undo_file(parser)
        add_selection(parser)
        names.add_context(parser)

    @abc.abstractmethod
    def add_edit_arguments(self, parser: Parser) -> None:
        """Add the options that say what changes."""

    @abc.abstractmethod
    def planning(self, args: Args) -> Planning:
        """Check those options, and return how to plan with them."""

    def take_action(self, args: Args) -> Table:
        from osc_placement.changes.edits import EditPlanner
        from osc_placement.commands.output.changes import EDIT_COLUMNS, edit_row

        check_selection(self, args, required=True)
        self.check_columns(args, EDIT_COLUMNS)
        check_undo_file(args)
        source = self.live_source(self.connect(), args.parallel)
        planning = self.planning(args)
        providers = source.select(parse_selection(self, source, args))
        if not providers:
            raise InvalidInput("No resource provider matches the selection.")
        reports = self.carry_out(args, source, planning(EditPlanner(source, providers)))
        return EDIT_COLUMNS, [edit_row(report) for report in reports if report.task.uuid]

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.changes import draw_edits

        draw_edits(canvas, data)


def _add_repeated(parser: Parser, option: str, metavar: str, text: str) -> None:
    parser.add_argument(
        option, metavar=metavar, action="append", required=True, help=f"{text}; repeat for several."
    )


def _traits(args: Args) -> frozenset[str]:
    return frozenset(name for value in args.trait for name in values.trait_names("--trait", value))


def _aggregates(command: Command, args: Args) -> frozenset[str]:
    """A UUID stays as it was typed: to the service, another spelling is another aggregate."""
    typed = (text.strip() for value in args.aggregate for text in value.split(","))
    given = list(map(names.aggregates(command), typed))
    for uuid in given:
        values.uuid("--aggregate", uuid)
    return frozenset(given)


def _refuse_out_of_range(value: str) -> None:
    """A value that no provider could take gets one line, rather than a row for each."""
    (fields,) = values.inventory_fields([value]).values()
    if fields.get("allocation_ratio", 0) < 0:
        raise refusal("--resource", value, "a ratio cannot be negative")
    roomiest: dict[str, Any] = {"total": MAX_INT, **fields}
    if fault := Inventory(**roomiest).fault():
        raise refusal("--resource", value, fault)


class AddTraits(_Edit):
    """Add traits to providers, keeping every other trait.

    A write that meets another writer's is redone on the new state, so nothing is lost.
    """

    since = Since.TRAITS
    examples = (
        "resource provider trait add cn2 cn3 --trait CUSTOM_GOLD",
        "resource provider trait add --match 'cn*' --trait CUSTOM_PATCHED --create --dry-run",
    )

    def add_edit_arguments(self, parser: Parser) -> None:
        _add_repeated(parser, "--trait", "<trait>", "The trait to add")
        parser.add_argument(
            "--create", action="store_true", help="Define a CUSTOM_ trait that is still missing."
        )

    def planning(self, args: Args) -> Planning:
        traits = _traits(args)
        return lambda planner: planner.add_traits(traits, create=args.create)


class RemoveTraits(_Edit):
    """Take traits away from providers, keeping every other trait.

    The traits themselves stay defined; 'trait delete' removes one for good.
    """

    since = Since.TRAITS
    examples = ("resource provider trait remove --all --trait CUSTOM_GOLD",)

    def add_edit_arguments(self, parser: Parser) -> None:
        _add_repeated(parser, "--trait", "<trait>", "The trait to take away")

    def planning(self, args: Args) -> Planning:
        traits = _traits(args)
        return lambda planner: planner.remove_traits(traits)


class AddAggregates(_Edit):
    """Put providers into aggregates, keeping them in every other one.

    An aggregate exists as soon as it has a member. Nova's host aggregates are not touched.
    """

    since = Since.AGGREGATE_GENERATION
    examples = (f"resource provider aggregate add cn-new --aggregate {_RACK_1}",)

    def add_edit_arguments(self, parser: Parser) -> None:
        _add_repeated(parser, "--aggregate", "<aggregate>", "Name or UUID of the aggregate to join")

    def planning(self, args: Args) -> Planning:
        aggregates = _aggregates(self, args)
        return lambda planner: planner.add_aggregates(aggregates)


class RemoveAggregates(_Edit):
    """Take providers out of aggregates, keeping them in every other one.

    Nova's host aggregates are not touched.
    """

    since = Since.AGGREGATE_GENERATION
    examples = (f"resource provider aggregate remove cn5 --aggregate {_RACK_2}",)

    def add_edit_arguments(self, parser: Parser) -> None:
        _add_repeated(
            parser, "--aggregate", "<aggregate>", "Name or UUID of the aggregate to leave"
        )

    def planning(self, args: Args) -> Planning:
        aggregates = _aggregates(self, args)
        return lambda planner: planner.remove_aggregates(aggregates)


class UpdateInventory(_Edit):
    """Change some inventory fields on providers, keeping all other fields and classes.

    A provider that lacks the class is skipped, unless its total is given. One whose usage
    would be pushed over its capacity fails, and the others go ahead: try --dry-run first.
    """

    examples = (
        f"resource provider inventory update --member-of {_RACK_1} \\\n"
        "    --resource VCPU:allocation_ratio=8",
        "resource provider inventory update gpu1 --with-children --resource VGPU:max_unit=2",
    )

    def add_edit_arguments(self, parser: Parser) -> None:
        _add_repeated(
            parser,
            "--resource",
            "<resource_class>:<field>=<value>",
            "A class's total, reserved, allocation_ratio, min_unit, max_unit or step_size",
        )
        parser.add_argument(
            "--force",
            action="store_true",
            help="Go ahead where usage ends up above capacity, "
            "or where this frees a one-time-use device that is in use.",
        )

    def planning(self, args: Args) -> Planning:
        given = values.inventory_fields(args.resource)
        for value in args.resource:
            _refuse_out_of_range(value)
        return lambda planner: planner.update_inventories(given, force=args.force)
