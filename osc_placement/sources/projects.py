"""What each project uses. Placement lists no projects, so they must be found."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set

from osc_placement.api import Consumer
from osc_placement.sources.live import LiveSource
from osc_placement.sources.source import Source

_BATCH = 32


def read_project_usage(
    source: Source, consumers: Mapping[str, Consumer], likely: Iterable[str]
) -> dict[str, Counter[str]]:
    """``consumers`` are all the cloud's. It asks for the ``likely`` projects first.

    While their usage does not add up to the cloud's, it reads consumers to find more projects.
    """
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    sizes = {uuid: _total(found.allocations.values()) for uuid, found in consumers.items()}
    if not isinstance(source, LiveSource):
        for uuid, size in sizes.items():
            usage[consumers[uuid].project_id or ""].update(size)
        return dict(usage)
    missing, unread, projects = _total(sizes.values()), sorted(sizes), set(likely)
    while True:
        found = source.runner.read("Reading usage", projects, source.api.usages.of_project)
        usage |= {project: Counter(amounts) for project, amounts in found.items()}
        missing -= _total(found.values())
        if not (missing and unread):
            return {project: amounts for project, amounts in usage.items() if +amounts}
        # One that holds more than is missing is likely a known project's.
        unread.sort(key=lambda uuid: not sizes[uuid] <= missing)
        batch, unread = unread[:_BATCH], unread[_BATCH:]
        owners = (consumer.project_id for consumer in source.read_consumers(batch).values())
        projects = set(filter(None, owners)) - usage.keys()


def read_usage_on(source: Source, roots: Set[str], excluded: Set[str]) -> dict[str, Counter[str]]:
    """What is held of these trees, and what the consumers on these hosts hold of pools.

    A consumer whose hosts are all ``excluded`` does not count, even on a pool that does.
    The service sums a project's usage only for the whole cloud, so this reads each consumer.
    """
    topology = source.topology
    shares = source.read_shares(uuid for root in sorted(roots) for uuid in topology.trees[root])
    holders = sorted({consumer for its_shares in shares.values() for consumer in its_shares})
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    for consumer in source.read_consumers(holders).values():
        hosts = topology.hosts_of(consumer.allocations).keys()
        if hosts and hosts <= excluded:
            continue
        is_on_a_host = not roots.isdisjoint(hosts)
        for uuid, amounts in consumer.allocations.items():
            if topology.root_of(uuid) in roots or (is_on_a_host and uuid in topology.pools):
                usage[consumer.project_id or ""].update(amounts)
    return dict(usage)


def _total(amounts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for some in amounts:
        total.update(some)
    return total
