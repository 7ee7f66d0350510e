"""Auditing a fleet against a stand-in for Nova."""

import contextlib
import dataclasses
import json
import time
import uuid

from keystoneauth1.session import Session

from benchmarks import flat
from benchmarks.harness import Target
from benchmarks.process import Failed
from benchmarks.report import cost, seconds, verdict
from osc_placement.api.transport import Transport
from osc_placement.audit.auditor import Auditor
from osc_placement.audit.judging import find_suspects, judge
from osc_placement.services.nova import Nova
from osc_placement.sources.live import LiveSource
from osc_placement.sources.parallel import Runner
from osc_placement.sources.selection import Selection
from tests.support.case import client
from tests.support.fake_nova import FLAVOR, FakeNova

_AMOUNTS = {"VCPU": 4, "MEMORY_MB": 8192, "DISK_GB": 40}
_FLAVOR = FLAVOR | {"vcpus": 4, "ram": 8192, "disk": 40, "extra_specs": {"hw_rng:allowed": "true"}}
# Brings a record to the 2 kB of a real one.
_UNREAD_FIELDS = {f"field{number}": "x" * 30 for number in range(35)}
_SERVERS_A_HOST = 30
_LEAKS = 10


def run(bench):
    # Counting needs no large fleet, and a full read of one takes a while.
    for per_host in (_SERVERS_A_HOST // 10, _SERVERS_A_HOST):
        with _damaged_cloud(bench, bench.medium // 10, per_host) as (_, nova, audit, size):
            counts = {"To Placement": len(bench.requests(audit)), "To Nova": len(nova.proxy.seen)}
            bench.report.row({"Requests of an audit": size, **counts})
    with _damaged_cloud(bench, bench.medium, _SERVERS_A_HOST) as (cloud, nova, audit, size):
        leak = _time_the_command(bench, cloud, audit, size)
        _time_one_consumer(bench, cloud, nova, leak, size)
        _time_the_verdicts(bench, cloud, nova, size)


@contextlib.contextmanager
def _damaged_cloud(bench, hosts, per_host):
    """The sandbox, its Nova, the command that audits them, and their size in words."""
    fleet = flat.build(hosts, lambda _: [_AMOUNTS] * per_host)
    cloud, numbers = bench.holding(fleet), {flat.host_uuid(n): n for n in range(1, hosts + 1)}
    claims = [(uuid, numbers[min(held.allocations)]) for uuid, held in fleet.consumers.items()]
    with FakeNova(page_size=1000) as nova:
        for host in range(1, hosts + 1):
            nova.add_hypervisor(flat.host_name(host), flat.host_uuid(host))
        for server, host in claims[_LEAKS:]:
            nova.add_server(server, flat.host_name(host), flavor=_FLAVOR).update(_UNREAD_FIELDS)
        for server, host in claims[_LEAKS::10]:
            nova.add_migration(str(uuid.uuid4()), server, "confirmed", flat.host_name(host))
        audit = bench.placement("audit --min-age 0 -f json", cloud.env | nova.variables, exits=(3,))
        yield cloud, nova, audit, f"{hosts:,} hosts, {len(claims):,} consumers, {_LEAKS} leaked"


def _time_the_command(bench, cloud, audit, size):
    """Returns one of the leaks."""
    line = f"resource provider show {flat.host_uuid(1)} --allocations -f json"
    (ours,), (one,) = (
        bench.time(audit, runs=1),
        bench.time(bench.reference(line, cloud.env), runs=3),
    )
    if [row["kind"] for row in json.loads(ours.stdout)] != ["leaked_allocation"] * _LEAKS:
        raise Failed("The audit did not find just the leaks that were planted.")
    bench.record(f"`placement audit`, {size}", ours, one.times(bench.medium), Target(megabytes=300))
    bench.report.note(
        "The baseline only reads: one `openstack resource provider show --allocations` of the "
        "reference, multiplied by the number of hosts. It asks Nova nothing and judges nothing."
    )
    return json.loads(ours.stdout)[0]["consumer"]


def _time_one_consumer(bench, cloud, nova, leak, size):
    line = f"audit --min-age 0 -f json --consumer {leak}"
    audit = bench.placement(line, cloud.env | nova.variables, exits=(3,))
    before = len(nova.proxy.seen)
    counts = {"To Placement": len(bench.requests(audit)), "To Nova": len(nova.proxy.seen) - before}
    (timing,) = bench.time(audit, runs=3)
    bench.report.row({"An audit of one leak": size, "Ours": cost(timing), **counts})


def _time_the_verdicts(bench, cloud, nova, size):
    peer = Nova(Transport(Session(), f"{nova.proxy.url}/v2.1", "Nova"))
    auditor = Auditor(LiveSource(client(cloud.url, cloud.token), Runner()), peer)
    read = auditor.read(Selection(), min_age=0, compare_owners=False)
    # A copy, so that its indexes are built again within the time.
    evidence = dataclasses.replace(read, nova=dataclasses.replace(read.nova))
    started = time.process_time()
    found = len(find_suspects(evidence, {})), len(judge(evidence))
    spent = time.process_time() - started
    if found != (_LEAKS, _LEAKS):
        raise Failed("The verdicts are not those on the leaks that were planted.")
    target = verdict("under 2 s", spent < 2)
    bench.report.row({"Judging, once read": size, "CPU": seconds(spent), "Target": target})
