"""Reverts a provider's values, each only where it is still the one that a command wrote."""

import dataclasses
from collections.abc import Mapping

from osc_placement.api import Inventory
from osc_placement.changes.parts import INVENTORIES, Inventories, amended
from osc_placement.changes.plan import Change
from osc_placement.snapshots.document import ProviderEntry

CHANGED_SINCE = "it has changed since, and was left as it is"

Fields = Mapping[str, float]


def reverted_set(entry: ProviderEntry, key: str, now: frozenset[str]) -> frozenset[str]:
    """``key`` is "traits" or "aggregates". Members that the command did not touch stay."""
    before, written = (getattr(side, key) or frozenset() for side in (entry, entry.only_if))
    return (now - (written - before)) | (before - written)


def reverted_inventories(
    entry: ProviderEntry, now: Inventories
) -> tuple[Inventories, list[Change]]:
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
