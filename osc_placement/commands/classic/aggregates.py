"""The commands resource provider aggregate list and set."""

from osc_placement.api import InvalidInput, Since
from osc_placement.commands.base import Args, Lister, Parser, Table
from osc_placement.commands.options import names
from osc_placement.commands.options.positionals import add_provider, on_provider

_COLUMNS = ("uuid",)
# The demo cloud's first rack.
EXAMPLE_AGGREGATE = "a6000000-0000-4000-8000-000000000001"


class ListAggregates(Lister):
    """List the aggregates that a provider is in."""

    since = Since.AGGREGATES
    only_reads = True
    examples = ("resource provider aggregate list cn1",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        members = on_provider(self, args.uuid, api.provider_aggregates.list)
        return _COLUMNS, [(uuid,) for uuid in members.value]


class SetAggregates(Lister):
    """Replace the set of aggregates that a provider is in.

    With no --aggregate, it leaves them all. To keep the others, use
    'resource provider aggregate add' or 'remove'.
    """

    since = Since.AGGREGATES
    examples = (
        f"resource provider aggregate set cn-new --generation 0 \\\n"
        f"    --aggregate {EXAMPLE_AGGREGATE}",
    )

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)
        parser.add_argument(
            "--aggregate",
            metavar="<aggregate_uuid>",
            action="append",
            default=[],
            help="Name or UUID of an aggregate; repeat for several. Any UUID makes a new one.",
        )
        parser.add_argument(
            "--generation",
            metavar="<generation>",
            type=int,
            help=(
                "The provider's generation as you last saw it; the write fails if it has moved. "
                f"Needs API {Since.AGGREGATE_GENERATION}, and is required from then on."
            ),
        )

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        if args.generation is not None:
            api.require(Since.AGGREGATE_GENERATION)
        elif api.supports(Since.AGGREGATE_GENERATION):
            raise InvalidInput("A generation must be specified.")
        self.check_columns(args, _COLUMNS)
        wanted = list(map(names.aggregates(self), args.aggregate))
        members = on_provider(
            self,
            args.uuid,
            lambda uuid: api.provider_aggregates.replace(uuid, wanted, args.generation),
        )
        return _COLUMNS, [(uuid,) for uuid in members.value]
