"""The sentences that open a report: what needs attention, the worst first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from osc_placement.model import units
from osc_placement.model.phrases import first_few
from osc_placement.planning.failover import Failover
from osc_placement.reports.bare_metal import count_nodes
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.hosts import HostLoad, counted_by_kind, offline_hosts, why_offline
from osc_placement.reports.loads import Loads
from osc_placement.reports.sums import Sum
from osc_placement.reports.wording import how_many, name_on_hosts, plain_name

NEARLY_FULL = 85

# The page's tables have the rest.
_MOST_NAMES, _MOST_FLAVORS = 3, 8
_MUCH_STRANDED = 0.1


def concerns(
    loads: Loads, rooms: Sequence[FlavorRoom], failover: Failover, *, is_selection: bool = False
) -> Iterator[str]:
    """Of a selection, they say nothing that would be taken for the whole cloud or zone."""
    every = [*loads.hosts, *loads.nodes]
    if not every:
        yield "There are no hosts, so no server can be placed."
        return
    offline = offline_hosts(every)
    lost = [load for load in offline if load.host.is_down and load.server_count]
    if lost:
        servers = how_many(sum(load.server_count for load in lost), "server")
        yield _about_hosts(lost, f"down, with {servers}")
    for zone in loads.zones:
        if zone.name and zone.outage:
            yield f"Every host in zone {zone.name} is {zone.outage}."
    if over := [load for load in every if load.is_over_capacity]:
        yield _about_hosts(over, "over capacity")
    yield from _of_failover(failover)
    yield from _of_totals(loads, is_selection=is_selection)
    yield from _of_zones(loads, is_selection=is_selection)
    yield from _of_pools(loads)
    yield from _of_flavors(rooms, is_selection=is_selection)
    yield from _of_stranded_memory(loads.totals.get("MEMORY_MB"))
    if len(offline) > len(lost):
        yield _about_hosts(offline, why_offline([load.host for load in offline]))


def _about_hosts(loads: Sequence[HostLoad], state: str) -> str:
    verb = "is" if len(loads) == 1 else "are"
    names = first_few([load.name for load in loads], _MOST_NAMES)
    return f"{counted_by_kind(loads)} {verb} {state}: {names}."


def _of_failover(found: Failover) -> Iterator[str]:
    if lost := [verdict for verdict in found.verdicts if verdict.survives is False]:
        hosts = f"{len(lost):,} of {how_many(len(found.verdicts), 'host')}"
        sentence = f"For {hosts}, a failure would leave some servers with nowhere to go."
        limits = Counter(verdict.limited_by[0] for verdict in lost if verdict.limited_by)
        for limit, count in limits.most_common(1):
            which = "The limit" if count == len(lost) else f"For {count:,} of them, the limit"
            sentence += f" {which} is {plain_name(limit)}."
        yield sentence
    if unknown := sum(verdict.survives is None for verdict in found.verdicts):
        yield (
            f"For {how_many(unknown, 'host')}, it is not known whether a failure would leave "
            "servers with nowhere to go."
        )


def _is_nearly_full(line: Sum) -> bool:
    return line.whole_percent >= NEARLY_FULL


def _shares(lines: Sequence[Sum]) -> list[str]:
    fullest_first = sorted(lines, key=lambda line: -line.fullness)
    return [
        f"{name_on_hosts(line.resource_class)} ({line.whole_percent}% used)"
        for line in fullest_first
    ]


def _of_totals(loads: Loads, *, is_selection: bool) -> Iterator[str]:
    scarce = _shares([line for line in loads.totals.values() if _is_nearly_full(line)])
    nodes = count_nodes(loads.nodes)
    if nodes.total and 100 * (nodes.total - nodes.free) >= NEARLY_FULL * nodes.total:
        scarce.append(f"bare-metal nodes ({nodes.free:,} of {nodes.total:,} free)")
    if scarce:
        subject = "The selected hosts are" if is_selection else "The cloud is"
        yield f"{subject} running out of {', '.join(scarce)}."


def _of_zones(loads: Loads, *, is_selection: bool) -> Iterator[str]:
    """Only what the whole cloud is not running out of."""
    told = {name for name, line in loads.totals.items() if _is_nearly_full(line)}
    sentences = []
    for zone in loads.zones:
        news = [line for name, line in zone.lines.items() if name not in told]
        scarce = _shares([line for line in news if _is_nearly_full(line)])
        if zone.name and scarce:
            subject = "The selected part of zone" if is_selection else "Zone"
            sentences.append(f"{subject} {zone.name} is running out of {', '.join(scarce)}.")
    yield from sentences[:_MOST_NAMES]
    if more := len(sentences[_MOST_NAMES:]):
        yield f"{how_many(more, 'more zone is', 'more zones are')} running out of something."


def _of_pools(loads: Loads) -> Iterator[str]:
    shares: dict[str, str] = {}
    for pool in loads.pools:
        if _is_nearly_full(pool.line):
            # A pool of several classes is named once, by the fullest.
            shares.setdefault(pool.name, f"{pool.name} ({pool.line.whole_percent}%)")
    if shares:
        pools = how_many(len(shares), "shared pool is", "shared pools are")
        names = first_few(list(shares.values()), _MOST_NAMES)
        yield f"{pools} at least {NEARLY_FULL}% full: {names}."


def _of_flavors(rooms: Sequence[FlavorRoom], *, is_selection: bool) -> Iterator[str]:
    with_room = {room.flavor for room in rooms if room.fits or room.is_kept}
    without = [room for room in rooms if room.flavor not in with_room]
    if not without:
        return
    if not all(room.exact for room in without):
        opening = "No room was found"
    elif is_selection:
        opening = "No selected host has room"
    else:
        opening = "No zone has room"
    names = list(dict.fromkeys(room.flavor for room in without))
    yield f"{opening} for {how_many(len(names), 'flavor')}: {first_few(names, _MOST_FLAVORS)}."


def _of_stranded_memory(memory: Sum | None) -> Iterator[str]:
    if memory and memory.free and memory.stranded >= _MUCH_STRANDED * memory.free:
        amount = units.amount_of("MEMORY_MB", memory.stranded)
        share = memory.stranded / memory.free
        yield f"{amount}, {share:.0%} of what is free, is on hosts that take no more servers."
