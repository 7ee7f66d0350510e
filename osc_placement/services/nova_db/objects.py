"""Turns the JSON that Nova stores into our own values. Each function may raise ``Unreadable``."""

import contextlib
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from osc_placement.model.numa import pci
from osc_placement.model.numa.layouts import Cores, DevicePool, NumaCell, Pages
from osc_placement.model.numa.needs import (
    CPU_POLICIES,
    DEVICE_POLICIES,
    ISOLATE,
    LEGACY,
    SHARED,
    THREAD_POLICIES,
    DeviceRequest,
    Footprint,
    TakenCell,
)

# A newer version may have a field that changes the verdict, and an older one lacks pcpuset.
_VERSIONS = {
    "NUMATopology": ("1.2",),
    "NUMACell": ("1.4", "1.5"),
    "NUMAPagesTopology": ("1.0", "1.1"),
    "NetworkMetadata": ("1.0",),
    "PciDevicePoolList": ("1.1",),
    "PciDevicePool": ("1.1",),
    "InstanceNUMATopology": ("1.2", "1.3"),
    "InstanceNUMACell": ("1.3", "1.4", "1.5", "1.6"),
}


class Unreadable(Exception):
    """One row cannot be understood. The text is the end of a sentence."""


def host_cells(text: str | None) -> tuple[NumaCell, ...]:
    if not text:
        return ()
    with _reading("numa_topology"):
        return tuple(map(_host_cell, _fields(json.loads(text), "NUMATopology")["cells"]))


def device_pools(text: str | None) -> tuple[DevicePool, ...]:
    """In the order in which Nova draws on them: those with the fewest tags first."""
    with _reading("pci_stats"):
        stored = json.loads(text or "null")
        if not stored:
            return ()
        listed = _fields(stored, "PciDevicePoolList")["objects"]
        pools = [_fields(one, "PciDevicePool") for one in listed]
        pools.sort(key=lambda pool: len(pool.get("tags") or ()))
        return tuple(map(_pool, pools))


def footprint(uuid: str, topology: str | None, requests: str | None) -> Footprint:
    """Without its devices, which another table has."""
    with _reading("pci_requests"):
        asked = map(_request, json.loads(requests or "null") or ())
        found = Footprint(uuid, requests=tuple(request for request in asked if request.count))
    if not topology:
        return found
    with _reading("numa_topology"):
        whole = _fields(json.loads(topology), "InstanceNUMATopology")
        cells = [_fields(cell, "InstanceNUMACell") for cell in whole["cells"]]
        return replace(
            found,
            cells=tuple(map(_taken_cell, cells)),
            cpu_policy=_word(cells[0].get("cpu_policy"), CPU_POLICIES) or SHARED,
            thread_policy=_word(cells[0].get("cpu_thread_policy"), THREAD_POLICIES),
            isolates_emulator=whole.get("emulator_threads_policy") == ISOLATE,
        )


def held_device(row: Mapping[Any, Any], requests: str | None) -> DevicePool:
    """Its row lacks its pool's tags. It has at least those that its request asked for."""
    with _reading("pci_devices"):
        tags = {}
        for request in json.loads(requests or "null") or ():
            if request.get("request_id") == row["request_id"] and len(request["spec"]) == 1:
                left_out = (*pci.PLACEMENT_KEYS, "vendor_id", "product_id")
                asked = request["spec"][0].items()
                tags = {key: str(tag) for key, tag in asked if tag and key not in left_out}
        # Pools spell this one in their own way, and lack it for some kinds of device.
        if tags.get("remote_managed", "").lower() == "false":
            del tags["remote_managed"]
        tags[pci.TYPE_TAG] = row["dev_type"]
        tags[pci.ADDRESS_TAG] = row["parent_addr"] or row["address"]
        if provider := json.loads(row["extra_info"] or "{}").get(pci.PROVIDER_TAG):
            tags[pci.PROVIDER_TAG] = provider
        return DevicePool(row["vendor_id"], row["product_id"], 1, row["numa_node"], tags)


@contextlib.contextmanager
def _reading(column: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Unreadable(f"Nova's {column} is in a form that is not known") from None


def _fields(stored: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    """Those of one of Nova's versioned objects."""
    if (version := stored["nova_object.version"]) not in _VERSIONS[name]:
        raise Unreadable(f"Nova stores version {version} of {name}, which this release cannot read")
    fields: Mapping[str, Any] = stored["nova_object.data"]
    return fields


def _word(value: str | None, known: Sequence[str]) -> str | None:
    if value and value not in known:
        raise ValueError(value)
    return value or None


def _numbers(values: Sequence[int] | None) -> frozenset[int]:
    return frozenset(map(int, values or ()))


@functools.lru_cache(maxsize=256)
def _cores(siblings: tuple[tuple[int, ...], ...]) -> Cores:
    """Like hosts share one copy."""
    return tuple(map(_numbers, siblings))


def _host_cell(stored: Mapping[str, Any]) -> NumaCell:
    cell = _fields(stored, "NUMACell")
    networks = cell.get("network_metadata")
    tied = _fields(networks, "NetworkMetadata") if networks else {}
    return NumaCell(
        id=int(cell["id"]),
        memory_mb=int(cell["memory"]),
        memory_used_mb=int(cell.get("memory_usage", 0)),
        shared_cpus=_numbers(cell["cpuset"]),
        shared_used=int(cell.get("cpu_usage", 0)),
        dedicated_cpus=_numbers(cell["pcpuset"]),
        pinned_cpus=_numbers(cell["pinned_cpus"]),
        cores=_cores(tuple(map(tuple, cell["siblings"]))),
        pages=tuple(sorted(map(_pages, cell["mempages"]), key=lambda pages: pages.size_kb)),
        socket=cell.get("socket"),
        has_networks=bool(tied.get("physnets") or tied.get("tunneled")),
    )


def _pages(stored: Mapping[str, Any]) -> Pages:
    pages = _fields(stored, "NUMAPagesTopology")
    if (size_kb := int(pages["size_kb"])) < 1:
        raise ValueError(size_kb)
    used, reserved = (int(pages.get(key, 0)) for key in ("used", "reserved"))
    return Pages(size_kb, int(pages["total"]), used, reserved)


def _pool(pool: Mapping[str, Any]) -> DevicePool:
    tags = {key: str(tag) for key, tag in (pool.get("tags") or {}).items() if tag is not None}
    count, cell = max(0, int(pool["count"])), pool.get("numa_node")
    return DevicePool(str(pool["vendor_id"]), str(pool["product_id"]), count, cell, tags)


def _taken_cell(cell: Mapping[str, Any]) -> TakenCell:
    pins = _numbers(list((cell.get("cpu_pinning_raw") or {}).values()))
    page_kb = int(cell.get("pagesize") or 0)
    return TakenCell(
        id=int(cell["id"]),
        cpus=len({*cell["cpuset"], *(cell.get("pcpuset") or ())}),
        memory_mb=int(cell["memory"]),
        # A server that no host has taken has a negative number for each of the three words.
        page_kb=page_kb if page_kb > 0 else None,
        pins=pins | _numbers(cell.get("cpuset_reserved")),
    )


def _request(stored: Mapping[str, Any]) -> DeviceRequest:
    # Nova writes the providers that it picked last time into the spec.
    specs = (
        {key: str(value or "") for key, value in spec.items() if key != "rp_uuids"}
        for spec in stored["spec"]
    )
    return DeviceRequest(
        count=int(stored["count"]),
        specs=tuple(specs),
        alias=stored.get("alias_name"),
        policy=_word(stored.get("numa_policy"), DEVICE_POLICIES) or LEGACY,
    )
