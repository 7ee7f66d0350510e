"""Guarded writes of a provider's traits, aggregates and inventories."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from osc_placement.api import Client, Edit, Versioned
from osc_placement.api.editing import edit_versioned
from osc_placement.api.memberships import ProviderAggregates, ProviderTraits
from osc_placement.changes.plan import Change
from osc_placement.model.inventories import InventoryMap

T = TypeVar("T")


@dataclass(frozen=True)
class ProviderPart(Generic[T]):
    """How one part of a provider is read, written and compared."""

    #: Its key in the snapshot format.
    key: str
    read: Callable[[Client, str], Versioned[T]]
    write: Callable[[Client, str, T, int | None], Versioned[T]]
    compare: Callable[[T, T], list[Change]]


class ProviderWriter:
    """Writes one provider's parts. While nobody else writes to it, no write needs a new read."""

    def __init__(self, uuid: str, generation: int | None) -> None:
        self.uuid = uuid
        self.generation = generation

    def edit(
        self, api: Client, part: ProviderPart[T], planned: Edit[T], change: Callable[[T], T]
    ) -> Edit[T]:
        """Make the planned write or, if the provider has moved on, what ``change`` makes of it."""
        unused = [] if self.generation is None else [Versioned(planned.before, self.generation)]

        def read() -> Versioned[T]:
            if unused:
                return unused.pop()
            self.generation = None
            return part.read(api, self.uuid)

        def write(wanted: T, generation: int | None) -> Versioned[T]:
            stored = part.write(api, self.uuid, wanted, generation)
            if self.generation is not None:
                self.generation = stored.generation
            return stored

        return edit_versioned(
            read, lambda now: change(now) if self.generation is None else planned.after, write
        )


def _set_part(
    key: str, routes: Callable[[Client], ProviderTraits | ProviderAggregates]
) -> ProviderPart[frozenset[str]]:
    return ProviderPart(
        key,
        lambda api, uuid: _as_set(routes(api).list(uuid)),
        lambda api, uuid, members, at: _as_set(routes(api).replace(uuid, sorted(members), at)),
        lambda old, new: [Change(key, sorted(old), sorted(new))] if old != new else [],
    )


def _as_set(members: Versioned[Sequence[str]]) -> Versioned[frozenset[str]]:
    return Versioned(frozenset(members.value), members.generation)


def _read_inventories(api: Client, uuid: str) -> Versioned[InventoryMap]:
    stored = api.inventories.list(uuid)
    return Versioned(stored.value, stored.generation)


def _write_inventories(
    api: Client, uuid: str, wanted: InventoryMap, generation: int | None
) -> Versioned[InventoryMap]:
    # What was sent, so that a database's rounding of a ratio is not reported as our change.
    return Versioned(wanted, api.inventories.replace(uuid, wanted, generation).generation)


def _compare_inventories(old: InventoryMap, new: InventoryMap) -> list[Change]:
    changes = []
    for name in sorted(old.keys() | new.keys()):
        if old.get(name) == new.get(name):
            continue
        before, after = (dataclasses.asdict(s[name]) if name in s else None for s in (old, new))
        if before and after:
            changes += [
                Change(f"inventories.{name}.{field}", before[field], after[field])
                for field in before
                if before[field] != after[field]
            ]
        else:
            changes.append(Change(f"inventories.{name}", before, after))
    return changes


TRAITS = _set_part("traits", lambda api: api.provider_traits)
AGGREGATES = _set_part("aggregates", lambda api: api.provider_aggregates)
INVENTORIES = ProviderPart(
    "inventories", _read_inventories, _write_inventories, _compare_inventories
)
