"""Keeps the picture of a cloud between runs: one private file for each endpoint and identity."""

import hashlib
import json
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from osc_placement import user_cache
from osc_placement.api import Client
from osc_placement.sources import cache_files, cache_format
from osc_placement.sources.inventory_cache import InventoryCache
from osc_placement.sources.picture import Picture


class CloudCache:
    """A file is replaced whole, and is checked against the cloud before any of it is believed.

    So runs need no lock: whichever writes last leaves a picture that was once true.
    """

    def __init__(self, api: Client, read_identity: Callable[[], str]) -> None:
        self._api, self._read_identity = api, read_identity
        self._began = time.time()
        #: When the oldest part of the picture was read. None until a whole read begins.
        self._first_read: float | None = None

    @cached_property
    def path(self) -> Path:
        # The version decides which fields a reply has.
        key = [self._api.transport.endpoint, str(self._api.version), self._read_identity()]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()
        return user_cache.folder("clouds") / f"{name}.json.gz"

    @cached_property
    def inventories(self) -> InventoryCache:
        """For a question that reads no whole cloud."""
        path = self.path.with_name(f"inventories-{self.path.name}")
        return InventoryCache(path, self.path, self._began)

    def take(self) -> Picture | None:
        """An earlier run's picture, if there is a usable one. Only the first call gives it."""
        if self._first_read is not None:
            return None
        path, self._first_read = self.path, time.time()
        earlier = cache_files.read(path, _decode_if_recent)
        if earlier is None:
            return None
        self._first_read, picture = earlier
        return picture

    def save(self, picture: Picture) -> None:
        """A run that read no whole cloud leaves the file as it is."""
        if self._first_read is None or not picture.providers:
            return
        stored = {"first_read": self._first_read, "picture": cache_format.encode(picture)}
        cache_files.write(self.path, stored)


def _decode_if_recent(stored: cache_format.Plain) -> tuple[float, Picture]:
    if not cache_files.is_recent(stored["first_read"]):
        raise ValueError("it is too old")
    return stored["first_read"], cache_format.decode(stored["picture"])
