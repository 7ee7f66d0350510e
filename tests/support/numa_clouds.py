"""Clouds of pinned servers, whose hosts differ only in their NUMA cells."""

import itertools
from dataclasses import replace

from osc_placement.api import Consumer, Inventory, Provider
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Records
from osc_placement.model.numa.layouts import Layout, NumaCell, Pages
from osc_placement.model.numa.needs import DEDICATED, Footprint, TakenCell
from osc_placement.model.records import Flavor, Hypervisor, Image, Server
from osc_placement.sandbox.demo import GIB, fixed_uuid
from osc_placement.sandbox.demo_context import NOVA_VERSION

_PAGE_KB, _PAGES_IN_MB = 4, 256


def pinned_flavor(cpus, memory_mb=None, cells=1):
    """By default it has 1 GiB for each CPU."""
    memory_mb = memory_mb or cpus * GIB
    name = f"c{cpus}m{memory_mb // GIB}" + (f"n{cells}" if cells > 1 else "")
    specs = {"hw:cpu_policy": "dedicated", "hw:numa_nodes": str(cells)}
    return Flavor(name, cpus, memory_mb, extra_specs=specs, id=name)


def build(hosts, flavors=()):
    """By each host's name, ``hosts`` has its cells as CPUs and MB, and its servers.

    A server is a flavor and the IDs of the cells that it is on.
    """
    states, hypervisors, layouts, consumers, servers, footprints = [], [], [], [], [], []
    for number, (name, (sizes, residents)) in enumerate(hosts.items()):
        host = Provider(fixed_uuid("c0", number), name, 0)
        cpus, memory = map(sum, zip(*sizes, strict=True))
        states.append(
            ProviderState(host, {"PCPU": Inventory(cpus), "MEMORY_MB": Inventory(memory)})
        )
        hypervisors.append(Hypervisor(host.uuid, name, name, driver="QEMU"))
        cells = _empty_cells(sizes)
        for flavor, cell_ids in residents:
            uuid, label = fixed_uuid("5e", len(servers)), f"vm{len(servers)}"
            claim = {host.uuid: {"PCPU": flavor.vcpus, "MEMORY_MB": flavor.ram_mb}}
            consumers.append(Consumer(uuid, claim, "p", "u"))
            place = {"host": name, "node": name, "name": label}
            servers.append(Server(uuid, "ACTIVE", flavor=flavor, image="i", hints={}, **place))
            taken = tuple(_take(cells, cell_id, flavor, len(cell_ids)) for cell_id in cell_ids)
            footprints.append(Footprint(uuid, taken, DEDICATED))
        layouts.append(Layout(host.uuid, tuple(cells)))
    every_flavor = [*(server.flavor for server in servers), *flavors]
    records = Records(
        NOVA_VERSION,
        flavors=list({flavor.name: flavor for flavor in every_flavor}.values()),
        hypervisors=hypervisors,
        aggregates=[],
        groups=[],
        servers=servers,
        migrations=[],
        images=[Image("i")],
        layouts=layouts,
        footprints=footprints,
    )
    return Cloud.of(states, consumers), records


def _empty_cells(sizes):
    numbers, cells = itertools.count(), []
    for cell_id, (count, memory) in enumerate(sizes):
        cpus = list(itertools.islice(numbers, count))
        cells.append(
            NumaCell(
                cell_id,
                memory,
                dedicated_cpus=frozenset(cpus),
                cores=tuple(frozenset([cpu]) for cpu in cpus),
                pages=(Pages(_PAGE_KB, memory * _PAGES_IN_MB),),
            )
        )
    return cells


def _take(cells, cell_id, flavor, parts):
    cell, cpus, memory = cells[cell_id], flavor.vcpus // parts, flavor.ram_mb // parts
    pins = frozenset(sorted(cell.free_cpus)[:cpus])
    (pages,) = cell.pages
    pages = replace(pages, used=pages.used + memory * _PAGES_IN_MB)
    assert len(pins) == cpus and pages.free >= 0, "the cell is overfull"
    cells[cell_id] = replace(
        cell,
        pinned_cpus=cell.pinned_cpus | pins,
        memory_used_mb=cell.memory_used_mb + memory,
        pages=(pages,),
    )
    return TakenCell(cell_id, cpus, memory, pins=pins)
