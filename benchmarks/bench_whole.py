"""Filling a sandbox with the realistic fleet, and reading all of it."""

import json
import sys
from pathlib import Path

from benchmarks.harness import Command, Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.sandbox import fleet
from osc_placement.snapshots.writing import dump, write_json
from tests.support.sandbox import clean_environment

# Lists of providers and of traits, and the pools' aggregates and their members.
_BULK_REQUESTS, _REQUESTS_A_POOL = 12, 2


def run(bench):
    for hosts in (bench.medium, bench.large):
        cloud, path = fleet.build(hosts), bench.folder / "fleet.json"
        with path.open("w") as stream:
            write_json(dump(cloud, with_types=True), stream)
        size = (
            f"{hosts:,} hosts, {len(cloud.states):,} providers, {len(cloud.consumers):,} consumers"
        )
        target = Target(seconds=30 * hosts // bench.medium)
        for option, value in (("--demo-size", hosts), ("--load", path)):
            argv = [
                Path(sys.executable).with_name("placement-sandbox"),
                option,
                value,
                "--",
                "true",
            ]
            command = Command(argv, clean_environment())
            bench.measure(f"`placement-sandbox {option}`, {size}", command, target, runs=1)
    for hosts in (bench.medium // 10, bench.medium):
        _audit(bench, fleet.build(hosts))


def _audit(bench, cloud):
    with bench.proxied(bench.holding(cloud)) as (proxy, env):
        (timing,) = bench.time(bench.placement("audit -f json", env), runs=1)
    if {row["severity"] for row in json.loads(timing.stdout)} - {"info"}:
        raise Failed("The audit found fault with a sound cloud.")
    most = 2 * len(cloud.states) + _BULK_REQUESTS + _REQUESTS_A_POOL * len(cloud.topology.pools)
    bench.report.row(
        {
            "Audit of": f"{len(cloud.topology.hosts):,} hosts, {len(cloud.states):,} providers",
            "Ours, through a proxy": cost(timing),
            "Requests": f"{len(proxy.seen):,}",
            "Target": verdict(f"at most {most:,}", len(proxy.seen) <= most),
        }
    )
