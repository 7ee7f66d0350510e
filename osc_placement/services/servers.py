"""Nova's servers and migrations. Their lists leave out a cell that is down, with no sign of it."""

import contextlib
import datetime
import re
from collections.abc import Iterator, Mapping

from osc_placement.api import BadRequest, Forbidden, InvalidInput, Version
from osc_placement.api.identifiers import path
from osc_placement.api.replies import checked, field, optional
from osc_placement.model.image_properties import scheduling_properties
from osc_placement.model.records import Migration, Server
from osc_placement.services.flavors import decode_flavor
from osc_placement.services.nova import Nova
from osc_placement.services.service import moment_in

WITH_SHARES = Version(2, 97)

_SERVERS = "/servers/detail"
_EVERY_PROJECT = {"all_tenants": "1"}
_HOST = "OS-EXT-SRV-ATTR:host"
_NODE = "OS-EXT-SRV-ATTR:hypervisor_hostname"
_TASK = "OS-EXT-STS:task_state"
_RESERVATION = "OS-EXT-SRV-ATTR:reservation_id"
_ROOT_DEVICE = "OS-EXT-SRV-ATTR:root_device_name"
_PINNED_ZONE = "pinned_availability_zone"
_NO_HOST = "No valid host was found"
_MOST_SUGGESTIONS = "200"
_LATEST_MIGRATIONS = "10"


def list_servers(nova: Nova) -> Iterator[Server]:
    """Those of every project. One may come twice."""
    yield from _pages_of_servers(nova, _EVERY_PROJECT)
    yield from soft_deleted(nova)


def soft_deleted(nova: Nova) -> Iterator[Server]:
    """They keep their allocations, but are listed apart."""
    # A policy may refuse this list, which only spares looking each of them up.
    query = {**_EVERY_PROJECT, "deleted": "true", "status": "SOFT_DELETED"}
    with contextlib.suppress(BadRequest, Forbidden):
        for server in _pages_of_servers(nova, query):
            if server.status == "SOFT_DELETED":
                yield server


def changed_since(nova: Nova, moment: datetime.datetime) -> Iterator[Server]:
    """Deleted servers are among them, until Nova archives those."""
    return _pages_of_servers(nova, {**_EVERY_PROJECT, **changes_filter(moment)})


def changes_filter(moment: datetime.datetime) -> dict[str, str]:
    return {"changes-since": f"{moment.astimezone(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"}


def _pages_of_servers(nova: Nova, query: Mapping[str, str]) -> Iterator[Server]:
    # A server that is booting is in two lists that Nova merges, which leaves its page short.
    return nova.pages(_SERVERS, "servers", _server, query=query, marker_of=lambda last: last.uuid)


def with_status(nova: Nova, status: str) -> Iterator[Server]:
    return _pages_of_servers(nova, {**_EVERY_PROJECT, "status": status})


def first_page(nova: Nova) -> list[Server]:
    """The shortest page of every project's servers, to see whether that list works."""
    query = {**_EVERY_PROJECT, "limit": "1"}
    return nova.get(_SERVERS, _listed_servers, query=query)


def _listed_servers(body: object) -> list[Server]:
    return [_server(item) for item in field(body, "servers", list)]


def servers_on(nova: Nova, host: str) -> list[Server]:
    return list(nova.pages(_SERVERS, "servers", _server, query={**_EVERY_PROJECT, "host": host}))


def booted_with(nova: Nova, reservation: str) -> list[Server]:
    """The servers of one batch. Asking for changes brings in those that were deleted since."""
    always = changes_filter(datetime.datetime.fromtimestamp(0, datetime.UTC))
    query = {**_EVERY_PROJECT, **always, "reservation_id": reservation}
    return list(nova.pages(_SERVERS, "servers", _server, query=query))


def servers_like(nova: Nova, name: str) -> list[Server]:
    """Those with this name, with all their fields, or else some whose names begin like it."""

    def named(pattern: str) -> list[Server]:
        query = {**_EVERY_PROJECT, "name": pattern, "limit": _MOST_SUGGESTIONS}
        return nova.get(_SERVERS, _listed_servers, query=query)

    def loose(text: str) -> str:
        # The database reads it as a regular expression, and each has its own way to escape.
        return re.sub(r"[^A-Za-z0-9_-]+", ".+", text)

    exact = [server for server in named(f"^{loose(name)}$") if server.name == name]
    if len(exact) == 1:
        # A list leaves out a server's groups.
        return [find_server(nova, exact[0].uuid) or exact[0]]
    return exact or named(f"^{loose(name[: max(1, len(name) // 2)])}")


def root_is_volume(nova: Nova, uuid: str) -> bool:
    """A server may name an image, and have its root disk on a volume all the same."""
    shown = nova.get(path("servers", uuid), lambda body: field(body, "server", dict))
    devices = nova.get(
        path("servers", uuid, "os-volume_attachments"),
        lambda body: [optional(v, "device", str) for v in field(body, "volumeAttachments", list)],
    )
    return optional(shown, _ROOT_DEVICE, str) in set(devices) - {None}


def has_numa_nodes(nova: Nova, uuid: str) -> bool:
    """Every server with pinned CPUs has some."""
    topology = path("servers", uuid, "topology")
    return nova.at(Version(2, 78)).get(topology, lambda body: bool(field(body, "nodes", list)))


def has_shares(nova: Nova, uuid: str) -> bool:
    """Whether a Manila share is attached. It needs the version ``WITH_SHARES``."""
    route = path("servers", uuid, "shares")
    return bool(nova.at(WITH_SHARES).find(route, lambda body: field(body, "shares", list)))


def was_deleted(nova: Nova, uuid: str) -> bool:
    """Whether Nova has a record of such a server as deleted. It has none once that is archived."""

    def shows_it(body: object) -> bool:
        found = _listed_servers(body)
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


def latest_migrations(nova: Nova, server: str) -> list[Migration]:
    """The server's last few, the newest first, in one request."""
    return nova.get(
        "/os-migrations",
        lambda body: [_migration(item) for item in field(body, "migrations", list)],
        query={"instance_uuid": server, "limit": _LATEST_MIGRATIONS},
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
    flavor, fault = optional(body, "flavor", dict), optional(body, "fault", dict)
    image = checked(body.get("image") or {}, dict, "a server's image")
    properties, groups = optional(image, "properties", dict), optional(body, "server_groups", list)
    zone = _PINNED_ZONE if _PINNED_ZONE in body else "OS-EXT-AZ:availability_zone"
    attached = optional(body, "os-extended-volumes:volumes_attached", list) or ()
    volumes = tuple(sorted(field(volume, "id", str) for volume in attached))
    message = optional(fault, "message", str) if fault else None
    return Server(
        uuid,
        status,
        project_id=optional(body, "tenant_id", str),
        user_id=optional(body, "user_id", str),
        host=optional(body, _HOST, str),
        node=optional(body, _NODE, str),
        task=optional(body, _TASK, str),
        flavor=decode_flavor(flavor) if flavor else None,
        image=optional(image, "id", str),
        has_volumes=bool(volumes),
        name=optional(body, "name", str) or "",
        zone=optional(body, zone, str) or None,
        # Until it has a host, the zone that it is shown in is the one that it asked for.
        zone_is_sure=zone == _PINNED_ZONE or not body[_HOST],
        image_properties=None if properties is None else scheduling_properties(properties),
        hints=_hints(body),
        groups=None if groups is None else tuple(map(str, groups)),
        found_no_host=(message or "").startswith(_NO_HOST) if fault else None,
        fault=message,
        reservation=None if body[_HOST] else optional(body, _RESERVATION, str),
        volumes=volumes,
        root_device=optional(body, _ROOT_DEVICE, str) if volumes else None,
    )


def _hints(body: Mapping[str, object]) -> dict[str, tuple[str, ...]] | None:
    if "scheduler_hints" not in body:
        return None
    return {
        key: tuple(map(str, value if isinstance(value, list) else [value]))
        for key, value in (optional(body, "scheduler_hints", dict) or {}).items()
    }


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
        source_node=optional(body, "source_node", str),
        dest_node=optional(body, "dest_node", str),
        source_host=optional(body, "source_compute", str),
        started_by=optional(body, "user_id", str),
    )
