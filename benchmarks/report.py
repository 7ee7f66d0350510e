"""Targets, and results as Markdown tables."""

import contextlib
import dataclasses
import os
import platform
import re
from importlib import metadata
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Target:
    """Bounds on wall time and peak memory. Each one that is given must hold."""

    #: At least this many times faster than the baseline.
    faster: float | None = None
    #: At most this many times the baseline's time.
    within: float | None = None
    seconds: float | None = None
    cpu_seconds: float | None = None
    megabytes: float | None = None

    def verdict(self, ours, baseline=None):
        bounds = {}
        if self.faster:
            bounds[f"{self.faster:g}x faster"] = ours.speed_against(baseline) >= self.faster
        if self.within:
            bounds[f"within {self.within:g}x"] = 1 / ours.speed_against(baseline) <= self.within
        if self.seconds:
            bounds[f"under {self.seconds:g} s"] = ours.wall < self.seconds
        if self.cpu_seconds:
            bounds[f"under {self.cpu_seconds:g} s of CPU"] = ours.cpu < self.cpu_seconds
        if self.megabytes:
            bounds[f"under {self.megabytes:g} MB"] = ours.memory < self.megabytes
        return "; ".join(verdict(bound, met) for bound, met in bounds.items())


def verdict(bound, met):
    return f"{bound}: {'met' if met else '**missed**'}"


def seconds(value):
    return f"{value:,.{3 if value < 1 else 2 if value < 100 else 0}f} s"


def cost(timing):
    return f"{seconds(timing.wall)} ({seconds(timing.cpu)} CPU), {timing.memory:.0f} MB"


class Report:
    """Rows with the same keys make one table."""

    def __init__(self):
        self._tables = {}
        self._notes = []

    def row(self, cells):
        self._tables.setdefault(tuple(cells), []).append([str(cell) for cell in cells.values()])

    def note(self, text):
        self._notes.append(text)

    def take(self):
        """What was added since the last call."""
        tables = [_table(heading, rows) for heading, rows in self._tables.items()]
        text = "\n\n".join([*tables, *self._notes])
        self._tables, self._notes = {}, []
        return text


def _table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def machine(quick):
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = model[1]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"`python -m benchmarks{' --quick' if quick else ''}` on {processor}, "
        f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, "
        f"python-openstackclient {metadata.version('python-openstackclient')}, "
        f"Placement {metadata.version('openstack-placement')} on SQLite. "
        f"Load at the start: {os.getloadavg()[0]:.1f}."
    )
