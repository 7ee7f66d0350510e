"""Nova's hypervisors, their services, and host aggregates."""

import json
import sys
from collections.abc import Iterator
from typing import NamedTuple

from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, optional, strings
from osc_placement.model.records import Aggregate, Hypervisor
from osc_placement.services.nova import Nova

_PAGE = {"limit": "500"}
_NO_HOSTS_NAME = "is-every-cell-up"
#: The API's name for each number that the scheduler's record of a host has as it is.
_NUMBERS = {
    "vcpus_total": "vcpus",
    "vcpus_used": "vcpus_used",
    "total_usable_ram_mb": "memory_mb",
    "total_usable_disk_gb": "local_gb",
    "free_ram_mb": "free_ram_mb",
    "num_instances": "running_vms",
}


class ComputeService(NamedTuple):
    """The nova-compute of one host."""

    uuid: str
    host: str
    is_disabled: bool
    disabled_reason: str | None


def list_hypervisors(nova: Nova) -> Iterator[Hypervisor]:
    # One that has no service or mapping is dropped from its page, and the link goes with it.
    return nova.pages(
        "/os-hypervisors/detail",
        "hypervisors",
        _hypervisor,
        query=_PAGE,
        marker_of=lambda last: last.uuid,
    )


def find_hypervisor(nova: Nova, uuid: str) -> Hypervisor | None:
    """Unlike a list of servers or migrations, this fails while the hypervisor's cell is down."""
    return nova.find(
        path("os-hypervisors", uuid), lambda body: _hypervisor(field(body, "hypervisor", dict))
    )


def hypervisors_named(nova: Nova, name: str) -> list[Hypervisor]:
    """Those with this name in any case, which the whole list may have ended before."""
    found = nova.find(
        "/os-hypervisors/detail",
        lambda body: [_hypervisor(item) for item in field(body, "hypervisors", list)],
        query={"hypervisor_hostname_pattern": name},
    )
    return [hypervisor for hypervisor in found or () if hypervisor.name.lower() == name.lower()]


def insist_on_every_cell(nova: Nova) -> None:
    """Fails while any cell is down, since a search for a hypervisor asks each cell in turn."""
    hypervisors_named(nova, _NO_HOSTS_NAME)


def find_service(nova: Nova, host: str) -> ComputeService | None:
    """None also while the host's cell is down."""
    listed = nova.get(
        "/os-services",
        lambda body: [_service(item) for item in field(body, "services", list)],
        query={"host": host, "binary": "nova-compute"},
    )
    return next((service for service in listed if service.host == host), None)


def list_aggregates(nova: Nova) -> Iterator[Aggregate]:
    return nova.pages("/os-aggregates", "aggregates", _aggregate)


def _hypervisor(body: object) -> Hypervisor:
    return Hypervisor(
        uuid=field(body, "id", str),
        name=field(body, "hypervisor_hostname", str),
        host=field(field(body, "service", dict), "host", str),
        up=optional(body, "state", str) != "down",
        bare_metal=optional(body, "hypervisor_type", str) == "ironic",
        enabled=optional(body, "status", str) != "disabled",
        driver=optional(body, "hypervisor_type", str),
        version=optional(body, "hypervisor_version", int) or 0,
        address=optional(body, "host_ip", str),
        architecture=optional(optional(body, "cpu_info", dict) or {}, "arch", str),
        capabilities=_capabilities(body),
    )


def _capabilities(body: object) -> dict[str, str]:
    """By the scheduler's names. The API shows none of these from version 2.88 on."""
    numbers = {name: optional(body, key, int) for name, key in _NUMBERS.items()}
    if (used_gb := optional(body, "local_gb_used", int)) is not None:
        numbers["disk_mb_used"] = used_gb * 1024
    if (free_gb := optional(body, "free_disk_gb", int)) is not None:
        least_gb = optional(body, "disk_available_least", int)
        numbers["free_disk_mb"] = min(free_gb, free_gb if least_gb is None else least_gb) * 1024
    found = {name: str(number) for name, number in numbers.items() if number is not None}
    if (cpu_info := optional(body, "cpu_info", dict)) is not None:
        # It is long, and like hosts have the same.
        found["cpu_info"] = sys.intern(json.dumps(cpu_info))
    return found


def _service(body: object) -> ComputeService:
    return ComputeService(
        uuid=field(body, "id", str),
        host=field(body, "host", str),
        is_disabled=field(body, "status", str) == "disabled",
        disabled_reason=optional(body, "disabled_reason", str),
    )


def _aggregate(body: object) -> Aggregate:
    hosts = strings(body, "hosts") if optional(body, "hosts", list) else ()
    return Aggregate(
        field(body, "uuid", str),
        field(body, "name", str),
        frozenset(hosts),
        id=optional(body, "id", int),
        zone=optional(body, "availability_zone", str),
        metadata={k: str(v) for k, v in (optional(body, "metadata", dict) or {}).items()},
    )
