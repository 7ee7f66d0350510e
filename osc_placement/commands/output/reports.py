"""Headroom and projects' usage on a terminal."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model import units
from osc_placement.model.naming import Names
from osc_placement.reports.headroom import FlavorRoom, by_flavor
from osc_placement.reports.projects import ProjectUsage, sizes_in_use

_GAP = 2
# The columns that are kept for the limits. Most names of classes and filters fit in them.
_LEAST_LIMIT = 30
# One group with a long name can leave fewer.
_NARROWEST_LIMIT = 20


def _runs(widths: Sequence[int], room: int) -> Iterator[tuple[int, int]]:
    """The start and end of each run of columns that fits."""
    start = 0
    for end in range(1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            yield start, end
            start = end


def draw_headroom(
    canvas: Canvas, rooms: Sequence[FlavorRoom], names: Names, by: str | None
) -> None:
    """A flavor on each line. Groups that do not fit side by side go in further tables."""
    flavors = by_flavor(rooms)
    groups = list(dict.fromkeys(room.group for room in rooms))
    titles = [group.name or (f"no {by}" if by else "fits") for group in groups]
    widths = [len(title) + _GAP for title in titles]
    for its_rooms in flavors.values():
        for index, room in enumerate(its_rooms):
            widths[index] = max(widths[index], len(_count(room)) + _GAP)
    flavor_width = max(map(len, ["flavor", *flavors])) + _GAP
    for start, end in _runs(widths, canvas.full_width - flavor_width - _LEAST_LIMIT):
        shown = titles[start:end]
        limit_width = max(
            _NARROWEST_LIMIT, canvas.full_width - flavor_width - sum(widths[start:end])
        )
        rows: list[Sequence[object]] = [canvas.heading("flavor", *shown, "limit")]
        for flavor, its_rooms in flavors.items():
            some = its_rooms[start:end]
            counts = [canvas.text(_count(room), "" if room.fits else "red") for room in some]
            first, *further = _limit_lines(some, shown, names, limit_width)
            rows.append((flavor, *counts, first))
            rows += [("", *[""] * len(counts), line) for line in further]
        if start:
            canvas.line()
        canvas.columns(rows, right=range(1, len(shown) + 1), clipped=[0])
    if not all(room.exact for room in rooms):
        canvas.line(canvas.text("~ is not exact.", "dim"))


def _count(room: FlavorRoom) -> str:
    return f"{room.fits:,}" if room.exact else f"~{room.fits:,}"


def _limit_lines(
    rooms: Sequence[FlavorRoom], titles: Sequence[str], names: Names, width: int
) -> list[str]:
    """The limit that all groups share, or else each limit with the groups that it holds in."""
    titles_by_limit: dict[str, list[str]] = defaultdict(list)
    for room, title in zip(rooms, titles, strict=False):
        limit = ", ".join(names.within(units.noun(name)) for name in room.limited_by)
        titles_by_limit[limit].append(title)
    if len(titles_by_limit) == 1:
        parts = list(titles_by_limit)
    else:
        parts = [f"{', '.join(some)}: {limit}" for limit, some in titles_by_limit.items() if limit]
    if len(one_line := "; ".join(parts)) <= width:
        return [one_line]
    return [
        line
        for part in parts
        for line in textwrap.wrap(part, width, subsequent_indent="  ", break_on_hyphens=False)
    ]


def draw_usage(canvas: Canvas, projects: Sequence[ProjectUsage]) -> None:
    if not projects:
        canvas.line("No project uses anything.")
        return
    sizes = sizes_in_use(projects)
    rows: list[Sequence[object]] = [canvas.heading("project", *map(units.noun, sizes), "other")]
    for project in projects:
        cells = [units.quantity(name, project.used.get(name, 0)) for name in sizes]
        others = sorted(project.used.keys() - set(sizes), key=lambda name: ("_" in name, name))
        rest = ", ".join(units.amount_of(name, project.used[name]) for name in others)
        rows.append((project.name or project.id, *cells, rest))
    canvas.columns(rows, right=range(1, len(sizes) + 1), clipped=[len(sizes) + 1, 0])
