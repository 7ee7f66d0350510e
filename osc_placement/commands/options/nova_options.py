"""The options that ask in Nova's terms: a flavor or a server, an image, a zone and a project."""

import argparse
from typing import TYPE_CHECKING, Any

from osc_placement.api import Request, Since
from osc_placement.asking import contexts, database_urls
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import names, values
from osc_placement.model.phrases import refusal

if TYPE_CHECKING:
    from osc_placement.asking.orders import Boot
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
        "If it has a host, that one is left out. With --flavor, ask about a resize.",
    )


def add_boot_options(parser: Parser) -> None:
    """What a boot has beside its flavor."""
    add_boot_details(parser, "--flavor")
    parser.add_argument("--zone", metavar="<zone>", help="Ask for this availability zone.")
    add_nova_conf(parser)
    names.add_context(parser)


def add_boot_details(parser: Parser, flavor_option: str) -> None:
    parser.add_argument(
        "--boot-from-volume",
        action="store_true",
        help=f"With {flavor_option}: the root disk is a volume, and takes no DISK_GB.",
    )
    for noun in ("image", "project"):
        text = f"With {flavor_option}: the server's {noun}, by name or ID."
        parser.add_argument(f"--{noun}", metavar=f"<{noun}>", help=text)


def add_attachments(parser: Parser) -> None:
    for noun, text in {
        "port": "Add what this port asks for, such as bandwidth or its routed segment",
        "network": "Ask for a host on one of this routed network's segments",
    }.items():
        parser.add_argument(
            f"--{noun}",
            metavar=f"<{noun}>",
            action="append",
            default=[],
            help=f"{text}; by name or ID, and repeatable.",
        )
    parser.add_argument(
        "--volume",
        metavar="<volume>",
        help="Boot from this volume, by name or ID, and add what its image asks for.",
    )


def add_nova_conf(parser: Parser) -> None:
    parser.add_argument(
        "--nova-conf",
        metavar="<path>",
        action="append",
        default=[],
        help="Read Nova's options from this nova.conf, or from the *.conf files of this folder; "
        f"repeat to layer several (default: ${contexts.CONF_VARIABLE}, or else Nova's defaults).",
    )


def add_nova_db(parser: Parser) -> None:
    parser.add_argument(
        "--nova-db",
        metavar="<url>",
        type=database_urls.DatabaseUrl,
        action="append",
        default=[],
        help="Read hosts' NUMA cells and PCI devices from this database of a Nova cell, given as "
        f"a SQLAlchemy URL; repeat for each cell (default: ${database_urls.VARIABLE}). "
        "It only selects.",
    )


def add_filter_options(parser: Parser) -> None:
    """For a command that judges Nova's filters."""
    add_nova_db(parser)
    parser.add_argument(
        "--ignore-filter",
        metavar="<name>",
        action="append",
        default=[],
        help="Take this filter of nova.conf, such as one of your own, to pass every host; "
        "repeat for several.",
    )


def add_placement_only(parser: Parser) -> None:
    parser.add_argument(
        "--placement-only",
        action="store_true",
        help="Send Nova's request, but apply none of its scheduler's filters to the answer.",
    )


def asks_as_nova(command: Command, args: Args) -> bool:
    """Whether a flavor or a server is given. It also refuses options that do not go together."""
    server = values.not_empty("--server", getattr(args, "server", None))
    flavor = values.not_empty("--flavor", args.flavor)
    of_a_boot = {
        "--boot-from-volume": args.boot_from_volume,
        "--image": values.not_empty("--image", args.image),
        "--project": values.not_empty("--project", args.project),
    }
    values.not_empty("--zone", args.zone)
    for option, value in of_a_boot.items():
        if value and server:
            command.usage_error(f"{option} is for a new boot, and excludes --server")
        if value and not flavor:
            command.usage_error(f"{option} needs --flavor")
    if not (server or flavor):
        needed = "--flavor or --server" if "server" in args else "--flavor"
        for name in ("port", "network", "volume"):
            if getattr(args, name, None) not in (None, []):
                command.usage_error(f"--{name} needs {needed}")
    if args.image and getattr(args, "volume", None):
        command.usage_error("--volume has an image of its own, and excludes --image")
    return bool(server or flavor)


def boot_options(args: Args) -> "Boot":
    from osc_placement.asking.orders import Boot

    return Boot(
        image=args.image,
        project=args.project,
        zone=args.zone,
        from_volume=args.boot_from_volume,
        ports=getattr(args, "port", ()),
        networks=getattr(args, "network", ()),
        volume=getattr(args, "volume", None),
    )


def base_request(
    command: Command, args: Args, source: "Source", *, with_filters: bool
) -> tuple[Request, "Scheduling | None"]:
    """What the flavor, the server or the zone asks for. The other options add to that."""
    from osc_placement.asking import orders

    request, nova = orders.base_request(
        source,
        command.warn,
        flavor=args.flavor,
        server=getattr(args, "server", None),
        boot=boot_options(args),
        with_filters=with_filters,
    )
    policy = request.group_policy
    is_flavors_own = nova and nova.order.specs.get("group_policy") == policy
    if is_flavors_own and args.group_policy not in (None, policy):
        raise refusal("--group-policy", args.group_policy, f"the flavor has group_policy={policy}")
    return request, nova
