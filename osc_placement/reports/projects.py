"""Projects, by how much of the cloud they use."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple


class ProjectUsage(NamedTuple):
    """``name`` is None where Keystone did not give one."""

    id: str
    name: str | None
    used: Mapping[str, int]


def largest_first(
    usage: Mapping[str, Mapping[str, int]], names: Mapping[str, str]
) -> list[ProjectUsage]:
    """By memory, which most clouds run out of first; among equals, by their share of any class."""
    total = sum(map(Counter, usage.values()), Counter[str]())

    def size(project: str) -> tuple[int, float, str]:
        used = usage[project]
        share = max((amount / total[name] for name, amount in used.items() if amount), default=0)
        return -used.get("MEMORY_MB", 0), -share, project

    return [
        ProjectUsage(found, names.get(found), usage[found]) for found in sorted(usage, key=size)
    ]
