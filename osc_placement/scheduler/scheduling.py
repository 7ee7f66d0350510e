"""Rebuilds what Nova's scheduler would do with an order, as the cloud's own release would."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from osc_placement.api import InvalidInput, Request, RequestGroup
from osc_placement.model.context import Context
from osc_placement.model.moves import Way
from osc_placement.model.ownership import OWNER_TRAIT
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.model.records import Image, Server
from osc_placement.model.settings import Settings
from osc_placement.model.topology import Claim
from osc_placement.scheduler import devices, ways
from osc_placement.scheduler.combining import combine
from osc_placement.scheduler.flavor_request import Translation, image_traits, translate
from osc_placement.scheduler.holdings import as_held
from osc_placement.scheduler.host_filters import (
    GROUP_FILTERS,
    HINT_FILTERS,
    HostFilters,
    unsupported_policy,
)
from osc_placement.scheduler.order import Caveats, Order, Scheduling
from osc_placement.scheduler.release import TRAIT_SINCE, Release
from osc_placement.scheduler.request_filters import RequestFilters
from osc_placement.scheduler.ways import BUSY, STATE, Obstacle
from osc_placement.sources.source import Source, classes_of

# Each of these gives a server a NUMA layout, which must fit the host's.
_NUMA = ("numa_", "mem_page_size", "pmem", "cpu_realtime")
_DEFAULTS = "The scheduler has Nova's default options and filters; --nova-conf reads the real ones."
_NO_FILTERS = "Nova's scheduler filters were not applied, as --placement-only asks."


@dataclass(frozen=True)
class Scheduler:
    """Nova's scheduler, as far as it can be seen from outside."""

    source: Source
    context: Context
    settings: Settings = field(default_factory=Settings)

    def order_of(self, server: Server, held: Claim) -> Order:
        """``held`` is the server's claim."""
        if server.flavor is None:
            state = "in a cell that is down" if server.unreachable else server.status
            raise InvalidInput(f"Nova shows no flavor of server {server.label}, which is {state}.")
        image = self.context.image(server.image) if server.image else None
        fault = self.context.why_unread("images") if server.image and not image else None
        if server.image and server.image_properties is not None:
            # Glance's image may have changed since, but only it has the traits.
            image = image or Image(server.image)
            traits = {k: value for k, value in image.properties.items() if k.startswith("trait:")}
            image = replace(image, properties={**server.image_properties, **traits})
        zone, project = server.zone, server.project_id
        order = Order(server.flavor, image, fault, not server.image, zone, project, server, held)
        return as_held(order)

    def schedule(self, order: Order, *, with_filters: bool = True) -> Scheduling:
        caveats = Caveats([] if self.settings.are_given else [_DEFAULTS])
        if order.zone and order.zone == self.settings.schedule_zone and not order.server:
            text = "The zone is {zone}, which default_schedule_zone gives a boot that names none."
            caveats.assumed.append(Phrase(text, zone=order.zone))
        first = translate(order.flavor, order.properties, boot_from_volume=order.from_volume)
        added = self._devices(order, first.request, caveats)
        request, origins = self._as_released(order, combine(first.request, added), caveats)
        filtering = RequestFilters(order, self.context, self.settings, self.source, caveats)
        more = filtering.additions(request, first.clashes)
        fallback = None
        if first.is_dedicated and self.settings.falls_back_to_vcpu and not order.holds("PCPU"):
            second = translate(
                order.flavor, order.properties, boot_from_volume=order.from_volume, pins=False
            )
            fallback = self._as_released(order, combine(second.request, added), Caveats())[0]
        _note_hidden_needs(order, first, self.settings, caveats)
        filters = against_group = None
        if with_filters:
            filters = HostFilters(order, self.context, self.settings, caveats).build()
            against_group = self._against_group(order)
        caveats.assumed += [
            *_blind_spots(order, self.settings),
            *[_NO_FILTERS] * (not with_filters),
        ]
        return Scheduling(
            order,
            combine(request, more),
            fallback and combine(fallback, more),
            filters,
            Caveats([*dict.fromkeys(caveats.assumed)], [*dict.fromkeys(caveats.unjudged)]),
            origins | filtering.origins,
            filtering.refusal or _clash(first) or against_group,
            self._own_host(order),
            tuple(_warnings(order, first)),
            first.unjudged,
            first.clashes,
            _limit(order, self.settings),
        )

    def refusal(self, way: Way, order: Order) -> Obstacle | None:
        return ways.refusal(way, order, Release.of(self.context.nova_version), self.settings)

    def with_refusals(self, found: Scheduling) -> Scheduling:
        """With what Nova has against moving its server at all, if that has a host."""
        server = found.order.server
        home = server and self.context.hypervisor_of(server)
        if not (server and home) or home.bare_metal or server.offloaded:
            return found
        order = replace(found.order, server=self.context.with_shares(server))
        if not home.up:
            tried = [Way.EVACUATE]
        elif server.status == "SHUTOFF":
            tried = [Way.COLD]
        else:
            tried = [Way.LIVE, Way.COLD]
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

    def _against_group(self, order: Order) -> Phrase | None:
        if order.server is None or {*GROUP_FILTERS.values()} <= {*self.settings.filters}:
            return None
        return unsupported_policy(self.context.groups_of(order.server) or (), self.settings)

    def _devices(self, order: Order, request: Request, caveats: Caveats) -> Request:
        """The groups that the flavor's specs alone do not give."""
        aliased = devices.alias_groups(order, self.settings)
        asked = {*classes_of(request), *(name for g in aliased or () for name in g.resources)}
        shares = devices.held_groups(order, asked, self.source)
        held = {f"_held{number}": share for number, share in enumerate(shares)}
        names = {name for share in held.values() for name in share.group.resources}
        if aliased is None and all(name.startswith(devices.PORT_CLASSES) for name in names):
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
        return dataclasses.replace(request, groups=groups, root_required=roots), origins

    def _own_host(self, order: Order) -> str | None:
        if not (order.server and order.server.node):
            return None
        topology, hypervisor = self.source.topology, self.context.hypervisor_of(order.server)
        found = (hypervisor and topology.get(hypervisor.uuid)) or topology.by_name.get(
            order.server.node
        )
        return found.uuid if found else next(iter(topology.hosts_of(order.held)), None)


def _limit(order: Order, settings: Settings) -> int | None:
    """Nova asks for every candidate if a hint ties the server to others."""
    has_tying_hint = any(hint in order.hints for hint in ("group", *HINT_FILTERS))
    is_in_a_group = bool(order.server and order.server.groups)
    return None if has_tying_hint or is_in_a_group else settings.most_candidates


def _clash(translation: Translation) -> Phrase | None:
    text = "The image requires {traits:and}, which the flavor forbids, so Placement refuses "
    text += "Nova's request. Choose another image or flavor."
    return Phrase(text, traits=translation.clashes) if translation.clashes else None


def _note_hidden_needs(order: Order, first: Translation, settings: Settings, told: Caveats) -> None:
    if order.image_fault:
        text = "What the image asks for was not judged: {why}."
        told.unjudged.append(Phrase(text, why=order.image_fault))
    asked: Mapping[str, str] = {**order.properties, **order.specs}
    numa = [key for key in asked if key[:3] in ("hw:", "hw_") and key[3:].startswith(_NUMA)]
    if "PCPU" in classes_of(first.request):
        numa.append("pinned CPUs")
    if numa:
        text = "The NUMA layout ({what}) was not judged: Nova does not show the hosts' own."
        told.unjudged.append(Phrase(text, what=some_of(numa)))
    if profile := order.specs.get("accel:device_profile"):
        text = "The device profile {name} was not judged: only Cyborg knows what it asks for."
        told.unjudged.append(Phrase(text, name=profile))
    loose = [key for key in first.unjudged if ":" not in key]
    is_guessed = any(key.startswith("aggregate_instance_extra_specs:") for key in order.specs)
    if loose and not (settings.are_given or is_guessed):
        text = (
            "The extra spec {keys} was not judged: only nova.conf says whether a filter reads it."
        )
        told.unjudged.append(Phrase(text, keys=some_of(loose)))


def _blind_spots(order: Order, settings: Settings) -> Iterable[str]:
    server = order.server
    if order.image is None and not order.image_fault:
        yield f"The {'boot volume' if order.from_volume else 'image'} asks for nothing."
    if server and server.host:
        yield "Any host is in the server's cell, and has a CPU and storage that suit it."
    else:
        yield "The server names no host, and its ports need no bandwidth or device."
    if settings.asks_routed_networks:
        yield "Every host reaches its networks."
    if server and server.hints is None:
        yield "The server has no scheduler hints, which this Nova does not show."
    if server and server.zone and not server.zone_is_sure:
        yield "The server is pinned to its zone, which this Nova does not show."


def _warnings(order: Order, translation: Translation) -> Iterable[str]:
    name = order.flavor.name
    for key, fault in translation.ignored.items():
        yield f"Nova ignores the extra spec {key} of flavor {name!r}: {fault}."
    if translation.image_needs and not order.server:
        properties = "; ".join(translation.image_needs)
        yield f"Nova boots flavor {name!r} only from an image with {properties}."
