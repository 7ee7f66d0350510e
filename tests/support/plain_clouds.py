"""Clouds whose hosts have only CPUs and memory, with Nova's records of them."""

import random

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Context, Records
from osc_placement.model.fleet import Fleet
from osc_placement.model.records import Flavor, Hypervisor, Server
from osc_placement.sandbox.demo import GIB, fixed_uuid
from osc_placement.sandbox.demo_context import NOVA_VERSION

LIKE_CPUS, GIB_PER_CPU = 64, 4
_LIKE_SERVERS = (1, 2, 4, 8, 16)


def build(hosts):
    """By each host's name, ``hosts`` has its size and those of its servers, as CPUs and MB."""
    states, hypervisors, consumers, servers, flavors = [], [], [], [], {}
    for number, (name, (size, server_sizes)) in enumerate(hosts.items()):
        host = Provider(fixed_uuid("c0", number), name, 0)
        inventories = {key: Inventory(total) for key, total in _amounts(size).items()}
        states.append(ProviderState(host, inventories))
        hypervisors.append(Hypervisor(host.uuid, name, name, driver="QEMU"))
        for cpus, memory in server_sizes:
            label, uuid = f"c{cpus}m{memory}", fixed_uuid("5e", len(servers))
            flavor = flavors.setdefault(label, Flavor(label, cpus, memory, id=label))
            consumers.append(Consumer(uuid, {host.uuid: _amounts((cpus, memory))}, "p", "u"))
            place = {"host": name, "node": name}
            servers.append(Server(uuid, "ACTIVE", flavor=flavor, image="i", hints={}, **place))
    records = Records(
        NOVA_VERSION,
        flavors=list(flavors.values()),
        hypervisors=hypervisors,
        aggregates=[],
        groups=[],
        servers=servers,
        migrations=[],
    )
    return Cloud.of(states, consumers), records


def like_hosts(count, lowest, highest, seed=0):
    """Each draws a limit in percent, and takes servers at random until one would pass it."""
    rng, hosts = random.Random(seed), {}
    for number in range(count):
        room, servers = rng.uniform(lowest, highest) / 100 * LIKE_CPUS, []
        while (cpus := rng.choice(_LIKE_SERVERS)) <= room:
            room -= cpus
            servers.append(_like_size(cpus))
        hosts[f"cn{number:03}"] = _like_size(LIKE_CPUS), servers
    return hosts


def fleet_of(cloud, records):
    return Fleet(cloud, Context(lambda: records))


def _like_size(cpus):
    return cpus, cpus * GIB_PER_CPU * GIB


def _amounts(size):
    return dict(zip(("VCPU", "MEMORY_MB"), size, strict=True))
