"""The rules of inventories: amending one, and what a write would run into."""

import dataclasses
import struct
from collections.abc import Collection, Mapping

from osc_placement.api import InvalidInput, Inventory, Since, Version
from osc_placement.api.models import MAX_RATIO

#: By resource class.
InventoryMap = Mapping[str, Inventory]


def roundings(ratio: float) -> tuple[float, ...]:
    """Each value that ``ratio`` may be read back as. MySQL keeps six digits of it."""
    if abs(ratio) > MAX_RATIO:
        return (ratio,)
    (single,) = struct.unpack("f", struct.pack("f", ratio))
    return ratio, single, float(f"{single:.6g}")


def same_ratio(one: float, other: float) -> bool:
    return one == other or one in roundings(other) or other in roundings(one)


def amended(current: Inventory | None, fields: Mapping[str, float]) -> Inventory:
    """``current`` with these fields. Without one, they must include the total."""
    if current is None:
        return Inventory(**fields)  # type: ignore[arg-type]
    wanted = dataclasses.replace(current, **fields)  # type: ignore[arg-type]
    if same_ratio(current.allocation_ratio, wanted.allocation_ratio):
        return dataclasses.replace(wanted, allocation_ratio=current.allocation_ratio)
    return wanted


def refuse_unknown_classes(classes: Collection[str], known: Collection[str] | None) -> None:
    if known is not None and (unknown := [name for name in classes if name not in known]):
        raise InvalidInput(f"No such resource class {', '.join(unknown)}.")


def refuse_invalid(version: Version, inventories: Mapping[str, Inventory]) -> None:
    for name, inventory in inventories.items():
        if fault := inventory.fault(zero_capacity=version >= Since.ZERO_CAPACITY):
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
