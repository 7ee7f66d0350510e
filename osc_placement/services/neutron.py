"""Reads Neutron's ports, networks and subnets. Each filter takes several values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from osc_placement.api import InvalidInput
from osc_placement.api.identifiers import path
from osc_placement.api.replies import amounts, checked, field, optional, strings
from osc_placement.model.attachments import Port, PortGroup, Subnet
from osc_placement.services.service import Peer

T = TypeVar("T")
SERVICE_TYPE = "network"

_PROFILE = "binding:profile"
_PORT_FIELDS = (
    *("id", "name", "network_id", "device_id", "fixed_ips"),
    *("binding:vnic_type", _PROFILE, "resource_request"),
)
_PAGE_SIZE = "1000"


class Neutron(Peer):
    """A client of Neutron that only reads."""

    def ports(self, **filters: Sequence[str]) -> list[Port]:
        return list(self._list("ports", _port, _PORT_FIELDS, filters))

    def network_names(self, **filters: Sequence[str]) -> dict[str, str]:
        """By ID."""

        def network(item: object) -> tuple[str, str]:
            return field(item, "id", str), optional(item, "name", str) or ""

        return dict(self._list("networks", network, ("id", "name"), filters))

    def has_minimums(self, network: str) -> bool:
        """Whether the network's QoS policy has a minimum bandwidth or packet rate."""

        def policy_of(body: object) -> str | None:
            return optional(field(body, "network", dict), "qos_policy_id", str)

        def rule_types(body: object) -> list[str]:
            rules = field(field(body, "policy", dict), "rules", list)
            return [field(rule, "type", str) for rule in rules]

        policy = self.get(path("networks", network), policy_of)
        types = self.get(path("qos", "policies", policy), rule_types) if policy else []
        return any(name.startswith("minimum_") for name in types)

    def routed_subnets(self, **filters: Sequence[str]) -> list[Subnet]:
        listed = self._list("subnets", _routed_subnet, ("id", "network_id", "segment_id"), filters)
        return [subnet for subnet in listed if subnet]

    def _list(
        self,
        key: str,
        decode: Callable[[Any], T],
        fields: Sequence[str],
        filters: Mapping[str, Sequence[str]],
    ) -> Iterator[T]:
        query = {**filters, "fields": fields, "limit": _PAGE_SIZE}
        return self.pages(f"/{key}", key, decode, query=query)

    def _find_root(self) -> str:
        return f"{self.transport.endpoint.removesuffix('/v2.0')}/v2.0"


def _port(item: object) -> Port:
    body = checked(item, dict, "a port")
    port_id = field(body, "id", str)
    # A Neutron without QoS has no resource_request either, so the profile is the one to go by.
    if _PROFILE not in body:
        raise InvalidInput("it shows what a port asks for only to an administrator")
    request = optional(body, "resource_request", dict) or {}
    bound = (optional(body, _PROFILE, dict) or {}).get("allocation")
    # Before Xena a request is one group, which goes by the port's ID.
    if "resources" in request:
        request, bound = {"request_groups": [{**request, "id": port_id}]}, {port_id: bound}
    providers = bound if isinstance(bound, dict) else {}
    addresses = optional(body, "fixed_ips", list)
    return Port(
        id=port_id,
        network=field(body, "network_id", str),
        name=optional(body, "name", str) or "",
        server=optional(body, "device_id", str) or None,
        subnet=field(addresses[0], "subnet_id", str) if addresses else None,
        vnic_type=optional(body, "binding:vnic_type", str) or "normal",
        groups=tuple(
            _group(group, providers) for group in optional(request, "request_groups", list) or ()
        ),
        same_subtree=_sorted_strings(request, "same_subtree"),
    )


def _group(body: object, providers: Mapping[str, object]) -> PortGroup:
    group_id = field(body, "id", str)
    return PortGroup(
        id=group_id,
        resources=amounts(body, "resources"),
        required=_sorted_strings(body, "required"),
        provider=optional(providers, group_id, str),
    )


def _sorted_strings(body: object, key: str) -> tuple[str, ...]:
    return tuple(sorted(strings(body, key))) if optional(body, key, list) else ()


def _routed_subnet(body: object) -> Subnet | None:
    if (segment := optional(body, "segment_id", str)) is None:
        return None
    return Subnet(field(body, "id", str), field(body, "network_id", str), segment)
