"""Rebuilds what Nova's scheduler would do with an order, as the cloud's own release would.

Nova works in three steps, and so does this: it translates the flavor and the image into a request,
its request filters add aggregates and traits, and its host filters judge Placement's answer.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from osc_placement.api import Request, RequestGroup
from osc_placement.model.moves import Way
from osc_placement.model.ownership import OWNER_TRAIT
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import Server
from osc_placement.model.settings import Settings
from osc_placement.model.topology import Claim
from osc_placement.scheduler import devices, ports, resizing, ways
from osc_placement.scheduler.combining import combine
from osc_placement.scheduler.filters.aggregates import SPECS_SCOPE
from osc_placement.scheduler.filters.enabled import filters_for
from osc_placement.scheduler.filters.neighbours import (
    DifferentHostFilter,
    SameHostFilter,
    unsupported_policy,
)
from osc_placement.scheduler.flavor_request import Translation, image_traits, translate
from osc_placement.scheduler.layout_needs import Inside, with_needs
from osc_placement.scheduler.order import Caveats, Order, Routine
from osc_placement.scheduler.release import TRAIT_SINCE, Release
from osc_placement.scheduler.request_filters import RequestFilters
from osc_placement.scheduler.scheduling import Scheduling
from osc_placement.scheduler.server_order import order_of
from osc_placement.scheduler.ways import BUSY, STATE, Obstacle
from osc_placement.sources.source import Source, classes_of

# Each of these gives a server a NUMA layout, which must fit the host's.
_NUMA = ("numa_", "mem_page_size", "pmem", "cpu_realtime")
_DEFAULTS = Routine(
    "The scheduler has Nova's default options and filters; --nova-conf reads the real ones.",
    in_short="default scheduler options",
)
_HOSTS_SUIT = Routine(
    "Any host is in the server's cell, and has a CPU and storage that suit it.",
    in_short="hosts that suit the server",
)
_CPUS_SUIT = Routine(
    "Any host has a CPU and storage that suit the server.", in_short=_HOSTS_SUIT.in_short
)
_PLAIN_PORTS = Routine(
    "The server names no host, and its ports need no bandwidth or device.",
    in_short="no named host, plain ports",
)
_NO_OTHER_PORTS = Routine(
    "The server names no host, and has no other port that needs bandwidth or a device.",
    in_short="no named host, no other ports",
)
_UNREAD_PORTS = Routine(
    "Neutron's ports were not read. They need no device, and only the bandwidth that is held now.",
    in_short="plain ports",
)
_NO_HINTS = Routine(
    "The server has no scheduler hints, which this Nova does not show.", in_short="no hints"
)
_NO_FILTERS = "Nova's scheduler filters were not applied, as --placement-only asks."


class Scheduler:
    """Nova's scheduler, as far as it can be seen from outside."""

    def __init__(self, source: Source) -> None:
        self.source, self.context, self.settings = source, source.context, source.settings

    def order_of(
        self, server: Server, held: Claim, *, with_groups: bool = True, with_ports: bool = True
    ) -> Order:
        return order_of(self.context, server, held, with_groups=with_groups, with_ports=with_ports)

    def schedule(self, order: Order, *, with_filters: bool = True) -> Scheduling:
        caveats = Caveats(assumed=list(_defaults_in_use(order, self.settings)))

        translation = translate(order.flavor, order.properties, boot_from_volume=order.from_volume)
        inside, sees_inside = Inside(order), with_filters and self._has_layouts
        if sees_inside:
            inside = with_needs(
                order, self.source, caveats, needs_image=bool(translation.image_needs)
            )
            order = inside.order
        for_devices = self._devices(inside, translation.request, caveats)
        for_devices = combine(for_devices, ports.request_of(order.ports))
        request = combine(translation.request, for_devices)
        request, origins = self._as_released(order, request, caveats)

        request_filters = RequestFilters(order, self.source, caveats)
        additions = request_filters.additions(request, translation.clashes)
        fallback = self._fallback(order, translation, for_devices)
        _note_hidden_needs(order, translation, self.settings, caveats)
        if not sees_inside:
            _note_hidden_layout(order, translation, caveats)
        ports.note_hidden_needs(order, caveats, knows_own_devices=inside.has_ports)

        filters = filters_for(order, self.source.fleet, caveats) if with_filters else None
        caveats.assumed += _blind_spots(order)
        if not with_filters:
            caveats.assumed.append(_NO_FILTERS)

        refusal = request_filters.refusal or _clash(translation) or order.network_refusal
        return Scheduling(
            order=order,
            request=combine(request, additions),
            fallback=combine(fallback, additions) if fallback else None,
            filters=filters,
            caveats=caveats.without_repeats(),
            origins=origins | ports.origins(order.ports) | request_filters.origins,
            refusal=refusal
            or inside.refusal
            or unsupported_policy(order.groups or (), self.settings),
            own_host=self._own_host(order),
            may_stay=order.resized_from is not None and self.settings.resizes_on_same_host,
            warnings=tuple(_warnings(order, translation)),
            other_specs=translation.unjudged,
            clashes=translation.clashes,
            limit=_limit(order, self.settings),
            judges_nova=with_filters,
        )

    def refusal(self, way: Way, order: Order) -> Obstacle | None:
        return ways.refusal(way, order, Release.of(self.context.nova_version), self.settings)

    def with_refusals(self, found: Scheduling) -> Scheduling:
        """With what Nova has against moving its server at all, if that has a host."""
        server = found.order.server
        home = self.context.hypervisor_of(server) if server else None
        if found.order.resized_from:
            return replace(found, refusal=resizing.refusal(found.order, home) or found.refusal)
        if not (server and home) or home.bare_metal or server.offloaded:
            return found
        order = replace(found.order, server=self.context.with_shares(server))
        tried = ways.to_try(server, evacuates=not home.up)
        refused = [obstacle for way in tried if (obstacle := self.refusal(way, order))]
        if len(refused) < len(tried):
            # That a paused server is not moved cold is no news.
            refused = [one for one in refused if one.code != STATE]
        reasons = " ".join(dict.fromkeys(str(obstacle.reason) for obstacle in refused))
        lasting = [one for one in refused if one.is_sure and one.code not in (BUSY, STATE)]
        if len(lasting) == len(tried):
            return replace(found, refusal=reasons)
        if refused and Way.LIVE in tried and not self.refusal(Way.COLD, order):
            reasons += " A cold migration, which restarts it, is allowed."
        return replace(found, refused_ways=reasons)

    @property
    def _has_layouts(self) -> bool:
        return self.context.layouts is not None and self.context.hypervisors is not None

    def _fallback(self, order: Order, first: Translation, for_devices: Request) -> Request | None:
        """For pinned CPUs Nova asks a second time, with VCPU in place of PCPU."""
        if not (first.is_dedicated and self.settings.falls_back_to_vcpu) or order.holds("PCPU"):
            return None
        second = translate(
            order.flavor, order.properties, boot_from_volume=order.from_volume, pins=False
        )
        request, _ = self._as_released(order, combine(second.request, for_devices), Caveats())
        return request

    def _devices(self, inside: Inside, request: Request, caveats: Caveats) -> Request:
        """The groups that the flavor's specs alone do not give."""
        order = inside.order
        aliased = devices.alias_groups(order, self.settings)
        asked = {*classes_of(request), *(name for g in aliased or () for name in g.resources)}
        shares = devices.held_groups(order, asked, self.source)
        held = {f"_held{number}": share for number, share in enumerate(shares)}
        names = {name for share in held.values() for name in share.group.resources}
        is_known = aliased is not None or inside.has_aliases
        if not is_known and all(name.startswith(devices.PORT_CLASSES) for name in names):
            devices.note_unknown_alias(order, self.settings, caveats)
        if held:
            text = "A server needs as much {names} as it holds now, of any device that has it."
            caveats.assumed.append(Phrase(text, names=some_of(names)))
        owned = (replace(g, required=(*g.required, OWNER_TRAIT)) for g in aliased or ())
        groups = {f"_pci{n}": group for n, group in enumerate(owned)}
        groups |= {name: share.group for name, share in held.items()}
        subtrees = devices.port_subtrees(held, self.source.topology) if held else ()
        return Request(groups, root_required=(OWNER_TRAIT,), same_subtree=subtrees)

    def _as_released(
        self, order: Order, request: Request, caveats: Caveats
    ) -> tuple[Request, dict[str, str]]:
        """Without the traits that this Nova does not yet ask for, and with their origins."""
        release = Release.of(self.context.nova_version)
        origins = dict.fromkeys(image_traits(order.properties), "the image")
        stated = {key.partition(":")[2] for key in order.specs if key.startswith("trait")}

        def is_asked(trait: str, *, on_root: bool = False) -> bool:
            if trait not in TRAIT_SINCE or (not on_root and trait in {*stated, *origins}):
                return True
            if (is_known := release.has(TRAIT_SINCE[trait])) is not None:
                return is_known
            is_had = bool(self.source.marked(trait))
            text = "This Nova's release is not known for sure. It is taken {verb} for {trait}, "
            text += "which {who} provider has."
            verb, who = ("to ask", "some") if is_had else ("not to ask", "no")
            caveats.assumed.append(Phrase(text, verb=verb, trait=trait, who=who))
            return is_had

        def trimmed(group: RequestGroup) -> RequestGroup:
            return replace(group, required=tuple(filter(is_asked, group.required)))

        groups = {name: trimmed(group) for name, group in request.groups.items()}
        roots = tuple(trait for trait in request.root_required if is_asked(trait, on_root=True))
        origins = {trait: origin for trait, origin in origins.items() if trait not in stated}
        origins |= dict.fromkeys([OWNER_TRAIT, *request.root_forbidden], "Nova itself")
        return replace(request, groups=groups, root_required=roots), origins

    def _own_host(self, order: Order) -> str | None:
        if not (order.server and order.server.node):
            return None
        if likely := self.source.fleet.likely_hosts(order.server):
            return likely[0].uuid
        return next(iter(self.source.topology.hosts_of(order.held)), None)


def _defaults_in_use(order: Order, settings: Settings) -> Iterable[Words]:
    if not settings.are_given:
        yield _DEFAULTS
    if order.zone and order.zone == settings.schedule_zone and not order.server:
        text = "The zone is {zone}, which default_schedule_zone gives a boot that names none."
        yield Phrase(text, zone=order.zone)


def _limit(order: Order, settings: Settings) -> int | None:
    """Nova asks for every candidate if a group or a hint ties the server to others."""
    tying_hints = ("group", SameHostFilter.hint, DifferentHostFilter.hint)
    is_tied = order.groups or any(hint in order.hints for hint in tying_hints)
    return None if is_tied else settings.most_candidates


def _clash(translation: Translation) -> Phrase | None:
    text = "The image requires {traits:and}, which the flavor forbids, so Placement refuses "
    text += "Nova's request. Choose another image or flavor."
    return Phrase(text, traits=translation.clashes) if translation.clashes else None


def _note_hidden_needs(
    order: Order, first: Translation, settings: Settings, caveats: Caveats
) -> None:
    if order.image_fault:
        text = "What the {root} asks for was not judged: {why}."
        root = "boot volume" if order.from_volume else "image"
        caveats.unjudged.append(Phrase(text, root=root, why=order.image_fault))
    if profile := order.specs.get("accel:device_profile"):
        text = "The device profile {name} was not judged: only Cyborg knows what it asks for."
        caveats.unjudged.append(Phrase(text, name=profile))
    loose = [key for key in first.unjudged if ":" not in key]
    is_guessed = any(key.startswith(SPECS_SCOPE) for key in order.specs)
    if loose and not (settings.are_given or is_guessed):
        text = (
            "The extra spec {keys} was not judged: only nova.conf says whether a filter reads it."
        )
        caveats.unjudged.append(Phrase(text, keys=some_of(loose)))


def _note_hidden_layout(order: Order, first: Translation, caveats: Caveats) -> None:
    asked: Mapping[str, str] = {**order.properties, **order.specs}
    numa = [key for key in asked if key[:3] in ("hw:", "hw_") and key[3:].startswith(_NUMA)]
    if "PCPU" in classes_of(first.request):
        numa.append("pinned CPUs")
    if numa:
        text = "The NUMA layout ({what}) was not judged: Nova does not show the hosts' own. "
        text += "--nova-db reads them for Nova's filters."
        caveats.unjudged.append(Phrase(text, what=some_of(numa)))


def _blind_spots(order: Order) -> Iterable[Words]:
    server = order.server
    if order.image is None and not order.image_fault:
        root_disk = "boot volume" if order.from_volume else "image"
        yield Routine(f"The {root_disk} asks for nothing.", in_short=f"a plain {root_disk}")
    if server and server.host:
        yield _HOSTS_SUIT if order.nova_cell is None else _CPUS_SUIT
        if not order.has_own_ports:
            yield _UNREAD_PORTS
    else:
        yield _NO_OTHER_PORTS if order.ports or order.has_own_ports else _PLAIN_PORTS
    if server and server.hints is None:
        yield _NO_HINTS
    if server and server.zone and not server.zone_is_sure:
        yield "The server is pinned to its zone, which this Nova does not show."


def _warnings(order: Order, translation: Translation) -> Iterable[str]:
    name = order.flavor.name
    for key, fault in translation.ignored.items():
        yield f"Nova ignores the extra spec {key} of flavor {name!r}: {fault}."
    if translation.image_needs and not order.server:
        properties = "; ".join(translation.image_needs)
        yield f"Nova boots flavor {name!r} only from an image with {properties}."
