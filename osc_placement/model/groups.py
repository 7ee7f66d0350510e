"""Server groups whose members are not where their policy wants them.

Nova checks a policy only when it schedules a member. A forced move, or two builds that race, can
break it, and then it stays broken.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from osc_placement.model.records import AFFINITY, ANTI_AFFINITY, Server, ServerGroup


class BrokenGroup(NamedTuple):
    """A group, and the members that break it, by the host of their service."""

    group: ServerGroup
    members: Mapping[str, Sequence[Server]]


def broken_groups(
    groups: Iterable[ServerGroup], servers: Mapping[str, Server]
) -> Iterator[BrokenGroup]:
    """By Nova's records, as its own filters go. A soft policy is a wish, and never breaks."""
    for group in groups:
        by_host = defaultdict(list)
        for uuid in sorted(group.members):
            server = servers.get(uuid)
            if server and server.host and server.needs_a_host:
                by_host[server.host].append(server)
        if group.policy == AFFINITY and len(by_host) > 1:
            yield BrokenGroup(group, dict(by_host))
        crowded = {host: some for host, some in by_host.items() if len(some) > group.most_per_host}
        if group.policy == ANTI_AFFINITY and crowded:
            yield BrokenGroup(group, crowded)
