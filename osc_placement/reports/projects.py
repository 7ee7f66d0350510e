"""Projects, by how much of the cloud they use."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from osc_placement.model import units
from osc_placement.reports.wording import how_many, plain_name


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


def memory_shares(projects: Sequence[ProjectUsage]) -> dict[str, float]:
    """By project ID, its percentage of the memory that these projects use."""
    memory = {project.id: project.used.get("MEMORY_MB", 0) for project in projects}
    total = sum(memory.values()) or 1
    return {project: 100 * used / total for project, used in memory.items()}


def other_holdings(project: ProjectUsage, node_classes: Set[str]) -> list[str]:
    """In words, what it has beside CPU, memory and disk. Bare-metal nodes are summed."""
    others = sorted(project.used.keys() - {*units.SIZES, *node_classes}, key=units.reading_order)
    words = [f"{units.quantity(name, project.used[name])} {plain_name(name)}" for name in others]
    if nodes := sum(project.used.get(name, 0) for name in node_classes):
        words.append(how_many(nodes, "bare-metal node"))
    return words


def sizes_in_use(projects: Sequence[ProjectUsage]) -> list[str]:
    """Those of CPU, memory and disk that a table of these projects needs a column for."""
    return [name for name in units.SIZES if any(name in project.used for project in projects)]
