"""Rebalance, from snapshots."""

import re
import shutil
from collections import Counter

from benchmarks import ganeti, published
from benchmarks.harness import Command, Target
from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.sandbox import fleet, fleet_context
from tests.support import plain_clouds

_MOST_GROWTH = 12.5
#: The most servers of 16 CPUs that fit after so many moves, as an integer program has proved.
_PROVED_BEST = {
    ("cluster1", 10): 26,
    ("cluster1", 50): 47,
    ("cluster2", 10): 32,
    ("cluster2", 50): 40,
}


def run(bench):
    _published_clusters(bench)
    _realistic_fleet(bench)
    cloud, records = plain_clouds.build(plain_clouds.like_hosts(100, 30, 95))
    path = bench.snapshot(cloud, records)
    _empty(bench, cloud, path)
    _beside_hbal(bench, cloud, path)


def _report(bench, work, timing, plan, target):
    bench.report.row(
        {
            "Work": work,
            "Before, after, bound": f"{plan['before']}, {plan['after']}, {plan['bound']}",
            "Moves": f"{len(plan['moves']):,}{', exact' * plan['exact']}",
            "Ours": cost(timing),
            "Target": target,
        }
    )


def _published_clusters(bench):
    if bench.clusters is None:
        bench.report.note(published.NOT_GIVEN)
        return
    for name, cloud, records in published.clusters(bench.clusters, by_cell=False):
        path = bench.snapshot(cloud, records)
        for moves in (10, 50):
            goal = f"--room-for VCPU=16,MEMORY_MB=32768 --count max --max-moves {moves}"
            timing, plan = bench.ask(f"rebalance {goal}", path, runs=3)
            best = _PROVED_BEST[name, moves]
            targets = verdict(best, plan["after"] == best), Target(seconds=5).verdict(timing)
            _report(bench, f"room on {name}, in {moves} moves", timing, plan, "; ".join(targets))
    bench.report.note(published.CREDIT)


def _realistic_fleet(bench):
    goals = ("--room-for m1.32c128g --count max --max-moves 50", "--below 90", "--below 95")
    first = {}
    for hosts in (bench.medium, bench.large):
        cloud = fleet.build(hosts)
        path = bench.snapshot(cloud, fleet_context.records(cloud))
        for goal in goals:
            timing, plan = bench.ask(f"rebalance {goal}", path, runs=1 if goal in first else 3)
            target = Target(cpu_seconds=15, megabytes=500).verdict(timing)
            if first.setdefault(goal, timing) is not timing:
                growth = timing.cpu / first[goal].cpu
                target = verdict(f"{growth:.1f}x, at most {_MOST_GROWTH}x", growth <= _MOST_GROWTH)
            _report(bench, f"`{goal}`, {hosts:,} realistic hosts", timing, plan, target)


def _empty(bench, cloud, path):
    timing, plan = bench.ask("rebalance --empty max", path, runs=3)
    free = sum(state.free("VCPU") for state in cloud.states.values())
    most = free // plain_clouds.LIKE_CPUS
    target = verdict(f"within one of {most}", plan["after"] >= most - 1)
    _report(bench, "`--empty max`, 100 like hosts", timing, plan, target)


def _beside_hbal(bench, cloud, path):
    timing, plan = bench.ask("rebalance --below 75", path, runs=3)
    if not plan["possible"]:
        raise Failed("--below 75 has no plan.")
    _report(bench, "`--below 75`, 100 like hosts", timing, plan, "")
    if not (hbal := shutil.which("hbal")) or bench.quick:
        bench.report.note("hbal was not run. It takes minutes, and needs Debian's ganeti-htools.")
        return
    (cluster := bench.folder / "cluster.txt").write_text(ganeti.text_of(cloud, "ext"))
    # It takes seconds for each move, and would go on long after the goal is met.
    moves = len(plan["moves"])
    # By default it also evens out the number of servers, as a stand-in for their load.
    for flags in ([], ["--ignore-dynu"]):
        (theirs,) = bench.time(Command([hbal, "-t", cluster, "-l", moves, *flags], {}), runs=1)
        name = " ".join(["hbal", *flags])
        work = f"`--below 75`, against {moves} moves of `{name}`"
        bench.record(work, timing, theirs, Target(faster=50))
        fuller = _hosts_above(75, cloud, theirs.stdout)
        outcome = verdict("It needs more moves than ours", fuller > 0)
        bench.report.note(f"After {moves} moves, `{name}` has {fuller} hosts above 75%. {outcome}.")


def _hosts_above(percent, cloud, hbal_output):
    used = Counter({state.provider.name: state.usage["VCPU"] for state in cloud.states.values()})
    steps = re.findall(r"^ *\d+\. (\S+) +(\S+) +=> (\S+)", hbal_output, re.MULTILINE)
    if not steps:
        raise Failed("No move was found in hbal's output.")
    for server, origin, to in steps:
        (amounts,) = cloud.consumers[server].allocations.values()
        used.update({origin: -amounts["VCPU"], to: amounts["VCPU"]})
    return sum(100 * cpus > percent * plain_clouds.LIKE_CPUS for cpus in used.values())
