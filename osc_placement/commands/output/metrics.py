"""The cloud's figures in Prometheus's text format."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from osc_placement.audit.findings import Finding
from osc_placement.model.fleet import Fleet
from osc_placement.planning.failover import Failover
from osc_placement.questions.groupings import AGGREGATE, group_hosts
from osc_placement.reports.headroom import FlavorRoom
from osc_placement.reports.projects import ProjectUsage
from osc_placement.reports.sums import Sums
from osc_placement.sources.memory import MemorySource

#: A sample's label values, and then its value.
_Sample = tuple[Sequence[str | None], float]

_LABELS_BY_GAUGE: Mapping[str, Sequence[str]] = {
    "capacity": ("host", "provider", "zone", "resource_class"),
    "used": ("host", "provider", "zone", "resource_class"),
    "host_offline": ("host",),
    "host_aggregate_info": ("host", "aggregate", "aggregate_uuid"),
    "flavor_fits": ("flavor", "zone"),
    "flavor_fits_exact": ("flavor", "zone"),
    "servers": ("host", "status"),
    "project_used": ("project_id", "project", "resource_class"),
    "failover_survives": ("host",),
    "failover_stuck": ("host",),
    "audit_findings": ("kind", "severity"),
    "audit_complete": (),
    "metrics_timestamp_seconds": (),
}
#: The names that a user's label cannot have, whichever gauges a run writes.
OWN_LABELS = frozenset(name for names in _LABELS_BY_GAUGE.values() for name in names)


class Metrics:
    """Gathers gauges, with ``labels`` on every series. A label that has no value is empty."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        self._labels = labels
        self._registry = CollectorRegistry()

    def text(self) -> str:
        return generate_latest(self._registry).decode()

    def add_capacity(self, source: MemorySource, sums: Sums) -> None:
        topology, fleet = source.topology, source.fleet
        zones: dict[str, set[str | None]] = {pool: set() for pool in topology.pools}
        for root in source.hosts:
            for pool in zones.keys() & source.reach(root):
                zones[pool].add(fleet.host(root).zone)
        rows = []
        for uuid, lines in sums.lines.items():
            root = uuid if uuid in zones else topology.root_of(uuid)
            # A pool that several zones share is in none, so that no sum counts it twice.
            zone, *others = zones.get(uuid) or [fleet.host(root).zone]
            place = topology.name_of(root), topology.name_of(uuid), None if others else zone
            rows += [((*place, line.resource_class), line) for line in lines]
        text = "What a provider can give, in Placement's units."
        self._add("capacity", text, ((key, line.capacity) for key, line in rows))
        text = "What is claimed of a provider, in Placement's units."
        self._add("used", text, ((key, line.used) for key, line in rows))
        hosts = (([topology.name_of(root)], root in sums.offline) for root in source.hosts)
        self._add("host_offline", "1 if the host is disabled or down.", hosts)
        members = (
            ((topology.name_of(root), group.name, group.uuid), 1)
            for group in group_hosts(source, AGGREGATE)
            for root in sorted(group.roots)
        )
        self._add("host_aggregate_info", "1 for each aggregate of a host.", members)

    def add_headroom(self, rooms: Sequence[FlavorRoom]) -> None:
        samples = (((room.flavor, room.group.name), room.fits) for room in rooms)
        text = "How many more of a flavor fit in a zone, if nothing else is added."
        self._add("flavor_fits", text, samples)
        exact = (((room.flavor, room.group.name), room.exact) for room in rooms)
        text = "0 if that number is not exact, as where a NUMA layout could not be judged."
        self._add("flavor_fits_exact", text, exact)

    def add_servers(self, fleet: Fleet, *, with_hostless: bool) -> None:
        """The fleet must know its servers."""
        counts: dict[tuple[str | None, str], int] = Counter()
        placed = set()
        for host in fleet.hosts:
            if host.hypervisor:
                # An empty host says so, since no series means that nothing is known.
                counts[host.name, "ACTIVE"] = 0
            for server in host.servers:
                counts[host.name, server.status] += 1
                placed.add(server.uuid)
        if with_hostless:
            for server in (fleet.context.servers or {}).values():
                if not (server.uuid in placed or server.deleted):
                    counts[None, server.status] += 1
        text = "Nova's servers. The host is empty for those that are on none."
        self._add("servers", text, counts.items())

    def add_projects(self, projects: Iterable[ProjectUsage]) -> None:
        samples = (
            ((project.id, project.name, resource_class), used)
            for project in projects
            for resource_class, used in sorted(project.used.items())
        )
        self._add("project_used", "What a project holds, in Placement's units.", samples)

    def add_failover(self, found: Failover) -> None:
        hosts = [([verdict.domain.name], verdict) for verdict in found.verdicts]
        survives = ((key, math.nan if v.survives is None else v.survives) for key, v in hosts)
        text = "1 if the host's servers would fit on the rest, 0 if not, NaN if that is unknown."
        self._add("failover_survives", text, survives)
        text = "The servers that would have no host if this one failed."
        self._add("failover_stuck", text, ((key, v.stuck) for key, v in hosts))

    def add_audit(self, findings: Iterable[Finding], *, is_whole: bool) -> None:
        counts = Counter((found.kind.value, found.severity.value) for found in findings)
        text = "The audit's findings. A kind that has none is left out."
        self._add("audit_findings", text, counts.items())
        self._add("audit_complete", "0 if a source of the audit failed.", [((), is_whole)])

    def add_time(self, seconds: float) -> None:
        text = "When the figures were read, in seconds since 1970."
        self._add("metrics_timestamp_seconds", text, [((), seconds)])

    def _add(self, name: str, text: str, samples: Iterable[_Sample]) -> None:
        labels = [*_LABELS_BY_GAUGE[name], *self._labels]
        gauge = Gauge(f"placement_{name}", text, labels, registry=self._registry)
        for own, value in samples:
            values = [*(part or "" for part in own), *self._labels.values()]
            (gauge.labels(*values) if labels else gauge).set(value)
