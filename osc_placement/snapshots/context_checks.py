"""Checks the words of a context that other words refer to, where a slip would change a verdict."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from osc_placement.api import InvalidInput, Version
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.request import GROUP_NAME
from osc_placement.model.attachments import Port, Subnet, Volume
from osc_placement.model.context import Records
from osc_placement.model.phrases import either
from osc_placement.model.records import POLICIES, Aggregate, Migration, Server, ServerGroup
from osc_placement.snapshots import Place, layouts, scalars
from osc_placement.snapshots.scalars import BadValue

T = TypeVar("T")

_HINTS_OF_SERVERS = ("same_host", "different_host")


def checked(records: Records, aggregates_in_use: Collection[str]) -> Records:
    """With each UUID and status spelled as Nova does. Raises BadValue.

    To Placement another spelling is another aggregate, so one that a provider uses is kept.
    """
    try:
        Version.parse(records.nova_version or "2.1")
    except InvalidInput:
        raise BadValue(("context", "nova_version"), "write it like '2.100'") from None

    def aggregate(found: Aggregate, place: Place) -> Aggregate:
        spelled = scalars.aggregate(found.uuid, (*place, "uuid"))
        return replace(found, uuid=spelled if spelled in aggregates_in_use else _lower(spelled))

    servers = _each(records.servers, "servers", _server)
    _refuse_repeats((server.uuid for server in servers or ()), "servers")
    hypervisors = _each(
        records.hypervisors,
        "hypervisors",
        lambda found, place: replace(found, uuid=scalars.uuid(found.uuid, (*place, "uuid"))),
    )
    _refuse_repeats((found.uuid for found in hypervisors or ()), "hypervisors")
    groups = _each(records.groups, "groups", _group)
    if groups is not None:
        _refuse_unlisted_members(servers or (), groups)
    known_layouts = _each(records.layouts, "layouts", layouts.checked_layout)
    _refuse_repeats((found.uuid for found in known_layouts or ()), "layouts")
    footprints = _each(records.footprints, "footprints", layouts.checked_footprint)
    _refuse_repeats((found.uuid for found in footprints or ()), "footprints")
    return replace(
        records,
        layouts=known_layouts,
        footprints=footprints,
        hypervisors=hypervisors,
        aggregates=_each(records.aggregates, "aggregates", aggregate),
        groups=groups,
        servers=servers,
        migrations=_each(records.migrations, "migrations", _migration),
        ports=_each(records.ports, "ports", _port),
        networks=records.networks and {_lower(key): name for key, name in records.networks.items()},
        subnets=_each(records.subnets, "subnets", _subnet),
        volumes=_each(records.volumes, "volumes", _volume),
        images=_each(
            records.images, "images", lambda found, _: replace(found, id=_lower(found.id))
        ),
    )


def _each(items: Sequence[T] | None, part: str, check: Callable[[T, Place], T]) -> list[T] | None:
    if items is None:
        return None
    return [check(item, ("context", part, index)) for index, item in enumerate(items)]


def _lower(identifier: str) -> str:
    """For an ID that need not be a UUID."""
    return as_uuid(identifier) or identifier


def _refuse_repeats(uuids: Iterable[str], part: str) -> None:
    seen = set()
    for index, uuid in enumerate(uuids):
        if uuid in seen:
            raise BadValue(("context", part, index, "uuid"), f"{uuid} is listed twice")
        seen.add(uuid)


def _server(server: Server, place: Place) -> Server:
    hints = None if server.hints is None else dict(server.hints)
    for key in _HINTS_OF_SERVERS:
        if hints and key in hints:
            hints[key] = tuple(scalars.uuid(other, (*place, "hints", key)) for other in hints[key])
    spelled = (
        scalars.uuid(server.uuid, (*place, "uuid")),
        server.status.upper(),
        server.image and _lower(server.image),
        hints,
        tuple(map(_lower, server.volumes)),
    )
    # Copying each of a large cloud's servers would take seconds.
    if spelled == (server.uuid, server.status, server.image, server.hints, server.volumes):
        return server
    uuid, status, image, _, volumes = spelled
    return replace(server, uuid=uuid, status=status, image=image, hints=hints, volumes=volumes)


def _group(group: ServerGroup, place: Place) -> ServerGroup:
    if group.policy not in POLICIES:
        raise BadValue((*place, "policy"), f"{group.policy!r} is not {either(POLICIES)}")
    members = frozenset(scalars.uuid(name, (*place, "members")) for name in sorted(group.members))
    return replace(group, uuid=_lower(group.uuid), members=members)


def _refuse_unlisted_members(servers: Sequence[Server], groups: Sequence[ServerGroup]) -> None:
    """Only a group's own list is judged, so a server that names it must be there."""
    by_uuid = {group.uuid: group for group in groups}
    for index, server in enumerate(servers):
        for uuid in server.groups or ():
            group = by_uuid.get(_lower(uuid))
            if group is None or server.uuid not in group.members:
                why = f"no group {uuid} has this server among its members"
                raise BadValue(("context", "servers", index, "groups"), why)


def _migration(move: Migration, place: Place) -> Migration:
    server = scalars.uuid(move.server, (*place, "server"))
    uuid = move.uuid and scalars.uuid(move.uuid, (*place, "uuid"))
    return replace(move, uuid=uuid, server=server, status=move.status.lower())


def _port(port: Port, place: Place) -> Port:
    for index, group in enumerate(port.groups):
        if not GROUP_NAME.fullmatch(group.id):
            why = "a group's ID is up to 64 letters, digits, '_' and '-'"
            raise BadValue((*place, "groups", index, "id"), why)
        if not (group.resources and all(group.resources.values())):
            raise BadValue((*place, "groups", index, "resources"), "each must be at least 1")
    if strangers := set(port.same_subtree) - {group.id for group in port.groups}:
        raise BadValue((*place, "same_subtree"), f"the port has no group {min(strangers)!r}")
    return replace(
        port,
        id=_lower(port.id),
        network=_lower(port.network),
        subnet=port.subnet and _lower(port.subnet),
        server=port.server and _lower(port.server),
    )


def _subnet(subnet: Subnet, place: Place) -> Subnet:
    segment = scalars.uuid(subnet.segment, (*place, "segment"))
    return Subnet(_lower(subnet.id), _lower(subnet.network), segment)


def _volume(volume: Volume, _place: Place) -> Volume:
    devices = {_lower(server): device for server, device in volume.devices.items()}
    return replace(volume, id=_lower(volume.id), devices=devices)
