"""The figures of the report page and of the metrics, all from one read of the cloud."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from osc_placement.asking import Warn
from osc_placement.asking.orders import usable_flavors
from osc_placement.asking.reports import project_usage
from osc_placement.asking.scope import Scope
from osc_placement.asking.what_ifs import WhatIfs
from osc_placement.model.context import Context
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, listed
from osc_placement.planning.failover import Failover, failover
from osc_placement.planning.plans import MoveRules
from osc_placement.questions.groupings import HOST, ZONE, group_hosts
from osc_placement.reports import attention, headroom
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.hosts import HostLoad, host_loads
from osc_placement.reports.projects import ProjectUsage
from osc_placement.reports.sums import Sum, Sums
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class PageFigures:
    """All that the report page shows."""

    concerns: Sequence[str]
    totals: Sequence[Sum]
    zones: Sequence[Sum]
    hosts: Sequence[HostLoad]
    host_count: int
    consumer_count: int
    has_nodes: bool
    rooms: Sequence[FlavorRoom]
    projects: Sequence[ProjectUsage]
    failover: Failover
    notes: Sequence[str]
    names: Names


class Overview:
    """Reads the cloud when it is made. Each figure is worked out when it is first used."""

    def __init__(
        self, source: Source, scope: Scope, warn: Warn, *, every_aggregate: bool, with_servers: bool
    ) -> None:
        self._source, self._scope, self._warn = source, scope, warn
        self._whole = scope.supposition.read_whole(
            every_aggregate=every_aggregate, with_servers=with_servers
        )
        #: The part of the supposed cloud that the figures are of.
        self.counted = scope.counted_part(self._whole)

    @cached_property
    def sums(self) -> Sums:
        return Sums(self.counted)

    @cached_property
    def rooms(self) -> list[FlavorRoom]:
        flavors = usable_flavors(self._source.context, self._warn)
        return list(headroom.of_orders(self.counted, map(Order, flavors), ZONE))

    @cached_property
    def failover(self) -> Failover:
        """For each counted host. Its servers may go to hosts that are not selected."""
        rules = MoveRules(barred=self._scope.supposition.excluded)
        return failover(self._whole.fleet, group_hosts(self.counted, HOST), rules)

    @cached_property
    def projects(self) -> list[ProjectUsage]:
        return project_usage(self._source, self._scope, self._whole)

    def unread(self) -> list[str]:
        """A sentence on what Nova did not give, if anything."""
        context = self._source.context
        missing = context.missing(Context.hypervisors, Context.aggregates, Context.flavors)
        if not missing:
            return []
        part = missing[0]
        consequence = "so zones, flavors or hosts' states are missing"
        return [f"Nova's {part} are not known, {consequence}: {context.why_unread(part)}."]

    def page(self) -> PageFigures:
        fleet, names = self.counted.fleet, Names.in_fleet(self._whole.fleet)
        totals, zones = self.sums.by(None), self.sums.by(ZONE)
        per_host = [replace(line, name=names.short(line.uuid or "")) for line in self.sums.by(HOST)]
        return PageFigures(
            concerns=list(attention.concerns(totals, zones, per_host, self.rooms, self.failover)),
            totals=totals,
            zones=zones,
            hosts=host_loads(fleet, self.sums, per_host),
            host_count=len(fleet.hosts),
            consumer_count=self._consumer_count(),
            has_nodes=any(host.is_bare_metal for host in fleet.hosts),
            rooms=self.rooms,
            projects=self.projects,
            failover=self.failover,
            notes=self._notes(),
            names=names,
        )

    def _consumer_count(self) -> int:
        if self._scope.is_everything:
            return len(self._whole.cloud.consumers)
        return len({one.uuid for host in self.counted.fleet.hosts for one in host.consumers})

    def _notes(self) -> list[str]:
        caveats = Caveats.joined([*(room.caveats for room in self.rooms), self.failover.caveats])
        notes = [*self.unread(), *map(str, caveats.unjudged), *map(str, caveats.assumed)]
        if not self._scope.is_everything:
            hosts, every = len(self.counted.hosts), len(self._whole.hosts)
            notes.append(f"The figures are of {hosts:,} of {counted(every, 'host')}.")
        return notes + _of_what_ifs(self._scope.supposition.what_ifs)


def _of_what_ifs(what_ifs: WhatIfs) -> list[str]:
    supposed = [f"{counted(count, 'more host')} like {name}" for name, count in what_ifs.add_like]
    supposed += map(str, what_ifs.suppose)
    notes = [f"This is not the real cloud: it supposes {listed(supposed)}."] if supposed else []
    for name in what_ifs.shared_disk:
        notes.append(f"The hosts of {name} share one disk, which counts once.")
    if not what_ifs.shared_disk:
        notes.append("Each host has the disk that it reports. On Ceph, use --shared-disk.")
    return notes
