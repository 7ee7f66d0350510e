"""The commands resource provider allocation set, unset, show and delete."""

import dataclasses
import functools
from collections.abc import Collection, Sequence
from typing import Any

from osc_placement.api import Client, Consumer, InvalidInput, Since, Version
from osc_placement.api.allocations import UNTYPED
from osc_placement.api.errors import Gone
from osc_placement.api.identifiers import as_uuid, canonical, spellings
from osc_placement.commands.base import Args, Command, Lister, Parser, Table
from osc_placement.commands.options import values
from osc_placement.commands.options.positionals import DeferRequired, demand
from osc_placement.model import lookup
from osc_placement.sources.selection import find_provider

_OWNER_OPTIONS = {
    "--project-id": (Since.CONSUMER_OWNER, "The project that the consumer belongs to."),
    "--user-id": (Since.CONSUMER_OWNER, "The user that the consumer belongs to."),
    "--consumer-type": (Since.CONSUMER_TYPES, "The kind of consumer, such as INSTANCE."),
}
# The demo cloud's first server.
EXAMPLE_CONSUMER = "5e000000-0000-4000-8000-000000000001"


def allocation_table(api: Client, consumer: Consumer) -> Table:
    owner: dict[str, object] = {}
    if api.supports(Since.CONSUMER_OWNER_IN_REPLY):
        owner |= {"project_id": consumer.project_id, "user_id": consumer.user_id}
    if api.supports(Since.CONSUMER_TYPES):
        owner["consumer_type"] = consumer.consumer_type or UNTYPED
    return ("resource_provider", "generation", "resources", *owner), [
        (uuid, consumer.provider_generations.get(uuid), dict(amounts), *owner.values())
        for uuid, amounts in consumer.allocations.items()
    ]


def allocation_columns(api: Client) -> Sequence[str]:
    return allocation_table(api, Consumer("", {}))[0]


def _add_consumer(parser: Parser, metavar: str = "<uuid>", **options: Any) -> None:
    text = "UUID of the consumer, such as a server's."
    parser.add_argument("uuid", metavar=metavar, help=text, **options)


def _required_at(version: Version) -> list[str]:
    return [option for option, (since, _) in _OWNER_OPTIONS.items() if version >= since]


class SetAllocations(Lister):
    """Replace all that a consumer holds.

    Whatever it holds on providers that are not named is given up. To give up only a part, use
    'resource provider allocation unset'.
    """

    examples = (
        f"resource provider allocation set {EXAMPLE_CONSUMER} \\\n"
        "    --allocation rp=cn1,VCPU=2,MEMORY_MB=2048 --project-id web --user-id deploy",
    )

    def add_arguments(self, parser: Parser) -> None:
        _add_consumer(parser, action=DeferRequired)
        parser.add_argument(
            "--allocation",
            metavar="rp=<provider>,<resource_class>=<amount>",
            action="append",
            default=[],
            help="A provider, by name or UUID, and one or more amounts; repeat for more providers.",
        )
        required = _required_at(self.expected_version())
        for option, (since, text) in _OWNER_OPTIONS.items():
            parser.add_argument(
                option,
                metavar=f"<{option[2:].replace('-', '_')}>",
                required=option in required,
                help=f"{text} Required from API {since}, and ignored below.",
            )

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        demand(self, args, _required_at(api.version))
        if not args.allocation:
            raise InvalidInput("At least one resource allocation must be specified")
        allocations = _parse_allocations(api, args.allocation)
        typed = api.supports(Since.CONSUMER_TYPES)
        ignored = "not affect allocation for --os-placement-api-version less than"
        if (args.project_id or args.user_id) and not api.supports(Since.CONSUMER_OWNER):
            self.warn(f"--project-id and --user-id options do {ignored} {Since.CONSUMER_OWNER}")
        if args.consumer_type and not typed:
            self.warn(f"--consumer-type option does {ignored} {Since.CONSUMER_TYPES}")
        self.check_columns(args, allocation_columns(api))
        stored = Consumer(canonical(args.uuid), {})
        if api.supports(Since.CONSUMER_GENERATION) or stored.uuid != args.uuid:
            stored = api.allocations.find(args.uuid)
        api.allocations.verbatim.set(
            Consumer(
                stored.uuid,
                allocations,
                project_id=args.project_id,
                user_id=args.user_id,
                consumer_type=args.consumer_type if typed else None,
                generation=stored.generation,
            )
        )
        return allocation_table(api, api.allocations.verbatim.get(stored.uuid))


def _parse_allocations(api: Client, given: Sequence[str]) -> dict[str, dict[str, int]]:
    resolve = functools.cache(api.providers.resolve)
    allocations: dict[str, dict[str, int]] = {}
    for provider, amounts in map(values.allocation, given):
        held = allocations.setdefault(resolve(provider), {})
        for name, amount in amounts.items():
            if held.setdefault(name, amount) != amount:
                raise InvalidInput(
                    f"Conflict detected for resource provider {provider} resource class {name}"
                )
    return allocations


class UnsetAllocations(Lister):
    """Take a part, or all, of what a consumer holds away from it.

    The given classes go from the given providers. Either option alone means all of the other,
    and neither means everything. The rows show what is left.
    """

    since = Since.CONSUMER_OWNER_IN_REPLY
    examples = (f"resource provider allocation unset {EXAMPLE_CONSUMER} --provider cn1",)

    def add_arguments(self, parser: Parser) -> None:
        _add_consumer(parser, "<consumer_uuid>")
        parser.add_argument(
            "--provider",
            metavar="<provider>",
            action="append",
            default=[],
            help="Only on this provider, by name or UUID; repeat for several.",
        )
        parser.add_argument(
            "--resource-class",
            metavar="<resource_class>",
            action="append",
            default=[],
            help="Only this class; repeat for several.",
        )

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        classes = {values.upper_case("--resource-class", name) for name in args.resource_class}
        for name in args.provider:
            values.not_empty("--provider", name)
        providers = {as_uuid(name) or find_provider(api, name).uuid for name in args.provider}
        self.check_columns(args, allocation_columns(api))
        stored = api.allocations.find(args.uuid)
        edit = api.allocations.verbatim.edit(
            stored.uuid,
            lambda held: _without(held, providers, classes),
            write_unchanged=True,
            known=stored,
        )
        return allocation_table(api, edit.after)


def _without(consumer: Consumer, providers: Collection[str], classes: Collection[str]) -> Consumer:
    left = {}
    for uuid, amounts in consumer.allocations.items():
        if not providers or uuid in providers:
            amounts = {name: n for name, n in amounts.items() if classes and name not in classes}
        if amounts:
            left[uuid] = amounts
    return dataclasses.replace(consumer, allocations=left)


class ShowAllocations(Lister):
    """Show what a consumer holds on each provider.

    An unknown consumer holds nothing. The column 'generation' is the provider's.
    """

    only_reads = True
    examples = (f"resource provider allocation show {EXAMPLE_CONSUMER}",)

    def add_arguments(self, parser: Parser) -> None:
        _add_consumer(parser)

    def take_action(self, args: Args) -> Table:
        api = self.connect()
        uuid = as_uuid(args.uuid) and args.uuid
        return allocation_table(
            api, api.allocations.find(uuid or lookup.consumer_uuid(self.context, args.uuid))
        )


class DeleteAllocations(Command):
    """Delete all that a consumer holds.

    If the consumer is a server that still exists, its host can then be overbooked.
    """

    examples = (f"resource provider allocation delete {EXAMPLE_CONSUMER}",)

    def add_arguments(self, parser: Parser) -> None:
        _add_consumer(parser)

    def take_action(self, args: Args) -> None:
        routes, refusals = self.connect().allocations.verbatim, {}
        for spelling in spellings(args.uuid):
            try:
                return routes.delete(spelling)
            except Gone as refusal:
                refusals[spelling] = refusal
        raise refusals[canonical(args.uuid)]
