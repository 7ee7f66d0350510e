"""Writes a file whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO


@contextlib.contextmanager
def written_whole(path: Path, *, overwrite: bool = True, mode: int = 0o600) -> Iterator[TextIO]:
    """A stream to a draft, which takes the file's place once it is on disk."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".placement-", suffix=".tmp")
    try:
        with open(descriptor, "w", encoding="utf-8", newline="\n") as stream:
            yield stream
            stream.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        (os.replace if overwrite else _publish_new)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    _sync_folder(path.parent)


def _publish_new(draft: str, final: Path) -> None:
    try:
        os.link(draft, final)
    except FileExistsError:
        raise
    except OSError:
        # This file system has no hard links: claim the name, then fill it.
        final.touch(mode=0o600, exist_ok=False)
        os.replace(draft, final)


def _sync_folder(folder: Path) -> None:
    # Some file systems cannot sync a folder; the file's own content is safe by now.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
