"""Questions from a snapshot of the realistic fleet."""

import json

from benchmarks.harness import Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.sandbox import fleet
from osc_placement.snapshots.writing import dump, write_json, write_yaml
from tests.support.sandbox import clean_environment

_SIZE = "--resource VCPU=4 --resource DISK_GB=40 --resource MEMORY_MB="
# Each line, its exit code, and whether its answer is whole for a cloud.
_LINES = {
    "explain": (
        f"allocation candidate explain {_SIZE}262144 --required HW_CPU_X86_AVX2 "
        f"--forbidden COMPUTE_STATUS_DISABLED --member-of {fleet.zone_uuid(1)}",
        3,
        lambda answer, cloud: answer["hosts"] == len(cloud.topology.hosts),
    ),
    "fit": (f"fit {_SIZE}8192", 0, lambda answer, _: answer["exact"]),
    "capacity": (
        "capacity",
        0,
        lambda rows, cloud: len(rows) == sum(len(s.inventories) for s in cloud.states.values()),
    ),
    "tree": ("resource provider tree", 0, lambda rows, cloud: len(rows) == len(cloud.states)),
    "allocation list": (
        "resource provider allocation list --long",
        0,
        lambda rows, cloud: {row["consumer"] for row in rows} == cloud.consumers.keys(),
    ),
    "audit": ("audit", 0, lambda rows, _: {row["severity"] for row in rows} <= {"info"}),
}
_TARGET = Target(seconds=3, megabytes=300)
# Ten times the hosts may take this many times as much.
_LINEAR = 12.5


def run(bench):
    clouds = [fleet.build(hosts) for hosts in (bench.medium, bench.large)]
    for suffix, write, names in (("json", write_json, _LINES), ("yaml", write_yaml, ["explain"])):
        files = {bench.folder / f"{n}.{suffix}": cloud for n, cloud in enumerate(clouds)}
        for path, cloud in files.items():
            with path.open("w") as stream:
                write(dump(cloud, with_types=True), stream)
        for name in names:
            medium, large = (_time(bench, name, *file) for file in files.items())
            growth = large.wall / medium.wall, large.memory / medium.memory
            linear = verdict("linear", max(growth) <= _LINEAR)
            bench.report.row(
                {
                    "Work": f"`{name}`, {suffix.upper()}",
                    f"{bench.medium:,} hosts": cost(medium),
                    f"{bench.large:,} hosts": cost(large),
                    "Growth": "{:.1f}x time, {:.1f}x memory".format(*growth),
                    "Target": f"{_TARGET.verdict(medium)}; {linear}",
                }
            )


def _time(bench, name, path, cloud):
    line, code, is_whole = _LINES[name]
    command = bench.placement(
        f"{line} -f json --snapshot {path}", clean_environment(), exits=(code,)
    )
    (timing,) = bench.time(command, runs=3 if len(cloud.states) < 10_000 else 1)
    if not is_whole(json.loads(timing.stdout), cloud):
        raise Failed(f"{name} did not give the whole answer")
    return timing
