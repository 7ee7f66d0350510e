"""How many more of each flavor fit, in the whole cloud or in each zone or aggregate."""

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
from osc_placement.sources.source import classes_of, traits_of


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

    @property
    def promise(self) -> tuple[int, bool]:
        """A sort key. The greatest of a flavor's rooms has the limit that tells most."""
        return self.fits, self.is_kept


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
    source: MemorySource,
    scheduler: Scheduler,
    orders: Iterable[Order],
    by: str | None,
    with_filters: bool = True,
) -> Iterator[FlavorRoom]:
    """In a zone it is the request for that zone. An aggregate only limits the hosts."""
    groups = _groups(source, by)
    for order in orders:
        for group in groups:
            if by == ZONE and order.zone not in (None, group.name):
                continue
            zoned = replace(order, zone=group.name) if by == ZONE else order
            nova = scheduler.schedule(zoned, with_filters=with_filters)
            unknown = set(traits_of(nova.request)) - source.known_traits
            unknown |= set(classes_of(nova.request)) - source.list_classes()
            found = (
                Fit(0, True, (*sorted(unknown),))
                if unknown
                else fit(source, nova.request, nova, group.roots)
            )
            answer = found.fits, found.exact, found.limited_by, nova.caveats
            yield FlavorRoom(
                order.flavor.name,
                group,
                *answer,
                AggregateMultiTenancyIsolation.__name__ in dict(found.left_out),
            )


def of_sizes(
    source: MemorySource, sizes: Mapping[str, Mapping[str, int]], by: str | None, zone: str | None
) -> Iterator[FlavorRoom]:
    """As for a flavor with no extra specs, hosts that are disabled or down take none."""
    known = source.context.hypervisors or {}
    off = {uuid for uuid, found in known.items() if not (found.up and found.enabled)}
    barred = (DISABLED_TRAIT,) * (DISABLED_TRAIT in source.known_traits)
    for name, amounts in sizes.items():
        for group in _groups(source, by, with_segments=ADDRESSES in amounts):
            if by == ZONE and zone not in (None, group.name):
                continue
            wanted = group.name if by == ZONE else zone
            aggregates = (
                lookup.zone_aggregates(source.context, source.settings, wanted) if wanted else []
            )
            member_of = (tuple(found.uuid for found in aggregates),) if aggregates else ()
            groups = {UNNUMBERED: RequestGroup(amounts, member_of=member_of)}
            found = fit(source, Request(groups, root_forbidden=barred), among=group.roots - off)
            yield FlavorRoom(name, group, found.fits, found.exact, found.limited_by, Caveats())
