"""`openstack` with our plugin, against `openstack` with the reference."""

from benchmarks.harness import Target


def run(bench):
    cloud = bench.cloud(10)
    for line in ("resource provider list", "configuration show"):
        sides = bench.openstack(line, cloud.env), bench.reference(line, cloud.env)
        bench.compare(f"`openstack {line}`", *sides, Target(within=1.05), runs=41)
