"""`openstack` with our plugin, against `openstack` with the reference."""

from benchmarks.harness import Target
from benchmarks.install import install


def run(bench):
    cloud = bench.cloud(10)
    # openstack takes longer with each package beside it, so the development set would skew this.
    program = install() / "openstack"
    for line in ("resource provider list", "configuration show"):
        sides = bench.command(program, line, cloud.env), bench.reference(line, cloud.env)
        bench.compare(f"`openstack {line}`", *sides, Target(within=1.05), runs=15)
