"""The commands ``placement headroom`` and ``placement usage``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput, Since
from osc_placement.commands.base import Args, Command, Drawn, Lister, Parser, Table
from osc_placement.commands.options import names, nova_options, selection, values, what_ifs
from osc_placement.commands.output.cells import Shown, blank_in_a_table
from osc_placement.model.failures import if_available
from osc_placement.model.naming import Names
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.commands.output.canvas import Canvas
    from osc_placement.model.records import Flavor
    from osc_placement.reports.headroom import FlavorRoom
    from osc_placement.reports.projects import ProjectUsage
    from osc_placement.sources.memory import MemorySource
    from osc_placement.sources.source import Source


def usable_flavors(command: Command) -> list["Flavor"]:
    """Every flavor that can be asked for, the smallest first. No two have the same name."""
    import dataclasses
    from collections import Counter

    from osc_placement.model.records import UnusableFlavor
    from osc_placement.scheduler.flavor_request import translate

    listed, found = command.context.flavors or (), []
    twins = Counter(flavor.name for flavor in listed)
    for flavor in sorted(
        listed, key=lambda f: (f.name.partition(".")[0], f.ram_mb, f.vcpus, f.name)
    ):
        try:
            translate(flavor)
        except UnusableFlavor as fault:
            command.warn(f"Left out: {fault}")
            continue
        name = f"{flavor.name} ({flavor.id})" if twins[flavor.name] > 1 else flavor.name
        found.append(dataclasses.replace(flavor, name=name))
    return found


def project_usage(
    command: Command, source: "Source", whole: "MemorySource | None"
) -> list["ProjectUsage"]:
    from osc_placement.reports.projects import largest_first
    from osc_placement.sources.projects import read_project_usage
    from osc_placement.sources.whole import read_consumers

    known = if_available(lambda: command.context.projects) or {}
    consumers = whole.cloud.consumers if whole else read_consumers(source)
    return largest_first(read_project_usage(source, consumers, known), known)


def warn_if_no_zones(command: Command) -> None:
    for part in ("aggregates", "hypervisors"):
        if getattr(command.context, part) is None:
            command.warn(f"Zones are not known: {command.context.why_unread(part)}.")
            return


class Headroom(Drawn, Lister):
    """Count how many more of each flavor fit, in the cloud or in each zone or aggregate.

    Each number is that of 'placement fit', and holds if nothing else is added. Hosts that are
    disabled or down take none. It reads the cloud once, however many flavors there are.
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
        what_ifs.add_what_ifs(parser)
        selection.add_snapshot(parser)
        selection.add_parallel(parser)

    def take_action(self, args: Args) -> Table:
        from osc_placement.model.inventories import refuse_unknown_classes
        from osc_placement.reports import headroom
        from osc_placement.scheduler.order import Caveats
        from osc_placement.scheduler.scheduler import Scheduler

        for option in ("image", "project", "zone"):
            values.not_empty(f"--{option}", getattr(args, option))
        sizes = _sizes(args.size)
        source = selection.open_source(self, args)
        flavors = [nova_options.read_flavor(self, name) for name in dict.fromkeys(args.flavor)]
        if not (flavors or sizes or (flavors := usable_flavors(self))):
            why = (
                "Nova lists none"
                if self.context.flavors is not None
                else self.context.why_unread("flavors")
            )
            raise InvalidInput(f"There is no flavor to count: {why}. Give amounts with --size.")
        classes = [name for some in sizes.values() for name in some]
        refuse_unknown_classes(classes, source.list_classes() if classes else None)
        orders = nova_options.boot_orders(self, args, flavors)
        asks_nova = bool(flavors or args.by or args.zone) or not args.placement_only
        whole = what_ifs.suppose(
            self, args, source, every_aggregate=args.by == "aggregate", asks_nova=asks_nova
        )
        whole = what_ifs.without(what_ifs.excluded(args, source), whole)
        if args.by == "zone":
            warn_if_no_zones(self)
        scheduler = Scheduler(whole)
        self._rooms: list[FlavorRoom] = [
            *headroom.of_orders(whole, scheduler, orders, args.by, not args.placement_only),
            *headroom.of_sizes(whole, sizes, args.by, args.zone),
        ]
        self._caveats = Caveats.joined(room.caveats for room in self._rooms)
        self._names = Names(whole.context, whole.topology, whole.context.aggregates or ())
        for sentence in () if self.is_drawn(args) else self._caveats.unjudged:
            self.warn(str(sentence))
        return ("flavor", "name", "uuid", "fits", "exact", "limited_by"), [
            (
                room.flavor,
                *blank_in_a_table(room.group[:2]),
                room.fits,
                room.exact,
                Shown.words(room.limited_by),
            )
            for room in self._rooms
        ]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.answers import draw_caveats
        from osc_placement.commands.output.reports import draw_headroom

        draw_headroom(canvas, self._rooms, self._names, args.by)
        draw_caveats(canvas, self._caveats)


def _sizes(given: Sequence[str]) -> dict[str, dict[str, int]]:
    sizes: dict[str, dict[str, int]] = {}
    for value in given:
        name, _, pairs = value.rpartition(":")
        if not name or any(pair.count("=") != 1 for pair in pairs.split(",")):
            raise refusal("--size", value, "write it like db:VCPU=8,MEMORY_MB=32768")
        if name in sizes:
            raise refusal("--size", value, "another size has that name")
        sizes[name] = {}
        for key, text in (pair.strip().split("=") for pair in pairs.split(",")):
            if (amount := values.whole_number("--size", value, text)) < 1:
                raise refusal("--size", value, "an amount must be at least 1")
            key = values.upper_case("--size", value, key)
            values.put_once(sizes[name], key, amount, "--size", value)
    return sizes


class ShowUsage(Drawn, Lister):
    """Show what each project uses, the one with the most memory first."""

    since = Since.CONSUMER_OWNER_IN_REPLY
    uses_newest = True
    auth_required = False
    only_reads = True
    examples = ("placement usage --top 2",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--top", metavar="<count>", type=values.count, help="Only so many projects."
        )
        selection.add_snapshot(parser)
        names.add_context(parser)
        selection.add_parallel(parser)

    def take_action(self, args: Args) -> Table:
        self._projects = project_usage(self, selection.open_source(self, args), None)[: args.top]
        return ("project_id", "project", "resource_class", "used"), [
            blank_in_a_table((project.id, project.name, name, used))
            for project in self._projects
            for name, used in sorted(project.used.items())
        ]

    def is_drawn(self, args: Args) -> bool:
        return super().is_drawn(args) and not args.sort_columns

    def draw(self, canvas: "Canvas", args: Args, columns: Sequence[str], data: Any) -> None:
        from osc_placement.commands.output.reports import draw_usage

        draw_usage(canvas, self._projects)
