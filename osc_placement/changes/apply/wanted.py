"""What a file wants of a provider. An undo reverts only values that are still as written."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from osc_placement.api import Inventory
from osc_placement.changes.parts import INVENTORIES
from osc_placement.changes.plan import Change
from osc_placement.model.inventories import InventoryMap, amended
from osc_placement.snapshots.document import ProviderEntry
from osc_placement.snapshots.overlay import Overlay

CHANGED_SINCE = "it has changed since, and was left as it is"

Fields = Mapping[str, float]


@dataclass(frozen=True)
class Options:
    """How a file is applied."""

    #: Whether consumers are written too.
    allocations: bool = False
    #: Whether what the file lacks is deleted.
    prune: bool = False
    #: Whether a set in the file adds to the stored one, instead of replacing it.
    merge: bool = False


def wanted_inventories(overlay: Overlay, uuid: str, now: InventoryMap, merge: bool) -> InventoryMap:
    if (entry := overlay.listed.get(uuid)) and entry.only_if:
        return reverted_inventories(entry, now)[0]
    return overlay.inventories(uuid, now, merge=merge)


def wanted_set(
    entry: ProviderEntry | None, key: str, now: frozenset[str], merge: bool
) -> frozenset[str]:
    """``key`` is "traits" or "aggregates". In an undo, members that the command left stay."""
    stated: frozenset[str] | None = getattr(entry, key, None)
    if entry and entry.only_if:
        before, written = stated or frozenset(), getattr(entry.only_if, key) or frozenset()
        return (now - (written - before)) | (before - written)
    return now if stated is None else now | stated if merge else stated


def reverted_inventories(
    entry: ProviderEntry, now: InventoryMap
) -> tuple[InventoryMap, list[Change]]:
    """The inventories to store, and the changes that another writer's value rules out."""
    before, written = entry.inventories or {}, (entry.only_if and entry.only_if.inventories) or {}
    result, overtaken = dict(now), []
    for name in sorted(before.keys() | written.keys()):
        current = now.get(name)
        safe, wished = _reverted(current, before.get(name), written.get(name))
        overtaken += INVENTORIES.compare(*({name: side} if side else {} for side in (safe, wished)))
        if current is None and name in before and name in written:
            overtaken.append(Change(f"inventories.{name}", None, dict(before[name])))
        result.pop(name, None)
        result.update({name: safe} if safe else {})
    return result, overtaken


def _reverted(
    current: Inventory | None, before: Fields | None, written: Fields | None
) -> tuple[Inventory | None, Inventory | None]:
    """One class as it may be stored, and as it would be if nobody else had written."""
    if before is None:
        is_as_written = current is None or amended(current, written or {}) == current
        return (None if is_as_written else current), None
    if current is None:
        restored = amended(None, before) if written is None and "total" in before else None
        return restored, restored
    wished = amended(current, before)
    still = {
        field: getattr(wished, field)
        for field, value in (written or {}).items()
        if field in before and amended(current, {field: value}) == current
    }
    safe = dataclasses.replace(current, **still)
    # A total may not go back below a reservation that was raised since.
    return (current if safe.fault() else safe), wished
