"""Makes room for allocations that an inventory would refuse, in a way that can be taken back.

A file need not state the inventories that its consumers use, so an apply that is killed while
one is widened would lose the real values. They are therefore put on record first, in the name of
a custom trait that no provider has. Any later run finds it there, from any machine.
"""

import dataclasses
import hashlib
import math
import re
import struct
import uuid as uuids
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from osc_placement.api import Inventory
from osc_placement.api.models import MAX_INT
from osc_placement.model.cloud import ProviderState
from osc_placement.model.inventories import InventoryMap, roundings, same_ratio

RECORD_PREFIX = "CUSTOM_WIDENED_"
_RECORD = re.compile(RECORD_PREFIX + "([0-9A-F]{32})_([0-9A-F]{16})_([0-9A-F]{56})_([0-9A-F]{56})")
_INVENTORY = struct.Struct(">5Id")


@dataclass(frozen=True)
class Widening:
    """One class of one provider: its real inventory, and the wider one that stands in for it."""

    provider: str
    #: Of the class's name, which alone can be as long as a trait's.
    digest: str
    real: Inventory
    wide: Inventory

    @classmethod
    def of(cls, provider: str, name: str, real: Inventory, wide: Inventory) -> "Widening":
        return cls(provider, _digest(name), real, wide)

    @classmethod
    def from_record(cls, trait: str) -> "Widening | None":
        if not (match := _RECORD.fullmatch(trait)):
            return None
        real, wide = (Inventory(*_INVENTORY.unpack(bytes.fromhex(match[n]))) for n in (3, 4))
        return cls(str(uuids.UUID(match[1])), match[2], real, wide)

    @property
    def record(self) -> str:
        packed = (_INVENTORY.pack(*dataclasses.astuple(i)).hex() for i in (self.real, self.wide))
        return (
            RECORD_PREFIX + "_".join([uuids.UUID(self.provider).hex, self.digest, *packed]).upper()
        )

    def concerns(self, name: str) -> bool:
        return self.digest == _digest(name)

    def narrow(self, inventory: Inventory) -> Inventory:
        """A field that someone has set to another value since stays as it is."""
        now, real, wide = map(dataclasses.asdict, (inventory, self.real, self.wide))
        for field in now:
            is_ratio = field == "allocation_ratio"
            still_wide = (
                same_ratio(now[field], wide[field]) if is_ratio else now[field] == wide[field]
            )
            if still_wide and wide[field] != real[field]:
                now[field] = real[field]
        return Inventory(**now)


def is_record(trait: str) -> bool:
    return _RECORD.fullmatch(trait) is not None


def on_record(traits: Iterable[str]) -> dict[str, list[Widening]]:
    """What earlier runs may have left widened, by provider."""
    found = defaultdict(list)
    for widening in filter(None, map(Widening.from_record, sorted(traits))):
        found[widening.provider].append(widening)
    return dict(found)


def narrowed(inventories: InventoryMap, widenings: Iterable[Widening]) -> InventoryMap:
    result = dict(inventories)
    for widening in widenings:
        for name in filter(widening.concerns, inventories):
            result[name] = widening.narrow(result[name])
    return result


def narrowed_states(
    states: Mapping[str, ProviderState], widened: Mapping[str, Iterable[Widening]]
) -> dict[str, ProviderState]:
    """Those of ``states`` that are on record as widened, with their real inventories."""
    return {
        uuid: dataclasses.replace(state, inventories=narrowed(state.inventories, widened[uuid]))
        for uuid, state in states.items()
        if uuid in widened
    }


def roomy(inventory: Inventory, usage: int, amounts: Collection[int]) -> Inventory:
    """The least change that admits each of ``amounts``, and ``usage`` in all.

    No more than that, since the scheduler is free to claim whatever is spare meanwhile.
    """
    inventory = dataclasses.replace(
        inventory,
        min_unit=min(inventory.min_unit, *amounts),
        max_unit=max(inventory.max_unit, *amounts),
        step_size=math.gcd(inventory.step_size, *amounts),
    )
    ratio = min(roundings(inventory.allocation_ratio)[::2])

    def holds(total: int) -> bool:
        return dataclasses.replace(inventory, total=total, allocation_ratio=ratio).capacity >= usage

    if ratio > 0 and holds(inventory.total):
        return inventory
    if ratio > 0 and holds(MAX_INT):
        total = inventory.reserved + math.ceil(usage / ratio)
        return dataclasses.replace(inventory, total=min(MAX_INT, total + (not holds(total))))
    factor = math.ceil(usage / MAX_INT)
    total = math.ceil(usage / factor)
    return dataclasses.replace(inventory, total=total, reserved=0, allocation_ratio=float(factor))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:16].upper()
