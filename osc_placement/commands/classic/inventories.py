"""The commands resource provider inventory list, show, class set and delete."""

from collections.abc import Mapping

from osc_placement.api import Client, Inventory, PlacementError, Since
from osc_placement.commands.base import Args, Command, Lister, Parser, Record, ShowOne, Table
from osc_placement.commands.options import values
from osc_placement.commands.options.positionals import (
    DeferRequired,
    add_provider,
    demand,
    on_provider,
)
from osc_placement.commands.options.values import INVENTORY_FIELDS
from osc_placement.model.inventories import over_capacity


def inventory_cells(inventory: Inventory) -> list[object]:
    return [getattr(inventory, name) for name in INVENTORY_FIELDS]


def warnings_after_write(api: Client, uuid: str, inventories: Mapping[str, Inventory]) -> list[str]:
    """The write has been made, so a failure to check it is only a warning too."""
    try:
        return over_capacity(inventories, api.usages.of_provider(uuid).value)
    except PlacementError as error:
        return [f"usage could not be compared with the new capacity: {error}"]


class ListInventory(Lister):
    """List a provider's inventory, with the amount in use of each class.

    The capacity of a class is (total - reserved) x allocation_ratio, rounded down.
    """

    only_reads = True
    examples = ("resource provider inventory list cn1",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        inventories, used = on_provider(
            self,
            args.uuid,
            lambda uuid: (api.inventories.list(uuid).value, api.usages.of_provider(uuid).value),
        )
        return ("resource_class", *INVENTORY_FIELDS, "used"), [
            (name, *inventory_cells(inventory), used.get(name, 0))
            for name, inventory in inventories.items()
        ]


class ShowInventory(ShowOne):
    """Show one class of a provider's inventory, with the amount in use."""

    only_reads = True
    examples = ("resource provider inventory show cn1 VCPU",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)
        parser.add_argument(
            "resource_class", metavar="<resource_class>", help="The class, such as VCPU."
        )

    def take_action(self, args: Args) -> Record:
        api = self.connect()
        name = values.upper_case("<resource_class>", args.resource_class)
        inventory, used = on_provider(
            self,
            args.uuid,
            lambda uuid: (api.inventories.get(uuid, name), api.usages.of_provider(uuid).value),
        )
        return (*INVENTORY_FIELDS, "used"), (*inventory_cells(inventory), used.get(name, 0))


class SetClassInventory(ShowOne):
    """Replace one class that is already in a provider's inventory.

    Fields that are left out return to their defaults. To keep them, or to add a class, use
    'resource provider inventory set --amend'.
    """

    examples = ("resource provider inventory class set cn1 VCPU --total 32 --allocation_ratio 4",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)
        parser.add_argument("resource_class", metavar="<class>", help="The class, such as VCPU.")
        texts = {
            "allocation_ratio": "How far the class may be overcommitted (default: 1.0).",
            "min_unit": "The least that one allocation may take (default: 1).",
            "max_unit": "The most that one allocation may take (default: no limit).",
            "reserved": "The part of the total that is kept back (default: 0).",
            "step_size": "Allocations must be multiples of this (default: 1).",
            "total": "The amount that the provider has.",
        }
        for name in INVENTORY_FIELDS:
            parser.add_argument(
                f"--{name}",
                metavar=f"<{name}>",
                type=float if name == "allocation_ratio" else int,
                required=name == "total",
                help=texts[name],
            )

    def take_action(self, args: Args) -> Record:
        api = self.connect()
        name = values.upper_case("<class>", args.resource_class)
        fields = {key: vars(args)[key] for key in INVENTORY_FIELDS if vars(args)[key] is not None}
        if args.allocation_ratio is not None:
            values.ratio("--allocation_ratio", str(args.allocation_ratio))
        provider = on_provider(self, args.uuid, api.providers.get)
        self.check_columns(args, INVENTORY_FIELDS)
        inventory = api.inventories.update(provider.uuid, name, fields, provider.generation)
        if self.on_terminal:
            warnings = warnings_after_write(api, provider.uuid, {name: inventory})
            self.warn_all(f"on {provider.name}, {warning}" for warning in warnings)
        return INVENTORY_FIELDS, inventory_cells(inventory)


class DeleteInventory(Command):
    """Remove one class from a provider's inventory, or all of them.

    The service refuses to remove a class that is in use.
    """

    examples = ("resource provider inventory delete gpu1_gpu1 --resource-class VGPU",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser, action=DeferRequired)
        parser.add_argument(
            "--resource-class",
            metavar="<resource_class>",
            required=self.expected_version() < Since.DELETE_ALL_INVENTORIES,
            help=(
                "The class to remove. Leaving it out removes every class, and needs API "
                f"{Since.DELETE_ALL_INVENTORIES}."
            ),
        )

    def take_action(self, args: Args) -> None:
        api = self.connect()
        if not api.supports(Since.DELETE_ALL_INVENTORIES):
            demand(self, args, ["--resource-class"])
        if args.resource_class is None:
            on_provider(self, args.uuid, api.inventories.clear, deletes=True)
        else:
            name = values.upper_case("--resource-class", args.resource_class)
            on_provider(
                self, args.uuid, lambda uuid: api.inventories.delete(uuid, name), deletes=True
            )
