"""Hard requests for a full fleet, and what is true of each host, read off the cloud."""

import re
from collections import Counter
from pathlib import Path

from osc_placement.api import Request, RequestGroup
from osc_placement.sandbox import fleet, fleet_context
from osc_placement.snapshots.writing import dump, save

# Of a host's providers, the one that comes first here gives the host its cause.
CAUSES = ("too little", "all in use", "too small", "unit limits", "capacity of 0", "no inventory")


def hard_amount(rng):
    return rng.choice(
        [
            ("VCPU", rng.choice([60, 64, 65, 200])),
            ("PCPU", rng.choice([100, 145])),
            ("MEMORY_MB", rng.choice([90, 256, 520, 600]) * 1024),
            ("DISK_GB", rng.choice([3000, 3820, 10**6])),
            ("PGPU", 2),
            (rng.choice(fleet.METAL_CLASSES), 1),
        ]
    )


def hard_request(rng):
    amounts = dict(hard_amount(rng) for _ in range(rng.randint(1, 2)))
    gold, disabled = (fleet.GOLD,) * rng.randint(0, 1), ("COMPUTE_STATUS_DISABLED",)
    return Request({"": RequestGroup(amounts)}, root_required=gold, root_forbidden=disabled)


def holdings(cloud, root, name):
    """The inventory and the usage of each of the host's providers and pools that has the class."""
    states = map(cloud.states.get, (*cloud.topology.trees[root], *cloud.links.get(root, ())))
    return [(s.inventories[name], s.usage[name]) for s in states if name in s.inventories]


def true_causes(cloud, name, amount):
    def cause(inventory, used):
        if inventory.reserved == inventory.total:
            return "all in use" if used else "capacity of 0"
        if amount > inventory.max_unit:
            return "unit limits"
        return "too small" if amount > inventory.capacity else "too little"

    causes = ([cause(*held) for held in holdings(cloud, r, name)] for r in cloud.topology.hosts)
    return Counter(min(some, key=CAUSES.index, default="no inventory") for some in causes)


def told_causes(summary):
    if none := re.search(r"none of the (\d+) has an inventory", summary):
        return {"no inventory": int(none[1])}
    found = {
        cause: re.search(rf"(\d+) [a-z, ]*{cause}", summary.split(". ")[0]) for cause in CAUSES
    }
    return {cause: int(match[1]) for cause, match in found.items() if match}


def true_nearest(cloud, request, count):
    """By the manual: the fewest misses, then the smallest, then the name."""

    def distance(root):
        traits = cloud.states[root].traits
        sizes = [1 for trait in request.root_required if trait not in traits]
        sizes += [1 for trait in request.root_forbidden if trait in traits]
        for name, amount in request.groups[""].resources.items():
            rooms = [
                min(it.max_unit, max(0, it.capacity - n)) for it, n in holdings(cloud, root, name)
            ]
            if max(rooms, default=0) < amount:
                sizes.append(1 - max(rooms) / amount if rooms else 2)
        return len(sizes), round(sum(sizes), 9), cloud.topology.name_of(root)

    ranked = sorted(map(distance, cloud.topology.hosts))
    return [name for misses, _, name in ranked if misses][:count]


def check(case, cloud, explain, rng):
    """One random amount for the counts, and one random request for the nearest hosts."""
    name, amount = hard_amount(rng)
    if name in cloud.resource_classes:
        found = explain(Request({"": RequestGroup({name: amount})}), nearest=rng.choice([0, 5]))
        if not found.matching:
            case.assertEqual(true_causes(cloud, name, amount), told_causes(found.summary))
    request, count = hard_request(rng), rng.choice([1, 5, 12])
    if cloud.resource_classes >= request.groups[""].resources.keys() and fleet.GOLD in cloud.traits:
        names = [host.provider.name for host in explain(request, nearest=count).nearest]
        case.assertEqual(true_nearest(cloud, request, count), names, request)


def save_with_context(cloud, folder):
    """A snapshot of a realistic fleet, with Nova's side. Returns its path."""
    path = Path(folder, "cloud.json")
    save(path, dump(cloud, with_types=True, context=fleet_context.records(cloud)), overwrite=True)
    return path
