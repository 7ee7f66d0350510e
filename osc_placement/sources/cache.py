"""Keeps the picture of a cloud between runs: one private file for each endpoint and identity."""

import gzip
import hashlib
import json
import logging
import time
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from osc_placement import user_cache
from osc_placement.api import Client
from osc_placement.api.text import printable
from osc_placement.sources import cache_format
from osc_placement.sources.picture import Picture

LOG = logging.getLogger(__name__)

#: A few changes leave no trace that is cheap to find, so all is read afresh at least this often.
MAX_AGE_SECONDS = 6 * 60 * 60

# What a file that is missing, damaged or of another shape raises.
_UNUSABLE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError)


class CloudCache:
    """A file is replaced whole, and is checked against the cloud before any of it is believed.

    So runs need no lock: whichever writes last leaves a picture that was once true.
    """

    def __init__(self, api: Client, read_identity: Callable[[], str]) -> None:
        self._api, self._read_identity = api, read_identity
        #: When the oldest part of the picture was read. None until a whole read begins.
        self._first_read: float | None = None

    @cached_property
    def path(self) -> Path:
        # The version decides which fields a reply has.
        key = [self._api.transport.endpoint, str(self._api.version), self._read_identity()]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()
        return user_cache.folder("clouds") / f"{name}.json.gz"

    def take(self) -> Picture | None:
        """An earlier run's picture, if there is a usable one. Only the first call gives it."""
        if self._first_read is not None:
            return None
        path, self._first_read = self.path, time.time()
        try:
            stored = json.loads(gzip.decompress(user_cache.read(path)))
            if stored["layout"] != cache_format.LAYOUT:
                raise ValueError("it is another release's")
            if not 0 <= time.time() - stored["first_read"] < MAX_AGE_SECONDS:
                raise ValueError("it is too old")
            picture = cache_format.decode(stored["picture"])
        except _UNUSABLE as error:
            LOG.debug("Reading afresh, and not from %s: %s", path, error)
            return None
        self._first_read = stored["first_read"]
        return picture

    def save(self, picture: Picture) -> None:
        """A run that read no whole cloud leaves the file as it is."""
        if self._first_read is None or not picture.providers:
            return
        stored = {
            "layout": cache_format.LAYOUT,
            "first_read": self._first_read,
            "picture": cache_format.encode(picture),
        }
        try:
            # gzip's checksum is what shows a damaged file.
            user_cache.write(self.path, gzip.compress(json.dumps(stored).encode(), compresslevel=1))
        except OSError as error:
            folder = printable(str(self.path.parent))
            LOG.warning("Cannot keep the cache in %s: %s.", folder, error.strerror)
