"""Questions from a snapshot, with twenty consumers a host."""

import json

from benchmarks import fleet
from benchmarks.harness import Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.snapshots.writing import write_json, write_yaml
from tests.support.sandbox import clean_environment

_CONSUMERS_A_HOST = 20
_SIZE = "--resource VCPU=4 --resource DISK_GB=40 --resource MEMORY_MB="
# Each line, its exit code, and how its answer counts the hosts.
_LINES = {
    "explain": (
        f"allocation candidate explain {_SIZE}1040000 --required HW_CPU_X86_AVX2 "
        f"--forbidden COMPUTE_STATUS_DISABLED --member-of {fleet.rack_uuid(1)}",
        3,
        lambda answer: answer["hosts"],
    ),
    "fit": (f"fit {_SIZE}8192", 0, lambda answer: len(answer["hosts"])),
    "capacity": ("capacity", 0, lambda rows: len(rows) / 3),
    "tree": ("resource provider tree", 0, len),
    "allocation list": ("resource provider allocation list --long", 0, lambda rows: len(rows) / 20),
    "audit": ("audit", 0, None),
}
_TARGET = Target(seconds=3, megabytes=300)
# Ten times the hosts may take this many times as much.
_LINEAR = 12.5


def run(bench):
    for suffix, write, names in (("json", write_json, _LINES), ("yaml", write_yaml, ["explain"])):
        for hosts in (bench.medium, bench.large):
            with (bench.folder / f"{hosts}.{suffix}").open("w") as stream:
                write(fleet.document(hosts, _CONSUMERS_A_HOST), stream)
        for name in names:
            medium, large = (_time(bench, name, n, suffix) for n in (bench.medium, bench.large))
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


def _time(bench, name, hosts, suffix):
    line, code, count = _LINES[name]
    line += f" -f json --snapshot {bench.folder / f'{hosts}.{suffix}'}"
    command = bench.placement(line, clean_environment(), exits=(code,))
    (timing,) = bench.time(command, runs=3)
    if count and count(json.loads(timing.stdout)) != hosts:
        raise Failed(f"{name} did not answer for every host")
    return timing
