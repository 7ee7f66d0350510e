"""What a benchmark module is given: clouds, command lines, and ways to measure them."""

import contextlib
import dataclasses
import functools
import json
import shlex
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import flat, process
from benchmarks.process import Command, Timing
from benchmarks.report import Report, Target, cost
from osc_placement.snapshots.writing import dump, save
from tests.replay.reference import reference_python
from tests.support.environments import CONSTRAINTS, ROOT, Environment
from tests.support.proxy import Proxy
from tests.support.sandbox import Sandbox, clean_environment

__all__ = ["Bench", "Command", "Target", "Timing"]

_NO_TARGET = Target()


class Bench(contextlib.ExitStack):
    """``medium`` and ``large`` are fleet sizes. ``folder`` is for scratch files.

    ``report.row({heading: cell})`` and ``report.note(text)`` add results of any other shape.
    """

    def __init__(self, quick=False, clusters=None):
        super().__init__()
        self.quick = quick
        #: The file of ByteDance's clusters, if one was given.
        self.clusters = clusters
        self.medium, self.large = (100, 1_000) if quick else (1_000, 10_000)
        self.report = Report()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._fleets = {}
        self._warm = set()

    def cloud(self, hosts=0):
        """The one sandbox, now holding a fresh fleet of that many flat hosts."""
        sandbox = self._sandbox
        if hosts not in self._fleets:
            self._fleets[hosts] = self.holding(flat.build(hosts)).save()
        sandbox.reset(self._fleets[hosts])
        return sandbox

    def holding(self, cloud):
        """The one sandbox, now holding this ``Cloud``."""
        self._sandbox.reset()
        self._sandbox.fill(cloud)
        return self._sandbox

    def snapshot(self, cloud, records=None):
        """The path of a file that has them. Each call replaces it."""
        path = self.folder / "cloud.json"
        save(path, dump(cloud, with_types=True, context=records), overwrite=True)
        return path

    def ask(self, line, path, *, runs):
        """The ``Timing`` of a question to that snapshot, and its answer."""
        line = f"{line} -f json --snapshot {path}"
        (timing,) = self.time(self.placement(line, clean_environment(), exits=(0, 3)), runs=runs)
        return timing, json.loads(timing.stdout)

    def placement(self, line, env, **options):
        """``options`` are those of ``Command``, here and below."""
        return self.command(self.programs / "placement", line, env, **options)

    def openstack(self, line, env, **options):
        """``openstack`` with our plugin."""
        return self.command(self.programs / "openstack", line, env, **options)

    def reference(self, line, env, **options):
        """``openstack`` with osc-placement 4.9.1."""
        return self.command(self._reference / "openstack", line, env, **options)

    def command(self, program, line, env, **options):
        if program not in self._warm:
            # The first run fills stevedore's cache.
            warm_up = [program, "help", "resource", "provider", "list"]
            process.run_once(Command(warm_up, {**clean_environment(), **self._sandbox.variables}))
            self._warm.add(program)
        return Command([program, *shlex.split(line)], env, **options)

    def curl(self, path, cloud, version="1.29"):
        """One GET with no client around it: the floor."""
        headers = [f"X-Auth-Token: {cloud.token}", f"OpenStack-API-Version: placement {version}"]
        options = [word for header in headers for word in ("--header", header)]
        return Command(["curl", "-qfsS", "--noproxy", "*", *options, cloud.url + path], cloud.env)

    def time(self, *commands, runs=5):
        """A ``Timing`` for each command, run in turn. Nothing is reported."""
        return process.run_in_turn(commands, 1 if self.quick else runs)

    def measure(self, work, command, target=_NO_TARGET, *, runs=3):
        """Time one command, report it, and return its ``Timing``."""
        (ours,) = self.time(command, runs=runs)
        self.report.row({"Work": work, "Ours": cost(ours), "Target": target.verdict(ours)})
        return ours

    def compare(self, work, ours, baseline, target=_NO_TARGET, *, runs=5):
        """Time two commands in turn, report them, and return both timings."""
        timings = self.time(ours, baseline, runs=runs)
        self.record(work, *timings, target)
        return timings

    def record(self, work, ours, baseline, target=_NO_TARGET, floor=None):
        """Report timings that are already taken."""
        ratio = ours.speed_against(baseline)
        as_share = target.within or ratio < 1
        self.report.row(
            {
                "Work": work,
                "Ours": cost(ours),
                "Baseline": cost(baseline),
                **({"curl": f"{floor.wall:.3f} s"} if floor else {}),
                "Ratio": f"{1 / ratio:.2f}x the time" if as_share else f"{ratio:,.1f}x faster",
                "Target": target.verdict(ours, baseline),
            }
        )

    def require_same_output(self, ours, baseline):
        """Fail unless both printed the same characters. The service leaves the order open."""
        if Counter(ours.stdout) != Counter(baseline.stdout):
            raise process.Failed("The two sides printed different results.")

    @contextlib.contextmanager
    def proxied(self, cloud, delay=0.0):
        """``(proxy, env)``: commands run in ``env`` pass the proxy, ``delay`` seconds away."""
        with Proxy(cloud.url, delay=delay) as proxy:
            yield proxy, {**cloud.env, "OS_ENDPOINT": proxy.url}

    def requests(self, command):
        """The requests that one untimed run sends to Placement."""
        with Proxy(command.env["OS_ENDPOINT"]) as proxy:
            env = {**command.env, "OS_ENDPOINT": proxy.url}
            process.run_once(dataclasses.replace(command, env=env))
            return proxy.seen

    @functools.cached_property
    def programs(self):
        """The folder of our programs. Each package beside them costs time, so not this one's."""
        environment = Environment(ROOT / ".venv-bench")
        environment.install_checkout("--constraint", CONSTRAINTS)
        return environment.bin

    @functools.cached_property
    def _sandbox(self):
        return self.enter_context(Sandbox(database_server=None, hurry=False))

    @functools.cached_property
    def _reference(self):
        return reference_python().parent
