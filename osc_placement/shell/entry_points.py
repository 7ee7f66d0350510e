"""Finds the few groups of entry points that the program needs, and tells stevedore of them.

Left to itself, stevedore indexes every group of every package. It keeps that index on disk,
but not for an interpreter under /tmp or a user with no cache folder, who pay on each run.
"""

import functools
from importlib import metadata

from stevedore import ExtensionManager


def find(group: str) -> list[metadata.EntryPoint]:
    found = {
        (entry.name, entry.value): entry
        for distribution, text in _tables()
        if f"[{group}]" in text
        for entry in distribution.entry_points.select(group=group)
    }
    return list(found.values())


def announce(*groups: str) -> None:
    for group in groups:
        if group not in ExtensionManager.ENTRY_POINT_CACHE:
            ExtensionManager.ENTRY_POINT_CACHE[group] = find(group)


@functools.cache
def _tables() -> list[tuple[metadata.Distribution, str]]:
    return [
        (found, found.read_text("entry_points.txt") or "") for found in metadata.distributions()
    ]
