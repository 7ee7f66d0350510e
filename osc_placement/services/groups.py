"""Reads Nova's server groups."""

from osc_placement.api import Version
from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, optional, strings
from osc_placement.model.records import ServerGroup
from osc_placement.services.nova import Nova

_WITH_RULES = Version(2, 64)


def list_groups(nova: Nova) -> list[ServerGroup]:
    """Those of every project. This list has no links, and goes by offset."""
    found: dict[str, ServerGroup] = {}
    while True:
        page = nova.at(_WITH_RULES).get(
            "/os-server-groups",
            lambda body: [_group(item) for item in field(body, "server_groups", list)],
            query={"all_projects": "1", "offset": str(len(found))},
        )
        if all(group.uuid in found for group in page):
            return list(found.values())
        found |= {group.uuid: group for group in page}


def read_group(nova: Nova, uuid: str) -> ServerGroup:
    return nova.at(_WITH_RULES).get(path("os-server-groups", uuid), _shown_group)


def find_group(nova: Nova, uuid: str) -> ServerGroup | None:
    """None if it has been deleted."""
    return nova.at(_WITH_RULES).find(path("os-server-groups", uuid), _shown_group)


def _shown_group(body: object) -> ServerGroup:
    return _group(field(body, "server_group", dict))


def _group(body: object) -> ServerGroup:
    most = str((optional(body, "rules", dict) or {}).get("max_server_per_host"))
    return ServerGroup(
        field(body, "id", str),
        field(body, "name", str),
        field(body, "policy", str),
        frozenset(strings(body, "members")),
        int(most) if most.isdecimal() else 1,
    )
