"""Finds the hosts that a user means: by a selection, or by patterns for their names."""

from collections.abc import Sequence

from osc_placement.api import InvalidInput
from osc_placement.model.phrases import refusal
from osc_placement.sources.selection import Selection, matching
from osc_placement.sources.source import Source


def selected_roots(source: Source, selection: Selection) -> list[str]:
    """By name. A child stands for its tree. Pools and segments are among them."""
    root_of = source.topology.root_of
    return list(dict.fromkeys(root_of(provider.uuid) for provider in source.select(selection)))


def selected_hosts(source: Source, selection: Selection) -> list[str]:
    """Those of the selected roots that servers could run on. There must be one."""
    roots, hosts = selected_roots(source, selection), set(source.hosts)
    if not (found := [root for root in roots if root in hosts]):
        raise InvalidInput("No host matches the selection." if hosts else "There is no host.")
    return found


def hosts_matching(source: Source, option: str, patterns: Sequence[str]) -> frozenset[str]:
    """A pattern that matches no host is refused, since it is likely a slip."""
    if not patterns:
        return frozenset()
    topology, found = source.topology, set[str]()
    roots = set(topology.hosts)
    for pattern in patterns:
        named = topology.by_name.get(pattern)
        # A wave's command has a name for each of hundreds of hosts, and a name may have a "[".
        if named and named.uuid in roots:
            found.add(named.uuid)
            continue
        hosts = [topology[root] for root in topology.hosts]
        if not (matches := matching(hosts, [pattern]) or topology.with_short_name(pattern)):
            raise refusal(option, pattern, "no host's name matches it")
        found.update(host.uuid for host in matches)
    return frozenset(found)
