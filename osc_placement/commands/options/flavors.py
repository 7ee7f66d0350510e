"""--flavor: the request that Nova's scheduler would send, for the other options to add to."""

import dataclasses
from typing import TYPE_CHECKING

from osc_placement.api import (
    Client,
    HTTPError,
    InvalidInput,
    Request,
    RequestGroup,
    Since,
    UnsupportedVersion,
)
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.commands import endpoints
from osc_placement.commands.base import Args, Command, Parser
from osc_placement.commands.options import values
from osc_placement.model.phrases import refusal
from osc_placement.scheduler.combining import combine

if TYPE_CHECKING:
    from osc_placement.scheduler.flavor_request import Translation
    from osc_placement.services.flavors import Flavor


def add_flavor_options(parser: Parser) -> None:
    parser.add_argument(
        "--flavor",
        metavar="<flavor>",
        help=(
            "Ask for what Nova's scheduler would for this flavor, by name or ID. The other "
            f"options add to it. Uses API {Since.ROOT_TRAITS} where it can."
        ),
    )
    parser.add_argument(
        "--boot-from-volume",
        action="store_true",
        help="With --flavor: the root disk is a volume, and takes no DISK_GB.",
    )


def flavor_request(command: Command, args: Args) -> Request:
    """The flavor's request, in a form that the service takes. Without --flavor it is empty."""
    if values.not_empty("--flavor", args.flavor) is None:
        if args.boot_from_volume:
            command.usage_error("--boot-from-volume needs --flavor")
        return Request({})
    from osc_placement.scheduler.flavor_request import translate

    flavor = _read_flavor(command, args.flavor)
    translation = translate(flavor, boot_from_volume=args.boot_from_volume)
    request = translation.request
    has_policy = (flavor.extra_specs or {}).get("group_policy") == request.group_policy
    if has_policy and args.group_policy not in (None, request.group_policy):
        why = f"the flavor has group_policy={request.group_policy}"
        raise refusal("--group-policy", args.group_policy, why)
    api = command.connect().raised_to(Since.ROOT_TRAITS)
    if not api.supports(Since.ROOT_TRAITS):
        request = _without_root_traits(command, api, flavor, request)
    _tell_limits(command, flavor, translation)
    return request


def _read_flavor(command: Command, name_or_id: str) -> "Flavor":
    from osc_placement.services.flavors import find_flavor, list_flavors

    nova = endpoints.find_nova(command.manager)
    if nova is None:
        raise InvalidInput(
            "--flavor needs Nova, and no compute endpoint was found. Set "
            "OS_COMPUTE_ENDPOINT_OVERRIDE to its URL, or give the amounts with --resource."
        )
    try:
        listed = list_flavors(nova)
        found = find_flavor(nova, listed, name_or_id)
    except HTTPError as refusal:
        # Or it would pass for Placement's.
        refusal.message = f"Cannot read flavors from Nova: {refusal.message}"
        raise
    for other in listed:
        if other.name == name_or_id and other is not found:
            command.warn(
                f"Using flavor {found.name!r}, whose ID is {name_or_id!r}. For the flavor of that "
                f"name, give its ID, {other.id!r}."
            )
    return found


def _without_root_traits(
    command: Command, api: Client, flavor: "Flavor", request: Request
) -> Request:
    """Before there were root traits, Nova forbade the disabled trait in the unnumbered group."""
    bare = dataclasses.replace(request, root_forbidden=())
    if (needed := max(bare.needs())) > api.version:
        raise UnsupportedVersion(
            f"Flavor {flavor.name!r} is not supported with version {api.version}; its request "
            f"requires at least version {needed}"
        )
    # A service older than the trait itself would refuse a query that names it.
    if (
        UNNUMBERED in bare.groups
        and api.supports(Since.FORBIDDEN_TRAITS)
        and api.traits.list(name=f"in:{DISABLED_TRAIT}")
    ):
        return combine(bare, Request({UNNUMBERED: RequestGroup(forbidden=(DISABLED_TRAIT,))}))
    command.warn(
        f"Disabled hosts are not left out: that needs version {Since.ROOT_TRAITS} of the "
        f"Placement API, and {api.version} is in use."
    )
    return bare


def _tell_limits(command: Command, flavor: "Flavor", translation: "Translation") -> None:
    for key, fault in translation.ignored.items():
        command.warn(f"Nova ignores the extra spec {key} of flavor {flavor.name!r}: {fault}.")
    if translation.image_needs:
        properties = "; ".join(translation.image_needs)
        command.warn(f"Nova boots flavor {flavor.name!r} only from an image with {properties}.")
    if translation.unjudged:
        command.warn(
            f"Placement cannot judge these extra specs of flavor {flavor.name!r}, so Nova may "
            f"accept fewer hosts: {', '.join(translation.unjudged)}"
        )
