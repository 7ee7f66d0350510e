"""Reads Ironic's nodes."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from osc_placement.api import Forbidden, UnsupportedVersion, Version
from osc_placement.api.replies import WrongShape, checked, field, optional, strings
from osc_placement.services.service import Peer, moment_in

SERVICE_TYPE = "baremetal"

# The filters by project, newest first, each with the microversion that brought it.
_PROJECT_FILTERS = (("project", Version(1, 65)), ("owner", Version(1, 50)))
_NO_ONES_PROJECT = "0" * 32
_STATE_SINCE = "provision_updated_at"
_FIELDS = (
    "uuid",
    "name",
    "resource_class",
    "traits",
    "provision_state",
    "power_state",
    "maintenance",
    "instance_uuid",
)


@dataclass(frozen=True, slots=True)
class Node:
    """One of Ironic's bare-metal nodes."""

    uuid: str
    name: str | None
    resource_class: str | None
    traits: frozenset[str]
    provision_state: str | None
    power_state: str | None
    maintenance: bool
    instance: str | None
    #: When ``provision_state`` last changed. A list cannot give the time of other changes.
    state_since: datetime.datetime | None = None


class Ironic(Peer):
    """A client of Ironic that only reads."""

    version = Version(1, 37)

    def nodes(self) -> Iterator[Node]:
        """Those that the token may see. By default a project's admin sees only its own."""
        query = {"fields": ",".join([*_FIELDS, _STATE_SINCE])}
        return self.pages("/nodes", "nodes", _node, query=query, marker_of=lambda last: last.uuid)

    def shows_all_nodes(self) -> bool:
        """Ironic lets a token ask for another project's nodes only if it may list all."""
        for key, version in _PROJECT_FILTERS:
            query = {key: _NO_ONES_PROJECT, "fields": "uuid", "limit": "1"}
            try:
                self.at(version).get("/nodes", lambda body: field(body, "nodes", list), query=query)
            except Forbidden:
                return False
            except UnsupportedVersion:
                continue
            return True
        # Its nodes have no owners yet, so it hides none.
        return True

    def headers(self) -> Mapping[str, str]:
        return {"Accept": "application/json", "X-OpenStack-Ironic-API-Version": str(self.version)}

    def _next_link(self, body: object, key: str) -> str | None:
        return optional(body, "next", str)

    def _find_root(self) -> str:
        return f"{self.transport.endpoint.removesuffix('/v1')}/v1"


def _node(item: object) -> Node:
    body = checked(item, dict, "a node")
    # A field that is left out must not pass for one that is empty.
    if missing := [name for name in _FIELDS if name not in body]:
        raise WrongShape(f"a node has no {missing[0]!r}, as in a version that is too old")
    return Node(
        uuid=field(body, "uuid", str),
        name=optional(body, "name", str),
        resource_class=optional(body, "resource_class", str),
        traits=frozenset(strings(body, "traits")),
        provision_state=optional(body, "provision_state", str),
        power_state=optional(body, "power_state", str),
        maintenance=field(body, "maintenance", bool),
        instance=optional(body, "instance_uuid", str),
        state_since=moment_in(body, _STATE_SINCE),
    )
