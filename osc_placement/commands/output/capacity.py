"""Capacity on a terminal: one line a host, or one line a class."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from osc_placement.commands.output.canvas import Canvas, Styled
from osc_placement.model import units
from osc_placement.model.naming import Names
from osc_placement.model.ownership import is_node
from osc_placement.model.topology import Topology

_COLUMNS = {"VCPU": "CPU", "PCPU": "CPU", "MEMORY_MB": "memory", "DISK_GB": "disk"}
_MOST_OTHER_CLASSES = 3


class Line(NamedTuple):
    """A row of the command."""

    name: str | None
    uuid: str | None
    resource_class: str
    capacity: int
    used: int
    free: int
    percent: float | None = None
    offline: int | None = None
    stranded: int | None = None

    @property
    def fullness(self) -> float:
        return self.used / self.capacity if self.capacity else float(self.used > 0)


def _added(lines: Iterable[Line], key: Mapping[str, str]) -> dict[str, Line]:
    """By class, or by what ``key`` calls it."""
    sums: dict[str, Line] = {}
    for line in lines:
        name = key.get(line.resource_class, line.resource_class)
        if old := sums.get(name):
            line = line._replace(
                capacity=old.capacity + line.capacity,
                used=old.used + line.used,
                free=old.free + line.free,
            )
        sums[name] = line
    return sums


def draw_groups(canvas: Canvas, lines: Sequence[Line], kind: str) -> None:
    """Each group's classes under its name. Without a ``kind`` there is one group, and no name."""
    groups = {group: place for place, group in enumerate(dict.fromkeys(s[:2] for s in lines))}
    lines = sorted(lines, key=lambda s: (groups[s[:2]], units.reading_order(s.resource_class)))
    indent = "  " if kind else ""
    heading, *drawn = _class_lines(canvas, lines, "", len(indent))
    canvas.line(indent, heading)
    for index, (line, text) in enumerate(zip(lines, drawn, strict=True)):
        if kind and (not index or line[:2] != lines[index - 1][:2]):
            canvas.line(canvas.text(line.name or f"no {kind}", "bold"))
        canvas.line(indent, text)


def draw_rows(canvas: Canvas, lines: Sequence[Line], kind: str = "") -> None:
    """In the order given. With a ``kind``, each line begins with its name."""
    for text in _class_lines(canvas, lines, kind):
        canvas.line(text)


def _class_lines(canvas: Canvas, lines: Sequence[Line], kind: str, margin: int = 0) -> list[Styled]:
    apart = [] if lines[0].offline is None else ["offline", "stranded"]
    rows: list[Sequence[object]] = [
        canvas.heading(kind, "class", "capacity", "used", "free", *apart, "", "")
    ]
    for line in lines:
        amounts: list[int | None] = [line.capacity, line.used, line.free]
        if apart:
            amounts += [line.offline, line.stranded]
        rows.append(
            (
                canvas.text(line.name or f"no {kind}", "bold") if kind else "",
                units.noun(line.resource_class),
                *(units.quantity(line.resource_class, amount or 0) for amount in amounts),
                canvas.share(line.used, line.capacity),
                canvas.bar(line.used, line.capacity, 12),
            )
        )
    bar = len(rows[0]) - 1
    return canvas.fitted(rows, range(2, bar), spare=[bar, 3], clipped=[1, 0], margin=margin)


def draw_hosts(canvas: Canvas, lines: Sequence[Line], topology: Topology, names: Names) -> None:
    """The fullest first. Pools follow, and then bare metal, summed by class."""
    selected = {line.uuid for line in lines}
    by_host: dict[str, list[Line]] = defaultdict(list)
    metal: list[Line] = []
    for line in lines:
        uuid = line.uuid or ""
        root = uuid if uuid in topology.pools else topology.root_of(uuid)
        is_metal = is_node(topology[root]) and len(selected) > 1
        (metal if is_metal else by_host[root]).append(line)
    hosts = {root: _added(some, _COLUMNS) for root, some in by_host.items()}
    if hosts:
        _draw_host_lines(canvas, hosts, topology, names)
    if metal:
        if hosts:
            canvas.line()
        canvas.line(canvas.text("bare metal", "bold"))
        classes = _added(metal, {}).values()
        summed = [line._replace(offline=None) for line in classes]
        draw_rows(canvas, sorted(summed, key=lambda line: (-line.fullness, line.resource_class)))


def _draw_host_lines(
    canvas: Canvas, hosts: Mapping[str, Mapping[str, Line]], topology: Topology, names: Names
) -> None:
    present = dict.fromkeys(name for lines in hosts.values() for name in lines)
    columns = [name for name in dict.fromkeys(_COLUMNS.values()) if name in present]
    columns = columns or list(present)[:_MOST_OTHER_CLASSES]

    def fullest(root: str) -> Line:
        main = [line for name, line in hosts[root].items() if name in columns]
        return max(main or hosts[root].values(), key=lambda line: line.fullness)

    titles = [title for name in columns for title in (units.noun(name), "free")]
    rows: list[Sequence[object]] = [canvas.heading("host", "", *titles, "")]
    for root in sorted(
        hosts, key=lambda r: (r in topology.pools, -fullest(r).fullness, names.of(r))
    ):
        lines, top = hosts[root], fullest(root)
        cells = [cell for name in columns for cell in _cells(canvas, lines.get(name))]
        bar = canvas.bar(top.used, top.capacity, 16 if canvas.full_width >= 110 else 5)
        rows.append((canvas.text(names.short(root), "bold"), bar, *cells, _notes(lines, columns)))
    last = len(rows[0]) - 1
    spare = [1, *range(last - 1, 2, -2)]
    for text in canvas.fitted(rows, range(2, last), spare=spare, clipped=[last, 0]):
        canvas.line(text)


def _cells(canvas: Canvas, line: Line | None) -> tuple[Styled | str, str]:
    if line is None:
        return "", ""
    return canvas.share(line.used, line.capacity), units.quantity(line.resource_class, line.free)


def _notes(lines: Mapping[str, Line], columns: Sequence[str]) -> str:
    states = [
        key for key in ("offline", "stranded") if any(getattr(s, key) for s in lines.values())
    ]
    others = [line for name, line in lines.items() if name not in columns]
    rates = [line.fullness for line in others if line.resource_class.startswith("NET_BW_")]
    devices = [
        f"{line.resource_class.removeprefix('CUSTOM_')} {line.used}/{line.capacity}"
        for line in others
        if not line.resource_class.startswith("NET_BW_")
    ]
    return ", ".join([*states, *devices, *([f"net {int(100 * max(rates))}%"] if rates else [])])
