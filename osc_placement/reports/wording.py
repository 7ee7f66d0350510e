"""The report page's words for classes, limits and counts. Its reader may be no operator."""

from osc_placement.api.models import DISABLED_TRAIT
from osc_placement.model import units
from osc_placement.model.phrases import counted

_RULES = {
    "ServerGroupAntiAffinityFilter": "anti-affinity",
    "ServerGroupAffinityFilter": "affinity",
    "AggregateMultiTenancyIsolation": "hosts kept for some projects",
    "ComputeFilter": "disabled or down hosts",
    f"!{DISABLED_TRAIT}": "disabled hosts",
}


def plain_name(limit: str) -> str:
    """Of a class, or of another limit on where a server may go."""
    return _RULES.get(limit) or units.noun(limit).removeprefix("CUSTOM_")


def name_on_hosts(resource_class: str) -> str:
    """For a sum that leaves out the pools."""
    return "host disk" if resource_class == "DISK_GB" else plain_name(resource_class)


def how_many(count: int, one: str, many: str = "") -> str:
    """Like ``counted``, with commas in a large number."""
    _, noun = counted(count, one, many).split(" ", 1)
    return f"{count:,} {noun}"


def hosts_and_nodes(hosts: int, nodes: int) -> str:
    """The page never counts a bare-metal node as a host, so that its counts agree."""
    if not nodes:
        return how_many(hosts, "host")
    of_nodes = how_many(nodes, "bare-metal node")
    return f"{how_many(hosts, 'host')} and {of_nodes}" if hosts else of_nodes
