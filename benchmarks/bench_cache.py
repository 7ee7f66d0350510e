"""Whole-cloud commands with --cache, on the realistic fleet, with a stand-in for Nova."""

import contextlib
import random
import shutil
import uuid
from typing import NamedTuple

from benchmarks.process import Failed, Timing
from benchmarks.report import cost, seconds, verdict
from osc_placement.sandbox import fleet, fleet_context
from tests.support.fake_nova import FakeNova
from tests.support.sandbox import clean_environment

_FAILOVER, _SNAPSHOT = "failover -f json", "snapshot - --context"
_LINES = (_FAILOVER, "metrics --failover", "report -", _SNAPSHOT)
_MOST_TO_PLACEMENT, _MOST_TO_NOVA = 200, 30
_HOSTS_A_CHANGE, _MOST_A_CHANGE = 10, 5
# Ten times the hosts may take this many times as much.
_LINEAR = 12.5


class _Run(NamedTuple):
    timing: Timing
    to_placement: int
    to_nova: int

    def requests(self):
        return f"{self.to_placement:,} + {self.to_nova:,}"


class _Cloud(contextlib.ExitStack):
    """Placement behind a proxy that counts requests, and Nova. Each line has its own cache."""

    def __init__(self, bench, hosts):
        super().__init__()
        self.bench, self.hosts, self.changes = bench, hosts, hosts // _HOSTS_A_CHANGE
        self.cloud = fleet.build(hosts)
        self.records = fleet_context.records(self.cloud)
        self.sandbox = bench.holding(self.cloud)
        self.proxy, env = self.enter_context(bench.proxied(self.sandbox))
        self.nova = self.enter_context(FakeNova(page_size=1000))
        self.nova.fill(self.records)
        self.env = env | self.nova.all_variables
        self._caches = bench.folder / "caches"
        self.callback(shutil.rmtree, self._caches, ignore_errors=True)

    def cache_of(self, line):
        return self._caches / line.split()[0]

    def command(self, line, option="--cache"):
        env = {**self.env, "XDG_CACHE_HOME": str(self.cache_of(line))}
        return self.bench.placement(f"{line} {option}", env, exits=(0, 3))

    def run(self, line, option="--cache"):
        command = self.command(line, option)
        self.proxy.seen.clear()
        self.nova.proxy.seen.clear()
        (timing,) = self.bench.time(command, runs=1)
        to_nova = sum(seen.path.startswith("/v2.1") for seen in self.nova.proxy.seen)
        return _Run(timing, len(self.proxy.seen), to_nova)

    def cache_megabytes(self, line):
        return sum(path.stat().st_size for path in self.cache_of(line).rglob("*.gz")) / 1e6


def run(bench):
    with _Cloud(bench, bench.medium) as cloud:
        quiet = {line: _first_and_second(cloud, line) for line in _LINES}
        medium = quiet[_FAILOVER], cloud.cache_megabytes(_FAILOVER)
        _boot_delete_and_move(cloud)
        for line in _LINES:
            _after_changes(cloud, line, quiet[line])
    with _Cloud(bench, bench.large) as cloud:
        cloud.run(_FAILOVER)
        large = cloud.run(_FAILOVER), cloud.cache_megabytes(_FAILOVER)
    _report_growth(bench, medium, large)


def _first_and_second(cloud, line):
    bench, cold, warm = cloud.bench, cloud.run(line), cloud.run(line)
    is_few = warm.to_placement <= _MOST_TO_PLACEMENT and warm.to_nova <= _MOST_TO_NOVA
    targets = [verdict(f"{_MOST_TO_PLACEMENT} + {_MOST_TO_NOVA}", is_few)]
    timing, from_a_file = warm.timing, "-"
    if line != _SNAPSHOT:
        path = bench.snapshot(cloud.cloud, cloud.records)
        offline = bench.placement(f"{line} --snapshot {path}", clean_environment(), exits=(0, 3))
        timing, baseline = bench.time(cloud.command(line), offline, runs=3)
        from_a_file = seconds(baseline.wall)
        targets.append(verdict("twice that, plus 3 s", timing.wall <= 2 * baseline.wall + 3))
    bench.report.row(
        {
            f"{cloud.hosts:,} hosts, nothing changed": f"`{line}`",
            "First run: requests to Placement + Nova": cold.requests(),
            "Its time": seconds(cold.timing.wall),
            "Later runs: requests": warm.requests(),
            "Their time": cost(timing),
            "From a snapshot": from_a_file,
            "Target": "; ".join(targets),
        }
    )
    return warm._replace(timing=timing)


def _boot_delete_and_move(cloud):
    """A third of each, each on other hosts, and with the host's own resources only."""
    rng, states = random.Random(0), cloud.cloud.states
    servers = {server["id"]: server for server in cloud.nova.servers}
    simple = [one for one in cloud.cloud.consumers.values() if len(one.allocations) == 1]
    hosts = list(cloud.cloud.topology.hosts)
    rng.shuffle(hosts)
    rng.shuffle(simple)
    done = 0
    for consumer in simple:
        (amounts,), server = consumer.allocations.values(), servers[consumer.uuid]
        if done % 3 == 0:
            _claim(cloud, consumer, consumer.uuid, {})
            cloud.nova.change_server(server, status="DELETED")
        else:
            roomy = (
                h for h in hosts if h not in consumer.allocations and _fits(states[h], amounts)
            )
            if (host := next(roomy, None)) is None:
                continue
            hosts.remove(host)
            if done % 3 == 1:
                server = {**server, "id": str(uuid.UUID(int=rng.getrandbits(128)))}
                cloud.nova.servers.append(server)
            _claim(cloud, consumer, server["id"], {host: {"resources": amounts}})
            name = states[host].provider.name
            place = {"OS-EXT-SRV-ATTR:host": name, "OS-EXT-SRV-ATTR:hypervisor_hostname": name}
            cloud.nova.change_server(server, **place)
        done += 1
        if done == cloud.changes:
            return
    raise Failed("The fleet has no room for the changes.")


def _fits(state, amounts):
    return "VCPU" in amounts and all(
        name in state.inventories
        and amount <= state.inventories[name].max_unit
        and amount + state.usage[name] <= state.inventories[name].capacity
        for name, amount in amounts.items()
    )


def _claim(cloud, owner, consumer, allocations):
    route = f"/allocations/{consumer}"
    body = {
        "allocations": allocations,
        "project_id": owner.project_id,
        "user_id": owner.user_id,
        "consumer_generation": cloud.sandbox.http("GET", route).json().get("consumer_generation"),
    }
    cloud.sandbox.http("PUT", route, body, version="1.28").raise_for_status()


def _after_changes(cloud, line, quiet):
    busy = cloud.run(line)
    if line == _FAILOVER and busy.timing.stdout != cloud.run(line, "--no-cache").timing.stdout:
        raise Failed("The cache changed the answer.")
    more = (busy.to_placement + busy.to_nova - quiet.to_placement - quiet.to_nova) / cloud.changes
    cloud.bench.report.row(
        {
            f"After {cloud.changes} boots, deletions and moves": f"`{line}`",
            "Requests to Placement + Nova": busy.requests(),
            "More for each change": f"{more:.1f}",
            "Time": seconds(busy.timing.wall),
            "Target": verdict(f"at most {_MOST_A_CHANGE}", more <= _MOST_A_CHANGE),
        }
    )


def _report_growth(bench, medium, large):
    (few, few_megabytes), (many, many_megabytes) = medium, large
    for what, unit, before, after in (
        ("time", "s", few.timing.wall, many.timing.wall),
        ("memory", "MB", few.timing.memory, many.timing.memory),
        ("the cache's file", "MB", few_megabytes, many_megabytes),
        ("requests to Placement", "", few.to_placement, many.to_placement),
    ):
        bench.report.row(
            {
                "`failover`, nothing changed": what,
                f"{bench.medium:,} hosts": f"{round(before, 1):,} {unit}".strip(),
                f"{bench.large:,} hosts": f"{round(after, 1):,} {unit}".strip(),
                "Growth": f"{after / before:.1f}x",
                "Target": verdict("linear", after / before <= _LINEAR),
            }
        )
