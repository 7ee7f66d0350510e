"""The commands resource provider usage show, and resource usage show."""

from osc_placement.api import Since
from osc_placement.api.allocations import UNTYPED
from osc_placement.commands.base import Args, Lister, Parser, Table, needs
from osc_placement.commands.options import names, values
from osc_placement.commands.options.positionals import add_provider, on_provider

_COLUMNS = ("resource_class", "usage")


class ShowProviderUsage(Lister):
    """Show how much of each class is in use on a provider."""

    only_reads = True
    examples = ("resource provider usage show cn1",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        return _COLUMNS, list(on_provider(self, args.uuid, api.usages.of_provider).value.items())


class ShowProjectUsage(Lister):
    """Show how much of each class a project's consumers hold, over all providers."""

    since = Since.PROJECT_USAGES
    only_reads = True
    examples = ("resource usage show web",)

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("project", metavar="<project-uuid>", help="Name or ID of the project.")
        parser.add_argument("--user-id", metavar="<user-uuid>", help="Only this user's consumers.")
        parser.add_argument(
            "--consumer-type",
            metavar="<consumer_type>",
            help=(
                f"Only consumers of this type, such as INSTANCE; '{UNTYPED}' for those without "
                f"one. {needs(Since.CONSUMER_TYPES)}"
            ),
        )

    def take_action(self, args: Args) -> Table:
        api = self.connect(*([] if args.consumer_type is None else [Since.CONSUMER_TYPES]))
        totals = api.usages.of_project(
            names.project(self, args.project, api.usages.of_project),
            user_id=values.not_empty("--user-id", args.user_id),
            consumer_type=values.not_empty("--consumer-type", args.consumer_type),
        )
        return _COLUMNS, list(totals.items())
