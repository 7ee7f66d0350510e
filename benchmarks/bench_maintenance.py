"""Failover and drain, from snapshots."""

import json
import shutil
import time

from benchmarks import flat, ganeti
from benchmarks.harness import Command, Target
from benchmarks.process import Failed
from benchmarks.report import cost, seconds, verdict
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.sandbox import fleet, fleet_context
from osc_placement.sources.memory import MemorySource, read_snapshot
from tests.support import drains
from tests.support.sandbox import clean_environment

# Hosts fill up to this, on average, and then stop at the last server that fits.
_FULLNESS = 0.85
_SERVER = {"VCPU": 4, "MEMORY_MB": 8192}


def run(bench):
    first = None
    for hosts in (bench.medium, bench.large):
        cloud = fleet.build(hosts, fullness=_FULLNESS)
        path = bench.snapshot(cloud, fleet_context.records(cloud))
        (timing,) = bench.time(_failover(bench, path), runs=1 if first else 3)
        rows, first = json.loads(timing.stdout), first or timing
        counts = [sum(row["survives"] is value for row in rows) for value in (True, False, None)]
        growth = timing.cpu / first.cpu
        target = verdict(f"{growth:.1f}x, at most 20x", growth <= 20)
        if timing is first:
            target = Target(cpu_seconds=10, megabytes=400).verdict(timing)
        bench.report.row(
            {
                "Failover by host": f"{hosts:,} hosts, {len(cloud.consumers):,} servers",
                "Ours": cost(timing),
                "Yes, no, null": ", ".join(map(str, counts)),
                "Target": f"{target}; {verdict('no null', not counts[2])}",
            }
        )
    for fullness in (0.7, _FULLNESS, 0.95):
        _drain_a_rack(bench, fullness)
    _tight_drains(bench)
    _beside_hcheck(bench)


def _failover(bench, path):
    line = f"failover -f json --snapshot {path}"
    return bench.placement(line, clean_environment(), exits=(0, 3))


def _timed_plan(source, roots):
    started = time.process_time()
    plan = Planner(source.fleet, Purpose.DRAIN, MoveRules()).plan(roots)
    return plan, time.process_time() - started


def _drain_a_rack(bench, fullness):
    cloud = fleet.build(bench.medium, fullness=fullness)
    stored = read_snapshot(str(bench.snapshot(cloud, fleet_context.records(cloud))))
    source = MemorySource(stored.cloud, context=stored.context)
    if source.context.servers is None:
        raise Failed("The snapshot has no servers.")
    plan, spent = _timed_plan(source, source.in_any((fleet.rack_uuid(1),)))
    bench.report.row(
        {
            "Drain of a rack, once read": f"{bench.medium:,} hosts, {fullness:.0%} full",
            "CPU": seconds(spent),
            "Moves": f"{len(plan.moves)} of {len(plan.movers)}",
            "Change zone": str(plan.zone_changes),
            "Exact": "yes" if plan.exact else "no",
            "Target": verdict("under 5 s", spent < 5),
        }
    )


def _tight_drains(bench):
    seeds = range(10 if bench.quick else 100)
    runs = [_timed_plan(MemorySource(drains.tight(seed)), {drains.host_uuid(0)}) for seed in seeds]
    solved, times = (
        sum(plan.possible is True for plan, _ in runs),
        sorted(spent for _, spent in runs),
    )
    bench.report.row(
        {
            "Tight drains of up to 200 servers": f"{solved} of {len(runs)} solved",
            "Median": seconds(times[len(times) // 2]),
            "Slowest": seconds(times[-1]),
            "Target": verdict("all, each under 2 s", solved == len(runs) and times[-1] < 2),
        }
    )


def _beside_hcheck(bench):
    if not (hcheck := shutil.which("hcheck")):
        bench.report.note("hcheck, of Debian's ganeti-htools, is not installed.")
        return
    cloud = flat.build(100, lambda _: [_SERVER] * 20)
    (path := bench.folder / "cluster.txt").write_text(ganeti.text_of(cloud, "rbd"))
    theirs = Command(
        [hcheck, "--no-simulation", "--machine-readable", "-t", path], {}, exits=(0, 1)
    )
    ours = _failover(bench, bench.snapshot(cloud))
    work = "`failover` on 100 flat hosts and 2,000 servers, against `hcheck`"
    ours, theirs = bench.compare(work, ours, theirs, Target(faster=30), runs=1)
    survives = all(row["survives"] for row in json.loads(ours.stdout))
    if survives != ("HCHECK_INIT_CLUSTER_GN1_FAIL=0" in theirs.stdout):
        raise Failed("hcheck has another verdict.")
