"""Server groups that are broken, by Nova's own records."""

from collections.abc import Iterable, Iterator

from osc_placement.audit.findings import Finding, Kind, Severity
from osc_placement.model.fleet import Fleet
from osc_placement.model.groups import BrokenGroup
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.model.records import AFFINITY
from osc_placement.model.remedy import ours


def judge_groups(broken: Iterable[BrokenGroup], fleet: Fleet) -> Iterator[Finding]:
    """One finding for each group, on the first of its hosts. Any of them selects it."""
    for found in broken:
        servers = (server for some in found.members.values() for server in some)
        hosts = {host.name: host.uuid for host in map(fleet.host_of, servers) if host}
        name = min(hosts or found.members)
        yield Finding(
            Kind.BROKEN_GROUP,
            Severity.ERROR,
            name,
            hosts.get(name),
            _detail(found),
            ours("rebalance", "--groups"),
            subject=found.group.uuid,
            concerns=frozenset(hosts.values()),
        )


def _detail(found: BrokenGroup) -> Phrase:
    places = [
        Phrase("{names} on {host}", names=some_of(one.label for one in servers), host=host)
        for host, servers in sorted(found.members.items())
    ]
    text = "The anti-affinity group {it.name} allows {it.most_per_host:#server} on a host, but has "
    if found.group.policy == AFFINITY:
        text = "The affinity group {it.name} should be on one host, but has "
    return Phrase(text + "{places:list}", it=found.group, places=places)
