"""Provider trees, with usage bars."""

from collections import Counter
from collections.abc import Mapping, Sequence

from osc_placement.api import Usage
from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.commands.output.canvas import Canvas, Styled
from osc_placement.commands.output.layouts import draw_layout
from osc_placement.model import ownership, units
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, first_few
from osc_placement.questions.capacity import Branch
from osc_placement.sources.source import Source

_MOST_NAMES = 4
_MOST_TRAITS = 12
# Up to so many of the traits that every host has are shown by name.
_FEW_TRAITS = 3


def draw_trees(
    canvas: Canvas,
    trees: Mapping[str, Sequence[Branch]],
    source: Source,
    names: Names,
    *,
    with_layouts: bool = False,
) -> None:
    links = source.links
    users: dict[str, list[str]] = {pool: [] for pool in source.topology.pools}
    for root in source.topology.hosts:
        for pool in links.get(root, ()):
            users[pool].append(names.short(root))
    # Bare metal goes last, or hundreds of nodes would fill the first screens.
    roots = sorted(trees, key=lambda root: ownership.is_node(source.topology[root]))
    for number, root in enumerate(roots):
        if number:
            canvas.line()
        _draw_tree(
            canvas, trees[root], [names.of(pool) for pool in links.get(root, ())], users, names
        )
        is_host = root not in source.topology.pools and not ownership.is_node(source.topology[root])
        if with_layouts and is_host:
            draw_layout(canvas, (source.context.layouts or {}).get(root))


def _draw_tree(
    canvas: Canvas,
    branches: Sequence[Branch],
    pools: Sequence[str],
    users: Mapping[str, list[str]],
    names: Names,
) -> None:
    children_left = Counter(branch.provider.parent_uuid for branch in branches)
    full_names = {branch.provider.uuid: branch.provider.name for branch in branches}
    stems: list[str] = []
    for branch in branches:
        provider, depth, summary = branch.provider, branch.depth, branch.summary
        del stems[max(0, depth - 1) :]
        fork, name = "", names.short(provider.uuid)
        if depth:
            children_left[provider.parent_uuid] -= 1
            more = children_left[provider.parent_uuid] > 0
            fork = "".join(stems) + ("├── " if more else "└── ")
            stems.append("│   " if more else "    ")
            name = _own_part(provider.name, full_names.get(provider.parent_uuid or "", ""), name)
        head = canvas.join(canvas.drawing(fork), canvas.text(name, "bold"))
        margin = canvas.drawing("".join(stems) + ("│ " if children_left[provider.uuid] else "  "))
        uuid = canvas.text("" if name == provider.uuid else provider.uuid, "dim")
        if (
            depth
            and len(summary.resources) == 1
            and not (summary.traits or children_left[provider.uuid])
        ):
            # A host may have dozens of such devices.
            ((resource_class, usage),) = summary.resources.items()
            cells = canvas.aligned([_usage(canvas, resource_class, usage, 8)], right=())
            is_roomy = head.width + cells[0].width + uuid.width + 4 <= canvas.full_width
            canvas.flow(head, cells[0], uuid if is_roomy else "", margin=margin)
        else:
            state = canvas.text("disabled" if DISABLED_TRAIT in summary.traits else "", "red")
            canvas.flow(head, uuid, state, margin=margin)
            _draw_details(canvas, branch, margin, alone=len(branches) == 1)
        if pools and not depth:
            canvas.paragraph(f"draws on {first_few(pools, _MOST_NAMES)}", margin, "cyan")
        if (hosts := users.get(provider.uuid)) is not None:
            shared = f"shared with {counted(len(hosts), 'host')}"
            canvas.paragraph(
                f"{shared}: {first_few(hosts, _MOST_NAMES)}" if hosts else shared, margin, "cyan"
            )


def _own_part(name: str, parent: str, otherwise: str) -> str:
    """Nova and Neutron begin a child's name with its parent's. The separator stays, as a sign."""
    rest = name.removeprefix(parent)
    return rest if rest != name and rest[:1] in ("_", ":", "-") else otherwise


def _usage(canvas: Canvas, name: str, usage: Usage, length: int) -> list[object]:
    used, capacity = (units.quantity(name, amount) for amount in (usage.used, usage.capacity))
    share = canvas.share(usage.used, usage.capacity)
    padded = canvas.join(" " * (4 - share.width), share)
    return [
        units.noun(name),
        canvas.bar(usage.used, usage.capacity, length),
        padded,
        f"{used} of {capacity}" if usage.capacity else f"{used} used, all reserved",
    ]


def _draw_details(canvas: Canvas, branch: Branch, margin: Styled, *, alone: bool) -> None:
    resources = branch.summary.resources.items()
    rows = [
        _usage(canvas, *pair, 20)
        for pair in sorted(resources, key=lambda pair: units.reading_order(pair[0]))
    ]
    for row in rows:
        row[0] = str(row[0]).ljust(max(0, 18 - margin.width))
    if rows:
        for text in canvas.fitted(rows, (), spare=[1], margin=margin.width):
            canvas.line(margin, text)
    elif alone:
        canvas.line(margin, canvas.text("no inventory", "yellow"))
    traits = sorted(branch.summary.traits, key=lambda name: (not name.startswith("CUSTOM_"), name))
    usual = [t for t in traits if ownership.is_set_by_nova(t) or ownership.is_cpu_feature(t)]
    shown = [trait for trait in traits if trait not in usual or len(usual) <= _FEW_TRAITS]
    parts = [first_few(shown, _MOST_TRAITS)] if shown else []
    if len(usual) > _FEW_TRAITS:
        parts.append(f"{len(usual)} traits of Nova's")
    canvas.paragraph(", ".join(parts), margin, "dim")
