"""explain --server on the realistic fleet, with stand-ins for the other services."""

import json
import tempfile

from benchmarks.process import Failed
from benchmarks.report import cost, verdict
from osc_placement.sandbox import fleet, fleet_context
from tests.support.fake_nova import FakeNova

_MOST_REQUESTS, _MOST_WHEN_WARM = 23, 250


def run(bench):
    cloud = fleet.build(bench.medium)
    records, sandbox = fleet_context.records(cloud), bench.holding(cloud)
    member = next(s for s in records.servers if s.uuid in records.groups[0].members)
    with FakeNova(page_size=1000) as nova:
        nova.fill(records)
        too_large = {**nova.servers[0]["flavor"], "ram": 262144}
        failed = nova.add_server(fleet.rack_uuid(999), None, "ERROR", too_large)
        failed.update(name="failed", image={"id": member.image}, server_groups=[])
        failed.update({"OS-EXT-SRV-ATTR:reservation_id": "r-1"}, fault={"message": "No valid host"})
        # A move that failed and a boot volume each take further requests.
        placed = next(server for server in nova.servers if server["id"] == member.uuid)
        placed.update({"os-extended-volumes:volumes_attached": [{"id": "root"}]}, image="")
        nova.volumes.append({"id": "root", "bootable": "true"})
        for server, name in ((placed, "migrate"), (failed, "create")):
            nova.actions[server["id"]] = [{"action": name, "request_id": "req", "message": "Error"}]
        types = ("NETWORK", "BLOCK_STORAGE", "IDENTITY")
        others = {f"OS_{kind}_ENDPOINT_OVERRIDE": nova.proxy.url for kind in types}
        size = f"{bench.medium:,} hosts, {len(records.servers):,} servers"
        with bench.proxied(sandbox) as (proxy, env), tempfile.TemporaryDirectory() as folder:
            env = env | nova.all_variables | others | {"XDG_CACHE_HOME": folder}
            for work, words, has_host in (
                (
                    f"a placed server in a group of {len(records.groups[0].members)}",
                    member.name,
                    True,
                ),
                ("a server that fits nowhere", "failed", False),
                ("the same with a warm cache", "failed --cache", False),
            ):
                command = bench.placement(f"explain -f json --server {words}", env, exits=(0, 3))
                (timing,) = bench.time(command, runs=3)
                if bool(json.loads(timing.stdout)["usable"]) != has_host:
                    raise Failed(f"explain gave a wrong answer for {work}")
                proxy.seen.clear()
                nova.proxy.seen.clear()
                bench.time(command, runs=1)
                bench.report.row(
                    {
                        "Work": f"{work}, {size}",
                        "Ours": cost(timing),
                        "To Placement": f"{len(proxy.seen):,}",
                        "To the others": len(nova.proxy.seen),
                        "Target": _target(proxy.seen, nova.proxy.seen, is_warm="--cache" in words),
                    }
                )


def _target(to_placement, to_others, *, is_warm):
    text = f"{_MOST_REQUESTS} to the others; no list of all"
    is_met = len(to_others) <= _MOST_REQUESTS and not any(map(_lists_all_servers, to_others))
    if is_warm:
        text += f"; {_MOST_WHEN_WARM} to Placement"
        is_met &= len(to_placement) <= _MOST_WHEN_WARM
    return verdict(text, is_met)


def _lists_all_servers(request):
    """A list of one server only tests the token's rights."""
    query = dict(request.query)
    is_narrow = query.keys() & {"name", "host", "reservation_id"} or query.get("limit") == "1"
    return request.path.endswith("servers/detail") and not is_narrow
