"""Headroom, metrics and the report, from snapshots of the realistic fleet."""

import json
from dataclasses import replace

from benchmarks.harness import Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.model.records import Flavor
from osc_placement.sandbox import fleet, fleet_context
from osc_placement.snapshots.writing import dump, save
from tests.support.sandbox import clean_environment

_FLAVORS = 50
_LINES = {"headroom": "headroom --by zone -f json", "metrics": "metrics", "report": "report -"}
_TARGETS = {"headroom": Target(cpu_seconds=5), "metrics": Target(), "report": Target(seconds=20)}
_MOST_BYTES = 2_000_000
# Ten times the hosts may take this many times as much.
_LINEAR = 12.5


def run(bench):
    files = [_saved(bench, fleet.build(hosts)) for hosts in (bench.medium, bench.large)]
    for name, line in _LINES.items():
        medium, large = (
            bench.time(
                bench.placement(f"{line} --snapshot {path}", clean_environment()), runs=runs
            )[0]
            for path, runs in zip(files, (3, 1), strict=True)
        )
        if name == "headroom" and len(json.loads(medium.stdout)) != _FLAVORS * fleet.ZONES:
            raise Failed("headroom did not give each flavor in each zone")
        growth, size = large.cpu / medium.cpu, len(medium.stdout.encode())
        targets = [_TARGETS[name].verdict(medium), verdict("linear", growth <= _LINEAR)]
        if name == "report":
            targets.append(verdict("under 2 MB", size < _MOST_BYTES))
        bench.report.row(
            {
                f"Work, with {_FLAVORS} flavors": f"`{name}`",
                f"{bench.medium:,} hosts": f"{cost(medium)}; {size / 1e6:.2f} MB of output",
                f"{bench.large:,} hosts": cost(large),
                "Growth": f"{growth:.1f}x the CPU",
                "Target": "; ".join(filter(None, targets)),
            }
        )
    _count_requests(bench)


def _saved(bench, cloud):
    """With the fleet's own flavors, and as many more of other sizes as it takes."""
    records = fleet_context.records(cloud)
    more = (
        Flavor(f"x1.{n}", n, n * 3072, n * 10, id=f"x1.{n}")
        for n in range(1, _FLAVORS - len(records.flavors) + 1)
    )
    records = replace(records, flavors=[*records.flavors, *more])
    path = bench.folder / f"{len(cloud.states)}.json"
    save(path, dump(cloud, with_types=True, context=records), overwrite=True)
    return path


def _count_requests(bench):
    cloud = fleet.build(100)
    env = {**bench.holding(cloud).env, "PLACEMENT_CONTEXT": str(_saved(bench, cloud))}
    ours, saved = (
        len(bench.requests(bench.placement(line, env)))
        for line in (_LINES["headroom"], "snapshot -")
    )
    bench.report.row(
        {
            "Requests to Placement": f"100 hosts, {len(cloud.states)} providers",
            f"`headroom`, {_FLAVORS} flavors": ours,
            "`snapshot`": saved,
            "Target": verdict("no more than `snapshot`", ours <= saved),
        }
    )
