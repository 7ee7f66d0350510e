"""What each project uses. Placement lists no projects, so they must be found."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Set

from osc_placement.api import Consumer
from osc_placement.api.models import Amounts
from osc_placement.sources.live import LiveSource
from osc_placement.sources.reader import ONLY_SHARES, read_cloud, read_owners
from osc_placement.sources.source import Source

_BATCH = 32


def read_project_usage(
    source: Source, consumers: Mapping[str, Consumer], named: Collection[str]
) -> Mapping[str, Amounts]:
    """``consumers`` are all the cloud's, and ``named`` are the projects that Keystone lists."""
    if not isinstance(source, LiveSource):
        usage: dict[str, Counter[str]] = defaultdict(Counter)
        for consumer in source.read_consumers(consumers).values():
            usage[consumer.project_id or ""].update(_total(consumer.allocations.values()))
        return dict(usage)
    picture = source.picture
    if not picture.is_project_usage_current:
        sizes = {uuid: _total(found.allocations.values()) for uuid, found in consumers.items()}
        picture.project_usage = _ask_until_it_adds_up(source, sizes, named)
        picture.is_project_usage_current = True
    return picture.project_usage


def _ask_until_it_adds_up(
    source: LiveSource, sizes: Mapping[str, Counter[str]], named: Collection[str]
) -> dict[str, Amounts]:
    """The likeliest projects come first. Then it reads consumers to find more projects."""
    usage: dict[str, Amounts] = {}
    missing = _total(sizes.values())

    def ask(projects: Iterable[str]) -> None:
        unasked = set(projects) - usage.keys()
        found = source.runner.read("Reading usage", unasked, source.api.usages.of_project)
        usage.update(found)
        missing.subtract(_total(found.values()))

    server_list = source.picture.server_list
    servers = server_list.servers if server_list else ()
    ask(source.picture.project_usage)
    ask(server.project_id for server in servers if server.project_id and server.uuid in sizes)
    if +missing:
        ask(named)
    unread = sorted(sizes)
    while +missing and unread:
        # One that holds more than is missing is likely a known project's.
        still_missing = +missing
        unread.sort(key=lambda uuid: not sizes[uuid] <= still_missing)
        batch, unread = unread[:_BATCH], unread[_BATCH:]
        ask(one.project_id for one in source.read_consumers(batch).values() if one.project_id)
    return {project: amounts for project, amounts in usage.items() if any(amounts.values())}


def read_usage_on(source: Source, roots: Set[str], excluded: Set[str]) -> dict[str, Counter[str]]:
    """What is held of these trees, and what the consumers on these hosts hold of pools.

    A consumer whose hosts are all ``excluded`` does not count, even on a pool that does.
    The service sums a project's usage only for the whole cloud, so this reads each consumer.
    """
    topology = source.topology
    providers = {uuid for root in roots for uuid in topology.trees[root]}
    holders = read_owners(source, read_cloud(source, ONLY_SHARES, providers))
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    for consumer in holders.values():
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
