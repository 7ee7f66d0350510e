"""Clouds of unlike hosts and many flavors, on which packing is hard, and a plain greedy packer."""

import random
from collections import Counter

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Records
from osc_placement.model.records import Aggregate, Flavor, Hypervisor, Server, ServerGroup
from osc_placement.sandbox.demo import GIB, fixed_uuid
from osc_placement.sandbox.demo_context import NOVA_VERSION, zone

ZONES = ("az1", "az2", "az3")
RACK_SIZE = 40
_CLASSES = ("VCPU", "MEMORY_MB", "DISK_GB")
# CPUs, GiB of memory and GB of disk.
_HOST_SIZES = (
    (64, 256, 2000),
    (96, 384, 4000),
    (128, 256, 2000),
    (128, 512, 4000),
    (128, 1024, 4000),
    (256, 768, 8000),
)
_GROUP_SIZE = 3


def build(hosts, *, flavors=20, fullness=0.7, grouped=0.2, seed=0):
    """A cloud and Nova's records of it. ``grouped`` is the share in anti-affinity groups.

    A host takes servers at random, until one would make some class fuller than ``fullness``.
    """
    rng = random.Random(seed)
    catalogue = [_flavor(rng, number) for number in range(flavors)]
    states, consumers, servers, members = [], [], [], {}
    for number in range(hosts):
        rack = number // RACK_SIZE if hosts >= 25 * RACK_SIZE else number % len(ZONES)
        aggregates = fixed_uuid("a2", rack % len(ZONES)), fixed_uuid("a6", rack)
        host = Provider(fixed_uuid("c0", number), f"r{rack}-n{number}", 0)
        cpus, gib, disk = rng.choice(_HOST_SIZES)
        totals = dict(zip(_CLASSES, (cpus, gib * GIB, disk), strict=True))
        inventories = {name: Inventory(total) for name, total in totals.items()}
        states.append(ProviderState(host, inventories, aggregates=frozenset(aggregates)))
        for uuid in aggregates:
            members.setdefault(uuid, set()).add(host.name)
        for flavor in _fill(rng, catalogue, totals, fullness):
            uuid = fixed_uuid("5e", len(servers))
            consumers.append(Consumer(uuid, {host.uuid: _amounts(flavor)}, "project", "user"))
            place = {"host": host.name, "node": host.name}
            servers.append(Server(uuid, "ACTIVE", flavor=flavor, image="image", hints={}, **place))
    records = Records(
        NOVA_VERSION,
        flavors=catalogue,
        hypervisors=[_hypervisor(state.provider) for state in states],
        aggregates=[_aggregate(uuid, names) for uuid, names in members.items()],
        groups=_groups(rng, servers, grouped),
        servers=servers,
        migrations=[],
    )
    return Cloud.of(states, consumers), records


def greedy_seats_everyone(cloud, records, lost):
    """Whether the servers of the ``lost`` hosts all find room. It shares no code with the planner.

    The largest goes first, each to the host with the greatest dot product of need and room. Both
    are measured in shares of the whole cloud's capacity.
    """
    states = [state for uuid, state in cloud.states.items() if uuid not in lost]
    scale = [sum(state.inventories[name].total for state in states) for name in _CLASSES]
    rooms = {
        state.provider.uuid: [state.inventories[n].total - state.usage[n] for n in _CLASSES]
        for state in states
    }
    group_of = {uuid: group.uuid for group in records.groups for uuid in group.members}
    taken, needs = set(), []
    for consumer in cloud.consumers.values():
        ((host, amounts),) = consumer.allocations.items()
        taken.add((group_of.get(consumer.uuid), host))
        if host in lost:
            needs.append(([amounts[name] for name in _CLASSES], group_of.get(consumer.uuid)))
    needs.sort(key=lambda pair: -sum(n / s for n, s in zip(pair[0], scale, strict=True)))
    for need, group in needs:
        cpus, memory, disk = need
        a, b, c = (amount / size**2 for amount, size in zip(need, scale, strict=True))
        able = [
            (a * room[0] + b * room[1] + c * room[2], host)
            for host, room in rooms.items()
            if room[0] >= cpus and room[1] >= memory and room[2] >= disk
            if group is None or (group, host) not in taken
        ]
        if not able:
            return False
        _, host = max(able)
        rooms[host] = [free - amount for free, amount in zip(rooms[host], need, strict=True)]
        taken.add((group, host))
    return True


def _flavor(rng, number):
    cpus = rng.choice([1, 2, 2, 4, 4, 6, 8, 8, 12, 16])
    memory, disk = cpus * rng.choice([1, 2, 3, 4, 4, 6, 8]) * GIB, rng.randrange(20, 320, 10)
    return Flavor(f"f{number}", cpus, memory, disk, id=str(number))


def _amounts(flavor):
    return dict(zip(_CLASSES, (flavor.vcpus, flavor.ram_mb, flavor.root_gb), strict=True))


def _fill(rng, catalogue, totals, fullness):
    used = Counter()
    while True:
        flavor = rng.choice(catalogue)
        used.update(_amounts(flavor))
        if any(used[name] > fullness * total for name, total in totals.items()):
            return
        yield flavor


def _hypervisor(host):
    return Hypervisor(host.uuid, host.name, host.name, driver="QEMU")


def _aggregate(uuid, hosts):
    number = int(uuid[-12:])
    if uuid.startswith("a2"):
        return zone(uuid, ZONES[number], frozenset(hosts), number, ZONES[number])
    return Aggregate(uuid, f"rack{number}", frozenset(hosts), len(ZONES) + number)


def _groups(rng, servers, share):
    chosen = rng.sample(servers, int(len(servers) * share))
    trios = [chosen[start : start + _GROUP_SIZE] for start in range(0, len(chosen), _GROUP_SIZE)]
    return [
        ServerGroup(
            fixed_uuid("9a", number),
            f"tier-{number}",
            "anti-affinity",
            frozenset(server.uuid for server in trio),
        )
        for number, trio in enumerate(trios)
        if len({server.host for server in trio}) == _GROUP_SIZE
    ]
