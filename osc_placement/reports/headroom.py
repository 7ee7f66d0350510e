"""How many more of each flavor fit, in the whole cloud or in each zone or aggregate.

Each count is an answer of ``fit``, and holds only if nothing else is added.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from osc_placement.api import Request, RequestGroup
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.api.request import UNNUMBERED
from osc_placement.model import lookup
from osc_placement.model.ownership import ADDRESSES
from osc_placement.questions.fit import Fit, fit
from osc_placement.questions.groupings import ZONE, HostGroup, group_hosts
from osc_placement.scheduler.filters.aggregates import AggregateMultiTenancyIsolation
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.sources.memory import MemorySource


@dataclass(frozen=True, slots=True)
class FlavorRoom:
    """How many of one flavor fit in one group of hosts, if nothing else is added."""

    flavor: str
    group: HostGroup
    fits: int
    exact: bool
    limited_by: tuple[str, ...]
    caveats: Caveats
    #: Whether some hosts have room, and are kept for other projects.
    is_kept: bool = False


def by_flavor(rooms: Iterable[FlavorRoom]) -> dict[str, list[FlavorRoom]]:
    """A row of a table for each flavor, with its rooms in the order given."""
    rows: dict[str, list[FlavorRoom]] = {}
    for room in rooms:
        rows.setdefault(room.flavor, []).append(room)
    return rows


def _groups(
    source: MemorySource, by: str | None, *, with_segments: bool = False
) -> list[HostGroup]:
    """A provider that has nothing to give, and no zone, makes no group by itself."""
    states, trees = source.cloud.states, source.topology.trees
    return [
        group
        for group in group_hosts(source, by, with_segments=with_segments)
        if group.name
        or by is None
        or any(states[uuid].inventories for root in group.roots for uuid in trees[root])
    ]


def of_orders(
    source: MemorySource, orders: Iterable[Order], by: str | None, *, with_filters: bool = True
) -> Iterator[FlavorRoom]:
    """In a zone, the request is for that zone. An aggregate only limits the hosts."""
    scheduler, groups = Scheduler(source), _groups(source, by)
    for order in orders:
        for group in groups:
            if by == ZONE and order.zone not in (None, group.name):
                continue
            zoned = replace(order, zone=group.name) if by == ZONE else order
            nova = scheduler.schedule(zoned, with_filters=with_filters)
            if unknown := source.undefined_in(nova.request):
                found = Fit(0, exact=True, limited_by=tuple(unknown))
            else:
                found = fit(source, nova.request, nova, group.roots)
            yield _room(order.flavor.name, group, found, nova.caveats)


def of_sizes(
    source: MemorySource, sizes: Mapping[str, Mapping[str, int]], by: str | None, zone: str | None
) -> Iterator[FlavorRoom]:
    """As for a flavor with no extra specs, hosts that are disabled or down take none."""
    for name, amounts in sizes.items():
        for group in _groups(source, by, with_segments=ADDRESSES in amounts):
            if by == ZONE and zone not in (None, group.name):
                continue
            request = _request_for(source, amounts, group.name if by == ZONE else zone)
            online = {root for root in group.roots if not source.fleet.host(root).is_offline}
            yield _room(name, group, fit(source, request, among=online), Caveats())


def _request_for(source: MemorySource, amounts: Mapping[str, int], zone: str | None) -> Request:
    aggregates = lookup.zone_aggregates(source.context, source.settings, zone) if zone else []
    member_of = (tuple(found.uuid for found in aggregates),) if aggregates else ()
    forbidden = (DISABLED_TRAIT,) if DISABLED_TRAIT in source.known_traits else ()
    groups = {UNNUMBERED: RequestGroup(amounts, member_of=member_of)}
    return Request(groups, root_forbidden=forbidden)


def _room(flavor: str, group: HostGroup, found: Fit, caveats: Caveats) -> FlavorRoom:
    return FlavorRoom(
        flavor=flavor,
        group=group,
        fits=found.fits,
        exact=found.exact,
        limited_by=found.limited_by,
        caveats=Caveats([*found.cap_remarks, *caveats.assumed], caveats.unjudged),
        is_kept=AggregateMultiTenancyIsolation.__name__ in dict(found.left_out),
    )
