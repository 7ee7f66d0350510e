"""Carrying a drain out."""

import json
import os
import time
from collections import Counter

from benchmarks import process
from benchmarks.harness import Command
from benchmarks.process import Failed
from benchmarks.report import seconds, verdict
from osc_placement.execution.timetable import route_of
from osc_placement.execution.transfers import MoveResult, Transfer
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.sandbox import fleet, fleet_context
from tests.integration import install
from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import Nova
from tests.support import mixed
from tests.support.makespan import fewest_rounds
from tests.support.simulation import Simulation

_SOURCES, _TARGETS = ["old1", "old2"], ["new1", "new2", "new3", "new4"]
# A call is one look at a server, one check of a destination, or one write.
_MOVE_SECONDS, _CALL_SECONDS = 60, 0.1


def run(bench):
    _beside_the_script(bench)
    for name, cloud in _racks(bench.medium):
        for limits in ({}, {"max_migrations": 16, "per_host": 2}):
            _simulate(bench, name, cloud, limits)
    for hosts in (bench.medium // 10, bench.medium):
        _count_looks(bench, hosts)


def _beside_the_script(bench):
    install.main()
    servers = 4 if bench.quick else 12
    with Keystone() as keystone, Nova([*_SOURCES, *_TARGETS], keystone=keystone) as nova:
        flavor = nova.create_flavor("small", ram=64)
        env = {**nova.env, "PATH": f"{bench.programs}{os.pathsep}{nova.env['PATH']}"}
        drain = f"drain {' '.join(_SOURCES)}"

        def refill():
            for host in _SOURCES:
                nova.update_service(host, status="enabled")
            booted = [nova.boot(flavor, _SOURCES[number % 2]) for number in range(servers)]
            for server in booted[::4]:
                nova.stop(server)

        refill()
        mark = len(nova.requests())
        (ours,) = bench.time(bench.placement(f"{drain} --execute --yes -f json", env), runs=1)
        requests = len(nova.requests()) - mark
        if [move["result"] for move in json.loads(ours.stdout)["moves"]] != ["moved"] * servers:
            raise Failed("--execute did not move every server.")
        refill()
        script = bench.folder / "drain.sh"
        script.write_text(process.run_once(bench.placement(f"{drain} --script", env)).stdout)
        (theirs,) = bench.time(Command(["sh", script], env), runs=1)

    ratio = theirs.cpu / ours.cpu
    bench.report.row(
        {
            "On the real Nova": f"{servers} servers, a quarter of them stopped",
            "CPU a move, `--execute`": seconds(ours.cpu / servers),
            "CPU a move, script": seconds(theirs.cpu / servers),
            "Wall times": f"{seconds(ours.wall)} and {seconds(theirs.wall)}",
            "Requests to Nova a move": f"{requests / servers:.0f}",
            "Target": verdict(f"{ratio:.0f}x less CPU, at least 10x", ratio >= 10),
        }
    )


def _fleet_of(cloud, records):
    return Fleet(cloud, Context(lambda: records))


def _racks(hosts):
    yield "local disks", _fleet_of(*mixed.build(hosts, fullness=0.7))
    cloud = fleet.build(hosts, [fleet.DISKLESS, fleet.LOCAL, fleet.LOCAL], fullness=0.6)
    yield "a third on a pool", _fleet_of(cloud, fleet_context.records(cloud))


def _drain_a_rack(cloud, **limits):
    """The first hosts by name, which are those of one rack."""
    nova = Simulation(cloud, seconds=_MOVE_SECONDS, delay=_CALL_SECONDS)
    hosts = sorted(cloud.topology.hosts, key=cloud.topology.name_of)
    done = nova.drain(*hosts[: min(fleet.RACK_SIZE, len(hosts) // 10)], partial=True, **limits)
    results = Counter(transfer.result for transfer in done.transfers)
    if nova.breaches or set(results) != {MoveResult.MOVED}:
        raise Failed(f"The simulated drain went wrong: {results}, {nova.breaches[:3]}")
    return nova, done


def _simulate(bench, name, cloud, limits):
    started = time.process_time()
    nova, done = _drain_a_rack(cloud, **limits)
    spent, agenda = time.process_time() - started, nova.draining.agenda
    routes = [route_of(Transfer.planned(move, agenda.fleet), agenda.fleet) for move in agenda.moves]
    ratio = nova.now / _MOVE_SECONDS / fewest_rounds(routes, nova.limits)
    bench.report.row(
        {
            "A simulated rack": f"{name}; {len(done.transfers)} moves of {_MOVE_SECONDS} s",
            "Limits": f"{nova.limits.max_migrations}, and {nova.limits.per_host} a host",
            "Takes": f"{nova.now / 60:.0f} min",
            "Reads of the cloud": nova.requests["read"],
            "CPU, with the simulation's": seconds(spent),
            "Target": verdict(f"{ratio:.2f}x the least time, at most 1.2x", ratio <= 1.2),
        }
    )


def _count_looks(bench, hosts):
    cloud = _fleet_of(*mixed.build(hosts, fullness=0.5))
    for at_once in (2, 4):
        nova, done = _drain_a_rack(cloud, max_migrations=at_once)
        bench.report.row(
            {
                "Polling, simulated": f"{hosts:,} hosts, {at_once} moves at once",
                "Looks a move": f"{nova.requests['look'] / len(done.transfers):.0f}",
                "Looks a minute": f"{nova.requests['look'] * 60 / nova.now:.0f}",
            }
        )
