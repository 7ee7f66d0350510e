"""What each project uses. Placement lists no projects, so they must be found."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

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


def _total(amounts: Iterable[Mapping[str, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for some in amounts:
        total.update(some)
    return total
