"""A realistic cloud of any size: nearly full, with GPUs, pinned CPUs, pools and bare metal."""

import random
import uuid as uuids
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.api.models import DISABLED_TRAIT, SHARING_TRAIT
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.sandbox.demo import GIB, fixed_uuid

RACK_SIZE, ZONES = 40, 3
GOLD = "CUSTOM_GOLD"
METAL_CLASSES = tuple(f"CUSTOM_BAREMETAL_{size}{n}" for size in "SL" for n in range(1, 6))
_RACKS_A_POOL = 4
_PROJECTS = 60
# CPUs, GiB of memory and GB of disk, each with how often it is chosen.
_FLAVORS = {
    (1, 2, 20): 2,
    (2, 4, 40): 4,
    (2, 8, 40): 5,
    (4, 16, 80): 6,
    (8, 32, 160): 5,
    (16, 64, 320): 3,
    (32, 128, 640): 1,
}
_HOST_TRAITS = (
    *("COMPUTE_NODE", "COMPUTE_ACCELERATORS", "COMPUTE_TRUSTED_CERTS", "HW_CPU_HYPERTHREADING"),
    *(f"COMPUTE_IMAGE_TYPE_{name}" for name in ("AKI", "AMI", "ARI", "ISO", "QCOW2", "RAW")),
    *(f"COMPUTE_STORAGE_BUS_{name}" for name in ("IDE", "SATA", "SCSI", "USB", "VIRTIO")),
    *(f"COMPUTE_VOLUME_{name}" for name in ("ATTACH_WITH_TAG", "EXTEND", "MULTI_ATTACH")),
    *(f"HW_CPU_X86_{name}" for name in ("AESNI", "AVX", "AVX2", "SSE41", "SSE42")),
)
_BANDWIDTH = ("NET_BW_EGR_KILOBIT_PER_SEC", "NET_BW_IGR_KILOBIT_PER_SEC")


@dataclass(frozen=True)
class HostKind:
    """A kind of host. Each of its ``devices`` is a child that has ``units`` of ``device_class``."""

    name: str
    cpu_class: str = "VCPU"
    uses_pool: bool = False
    has_bandwidth: bool = False
    devices: int = 0
    device_class: str = "VGPU"
    units: int = 1


LOCAL, DISKLESS, METAL = HostKind("compute"), HostKind("compute", uses_pool=True), HostKind("metal")
PINNED, NETWORK = HostKind("pinned", cpu_class="PCPU"), HostKind("network", has_bandwidth=True)
GPUS, FUNCTIONS = HostKind("gpu", devices=8, device_class="PGPU"), HostKind("vgpu", devices=64)
#: One rack. Each kind comes early, so that a small cloud has them all.
RACK = (
    *(DISKLESS, LOCAL, GPUS, PINNED, METAL, NETWORK, FUNCTIONS, GPUS),
    *(DISKLESS, LOCAL, PINNED, METAL) * 3,
    *(DISKLESS, LOCAL) * 9,
    *(NETWORK, NETWORK),
)


def rack_uuid(number: int) -> str:
    """The aggregate of a rack. Racks and zones count from 1."""
    return fixed_uuid("a6", number)


def zone_uuid(number: int) -> str:
    return fixed_uuid("a2", number)


def build(
    hosts: int, kinds: Sequence[HostKind] = RACK, seed: int = 0, fullness: float = 0.95
) -> Cloud:
    """The same cloud for the same arguments. The hosts take ``kinds`` in turn.

    Each is filled to within 9% of ``fullness``.
    """
    builder = _FleetBuilder(random.Random(seed), fullness)
    for number in range(hosts):
        builder.add_host(number, kinds[number % len(kinds)])
    return builder.finish()


class _FleetBuilder:
    """Adds hosts, each with its servers."""

    def __init__(self, rng: random.Random, fullness: float) -> None:
        self._rng, self._fullness = rng, (round(fullness - 0.09, 2), round(fullness + 0.09, 2))
        self._states: dict[str, ProviderState] = {}
        self._consumers: list[Consumer] = []
        self._pools: dict[int, str] = {}
        self._pool_use: Counter[str] = Counter()

    def add_host(self, number: int, kind: HostKind) -> None:
        rng, (rack, place) = self._rng, divmod(number, RACK_SIZE)
        zone = rack % ZONES + 1
        aggregates = {zone_uuid(zone), rack_uuid(rack + 1)}
        if kind is METAL:
            self._add_node(aggregates)
            return
        cpus = Inventory(64, max_unit=64, allocation_ratio=2.5)
        inventories = {
            kind.cpu_class: cpus if kind.cpu_class == "VCPU" else Inventory(144, max_unit=144),
            "MEMORY_MB": Inventory(528 * GIB, reserved=16 * GIB, max_unit=528 * GIB),
        }
        pool = self._pool(rack // _RACKS_A_POOL + 1) if kind.uses_pool else None
        if pool:
            aggregates |= self._states[pool].aggregates
        else:
            inventories["DISK_GB"] = Inventory(3840, reserved=40, max_unit=3840)
        chances = ((GOLD, 0.25), (DISABLED_TRAIT, 0.02))
        traits = [*_HOST_TRAITS, *(trait for trait, chance in chances if rng.random() < chance)]
        name = f"{kind.name}-az{zone}-r{rack + 1:03d}-n{place + 1:02d}.dc1.cloud.example.internal"
        root = self._add(name, inventories, traits, aggregates)
        claims = self._fill(root, kind.cpu_class, pool)
        for index in range(kind.devices):
            self._add_device(root, index, kind, claims)
        if kind.has_bandwidth:
            self._add_bandwidth(root, claims)
        for claim in claims:
            self._add_server(claim)

    def finish(self) -> Cloud:
        for pool, used in self._pool_use.items():
            total = int(used / self._rng.uniform(0.85, 0.95))
            disk = {"DISK_GB": Inventory(total, max_unit=total)}
            self._states[pool] = replace(self._states[pool], inventories=disk)
        return Cloud.of(self._states.values(), self._consumers)

    def _fill(self, root: str, cpu_class: str, pool: str | None) -> list[dict[str, dict[str, int]]]:
        """Servers that take most of the host's memory, or all of its CPUs."""
        rng, inventories = self._rng, self._states[root].inventories
        room = {name: inventory.capacity for name, inventory in inventories.items()}
        room["MEMORY_MB"] = int(room["MEMORY_MB"] * min(1, rng.uniform(*self._fullness)))
        sizes = {
            (cpus, gib, disk): {cpu_class: cpus, "MEMORY_MB": gib * GIB, "DISK_GB": disk}
            for cpus, gib, disk in _FLAVORS
        }
        claims = []
        while fitting := [f for f in sizes if all(sizes[f][name] <= room[name] for name in room)]:
            (flavor,) = rng.choices(fitting, [_FLAVORS[found] for found in fitting])
            claim = {root: {name: sizes[flavor][name] for name in room}}
            room = {name: left - claim[root][name] for name, left in room.items()}
            if pool:
                claim[pool] = {"DISK_GB": sizes[flavor]["DISK_GB"]}
                self._pool_use[pool] += sizes[flavor]["DISK_GB"]
            claims.append(claim)
        return claims

    def _add_device(
        self, root: str, index: int, kind: HostKind, claims: Sequence[dict[str, dict[str, int]]]
    ) -> None:
        name = f"{self._states[root].provider.name}_pci_0000_{0x3B + index // 8:02x}_00_{index % 8}"
        device = self._add(name, {kind.device_class: Inventory(kind.units)}, parent=root)
        # It goes by the host, so that some hosts' devices are all idle and others' all in use.
        busy = random.Random(root).uniform(-0.3, 1.3)
        used = sum(self._rng.random() < busy for _ in range(kind.units))
        for claim in self._rng.sample(claims, min(used, len(claims))):
            claim[device] = {kind.device_class: 1}

    def _add_bandwidth(self, root: str, claims: Sequence[dict[str, dict[str, int]]]) -> None:
        name = f"{self._states[root].provider.name}:Open vSwitch agent"
        agent = self._add(name, {}, parent=root)
        for number in range(2):
            traits = [f"CUSTOM_PHYSNET_PHYSNET{number}", "CUSTOM_VNIC_TYPE_NORMAL"]
            inventories = dict.fromkeys(_BANDWIDTH, Inventory(25_000_000))
            bridge = self._add(f"{name}:br-physnet{number}", inventories, traits, parent=agent)
            for claim in claims[number::2][:10]:
                claim[bridge] = dict.fromkeys(_BANDWIDTH, self._rng.choice([1, 2]) * 1_000_000)

    def _add_node(self, aggregates: Iterable[str]) -> None:
        name, draw = self._rng.choice(METAL_CLASSES), self._rng.random()
        # Nova reserves a node that is deployed, and one that is in maintenance.
        inventory = Inventory(1, reserved=int(draw < 0.92), max_unit=1)
        node = self._add(None, {name: inventory}, ["COMPUTE_NODE", "CUSTOM_RAID1"], aggregates)
        if draw < 0.9:
            self._add_server({node: {name: 1}})

    def _pool(self, number: int) -> str:
        if number not in self._pools:
            aggregate = fixed_uuid("a5", number)
            self._pools[number] = self._add(f"ceph-pool-{number}", {}, [SHARING_TRAIT], [aggregate])
        return self._pools[number]

    def _add(
        self,
        name: str | None,
        inventories: Mapping[str, Inventory],
        traits: Iterable[str] = (),
        aggregates: Iterable[str] = (),
        parent: str | None = None,
    ) -> str:
        uuid = self._uuid()
        provider = Provider(uuid, name or uuid, 0, parent)
        self._states[uuid] = ProviderState(
            provider, inventories, frozenset(traits), frozenset(aggregates)
        )
        return uuid

    def _add_server(self, claim: Mapping[str, Mapping[str, int]]) -> None:
        # A few projects have most of the servers.
        project = int(_PROJECTS * self._rng.random() ** 2) + 1
        owner, user = (fixed_uuid(kind, project).replace("-", "") for kind in ("b0", "d0"))
        self._consumers.append(Consumer(self._uuid(), claim, owner, user))

    def _uuid(self) -> str:
        return str(uuids.UUID(int=self._rng.getrandbits(128), version=4))
