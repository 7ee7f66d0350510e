"""Capacity and trees, with usage bars."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.commands.output.canvas import Canvas, Styled
from osc_placement.commands.output.naming import Names
from osc_placement.model.phrases import counted, first_few
from osc_placement.questions.capacity import Branch
from osc_placement.sources.source import Source

_MOST_NAMES = 4
_MOST_TRAITS = 12


def _share(canvas: Canvas, used: int, capacity: int) -> Styled:
    if not capacity:
        return canvas.text("-", "dim")
    # Rounding must not make a provider with room look full.
    return canvas.text(f"{100 * used // capacity}%", "red" if used > capacity else "")


def draw_capacity(canvas: Canvas, rows: Sequence[Sequence[Any]]) -> None:
    table: list[Sequence[object]] = [canvas.heading("class", "capacity", "used", "free", "", "")]
    for _, _, resource_class, capacity, used, free, _ in rows:
        bar, share = canvas.bar(used, capacity, 16), _share(canvas, used, capacity)
        table.append((resource_class, capacity, used, free, bar, share))
    heading, *lines = canvas.aligned(table, right=(1, 2, 3, 5))
    if rows[0][1] is None:
        canvas.columns([[line] for line in (heading, *lines)])
        return
    names = [canvas.text(row[0], "bold") for row in rows]
    room = canvas.width - heading.width - 2
    width = max([len("provider"), *(name.width for name in names if name.width <= room)])
    canvas.line(canvas.text("provider".ljust(width + 2), "dim"), heading)
    for index, (name, line) in enumerate(zip(names, lines, strict=True)):
        if index and rows[index][1] == rows[index - 1][1]:
            name = canvas.text("")
        elif name.width > width:
            # A long name gets a line of its own, where it would make every row wrap.
            canvas.line(name)
            name = canvas.text("")
        canvas.line(name, " " * (width + 2 - name.width), line)


def draw_trees(
    canvas: Canvas, trees: Mapping[str, Sequence[Branch]], source: Source, names: Names
) -> None:
    name_of, links = names.of, source.links
    users: dict[str, list[str]] = {pool: [] for pool in source.topology.pools}
    for root in source.topology.hosts:
        for pool in links.get(root, ()):
            users[pool].append(name_of(root))
    for number, (root, branches) in enumerate(trees.items()):
        if number:
            canvas.line()
        pools = [name_of(pool) for pool in links.get(root, ())]
        _draw_tree(canvas, branches, pools, users, names)


def _draw_tree(
    canvas: Canvas,
    branches: Sequence[Branch],
    pools: Sequence[str],
    users: Mapping[str, list[str]],
    names: Names,
) -> None:
    children_left = Counter(branch.provider.parent_uuid for branch in branches)
    stems: list[str] = []
    for branch in branches:
        provider, depth = branch.provider, branch.depth
        del stems[max(0, depth - 1) :]
        fork = ""
        if depth:
            children_left[provider.parent_uuid] -= 1
            more = children_left[provider.parent_uuid] > 0
            fork = "".join(stems) + ("├── " if more else "└── ")
            stems.append("│   " if more else "    ")
        disabled = "  disabled" if DISABLED_TRAIT in branch.summary.traits else ""
        canvas.line(
            canvas.drawing(fork),
            canvas.text(name := names.of(provider.uuid), "bold"),
            canvas.text("" if name == provider.uuid else f"  {provider.uuid}", "dim"),
            canvas.text(disabled, "red"),
        )
        margin = canvas.drawing("".join(stems) + ("│ " if children_left[provider.uuid] else "  "))
        _draw_details(canvas, branch, margin, alone=len(branches) == 1)
        if pools and not depth:
            canvas.paragraph(f"draws on {first_few(pools, _MOST_NAMES)}", margin, "cyan")
        if (hosts := users.get(provider.uuid)) is not None:
            shared = f"shared with {counted(len(hosts), 'host')}"
            canvas.paragraph(
                f"{shared}: {first_few(hosts, _MOST_NAMES)}" if hosts else shared, margin, "cyan"
            )


def _draw_details(canvas: Canvas, branch: Branch, margin: Styled, *, alone: bool) -> None:
    rows = [
        (
            name.ljust(max(0, 26 - margin.width)),
            canvas.bar(usage.used, usage.capacity),
            canvas.join(
                " " * (4 - (share := _share(canvas, usage.used, usage.capacity)).width), share
            ),
            f"{usage.used}/{usage.capacity}",
        )
        for name, usage in sorted(branch.summary.resources.items())
    ]
    for row in canvas.aligned(rows, right=()):
        canvas.line(margin, row)
    if alone and not rows:
        canvas.line(margin, canvas.text("no inventory", "yellow"))
    # A real host has dozens of standard traits; the ones that an operator set come first.
    traits = sorted(branch.summary.traits, key=lambda name: (not name.startswith("CUSTOM_"), name))
    canvas.paragraph(first_few(traits, _MOST_TRAITS), margin, "dim")
