"""What Nova and Glance record, as far as scheduling and naming care."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from osc_placement.api import InvalidInput

# Both are lists of the harmless, so that a word which Nova adds later counts as motion.
_AT_REST = frozenset(
    {
        "ACTIVE",
        "ERROR",
        "PAUSED",
        "RESCUE",
        "SHELVED",
        "SHELVED_OFFLOADED",
        "SHUTOFF",
        "SOFT_DELETED",
        "SUSPENDED",
    }
)
_ENDED = frozenset({"cancelled", "completed", "confirmed", "done", "error", "failed", "reverted"})

AFFINITY, ANTI_AFFINITY = "affinity", "anti-affinity"
POLICIES = (AFFINITY, ANTI_AFFINITY, "soft-affinity", "soft-anti-affinity")

#: The fields of the scheduler's record of a host that each new server changes.
CHANGING_CAPABILITIES = frozenset(
    {"disk_mb_used", "free_disk_mb", "free_ram_mb", "num_instances", "vcpus_used"}
)
ADDRESS_BITS_SPEC = "hw:maxphysaddr_bits"
# A spec without a scope is compared with that record too, if it is named like one of its fields.
_CAPABILITIES = CHANGING_CAPABILITIES | {
    *("cpu_arch", "cpu_info", "failed_builds", "host", "host_ip", "hypervisor_hostname"),
    *("hypervisor_type", "hypervisor_version", "nodename", "num_io_ops", "uuid"),
    *("total_usable_disk_gb", "total_usable_ram_mb", "vcpus_total"),
}


class CapabilitySpec(NamedTuple):
    """An extra spec that tests the scheduler's record of a host."""

    key: str
    field: str
    #: The keys that lead to a part of that field, such as the vendor in ``cpu_info``.
    path: tuple[str, ...]
    test: str


@dataclass(frozen=True)
class Flavor:
    """A flavor's sizes and extra specs."""

    name: str
    vcpus: int
    ram_mb: int
    root_gb: int = 0
    ephemeral_gb: int = 0
    swap_mb: int = 0
    #: None where Nova's policy hides them, which is not the same as having none.
    extra_specs: Mapping[str, str] | None = field(default_factory=dict, hash=False)
    #: None for the copy that a server carries.
    id: str | None = None

    @property
    def other_disks_gb(self) -> int:
        """What its ephemeral disk and its swap claim, beside the root disk."""
        return self.ephemeral_gb + math.ceil(self.swap_mb / 1024)

    @cached_property
    def capability_specs(self) -> tuple[CapabilitySpec, ...]:
        found = []
        for key, test in (self.extra_specs or {}).items():
            if key == ADDRESS_BITS_SPEC:
                found.append(CapabilitySpec(key, "cpu_info", ("maxphysaddr", "bits"), f">= {test}"))
            elif key.startswith("capabilities:") or key in _CAPABILITIES:
                name, *path = key.removeprefix("capabilities:").split(":")
                found.append(CapabilitySpec(key, name, tuple(path), test))
        return tuple(found)


class UnusableFlavor(InvalidInput):
    """No request can be built from the flavor."""


@dataclass(frozen=True, slots=True)
class Image:
    """One of Glance's images, with those of its properties that bear on scheduling."""

    id: str
    name: str = ""
    disk_format: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Hypervisor:
    """One of Nova's compute nodes."""

    #: These two are also its provider's.
    uuid: str
    name: str
    #: The host of the nova-compute service that manages it.
    host: str
    up: bool = True
    bare_metal: bool = False
    enabled: bool = True
    #: Its type and version, which a live migration compares.
    driver: str | None = None
    version: int = 0
    address: str | None = None
    #: That of its CPU, if it reports one.
    architecture: str | None = None
    #: Further fields of the scheduler's record, as text. One that is missing is not known.
    capabilities: Mapping[str, str] = field(default_factory=dict, compare=False)

    def takes_live(self, source: "Hypervisor") -> bool:
        return self.driver == source.driver and self.version >= source.version


@dataclass(frozen=True, slots=True)
class Aggregate:
    """One of Nova's host aggregates."""

    uuid: str
    name: str
    #: Service hosts.
    hosts: frozenset[str] = frozenset()
    #: What Nova's own commands take.
    id: int | None = None
    zone: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class ServerGroup:
    """Servers that Nova keeps together or apart."""

    uuid: str
    name: str
    policy: str
    members: frozenset[str] = frozenset()
    #: For anti-affinity.
    most_per_host: int = 1


@dataclass(frozen=True, slots=True)
class Server:
    """One of Nova's servers."""

    uuid: str
    status: str
    project_id: str | None = None
    user_id: str | None = None
    #: The service's host and the hypervisor's name. None for a server that is on no host.
    host: str | None = None
    node: str | None = None
    task: str | None = None
    flavor: Flavor | None = None
    #: The image's ID. None for a server that boots from a volume.
    image: str | None = None
    has_volumes: bool = False
    #: Whether this is only the outline that Nova has of a server in a cell that is down.
    unreachable: bool = False
    name: str = ""
    #: The zone that it must stay in. Unless ``zone_is_sure``, it may only be the one it is in.
    zone: str | None = None
    zone_is_sure: bool = True
    #: As they were when it was built. None, here and in the next two, where Nova shows none.
    image_properties: Mapping[str, str] | None = field(default=None, hash=False)
    hints: Mapping[str, tuple[str, ...]] | None = field(default=None, hash=False)
    groups: tuple[str, ...] | None = None
    #: For a server in ERROR: whether it was the scheduler that failed.
    found_no_host: bool | None = None
    #: Whether a Manila share is attached. None unless that was looked up.
    has_shares: bool | None = None
    #: For a server in ERROR: the message of its fault. Its traceback is never kept.
    fault: str | None = None
    #: What the servers of one batch have in common. It is kept only for a server without a host.
    reservation: str | None = None
    #: The IDs of its volumes and, if it has any, the name of its root device.
    volumes: tuple[str, ...] = ()
    root_device: str | None = None

    @property
    def has_image(self) -> bool:
        return self.image is not None

    @property
    def at_rest(self) -> bool:
        return self.task is None and self.status in _AT_REST

    @property
    def awaits_confirmation(self) -> bool:
        return self.task is None and self.status == "VERIFY_RESIZE"

    @property
    def offloaded(self) -> bool:
        return self.status == "SHELVED_OFFLOADED"

    @property
    def deleted(self) -> bool:
        return self.status == "DELETED"

    @property
    def needs_a_host(self) -> bool:
        """A shelved server needs one again as soon as its unshelving begins."""
        return not (self.deleted or (self.offloaded and self.task is None))

    @property
    def label(self) -> str:
        return self.name or self.uuid

    def label_for(self, consumer: str) -> str:
        """The name of a consumer that is either this server or one of its migrations."""
        return self.label if consumer.lower() == self.uuid else f"migration of {self.label}"


@dataclass(frozen=True, slots=True)
class Migration:
    """A move of a server: a resize, a migration or an evacuation."""

    #: None for one that is older than Nova's use of Placement for moves.
    uuid: str | None
    server: str
    status: str
    kind: str = "migration"
    changed: datetime.datetime | None = None
    #: The hypervisors' names, as a server's ``node`` has them.
    source_node: str | None = None
    dest_node: str | None = None
    #: The host of the source's service. A live migration has it before it has its nodes.
    source_host: str | None = None
    #: The user's ID, which Nova shows from 2.80.
    started_by: str | None = None

    @property
    def active(self) -> bool:
        return self.status not in _ENDED

    @property
    def succeeded(self) -> bool:
        return self.status in ("completed", "confirmed", "done")
