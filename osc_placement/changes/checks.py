"""Foresees what an inventory write would run into."""

from collections.abc import Collection, Mapping

from osc_placement.api import Client, HTTPError, InvalidInput, Inventory, Since


def known_classes(api: Client) -> Collection[str] | None:
    """The service's resource classes, or None if it is too old to list them."""
    try:
        return set(api.at(max(api.version, Since.RESOURCE_CLASSES)).resource_classes.list())
    except HTTPError as error:
        if error.http_status != 406:
            raise
        return None


def refuse_unknown_classes(classes: Collection[str], known: Collection[str] | None) -> None:
    if known is not None and (unknown := [name for name in classes if name not in known]):
        raise InvalidInput(f"No such resource class {', '.join(unknown)}.")


def refuse_invalid(api: Client, inventories: Mapping[str, Inventory]) -> None:
    for name, inventory in inventories.items():
        if fault := inventory.fault(zero_capacity=api.supports(Since.ZERO_CAPACITY)):
            raise InvalidInput(f"Invalid inventory for {name}: {fault}.")


def refuse_dropping_used(kept: Collection[str], usages: Mapping[str, int]) -> None:
    if dropped := [name for name, used in usages.items() if used and name not in kept]:
        raise InvalidInput(f"Inventory for {', '.join(dropped)} is in use, and cannot be removed.")


def over_capacity(inventories: Mapping[str, Inventory], usages: Mapping[str, int]) -> list[str]:
    """A phrase for each class whose usage is above its capacity."""
    return [
        f"{name} usage {usages[name]} is above its capacity of {inventory.capacity}"
        for name, inventory in inventories.items()
        if usages.get(name, 0) > inventory.capacity
    ]
