"""Reads and writes the files of the cache. A bad file is ignored, and a failed write only warns."""

import gzip
import json
import logging
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from osc_placement import user_cache
from osc_placement.api.text import printable
from osc_placement.sources.cache_format import LAYOUT, Plain

T = TypeVar("T")
LOG = logging.getLogger(__name__)

#: A few changes leave no trace that is cheap to find, so all is read afresh at least this often.
MAX_AGE_SECONDS = 6 * 60 * 60

# What a file that is missing, damaged or of another shape raises.
_UNUSABLE = (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError)


def is_recent(read_at: float) -> bool:
    return 0 <= time.time() - read_at < MAX_AGE_SECONDS


def read(path: Path, decode: Callable[[Plain], T]) -> T | None:
    """None if the file is unusable. ``decode`` can say so too, with a ``ValueError``."""
    try:
        stored = json.loads(gzip.decompress(user_cache.read(path)))
        if stored["layout"] != LAYOUT:
            raise ValueError("it is another release's")
        return decode(stored)
    except _UNUSABLE as error:
        LOG.debug("Reading afresh, and not from %s: %s", path, error)
        return None


def write(path: Path, content: Plain) -> None:
    text = json.dumps({"layout": LAYOUT, **content})
    try:
        # gzip's checksum is what shows a damaged file.
        user_cache.write(path, gzip.compress(text.encode(), compresslevel=1))
    except OSError as error:
        folder = printable(str(path.parent))
        LOG.warning("Cannot keep the cache in %s: %s.", folder, error.strerror)
