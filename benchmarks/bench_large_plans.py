"""Drains and failovers of a whole zone, on unlike hosts with a fifth of the servers in groups."""

from benchmarks.harness import Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from tests.support import mixed

_MOST_GROWTH = 12.5


def run(bench):
    for flavors in (20, 300):
        _drain_a_zone(bench, flavors)
    for hosts, flavors in ((bench.medium, 20), (bench.medium, 300), (150, 300)):
        for fullness in (0.6, 0.7, 0.74):
            _lose_each_zone(bench, hosts, flavors, fullness)


def _drain_a_zone(bench, flavors):
    first = None
    for hosts in (bench.medium, bench.large):
        path = bench.snapshot(*mixed.build(hosts, flavors=flavors, fullness=0.62))
        timing = _drain(bench, "--zone az1", path, hosts, flavors, first)
        if first is None:
            first = timing
            _drain(bench, "--match 'r1-*'", path, hosts, flavors, None)


def _drain(bench, selection, path, hosts, flavors, smaller):
    """``smaller`` is the timing of the same drain on a tenth as many hosts."""
    timing, plan = bench.ask(f"drain {selection}", path, runs=3)
    if not plan["possible"]:
        raise Failed(f"The drain of {selection} is no yes.")
    if smaller is None:
        target = Target(cpu_seconds=5).verdict(timing)
    else:
        growth = timing.cpu / smaller.cpu
        target = verdict(f"{growth:.1f}x, at most {_MOST_GROWTH}x", growth <= _MOST_GROWTH)
    bench.report.row(
        {
            "Drain": f"`{selection}`",
            "Cloud": f"{hosts:,} hosts, {flavors} flavors",
            "Moves": f"{len(plan['moves']):,}",
            "Ours": cost(timing),
            "Target": target,
        }
    )
    return timing


def _lose_each_zone(bench, hosts, flavors, fullness):
    cloud, records = mixed.build(hosts, flavors=flavors, fullness=fullness)
    timing, rows = bench.ask("failover --by zone", bench.snapshot(cloud, records), runs=1)
    ours, greedy = {row["name"]: row["survives"] for row in rows}, {}
    for zone in (aggregate for aggregate in records.aggregates if aggregate.zone):
        lost = {
            hypervisor.uuid for hypervisor in records.hypervisors if hypervisor.host in zone.hosts
        }
        greedy[zone.name] = mixed.greedy_seats_everyone(cloud, records, lost)
    counts = [list(ours.values()).count(value) for value in (True, False, None)]
    bench.report.row(
        {
            "Failover by zone": f"{hosts:,} hosts, {flavors} flavors, up to {fullness:.0%} full",
            "Ours": cost(timing),
            "Yes, no, null": ", ".join(map(str, counts)),
            "The greedy seats all": f"{sum(greedy.values())} of {len(greedy)}",
            "Target": verdict("yes wherever it does", all(ours[z] for z in greedy if greedy[z])),
        }
    )
