"""Edits, snapshots and diffs."""

import json

from benchmarks import flat
from benchmarks.harness import Target
from benchmarks.process import Failed
from benchmarks.report import verdict
from osc_placement.snapshots.writing import write_json, write_yaml

ROUND_TRIP = 0.05
RATIO = "--resource VCPU:allocation_ratio=8"
CONSUMERS_A_HOST = 10
# Ten times the work may take this much longer, and still count as linear.
LINEAR = 12


def run(bench):
    _ratio_change(bench, 40 if bench.quick else 200)
    _snapshots(bench)
    _offline_diffs(bench)


def _ratio_change(bench, hosts):
    cloud, aggregate = bench.holding(flat.build(hosts, rack_size=hosts)), flat.rack_uuid(1)
    start = cloud.save()
    fresh = {"before": lambda: cloud.reset(start)}
    classic = f"resource provider inventory set {aggregate} --aggregate --amend {RATIO}"
    update = f"resource provider inventory update --member-of {aggregate} {RATIO}"
    with bench.proxied(cloud, ROUND_TRIP) as (_, env):
        ours = {
            "placement resource provider inventory update": bench.placement(update, env, **fresh),
            "openstack resource provider inventory update": bench.openstack(update, env, **fresh),
            "openstack resource provider inventory set --parallel 8": bench.openstack(
                f"{classic} --parallel 8", env, **fresh
            ),
        }
        *timings, baseline = bench.time(
            *ours.values(), bench.reference(classic, env, **fresh), runs=3
        )
    for name, timing in zip(ours, timings, strict=True):
        if len({n for n in range(1, hosts + 1) if flat.host_uuid(n) in timing.stdout}) != hosts:
            raise Failed(f"{name} did not reach every host")
        bench.record(f"`{name}`, {hosts} hosts", timing, baseline, Target(faster=3))
    bench.report.note(
        f"The ratio change passes a proxy that adds {ROUND_TRIP * 1000:.0f} ms to each round trip. "
        "Its baseline is the reference's `inventory set --aggregate --amend`."
    )


def _snapshots(bench):
    path, timings = bench.folder / "cloud.json", []
    for hosts in (bench.medium, bench.large):
        with bench.proxied(bench.cloud(hosts), ROUND_TRIP) as (proxy, env):
            command = bench.placement(f"snapshot {path} --parallel 32", env)
            work = f"`snapshot --parallel 32`, {hosts:,} providers, through the proxy"
            timings.append(bench.measure(work, command, Target(megabytes=500), runs=1))
        consumers = len(json.loads(path.read_text())["consumers"])
        budget, used = 5 + 4 * hosts + consumers, len(proxy.seen)
        bench.report.row(
            {
                "Snapshot of": f"{hosts:,} providers, {consumers:,} consumers",
                "Requests": f"{used:,}",
                "Target": verdict(f"at most {budget:,}", used <= budget),
            }
        )
    _growth(bench, "`snapshot`", *timings)


def _offline_diffs(bench):
    env = bench.cloud().env
    empty = bench.folder / "empty.json"
    empty.write_text('{"format": 1}')

    def diff(work, new, old, rows):
        command = bench.placement(
            f"diff {new} {old} --allocations --prune -f json", env, exits=(3,)
        )
        timing = bench.measure(work, command, Target(megabytes=500), runs=1)
        if len(json.loads(timing.stdout)) != rows:
            raise Failed(f"{work} did not give {rows} rows")
        return timing

    for suffix, write in (("json", write_json), ("yaml", write_yaml)):
        timings = []
        for hosts in (bench.medium, bench.large):
            old, new = (bench.folder / f"{age}.{suffix}" for age in ("old", "new"))
            for path, ratio in ((old, 4.0), (new, 8.0)):
                with path.open("w") as stream:
                    write(flat.document(hosts, CONSUMERS_A_HOST, ratio), stream)
            size = f"{hosts:,} providers, {hosts * CONSUMERS_A_HOST:,} consumers"
            timings.append(diff(f"`diff` of two {suffix.upper()} files, {size}", new, old, hosts))
        _growth(bench, f"`diff`, {suffix.upper()}", *timings)
    everything = bench.large * (1 + CONSUMERS_A_HOST)
    diff(f"`diff` against an empty file, {size}", bench.folder / "new.json", empty, everything)


def _growth(bench, work, medium, large):
    factor = large.wall / medium.wall
    bench.report.row(
        {
            "Growth of": f"{work}, {bench.medium:,} to {bench.large:,} providers",
            "Time": f"{factor:.1f}x ({large.cpu / medium.cpu:.1f}x CPU)",
            "Target": verdict(f"within {LINEAR}x", factor <= LINEAR),
        }
    )
