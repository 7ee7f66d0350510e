"""The cache's content as plain data for JSON, and back. A record is a list of its values.

This is no released format: another release's file is not read, and costs a fresh read.
"""

import dataclasses
import datetime
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from osc_placement import __version__
from osc_placement.api import Consumer, Inventory, Provider, Share
from osc_placement.model.inventories import InventoryMap
from osc_placement.model.records import Flavor, Migration, Server
from osc_placement.services.server_list import ServerList
from osc_placement.sources.picture import Picture

Plain = dict[str, Any]

_RECORDS = (Picture, Provider, Inventory, Share, ServerList, Server, Flavor, Migration)
_FIELDS = {kind: [field.name for field in dataclasses.fields(kind)] for kind in _RECORDS}
_ROW_OF: dict[type, Callable[[object], Sequence[object]]] = {
    kind: operator.attrgetter(*names) for kind, names in _FIELDS.items()
}
_FLAVOR, _HINTS, _GROUPS = map(_FIELDS[Server].index, ("flavor", "hints", "groups"))
_VOLUMES = _FIELDS[Server].index("volumes")
_CHANGED = _FIELDS[Migration].index("changed")

#: A file with another is not read. The fields tell apart two builds of one version.
LAYOUT = [__version__, *_FIELDS.values()]


class StoredInventories(NamedTuple):
    """One provider's inventories, which hold for as long as it has this generation."""

    read_at: float
    generation: int | None
    inventories: InventoryMap


def encode(picture: Picture) -> Plain:
    return {
        "providers": list(map(_row, picture.providers.values())),
        "inventories": {
            uuid: _encode_inventories(inventories)
            for uuid, inventories in picture.inventories.items()
        },
        "shares": {
            uuid: {consumer: _row(share) for consumer, share in shares.items()}
            for uuid, shares in picture.shares.items()
        },
        "traits": {uuid: sorted(names) for uuid, names in picture.traits.items()},
        "aggregates": {uuid: sorted(names) for uuid, names in picture.aggregates.items()},
        "generations": picture.generations,
        "consumers": list(map(_consumer_row, picture.current_consumers())),
        "project_usage": picture.project_usage,
        "is_project_usage_current": picture.is_project_usage_current,
        "server_list": _encode_server_list(picture.server_list) if picture.server_list else None,
    }


def decode(plain: Plain) -> Picture:
    providers = (Provider(*row) for row in plain["providers"])
    consumers = (Consumer(*row) for row in plain["consumers"])
    return Picture(
        providers={provider.uuid: provider for provider in providers},
        inventories={
            uuid: _decode_inventories(rows) for uuid, rows in plain["inventories"].items()
        },
        shares={
            uuid: {consumer: Share(*row) for consumer, row in rows.items()}
            for uuid, rows in plain["shares"].items()
        },
        traits={uuid: frozenset(names) for uuid, names in plain["traits"].items()},
        aggregates={uuid: frozenset(names) for uuid, names in plain["aggregates"].items()},
        generations=plain["generations"],
        consumers={consumer.uuid: consumer for consumer in consumers},
        project_usage=plain["project_usage"],
        is_project_usage_current=plain["is_project_usage_current"],
        server_list=_decode_server_list(plain["server_list"]) if plain["server_list"] else None,
    )


def encode_stored(stored: Mapping[str, StoredInventories]) -> Plain:
    rows = {
        uuid: [one.read_at, one.generation, _encode_inventories(one.inventories)]
        for uuid, one in stored.items()
    }
    return {"inventories": rows}


def decode_stored(plain: Plain) -> dict[str, StoredInventories]:
    return {
        uuid: StoredInventories(read_at, generation, _decode_inventories(rows))
        for uuid, (read_at, generation, rows) in plain["inventories"].items()
    }


def inventories_of_picture(file: Plain) -> dict[str, StoredInventories]:
    """Each counts as old as the picture's oldest part. The other parts are not decoded."""
    picture = file["picture"]
    providers = (Provider(*row) for row in picture["providers"])
    generations = {provider.uuid: provider.generation for provider in providers}
    return {
        uuid: StoredInventories(file["first_read"], generations[uuid], _decode_inventories(rows))
        for uuid, rows in picture["inventories"].items()
    }


def _encode_inventories(inventories: InventoryMap) -> Plain:
    return {name: _row(inventory) for name, inventory in inventories.items()}


def _decode_inventories(rows: Plain) -> InventoryMap:
    return {name: Inventory(*row) for name, row in rows.items()}


def _row(record: object) -> list[object]:
    return list(_ROW_OF[type(record)](record))


def _consumer_row(consumer: Consumer) -> list[object]:
    owner = consumer.project_id, consumer.user_id, consumer.consumer_type
    return [consumer.uuid, consumer.allocations, *owner, consumer.generation]


def _encode_server_list(listed: ServerList) -> Plain:
    # Thousands of servers carry the same few flavors, so a server has its flavor's number.
    numbers: dict[Flavor, int] = {}
    servers = []
    for server in listed.servers:
        row = _row(server)
        if server.flavor:
            row[_FLAVOR] = numbers.setdefault(server.flavor, len(numbers))
        servers.append(row)
    return {
        "origin": listed.origin,
        "listed_at": listed.listed_at.isoformat(),
        "flavors": list(map(_row, numbers)),
        "servers": servers,
        "migrations": None if listed.migrations is None else _encode_moves(listed.migrations),
    }


def _decode_server_list(plain: Plain) -> ServerList:
    flavors = [Flavor(*row) for row in plain["flavors"]]
    return ServerList(
        origin=plain["origin"],
        listed_at=datetime.datetime.fromisoformat(plain["listed_at"]),
        servers=[_decode_server(row, flavors) for row in plain["servers"]],
        migrations=None if plain["migrations"] is None else _decode_moves(plain["migrations"]),
    )


def _decode_server(row: list[Any], flavors: Sequence[Flavor]) -> Server:
    if row[_FLAVOR] is not None:
        row[_FLAVOR] = flavors[row[_FLAVOR]]
    if row[_HINTS]:
        row[_HINTS] = {key: tuple(values) for key, values in row[_HINTS].items()}
    if row[_GROUPS] is not None:
        row[_GROUPS] = tuple(row[_GROUPS])
    row[_VOLUMES] = tuple(row[_VOLUMES])
    return Server(*row)


def _encode_moves(moves: Iterable[Migration]) -> list[list[object]]:
    rows = []
    for move in moves:
        row = _row(move)
        if move.changed:
            row[_CHANGED] = move.changed.isoformat()
        rows.append(row)
    return rows


def _decode_moves(rows: Sequence[list[Any]]) -> list[Migration]:
    for row in rows:
        if row[_CHANGED]:
            row[_CHANGED] = datetime.datetime.fromisoformat(row[_CHANGED])
    return [Migration(*row) for row in rows]
