"""A SQLite file with the rows that Nova would store for some layouts. They have no devices."""

import contextlib
import json
import sqlite3

_TABLES = """
CREATE TABLE compute_nodes (
    uuid, numa_topology, pci_stats, cpu_allocation_ratio, ram_allocation_ratio, deleted
);
CREATE TABLE instance_extra (instance_uuid, numa_topology, pci_requests, deleted);
CREATE TABLE pci_devices (
    instance_uuid, request_id, vendor_id, product_id, numa_node, dev_type, address, parent_addr,
    extra_info, status, deleted
);
"""


def write(path, layouts, footprints=()):
    """Returns its URL."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript(_TABLES)
        for layout in layouts:
            topology = _object("1.2", cells=list(map(_host_cell, layout.cells)))
            row = layout.uuid, json.dumps(topology), layout.cpu_ratio, layout.ram_ratio
            database.execute("INSERT INTO compute_nodes VALUES (?, ?, NULL, ?, ?, 0)", row)
        for footprint in footprints:
            topology = _object("1.3", cells=list(map(_pinned_cell, footprint.cells)))
            row = footprint.uuid, json.dumps(topology)
            database.execute("INSERT INTO instance_extra VALUES (?, ?, '[]', 0)", row)
    return f"sqlite:///{path}"


def change(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def _object(version, **fields):
    return {"nova_object.version": version, "nova_object.data": fields}


def _host_cell(cell):
    return _object(
        "1.5",
        id=cell.id,
        socket=cell.socket,
        memory=cell.memory_mb,
        memory_usage=cell.memory_used_mb,
        cpuset=sorted(cell.shared_cpus),
        pcpuset=sorted(cell.dedicated_cpus),
        pinned_cpus=sorted(cell.pinned_cpus),
        siblings=list(map(sorted, cell.cores)),
        mempages=[
            _object("1.1", size_kb=p.size_kb, total=p.total, used=p.used) for p in cell.pages
        ],
    )


def _pinned_cell(cell):
    return _object(
        "1.6",
        id=cell.id,
        memory=cell.memory_mb,
        pagesize=cell.page_kb,
        cpuset=[],
        pcpuset=list(range(cell.cpus)),
        cpu_policy="dedicated",
        cpu_pinning_raw=dict(enumerate(sorted(cell.pins))),
    )
