"""Which filters judge an order: those that nova.conf enables, or that the cloud shows signs of."""

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, closest
from osc_placement.model.settings import DEFAULT_FILTERS, Settings
from osc_placement.scheduler.filters import aggregates, compute, neighbours
from osc_placement.scheduler.filters.base import HostFilter, note_hidden_data
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.release import Release
from osc_placement.scheduler.request_filters import asks_zone, is_on

#: Every filter that can be judged, by its name. Guessed filters are applied in this order.
FILTERS: dict[str, HostFilter] = {
    found.name: found
    for found in (
        compute.AllHostsFilter(),
        compute.ComputeFilter(),
        compute.ComputeCapabilitiesFilter(),
        compute.ImagePropertiesFilter(),
        compute.JsonFilter(),
        aggregates.AvailabilityZoneFilter(),
        aggregates.AggregateInstanceExtraSpecsFilter(),
        aggregates.AggregateMultiTenancyIsolation(),
        aggregates.AggregateImagePropertiesIsolation(),
        aggregates.AggregateTypeAffinityFilter(),
        neighbours.SameHostFilter(),
        neighbours.DifferentHostFilter(),
        compute.SimpleCIDRAffinityFilter(),
        neighbours.ServerGroupAffinityFilter(),
        neighbours.ServerGroupAntiAffinityFilter(),
    )
}

# What the flavor asks of these is noted whether or not they are on, since the host checks it too.
_NOTED_ELSEWHERE = ("NUMATopologyFilter", "PciPassthroughFilter")


def filters_for(order: Order, fleet: Fleet, caveats: Caveats) -> tuple[HostFilter, ...] | None:
    """The enabled filters that can be judged. None if Nova's hypervisors cannot be seen."""
    if fleet.context.hypervisors is None:
        why = fleet.context.why_unread("hypervisors")
        caveats.unjudged.append(Phrase("Nova's filters were not judged: {why}.", why=why))
        return None
    judged = []
    for name in _enabled_names(order, fleet, caveats):
        if name in FILTERS:
            if FILTERS[name].can_judge(order, fleet, caveats):
                judged.append(FILTERS[name])
        elif name not in _NOTED_ELSEWHERE:
            guesses = (f" (did you mean {close}?)" for close in closest(name, FILTERS, cutoff=0.9))
            note_hidden_data(name + "".join(guesses), caveats)
    # With no filter at all, the scheduler still knows only its own hypervisors.
    return tuple(judged) or (FILTERS["AllHostsFilter"],)


def _enabled_names(order: Order, fleet: Fleet, caveats: Caveats) -> list[str]:
    settings, names = fleet.settings, list(fleet.settings.filters)
    release = Release.of(fleet.context.nova_version)
    # It was a default for as long as Nova did not ask Placement for the zone.
    if settings.filters == DEFAULT_FILTERS and not asks_zone(Settings(), release):
        names.insert(0, "AvailabilityZoneFilter")
    for name, found in FILTERS.items():
        if is_on(False, name, found.evidence(order, fleet.context), order, settings, caveats):
            names.append(name)
    return names
