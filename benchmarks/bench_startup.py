"""One small command: `placement` against `openstack` with the reference."""

import json

from benchmarks.harness import Target

_LINE = "resource provider list"


def run(bench):
    cloud = bench.cloud(10)
    clouds = bench.folder / "clouds.yaml"
    entry = {"auth_type": "admin_token", "auth": {"endpoint": cloud.url, "token": cloud.token}}
    clouds.write_text(json.dumps({"clouds": {"bench": entry}}))
    named = {name: value for name, value in cloud.env.items() if not name.startswith("OS_")}
    named |= {
        "OS_CLOUD": "bench",
        "OS_CLIENT_CONFIG_FILE": str(clouds),
        "OS_CLIENT_SECURE_FILE": cloud.env["OS_CLIENT_SECURE_FILE"],
    }
    floor = bench.curl("/resource_providers", cloud)
    for source, env, faster in (("variables", cloud.env, 5), ("clouds.yaml", named, 2.5)):
        sides = bench.placement(_LINE, env), bench.reference(_LINE, env)
        ours, reference, curl = bench.time(*sides, floor, runs=11)
        bench.require_same_output(ours, reference)
        bench.record(f"`{_LINE}`, credentials in {source}", ours, reference, Target(faster), curl)
