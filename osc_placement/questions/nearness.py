"""Finds the hosts that miss a request most narrowly.

The true size of a miss takes a request for each host. So hosts are first ranked by the best that
they could be. Those in front are then read, which can only set them back, until every host in
front has been read.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.questions.shortages import Shortages
from osc_placement.sources.source import Source

# The size of a miss is the share of the amount that is lacking, or one of these.
_WHOLE_MISS = 1.0
_NO_INVENTORY = 2.0


class _Distance(NamedTuple):
    """Hosts are sorted by this."""

    misses: int
    size: float
    name: str


def nearest_hosts(
    misses: Mapping[str, Sequence[Constraint]],
    count: int,
    judge: Judge,
    shortages: Shortages,
    refused: Collection[str] = (),
) -> list[str]:
    """The hosts with the fewest misses and, among equals, the smallest.

    A clash counts as one miss. So does being among those ``refused`` by Nova's filters.
    """
    source = judge.source
    lacking = _lacking_amounts(judge, misses)
    for constraint in lacking:
        shortages.link_pools(constraint)

    def distance(root: str, *, is_read: bool) -> _Distance:
        sizes = [
            _lack(source, root, missed, is_read=is_read) if missed in lacking else _WHOLE_MISS
            for missed in misses[root]
        ]
        if is_read and (not sizes or judge.has_clash(root, misses[root])):
            sizes.append(judge.lack_of_providers(root, misses[root]))
        elif not sizes:
            sizes.append(0)
        if root in refused:
            sizes.append(_WHOLE_MISS)
        return _Distance(len(sizes), round(sum(sizes), 9), judge.topology.name_of(root))

    distances = {root: distance(root, is_read=False) for root in misses}
    read: set[str] = set()
    batch = count
    while True:
        order = sorted(distances.keys() - source.gone, key=distances.__getitem__)
        if read.issuperset(order[:count]):
            return order[:count]
        front = [root for root in order[:batch] if root not in read]
        lacks = {root: [c for c in misses[root] if c in lacking] for root in front}
        _read_room(source, shortages, lacks)
        distances |= {root: distance(root, is_read=True) for root in front}
        read.update(front)
        batch *= 2


def _lacking_amounts(judge: Judge, misses: Mapping[str, Sequence[Constraint]]) -> list[Constraint]:
    """The amounts of known classes that some host has no room for."""
    missed = {constraint for found in misses.values() for constraint in found}
    return [
        constraint
        for constraint in judge.constraints
        if constraint.kind is ConstraintKind.RESOURCE
        and constraint in missed
        and constraint not in judge.refused
    ]


def _read_room(
    source: Source, shortages: Shortages, lacking: Mapping[str, Sequence[Constraint]]
) -> None:
    """Have the source read, side by side, what each host's providers have of what it lacks."""
    wanted = dict.fromkeys(
        (uuid, constraint.names[0])
        for root, constraints in lacking.items()
        for constraint in constraints
        for uuid in source.reach(root)
        if _may_have(source, uuid, constraint.names[0])
    )
    shortages.recall_inventories(uuid for uuid, _ in wanted)
    source.runner.read(
        "Reading inventories", wanted, lambda key: _most(source, *key, may_read=True)
    )


def _lack(source: Source, root: str, wanted: Constraint, *, is_read: bool) -> float:
    """The share of the amount that the host's roomiest provider lacks."""
    found = (_most(source, uuid, wanted.names[0], may_read=is_read) for uuid in source.reach(root))
    most = max((amount for amount in found if amount is not None), default=None)
    if most is None:
        return _NO_INVENTORY
    # The host is known to miss the amount, so at least one unit is lacking.
    return 1 - min(most, wanted.amount - 1) / wanted.amount


def _may_have(source: Source, uuid: str, name: str) -> bool:
    """False if the bulk answers show that the provider has no such class."""
    usages = source.known_usage.get(uuid)
    return usages is None or name in usages


def _most(source: Source, uuid: str, name: str, *, may_read: bool) -> float | None:
    """The most that one allocation could have of the class, or None if it has no such class."""
    if not _may_have(source, uuid, name):
        return None
    usages = source.known_usage.get(uuid)
    if not may_read:
        return float("inf") if usages is None else usages[name].free
    if (inventory := source.inventories(uuid).get(name)) is None:
        return None
    # A provider that takes not even one unit is full, so its usage need not be read.
    if usages is None and inventory.allows(1) and uuid not in source.taking(name, 1):
        return 0
    usage = source.usages(uuid).get(name)
    return min(usage.free, inventory.max_unit) if usage else None
