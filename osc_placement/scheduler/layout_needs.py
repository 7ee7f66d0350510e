"""What an order needs of a host's inside. A placed server's own record outranks its flavor."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from osc_placement.model.image_properties import is_true
from osc_placement.model.numa.needs import (
    DEDICATED,
    DEVICE_POLICIES,
    LEGACY,
    MIXED,
    PREFERRED,
    SOCKET,
    DeviceRequest,
    Footprint,
    GuestCell,
    Needs,
    PageWish,
)
from osc_placement.model.numa.pci import TYPE_TAG
from osc_placement.model.phrases import Phrase, Words
from osc_placement.scheduler import devices, numa_needs
from osc_placement.scheduler.draft import Rejected
from osc_placement.scheduler.order import Caveats, Order, Routine
from osc_placement.scheduler.release import Release
from osc_placement.sources.source import Source

_AFFINITY = "pci_numa_affinity_policy"
# Nova writes this into a port's request anew for each host.
_INTERFACE = "parent_ifname"
# The release from which a host spreads its servers over its cells by default.
_SPREADS_SINCE = 27
_PLACEMENT_PICKS = Routine(
    "A server gets the devices that Nova would pick. Placement's order of candidates can differ.",
    in_short="Nova picks the devices",
)


class Inside(NamedTuple):
    """An order with its needs, and which of its devices those cover."""

    order: Order
    #: Why Nova's API refuses the flavor with this image.
    refusal: Words | None = None
    has_aliases: bool = False
    has_ports: bool = False


def with_needs(order: Order, source: Source, caveats: Caveats, *, needs_image: bool) -> Inside:
    """The source has layouts. ``needs_image`` says that the flavor is not whole without one."""
    server = order.server
    footprint = (source.context.footprints or {}).get(server.uuid) if server else None
    order = replace(order, nova_cell=_nova_cell(order, source, caveats))
    if footprint and footprint.fault:
        text = "What a server holds inside its host was not judged: {why}."
        caveats.unjudged.append(Phrase(text, why=footprint.fault))
        return Inside(order)
    try:
        needs = _cells(order, footprint, caveats)
        aliased = _aliased_devices(order, footprint, source, caveats)
    except Rejected as fault:
        if (server and not order.resized_from) or (needs_image and order.image is None):
            text = "The NUMA layout of flavor {name} was not judged: {why}."
            caveats.unjudged.append(Phrase(text, name=order.flavor.name, why=str(fault)))
            return Inside(order)
        text = "Nova refuses flavor {name}: {why}."
        return Inside(order, Phrase(text, name=order.flavor.name, why=str(fault)))
    of_ports = _port_devices(footprint, caveats)
    needs = replace(needs, devices=(*(aliased or ()), *of_ports), packs=_packs(source))
    if needs.cells or needs.devices:
        order = replace(order, needs=needs)
    return Inside(order, has_aliases=aliased is not None, has_ports=bool(of_ports))


def _nova_cell(order: Order, source: Source, caveats: Caveats) -> int | None:
    home = source.fleet.host_of(order.server) if order.server else None
    if home and home.layout is None:
        text = "Which of Nova's cells has {host} was not judged: no --nova-db has that host."
        caveats.unjudged.append(Phrase(text, host=home.name))
    return home.layout.nova_cell if home and home.layout else None


def _packs(source: Source) -> bool:
    if source.settings.packs_numa_cells is not None:
        return source.settings.packs_numa_cells
    return Release.of(source.context.nova_version).has(_SPREADS_SINCE) is False


def _cells(order: Order, footprint: Footprint | None, caveats: Caveats) -> Needs:
    if footprint and footprint.cells and not order.resized_from:
        policy, needs = footprint.cpu_policy, _as_placed(order, footprint)
    else:
        policy = numa_needs.cpu_policy(order.specs, order.properties)
        needs = numa_needs.cell_needs(order.flavor, order.properties)
    if order.specs.get("hw:pmem"):
        caveats.unjudged.append("Persistent memory (hw:pmem) was not judged.")
    if policy == MIXED:
        caveats.unjudged.append("The NUMA layout of a server with mixed CPUs was not judged.")
        return Needs()
    return needs


def _as_placed(order: Order, footprint: Footprint) -> Needs:
    """Nova asks the new host for "large" again, and not for the size that this one gave."""
    page_kb = footprint.cells[0].page_kb
    pages: PageWish = page_kb
    # Glance's image may have changed since, and no longer go with the flavor.
    with contextlib.suppress(Rejected):
        pages = numa_needs.page_wish(order.specs, order.properties) or page_kb
    return Needs(
        cells=tuple(GuestCell(cell.cpus, cell.memory_mb) for cell in footprint.cells),
        is_pinned=footprint.cpu_policy == DEDICATED,
        thread_policy=footprint.thread_policy,
        isolates_emulator=footprint.isolates_emulator,
        pages=pages,
        kept_page_kb=page_kb if order.moves_live and pages != page_kb else None,
    )


def _aliased_devices(
    order: Order, footprint: Footprint | None, source: Source, caveats: Caveats
) -> Sequence[DeviceRequest] | None:
    """None if an alias is not known."""
    stored = [one for one in footprint.requests if one.alias] if footprint else []
    requests = stored if stored and not order.resized_from else _of_aliases(order, source)
    if order.server and order.server.host:
        _note_looser_policy(order, requests or (), source, caveats)
    if not (requests and source.settings.has_pci_in_placement):
        return requests
    caveats.assumed.append(_PLACEMENT_PICKS)
    return [replace(one, providers=_providers_of(one, source)) for one in requests]


def _of_aliases(order: Order, source: Source) -> list[DeviceRequest] | None:
    if (wanted := devices.aliases_wanted(order)) is None:
        return None
    of_flavor, of_image = numa_needs.choices(
        _AFFINITY, DEVICE_POLICIES, order.specs, order.properties
    )
    if of_flavor and of_image and of_flavor != of_image:
        raise Rejected(f"the flavor and the image differ in {_AFFINITY}")
    requests = []
    for name, count in wanted:
        if not (definitions := source.settings.aliases.get(name)):
            return None
        policy = of_flavor or of_image or _policy_of(definitions)
        requests.append(DeviceRequest(count, tuple(map(_spec_of, definitions)), name, policy))
    return [request for request in requests if request.count]


def _policy_of(definitions: Sequence[Mapping[str, str]]) -> str:
    return definitions[0].get("numa_policy") or LEGACY


def _spec_of(alias: Mapping[str, str]) -> dict[str, str]:
    spec = {key: value for key, value in alias.items() if key not in ("name", "numa_policy")}
    if kind := spec.pop("device_type", None):
        spec[TYPE_TAG] = kind
    if "live_migratable" in spec:
        spec["live_migratable"] = "true" if is_true(spec["live_migratable"]) else "false"
    return spec


def _note_looser_policy(
    order: Order, requests: Sequence[DeviceRequest], source: Source, caveats: Caveats
) -> None:
    """In a move the scheduler goes by the flavor's policy, and the new host by the alias's own."""
    if not (order.specs.get(f"hw:{_AFFINITY}") or order.properties.get(f"hw_{_AFFINITY}")):
        return
    for request in requests:
        definitions = source.settings.aliases.get(request.alias or "")
        is_the_same = definitions and _policy_of(definitions) == request.policy
        if request.policy in (PREFERRED, SOCKET) and not is_the_same:
            text = "Whether a new host grants alias {name} by the alias's own numa_policy was not "
            caveats.unjudged.append(Phrase(text + "judged.", name=request.alias))


def _providers_of(request: DeviceRequest, source: Source) -> frozenset[str]:
    """A plan can free a provider that has no room now, so those count where they are known."""
    group = devices.alias_group(request.specs[0])
    (name,) = group.resources
    if name not in source.list_classes():
        return frozenset()
    states = source.fleet.cloud.states.items()
    found = {uuid for uuid, state in states if name in state.inventories} or source.taking(name, 1)
    return frozenset(found).intersection(*map(source.having, group.required))


def _port_devices(footprint: Footprint | None, caveats: Caveats) -> list[DeviceRequest]:
    requests = []
    for request in footprint.requests if footprint else ():
        if request.alias:
            continue
        if any(_INTERFACE in spec for spec in request.specs):
            text = "Whether a port's device is on the card that gives its bandwidth was not judged."
            caveats.unjudged.append(text)
        specs = ({k: v for k, v in spec.items() if k != _INTERFACE} for spec in request.specs)
        requests.append(replace(request, specs=tuple(specs)))
    return requests
