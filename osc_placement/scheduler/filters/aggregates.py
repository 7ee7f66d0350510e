"""The filters that judge a host by the properties of its aggregates in Nova."""

import abc

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.image_properties import as_nova_compares
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.remedy import openstack
from osc_placement.scheduler.filters.base import HostFilter, Objection
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.release import Release
from osc_placement.scheduler.request_filters import ANY_PROJECT, TENANT_KEY, for_tenants, marked
from osc_placement.scheduler.spec_matching import matches

SPECS_SCOPE = "aggregate_instance_extra_specs:"

_SHOW_AGGREGATES = openstack(
    "aggregate list --long", advice="Nova's aggregates decide that. To see them"
)
# From this release on, the filter for tenants reads every key that begins with TENANT_KEY.
_TENANT_PREFIX_SINCE = 30


class _AggregateFilter(HostFilter):
    """Needs Nova's aggregates. The request filters say so where those are hidden."""

    @abc.abstractmethod
    def mismatch(self, order: Order, host: Host) -> Phrase | None: ...

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        return fleet.context.aggregates is not None

    def objection(self, order: Order, host: Host) -> Objection | None:
        detail = self.mismatch(order, host)
        return Objection("aggregate", detail, _SHOW_AGGREGATES) if detail else None


class AvailabilityZoneFilter(_AggregateFilter):
    """The host must be in the zone that is asked for."""

    def mismatch(self, order: Order, host: Host) -> Phrase | None:
        zones = host.metadata.get("availability_zone") or {host.fleet.settings.default_zone}
        if order.zone is None or order.zone in zones:
            return None
        return Phrase("it is in zone {zones:and}", zones=sorted(zones))


class AggregateInstanceExtraSpecsFilter(_AggregateFilter):
    """Some aggregate must match each extra spec that has this filter's scope, or no scope."""

    def evidence(self, order: Order, context: Context) -> Words | None:
        scoped = [key for key in order.specs if key.startswith(SPECS_SCOPE)]
        return f"the flavor has {some_of(scoped)}" if scoped else None

    def mismatch(self, order: Order, host: Host) -> Phrase | None:
        for full_key, spec in order.specs.items():
            if ":" in full_key and not full_key.startswith(SPECS_SCOPE):
                continue
            key = full_key.removeprefix(SPECS_SCOPE)
            if not any(matches(value, spec) for value in host.metadata.get(key, ())):
                return Phrase("none of its aggregates has {key}={spec}", key=key, spec=spec)
        return None


class AggregateMultiTenancyIsolation(_AggregateFilter):
    """A host whose aggregates name projects takes only the servers of those projects."""

    def evidence(self, order: Order, context: Context) -> Words | None:
        return marked(for_tenants(context), TENANT_KEY)

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        reserved = for_tenants(fleet.context)
        if reserved and order.project is None:
            caveats.assumed.append(ANY_PROJECT)
        keys = {key for found in reserved for key in found.metadata if key.startswith(TENANT_KEY)}
        longer_keys = keys - {TENANT_KEY}
        if longer_keys and _reads_longer_keys(fleet.context) is None:
            text = "Whether {name} reads {keys} was not judged: it does from Nova 30 on, "
            text += "and this Nova's API does not tell if it is that new."
            caveats.unjudged.append(Phrase(text, name=self.name, keys=some_of(longer_keys)))
        return super().can_judge(order, fleet, caveats)

    def mismatch(self, order: Order, host: Host) -> Phrase | None:
        keys = [key for key in host.metadata if key.startswith(TENANT_KEY)]
        if keys and _reads_longer_keys(host.fleet.context) is False:
            keys = [key for key in keys if key == TENANT_KEY]
        if not keys or any(order.project in host.metadata[key] for key in keys):
            return None
        return Phrase("an aggregate keeps it for other projects")


def _reads_longer_keys(context: Context) -> bool | None:
    return Release.of(context.nova_version).has(_TENANT_PREFIX_SINCE)


class AggregateImagePropertiesIsolation(_AggregateFilter):
    """Where the image and an aggregate both have a property, their values must agree."""

    def mismatch(self, order: Order, host: Host) -> Phrase | None:
        for key, given in order.properties.items():
            is_read = ":" not in key and key.startswith(host.fleet.settings.image_namespace)
            if not is_read or key not in host.metadata:
                continue
            value = as_nova_compares(key, given)
            if value and value not in host.metadata[key]:
                text = "its aggregates take only images with {key}={values:or}"
                if value != given:
                    text += ", and Nova reads this image's value as {value}"
                return Phrase(text, key=key, values=sorted(host.metadata[key]), value=value)
        return None


class AggregateTypeAffinityFilter(_AggregateFilter):
    """A host whose aggregates name flavors takes only those flavors."""

    def evidence(self, order: Order, context: Context) -> Words | None:
        every = (context.aggregates or {}).values()
        return marked(
            [found for found in every if "instance_type" in found.metadata], "instance_type"
        )

    def mismatch(self, order: Order, host: Host) -> Phrase | None:
        names = host.metadata.get("instance_type")
        if not names or order.flavor.name in names:
            return None
        return Phrase("its aggregates take only the flavors {names}", names=some_of(names))
