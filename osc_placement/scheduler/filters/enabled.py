"""Which filters judge an order: those that nova.conf enables, or that the cloud shows signs of."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, closest, refusal, suggestion
from osc_placement.model.records import Server
from osc_placement.model.settings import DEFAULT_FILTERS, Settings
from osc_placement.scheduler.filters import (
    aggregates,
    capabilities,
    compute,
    counts,
    image_support,
    isolation,
    layouts,
    neighbours,
)
from osc_placement.scheduler.filters.base import HostFilter
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.release import Release
from osc_placement.scheduler.request_filters import asks_zone, is_on

#: Every filter that can be judged, by its name. Guessed filters are applied in this order.
FILTERS: dict[str, HostFilter] = {
    found.name: found
    for found in (
        compute.AllHostsFilter(),
        compute.ComputeFilter(),
        capabilities.ComputeCapabilitiesFilter(),
        image_support.ImagePropertiesFilter(),
        compute.JsonFilter(),
        aggregates.AvailabilityZoneFilter(),
        aggregates.AggregateInstanceExtraSpecsFilter(),
        aggregates.AggregateMultiTenancyIsolation(),
        aggregates.AggregateImagePropertiesIsolation(),
        aggregates.AggregateTypeAffinityFilter(),
        isolation.IsolatedHostsFilter(),
        counts.NumInstancesFilter(),
        counts.AggregateNumInstancesFilter(),
        counts.IoOpsFilter(),
        counts.AggregateIoOpsFilter(),
        neighbours.SameHostFilter(),
        neighbours.DifferentHostFilter(),
        compute.SimpleCIDRAffinityFilter(),
        neighbours.ServerGroupAffinityFilter(),
        neighbours.ServerGroupAntiAffinityFilter(),
    )
}

#: Why each of these filters cannot be taken to pass every host.
_NEVER_IGNORED = {
    "ComputeFilter": "a host that is down or disabled takes no server in any case",
    **dict.fromkeys(neighbours.GROUP_FILTERS.values(), "the host checks a server's group too"),
    **dict.fromkeys(layouts.LAYOUT_FILTERS, "the host makes the same check when it claims"),
}


def ignoring(settings: Settings, names: Sequence[str]) -> Settings:
    """The settings under which these filters pass every host."""
    enabled = list(settings.filters)
    if not settings.are_given:
        enabled += [name for name, found in FILTERS.items() if found.can_be_guessed]
    for name in names:
        if not name.strip():
            raise refusal("--ignore-filter", name, "it is empty")
        if name in _NEVER_IGNORED:
            raise refusal("--ignore-filter", name, _NEVER_IGNORED[name])
        if name not in enabled:
            why = "nova.conf does not enable it"
            if not settings.are_given:
                why = "it is not on by default, and no --nova-conf enables it"
            ignorable = [one for one in enabled if one not in _NEVER_IGNORED]
            raise refusal("--ignore-filter", name, why + suggestion(name, ignorable))
    return replace(settings, ignored_filters=tuple(dict.fromkeys(names)))


def overruled(ignored: Sequence[str]) -> list[str]:
    """Those of the ignored filters that could be judged. To ignore one of them is a what-if."""
    return [name for name in ignored if name in FILTERS]


def filters_for(order: Order, fleet: Fleet, caveats: Caveats) -> tuple[HostFilter, ...] | None:
    """The enabled filters that can be judged. None if Nova's hypervisors cannot be seen."""
    if fleet.context.hypervisors is None:
        why = fleet.context.why_unread("hypervisors")
        caveats.unjudged.append(Phrase("Nova's filters were not judged: {why}.", why=why))
        return None
    judged: list[HostFilter] = [] if order.nova_cell is None else [layouts.SameCell()]
    for name in _enabled_names(order, fleet, caveats):
        if name in fleet.settings.ignored_filters:
            text = "{name} passes every host, as --ignore-filter says."
            caveats.assumed.append(Phrase(text, name=name))
        elif name in FILTERS:
            if FILTERS[name].can_judge(order, fleet, caveats):
                judged.append(FILTERS[name])
        elif name not in layouts.LAYOUT_FILTERS:
            caveats.unjudged.append(_unknown(name))
    # These count whether or not they are on, since the host makes the same checks.
    for found in layouts.filters_of(order.needs):
        judged.append(found)
        if fleet.settings.are_given and found.name not in fleet.settings.filters:
            _note_that_it_is_off(found.name, order, caveats)
    # With no filter at all, the scheduler still knows only its own hypervisors.
    return tuple(judged) or (FILTERS["AllHostsFilter"],)


def _note_that_it_is_off(name: str, order: Order, caveats: Caveats) -> None:
    text = "nova.conf does not enable {name}, so Nova may pick a host that then refuses the server."
    is_a_move = order.server and order.server.host and not order.resized_from
    # A plan names its hosts, but a boot depends on Nova's pick.
    (caveats.assumed if is_a_move else caveats.unjudged).append(Phrase(text, name=name))


def server_limits(fleet: Fleet) -> list[counts.NumInstancesFilter]:
    """The filters that ``filters_for`` gives each server of a plan, and that count servers."""
    settings, context, limits = fleet.settings, fleet.context, []
    for name, found in FILTERS.items():
        if not isinstance(found, counts.NumInstancesFilter) or name in settings.ignored_filters:
            continue
        is_guessed = not settings.are_given and found.marked_aggregates(context) is not None
        is_enabled = name in settings.filters or is_guessed
        if is_enabled and context.hypervisors is not None and not found.hidden_part(context):
            limits.append(found)
    return limits


def told_by_host(server: Server, fleet: Fleet) -> Hashable:
    """What the filters infer from the host that a server is on, where its image is hidden."""
    settings = fleet.settings
    home = fleet.host_of(server) if settings.default_architecture else None
    return server.host in settings.isolated_hosts, home.architecture if home else None


def _unknown(name: str) -> Phrase:
    guess = "".join(f" (did you mean {close}?)" for close in closest(name, FILTERS, cutoff=0.9))
    text = "{name}{guess} was not judged: its rule or its data cannot be seen from outside Nova. "
    text += "--ignore-filter {name} takes it to pass every host."
    return Phrase(text, name=name, guess=guess)


def _enabled_names(order: Order, fleet: Fleet, caveats: Caveats) -> list[str]:
    settings, names = fleet.settings, list(fleet.settings.filters)
    release = Release.of(fleet.context.nova_version)
    # It was a default for as long as Nova did not ask Placement for the zone.
    if settings.filters == DEFAULT_FILTERS and not asks_zone(Settings(), release):
        names.insert(0, "AvailabilityZoneFilter")
    for name, found in FILTERS.items():
        evidence = found.evidence(order, fleet.context)
        if name in settings.ignored_filters:
            if evidence and name not in names and not settings.are_given:
                names.append(name)
        elif is_on(False, name, evidence, order, settings, caveats):
            names.append(name)
    return names
