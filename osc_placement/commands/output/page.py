"""The report as one HTML page. Jinja2 escapes every value."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import NamedTuple

import jinja2

from osc_placement.model import units
from osc_placement.model.naming import Names
from osc_placement.model.ownership import is_node
from osc_placement.model.phrases import readable
from osc_placement.model.units import SIZES
from osc_placement.planning.failover import Failover
from osc_placement.questions.groupings import HOST, ZONE
from osc_placement.reports.attention import NEARLY_FULL, concerns, plain_name
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.projects import ProjectUsage
from osc_placement.reports.sums import Sum, Sums
from osc_placement.sources.memory import MemorySource

_MOST_ROWS = 15


@dataclass(frozen=True)
class Report:
    """All that the page shows."""

    source: MemorySource
    rooms: Sequence[FlavorRoom]
    projects: Sequence[ProjectUsage]
    failover: Failover
    #: Where and when the figures are from.
    origin: str
    moment: datetime.datetime
    notes: Sequence[str]


class _Host(NamedTuple):
    """One square of the heat map, and one row of the table of hosts."""

    name: str
    zone: str | None
    state: str
    #: Of its fullest size, since a device that is in use does not make a host full.
    percent: int
    fullest: str
    lines: Mapping[str, Sum]


def render(report: Report) -> str:
    source = report.source
    names, sums = (
        Names(source.context, source.topology, source.context.aggregates or ()),
        Sums(source),
    )
    totals, zones = sums.by(None), sums.by(ZONE)
    per_host = [replace(line, name=names.short(line.uuid or "")) for line in sums.by(HOST)]
    hosts = _hosts(source, sums, per_host)
    rooms: dict[str, dict[str | None, FlavorRoom]] = defaultdict(dict)
    for room in report.rooms:
        rooms[room.flavor][room.group.name] = room
    stranded = [host for host in hosts if host.state == "stranded" and any(_free(host))]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(quantity=units.quantity, noun=plain_name, nearly_full=NEARLY_FULL)
    environment.globals.update(short=names.short, words=lambda text: names.within(readable(text)))
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        report=report,
        concerns=list(concerns(totals, zones, per_host, report.rooms, report.failover)),
        totals=_sizes_first(totals),
        sizes=[
            line.resource_class for line in _sizes_first(totals) if line.resource_class in SIZES
        ],
        zones={name: _sizes_first([s for s in zones if s.name == name]) for name in _names(zones)},
        hosts=hosts,
        hosts_by_zone={name: [h for h in hosts if h.zone == name] for name in _names(zones)},
        host_count=len(source.hosts),
        consumer_count=len(source.cloud.consumers),
        rooms=rooms,
        room_zones=list(dict.fromkeys(room.group.name for room in report.rooms)),
        stranded=sorted(stranded, key=_free, reverse=True),
        at_risk=[verdict for verdict in report.failover.verdicts if not verdict.survives],
        has_nodes=any(host.is_bare_metal for host in source.fleet.hosts),
        most=_MOST_ROWS,
    )


def _names(lines: Sequence[Sum]) -> list[str | None]:
    return list(dict.fromkeys(line.name for line in lines))


def _sizes_first(lines: Sequence[Sum]) -> list[Sum]:
    return sorted(lines, key=lambda line: units.reading_order(line.resource_class))


def _free(host: _Host) -> list[int]:
    order = ("MEMORY_MB", "VCPU", "PCPU", "DISK_GB")
    return [host.lines[name].free if name in host.lines else 0 for name in order]


def _hosts(source: MemorySource, sums: Sums, lines: Sequence[Sum]) -> list[_Host]:
    """The fullest first. Pools, segments and bare metal show only in the sums."""
    by_root: dict[str, dict[str, Sum]] = defaultdict(dict)
    roots = set(source.hosts)
    for line in (line for line in lines if line.uuid in roots):
        by_root[line.uuid or ""][line.resource_class] = line
    hosts = []
    for root, its in by_root.items():
        if not is_node(source.topology[root]):
            sizes = [its[name] for name in SIZES if name in its] or list(its.values())
            fullest = max(sizes, key=lambda line: line.percent or 0)
            state = "offline" if root in sums.offline else "stranded" * (root in sums.stranded)
            share = 100 * fullest.used // fullest.capacity if fullest.capacity else 100
            zone = source.fleet.host(root).zone
            hosts.append(_Host(fullest.name or "", zone, state, share, fullest.resource_class, its))
    return sorted(hosts, key=lambda host: (-host.percent, host.name))
