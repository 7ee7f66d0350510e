"""Files in the user's cache folder, which only that user may read."""

import contextlib
import os
import stat
import time
from pathlib import Path

from osc_placement.files import written_whole

_KEPT_SECONDS = 24 * 60 * 60
_NOT_PRIVATE = stat.S_IRWXG | stat.S_IRWXO


def is_turned_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes")


def folder(name: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/.cache")
    return Path(home, "osc-placement", name)


def read(path: Path) -> bytes:
    """Someone else's file could describe another cloud, or log us in as them."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode) or found.st_mode & _NOT_PRIVATE:
            raise ValueError("it is not a private file")
        if found.st_uid != os.geteuid():
            raise ValueError("it is another user's")
        return file.read()


def write(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, whole. The folder's day-old files are removed."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The names are hashes of credentials, so they are private too.
    path.parent.chmod(0o700)
    _remove_old_files(path.parent)
    with written_whole(path) as file:
        file.buffer.write(content)


def _remove_old_files(parent: Path) -> None:
    for path in parent.iterdir():
        # Another run may be tidying as well.
        with contextlib.suppress(OSError):
            is_old = path.lstat().st_mtime < time.time() - _KEPT_SECONDS
            if is_old and path.suffix in (".json", ".gz", ".tmp"):
                path.unlink()
