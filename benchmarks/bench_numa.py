"""Counts and plans by NUMA cell, from snapshots."""

import timeit
from dataclasses import replace

from benchmarks import published
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.numa.layouts import DevicePool
from osc_placement.model.numa.needs import REQUIRED, DeviceRequest, GuestCell, Needs
from osc_placement.sandbox import fleet, fleet_context
from osc_placement.sandbox.demo import GIB
from tests.support import numa_clouds

#: By cluster and moves: how many of the wanted server fit, if a plan could pick each cell. An
#: integer program gave these, for plans that move only smaller servers.
_REFERENCE = {
    "cluster1": {0: 0, 10: 10, 50: 32},
    "cluster2": {0: 2, 10: 3, 50: 3},
}
_MOST_SECONDS, _MOST_RATIO, _LINEAR, _MOST_MILLISECONDS = 10, 3, 12.5, 10
_FLEETS = {"realistic": fleet.RACK, "pinned": [fleet.PINNED]}


def run(bench):
    _published_clusters(bench)
    for name, kinds in _FLEETS.items():
        _with_and_without(bench, name, kinds)
    _eight_cells(bench)


def _published_clusters(bench):
    if bench.clusters is None:
        bench.report.note(published.NOT_GIVEN)
        return
    wanted = published.WANTED.name
    for name, cloud, records in published.clusters(bench.clusters, by_cell=True):
        path, reference = bench.snapshot(cloud, records), _REFERENCE[name]
        timing, (room,) = bench.ask(f"headroom --flavor {wanted}", path, runs=3)
        target = verdict("exact", room["exact"] and room["fits"] == reference[0])
        _report(bench, f"`headroom` on {name}", room["fits"], reference[0], timing, target)
        for moves in (10, 50):
            goal = f"rebalance --room-for {wanted} --count max --max-moves {moves}"
            timing, plan = bench.ask(goal, path, runs=3)
            if plan["after"] != _room_after(records, plan["moves"]):
                raise Failed(f"The plan for {name} does not hold under Nova's choice of cells.")
            targets = [
                verdict("nine tenths", plan["after"] >= 0.9 * reference[moves]),
                verdict(f"under {_MOST_SECONDS} s", timing.wall < _MOST_SECONDS),
            ]
            fits = f"{plan['after']}, after {len(plan['moves'])}"
            work = f"room on {name}, in {moves} moves"
            _report(bench, work, fits, reference[moves], timing, "; ".join(targets))
    bench.report.note(published.CREDIT)


def _report(bench, work, fits, reference, timing, target):
    row = {"Work, by cell": work, "Fit": fits, "Reference": reference}
    bench.report.row({**row, "Ours": cost(timing), "Target": target})


def _room_after(records, moves):
    """Counted apart from the product. Nova takes the cells with the most free CPUs, then memory."""
    names = {hypervisor.uuid: hypervisor.name for hypervisor in records.hypervisors}
    free = {
        names[layout.uuid]: [[len(cell.free_cpus), cell.memory_free_mb] for cell in layout.cells]
        for layout in records.layouts
    }
    held = {footprint.uuid: footprint.cells for footprint in records.footprints}
    for move in moves:
        parts = held[move["consumer"]]
        able = [
            cell
            for cell in sorted(free[move["to"]], key=lambda cell: (-cell[0], -cell[1]))
            if cell[0] >= parts[0].cpus and cell[1] >= parts[0].memory_mb
        ]
        if len(able) < len(parts):
            return None
        for part, new in zip(parts, able, strict=False):
            for cell, sign in ((new, -1), (free[move["from"]][part.id], 1)):
                cell[0] += sign * part.cpus
                cell[1] += sign * part.memory_mb
    flavor, cells = published.WANTED, (cell for host in free.values() for cell in host)
    return sum(min(cpus // flavor.vcpus, memory // flavor.ram_mb) for cpus, memory in cells)


def _with_and_without(bench, name, kinds):
    timings = {}
    for hosts in (bench.medium, bench.large):
        cloud = fleet.build(hosts, kinds, fullness=0.85)
        records = fleet_context.records(cloud)
        variants = {"with": records}
        if hosts == bench.medium:
            variants["without"] = replace(records, layouts=None, footprints=None)
        for variant, context in variants.items():
            path = bench.snapshot(cloud, context)
            for line in ("headroom", "failover"):
                runs = 3 if hosts == bench.medium else 1
                timings[line, hosts, variant], _ = bench.ask(line, path, runs=runs)
    for line in ("headroom", "failover"):
        plain, medium = (timings[line, bench.medium, variant] for variant in ("without", "with"))
        large = timings[line, bench.large, "with"]
        ratio, growth = medium.cpu / plain.cpu, large.cpu / medium.cpu
        targets = [
            verdict(f"{ratio:.1f}x, at most {_MOST_RATIO}x", ratio <= _MOST_RATIO),
            verdict(f"{growth:.1f}x, linear", growth <= _LINEAR),
        ]
        bench.report.row(
            {
                "Work": f"`{line}`, {name} hosts",
                f"{bench.medium:,}, without layouts": cost(plain),
                f"{bench.medium:,}, with": cost(medium),
                f"{bench.large:,}, with": cost(large),
                "Target": "; ".join(targets),
            }
        )


def _eight_cells(bench):
    needs = Needs(cells=(GuestCell(4, 4 * GIB),) * 4, is_pinned=True)
    gpus = DeviceRequest(4, ({"vendor_id": "10de"},), "gpu", REQUIRED)
    # Nova tries the cells with the most devices first, whether or not the server wants those.
    pools = [DevicePool("8086", "154c", 8, cell) for cell in range(4)]
    pools += [DevicePool("10de", "20b5", 1, cell) for cell in range(4, 8)]
    cases = {
        "all cells have room": (8, needs, ()),
        "only the last four have room": (4, needs, ()),
        "only three have room": (3, needs, ()),
        "its devices are on the four that Nova tries last": (
            8,
            replace(needs, devices=(gpus,)),
            pools,
        ),
    }
    for work, (roomy, its_needs, devices) in cases.items():
        # The others have more CPUs, so Nova tries them first, but too little memory.
        cells = [(16, GIB)] * (8 - roomy) + [(8, 8 * GIB)] * roomy
        (layout,) = numa_clouds.build({"cn1": (cells, [])})[1].layouts
        layout = replace(layout, devices=tuple(devices))
        timer = timeit.Timer(lambda layout=layout, its=its_needs: choose_cells(layout, its))
        milliseconds = 1000 * timer.timeit(1)
        is_quick = milliseconds < _MOST_MILLISECONDS
        bench.report.row(
            {
                "Four of eight cells, first call": work,
                "Ours": f"{milliseconds:.2f} ms",
                "Target": verdict(f"under {_MOST_MILLISECONDS} ms", is_quick),
            }
        )
