"""Nova's request filters: the aggregates and root traits that it adds to a flavor's request.

Most are switched on in nova.conf. Without that file, a filter counts as on if the cloud has
metadata that only this filter reads, and the answer says so.
"""

from collections.abc import Collection, Sequence

from osc_placement.api import Request, RequestGroup
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.context import Context
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.records import Aggregate
from osc_placement.model.settings import Settings
from osc_placement.scheduler import segments
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.release import Release
from osc_placement.sources.source import Source

TENANT_KEY = "filter_tenant_id"
ANY_PROJECT = "The server's project is not one of those for which an aggregate keeps hosts."

_DEVICE_TRAITS = {
    "hw_cdrom_bus": "COMPUTE_STORAGE_BUS",
    "hw_disk_bus": "COMPUTE_STORAGE_BUS",
    "hw_video_model": "COMPUTE_GRAPHICS_MODEL",
    "hw_vif_model": "COMPUTE_NET_VIF_MODEL",
    "hw_architecture": "HW_ARCH",
    "hw_emulation_architecture": "COMPUTE_ARCH",
    "hw_viommu_model": "COMPUTE_VIOMMU",
}


def is_on(
    given: bool,
    name: str,
    evidence: Words | None,
    order: Order,
    settings: Settings,
    caveats: Caveats,
) -> bool:
    """Whether an optional rule applies. Without nova.conf, ``evidence`` is the data for it."""
    if settings.are_given or not evidence:
        return given
    if order.may_guess:
        caveats.assumed.append(Phrase("{name} counts as on, since {why}.", name=name, why=evidence))
    else:
        text = "{name} was not judged, though {why}. --nova-conf, --project or --zone applies it."
        caveats.unjudged.append(Phrase(text, name=name, why=evidence))
    return order.may_guess


def marked(aggregates: Collection[Aggregate], mark: str) -> Phrase | None:
    """Evidence for ``is_on``."""
    names = some_of(found.name for found in aggregates)
    text = (
        "aggregate {names} has {mark}" if len(aggregates) == 1 else "aggregates {names} have {mark}"
    )
    return Phrase(text, names=names, mark=mark) if aggregates else None


def for_tenants(context: Context) -> list[Aggregate]:
    known = (context.aggregates or {}).values()
    return [found for found in known if any(key.startswith(TENANT_KEY) for key in found.metadata)]


class RequestFilters:
    """Applies each to one order. ``origins`` and ``refusal`` are those of a ``Scheduling``."""

    def __init__(self, order: Order, source: Source, caveats: Caveats) -> None:
        self._order, self._source, self._caveats = order, source, caveats
        self._context, self._settings = source.context, source.settings
        self._aggregates = list((source.context.aggregates or {}).values())
        self.origins: dict[str, str] = {}
        self.refusal: Words | None = None

    def additions(self, request: Request, also_required: Collection[str]) -> Request:
        """What they add to ``request``."""
        if self._context.aggregates is None:
            text = "Zones, and tenant and isolated aggregates, were not judged: {why}."
            self._caveats.unjudged.append(Phrase(text, why=self._context.why_unread("aggregates")))
        choices = filter(None, [self._of_tenant(), self._of_zone(), *self._of_segments()])
        required = {*also_required, *(t for g in request.groups.values() for t in g.required)}
        group = RequestGroup(
            member_of=tuple(dict.fromkeys(choices)), not_member_of=self._isolated(required)
        )
        traits = [*self._image_type(), *self._image_devices()]
        self.origins |= dict.fromkeys(traits, "the image")
        groups = {} if group == RequestGroup() else {UNNUMBERED: group}
        return Request(groups, root_required=tuple(dict.fromkeys(traits)))

    def _is_on(self, given: bool, name: str, evidence: Words | None) -> bool:
        return is_on(given, name, evidence, self._order, self._settings, self._caveats)

    def _from(self, origin: str, aggregates: Sequence[Aggregate]) -> tuple[str, ...]:
        """The aggregates' UUIDs. It notes where each of them comes from."""
        uuids = tuple(sorted(found.uuid for found in aggregates))
        for uuid in uuids:
            self.origins.setdefault(uuid, origin)
        return uuids

    def _of_tenant(self) -> tuple[str, ...]:
        settings, project = self._settings, self._order.project
        reserved, option = for_tenants(self._context), "limit_tenants_to_placement_aggregate"
        if not self._is_on(settings.limits_tenants, option, marked(reserved, TENANT_KEY)):
            return ()
        if project is None:
            if settings.requires_tenant_aggregate:
                text = "Each project is held to its own aggregates, and no --project was given."
                self._caveats.unjudged.append(text)
            elif reserved:
                self._caveats.assumed.append(ANY_PROJECT)
            return ()
        own = [
            found
            for found in reserved
            if any(k.startswith(TENANT_KEY) and v == project for k, v in found.metadata.items())
        ]
        if not own and settings.requires_tenant_aggregate and self._context.aggregates is not None:
            self.refusal = Phrase(
                "Nova gives up before it asks Placement: placement_aggregate_required_for_tenants "
                "is on, and no aggregate has {key}={project}. Set that property on one.",
                key=TENANT_KEY,
                project=project,
            )
        return self._from("the project", own)

    def _of_zone(self) -> tuple[str, ...]:
        zone = self._order.zone
        if not (zone and asks_zone(self._settings, Release.of(self._context.nova_version))):
            return ()
        found = [aggregate for aggregate in self._aggregates if aggregate.zone == zone]
        if not found and self._aggregates:
            text = "No aggregate has the zone {zone}, so Nova does not ask Placement for it."
            self._caveats.assumed.append(Phrase(text, zone=zone))
        return self._from(f"the zone {zone}", found)

    def _of_segments(self) -> list[tuple[str, ...]]:
        order, context = self._order, self._context
        if not segments.may_be_routed(context, self._settings):
            return []
        choices = segments.choices_of(order, context.attachments)
        lacks_its_ports = order.server and order.server.host and not order.has_own_ports
        if choices is None or lacks_its_ports:
            why = context.why_unread("ports" if lacks_its_ports else "subnets")
            text = "Which hosts reach the server's routed networks was not judged: {why}."
            self._caveats.unjudged.append(Phrase(text, why=why))
        elif not (order.ports or order.networks or order.has_own_ports):
            self._caveats.assumed.append("Every host reaches its networks.")
        if not choices or not self._asks_for_segments(choices[0].origin):
            return []
        return list(map(self._aggregates_of, choices))

    def _asks_for_segments(self, origin: str) -> bool:
        evidence = "a port or a network is routed"
        if self._is_on(self._settings.asks_routed_networks, segments.OPTION, evidence):
            return True
        if self._order.keeps_segments:
            text = "A server stays on its ports' segments, though {option} is off."
            self._caveats.assumed.append(Phrase(text, option=segments.OPTION))
            return True
        text = "Nova may pick a host that does not reach {origin}, since {option} is off."
        self._caveats.unjudged.append(Phrase(text, origin=origin, option=segments.OPTION))
        return False

    def _aggregates_of(self, choice: segments.SegmentChoice) -> tuple[str, ...]:
        """Nova takes them from each segment's provider, and not from its own list."""
        source, uuids = self._source, set[str]()
        for segment in choice.segments:
            found = source.aggregates(segment) if segment in source.topology else ()
            if not found:
                self.refusal = Phrase(
                    "Nova gives up before it asks for hosts: Placement has no aggregate for "
                    "{segment}, which is routed. Check [placement] and [nova] in neutron.conf.",
                    segment=segment,
                )
            uuids.update(found)
        for uuid in uuids:
            self.origins.setdefault(uuid, choice.origin)
        return tuple(sorted(uuids))

    def _isolated(self, required: Collection[str]) -> tuple[str, ...]:
        keys = {f"trait:{trait}" for trait in required}
        barred = [
            found
            for found in self._aggregates
            if any(
                key.startswith("trait:") and value == "required" and key not in keys
                for key, value in found.metadata.items()
            )
        ]
        evidence = marked(barred, "a required trait that the request lacks")
        option = "enable_isolated_aggregate_filtering"
        if not self._is_on(self._settings.isolates_aggregates, option, evidence):
            return ()
        return self._from("an isolated aggregate", barred)

    def _image_type(self) -> list[str]:
        image = self._order.image
        if self._order.from_volume or not (self._settings.asks_image_type and image):
            return []
        return self._if_known([f"COMPUTE_IMAGE_TYPE_{image.disk_format}".upper()])

    def _image_devices(self) -> list[str]:
        properties = self._order.properties if self._settings.asks_image_devices else {}
        traits = [
            f"{prefix}_{properties[key]}".replace("-", "_").upper()
            for key, prefix in _DEVICE_TRAITS.items()
            if key in properties
        ]
        return self._if_known(traits)

    def _if_known(self, traits: list[str]) -> list[str]:
        """Nova adds none of these traits if one of them does not exist."""
        return traits if traits and self._source.known_traits.issuperset(traits) else []


def asks_zone(settings: Settings, release: Release) -> bool:
    """Whether Placement is asked for the zone. Otherwise only AvailabilityZoneFilter keeps it."""
    if release.has(28):
        return True
    if settings.asks_zone is not None:
        return settings.asks_zone
    # The option is on by default from Nova 24.
    return release.has(24) is not False
