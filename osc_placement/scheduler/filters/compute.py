"""The filters that judge a host by its own record in Nova."""

import ipaddress

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.phrases import Phrase, Words
from osc_placement.model.remedy import Remedy, openstack
from osc_placement.scheduler.filters.base import HostFilter, Objection, note_hidden_data
from osc_placement.scheduler.order import Caveats, Order

DISABLED = "disabled"

_NEAR_ADDRESS = "build_near_host_ip"


class AllHostsFilter(HostFilter):
    """Passes every host."""

    def objection(self, order: Order, host: Host) -> Objection | None:
        return None


class ComputeFilter(HostFilter):
    """The host's compute service must be up and enabled."""

    def objection(self, order: Order, host: Host) -> Objection | None:
        assert host.hypervisor
        service = host.hypervisor.host
        if host.is_down:
            advice = "Start nova-compute there, or lift its forced-down flag. To see its state"
            remedy = openstack("compute service list --long", f"--host={service}", advice=advice)
            return Objection("down", Phrase("its compute service is down"), remedy)
        if not host.hypervisor.enabled:
            words = [service, "nova-compute"]
            if service.startswith("-"):
                words.insert(0, "--")
            remedy = openstack("compute service set --enable", *words, advice="If it may be used")
            return Objection(DISABLED, Phrase("its compute service is disabled"), remedy)
        return None


class SimpleCIDRAffinityFilter(HostFilter):
    """The host's address must be in the network that a hint names."""

    def evidence(self, order: Order, context: Context) -> Words | None:
        return f"the server has the hint {_NEAR_ADDRESS}" if _NEAR_ADDRESS in order.hints else None

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if _NEAR_ADDRESS not in order.hints:
            return True
        try:
            _hinted_network(order)
            for hypervisor in (fleet.context.hypervisors or {}).values():
                ipaddress.ip_address(hypervisor.address or "")
        except ValueError:
            note_hidden_data(f"The hint {_NEAR_ADDRESS}", caveats)
            return False
        return True

    def objection(self, order: Order, host: Host) -> Objection | None:
        assert host.hypervisor
        if _NEAR_ADDRESS not in order.hints:
            return None
        if ipaddress.ip_address(host.hypervisor.address or "") in _hinted_network(order):
            return None
        detail = Phrase("its address is outside the hint's network")
        return Objection("hint", detail, Remedy("Boot anew."))


def _hinted_network(order: Order) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    address, prefix = order.hints[_NEAR_ADDRESS][:1], order.hints.get("cidr", ["/24"])[:1]
    return ipaddress.ip_network("".join([*address, *prefix]), strict=False)


class JsonFilter(AllHostsFilter):
    """Runs the query of a hint on the scheduler's record of the host. Without one, all pass."""

    def can_judge(self, order: Order, fleet: Fleet, caveats: Caveats) -> bool:
        if "query" in order.hints:
            note_hidden_data("The hint 'query'", caveats)
        return "query" not in order.hints
