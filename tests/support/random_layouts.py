"""Random hosts and flavors for the rules of NUMA and PCI, as plain data."""

import itertools

GIB = 1024
_2M, _1G = 2048, 1048576
_POLICIES = ("required", "legacy", "preferred", "socket")
_GPU, _NIC = {"vendor_id": "10de", "product_id": "20b5"}, {"vendor_id": "8086"}
ALIASES = [
    *({"name": f"gpu-{policy}", **_GPU, "numa_policy": policy} for policy in _POLICIES),
    {"name": "nic", **_NIC, "product_id": "154c"},
    {"name": "any", **_NIC, "product_id": "1572", "numa_policy": "preferred"},
    {
        "name": "card",
        **_NIC,
        "product_id": "1572",
        "device_type": "type-PF",
        "numa_policy": "preferred",
    },
    {"name": "either", **_GPU, "device_type": "type-PCI"},
    {"name": "either", **_NIC, "product_id": "1572", "device_type": "type-PCI"},
    {"name": "movable", **_GPU, "live_migratable": "yes"},
]


def host(rng):
    count, threads = rng.choice([1, 2, 2, 2, 3, 4, 4, 6]), rng.choice([1, 2, 2, 4])
    kind = rng.choice(["dedicated", "dedicated", "both", "both", "shared", "vcpu_pin_set"])
    numbers, per_socket = itertools.count(), rng.choice([1, 2, None])
    cells = []
    for cell_id in range(count):
        cores = [list(itertools.islice(numbers, threads)) for _ in range(rng.randint(2, 8))]
        cpus = [cpu for core in cores for cpu in core]
        cut = {"dedicated": 0, "shared": len(cpus)}.get(kind, rng.randrange(len(cpus) // 2 + 1))
        shared, dedicated = (cpus, cpus) if kind == "vcpu_pin_set" else (cpus[:cut], cpus[cut:])
        gib = {4: rng.choice([4, 8, 16]), _2M: rng.choice([0, 4, 8]), _1G: rng.choice([0, 4, 16])}
        cells.append(
            {
                "id": cell_id,
                "socket": per_socket and cell_id // per_socket,
                "shared": shared,
                "dedicated": dedicated,
                "pinned": [cpu for cpu in dedicated if rng.random() < 0.1],
                "cores": cores,
                "memory": sum(gib.values()) * GIB,
                "pages": [
                    {
                        "size_kb": size,
                        "total": n * GIB * 1024 // size,
                        "reserved": min(n, rng.choice([0, 0, 1])),
                    }
                    for size, n in gib.items()
                ],
            }
        )
    return {
        "cells": cells,
        "pools": [_pool(rng, count, number) for number in range(rng.choice([0, 2, 4, 7]))],
        "cpu_ratio": rng.choice([1.0, 1.5, 4.0]),
        "ram_ratio": rng.choice([0.9, 1.0, 1.5]),
    }


def _pool(rng, cells, number):
    kinds = [
        {**_GPU, "dev_type": "type-PCI"},
        {**_GPU, "dev_type": "type-PCI", "live_migratable": rng.choice(["true", "false"])},
        {**_NIC, "product_id": "1572", "dev_type": rng.choice(["type-PCI", "type-PF", "vdpa"])},
        {
            **_NIC,
            "product_id": "154C",
            "dev_type": "type-VF",
            "remote_managed": rng.choice(["false", "false", "true"]),
        },
    ]
    place = {"numa_node": rng.choice([*range(cells), *range(cells), None])}
    return {**rng.choice(kinds), **place, "count": rng.randint(1, 4), "address": f"0:{number}"}


def boot(rng, host):
    """A flavor and an image. Most pairs are valid, and many fit on a host that is empty."""
    cells = min(rng.choice([1, 1, 1, 2, 2, 3, 4]), len(host["cells"]) + (rng.random() < 0.1))
    cpus, memory = cells * rng.choice([1, 1, 2, 2, 3, 4]), cells * rng.choice([512, GIB, 2 * GIB])
    specs, image = {}, {}

    def ask(name, value):
        """Of the flavor, of the image, or now and then of both."""
        draw = rng.random()
        if draw < 0.85:
            specs[f"hw:{name}"] = str(value)
        if draw > 0.82:
            image[f"hw_{name}"] = str(value)

    if cells > 1 or rng.random() < 0.3:
        ask("numa_nodes", cells)
    if cells > 1 and rng.random() < 0.35:
        cpus, memory = _uneven(rng, cells, *rng.choice([(specs, "hw:"), (image, "hw_")]))
    if rng.random() < (0.75 if host["cells"][0]["dedicated"] else 0.1):
        _pin(rng, ask, specs, image)
    if rng.random() < 0.45:
        specs["hw:mem_page_size"] = rng.choice(
            ["small", "large", "any", "2MB", "1GB", "2048", "64"]
        )
        if rng.random() < 0.1:
            image["hw_mem_page_size"] = rng.choice(["2MiB", "small", "1048576"])
    if host["pools"] and rng.random() < 0.45:
        names = rng.sample(sorted({alias["name"] for alias in ALIASES}), rng.choice([1, 1, 2]))
        specs["pci_passthrough:alias"] = ",".join(f"{n}:{rng.choice([1, 1, 2])}" for n in names)
        if rng.random() < 0.25:
            ask("pci_numa_affinity_policy", rng.choice(_POLICIES))
    return {"cpus": cpus + (rng.random() < 0.02), "memory": memory, "specs": specs, "image": image}


def _pin(rng, ask, specs, image):
    if emulator := rng.choice([None, None, None, "share", "isolate"]):
        specs["hw:emulator_threads_policy"] = emulator
    ask("cpu_policy", "dedicated")
    draw = rng.random()
    if draw < 0.4:
        ask("cpu_thread_policy", rng.choice(["prefer", "isolate", "require"]))
    elif draw < 0.47:
        specs["trait:HW_CPU_HYPERTHREADING"] = rng.choice(["required", "forbidden"])
    if rng.random() < 0.04:
        image["hw_cpu_thread_policy"] = rng.choice(["prefer", "isolate", "require"])


def _uneven(rng, cells, properties, prefix):
    first = memory = 0
    for number in range(cells):
        count, mb = rng.randint(1, 5), rng.choice([512, GIB, 3 * GIB])
        properties[f"{prefix}numa_cpus.{number}"] = f"{first}-{first + count - 1}"
        properties[f"{prefix}numa_mem.{number}"] = str(mb)
        first, memory = first + count, memory + mb
    return first, memory
