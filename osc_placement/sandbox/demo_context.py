"""What Nova and the other services would know of the demo cloud."""

from collections.abc import Sequence
from dataclasses import replace

from osc_placement.model.attachments import Port, PortGroup, Volume
from osc_placement.model.context import Records
from osc_placement.model.numa.layouts import DevicePool, Layout
from osc_placement.model.numa.needs import Footprint
from osc_placement.model.records import (
    ANTI_AFFINITY,
    Aggregate,
    Flavor,
    Hypervisor,
    Image,
    Server,
    ServerGroup,
)
from osc_placement.sandbox.demo import (
    FAILED_SERVER,
    GIB,
    METAL,
    RACK_1,
    RACK_2,
    STORAGE,
    DemoCloud,
    fixed_uuid,
)
from osc_placement.sandbox.layouts import empty_layout, filled

#: That of Nova 33, which does not yet ask for a trait that these providers lack.
NOVA_VERSION = "2.103"

_NODE_SPECS = {f"resources:{name}": "0" for name in ("VCPU", "MEMORY_MB", "DISK_GB")}
_PINNED = {"hw:cpu_policy": "dedicated", "hw:mem_page_size": "large"}
_FLAVORS = (
    Flavor("m1.small", 2, 4 * GIB, 50),
    Flavor("m1.medium", 4, 16 * GIB, 100),
    Flavor("c1.large", 8, 24 * GIB, 200),
    Flavor("m1.large", 8, 32 * GIB, 200),
    Flavor("m1.xlarge", 16, 48 * GIB, 400),
    Flavor("r1.large", 16, 64 * GIB, 400),
    Flavor("r1.xlarge", 32, 128 * GIB, 400),
    Flavor("g1.large", 12, 64 * GIB, 200, extra_specs={"resources:VGPU": "1"}),
    Flavor("bm.large", 64, 512 * GIB, 900, extra_specs={**_NODE_SPECS, f"resources:{METAL}": "1"}),
    Flavor("p1.small", 2, 4 * GIB, 20, extra_specs=_PINNED),
    Flavor("p1.large", 8, 16 * GIB, 40, extra_specs=_PINNED),
)
_UBUNTU = Image(fixed_uuid("1a", 1), "ubuntu-24.04", "qcow2")
_GOLD = Image(fixed_uuid("1a", 2), "gold-appliance", "raw", {"trait:CUSTOM_GOLD": "required"})
_GOLD_DISK = Volume(fixed_uuid("70", 1), "gold-disk", _GOLD.properties)
_GIGABIT = PortGroup(fixed_uuid("9c", 1), {"NET_BW_EGR_KILOBIT_PER_SEC": 1_000_000})
_UPLINK = Port(fixed_uuid("90", 1), fixed_uuid("4e", 1), "uplink", groups=(_GIGABIT,))
_HOSTS = ("cn1", "cn2", "cn3", "cn4", "cn5", "gpu1", "nfv1", "nfv2")
_FUNCTIONS = tuple(
    DevicePool("8086", "154c", 4, cell, {"dev_type": "type-VF", "physical_network": "physnet1"})
    for cell in (0, 1)
)
_FAULT = "No valid host was found. There are not enough hosts available."
# The name and the flavor of each of the demo's consumers, in their order.
_SERVERS = (
    ("web-1", "m1.small"),
    ("db-1", "m1.large"),
    ("db-2", "m1.xlarge"),
    ("web-2", "m1.medium"),
    ("cache-1", "c1.large"),
    ("spark-1", "r1.xlarge"),
    ("spark-2", "r1.large"),
    ("spark-3", "r1.large"),
    ("train-1", "g1.large"),
    ("archive-1", "bm.large"),
    *((f"router-{number}", "p1.small") for number in (1, 2, 3, 4)),
)


def records(cloud: DemoCloud) -> Records:
    providers, consumers = cloud.uuids, cloud.consumers
    nodes = {fixed_uuid("b3", number): f"metal{number}" for number in (1, 2)}
    hypervisors = [
        *(
            Hypervisor(providers[name], name, name, enabled=name != "cn5", driver="QEMU")
            for name in _HOSTS
        ),
        *(Hypervisor(uuid, uuid, "ironic1", bare_metal=True, driver="ironic") for uuid in nodes),
    ]
    flavors, servers = {flavor.name: flavor for flavor in _FLAVORS}, []
    for (name, flavor), held in zip(_SERVERS, consumers, strict=True):
        (home,) = (found for found in hypervisors if found.uuid in held.allocations)
        place = held.project_id, held.user_id, home.host, home.name
        server = Server(held.uuid, "ACTIVE", *place, flavor=flavors[flavor], image=_UBUNTU.id)
        servers.append(replace(server, name=name, hints={}))
    # Its group allows one server on a host, and its zone has only two hosts.
    failed = replace(
        servers[3], uuid=fixed_uuid("5e", FAILED_SERVER), name="web-3", host=None, node=None
    )
    servers.append(replace(failed, status="ERROR", zone="az1", found_no_host=True, fault=_FAULT))
    web = frozenset(server.uuid for server in servers if server.name.startswith("web-"))
    # They share a host, as after a forced move.
    masters = frozenset(server.uuid for server in servers if server.name in ("spark-1", "spark-2"))
    layouts, footprints = _layouts(cloud, servers)
    return Records(
        NOVA_VERSION,
        [replace(flavor, id=str(number)) for number, flavor in enumerate(_FLAVORS, start=1)],
        hypervisors,
        [
            Aggregate(RACK_1, "rack1", frozenset({"cn1", "cn2"}), 1),
            zone(RACK_2, "rack2", frozenset(_HOSTS[2:]), 2, "az2"),
            zone(STORAGE, "ceph", frozenset({"cn1", "cn2"}), 3, "az1"),
        ],
        [
            ServerGroup(fixed_uuid("9a", 1), "web-tier", ANTI_AFFINITY, web),
            ServerGroup(fixed_uuid("9a", 2), "spark-masters", ANTI_AFFINITY, masters),
        ],
        servers,
        [],
        [_UBUNTU, _GOLD],
        {project: project for project in ("analytics", "ml", "web")},
        nodes,
        ports=[_UPLINK],
        networks={_UPLINK.network: "public"},
        subnets=[],
        volumes=[_GOLD_DISK],
        layouts=[*layouts, *map(Layout, nodes)],
        footprints=footprints,
    )


def _layouts(cloud: DemoCloud, servers: Sequence[Server]) -> tuple[list[Layout], list[Footprint]]:
    layouts, footprints = [], []
    for name in _HOSTS:
        inventories = dict(cloud.inventories[name])
        if name == "gpu1":
            # Placement has its CPUs on two children.
            inventories["VCPU"] = replace(cloud.inventories["gpu1_numa0"]["VCPU"], total=48)
        is_pinned = "PCPU" in inventories
        layout = empty_layout(cloud.uuids[name], inventories, huge_gib=24 if is_pinned else 0)
        if is_pinned:
            layout = replace(layout, devices=_FUNCTIONS)
        layout, held = filled(layout, [server for server in servers if server.host == name])
        layouts.append(layout)
        footprints += held
    return layouts, footprints


def zone(uuid: str, name: str, hosts: frozenset[str], number: int, zone_name: str) -> Aggregate:
    return Aggregate(uuid, name, hosts, number, zone_name, {"availability_zone": zone_name})
