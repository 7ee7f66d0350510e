"""Finds the benchmarks, runs them, and prints their tables as Markdown."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

import benchmarks
from benchmarks import report
from benchmarks.harness import Bench
from benchmarks.process import Failed

_PREFIX = "bench_"


def main():
    modules = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    known = [name.removeprefix(_PREFIX) for name in modules if name.startswith(_PREFIX)]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Exits 1 if a command fails. A missed target is reported in its row.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="small fleets, one run of each")
    parser.add_argument("--clusters", type=Path, metavar="FILE", help="ByteDance's two")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no benchmark is named {unknown[0]!r}; there are: {', '.join(known)}")

    print(report.machine(options.quick), flush=True)
    failed = False
    with Bench(quick=options.quick, clusters=options.clusters) as bench:
        for name in options.names or known:
            module = importlib.import_module(f"benchmarks.{_PREFIX}{name}")
            try:
                module.run(bench)
            except (Failed, ChildProcessError) as error:
                print(f"{name}: {error}", file=sys.stderr)
                failed = True
            heading = module.__doc__.splitlines()[0].rstrip(".")
            print(f"\n### {heading}\n\n{bench.report.take()}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
