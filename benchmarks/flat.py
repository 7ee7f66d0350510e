"""A fleet of flat hosts, for work whose cost goes by the number of providers alone.

Each has VCPU, MEMORY_MB and DISK_GB. Each twentieth is full, each fourth is ``CUSTOM_GOLD``, and
forty make a rack's aggregate. The questions run on ``osc_placement.sandbox.fleet`` instead.
"""

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.sandbox.demo import fixed_uuid
from osc_placement.sandbox.fleet import GOLD, RACK_SIZE, rack_uuid

FULL_EVERY = 20
GOLD_EVERY = 4
PROJECTS = 20

_INVENTORY = {
    "VCPU": Inventory(32, max_unit=128, allocation_ratio=4.0),
    "MEMORY_MB": Inventory(266240, reserved=4096, max_unit=266240),
    "DISK_GB": Inventory(2000, max_unit=2000),
}
_SMALL = {"VCPU": 4, "MEMORY_MB": 8192, "DISK_GB": 40}
_HALF_A_HOST = {"VCPU": 64, "MEMORY_MB": 131072, "DISK_GB": 1000}


def host_name(number):
    """Hosts count from 1."""
    return f"cn{number:05d}"


def host_uuid(number):
    return fixed_uuid("c0", number)


def servers_on(number):
    """The amounts that each of a host's consumers holds."""
    return [_HALF_A_HOST] * 2 if number % FULL_EVERY == 0 else [_SMALL] * (number % 4)


def build(hosts, servers=servers_on, rack_size=RACK_SIZE):
    states, consumers = [], []
    for host in range(1, hosts + 1):
        uuid, rack = host_uuid(host), rack_uuid((host - 1) // rack_size + 1)
        traits = {"COMPUTE_NODE", "HW_CPU_X86_AVX2", *[GOLD] * (host % GOLD_EVERY == 0)}
        provider = Provider(uuid, host_name(host), 0)
        states.append(ProviderState(provider, _INVENTORY, frozenset(traits), frozenset([rack])))
        for amounts in servers(host):
            number = len(consumers) + 1
            project = f"project{number % PROJECTS + 1}"
            consumers.append(Consumer(fixed_uuid("5e", number), {uuid: amounts}, project, "deploy"))
    return Cloud.of(states, consumers)


def document(hosts, consumers_a_host, ratio=4.0):
    """A snapshot of roomy flat hosts, to be written to a file."""
    units = {"reserved": 0, "min_unit": 1, "max_unit": 1 << 20, "step_size": 1}
    classes = ("DISK_GB", "MEMORY_MB", "VCPU")
    providers = (
        {
            "name": host_name(host),
            "uuid": host_uuid(host),
            "parent": None,
            "inventories": {
                name: {
                    "total": 1 << 20,
                    **units,
                    "allocation_ratio": ratio if name == "VCPU" else 1.0,
                }
                for name in classes
            },
            "traits": ["COMPUTE_NODE", "HW_CPU_X86_AVX2"],
            "aggregates": [rack_uuid(host // RACK_SIZE)],
        }
        for host in range(hosts)
    )
    consumers = (
        {
            "uuid": f"5e000000-0000-4000-8000-{number:012d}",
            "project_id": f"{number % 1000:032x}",
            "user_id": f"{number % 3000:032x}",
            "type": None,
            "allocations": {host_uuid(number % hosts): dict.fromkeys(classes, 1024)},
        }
        for number in range(hosts * consumers_a_host)
    )
    return {"format": 1, "providers": providers, "consumers": consumers}
