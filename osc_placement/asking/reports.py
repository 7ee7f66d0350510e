"""Headroom and usage: what is left for each flavor, and what each project has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from osc_placement.api import InvalidInput
from osc_placement.asking import Warn, orders
from osc_placement.asking.orders import Boot
from osc_placement.asking.results import HeadroomRow, Rows, UsageRow, rows_with
from osc_placement.asking.scope import Scope
from osc_placement.model.context import Context
from osc_placement.model.failures import if_available
from osc_placement.model.fleet import Fleet
from osc_placement.model.inventories import refuse_unknown_classes
from osc_placement.model.records import Flavor
from osc_placement.questions.groupings import AGGREGATE, ZONE
from osc_placement.reports import headroom
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.projects import ProjectUsage, largest_first
from osc_placement.scheduler.order import Caveats
from osc_placement.sources import projects
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.reader import ONLY_SHARES, read_cloud
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class HeadroomOptions:
    """With neither ``flavors`` nor ``sizes``, every flavor is counted."""

    flavors: Sequence[str] = ()
    #: Amounts by class, under a name of the user's.
    sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    by: str | None = None
    boot: Boot = field(default_factory=Boot)
    placement_only: bool = False

    def __post_init__(self) -> None:
        for name, amounts in self.sizes.items():
            if not amounts or not all(isinstance(n, int) and n > 0 for n in amounts.values()):
                raise InvalidInput(f"The size {name!r} needs whole amounts, each at least 1.")


@dataclass(frozen=True)
class CountedHeadroom:
    """The counts, with the fleet that they are about."""

    rooms: Sequence[FlavorRoom]
    fleet: Fleet

    @property
    def caveats(self) -> Caveats:
        return Caveats.joined(room.caveats for room in self.rooms)

    def rows(self) -> Rows[HeadroomRow]:
        rows = (
            HeadroomRow(
                flavor=room.flavor,
                name=room.group.name,
                uuid=room.group.uuid,
                fits=room.fits,
                exact=room.exact,
                limited_by=room.limited_by,
            )
            for room in self.rooms
        )
        return rows_with(rows, self.caveats)


def count_headroom(
    source: Source, scope: Scope, options: HeadroomOptions, warn: Warn
) -> CountedHeadroom:
    by, boot = options.by, options.boot
    flavors = _flavors_to_count(source.context, options, warn)
    if classes := [name for amounts in options.sizes.values() for name in amounts]:
        refuse_unknown_classes(classes, source.list_classes())
    wanted = orders.boot_orders(source, flavors, boot, warn, by_zone=by == ZONE)

    asks_nova = bool(flavors or by or boot.zone) or not options.placement_only
    whole = scope.supposition.read_whole(every_aggregate=by == AGGREGATE, asks_nova=asks_nova)
    counted = scope.counted_part(whole)
    if by == ZONE:
        warn_if_no_zones(source.context, warn)
    rooms = [
        *headroom.of_orders(counted, wanted, by, with_filters=not options.placement_only),
        *headroom.of_sizes(counted, options.sizes, by, boot.zone),
    ]
    return CountedHeadroom(rooms, counted.fleet)


def _flavors_to_count(context: Context, options: HeadroomOptions, warn: Warn) -> list[Flavor]:
    if options.flavors or options.sizes:
        return [orders.find_flavor(context, name, warn) for name in dict.fromkeys(options.flavors)]
    if flavors := orders.usable_flavors(context, warn):
        return flavors
    why = context.why_unread("flavors") if context.flavors is None else "Nova lists none"
    raise InvalidInput(f"There is no flavor to count: {why}. Give amounts with --size.")


def warn_if_no_zones(context: Context, warn: Warn) -> None:
    for part in (Context.aggregates, Context.hypervisors):
        if context.missing(part):
            warn(f"Zones are not known: {context.why_unread(part.name)}.")
            return


def project_usage(
    source: Source, scope: Scope, whole: MemorySource | None = None
) -> list[ProjectUsage]:
    """The largest first. ``whole`` spares a second read of the consumers."""
    names = if_available(lambda: source.context.projects) or {}
    if scope.is_everything:
        cloud = whole.cloud if whole else read_cloud(source, ONLY_SHARES)
        usage = projects.read_project_usage(source, cloud.consumers, names)
    else:
        roots = set(filter(scope.has, source.topology.trees))
        usage = projects.read_usage_on(source, roots, scope.supposition.excluded)
    return largest_first(usage, names)


def usage_rows(usages: Sequence[ProjectUsage]) -> Rows[UsageRow]:
    return Rows(
        UsageRow(project_id=project.id, project=project.name, resource_class=name, used=used)
        for project in usages
        for name, used in sorted(project.used.items())
    )
