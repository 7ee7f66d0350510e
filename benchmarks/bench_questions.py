"""Capacity, fit and explain on fleets of which 5% are full in every class."""

import json
import sys
from pathlib import Path

from benchmarks import fleet
from benchmarks.harness import Command, Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict

_CAPACITY = "capacity -f json"
_FIT = "fit --resource VCPU=4 --resource MEMORY_MB=8192 --resource DISK_GB=40 -f json"
_EXPLAIN = (
    "allocation candidate explain --resource VCPU=200 --resource MEMORY_MB=8192 "
    f"--resource DISK_GB=40 --required {fleet.GOLD} --forbidden COMPUTE_STATUS_DISABLED "
    f"--member-of {fleet.rack_uuid(1)},{fleet.rack_uuid(2)} -f json"
)
_MOST_REQUESTS = 100
# Ten times the hosts may take this many times as long.
_LINEAR = 12.5


def run(bench):
    taken = []
    for hosts in (bench.medium, bench.large):
        cloud = bench.cloud(hosts)
        commands = {
            "capacity": bench.placement(_CAPACITY, cloud.env),
            "fit": bench.placement(_FIT, cloud.env),
            "explain": bench.placement(_EXPLAIN, cloud.env, exits=(3,)),
        }
        runs = 5 if hosts == bench.medium else 3
        timings = dict(zip(commands, bench.time(*commands.values(), runs=runs), strict=True))
        taken.append(timings)
        if hosts == bench.medium:
            _compare_with_reading_in_turn(bench, cloud, commands["capacity"], hosts)
        work = f"`fit` against `capacity`, {hosts:,} hosts"
        bench.record(work, timings["fit"], timings["capacity"], Target(within=2, megabytes=300))
        for name, command in commands.items():
            _report_requests(bench, name, hosts, len(bench.requests(command)), timings[name])
    for name, medium in taken[0].items():
        growth = taken[1][name].wall / medium.wall
        bench.report.row(
            {
                "Growth for ten times the hosts": f"`{name}`",
                "Time": f"{growth:.1f}x",
                "Target": verdict("at most linear", growth <= _LINEAR),
            }
        )


def _compare_with_reading_in_turn(bench, cloud, capacity, hosts):
    in_turn = Command([sys.executable, Path(__file__).with_name("read_in_turn.py")], cloud.env)
    work = f"`capacity` against {2 * hosts + 1:,} reads in turn, {hosts:,} hosts"
    ours, baseline = bench.compare(work, capacity, in_turn, Target(faster=10), runs=3)
    keys = ("name", "resource_class", "capacity", "used")
    if [[row[key] for key in keys] for row in json.loads(ours.stdout)] != json.loads(
        baseline.stdout
    ):
        raise Failed("capacity differs from the providers' own inventories and usages")


def _report_requests(bench, name, hosts, requests, timing):
    targets = [Target(megabytes=300).verdict(timing)]
    if name == "explain":
        targets.append(verdict(f"at most {_MOST_REQUESTS} requests", requests <= _MOST_REQUESTS))
    bench.report.row(
        {
            "Work": f"`{name}`, {hosts:,} hosts",
            "Ours": cost(timing),
            "Requests": f"{requests:,}",
            "Target": "; ".join(targets),
        }
    )
