"""Explain, fit and capacity from Python. The names here are public, as those of ``api`` are."""

import os
import warnings
from collections.abc import Callable, Sequence

from osc_placement.api import Client, Request, Since
from osc_placement.model.remedy import Remedy
from osc_placement.questions.capacity import ClassUsage, capacity
from osc_placement.questions.explain import Explanation, NearHost, Tally, explain
from osc_placement.questions.fit import Fit, HostFit, fit
from osc_placement.questions.reasons import Reason
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource, read_snapshot
from osc_placement.sources.parallel import Runner
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

__all__ = [
    "ClassUsage",
    "Explanation",
    "Fit",
    "HostFit",
    "NearHost",
    "Questions",
    "Reason",
    "Remedy",
    "Tally",
    "load",
    "wrap",
]


class Questions:
    """The questions that one cloud can be asked. ``load`` and ``wrap`` make one."""

    def __init__(self, open_source: Callable[[], Source]) -> None:
        self._open_source = open_source

    def explain(
        self, request: Request, *, providers: Sequence[str] = (), nearest: int | None = None
    ) -> Explanation:
        """Why the request has no host, with reasons for the named hosts or for the nearest."""
        return explain(self._open_source(), request, providers=providers, nearest=nearest)

    def fit(self, request: Request) -> Fit:
        """How many more times the request can be placed."""
        return fit(self._open_source(), request)

    def capacity(self, *providers: str, classes: Sequence[str] = ()) -> list[ClassUsage]:
        """Capacity and usage of these providers and classes; by default, of all."""
        return capacity(self._open_source(), Selection(providers), classes)


def load(path: str | os.PathLike[str]) -> Questions:
    """Ask a snapshot file, which is read once, now."""
    stored = read_snapshot(os.fspath(path))
    for warning in stored.warnings:
        warnings.warn(warning, stacklevel=2)
    return Questions(lambda: MemorySource(stored.cloud, stored.version))


def wrap(client: Client) -> Questions:
    """Ask the live service, which each question reads anew."""
    api = client.raised_to()
    api.require(Since.NESTED_CANDIDATES)
    return Questions(lambda: LiveSource(api, Runner()))
