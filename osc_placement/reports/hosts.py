"""Each host's state and how full it is, for the report page."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from osc_placement.model.host import Host
from osc_placement.model.naming import Names
from osc_placement.model.units import SIZES
from osc_placement.reports.sums import Sum, fullest
from osc_placement.reports.wording import hosts_and_nodes


@dataclass(frozen=True, kw_only=True)
class HostLoad:
    """One host or bare-metal node, with its sums by class. Its pools are left out."""

    host: Host
    #: Without the domain that all hosts have.
    name: str
    #: Its full name, and whatever else a reader may know it by.
    other_names: tuple[str, ...]
    lines: Mapping[str, Sum]
    #: Whether it is running and no flavor fits on it.
    is_stranded: bool

    @property
    def fullest(self) -> Sum | None:
        """Of its sizes, if it has any: a device that is in use does not make a host full."""
        sizes = [self.lines[name] for name in SIZES if name in self.lines]
        return fullest(sizes or self.lines.values())

    @property
    def is_over_capacity(self) -> bool:
        return any(line.used > line.capacity for line in self.lines.values())

    @property
    def server_count(self) -> int:
        """By Nova's records if they are known, since an evacuated server leaves its claim."""
        if self.host.fleet.knows_servers:
            return len(self.host.servers)
        return len(self.host.consumers)

    @property
    def states(self) -> list[str]:
        """A few words for each thing that is out of the ordinary."""
        holds = {
            "down": self.host.is_down,
            "disabled": self.host.is_disabled,
            "unknown to Nova": not self.host.is_usable and not self.host.is_offline,
            "over capacity": self.is_over_capacity,
            "no inventory": not self.lines,
        }
        return [state for state in holds if holds[state]]


def host_load(host: Host, lines: Iterable[Sum], names: Names, *, is_stranded: bool) -> HostLoad:
    other_names = [host.name, names.of(host.uuid), host.service or host.name, host.uuid]
    return HostLoad(
        host=host,
        name=names.short(host.uuid),
        other_names=tuple(dict.fromkeys(other_names)),
        lines={line.resource_class: line for line in lines},
        is_stranded=is_stranded,
    )


def counted_by_kind(loads: Iterable[HostLoad]) -> str:
    """Such as "7 hosts and 2 bare-metal nodes"."""
    is_node = [load.host.is_bare_metal for load in loads]
    return hosts_and_nodes(is_node.count(False), is_node.count(True))


def most_stranded(loads: Iterable[HostLoad]) -> list[HostLoad]:
    """The hosts that have room which no flavor can use, the one with most memory first."""
    stranded = [load for load in loads if load.is_stranded and any(_free(load))]
    return sorted(stranded, key=_free, reverse=True)


def offline_hosts(loads: Iterable[HostLoad]) -> list[HostLoad]:
    """Those that are down come first, and then those with most servers."""
    offline = [load for load in loads if load.host.is_offline]
    return sorted(offline, key=lambda load: (not load.host.is_down, -load.server_count, load.name))


def why_offline(hosts: Sequence[Host]) -> str:
    """For hosts that are all offline: "down", "disabled", or "disabled or down" for a mix."""
    if all(host.is_down for host in hosts):
        return "down"
    return "disabled or down" if any(host.is_down for host in hosts) else "disabled"


def _free(load: HostLoad) -> list[int]:
    order = ("MEMORY_MB", "VCPU", "PCPU", "DISK_GB")
    return [load.lines[name].free if name in load.lines else 0 for name in order]
