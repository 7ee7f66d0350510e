"""The report as one HTML page.

``page.html`` has the sections, and ``page_parts.html`` the cells and tables that they share. The
style sheet and the script are copied in. Jinja2 escapes every value.
"""

import datetime
import re
from collections.abc import Sequence, Set
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from osc_placement.api.text import printable
from osc_placement.asking.overview import PageFigures
from osc_placement.model import units
from osc_placement.reports import bare_metal, hosts, projects, wording
from osc_placement.reports.attention import NEARLY_FULL
from osc_placement.reports.headroom import FlavorRoom, by_flavor
from osc_placement.reports.loads import Loads

# A longer table shows this many rows until it is opened.
_FIRST_ROWS = 15
# More columns of counts would not fit on a phone.
_COUNTS_IN_A_TABLE = 4
_BYTES_IN_A_UNIT = {"MEMORY_MB": 2**20, "DISK_GB": 2**30}
# Unicode's blocks for Hebrew, Arabic and the like, and the mark that acts as such a letter.
_RIGHT_TO_LEFT = (
    "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_RIGHT_TO_LEFT_WORDS = re.compile(f"{_RIGHT_TO_LEFT}+(?: {_RIGHT_TO_LEFT}+)*")

_Rows = dict[str, list[FlavorRoom]]


class RoomTable(NamedTuple):
    """Some of the columns of "How many more fit"."""

    titles: Sequence[str]
    rows: _Rows


def render(figures: PageFigures, origin: str, moment: datetime.datetime) -> str:
    """``origin`` and ``moment`` say where and when the figures are from."""
    loads = figures.loads
    template = _environment().get_template("page.html")
    return template.render(
        report=figures,
        loads=loads,
        names=loads.names,
        origin=origin,
        moment=moment,
        sizes=[name for name in units.SIZES if name in loads.totals],
        load_of={load.host.uuid: load for load in loads.hosts},
        offline=hosts.offline_hosts([*loads.hosts, *loads.nodes]),
        stranded=hosts.most_stranded(loads.hosts),
        room_tables=_room_tables(figures),
        memory_shares=projects.memory_shares(figures.projects),
        project_sizes=projects.sizes_in_use(figures.projects),
    )


def _room_tables(figures: PageFigures) -> list[RoomTable]:
    rooms = list(figures.rooms_anywhere)
    titles = ["Any zone"] if rooms else []
    zones = list(dict.fromkeys(room.group.name for room in figures.rooms_by_zone))
    if any(zones):
        rooms += figures.rooms_by_zone
        titles += [_zone_title(zone, figures.loads) for zone in zones]
    rows, tables = _bare_metal_last(by_flavor(rooms), figures.loads.node_classes), []
    for start in range(0, len(titles), _COUNTS_IN_A_TABLE):
        end = start + _COUNTS_IN_A_TABLE
        tables.append(RoomTable(titles[start:end], {name: rows[name][start:end] for name in rows}))
    return tables


def _zone_title(name: str | None, loads: Loads) -> str:
    """A zone of bare metal alone lacks VCPU for every other flavor, which is no shortage."""
    title = name or "No zone"
    has_only_nodes = any(zone.name == name and not zone.hosts for zone in loads.zones)
    return f"{title} (only bare metal)" if has_only_nodes else title


def _bare_metal_last(rows: _Rows, node_classes: Set[str]) -> _Rows:
    def is_bare_metal(flavor: str) -> bool:
        return any(not node_classes.isdisjoint(room.limited_by) for room in rows[flavor])

    return {flavor: rows[flavor] for flavor in sorted(rows, key=is_bare_metal)}


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_harmless,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name_on_hosts=wording.name_on_hosts, plain_name=wording.plain_name, prose=_prose
    )
    environment.globals.update(
        bare_metal=bare_metal,
        counted_by_kind=hosts.counted_by_kind,
        first_rows=_FIRST_ROWS,
        hosts_and_nodes=wording.hosts_and_nodes,
        how_many=wording.how_many,
        nearly_full=NEARLY_FULL,
        other_holdings=projects.other_holdings,
        quantity=units.quantity,
        sort_value=_sort_value,
        why_offline=hosts.why_offline,
    )
    return environment


def _harmless(value: object) -> object:
    """Every value passes through here, so that no control character reaches the file."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value


def _prose(text: str) -> Markup:
    """A sentence that may hold names. A right-to-left name must not reorder what follows it."""
    safe = str(escape(printable(text)))
    return Markup(_RIGHT_TO_LEFT_WORDS.sub(r"<bdi>\g<0></bdi>", safe))


def _sort_value(resource_class: str, amount: int) -> int:
    """Memory and disk can share a column, and Placement counts them in different units."""
    return amount * _BYTES_IN_A_UNIT.get(resource_class, 1)
