"""How full each host is, in one number, for a report's heat map and its table of hosts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.units import SIZES
from osc_placement.reports.sums import Sum, Sums

OFFLINE, STRANDED = "offline", "stranded"


class HostLoad(NamedTuple):
    """One host, with its sums by class."""

    name: str
    zone: str | None
    #: Offline, stranded, or empty for a host that takes servers.
    state: str
    #: Of its fullest size, since a device that is in use does not make a host full.
    percent: int
    fullest: str
    lines: Mapping[str, Sum]


def host_loads(fleet: Fleet, sums: Sums, per_host: Iterable[Sum]) -> list[HostLoad]:
    """The fullest first. Pools, segments and bare metal are left out."""
    by_root: dict[str | None, dict[str, Sum]] = defaultdict(dict)
    for line in per_host:
        by_root[line.uuid][line.resource_class] = line
    hosts = [host for host in fleet.hosts if host.uuid in by_root and not host.is_bare_metal]
    loads = [_load(host, by_root[host.uuid], sums) for host in hosts]
    return sorted(loads, key=lambda load: (-load.percent, load.name))


def most_stranded(loads: Sequence[HostLoad]) -> list[HostLoad]:
    """The hosts that have room which no flavor can use, the one with most memory first."""
    stranded = [load for load in loads if load.state == STRANDED and any(_free(load))]
    return sorted(stranded, key=_free, reverse=True)


def _load(host: Host, lines: Mapping[str, Sum], sums: Sums) -> HostLoad:
    sizes = [lines[name] for name in SIZES if name in lines] or list(lines.values())
    fullest = max(sizes, key=lambda line: line.percent or 0)
    state = ""
    if host.is_offline:
        state = OFFLINE
    elif host.uuid in sums.stranded:
        state = STRANDED
    return HostLoad(
        name=fullest.name or "",
        zone=host.zone,
        state=state,
        percent=100 * fullest.used // fullest.capacity if fullest.capacity else 100,
        fullest=fullest.resource_class,
        lines=lines,
    )


def _free(load: HostLoad) -> list[int]:
    order = ("MEMORY_MB", "VCPU", "PCPU", "DISK_GB")
    return [load.lines[name].free if name in load.lines else 0 for name in order]
