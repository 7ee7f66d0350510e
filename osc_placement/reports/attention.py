"""The sentences that open a report: what needs attention, the worst first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from osc_placement.model import units
from osc_placement.model.phrases import counted, first_few, listed
from osc_placement.planning.failover import Failover
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.sums import Sum

NEARLY_FULL = 85

_MOST_NAMES = 4
_MUCH_STRANDED = 0.1
_RULES = {
    "ServerGroupAntiAffinityFilter": "anti-affinity",
    "ServerGroupAffinityFilter": "affinity",
    "AggregateMultiTenancyIsolation": "hosts kept for some projects",
}


def plain_name(limit: str) -> str:
    """A class or a filter, for a reader who is no operator."""
    return _RULES.get(limit) or units.noun(limit).removeprefix("CUSTOM_")


def concerns(
    totals: Sequence[Sum],
    zones: Sequence[Sum],
    hosts: Sequence[Sum],
    rooms: Sequence[FlavorRoom],
    failover: Failover,
) -> Iterator[str]:
    if over := sorted({line.name or "" for line in hosts if line.used > line.capacity}):
        yield f"{counted(len(over), 'host is', 'hosts are')} over capacity: {_some(over)}."
    yield from _of_failover(failover)
    yield from _of_fullness(totals, zones)
    yield from _of_flavors(rooms)
    for line in (line for line in totals if line.resource_class == "MEMORY_MB" and line.free):
        if line.stranded >= _MUCH_STRANDED * line.free:
            stranded, share = units.amount_of("MEMORY_MB", line.stranded), line.stranded / line.free
            yield f"{stranded}, {share:.0%} of what is free, is on hosts that take no more servers."
    if offline := sorted({line.name or "" for line in hosts if line.offline}):
        count = counted(len(offline), "host with room is", "hosts with room are")
        yield f"{count} disabled or down: {_some(offline)}."


def _some(names: Sequence[str]) -> str:
    return first_few(names, _MOST_NAMES)


def _of_failover(found: Failover) -> Iterator[str]:
    lost = [verdict for verdict in found.verdicts if verdict.survives is False]
    if lost:
        limits = Counter(name for verdict in lost for name in verdict.limited_by[:1])
        cause = "".join(f" The usual limit is {plain_name(n)}." for n, _ in limits.most_common(1))
        yield (
            f"For {len(lost):,} of {counted(len(found.verdicts), 'host')}, a failure would leave "
            f"some servers with nowhere to go.{cause}"
        )
    if unknown := sum(verdict.survives is None for verdict in found.verdicts):
        yield f"For {counted(unknown, 'host')}, it is not known whether the rest have room."


def _of_fullness(totals: Sequence[Sum], zones: Sequence[Sum]) -> Iterator[str]:
    full = [line for line in totals if (line.percent or 0) >= NEARLY_FULL]
    full.sort(key=lambda line: (line.resource_class.startswith("CUSTOM_"), -(line.percent or 0)))
    if full:
        yield f"The cloud is running out of {_some([_share(line) for line in full])}."
    told, by_zone = {line.resource_class for line in full}, dict[str, list[str]]()
    for line in zones:
        # A zone has few nodes of one kind, so those are often all in use.
        is_news = line.resource_class not in told and not line.resource_class.startswith("CUSTOM_")
        if line.name and is_news and (line.percent or 0) >= NEARLY_FULL:
            by_zone.setdefault(line.name, []).append(_share(line))
    yield from (f"Zone {zone} is running out of {_some(some)}." for zone, some in by_zone.items())


def _share(line: Sum) -> str:
    return f"{plain_name(line.resource_class)} ({100 * line.used // line.capacity}% used)"


def _of_flavors(rooms: Sequence[FlavorRoom]) -> Iterator[str]:
    fits = Counter[str]()
    for room in rooms:
        fits[room.flavor] += room.fits + room.is_kept
    if nowhere := [name for name, count in fits.items() if not count]:
        names = listed(nowhere) if len(nowhere) <= _MOST_NAMES else _some(nowhere)
        yield f"No zone has room for {counted(len(nowhere), 'flavor')}: {names}."
