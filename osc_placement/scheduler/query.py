"""Spells a request as Nova does."""

import dataclasses
import urllib.parse

from osc_placement.api import Request
from osc_placement.api.request import UNNUMBERED
from osc_placement.scheduler.scheduling import Scheduling


def query_string(request: Request, nova: Scheduling | None) -> str:
    """Nova sorts every part. It sends group_policy for several named groups, or if it is stated."""
    clashes = {UNNUMBERED: nova.clashes if nova else ()}
    states_policy = nova is not None and "group_policy" in nova.order.specs
    groups = {
        name: dataclasses.replace(
            group,
            resources=dict(sorted(group.resources.items(), key=lambda pair: f"{pair[0]}:")),
            required=tuple(sorted([*group.required, *clashes.get(name, ())])),
            forbidden=tuple(sorted(group.forbidden)),
            member_of=tuple(tuple(sorted(some)) for some in group.member_of),
            not_member_of=tuple(sorted(group.not_member_of)),
        )
        for name, group in request.groups.items()
    }
    ordered = dataclasses.replace(
        request,
        groups=groups,
        root_required=tuple(sorted(request.root_required)),
        root_forbidden=tuple(sorted(request.root_forbidden)),
        same_subtree=tuple(tuple(sorted(some)) for some in request.same_subtree),
    )
    pairs = [pair for pair in ordered.query() if pair[0] != "group_policy"]
    if states_policy or len(groups.keys() - {UNNUMBERED}) > 1:
        pairs.append(("group_policy", request.group_policy))
    return urllib.parse.urlencode(sorted(pairs))
