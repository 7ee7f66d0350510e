"""The commands resource class list, show, create, set and delete."""

from osc_placement.api import Since
from osc_placement.commands.base import Args, Command, Lister, Parser, Record, ShowOne, Table
from osc_placement.commands.options import values

_COLUMNS = ("name",)
_NEW_NAME = "CUSTOM_, then capitals, digits and underscores."


class ListClasses(Lister):
    """List the resource classes that the service knows, standard and custom."""

    since = Since.RESOURCE_CLASSES
    examples = ("resource class list",)

    def take_action(self, args: Args) -> Table:
        return _COLUMNS, [(name,) for name in self.connect().resource_classes.list()]


class ShowClass(ShowOne):
    """Show a resource class's name if the service knows it, and fail if not."""

    since = Since.RESOURCE_CLASSES
    examples = ("resource class show VCPU",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help="Name of the class.")

    def take_action(self, args: Args) -> Record:
        api = self.connect()
        return _COLUMNS, (api.resource_classes.get(values.upper_case("<name>", args.name)),)


class CreateClass(Command):
    """Define a custom resource class, and fail if it exists."""

    since = Since.RESOURCE_CLASSES
    examples = ("resource class create CUSTOM_FPGA",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help=_NEW_NAME)

    def take_action(self, args: Args) -> None:
        self.connect().resource_classes.create(args.name)


class SetClass(Command):
    """Define a custom resource class, unless it exists."""

    since = Since.ENSURE_RESOURCE_CLASS
    examples = ("resource class set CUSTOM_FPGA",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help=_NEW_NAME)

    def take_action(self, args: Args) -> None:
        self.connect().resource_classes.ensure(args.name)


class DeleteClass(Command):
    """Delete a custom resource class that is in no provider's inventory."""

    since = Since.RESOURCE_CLASSES
    examples = ("resource class delete CUSTOM_BAREMETAL_OLD",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help="Name of the class.")

    def take_action(self, args: Args) -> None:
        self.connect().resource_classes.delete(values.upper_case("<name>", args.name))
