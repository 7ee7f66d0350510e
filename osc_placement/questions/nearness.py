"""Orders hosts by how narrowly they miss a request."""

from collections.abc import Mapping, Sequence

from osc_placement.questions.constraints import Constraint, Judge, Rule
from osc_placement.sources.source import Source

# A miss is as large as the part of the amount that is lacking, or one of these.
_WHOLE_MISS = 1.0
_NO_INVENTORY = 2.0
_HALVINGS = 6


def by_nearness(
    misses: Mapping[str, Sequence[Constraint]],
    blocking: Sequence[Constraint],
    judge: Judge,
) -> list[str]:
    """Fewest misses first and, among equals, the smallest. Failing only together counts as one."""
    source = judge.source
    missed = {constraint for found in misses.values() for constraint in found}
    amounts = [c for c in (*blocking, *judge.constraints) if c.kind is Rule.RESOURCE]
    amounts = [c for c in amounts if c not in judge.refused]
    short = [constraint for constraint in amounts if constraint in missed]
    if short:
        source.read_usage(constraint.names[0] for constraint in (*short, *amounts))

    def free(root: str, constraint: Constraint) -> int | None:
        usages = (
            source.known_usage.get(uuid, {}).get(constraint.names[0]) for uuid in source.reach(root)
        )
        return max((usage.free for usage in usages if usage), default=None)

    def is_unclear(root: str, constraint: Constraint) -> bool:
        """The summaries left it out, or it has room and still refuses."""
        return root not in source.known_usage or (free(root, constraint) or 0) >= constraint.amount

    fewest = min(map(len, misses.values()), default=0)
    close = [root for root in misses if len(misses[root]) <= fewest + 1]
    taken: dict[Constraint, dict[str, int]] = {}
    for first in short[:1]:
        if unclear := [root for root in close if first in misses[root] and is_unclear(root, first)]:
            taken[first] = _largest_amounts(source, first, unclear)

    def size(root: str, constraint: Constraint) -> float:
        if constraint not in short:
            return _WHOLE_MISS
        if is_unclear(root, constraint):
            return 1 - taken.get(constraint, {}).get(root, 0) / constraint.amount
        most = free(root, constraint)
        return _NO_INVENTORY if most is None else 1 - most / constraint.amount

    def distance(root: str) -> tuple[int, float, str]:
        sizes = [size(root, constraint) for constraint in misses[root]]
        return len(sizes) or 1, sum(sizes), judge.topology.name_of(root)

    return sorted(misses, key=distance)


def _largest_amounts(source: Source, wanted: Constraint, hosts: Sequence[str]) -> dict[str, int]:
    """An amount short of the wanted one that each host is seen to take.

    Usage doesn't show unit limits. Halving finds the hosts that they hinder least.
    """
    taken: dict[str, int] = {}
    low, high = 0, wanted.amount
    for _ in range(_HALVINGS):
        if (middle := (low + high) // 2) == low:
            break
        takers = source.taking(wanted.names[0], middle)
        able = [root for root in hosts if not takers.isdisjoint(source.reach(root))]
        taken |= dict.fromkeys(able, middle)
        low, high = (middle, high) if able else (low, middle)
    return taken
