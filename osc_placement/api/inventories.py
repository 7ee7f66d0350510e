"""The route /resource_providers/{uuid}/inventories."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from osc_placement.api.connection import Operations
from osc_placement.api.editing import Edit, edit_versioned
from osc_placement.api.identifiers import provider_path
from osc_placement.api.models import Inventory, Versioned
from osc_placement.api.replies import field
from osc_placement.api.versions import Since

GENERATION = "resource_provider_generation"

#: A whole inventory, or only some fields of one; the service gives the others their defaults.
InventoryFields = Inventory | Mapping[str, float]


class Inventories(Operations):
    """The operations on a provider's inventories."""

    def list(self, provider: str) -> Versioned[dict[str, Inventory]]:
        return self._call("GET", provider_path(provider, "inventories"), _inventories)

    def get(self, provider: str, resource_class: str) -> Inventory:
        return self._call("GET", provider_path(provider, "inventories", resource_class), _inventory)

    def replace(
        self, provider: str, inventories: Mapping[str, InventoryFields], generation: int | None
    ) -> Versioned[dict[str, Inventory]]:
        """Make these the provider's only classes."""
        body = inventories_body(inventories, generation)
        return self._call("PUT", provider_path(provider, "inventories"), _inventories, body=body)

    def edit(
        self,
        provider: str,
        change: Callable[[dict[str, Inventory]], Mapping[str, InventoryFields]],
        *,
        write_unchanged: bool = False,
    ) -> Edit[dict[str, Inventory]]:
        """Store what ``change`` makes of the inventories; it is called again after a conflict."""
        return edit_versioned(
            lambda: self.list(provider),
            lambda current: _completed(change(dict(current))),
            lambda wanted, generation: self.replace(provider, wanted, generation),
            write_unchanged=write_unchanged,
        )

    def add(self, provider: str, resource_class: str, inventory: InventoryFields) -> Inventory:
        """Add a class that the provider lacks."""
        body = {"resource_class": resource_class, **_fields(inventory)}
        url = provider_path(provider, "inventories")
        return self._call("POST", url, _inventory, body=body, expect=(201,))

    def update(
        self, provider: str, resource_class: str, inventory: InventoryFields, generation: int
    ) -> Inventory:
        """Replace a class that the provider has."""
        url = provider_path(provider, "inventories", resource_class)
        body = {GENERATION: generation, **_fields(inventory)}
        return self._call("PUT", url, _inventory, body=body)

    def delete(self, provider: str, resource_class: str) -> None:
        self._send("DELETE", provider_path(provider, "inventories", resource_class))

    def clear(self, provider: str) -> None:
        self._api.require(Since.DELETE_ALL_INVENTORIES)
        self._send("DELETE", provider_path(provider, "inventories"))


def inventories_body(
    inventories: Mapping[str, InventoryFields], generation: int | None
) -> dict[str, object]:
    classes = {name: _fields(inventory) for name, inventory in inventories.items()}
    return {"inventories": classes, GENERATION: generation}


def _completed(inventories: Mapping[str, Any]) -> dict[str, Any]:
    """So that they compare with stored ones. A missing total is the service's to refuse."""
    return {
        name: Inventory(**fields) if isinstance(fields, Mapping) and "total" in fields else fields
        for name, fields in inventories.items()
    }


def _fields(inventory: InventoryFields) -> dict[str, float]:
    return dataclasses.asdict(inventory) if isinstance(inventory, Inventory) else dict(inventory)


def _inventory(body: object) -> Inventory:
    return Inventory(
        total=field(body, "total", int),
        reserved=field(body, "reserved", int),
        min_unit=field(body, "min_unit", int),
        max_unit=field(body, "max_unit", int),
        step_size=field(body, "step_size", int),
        allocation_ratio=field(body, "allocation_ratio", float),
    )


def _inventories(body: object) -> Versioned[dict[str, Inventory]]:
    classes = {name: _inventory(item) for name, item in field(body, "inventories", dict).items()}
    return Versioned(classes, field(body, GENERATION, int))
