"""Keeps between runs the inventories that a question read one by one.

They have a file of their own, so a question never rewrites the picture of a whole read. Each has
its own age, so using or saving it never puts off the time when it is read afresh.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from osc_placement.api import Inventory, Provider
from osc_placement.api.models import Versioned
from osc_placement.model.inventories import InventoryMap
from osc_placement.sources import cache_files
from osc_placement.sources.cache_format import (
    StoredInventories,
    decode_stored,
    encode_stored,
    inventories_of_picture,
)


class InventoryCache:
    """Takes inventories from its own file and from the picture's. It writes only its own."""

    def __init__(self, path: Path, picture_path: Path, began: float) -> None:
        self._path, self._picture_path = path, picture_path
        #: A time before this run's first read.
        self._began = began

    def recall(self, providers: Iterable[Provider]) -> dict[str, InventoryMap]:
        """The stored inventories of those providers that still have the same generation."""
        found = {}
        for provider in providers:
            for stored in (self._own.get(provider.uuid), self._of_the_picture.get(provider.uuid)):
                if stored and stored.generation == provider.generation:
                    found[provider.uuid] = stored.inventories
                    break
        return found

    def save(self, read: Mapping[str, Versioned[dict[str, Inventory]]]) -> None:
        """Add these to the file. Those that have grown too old drop out of it."""
        fresh = {
            uuid: StoredInventories(self._began, reply.generation, reply.value)
            for uuid, reply in read.items()
        }
        if fresh:
            cache_files.write(self._path, encode_stored({**self._own, **fresh}))

    @cached_property
    def _own(self) -> dict[str, StoredInventories]:
        return cache_files.read(self._path, lambda plain: _recent(decode_stored(plain))) or {}

    @cached_property
    def _of_the_picture(self) -> dict[str, StoredInventories]:
        path = self._picture_path
        return cache_files.read(path, lambda plain: _recent(inventories_of_picture(plain))) or {}


def _recent(stored: Mapping[str, StoredInventories]) -> dict[str, StoredInventories]:
    return {uuid: one for uuid, one in stored.items() if cache_files.is_recent(one.read_at)}
