"""The figures of the report page and of the metrics, all from one read of the cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from osc_placement.asking import Warn
from osc_placement.asking.orders import usable_flavors
from osc_placement.asking.reports import project_usage
from osc_placement.asking.scope import Scope
from osc_placement.asking.what_ifs import WhatIfs
from osc_placement.model.context import Context
from osc_placement.model.phrases import counted, listed
from osc_placement.planning.failover import Failover, failover
from osc_placement.planning.plans import MoveRules
from osc_placement.questions.groupings import HOST, ZONE, group_hosts
from osc_placement.reports import attention, headroom
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.loads import Loads
from osc_placement.reports.projects import ProjectUsage
from osc_placement.reports.sums import Sums
from osc_placement.reports.wording import hosts_and_nodes
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class PageFigures:
    """All that the report page shows."""

    #: What a reader must know first: that the figures are of a selection, or of a what-if.
    provisos: Sequence[str]
    concerns: Sequence[str]
    loads: Loads
    consumer_count: int
    #: Whether stranded room was judged by the flavors, and not only by CPU and memory.
    is_stranded_by_flavors: bool
    #: For a server that asks for no zone.
    rooms_anywhere: Sequence[FlavorRoom]
    rooms_by_zone: Sequence[FlavorRoom]
    projects: Sequence[ProjectUsage]
    failover: Failover
    unjudged: Sequence[str]
    #: What was assumed.
    notes: Sequence[str]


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
        return list(headroom.of_orders(self.counted, self._orders, ZONE))

    @cached_property
    def _orders(self) -> list[Order]:
        return [Order(flavor) for flavor in usable_flavors(self._source.context, self._warn)]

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
        loads = Loads(self.counted, self.sums, self._whole.fleet)
        anywhere = self._rooms_anywhere()
        rooms = [*anywhere, *self.rooms]
        concerns = attention.concerns(
            loads, rooms, self.failover, is_selection=not self._scope.is_everything
        )
        caveats = Caveats.joined([*(room.caveats for room in rooms), self.failover.caveats])
        return PageFigures(
            provisos=self._provisos(loads),
            concerns=[*concerns, *self.unread()],
            loads=loads,
            consumer_count=self._consumer_count(),
            is_stranded_by_flavors=self.sums.knows_flavors,
            rooms_anywhere=anywhere,
            rooms_by_zone=self.rooms,
            projects=self.projects,
            failover=self.failover,
            unjudged=list(map(str, caveats.unjudged)),
            notes=[*map(str, caveats.assumed), *_of_disks(self._scope.supposition.what_ifs)],
        )

    def _rooms_anywhere(self) -> list[FlavorRoom]:
        """These can be more than the zones' together, where a pool is in no zone."""
        if not self.counted.hosts:
            return []
        return list(headroom.of_orders(self.counted, self._orders, None))

    def _consumer_count(self) -> int:
        if self._scope.is_everything:
            return len(self._whole.cloud.consumers)
        return len({one.uuid for host in self.counted.fleet.hosts for one in host.consumers})

    def _provisos(self, loads: Loads) -> list[str]:
        provisos = []
        if not self._scope.is_everything:
            nodes = sum(host.is_bare_metal for host in self._whole.fleet.hosts)
            every = hosts_and_nodes(len(self._whole.hosts) - nodes, nodes)
            some = hosts_and_nodes(len(loads.hosts), len(loads.nodes))
            provisos.append(f"The figures are of only {some}, out of {every}.")
        what_ifs = self._scope.supposition.what_ifs
        supposed = [f"{counted(n, 'more host')} like {name}" for name, n in what_ifs.add_like]
        supposed += map(str, what_ifs.suppose)
        if supposed:
            provisos.append(f"This is not the real cloud: it supposes {listed(supposed)}.")
        return provisos


def _of_disks(what_ifs: WhatIfs) -> list[str]:
    shared = what_ifs.shared_disk
    if not shared:
        return ["Each host has the disk that it reports. On Ceph, use --shared-disk."]
    return [f"The hosts of {name} share one disk, which counts once." for name in shared]
