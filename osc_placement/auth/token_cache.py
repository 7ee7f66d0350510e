"""Keeps a login between runs: one private file for each set of credentials."""

import contextlib
import hashlib
import json
import logging
import os
import stat
import time
from pathlib import Path
from typing import TYPE_CHECKING

from osc_placement.api.text import printable
from osc_placement.files import written_whole

if TYPE_CHECKING:
    from keystoneauth1.identity import BaseIdentityPlugin

LOG = logging.getLogger(__name__)
_KEPT_SECONDS = 24 * 60 * 60
_NOT_PRIVATE = stat.S_IRWXG | stat.S_IRWXO


def is_wanted() -> bool:
    return os.environ.get("PLACEMENT_TOKEN_CACHE", "").lower() in ("1", "true", "yes")


class TokenCache:
    """keystoneauth itself logs in afresh when a token is about to expire, or draws a 401."""

    def __init__(self, auth: "BaseIdentityPlugin", system_scope: str | None) -> None:
        self._auth = auth
        self._stored: str | None = None
        self._path: Path | None = None
        if cache_id := auth.get_cache_id():
            home = os.environ.get("XDG_CACHE_HOME", "")
            home = home if os.path.isabs(home) else os.path.expanduser("~/.cache")
            # The cache id leaves the system scope out.
            name = _digest(f"{cache_id} {system_scope}")
            self._path = Path(home, "osc-placement", "tokens", f"{name}.json")

    def load(self) -> bool:
        """Give the plugin the stored login, if there is a sound one."""
        if self._path is None:
            return False
        try:
            entry = json.loads(_read_private(self._path))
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
                _write_private(self._path, json.dumps(entry))
                _forget_old(self._path.parent)
        except OSError as error:
            folder = printable(str(self._path.parent))
            LOG.warning("Cannot keep the token in %s: %s.", folder, error.strerror)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _read_private(path: Path) -> bytes:
    """Someone else's file could name another endpoint, or log us in as them."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode) or found.st_mode & _NOT_PRIVATE:
            raise ValueError("it is not a private file")
        if found.st_uid != os.geteuid():
            raise ValueError("it is another user's")
        return file.read()


def _write_private(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, whole."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The names are hashes of credentials, so they are private too.
    path.parent.chmod(0o700)
    with written_whole(path) as file:
        file.write(text)


def _forget_old(folder: Path) -> None:
    for path in folder.iterdir():
        # Another run may be tidying as well.
        with contextlib.suppress(OSError):
            if path.suffix in (".json", ".tmp") and (
                path.lstat().st_mtime < time.time() - _KEPT_SECONDS
            ):
                path.unlink()
