"""The demo cloud. Its UUIDs are fixed, so that the manual's examples can be pasted."""

from collections.abc import Mapping, Sequence

from osc_placement.api import Client, Consumer, Inventory
from osc_placement.api.models import DISABLED_TRAIT, SHARING_TRAIT

GIB = 1024
METAL = "CUSTOM_BAREMETAL_LARGE"
#: The number of a server that only Nova has.
FAILED_SERVER = 11
_HOST = ("COMPUTE_NODE", "HW_CPU_X86_AVX2")


def fixed_uuid(prefix: str, number: int) -> str:
    return f"{prefix}000000-0000-4000-8000-{number:012d}"


RACK_1, RACK_2, STORAGE = (fixed_uuid("a6", number) for number in (1, 2, 3))


def _cpus(total: int, ratio: float) -> dict[str, Inventory]:
    return {"VCPU": Inventory(total, max_unit=total, allocation_ratio=ratio)}


def _memory(gib: int) -> dict[str, Inventory]:
    return {"MEMORY_MB": Inventory(gib * GIB, reserved=4 * GIB, max_unit=gib * GIB)}


def _pinned_cpus(total: int) -> dict[str, Inventory]:
    return {"PCPU": Inventory(total, max_unit=total)}


def _disk(total: int) -> dict[str, Inventory]:
    return {"DISK_GB": Inventory(total, max_unit=total)}


class DemoCloud:
    """Creates the demo's providers and consumers."""

    def __init__(self, api: Client) -> None:
        self._api = api
        self.uuids: dict[str, str] = {}
        self.inventories: dict[str, Mapping[str, Inventory]] = {}
        self.consumers: list[Consumer] = []

    def provider(
        self,
        name: str,
        inventories: Mapping[str, Inventory],
        traits: Sequence[str] = (),
        aggregates: Sequence[str] = (),
        parent: str = "",
        uuid: str = "",
    ) -> None:
        api = self._api
        uuid = self.uuids[name] = uuid or fixed_uuid("c0", len(self.uuids) + 1)
        self.inventories[name] = inventories
        made = api.providers.create(name, uuid=uuid, parent=self.uuids.get(parent))
        generation: int | None = made.generation
        if inventories:
            generation = api.inventories.replace(uuid, inventories, generation).generation
        if traits:
            generation = api.provider_traits.replace(uuid, traits, generation).generation
        if aggregates:
            api.provider_aggregates.replace(uuid, aggregates, generation)

    def server(self, project: str, shares: Mapping[str, Mapping[str, int]]) -> None:
        held = {self.uuids[name]: amounts for name, amounts in shares.items()}
        number = len(self.consumers) + 1
        if number >= FAILED_SERVER:
            number += 1
        self.consumers.append(Consumer(fixed_uuid("5e", number), held, project, "deploy"))


def build(api: Client) -> DemoCloud:
    for name in (METAL, "CUSTOM_BAREMETAL_OLD"):
        api.resource_classes.ensure(name)
    for name in ("CUSTOM_GOLD", "CUSTOM_RAID1", "CUSTOM_RETIRED"):
        api.traits.ensure(name)
    cloud = DemoCloud(api)
    _add_providers(cloud)
    _add_servers(cloud)
    api.allocations.set_many(cloud.consumers)
    # Nova reserves a node once it is deployed.
    node = fixed_uuid("b3", 1)
    deployed = {METAL: Inventory(1, reserved=1, max_unit=1)}
    api.inventories.replace(node, deployed, api.providers.get(node).generation)
    return cloud


def _add_providers(cloud: DemoCloud) -> None:
    add = cloud.provider
    diskless = _cpus(32, 4.0) | _memory(128)
    add("cn1", diskless, [*_HOST, "CUSTOM_GOLD"], [RACK_1, STORAGE])
    add("cn2", diskless, _HOST, [RACK_1, STORAGE])
    add("cn3", _cpus(16, 4.0) | _memory(64) | _disk(900), [*_HOST, "STORAGE_DISK_SSD"], [RACK_2])
    add("cn4", _cpus(64, 1.0) | _memory(260) | _disk(1800), _HOST, [RACK_2])
    add("cn5", diskless | _disk(900), [*_HOST, DISABLED_TRAIT], [RACK_2])
    add("cn-new", {})
    add("ceph-pool", _disk(2000), [SHARING_TRAIT], [STORAGE])
    add("gpu1", _memory(256) | _disk(1800), _HOST, [RACK_2])
    for node in range(2):
        numa = f"gpu1_numa{node}"
        add(numa, _cpus(24, 2.0), ["HW_NUMA_ROOT"], parent="gpu1")
        add(f"gpu1_gpu{node}", {"VGPU": Inventory(4, max_unit=1)}, parent=numa)
    for number in (1, 2):
        node_uuid = fixed_uuid("b3", number)
        metal = {METAL: Inventory(1, max_unit=1)}
        add(node_uuid, metal, ["COMPUTE_NODE", "CUSTOM_RAID1"], uuid=node_uuid)
    for name in ("nfv1", "nfv2"):
        add(name, _pinned_cpus(16) | _memory(68) | _disk(400), _HOST, [RACK_2])


def _add_servers(cloud: DemoCloud) -> None:
    def flavor(cpus: int, gib: int, disk: int = 0) -> dict[str, int]:
        return {"VCPU": cpus, "MEMORY_MB": gib * GIB} | ({"DISK_GB": disk} if disk else {})

    for host, cpus, gib in (("cn1", 2, 4), ("cn1", 8, 32), ("cn1", 16, 48), ("cn2", 4, 16)):
        cloud.server("web", {host: flavor(cpus, gib), "ceph-pool": {"DISK_GB": 25 * cpus}})
    cloud.server("web", {"cn3": flavor(8, 24, 200)})
    for cpus in (32, 16, 16):
        cloud.server("analytics", {"cn4": flavor(cpus, 4 * cpus, 400)})
    root_share = {"MEMORY_MB": 64 * GIB, "DISK_GB": 200}
    cloud.server("ml", {"gpu1": root_share, "gpu1_numa0": {"VCPU": 12}, "gpu1_gpu0": {"VGPU": 1}})
    cloud.server("analytics", {fixed_uuid("b3", 1): {METAL: 1}})
    for host in ("nfv1", "nfv1", "nfv2", "nfv2"):
        cloud.server("web", {host: {"PCPU": 2, "MEMORY_MB": 4 * GIB, "DISK_GB": 20}})
