"""explain --server on the realistic fleet, with stand-ins for the other services."""

import json

from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.sandbox import fleet, fleet_context
from tests.support.fake_nova import FakeNova

_MOST_REQUESTS = 20


def run(bench):
    cloud = fleet.build(bench.medium)
    records, sandbox = fleet_context.records(cloud), bench.holding(cloud)
    member = next(s for s in records.servers if s.uuid in records.groups[0].members)
    with FakeNova(page_size=1000) as nova:
        nova.fill(records)
        too_large = {**nova.servers[0]["flavor"], "ram": 262144}
        failed = nova.add_server(fleet.rack_uuid(999), None, "ERROR", too_large)
        failed.update(name="failed", image={"id": member.image}, server_groups=[])
        for work, name, members in (
            ("a placed server in a group", member.name, len(records.groups[0].members)),
            ("a server that fits nowhere", "failed", 0),
        ):
            line = f"explain --server {name} -f json"
            command = bench.placement(line, sandbox.env | nova.all_variables, exits=(0, 3))
            nova.proxy.seen.clear()
            to_placement, seen = len(bench.requests(command)), list(nova.proxy.seen)
            (timing,) = bench.time(command, runs=3)
            if bool(json.loads(timing.stdout)["usable"]) != bool(members):
                raise Failed(f"explain gave a wrong answer for {work}")
            lists = [dict(found.query) for found in seen if found.path.endswith("servers/detail")]
            is_met = len(seen) - members <= _MOST_REQUESTS
            is_met &= all(query.keys() & {"name", "host"} for query in lists)
            bench.report.row(
                {
                    "Work": f"{work}, {bench.medium:,} hosts, {len(records.servers):,} servers",
                    "Ours": cost(timing),
                    "To Placement": f"{to_placement:,}",
                    "To the others": f"{len(seen)}, with {members} for members",
                    "Target": verdict(f"{_MOST_REQUESTS} beside those; no list of all", is_met),
                }
            )
