"""Writes a file whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from osc_placement.api import InvalidInput
from osc_placement.fleet.snapshots.rendering import Plain, write_json, write_yaml


def check_destination(path: Path) -> None:
    """Fail now, rather than after a whole cloud has been read."""
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InvalidInput(f"Cannot write {path}: it is not a regular file.")
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


def save(path: Path, document: Plain, *, overwrite: bool) -> None:
    """As YAML or JSON, by the name's ending. The file has mode 0600 and is on disk on return."""
    write = write_yaml if path.suffix.lower() in (".yaml", ".yml") else write_json
    publish: Callable[[str, Path], None] = os.replace if overwrite else _publish_new
    with _explained(path):
        final = Path(os.path.realpath(path)) if overwrite else path
        descriptor, draft = tempfile.mkstemp(dir=final.parent, prefix=".placement-", suffix=".tmp")
        try:
            with open(descriptor, "w", encoding="utf-8", newline="\n") as stream:
                write(document, stream)
                stream.flush()
                os.fsync(descriptor)
            publish(draft, final)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
        _sync_folder(final.parent)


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


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise InvalidInput(f"Cannot write {path}: it already exists.") from error
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror or error}.") from error
