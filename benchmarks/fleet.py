"""Writes a fleet straight into a sandbox's SQLite database; over HTTP it would take minutes.

Every host is flat, with VCPU, MEMORY_MB and DISK_GB. Each twentieth is full, each fourth is
``CUSTOM_GOLD``, and forty make a rack's aggregate. The fleet depends on its size alone.
"""

import collections
import contextlib
import sqlite3

RACK_SIZE = 40
FULL_EVERY = 20
GOLD_EVERY = 4
GOLD = "CUSTOM_GOLD"
PROJECTS = 20

# total, reserved, allocation ratio
_INVENTORY = {"VCPU": (32, 0, 4.0), "MEMORY_MB": (266240, 4096, 1.0), "DISK_GB": (2000, 0, 1.0)}
_SMALL = {"VCPU": 4, "MEMORY_MB": 8192, "DISK_GB": 40}
_HALF_A_HOST = {"VCPU": 64, "MEMORY_MB": 131072, "DISK_GB": 1000}
_LONG_AGO = "2020-01-01 00:00:00.000000"


def host_name(number):
    """Hosts count from 1."""
    return f"cn{number:05d}"


def host_uuid(number):
    return _uuid("c0", number)


def rack_uuid(number):
    """Racks count from 1."""
    return _uuid("a6", number)


def servers_on(number):
    """The amounts that each of a host's consumers holds."""
    return [_HALF_A_HOST] * 2 if number % FULL_EVERY == 0 else [_SMALL] * (number % 4)


def seed(sandbox, hosts):
    """Fill a sandbox that has no providers."""
    sandbox.http("PUT", f"/traits/{GOLD}").raise_for_status()
    path = sandbox.folder / "placement.db"
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        classes = dict(database.execute("SELECT name, id FROM resource_classes"))
        traits = dict(database.execute("SELECT name, id FROM traits"))
        tables = collections.defaultdict(list)
        for table, row in _rows(hosts, classes, traits):
            tables[table].append({**row, "created_at": _LONG_AGO})
        for table, rows in tables.items():
            columns, marks = ", ".join(rows[0]), ", ".join(f":{key}" for key in rows[0])
            database.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)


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


def _uuid(prefix, number):
    return f"{prefix}000000-0000-4000-8000-{number:012d}"


def _rack_of(host):
    return (host - 1) // RACK_SIZE + 1


def _rows(hosts, classes, traits):
    yield "users", {"id": 1, "external_id": "deploy"}
    for number in range(1, PROJECTS + 1):
        yield "projects", {"id": number, "external_id": f"project{number}"}
    for number in range(1, _rack_of(hosts) + 1):
        yield "placement_aggregates", {"id": number, "uuid": rack_uuid(number)}
    servers = 0
    for host in range(1, hosts + 1):
        yield from _host_rows(host, classes, traits)
        for amounts in servers_on(host):
            servers += 1
            yield from _server_rows(servers, host, amounts, classes)


def _host_rows(host, classes, traits):
    names = {"uuid": host_uuid(host), "name": host_name(host)}
    yield "resource_providers", {"id": host, "root_provider_id": host, "generation": 3, **names}
    own = {"resource_provider_id": host}
    yield "resource_provider_aggregates", {**own, "aggregate_id": _rack_of(host)}
    for trait in ("COMPUTE_NODE", "HW_CPU_X86_AVX2", *([GOLD] if host % GOLD_EVERY == 0 else [])):
        yield "resource_provider_traits", {**own, "trait_id": traits[trait]}
    for name, (total, reserved, ratio) in _INVENTORY.items():
        size = {"total": total, "reserved": reserved, "allocation_ratio": ratio}
        units = {"min_unit": 1, "max_unit": int(total * ratio), "step_size": 1}
        yield "inventories", {**own, "resource_class_id": classes[name], **size, **units}


def _server_rows(number, host, amounts, classes):
    uuid = _uuid("5e", number)
    owner = {"project_id": number % PROJECTS + 1, "user_id": 1}
    yield "consumers", {"uuid": uuid, "generation": 1, **owner}
    for name, used in amounts.items():
        share = {"resource_provider_id": host, "resource_class_id": classes[name], "used": used}
        yield "allocations", {"consumer_id": uuid, **share}
