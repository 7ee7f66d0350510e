"""Waves, from snapshots."""

import shutil

from benchmarks import ganeti
from benchmarks.harness import Command, Target
from benchmarks.report import cost, verdict
from osc_placement.sandbox import fleet, fleet_context
from tests.support import mixed, plain_clouds


def run(bench):
    cloud, records = plain_clouds.build(plain_clouds.like_hosts(100, 80, 100))
    timing, plan, moves = _plan(bench, cloud, records)
    targets = [
        verdict("the bound plus one", len(plan["waves"]) <= plan["bound"] + 1),
        verdict("1.4 moves a server", moves <= 1.4),
    ]
    _report(bench, "100 like hosts", timing, plan, moves, "; ".join(targets))
    _beside_hroller(bench, cloud)

    timing, plan, moves = _plan(bench, *mixed.build(bench.medium, fullness=0.75))
    target = Target(cpu_seconds=60).verdict(timing)
    _report(bench, f"{bench.medium:,} mixed hosts at 75%", timing, plan, moves, target)

    cloud = fleet.build(bench.medium, fullness=0.75)
    timing, plan, moves = _plan(bench, cloud, fleet_context.records(cloud))
    target = Target(cpu_seconds=60).verdict(timing)
    _report(bench, f"{bench.medium:,} realistic hosts at 75%", timing, plan, moves, target)


def _plan(bench, cloud, records):
    """With the number of moves for each server."""
    timing, plan = bench.ask("waves", bench.snapshot(cloud, records), runs=1)
    return timing, plan, sum(len(wave["moves"]) for wave in plan["waves"]) / len(cloud.consumers)


def _report(bench, work, timing, plan, moves, target):
    bench.report.row(
        {
            "Cloud": work,
            "Hosts in each wave": ", ".join(str(len(wave["hosts"])) for wave in plan["waves"]),
            "In none": len({one["from"] for one in plan["stuck"]}),
            "Bound": plan["bound"],
            "Moves a server": f"{moves:.2f}",
            "Ours": cost(timing),
            "Target": target,
        }
    )


def _beside_hroller(bench, cloud):
    if not (hroller := shutil.which("hroller")):
        bench.report.note("hroller, of Debian's ganeti-htools, is not installed.")
        return
    (path := bench.folder / "cluster.txt").write_text(ganeti.text_of(cloud, "ext"))
    argv = [hroller, "-t", path, "--full-evacuation", "--no-headers"]
    (timing,) = bench.time(Command(argv, {}), runs=1)
    waves = len(timing.stdout.splitlines())
    bench.report.note(
        f"`hroller --full-evacuation`, on the like hosts: {waves} waves, {cost(timing)}."
    )
