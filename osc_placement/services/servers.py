"""Nova's servers and migrations. Their lists leave out a cell that is down, with no sign of it."""

import contextlib
import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from osc_placement.api import BadRequest, Forbidden, InvalidInput
from osc_placement.api.identifiers import path
from osc_placement.api.replies import checked, field, optional
from osc_placement.services.flavors import Flavor
from osc_placement.services.nova import Nova
from osc_placement.services.service import moment_in

_SERVERS = "/servers/detail"
_EVERY_PROJECT = {"all_tenants": "1"}
_HOST = "OS-EXT-SRV-ATTR:host"
_NODE = "OS-EXT-SRV-ATTR:hypervisor_hostname"
_TASK = "OS-EXT-STS:task_state"
# Both are lists of the harmless, so that a word which Nova adds later counts as motion.
_AT_REST = frozenset(
    {
        "ACTIVE",
        "ERROR",
        "PAUSED",
        "RESCUE",
        "SHELVED",
        "SHELVED_OFFLOADED",
        "SHUTOFF",
        "SOFT_DELETED",
        "SUSPENDED",
    }
)
_ENDED = frozenset({"cancelled", "completed", "confirmed", "done", "error", "failed", "reverted"})


@dataclass(frozen=True, slots=True)
class Server:
    """One of Nova's servers."""

    uuid: str
    status: str
    project_id: str | None = None
    user_id: str | None = None
    #: The service's host and the hypervisor's name. None for a server that is on no host.
    host: str | None = None
    node: str | None = None
    task: str | None = None
    flavor: Flavor | None = None
    has_image: bool = True
    has_volumes: bool = False
    #: Whether this is only the outline that Nova has of a server in a cell that is down.
    unreachable: bool = False

    @property
    def at_rest(self) -> bool:
        return self.task is None and self.status in _AT_REST

    @property
    def offloaded(self) -> bool:
        return self.status == "SHELVED_OFFLOADED"


@dataclass(frozen=True, slots=True)
class Migration:
    """A move of a server: a resize, a migration or an evacuation."""

    #: None for one that is older than Nova's use of Placement for moves.
    uuid: str | None
    server: str
    status: str
    kind: str = "migration"
    changed: datetime.datetime | None = None

    @property
    def active(self) -> bool:
        return self.status not in _ENDED


def list_servers(nova: Nova) -> Iterator[Server]:
    """Those of every project. One may come twice."""
    yield from _pages_of_servers(nova, _EVERY_PROJECT)
    # Soft-deleted servers keep their allocations, but are listed apart. A policy may refuse
    # this list, which only spares looking each of them up.
    query = {**_EVERY_PROJECT, "deleted": "true", "status": "SOFT_DELETED"}
    with contextlib.suppress(BadRequest, Forbidden):
        for server in _pages_of_servers(nova, query):
            if server.status == "SOFT_DELETED":
                yield server


def _pages_of_servers(nova: Nova, query: Mapping[str, str]) -> Iterator[Server]:
    # A server that is booting is in two lists that Nova merges, which leaves its page short.
    return nova.pages(_SERVERS, "servers", _server, query=query, marker_of=lambda last: last.uuid)


def was_deleted(nova: Nova, uuid: str) -> bool:
    """Whether Nova has a record of such a server as deleted. It has none once that is archived."""

    def shows_it(body: object) -> bool:
        found = map(_server, field(body, "servers", list))
        return any(server.uuid == uuid and server.status == "DELETED" for server in found)

    try:
        return nova.get(
            _SERVERS, shows_it, query={**_EVERY_PROJECT, "deleted": "true", "uuid": uuid}
        )
    except Forbidden:
        return False


def find_server(nova: Nova, uuid: str) -> Server | None:
    """None means that it is gone only if ``is_admin``. Fails while the server's cell is down."""
    return nova.find(path("servers", uuid), lambda body: _server(field(body, "server", dict)))


def is_admin(nova: Nova) -> bool:
    """Whether Nova lets the token look up any project's server. Others get 404 for those.

    A policy can open every list to a token that is no admin, but not this one.
    """
    query = {**_EVERY_PROJECT, "status": "DELETED", "limit": "1"}
    try:
        nova.get(_SERVERS, lambda body: field(body, "servers", list), query=query)
    except Forbidden:
        return False
    return True


def list_migrations(nova: Nova, **filters: str) -> Iterator[Migration]:
    """The filters are Nova's, such as ``instance_uuid`` and ``host``. One may come twice."""
    # A move between cells has two records. One is dropped from its page, and the link with it.
    return nova.pages(
        "/os-migrations", "migrations", _migration, query=filters, marker_of=lambda last: last.uuid
    )


def _server(item: object) -> Server:
    body = checked(item, dict, "a server")
    uuid, status = field(body, "id", str), field(body, "status", str)
    if hidden := [key for key in (_HOST, _NODE, _TASK) if key not in body]:
        if status in ("UNKNOWN", "DELETED"):
            return Server(uuid, status, unreachable=status == "UNKNOWN")
        raise InvalidInput(
            f"Nova hides {hidden[0]} of server {uuid}. Use credentials that its policy "
            "os_compute_api:os-extended-server-attributes allows."
        )
    flavor = optional(body, "flavor", dict)
    return Server(
        uuid,
        status,
        project_id=optional(body, "tenant_id", str),
        user_id=optional(body, "user_id", str),
        host=optional(body, _HOST, str),
        node=optional(body, _NODE, str),
        task=optional(body, _TASK, str),
        flavor=Flavor.decode(flavor) if flavor else None,
        has_image=bool(body.get("image")),
        has_volumes=bool(body.get("os-extended-volumes:volumes_attached")),
    )


def _migration(item: object) -> Migration:
    body = checked(item, dict, "a migration")
    # Null is an old record's; no key at all is an old API's, which would hide every move.
    has_none = "uuid" in body and body["uuid"] is None
    return Migration(
        uuid=None if has_none else field(body, "uuid", str),
        server=field(body, "instance_uuid", str),
        status=optional(body, "status", str) or "unknown",
        kind=optional(body, "migration_type", str) or "migration",
        changed=moment_in(body, "updated_at") or moment_in(body, "created_at"),
    )
