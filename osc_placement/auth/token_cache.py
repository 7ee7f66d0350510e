"""Keeps a login between runs: one private file for each set of credentials."""

import hashlib
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from osc_placement import user_cache
from osc_placement.api.text import printable

if TYPE_CHECKING:
    from keystoneauth1.identity import BaseIdentityPlugin

LOG = logging.getLogger(__name__)


def is_wanted() -> bool:
    return user_cache.is_turned_on("PLACEMENT_TOKEN_CACHE")


class TokenCache:
    """keystoneauth itself logs in afresh when a token is about to expire, or draws a 401."""

    def __init__(self, auth: "BaseIdentityPlugin", system_scope: str | None) -> None:
        self._auth = auth
        self._stored: str | None = None
        self._path: Path | None = None
        if cache_id := auth.get_cache_id():
            # The cache id leaves the system scope out.
            name = _digest(f"{cache_id} {system_scope}")
            self._path = user_cache.folder("tokens") / f"{name}.json"

    def load(self) -> bool:
        """Give the plugin the stored login, if there is a sound one."""
        if self._path is None:
            return False
        try:
            entry = json.loads(user_cache.read(self._path))
            checksum = entry.pop("sha256")
            if checksum != _digest(json.dumps(entry)):
                raise ValueError("it is damaged")
            self._auth.set_auth_state(json.dumps(entry))
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
        ) as error:
            LOG.debug("No token to reuse in %s: %s", self._path, type(error).__name__)
            return False
        self._stored = self._auth.get_auth_state()
        return True

    def save(self) -> None:
        """Store the plugin's present login, or forget one that was refused."""
        state = self._auth.get_auth_state()
        if self._path is None or state == self._stored:
            return
        self._stored = state
        try:
            if state is None:
                self._path.unlink(missing_ok=True)
            else:
                entry = {**json.loads(state), "sha256": _digest(state)}
                user_cache.write(self._path, json.dumps(entry).encode())
        except OSError as error:
            folder = printable(str(self._path.parent))
            LOG.warning("Cannot keep the token in %s: %s.", folder, error.strerror)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
