"""The filter that compares a flavor's extra specs with the scheduler's record of a host."""

import functools
import json
from collections.abc import Sequence

from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.model.records import ADDRESS_BITS_SPEC, CHANGING_CAPABILITIES, CapabilitySpec
from osc_placement.model.remedy import openstack
from osc_placement.scheduler.filters.base import (
    HostFilter,
    Objection,
    hosts_that_matter,
    note_hidden_data,
)
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.release import Release
from osc_placement.scheduler.spec_matching import matches

_ADDRESS_BITS_SINCE = 29
# A longer value, such as a list of CPU features, is left out of a reason.
_LONGEST_SHOWN = 40


class ComputeCapabilitiesFilter(HostFilter):
    """Each spec must match a field of the host's record. One that Nova hides is passed over."""

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if not (specs := order.flavor.capability_specs):
            return True
        hosts = hosts_that_matter(order, fleet)
        hidden = [one for one in specs if any(_field(one, host) is None for host in hosts)]
        if hidden:
            note_hidden_data(f"The extra spec {some_of(one.key for one in hidden)}", caveats)
        changing = [one.key for one in specs if one.field in CHANGING_CAPABILITIES]
        if changing := [key for key in changing if key not in {one.key for one in hidden}]:
            text = "The extra spec {keys} was judged only as the hosts are now, though each "
            text += "further server changes that."
            caveats.unjudged.append(Phrase(text, keys=some_of(changing)))
        return not hidden or any(_field(one, host) is not None for one in specs for host in hosts)

    def objection(self, order: Order, host: Host) -> Objection | None:
        for spec in order.flavor.capability_specs:
            if (field := _field(spec, host)) is None:
                continue
            value = _part_of(field, spec.path)
            if value is None or not matches(value, spec.test):
                advice = "Change the flavor's spec, or add a host that meets it. To see this one"
                remedy = openstack(
                    "hypervisor show --os-compute-api-version 2.87", host.uuid, advice=advice
                )
                return Objection("capability", _mismatch(spec, value), remedy)
        return None


def _field(spec: CapabilitySpec, host: Host) -> str | None:
    """The field that the spec reads, as text. None if that cannot be seen."""
    hypervisor = host.hypervisor
    assert hypervisor
    if spec.key == ADDRESS_BITS_SPEC:
        release = Release.of(host.fleet.context.nova_version)
        if not release.has(_ADDRESS_BITS_SINCE):
            return None
    of_its_own = {
        "uuid": hypervisor.uuid,
        "host": hypervisor.host,
        "nodename": hypervisor.name,
        "hypervisor_hostname": hypervisor.name,
        "hypervisor_type": hypervisor.driver,
        "hypervisor_version": str(hypervisor.version) if hypervisor.version else None,
        "host_ip": hypervisor.address,
    }
    return of_its_own.get(spec.field) or hypervisor.capabilities.get(spec.field)


@functools.lru_cache(maxsize=1024)
def _part_of(field: str, path: Sequence[str]) -> str | None:
    """Nova reads a field as JSON to look inside it. None if it has no such part."""
    if not path:
        return field
    try:
        value = json.loads(field)
    except (ValueError, RecursionError):
        return None
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return None if value is None else str(value)


def _mismatch(spec: CapabilitySpec, value: str | None) -> Phrase:
    name = ":".join([spec.field, *spec.path])
    if value is None:
        text = "it reports no {name}, and the flavor asks for {test!r}"
    elif len(value) > _LONGEST_SHOWN or spec.field == "host_ip":
        text = "its {name} does not match the flavor's {test!r}"
    else:
        text = "its {name} is {value}, and the flavor asks for {test!r}"
    return Phrase(text, name=name, value=value, test=spec.test)
