"""Makes an order for Nova's scheduler from the names of a flavor, a server, an image and so on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from osc_placement.api import InvalidInput, Request, RequestGroup, Since, UnsupportedVersion
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.asking import Warn, attaching
from osc_placement.model import lookup
from osc_placement.model.context import Context
from osc_placement.model.ownership import OWNER_TRAIT
from osc_placement.model.phrases import refusal
from osc_placement.model.records import Flavor, UnusableFlavor
from osc_placement.scheduler import resizing
from osc_placement.scheduler.combining import combine
from osc_placement.scheduler.flavor_request import translate
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class Boot:
    """What a boot has beside its flavor, by name or ID.

    The zone, the ports, the networks and the volume also hold for a server.
    """

    image: str | None = None
    project: str | None = None
    zone: str | None = None
    from_volume: bool = False
    ports: Sequence[str] = ()
    networks: Sequence[str] = ()
    volume: str | None = None

    def __post_init__(self) -> None:
        # An unset shell variable must not turn a condition off.
        for option, texts in {
            "--image": [self.image],
            "--project": [self.project],
            "--zone": [self.zone],
            "--port": self.ports,
            "--network": self.networks,
            "--volume": [self.volume],
        }.items():
            if "" in texts:
                raise refusal(option, "", "it is empty")

    @property
    def has_attachments(self) -> bool:
        return bool(self.ports or self.networks or self.volume)


def base_request(
    source: Source,
    warn: Warn,
    *,
    flavor: str | None,
    server: str | None,
    boot: Boot,
    with_filters: bool,
) -> tuple[Request, Scheduling | None]:
    """What Nova would ask for the flavor or the server, in a form that the source takes.

    With both, it is a resize. With neither, the request has only the zone.
    """
    if not (flavor or server):
        return _zone_request(source, boot.zone, warn), None
    scheduler = Scheduler(source)
    if server:
        order = _server_order(scheduler, server, boot.zone, with_groups=with_filters)
        if flavor:
            order = _resize_order(order, find_flavor(source.context, flavor, warn))
    else:
        wanted = find_flavor(source.context, flavor or "", warn)
        (order,) = boot_orders(source, [wanted], boot, warn)
        # A bare flavor asks about Placement, so no optional rule of Nova's is guessed to be on.
        is_a_boot = boot.zone or boot.image or boot.project or boot.has_attachments
        order = replace(order, may_guess=bool(is_a_boot))
    order = attaching.with_ports(order, source.context, boot.ports, boot.networks)
    if boot.volume:
        order = attaching.with_boot_volume(order, source.context, boot.volume, warn)
    found = scheduler.schedule(order, with_filters=with_filters)
    if with_filters:
        found = scheduler.with_refusals(found)
    if source.version < Since.ROOT_TRAITS:
        found = _without_root_traits(source, found, warn)
    for warning in found.warnings:
        warn(warning)
    return found.request, found


def _zone_request(source: Source, zone: str | None, warn: Warn) -> Request:
    """What a zone adds to amounts that were given one by one."""
    if zone is None:
        return Request({})
    if not (aggregates := lookup.zone_aggregates(source.context, source.settings, zone)):
        warn(f"No aggregate has the zone {zone!r}, so Nova takes a host of any zone.")
        return Request({})
    uuids = tuple(sorted(aggregate.uuid for aggregate in aggregates))
    return Request({UNNUMBERED: RequestGroup(member_of=(uuids,))})


def boot_orders(
    source: Source, flavors: Sequence[Flavor], boot: Boot, warn: Warn, *, by_zone: bool = False
) -> list[Order]:
    """With ``by_zone``, each boot will name a zone, so Nova's default zone plays no part."""
    context = source.context
    image = lookup.find_image(context, boot.image) if boot.image else None
    image_fault = context.why_unread("images") if boot.image and not image else None
    project = lookup.project_id(context, boot.project) if boot.project else None
    if project and not lookup.is_project_id(project) and context.projects is None:
        why = context.why_unread("projects")
        warn(f"Warning: {project!r} is taken for a project's ID, since {why}.")
    zone = boot.zone
    if zone:
        lookup.zone_aggregates(context, source.settings, zone)
    elif not by_zone:
        zone = source.settings.schedule_zone
    return [
        Order(
            flavor,
            image=image,
            image_fault=image_fault,
            from_volume=boot.from_volume,
            zone=zone,
            project=project,
        )
        for flavor in flavors
    ]


def find_flavor(context: Context, name_or_id: str, warn: Warn) -> Flavor:
    found = lookup.find_flavor(context, name_or_id)
    for other in context.flavors or ():
        if other.name == name_or_id and other is not found:
            warn(
                f"Using flavor {found.name!r}, whose ID is {name_or_id!r}. For the flavor of that "
                f"name, give its ID, {other.id!r}."
            )
    return found


def usable_flavors(context: Context, warn: Warn) -> list[Flavor]:
    """Every flavor that can be asked for, by family and then by size. No two have the same name."""
    listed, usable = context.flavors or (), []
    names = Counter(flavor.name for flavor in listed)
    for flavor in sorted(listed, key=_family_and_size):
        try:
            translate(flavor)
        except UnusableFlavor as fault:
            warn(f"Left out: {fault}")
            continue
        name = f"{flavor.name} ({flavor.id})" if names[flavor.name] > 1 else flavor.name
        usable.append(replace(flavor, name=name))
    return usable


def _family_and_size(flavor: Flavor) -> tuple[str, int, int, str]:
    return flavor.name.partition(".")[0], flavor.ram_mb, flavor.vcpus, flavor.name


def _server_order(scheduler: Scheduler, name: str, zone: str | None, *, with_groups: bool) -> Order:
    context = scheduler.context
    if (server := lookup.find_server(context, name)) is None:
        raise InvalidInput(f"--server needs Nova: {context.why_unread('servers')}.")
    consumer = scheduler.source.read_consumers([server.uuid]).get(server.uuid)
    held = consumer.allocations if consumer else {}
    order = scheduler.order_of(server, held, with_groups=with_groups)
    if not zone:
        return order
    lookup.zone_aggregates(context, scheduler.settings, zone)
    return replace(order, zone=zone)


def _resize_order(order: Order, flavor: Flavor) -> Order:
    assert order.server
    if not order.server.host:
        raise InvalidInput(
            f"Server {order.server.label} has no host, so it cannot be resized. Leave out --flavor "
            "to ask about its boot, or --server to ask about a new one."
        )
    return resizing.resized(order, flavor)


def _without_root_traits(source: Source, found: Scheduling, warn: Warn) -> Scheduling:
    """Before there were root traits, Nova forbade the disabled trait in the unnumbered group."""
    # A service older than the trait itself would refuse a query that names it.
    can_forbid = source.version >= Since.FORBIDDEN_TRAITS and DISABLED_TRAIT in source.known_traits
    if not (can_forbid and UNNUMBERED in found.request.groups):
        warn(
            f"Disabled hosts are not left out: that needs version {Since.ROOT_TRAITS} of the "
            f"Placement API, and {source.version} is in use."
        )

    def older(request: Request) -> Request:
        roots = tuple(trait for trait in request.root_required if trait != OWNER_TRAIT)
        bare = replace(request, root_required=roots, root_forbidden=())
        if (needed := max(bare.needs())) > source.version:
            raise UnsupportedVersion(
                f"Flavor {found.order.flavor.name!r} is not supported with version "
                f"{source.version}; its request requires at least version {needed}"
            )
        disabled = Request({UNNUMBERED: RequestGroup(forbidden=(DISABLED_TRAIT,))})
        return combine(bare, disabled) if can_forbid and UNNUMBERED in bare.groups else bare

    fallback = found.fallback and older(found.fallback)
    return replace(found, request=older(found.request), fallback=fallback)
