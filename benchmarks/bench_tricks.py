"""What each start-up trick of `placement` saves. One that saves nothing should go."""

from benchmarks.bench_startup import through_clouds_yaml
from benchmarks.harness import Command
from osc_placement.shell import RARELY_USED

_PROGRAM = """
import gc, sys
from osc_placement import imports
real = imports.postpone
def eager(*unwanted):
    imports.postpone = lambda *names: real(*(name for name in names if name not in unwanted))
{undo}
from osc_placement.shell import main
sys.exit(main(["resource", "provider", "list"]))
"""


def _postponed(*names):
    return {f"postponing `{name}`": f"eager({name!r})" for name in names}


_ALWAYS = {
    "postponing what is rarely used": f"eager(*{RARELY_USED!r})",
    "collecting garbage rarely": "gc.set_threshold = gc.freeze = lambda *_: None",
}
_WITH_A_FILE = _postponed("openstack", "osc_lib.utils", "oslo_utils.strutils")


def run(bench):
    cloud = bench.cloud(10)
    python = bench.programs / "python"
    for tricks, env in ((_ALWAYS, cloud.env), (_WITH_A_FILE, through_clouds_yaml(bench, cloud))):
        codes = [_PROGRAM.format(undo=undo) for undo in ("", *tricks.values())]
        commands = [Command([python, "-c", code], env) for code in codes]
        whole, *others = bench.time(*commands, runs=41)
        for trick, without in zip(tricks, others, strict=True):
            bench.require_same_output(whole, without)
            saved = f"{(without.cpu - whole.cpu) * 1000:.0f} ms"
            bench.report.row({"Trick": trick, "CPU saved": saved, "Of": f"{without.cpu:.3f} s"})
