"""The commands trait list, show, create and delete, and those for a provider's traits."""

from osc_placement.api import Since
from osc_placement.commands.base import Args, Command, Lister, Parser, Record, ShowOne, Table
from osc_placement.commands.options import values
from osc_placement.commands.options.positionals import add_provider, on_provider

_COLUMNS = ("name",)


class ListTraits(Lister):
    """List the traits that the service knows, standard and custom."""

    since = Since.TRAITS
    only_reads = True
    examples = ("trait list --name startswith:CUSTOM_",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--name", metavar="<name>", help="A filter on names: 'startswith:PREFIX' or 'in:A,B'."
        )
        parser.add_argument(
            "--associated", action="store_true", help="Only traits that some provider has."
        )

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        name = values.not_empty("--name", args.name)
        found = api.traits.list(name=name, associated=args.associated or None)
        return _COLUMNS, [(trait,) for trait in found]


class ShowTrait(ShowOne):
    """Show a trait's name if the service knows it, and fail if not."""

    since = Since.TRAITS
    only_reads = True
    examples = ("trait show HW_CPU_X86_AVX2",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help="Name of the trait.")

    def take_action(self, args: Args) -> Record:
        self.connect().traits.check(values.upper_case("<name>", args.name))
        return _COLUMNS, (args.name,)


class CreateTrait(Command):
    """Define a custom trait.

    It is no error if the trait exists.
    """

    since = Since.TRAITS
    examples = ("trait create CUSTOM_SILVER",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "name", metavar="<name>", help="CUSTOM_, then capitals, digits and underscores."
        )

    def take_action(self, args: Args) -> None:
        self.connect().traits.ensure(args.name)


class DeleteTrait(Command):
    """Delete a custom trait that no provider has."""

    since = Since.TRAITS
    examples = ("trait delete CUSTOM_RETIRED",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help="Name of the trait.")

    def take_action(self, args: Args) -> None:
        self.connect().traits.delete(values.upper_case("<name>", args.name))


class ListProviderTraits(Lister):
    """List a provider's traits."""

    since = Since.TRAITS
    only_reads = True
    examples = ("resource provider trait list cn1",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        traits = on_provider(self, args.uuid, api.provider_traits.list)
        return _COLUMNS, [(trait,) for trait in traits.value]


class SetProviderTraits(Lister):
    """Replace all of a provider's traits.

    With no --trait, it is left with none. To keep the others, use 'resource provider trait add'
    or 'remove'.
    """

    since = Since.TRAITS
    examples = ("resource provider trait set cn-new --trait COMPUTE_NODE --trait CUSTOM_GOLD",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)
        parser.add_argument(
            "--trait",
            metavar="<trait>",
            action="append",
            default=[],
            help="A trait that the service knows; repeat for several.",
        )

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        wanted = [values.upper_case("--trait", name) for name in args.trait]
        provider = on_provider(self, args.uuid, api.providers.get)
        self.check_columns(args, _COLUMNS)
        traits = api.provider_traits.replace(provider.uuid, wanted, provider.generation)
        return _COLUMNS, [(trait,) for trait in traits.value]


class DeleteProviderTraits(Command):
    """Take every trait off a provider.

    The traits stay defined.
    """

    since = Since.TRAITS
    examples = ("resource provider trait delete cn-new",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)

    def take_action(self, args: Args) -> None:
        api = self.connect()
        on_provider(self, args.uuid, api.provider_traits.clear, deletes=True)
