"""Explain, fit and capacity on realistic and hard fleets."""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Command, Target
from benchmarks.process import Failed
from benchmarks.report import cost, seconds, verdict
from osc_placement.sandbox import fleet

_EXPLAIN = "allocation candidate explain"
_SERVER = (
    "--resource VCPU=4 --resource DISK_GB=80 --root-forbidden COMPUTE_STATUS_DISABLED "
    "--resource MEMORY_MB="
)
_SHARED_GPUS = fleet.HostKind("gpu", devices=16, units=4)
_QUICK = Target(cpu_seconds=2, megabytes=150)
# Ten times the hosts may take this many times as much.
_LINEAR = 12.5


class Work(NamedTuple):
    """A command. Its targets hold for the smaller of two fleets."""

    name: str
    line: str
    #: Given the answer and the cloud.
    is_right: Callable
    target: Target = Target()
    service_seconds: float | None = None
    most_requests: Callable | None = None
    #: The command that fills the cache first, with which the answer must stay the same.
    warmed_by: str | None = None


def run(bench):
    small = bench.medium // 10
    _on(bench, "realistic hosts", bench.medium, fleet.RACK, _realistic())
    _on(bench, "hosts of 8 GPUs", small, [fleet.GPUS], [*_whole_gpus(4), *_whole_gpus(8)])
    _on(bench, "hosts of 16 shared GPUs", small, [_SHARED_GPUS], [_isolated_groups()])
    _on(bench, "nodes", bench.medium, [fleet.METAL], [_one_class()])
    _compare_with_reading_in_turn(bench)


def _realistic():
    def has_room(answer, cloud):
        return answer["exact"] and answer["fits"] > len(cloud.topology.hosts) / 2

    def is_whole(rows, cloud):
        return len(rows) == sum(len(state.inventories) for state in cloud.states.values())

    few = {"most_requests": lambda _: 100}
    no_room = Work(
        "`explain`, none has room", f"{_EXPLAIN} {_SERVER}262144", lambda a, _: a["blocking"]
    )
    warm = no_room._replace(most_requests=lambda _: 250)
    return [
        Work(
            "`explain`, some match", f"{_EXPLAIN} {_SERVER}16384", lambda a, _: a["matching"], **few
        ),
        Work("`fit`", f"fit {_SERVER}16384", has_room, **few),
        no_room,
        warm._replace(name=f"{no_room.name}, `--cache` after itself", warmed_by=no_room.line),
        warm._replace(name=f"{no_room.name}, `--cache` after `failover`", warmed_by="failover"),
        Work("`capacity`", "capacity", is_whole),
    ]


def _free(cloud, name):
    """For each host, what is free on each of its devices."""
    trees = ([cloud.states[uuid] for uuid in tree[1:]] for tree in cloud.topology.trees.values())
    return [[state.inventories[name].total - state.usage[name] for state in tree] for tree in trees]


def _groups(count, name):
    return " ".join(f"--group {number + 1} --resource {name}=1" for number in range(count))


def _whole_gpus(count):
    def hosts_match(answer, cloud):
        return answer["matching"] == sum(sum(free) >= count for free in _free(cloud, "PGPU"))

    def is_most(answer, cloud):
        most = sum(sum(free) // count for free in _free(cloud, "PGPU"))
        return (answer["fits"], answer["exact"]) == (most, True)

    groups = _groups(count, "PGPU")
    yield Work(f"`explain`, {count} GPUs", f"{_EXPLAIN} {groups}", hosts_match, _QUICK, 2)
    yield Work(f"`fit`, {count} GPUs", f"fit {groups}", is_most, _QUICK, 2)


def _isolated_groups():
    def is_most(answer, cloud):
        most = 0
        for free in _free(cloud, "VGPU"):
            while (free := sorted(free, reverse=True))[2]:
                free[:3], most = [left - 1 for left in free[:3]], most + 1
        return (answer["fits"], answer["exact"]) == (most, True)

    line = f"fit {_groups(3, 'VGPU')} --group-policy isolate"
    return Work("`fit`, 3 isolated groups", line, is_most, Target(cpu_seconds=3))


def _one_class():
    name = fleet.METAL_CLASSES[0]
    return Work(
        "`capacity` of one class",
        f"capacity --resource-class {name}",
        lambda rows, cloud: len(rows) == sum(name in s.inventories for s in cloud.states.values()),
        most_requests=lambda cloud: len(cloud.states) * 11 // 10,
    )


def _on(bench, noun, hosts, kinds, works):
    taken = {}
    for size in (hosts, 10 * hosts):
        sandbox = bench.holding(cloud := fleet.build(size, kinds))
        for work in works:
            runs = 3 if size == hosts and not bench.quick else 1
            measure = _measure_warm if work.warmed_by else _measure
            timing, service, requests = measure(bench, sandbox, work, runs)
            if not work.is_right(json.loads(timing.stdout), cloud):
                raise Failed(f"{work.name} gave a wrong answer on {size} {noun}")
            first = taken.setdefault(work.name, timing)
            targets = _targets(work, cloud, timing, service, requests) if size == hosts else []
            bench.report.row(
                {
                    "Work": f"{work.name}, {size:,} {noun}",
                    "Ours": cost(timing),
                    "The service's CPU": seconds(service),
                    "Requests": f"{requests:,}",
                    "Target": "; ".join(targets) if size == hosts else _growth(first, timing),
                }
            )


def _measure(bench, sandbox, work, runs):
    """Its ``Timing``, the service's CPU time, and the number of its requests."""
    command = bench.placement(f"{work.line} -f json", sandbox.env, exits=(0, 3))
    requests = len(bench.requests(command))
    return *_time(bench, sandbox, command, runs), requests


def _measure_warm(bench, sandbox, work, runs):
    """The same with a warm cache. A cache belongs to one endpoint, so all runs pass one proxy."""
    with bench.proxied(sandbox) as (proxy, env), tempfile.TemporaryDirectory() as folder:

        def command(line):
            return bench.placement(line, {**env, "XDG_CACHE_HOME": folder}, exits=(0, 3))

        (fresh,) = bench.time(command(f"{work.line} -f json"), runs=1)
        bench.time(command(f"{work.warmed_by} --cache"), runs=1)
        warm = command(f"{work.line} -f json --cache")
        proxy.seen.clear()
        (first,) = bench.time(warm, runs=1)
        requests = len(proxy.seen)
        if first.stdout != fresh.stdout:
            raise Failed("The cache changed the answer.")
        return *_time(bench, sandbox, warm, runs), requests


def _time(bench, sandbox, command, runs):
    before = sandbox.cpu_seconds()
    (timing,) = bench.time(command, runs=runs)
    return timing, (sandbox.cpu_seconds() - before) / runs


def _targets(work, cloud, timing, service, requests):
    if bounds := work.target.verdict(timing):
        yield bounds
    if most := work.service_seconds:
        yield verdict(f"the service under {most} s", service < most)
    if work.most_requests:
        most = work.most_requests(cloud)
        yield verdict(f"at most {most:,} requests", requests <= most)


def _growth(small, large):
    growth = large.wall / small.wall, large.memory / small.memory
    return verdict("{:.1f}x time, {:.1f}x memory, linear".format(*growth), max(growth) <= _LINEAR)


def _compare_with_reading_in_turn(bench):
    sandbox = bench.holding(cloud := fleet.build(bench.medium))
    in_turn = Command([sys.executable, Path(__file__).with_name("read_in_turn.py")], sandbox.env)
    work = f"`capacity` against {2 * len(cloud.states) + 1:,} reads in turn"
    capacity = bench.placement("capacity -f json", sandbox.env)
    ours, baseline = bench.compare(work, capacity, in_turn, Target(faster=10), runs=1)
    keys = ("name", "resource_class", "capacity", "used")
    rows = [[row[key] for key in keys] for row in json.loads(ours.stdout)]
    if rows != json.loads(baseline.stdout):
        raise Failed("capacity differs from the providers' own inventories and usages")
