"""Long lists: `placement` against `openstack` with the reference."""

from benchmarks.harness import Target
from benchmarks.report import verdict

_LISTS = {
    "resource provider list": "/resource_providers",
    "allocation candidate list --resource VCPU=1": "/allocation_candidates?resources=VCPU:1",
}
# Ten times the hosts may cost this much more than ten times as much.
_LINEAR_WITHIN = 1.25


def run(bench):
    sizes = {10: None, bench.medium: Target(faster=3), bench.large: Target(megabytes=300)}
    taken = {}
    for hosts, target in sizes.items():
        cloud = bench.cloud(hosts)
        for command, path in _LISTS.items():
            for formatter in ("table", "json"):
                line = f"{command} -f {formatter}"
                ours = bench.placement(line, cloud.env)
                if target is None:
                    taken[line] = bench.time(ours)
                    continue
                sides = ours, bench.reference(line, cloud.env), bench.curl(path, cloud)
                mine, reference, curl = bench.time(*sides, runs=3 if hosts == bench.large else 5)
                bench.require_same_output(mine, reference)
                bench.record(f"`{line}`, {hosts:,} hosts", mine, reference, target, curl)
                taken[line].append(mine)
    for line, timings in taken.items():
        _report_growth(bench, line, *timings)


def _report_growth(bench, line, small, medium, large):
    """Over the cost at 10 hosts, which is all start-up. CPU time leaves the service's share out."""
    cells = {"Growth for ten times the hosts": f"`{line}`"}
    growths = []
    for heading, measure in (("CPU time", "cpu"), ("Memory", "memory")):
        base, some, many = (getattr(timing, measure) for timing in (small, medium, large))
        cells[heading] = f"{many / some:.1f}x"
        # A tenth of the base is allowed for noise, since the medium fleet adds little to it.
        growths.append(many - base <= 10 * _LINEAR_WITHIN * max(some - base, base / 10))
    bench.report.row({**cells, "Target": verdict("at most linear", all(growths))})
