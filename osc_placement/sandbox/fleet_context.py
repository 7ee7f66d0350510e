"""What Nova and Keystone would know of a realistic fleet."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from osc_placement.api import Consumer
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model.cloud import Cloud, members_by_aggregate
from osc_placement.model.context import Records
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import Footprint
from osc_placement.model.ownership import is_node
from osc_placement.model.records import (
    ANTI_AFFINITY,
    Aggregate,
    Flavor,
    Hypervisor,
    Image,
    Server,
    ServerGroup,
)
from osc_placement.sandbox.demo import GIB, fixed_uuid
from osc_placement.sandbox.demo_context import NOVA_VERSION, zone
from osc_placement.sandbox.fleet import RACK_SIZE, ZONES, rack_uuid, zone_uuid
from osc_placement.sandbox.layouts import empty_layout, filled

_IMAGE = Image(fixed_uuid("1a", 1), "ubuntu-24.04", "qcow2")
_GROUP_SIZE = 3
# The share of servers that are pinned to their zone, and that are in a group.
_PINNED, _GROUPED = 0.3, 0.05


def records(cloud: Cloud) -> Records:
    rng, topology = random.Random(0), cloud.topology
    hypervisors = {root: _hypervisor(cloud, root) for root in topology.hosts}
    members = members_by_aggregate(cloud.states)

    def hosts_in(uuid: str) -> frozenset[str]:
        return frozenset(hypervisors[root].host for root in members.get(uuid, ()))

    zones = [
        zone(zone_uuid(n), f"az{n}", hosts_in(zone_uuid(n)), n, f"az{n}")
        for n in range(1, ZONES + 1)
    ]
    racks = [
        Aggregate(rack_uuid(n), f"rack{n:03d}", hosts_in(rack_uuid(n)), ZONES + n)
        for n in range(1, -(-len(hypervisors) // RACK_SIZE) + 1)
    ]
    zone_of = {host: found.zone for found in zones for host in found.hosts}
    flavors: dict[str, Flavor] = {}
    servers = []
    for number, held in enumerate(cloud.consumers.values(), start=1):
        ((root, shares),) = topology.hosts_of(held.allocations).items()
        flavor, home = _flavor(held, shares[root]), hypervisors[root]
        # The pools are in no zone's aggregate, so Nova could not pin their servers.
        is_pinned = rng.random() < _PINNED and len(shares) == len(held.allocations)
        place = held.project_id, held.user_id, home.host, home.name
        servers.append(
            Server(
                held.uuid,
                "ACTIVE",
                *place,
                flavor=flavors.setdefault(flavor.name, flavor),
                image=_IMAGE.id,
                name=f"vm-{number:05d}",
                zone=zone_of[home.host] if is_pinned else None,
                hints={},
            )
        )
    projects = sorted({server.project_id or "" for server in servers})
    nodes = [root for root in hypervisors if hypervisors[root].bare_metal]
    layouts, footprints = _layouts(cloud, servers)
    return Records(
        NOVA_VERSION,
        [replace(flavors[name], id=name) for name in sorted(flavors)],
        list(hypervisors.values()),
        [found for found in (*zones, *racks) if found.hosts],
        _groups(rng, servers),
        servers,
        [],
        [_IMAGE],
        {project: f"team-{project[-2:]}" for project in projects},
        {uuid: f"metal-{number:04d}" for number, uuid in enumerate(nodes, start=1)},
        layouts=layouts,
        footprints=footprints,
    )


def _layouts(cloud: Cloud, servers: Sequence[Server]) -> tuple[list[Layout], list[Footprint]]:
    by_node = defaultdict(list)
    for server in servers:
        by_node[server.node].append(server)
    layouts, footprints = [], []
    for root in cloud.topology.hosts:
        state = cloud.states[root]
        layout, held = filled(empty_layout(root, state.inventories), by_node[state.provider.name])
        layouts.append(layout)
        footprints += held
    return layouts, footprints


def _hypervisor(cloud: Cloud, root: str) -> Hypervisor:
    state = cloud.states[root]
    name, enabled = state.provider.name, DISABLED_TRAIT not in state.traits
    if is_node(state.provider):
        return Hypervisor(root, name, f"ironic-{root[:8]}", bare_metal=True, driver="ironic")
    return Hypervisor(root, name, name, enabled=enabled, driver="QEMU")


def _flavor(consumer: Consumer, on_root: Mapping[str, int]) -> Flavor:
    if "MEMORY_MB" not in on_root:
        (name,) = on_root
        zeros = {f"resources:{size}": "0" for size in ("VCPU", "MEMORY_MB", "DISK_GB")}
        specs = {**zeros, f"resources:{name}": "1"}
        return Flavor(
            f"bm.{name.rpartition('_')[2].lower()}", 64, 512 * GIB, 900, extra_specs=specs
        )
    total = sum(map(Counter, consumer.allocations.values()), Counter[str]())
    cpus, memory = total["VCPU"] + total["PCPU"], total["MEMORY_MB"]
    family, specs = ("p1", {"hw:cpu_policy": "dedicated"}) if total["PCPU"] else ("m1", {})
    name = f"{family}.{cpus}c{memory // GIB}g"
    return Flavor(name, cpus, memory, total["DISK_GB"], extra_specs=specs)


def _groups(rng: random.Random, servers: Sequence[Server]) -> list[ServerGroup]:
    chosen = rng.sample(servers, int(len(servers) * _GROUPED))
    sets = (chosen[start : start + _GROUP_SIZE] for start in range(0, len(chosen), _GROUP_SIZE))
    apart = [some for some in sets if len({server.host for server in some}) == _GROUP_SIZE]
    return [
        ServerGroup(
            fixed_uuid("9a", n), f"tier-{n}", ANTI_AFFINITY, frozenset(s.uuid for s in some)
        )
        for n, some in enumerate(apart, start=1)
    ]
