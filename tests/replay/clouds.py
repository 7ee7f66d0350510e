"""The states that a scenario can start from, built without any client under test."""

import uuid
from typing import NamedTuple

_NAMESPACE = uuid.UUID("5f0c7e0a-6f6b-4d0e-9d53-0b8f6c1d2a47")


def uuid_of(name):
    """The UUID that ``$name`` stands for in a script."""
    return str(uuid.uuid5(_NAMESPACE, name))


class Provider(NamedTuple):
    name: str
    inventories: dict  # a class's fields, or just its total
    traits: str = ""
    aggregates: str = ""
    parent: str = ""


class Consumer(NamedTuple):
    name: str
    project: str
    user: str
    allocations: dict
    type: str = ""


CLOUDS = {
    "flat": [
        Provider(
            "cn1",
            {
                "VCPU": {"total": 16, "allocation_ratio": 4.0},
                "MEMORY_MB": {"total": 32768, "reserved": 512, "allocation_ratio": 1.5},
                "DISK_GB": 500,
            },
            traits="HW_CPU_X86_AVX2 CUSTOM_GOLD",
            aggregates="rack1 zone",
        ),
        Provider(
            "cn2",
            {
                "VCPU": {"total": 8, "max_unit": 4},
                "MEMORY_MB": {"total": 16384, "min_unit": 512, "step_size": 256},
                "DISK_GB": 100,
            },
            traits="HW_CPU_X86_AVX2 STORAGE_DISK_SSD CUSTOM_SILVER",
            aggregates="rack2 zone",
        ),
        Provider("bm1", {"CUSTOM_METAL": 1}, traits="CUSTOM_GOLD", aggregates="rack1"),
        Provider("spare", {}),
        Consumer("vm1", "alpha", "ann", {"cn1": {"VCPU": 2, "MEMORY_MB": 2048}}, "INSTANCE"),
        Consumer("vm2", "alpha", "bob", {"cn1": {"VCPU": 4}}),
        Consumer("vm3", "beta", "ann", {"cn2": {"VCPU": 2, "DISK_GB": 20}}, "MIGRATION"),
    ],
    "nested": [
        Provider("host1", {"MEMORY_MB": 8192}, traits="CUSTOM_GOLD", aggregates="san rack1"),
        Provider("numa0", {"VCPU": 8}, traits="HW_CPU_X86_AVX2", parent="host1"),
        Provider("numa1", {"VCPU": 8}, aggregates="quiet", parent="host1"),
        Provider("gpu0", {"VGPU": 4}, traits="CUSTOM_FAST", parent="numa0"),
        Provider("gpu1", {"VGPU": 2}, parent="numa1"),
        Provider("host2", {"VCPU": 4, "MEMORY_MB": 4096, "DISK_GB": 50}, aggregates="san rack2"),
        Provider(
            "pool",
            {"DISK_GB": {"total": 1000, "reserved": 100}},
            traits="MISC_SHARES_VIA_AGGREGATE STORAGE_DISK_SSD",
            aggregates="san",
        ),
        Consumer(
            "vm1",
            "alpha",
            "ann",
            {
                "host1": {"MEMORY_MB": 1024},
                "numa0": {"VCPU": 2},
                "gpu0": {"VGPU": 1},
                "pool": {"DISK_GB": 40},
            },
            "INSTANCE",
        ),
        Consumer(
            "vm2",
            "alpha",
            "bob",
            {"host2": {"VCPU": 1, "MEMORY_MB": 512, "DISK_GB": 5}, "pool": {"DISK_GB": 10}},
            "INSTANCE",
        ),
    ],
}


def build(sandbox, cloud):
    """Fill an empty sandbox with one of ``CLOUDS``."""

    def send(method, path, body=None, version="1.39"):
        sandbox.http(method, path, body, version).raise_for_status()

    for item in CLOUDS[cloud]:
        (_add_provider if isinstance(item, Provider) else _add_consumer)(send, item)


def _add_provider(send, provider):
    parent = uuid_of(provider.parent) if provider.parent else None
    body = {"name": provider.name, "uuid": uuid_of(provider.name), "parent_provider_uuid": parent}
    send("POST", "/resource_providers", body)
    parts = {
        "inventories": {
            name: fields if isinstance(fields, dict) else {"total": fields}
            for name, fields in provider.inventories.items()
        },
        "traits": provider.traits.split(),
        "aggregates": [uuid_of(name) for name in provider.aggregates.split()],
    }
    for route, names in ("resource_classes", parts["inventories"]), ("traits", parts["traits"]):
        for name in names:
            if name.startswith("CUSTOM_"):
                send("PUT", f"/{route}/{name}")
    for generation, part in enumerate(part for part in parts if parts[part]):
        body = {part: parts[part], "resource_provider_generation": generation}
        send("PUT", f"/resource_providers/{uuid_of(provider.name)}/{part}", body)


def _add_consumer(send, consumer):
    body = {
        "allocations": {
            uuid_of(name): {"resources": amounts} for name, amounts in consumer.allocations.items()
        },
        "project_id": uuid_of(consumer.project),
        "user_id": uuid_of(consumer.user),
        "consumer_generation": None,
        **({"consumer_type": consumer.type} if consumer.type else {}),
    }
    # From 1.38 the service insists on a type.
    send("PUT", f"/allocations/{uuid_of(consumer.name)}", body, "1.38" if consumer.type else "1.37")
