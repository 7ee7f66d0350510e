"""One small command: `placement` against `openstack` with the reference."""

import json

from benchmarks.harness import Target

_LINE = "resource provider list"


def through_clouds_yaml(bench, cloud):
    """The variables that name ``cloud`` in a file."""
    clouds = bench.folder / "clouds.yaml"
    entry = {"auth_type": "admin_token", "auth": {"endpoint": cloud.url, "token": cloud.token}}
    clouds.write_text(json.dumps({"clouds": {"bench": entry}}))
    return {
        **{name: value for name, value in cloud.env.items() if not name.startswith("OS_")},
        "OS_CLOUD": "bench",
        "OS_CLIENT_CONFIG_FILE": str(clouds),
        "OS_CLIENT_SECURE_FILE": cloud.env["OS_CLIENT_SECURE_FILE"],
    }


def run(bench):
    cloud = bench.cloud(10)
    named = through_clouds_yaml(bench, cloud)
    floor = bench.curl("/resource_providers", cloud)
    for source, env, faster in (("variables", cloud.env, 5), ("clouds.yaml", named, 2.5)):
        sides = bench.placement(_LINE, env), bench.reference(_LINE, env)
        ours, reference, curl = bench.time(*sides, floor, runs=21)
        bench.require_same_output(ours, reference)
        bench.record(f"`{_LINE}`, credentials in {source}", ours, reference, Target(faster), curl)
