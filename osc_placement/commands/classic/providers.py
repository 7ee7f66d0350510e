"""The commands resource provider create, list, show, set and delete."""

from collections.abc import Sequence

from osc_placement.api import Client, Provider, Share, Since
from osc_placement.commands.base import (
    Args,
    Command,
    Lister,
    Parser,
    Record,
    ShowOne,
    Table,
    needs,
)
from osc_placement.commands.options import filters, names, selection, values
from osc_placement.commands.options.positionals import (
    DeferRequired,
    add_provider,
    demand,
    on_provider,
)
from osc_placement.commands.output.cells import Row
from osc_placement.sources.selection import matching

_COLUMNS = ("uuid", "name", "generation", "root_provider_uuid", "parent_provider_uuid")


def _columns(api: Client) -> Sequence[str]:
    return _COLUMNS if api.supports(Since.PROVIDER_TREES) else _COLUMNS[:3]


def _table(api: Client, providers: Sequence[Provider]) -> tuple[Sequence[str], list[Row]]:
    columns = _columns(api)
    width = len(columns)
    return columns, [
        (found.uuid, found.name, found.generation, found.root_uuid, found.parent_uuid)[:width]
        for found in providers
    ]


def _record(api: Client, provider: Provider) -> Record:
    columns, rows = _table(api, [provider])
    return columns, rows[0]


class CreateProvider(ShowOne):
    """Create a resource provider.

    It starts with no inventory, traits or aggregates.
    """

    examples = (
        "resource provider create cn9",
        "resource provider create cn1-nic --parent-provider cn1",
    )

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="<name>", help="A name that no other provider has.")
        parser.add_argument("--uuid", metavar="<uuid>", help="Its UUID (default: a random one).")
        parser.add_argument(
            "--parent-provider",
            metavar="<parent_provider>",
            help=f"Nest it under this provider, by name or UUID. {needs(Since.PROVIDER_TREES)}",
        )

    def take_action(self, args: Args) -> Record:
        api = self.connect()
        parent = None
        if args.parent_provider:
            api.require(Since.PROVIDER_TREES)
            parent = api.providers.resolve(args.parent_provider)
        self.check_columns(args, _columns(api))
        return _record(api, api.providers.create(args.name, uuid=args.uuid or None, parent=parent))


class ListProviders(Lister):
    """List resource providers.

    The filters judge each provider by itself, without its tree or its sharing providers.
    """

    only_reads = True
    examples = (
        "resource provider list",
        "resource provider list --resource VCPU=8 --forbidden COMPUTE_STATUS_DISABLED",
    )

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("--uuid", metavar="<uuid>", help="Only the provider with this UUID.")
        parser.add_argument("--name", metavar="<name>", help="Only the provider with this name.")
        filters.add_group_option(
            parser,
            "--resource",
            "<resource_class>=<value>",
            "Must have room for this amount, such as VCPU=4; repeat for several classes. "
            + needs(Since.PROVIDERS_BY_RESOURCES),
        )
        filters.add_provider_filters(parser, classic=True)
        selection.add_match(parser)

    def take_action(self, args: Args) -> Table:
        words = filters.words_of_group(args)
        needed = list(words.outline().filter_needs())
        api = self.connect(*(needed if words.not_member_of else ()))
        if words.aggregate_uuid:
            api.require(Since.PROVIDERS_BY_AGGREGATE)
        api.require(*needed)
        name = values.not_empty("--name", args.name)
        uuid = values.not_empty("--uuid", args.uuid)
        group = words.parse(
            values.filter_amounts,
            names.providers(self, api),
            names.aggregates(self),
            can_forbid=api.supports(Since.FORBIDDEN_TRAITS),
        )
        filters.warn_if_deprecated(self, args)
        names.warn_of_repeats(self, args)
        uuid, globs = uuid and api.providers.resolve(uuid), selection.patterns(args)
        return _table(api, matching(api.providers.list(group, name=name, uuid=uuid), globs))


class ShowProvider(ShowOne):
    """Show a resource provider."""

    only_reads = True
    examples = ("resource provider show cn1 --allocations",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)
        parser.add_argument(
            "--allocations", action="store_true", help="Also show what each consumer holds on it."
        )

    def take_action(self, args: Args) -> Record:
        api = self.connect()
        provider = on_provider(self, args.uuid, api.providers.get)
        columns, row = _record(api, provider)
        if not args.allocations:
            return columns, row
        shares = api.allocations.on_provider(provider.uuid).value
        cell = {consumer: _share_cell(api, share) for consumer, share in shares.items()}
        return (*columns, "allocations"), (*row, cell)


def _share_cell(api: Client, share: Share) -> dict[str, object]:
    cell: dict[str, object] = {"resources": share.resources}
    if api.supports(Since.CONSUMER_GENERATION):
        cell["consumer_generation"] = share.consumer_generation
    return cell


class SetProvider(ShowOne):
    """Rename a resource provider, or change its parent.

    --name may be left out when the parent changes. A provider that already has a parent is
    moved only with --reparent or --no-parent.
    """

    examples = (
        "resource provider set cn2 --name cn2.example.org",
        "resource provider set gpu1_gpu0 --parent-provider gpu1_numa1 --reparent",
    )

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser, action=DeferRequired)
        parser.add_argument("--name", metavar="<name>", required=True, help="Its new name.")
        parent = parser.add_mutually_exclusive_group()
        parent.add_argument(
            "--parent-provider",
            metavar="<parent_provider>",
            help=f"Nest it under this provider, by name or UUID. {needs(Since.PROVIDER_TREES)}",
        )
        parent.add_argument(
            "--no-parent",
            action="store_true",
            help=f"Make it the root of a tree of its own. {needs(Since.REPARENTING)}",
        )
        parser.add_argument(
            "--reparent",
            action="store_true",
            help=f"Let --parent-provider replace the present parent. {needs(Since.REPARENTING)}",
        )

    def take_action(self, args: Args) -> Record:
        moves = bool(args.parent_provider or args.no_parent)
        if args.reparent and not moves:
            self.usage_error("--reparent goes with --parent-provider")
        if not moves:
            demand(self, args, ["--name"])
        api = self.connect(*([Since.REPARENTING] if args.reparent or args.no_parent else []))
        if moves:
            api.require(Since.PROVIDER_TREES)
        name = values.not_empty("--name", args.name)
        parent = api.providers.resolve(args.parent_provider) if args.parent_provider else None
        self.check_columns(args, _columns(api))

        def update(uuid: str) -> Provider:
            from osc_placement.changes.nova import rename_warning

            if name and self.on_terminal and (warning := rename_warning(api, uuid, name)):
                self.warn_all([warning])
            new_name = name or api.providers.get(uuid).name
            if moves:
                return api.providers.set_parent(uuid, parent, name=new_name)
            return api.providers.rename(uuid, new_name)

        return _record(api, on_provider(self, args.uuid, update))


class DeleteProvider(Command):
    """Delete a resource provider, with its inventory, traits and aggregates.

    The service refuses while it holds allocations or has children.
    """

    examples = ("resource provider delete cn-new",)

    def add_arguments(self, parser: Parser) -> None:
        add_provider(parser)
        parser.add_argument(
            "--cascade",
            action="store_true",
            help=(
                "Delete its descendants first. Nothing is deleted if any of them holds "
                f"allocations. {needs(Since.PROVIDER_TREES)}"
            ),
        )

    def take_action(self, args: Args) -> None:
        api = self.connect(*([Since.PROVIDER_TREES] if args.cascade else []))

        def delete(uuid: str) -> None:
            if args.cascade:
                from osc_placement.changes.cascade import delete_with_descendants

                delete_with_descendants(api, self.runner(api), uuid)
            else:
                api.providers.delete(uuid)

        on_provider(self, args.uuid, delete, deletes=True)
