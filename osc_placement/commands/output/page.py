"""The report as one HTML page. Jinja2 escapes every value."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources

import jinja2

from osc_placement.asking.overview import PageFigures
from osc_placement.model import units
from osc_placement.model.phrases import readable
from osc_placement.model.units import SIZES
from osc_placement.reports.attention import NEARLY_FULL, plain_name
from osc_placement.reports.headroom import FlavorRoom, most_telling
from osc_placement.reports.hosts import most_stranded
from osc_placement.reports.sums import Sum

_MOST_ROWS = 15


def render(figures: PageFigures, origin: str, moment: datetime.datetime) -> str:
    """``origin`` and ``moment`` say where and when the figures are from."""
    totals, hosts = _sizes_first(figures.totals), figures.hosts
    zones: dict[str | None, list[Sum]] = defaultdict(list)
    for line in figures.zones:
        zones[line.name].append(line)
    rooms: dict[str, dict[str | None, FlavorRoom]] = defaultdict(dict)
    for room in figures.rooms:
        rooms[room.flavor][room.group.name] = room
    return _template(figures).render(
        report=figures,
        origin=origin,
        moment=moment,
        concerns=figures.concerns,
        totals=totals,
        sizes=[line.resource_class for line in totals if line.resource_class in SIZES],
        zones={name: _sizes_first(lines) for name, lines in zones.items()},
        hosts=hosts,
        hosts_by_zone={name: [host for host in hosts if host.zone == name] for name in zones},
        rooms=rooms,
        room_zones=list(dict.fromkeys(room.group.name for room in figures.rooms)),
        stranded=most_stranded(hosts),
        at_risk=[verdict for verdict in figures.failover.verdicts if not verdict.survives],
    )


def _template(figures: PageFigures) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(
        quantity=units.quantity,
        noun=plain_name,
        nearly_full=NEARLY_FULL,
        most=_MOST_ROWS,
        most_telling=most_telling,
        short=figures.names.short,
        words=lambda text: figures.names.within(readable(text)),
    )
    text = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(text)


def _sizes_first(lines: Sequence[Sum]) -> list[Sum]:
    return sorted(lines, key=lambda line: units.reading_order(line.resource_class))
