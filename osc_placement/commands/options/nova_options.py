"""The options that ask in Nova's terms: a flavor or a server, an image, a zone and a project."""

import argparse
import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from osc_placement.api import InvalidInput, Request, RequestGroup, Since, UnsupportedVersion
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.asking import contexts
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import names, values
from osc_placement.model import lookup
from osc_placement.model.ownership import OWNER_TRAIT
from osc_placement.model.phrases import refusal
from osc_placement.scheduler.combining import combine

if TYPE_CHECKING:
    from osc_placement.model.records import Flavor
    from osc_placement.scheduler.order import Order
    from osc_placement.scheduler.scheduler import Scheduler
    from osc_placement.scheduler.scheduling import Scheduling
    from osc_placement.sources.source import Source


class _Flavor(argparse.Action):
    """Keeps the last value, and all of them for a warning."""

    def __call__(
        self, parser: Parser, namespace: Args, value: Any, option_string: str | None = None
    ) -> None:
        namespace.flavor, namespace.flavors = value, [*getattr(namespace, "flavors", ()), value]


def add_flavor(parser: Parser) -> None:
    parser.add_argument(
        "--flavor",
        metavar="<flavor>",
        action=_Flavor,
        help=(
            "Ask for what Nova's scheduler would for this flavor, by name or ID. The other "
            f"options add to it. Uses API {Since.ROOT_TRAITS} where it can."
        ),
    )


def add_server(parser: Parser) -> None:
    parser.add_argument(
        "--server",
        metavar="<server>",
        help="Ask for what Nova's scheduler would for this server, by name or ID. "
        "If it has a host, that one is left out.",
    )


def add_boot_options(parser: Parser) -> None:
    """What a boot has beside its flavor."""
    parser.add_argument(
        "--boot-from-volume",
        action="store_true",
        help="With --flavor: the root disk is a volume, and takes no DISK_GB.",
    )
    for noun in ("image", "project"):
        text = f"With --flavor: the server's {noun}, by name or ID."
        parser.add_argument(f"--{noun}", metavar=f"<{noun}>", help=text)
    parser.add_argument("--zone", metavar="<zone>", help="Ask for this availability zone.")
    add_nova_conf(parser)
    names.add_context(parser)


def add_nova_conf(parser: Parser) -> None:
    parser.add_argument(
        "--nova-conf",
        metavar="<path>",
        action="append",
        default=[],
        help="Read Nova's options from this nova.conf, or from the *.conf files of this folder; "
        f"repeat to layer several (default: ${contexts.CONF_VARIABLE}, or else Nova's defaults).",
    )


def add_placement_only(parser: Parser) -> None:
    parser.add_argument(
        "--placement-only",
        action="store_true",
        help="Send Nova's request, but apply none of its scheduler's filters to the answer.",
    )


def is_novas(command: Command, args: Args) -> bool:
    """Whether a flavor or a server is given. It also refuses options that do not go together."""
    server = values.not_empty("--server", getattr(args, "server", None))
    flavor = values.not_empty("--flavor", args.flavor)
    given = {"--boot-from-volume": args.boot_from_volume or None}
    given |= {
        f"--{key}": values.not_empty(f"--{key}", getattr(args, key)) for key in ("image", "project")
    }
    values.not_empty("--zone", args.zone)
    for option in (option for option in given if given[option] and not flavor):
        command.usage_error(f"{option} needs --flavor")
    if server and flavor:
        command.usage_error("--server has a flavor of its own, and excludes --flavor")
    return bool(server or flavor)


def zone_request(command: Command, args: Args) -> Request:
    """What --zone adds to amounts that were given one by one."""
    if args.zone is None:
        return Request({})
    found = lookup.zone_aggregates(command.context, command.settings, args.zone)
    if not found:
        command.warn(f"No aggregate has the zone {args.zone!r}, so Nova takes a host of any zone.")
    uuids = tuple(sorted(aggregate.uuid for aggregate in found))
    return Request({UNNUMBERED: RequestGroup(member_of=(uuids,))} if uuids else {})


def schedule(command: Command, args: Args, source: "Source", *, with_filters: bool) -> "Scheduling":
    """For the flavor or the server of the options, in a form that the source takes."""
    from osc_placement.scheduler.scheduler import Scheduler

    scheduler = Scheduler(source)
    if args.flavor:
        (order,) = boot_orders(command, args, [read_flavor(command, args.flavor)])
        is_bare = not (args.zone or args.image or args.project)
        order = dataclasses.replace(order, may_guess=not is_bare)
    else:
        order = _server_order(args, scheduler, with_groups=with_filters)
    found = scheduler.schedule(order, with_filters=with_filters)
    if with_filters:
        found = scheduler.with_refusals(found)
    policy = found.request.group_policy
    if order.specs.get("group_policy") == policy and args.group_policy not in (None, policy):
        raise refusal("--group-policy", args.group_policy, f"the flavor has group_policy={policy}")
    if source.version < Since.ROOT_TRAITS:
        found = _without_root_traits(command, source, found)
    for warning in found.warnings:
        command.warn(warning)
    return found


def boot_orders(command: Command, args: Args, flavors: Sequence["Flavor"]) -> list["Order"]:
    from osc_placement.scheduler.order import Order

    context = command.context
    image = lookup.find_image(context, args.image) if args.image else None
    fault = context.why_unread("images") if args.image and not image else None
    project = args.project and lookup.project_id(context, args.project)
    if project and not lookup.is_project_id(project) and context.projects is None:
        why = context.why_unread("projects")
        command.warn_all([f"{project!r} is taken for a project's ID, since {why}"])
    if args.zone:
        lookup.zone_aggregates(context, command.settings, args.zone)
    zone = args.zone
    # Where flavors are counted zone by zone, each boot names its zone.
    if zone is None and getattr(args, "by", None) != "zone":
        zone = command.settings.schedule_zone
    return [Order(f, image, fault, args.boot_from_volume, zone, project) for f in flavors]


def read_flavor(command: Command, name_or_id: str) -> "Flavor":
    found = lookup.find_flavor(command.context, name_or_id)
    for other in command.context.flavors or ():
        if other.name == name_or_id and other is not found:
            command.warn(
                f"Using flavor {found.name!r}, whose ID is {name_or_id!r}. For the flavor of that "
                f"name, give its ID, {other.id!r}."
            )
    return found


def _server_order(args: Args, scheduler: "Scheduler", *, with_groups: bool) -> "Order":
    context = scheduler.context
    if (server := lookup.find_server(context, args.server)) is None:
        raise InvalidInput(f"--server needs Nova: {context.why_unread('servers')}.")
    consumer = scheduler.source.read_consumers([server.uuid]).get(server.uuid)
    order = scheduler.order_of(
        server, consumer.allocations if consumer else {}, with_groups=with_groups
    )
    if args.zone:
        lookup.zone_aggregates(context, scheduler.settings, args.zone)
    return dataclasses.replace(order, zone=args.zone or order.zone)


def _without_root_traits(command: Command, source: "Source", found: "Scheduling") -> "Scheduling":
    """Before there were root traits, Nova forbade the disabled trait in the unnumbered group."""
    # A service older than the trait itself would refuse a query that names it.
    can_forbid = source.version >= Since.FORBIDDEN_TRAITS and DISABLED_TRAIT in source.known_traits
    if not (can_forbid and UNNUMBERED in found.request.groups):
        command.warn(
            f"Disabled hosts are not left out: that needs version {Since.ROOT_TRAITS} of the "
            f"Placement API, and {source.version} is in use."
        )

    def older(request: Request) -> Request:
        roots = tuple(trait for trait in request.root_required if trait != OWNER_TRAIT)
        bare = dataclasses.replace(request, root_required=roots, root_forbidden=())
        if (needed := max(bare.needs())) > source.version:
            raise UnsupportedVersion(
                f"Flavor {found.order.flavor.name!r} is not supported with version "
                f"{source.version}; its request requires at least version {needed}"
            )
        disabled = Request({UNNUMBERED: RequestGroup(forbidden=(DISABLED_TRAIT,))})
        return combine(bare, disabled) if can_forbid and UNNUMBERED in bare.groups else bare

    fallback = found.fallback and older(found.fallback)
    return dataclasses.replace(found, request=older(found.request), fallback=fallback)
