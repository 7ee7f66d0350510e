"""Headroom and projects' usage on a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model import units
from osc_placement.model.naming import Names
from osc_placement.model.units import SIZES
from osc_placement.reports.headroom import FlavorRoom, most_telling
from osc_placement.reports.projects import ProjectUsage

_LEAST_LIMIT, _WIDEST_COUNT = 14, len("~99,999")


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
    by_flavor: dict[str, list[FlavorRoom]] = defaultdict(list)
    for room in rooms:
        by_flavor[room.flavor].append(room)
    groups = list(dict.fromkeys(room.group for room in rooms))
    titles = [group.name or (f"no {by}" if by else "fits") for group in groups]
    room_for_titles = canvas.full_width - max(map(len, by_flavor), default=0) - _LEAST_LIMIT
    for start, end in _runs(
        [max(len(title), _WIDEST_COUNT) + 2 for title in titles], room_for_titles
    ):
        shown = titles[start:end]
        rows: list[Sequence[object]] = [canvas.heading("flavor", *shown, "limit")]
        for flavor, its in by_flavor.items():
            some = its[start:end]
            cells = [
                canvas.text(f"{r.fits:,}" if r.exact else f"~{r.fits:,}", "" if r.fits else "red")
                for r in some
            ]
            limits = most_telling(some).limited_by
            rows.append((flavor, *cells, ", ".join(names.within(units.noun(n)) for n in limits)))
        if start:
            canvas.line()
        canvas.columns(rows, right=range(1, len(shown) + 1), clipped=[len(shown) + 1, 0])
    if not all(room.exact for room in rooms):
        canvas.line(canvas.text("~ is not exact.", "dim"))


def draw_usage(canvas: Canvas, projects: Sequence[ProjectUsage]) -> None:
    if not projects:
        canvas.line("No project uses anything.")
        return
    sizes = [name for name in SIZES if any(name in project.used for project in projects)]
    rows: list[Sequence[object]] = [canvas.heading("project", *map(units.noun, sizes), "other")]
    for project in projects:
        cells = [units.quantity(name, project.used.get(name, 0)) for name in sizes]
        others = sorted(project.used.keys() - set(sizes), key=lambda name: ("_" in name, name))
        rest = ", ".join(units.amount_of(name, project.used[name]) for name in others)
        rows.append((project.name or project.id, *cells, rest))
    canvas.columns(rows, right=range(1, len(sizes) + 1), clipped=[len(sizes) + 1, 0])
