"""Bare-metal nodes, counted whole: a node is in use, free or unavailable."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from osc_placement.model.units import SIZES
from osc_placement.reports.hosts import HostLoad
from osc_placement.reports.wording import plain_name

IN_USE, FREE, UNAVAILABLE = "in use", "free", "unavailable"


class NodeCount(NamedTuple):
    """Some nodes, by what can be done with them."""

    total: int
    in_use: int
    free: int
    #: Empty, but reserved, disabled, down or unknown to Nova.
    unavailable: int


def use_of(node: HostLoad) -> str:
    lines = node.lines.values()
    if any(line.used for line in lines):
        return IN_USE
    if node.host.is_usable and any(line.free for line in lines):
        return FREE
    return UNAVAILABLE


def kind_of(node: HostLoad) -> str:
    """Its resource class, which is what a flavor asks for."""
    return ", ".join(plain_name(name) for name in node.lines if name not in SIZES) or "no class"


def count_nodes(nodes: Iterable[HostLoad]) -> NodeCount:
    uses = [use_of(node) for node in nodes]
    return NodeCount(
        total=len(uses),
        in_use=uses.count(IN_USE),
        free=uses.count(FREE),
        unavailable=uses.count(UNAVAILABLE),
    )


def count_by_kind(nodes: Iterable[HostLoad]) -> dict[str, NodeCount]:
    by_kind = defaultdict(list)
    for node in nodes:
        by_kind[kind_of(node)].append(node)
    return {kind: count_nodes(by_kind[kind]) for kind in sorted(by_kind)}


def node_classes(nodes: Sequence[HostLoad], hosts: Sequence[HostLoad]) -> set[str]:
    """The classes that stand for a whole node. No other host has them."""
    on_nodes = {name for node in nodes for name in node.lines}
    on_hosts = {name for host in hosts for name in host.lines}
    return on_nodes - on_hosts - set(SIZES)
