"""Groups the hosts for a report or a failover: each by itself, by zone or by aggregate."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from osc_placement.model.cloud import members_by_aggregate
from osc_placement.sources.memory import MemorySource

HOST, ZONE, AGGREGATE = "host", "zone", "aggregate"


class HostGroup(NamedTuple):
    """One host, zone or aggregate, or the whole cloud."""

    #: An aggregate that Nova does not know has its UUID as its name.
    name: str | None
    #: A zone has a UUID only if it is one aggregate.
    uuid: str | None
    roots: frozenset[str]


def group_hosts(
    source: MemorySource, by: str | None, *, with_segments: bool = False
) -> list[HostGroup]:
    """In the order of their names. Without ``by``, all hosts are one group."""
    topology = source.topology
    hosts = topology.hosts if with_segments else source.hosts
    if by is None:
        return [HostGroup(None, None, frozenset(hosts))]
    if by == HOST:
        groups = [HostGroup(topology.name_of(root), root, frozenset([root])) for root in hosts]
    else:
        groups = _zones(source, hosts) if by == ZONE else _aggregates(source, set(hosts))
    return sorted(groups, key=lambda group: (group.name is None, group.name or ""))


def _zones(source: MemorySource, hosts: Sequence[str]) -> list[HostGroup]:
    """A host that Nova does not know is in the group that has no name."""
    context, roots = source.context, defaultdict(set)
    for root in hosts:
        roots[source.fleet.host(root).zone].add(root)
    uuids = defaultdict(list)
    for aggregate in (context.aggregates or {}).values():
        uuids[aggregate.zone].append(aggregate.uuid)
    groups = []
    for zone, members in roots.items():
        is_one_aggregate = zone is not None and len(uuids[zone]) == 1
        uuid = uuids[zone][0] if is_one_aggregate else None
        groups.append(HostGroup(zone, uuid, frozenset(members)))
    return groups


def _aggregates(source: MemorySource, hosts: set[str]) -> list[HostGroup]:
    """A host counts if Placement has any of its providers there, or Nova has the host."""
    topology, context = source.topology, source.context
    known = context.aggregates or {}
    roots: dict[str, set[str]] = defaultdict(set)
    for uuid, members in members_by_aggregate(source.cloud.states).items():
        roots[uuid].update(map(topology.root_of, members))
    for root in hosts:
        for aggregate in source.fleet.host(root).aggregates:
            roots[aggregate.uuid].add(root)
    return [
        HostGroup(known[uuid].name if uuid in known else uuid, uuid, frozenset(some & hosts))
        for uuid, some in roots.items()
        if some & hosts and uuid not in source.cloud.stand_ins
    ]
