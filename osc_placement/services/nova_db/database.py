"""The databases of Nova's cells: one SELECT for the hosts of each, and two for its servers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from osc_placement.api import InvalidInput
from osc_placement.model.failures import ServiceFailed
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import Footprint
from osc_placement.services.nova_db import objects
from osc_placement.services.nova_db.objects import Unreadable

_Row = Mapping[Any, Any]

_SECONDS_FOR_A_REPLY = 60
_EXAMPLE = "mysql+pymysql://USER:PASSWORD@HOST/nova"


def _select(table: str, *columns: str) -> sa.Select[Any]:
    """Nova keeps a deleted row, and marks it."""
    return sa.table(table, *map(sa.column, columns)).select().where(sa.column("deleted") == 0)


_HOSTS = _select(
    "compute_nodes",
    *("uuid", "numa_topology", "pci_stats", "cpu_allocation_ratio", "ram_allocation_ratio"),
)
_SERVERS = _select("instance_extra", "instance_uuid", "numa_topology", "pci_requests").where(
    sa.column("numa_topology").is_not(None) | (sa.column("pci_requests") != "[]")
)
_DEVICES = _select(
    "pci_devices",
    *("instance_uuid", "request_id", "vendor_id", "product_id", "numa_node", "dev_type"),
    *("address", "parent_addr", "extra_info"),
).where(sa.column("status") == "allocated")


class CellDatabases:
    """Each call reads anew. It raises ``ServiceFailed`` unless every database answers."""

    def __init__(self, urls: Iterable[str], origin: str) -> None:
        """``origin`` is the option or the variable that gave the URLs."""
        self._databases = [_Database(url, origin) for url in dict.fromkeys(urls)]

    def layouts(self, hosts: Collection[str] | None = None) -> list[Layout]:
        """Of these hypervisors' UUIDs, or of all."""
        statement = _HOSTS if hosts is None else _HOSTS.where(sa.column("uuid").in_(hosts))
        found: dict[str, Layout] = {}
        for number, database in enumerate(self._databases, start=1):
            (rows,) = database.read(statement)
            for row in rows:
                # Two URLs may lead to one database.
                if row["uuid"] and row["uuid"] not in found:
                    found[row["uuid"]] = _layout(row, number)
        return list(found.values())

    def footprints(self) -> list[Footprint]:
        found: dict[str, Footprint] = {}
        for database in self._databases:
            servers, devices = database.read(_SERVERS, _DEVICES)
            by_server = defaultdict(list)
            for device in devices:
                by_server[device["instance_uuid"]].append(device)
            for row in servers:
                uuid = row["instance_uuid"]
                found.setdefault(uuid, _footprint(row, by_server[uuid]))
        return list(found.values())


def _layout(row: _Row, nova_cell: int) -> Layout:
    ratios = row["cpu_allocation_ratio"], row["ram_allocation_ratio"]
    layout = Layout(row["uuid"], nova_cell=nova_cell)
    try:
        cells = objects.host_cells(row["numa_topology"])
        layout = replace(layout, cells=cells, devices=objects.device_pools(row["pci_stats"]))
        if all(ratios):
            return replace(layout, cpu_ratio=float(ratios[0]), ram_ratio=float(ratios[1]))
        if cells:
            raise Unreadable("Nova has stored no allocation ratios")
    except Unreadable as fault:
        return Layout(row["uuid"], nova_cell=nova_cell, fault=str(fault))
    return layout


def _footprint(row: _Row, devices: Sequence[_Row]) -> Footprint:
    uuid, requests = row["instance_uuid"], row["pci_requests"]
    try:
        held = tuple(objects.held_device(device, requests) for device in devices)
        return replace(objects.footprint(uuid, row["numa_topology"], requests), devices=held)
    except Unreadable as fault:
        return Footprint(uuid, fault=str(fault))


class _Database:
    """One cell's. No message quotes its URL."""

    def __init__(self, text: str, origin: str) -> None:
        url = _parsed(text, origin)
        self._name = "/".join(filter(None, [url.host, url.database])) or url.drivername
        if url.get_backend_name() == "sqlite":
            # Otherwise SQLite would make a file that is missing.
            path = f"file:{quote(url.database or '')}"
            url = url.set(database=path, query={"mode": "ro", "uri": "true"})
        elif url.drivername.endswith("+pymysql") and "read_timeout" not in url.query:
            url = url.update_query_dict({"read_timeout": str(_SECONDS_FOR_A_REPLY)})
        try:
            self._engine = sa.create_engine(url, poolclass=sa.NullPool)
        except (sa.exc.ArgumentError, ImportError, ValueError):
            why = f"no driver is installed for {url.drivername}, or an option of it is wrong"
            raise InvalidInput(f"Invalid {origin}: {why}. Write it like {_EXAMPLE}.") from None

    def read(self, *statements: sa.Select[Any]) -> list[Sequence[_Row]]:
        """In one transaction, so that the tables are of one moment."""
        try:
            with self._engine.connect() as connection:
                return [connection.execute(one).mappings().all() for one in statements]
        # A driver raises the last two for an option in the URL that it does not take.
        except (sa.exc.SQLAlchemyError, OSError, TypeError, ValueError) as error:
            cause = getattr(error, "orig", None) or error
            said = " ".join(str(cause.args[-1] if cause.args else type(cause).__name__).split())
            text = f"Nova's database {self._name} failed: {said.rstrip('.')}"
            raise ServiceFailed(text) from None


def _parsed(text: str, origin: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput(f"Invalid {origin}: it is not a URL like {_EXAMPLE}.") from None
    # The rest of the password would be taken for the host's name, and shown as that.
    if url.username and "@" in f"{url.host}{url.database}":
        raise InvalidInput(f"Invalid {origin}: write an @ in the password as %40.")
    if not url.database:
        raise InvalidInput(f"Invalid {origin}: it names no database. Write it like {_EXAMPLE}.")
    return url
