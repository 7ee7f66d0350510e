"""Writes a whole cloud straight into the database of the sandbox's own, empty service.

Through the API, a thousand hosts with their servers take many minutes. The rows are those that
the API would leave, with a generation that counts each part and each claim as one write.
"""

import dataclasses
import datetime
import functools
from collections.abc import Iterable
from typing import Any

import sqlalchemy
from placement.db.sqlalchemy import models

from osc_placement.api import InvalidInput
from osc_placement.model.cloud import Cloud


def write_cloud(engine: sqlalchemy.Engine, cloud: Cloud) -> None:
    """All of it, or nothing. Its traits and classes must be defined."""
    try:
        with engine.begin() as connection:
            writer = _Writer(connection)
            writer.add_providers(cloud)
            writer.add_consumers(cloud)
    except Exception as error:  # oslo.db and each driver raise their own kinds
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InvalidInput(f"the database refused it: {cause}") from error


class _Writer:
    """Inserts rows, and finds the numbers by which they refer to each other."""

    def __init__(self, connection: sqlalchemy.Connection) -> None:
        self._connection, self._tables = connection, models.BASE.metadata.tables
        self._now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
        self._id = functools.cache(self._find_or_add)
        self._providers: dict[str, int] = {}

    def add_providers(self, cloud: Cloud) -> None:
        states = [cloud.states[uuid] for uuid in cloud.topology.depths]
        table, add = self._tables["resource_providers"], self._connection.execute
        for state in states:
            provider, parts = state.provider, (state.inventories, state.traits, state.aggregates)
            row: dict[str, Any] = {"uuid": provider.uuid, "name": provider.name}
            row["generation"] = sum(map(bool, parts)) + len(state.shares)
            row["parent_provider_id"] = self._providers.get(provider.parent_uuid or "")
            row["root_provider_id"] = self._providers.get(cloud.topology.root_of(provider.uuid))
            key: Any = add(table.insert(), row).inserted_primary_key
            self._providers[provider.uuid] = key[0]
        roots = table.update().where(table.c.root_provider_id.is_(None))
        add(roots.values(root_provider_id=table.c.id))
        owned = [({"resource_provider_id": self._providers[s.provider.uuid]}, s) for s in states]
        self._insert(
            "inventories",
            (
                {**own, "resource_class_id": self._class(name), **dataclasses.asdict(inventory)}
                for own, state in owned
                for name, inventory in state.inventories.items()
            ),
        )
        self._insert(
            "resource_provider_traits",
            (
                {**own, "trait_id": self._id("traits", "name", name)}
                for own, state in owned
                for name in state.traits
            ),
        )
        self._insert(
            "resource_provider_aggregates",
            (
                {**own, "aggregate_id": self._id("placement_aggregates", "uuid", uuid)}
                for own, state in owned
                for uuid in state.aggregates
            ),
        )

    def add_consumers(self, cloud: Cloud) -> None:
        self._insert(
            "consumers",
            (
                {
                    "uuid": consumer.uuid,
                    "generation": 1,
                    "project_id": self._id("projects", "external_id", consumer.project_id),
                    "user_id": self._id("users", "external_id", consumer.user_id),
                    "consumer_type_id": consumer.consumer_type
                    and self._id("consumer_types", "name", consumer.consumer_type),
                }
                for consumer in cloud.consumers.values()
            ),
        )
        self._insert(
            "allocations",
            (
                {
                    "consumer_id": consumer.uuid,
                    "resource_provider_id": self._providers[uuid],
                    "resource_class_id": self._class(name),
                    "used": amount,
                }
                for consumer in cloud.consumers.values()
                for uuid, amounts in consumer.allocations.items()
                for name, amount in amounts.items()
            ),
        )

    def _class(self, name: str) -> int:
        return self._id("resource_classes", "name", name)

    def _find_or_add(self, name: str, column: str, value: str) -> int:
        """One at a time, so that the database decides which spellings are the same."""
        table, run = self._tables[name], self._connection.execute
        query = sqlalchemy.select(table.c.id).where(table.c[column] == value)
        if run(query).first() is None:
            self._insert(name, [{column: value}])
        return int(run(query).scalar_one())

    def _insert(self, table: str, rows: Iterable[dict[str, Any]]) -> None:
        if stamped := [{**row, "created_at": self._now} for row in rows]:
            self._connection.execute(self._tables[table].insert(), stamped)
