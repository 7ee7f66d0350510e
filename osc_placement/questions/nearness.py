"""Finds the hosts that miss a request most narrowly."""

from collections.abc import Collection, Mapping, Sequence

from osc_placement.questions.constraints import Constraint, ConstraintKind, Judge
from osc_placement.questions.shortages import Shortages
from osc_placement.sources.source import Source

# A miss is as large as the part of the amount that is lacking, or one of these.
_WHOLE_MISS = 1.0
_NO_INVENTORY = 2.0


def nearest_hosts(
    misses: Mapping[str, Sequence[Constraint]],
    count: int,
    judge: Judge,
    shortages: Shortages,
    refused: Collection[str] = (),
) -> list[str]:
    """Fewest misses first and, among equals, the smallest. Failing only together counts as one.

    So does being ``refused`` by Nova's filters.

    Hosts are ranked by the best that they could be. Those in front are then read, which can only
    set them back, until the front has all been read.
    """
    source = judge.source
    missed = {constraint for found in misses.values() for constraint in found}
    amounts = [
        c for c in judge.constraints if c.kind is ConstraintKind.RESOURCE and c not in judge.refused
    ]
    short = [constraint for constraint in amounts if constraint in missed]
    for constraint in short:
        shortages.link_pools(constraint)

    def distance(root: str, *, is_read: bool) -> tuple[int, float, str]:
        sizes = [
            _lack(source, root, c, is_read=is_read) if c in short else _WHOLE_MISS
            for c in misses[root]
        ]
        if not sizes or (is_read and judge.has_clash(root, misses[root])):
            sizes.append(judge.lack_of_providers(root, misses[root]) if is_read else 0)
        sizes += [_WHOLE_MISS] * (root in refused)
        return len(sizes), round(sum(sizes), 9), judge.topology.name_of(root)

    distances = {root: distance(root, is_read=False) for root in misses}
    read: set[str] = set()
    batch = count
    while True:
        order = sorted(distances.keys() - source.gone, key=distances.__getitem__)
        if read.issuperset(order[:count]):
            return order[:count]
        front = [root for root in order[:batch] if root not in read]
        wanted = {
            (uuid, c.names[0]): None
            for root in front
            for c in misses[root]
            for uuid in (source.reach(root) if c in short else ())
        }
        source.runner.read("Reading inventories", wanted, lambda key: _most(source, *key, True))
        distances |= {root: distance(root, is_read=True) for root in front}
        read.update(front)
        batch *= 2


def _lack(source: Source, root: str, wanted: Constraint, *, is_read: bool) -> float:
    found = (_most(source, uuid, wanted.names[0], is_read) for uuid in source.reach(root))
    most = max((amount for amount in found if amount is not None), default=None)
    return _NO_INVENTORY if most is None else 1 - min(most, wanted.amount - 1) / wanted.amount


def _most(source: Source, uuid: str, name: str, may_read: bool) -> float | None:
    """The most that one allocation could have of the class, or None if it has no such class."""
    usages = source.known_usage.get(uuid)
    if usages is not None and name not in usages:
        return None
    if not may_read:
        return float("inf") if usages is None else usages[name].free
    if (inventory := source.inventories(uuid).get(name)) is None:
        return None
    # This spares the usage of each provider that is full.
    if usages is None and inventory.allows(1) and uuid not in source.taking(name, 1):
        return 0
    usage = source.usages(uuid).get(name)
    return min(usage.free, inventory.max_unit) if usage else None
