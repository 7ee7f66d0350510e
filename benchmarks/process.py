"""Times whole processes, taking turns so that a noisy moment hits every side alike."""

import dataclasses
import operator
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

_STOPWATCH = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]


class Failed(Exception):
    """A command did not do its work, so its time would mean nothing."""


@dataclasses.dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str]
    #: The exit codes that count as success.
    exits: Collection[int] = (0,)
    #: Called before each run, untimed: to reset the database, say.
    before: Callable[[], object] | None = None


class Timing(NamedTuple):
    """Seconds, and megabytes at the peak."""

    wall: float
    cpu: float
    memory: float
    stdout: str
    #: The wall time of each turn.
    turns: tuple[float, ...] = ()

    def speed_against(self, baseline):
        """How many times faster it is. Pairing the turns cancels a machine's changing speed."""
        if self.turns and len(self.turns) == len(baseline.turns):
            return statistics.median(map(operator.truediv, baseline.turns, self.turns))
        return baseline.wall / self.wall

    def times(self, factor):
        """The cost of ``factor`` such runs in a row, for a loop too long to run whole."""
        return self._replace(wall=self.wall * factor, cpu=self.cpu * factor, turns=())


def run_once(command):
    if command.before:
        command.before()
    argv = [str(word) for word in command.argv]
    # Unbuffered, a side that prints in many pieces would pay a system call for each.
    env = {name: value for name, value in command.env.items() if name != "PYTHONUNBUFFERED"}
    # An empty folder, because a clouds.yaml or an egg-info in the current one would count.
    with tempfile.TemporaryDirectory(prefix="placement-bench-") as folder:
        figures, stdout = Path(folder, "figures"), Path(folder, "stdout")
        with stdout.open("w") as sink:
            ended = subprocess.run(
                [*_STOPWATCH, figures, *argv],
                env=env,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=subprocess.PIPE,
                text=True,
            )
        if ended.returncode:
            raise Failed(f"Cannot run {argv[0]}: {ended.stderr.strip().splitlines()[-1]}")
        code, *numbers = figures.read_text().split()
        if int(code) not in command.exits:
            raise Failed(f"{shlex.join(argv)} exited {code}: {ended.stderr.strip()}")
        return Timing(*map(float, numbers), stdout.read_text())


def run_in_turn(commands, runs):
    """Each command's median times and highest peak, with the output of its last run."""
    taken = [[] for _ in commands]
    turns = list(zip(commands, taken, strict=True))
    for _ in range(runs):
        for command, timings in turns:
            timings.append(run_once(command))
        turns.reverse()
    return [
        Timing(
            statistics.median(timing.wall for timing in timings),
            statistics.median(timing.cpu for timing in timings),
            max(timing.memory for timing in timings),
            timings[-1].stdout,
            tuple(timing.wall for timing in timings),
        )
        for timings in taken
    ]
