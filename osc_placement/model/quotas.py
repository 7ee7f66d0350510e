"""A project's limits, and how many more servers they allow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Limit(NamedTuple):
    """How much of one resource a project may use, and how much it does. Below 0 is unlimited."""

    most: int
    used: int


@dataclass(frozen=True)
class Quota:
    """How many more of one request a project's quota allows."""

    allows: int
    #: The resources that allow no more than that, by the names that Nova's refusal has.
    limited_by: tuple[str, ...]
    #: The limit of each of those, and how much of it one request needs.
    limits: Mapping[str, Limit] = field(default_factory=dict, compare=False, repr=False)
    needs: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)


def quota_for(needs: Mapping[str, int], limits: Mapping[str, Limit]) -> Quota | None:
    """None if no limit bounds it. Even a need of 0 is refused once its limit has been passed."""
    allowed = {}
    for name, need in needs.items():
        limit = limits.get(name)
        if limit is None or limit.most < 0:
            continue
        if limit.used > limit.most:
            allowed[name] = 0
        elif need:
            allowed[name] = (limit.most - limit.used) // need
    if not allowed:
        return None
    fewest = min(allowed.values())
    names = tuple(sorted(name for name, count in allowed.items() if count == fewest))
    return Quota(fewest, names, {name: limits[name] for name in names}, needs)
