"""The folder that holds a sandbox's configuration, database and log."""

import configparser
import contextlib
import fcntl
import os
import sqlite3
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from osc_placement.files import written_whole
from osc_placement.sandbox import SandboxError

_PRIVATE = 0o700
# Doubles as the mark by which a sandbox's folder is told from any other.
_LOCK = "sandbox.lock"


@dataclass(frozen=True)
class Folder:
    """A sandbox's folder, and the paths in it."""

    path: Path
    temporary: bool

    @property
    def config(self) -> Path:
        return self.path / "placement.conf"

    @property
    def database(self) -> Path:
        return self.path / "placement.db"

    @property
    def log(self) -> Path:
        return self.path / "placement.log"

    @property
    def clouds(self) -> Path:
        return self.path / "sandbox-clouds.yaml"

    @property
    def context(self) -> Path:
        """Nova's side of the cloud that it was filled with, where that had one."""
        return self.path / "sandbox-context.json"

    def write_config(self, database_url: str) -> None:
        """Set the options that the sandbox owns, and keep any that the user added."""
        owned = {
            ("api", "auth_strategy"): "noauth2",
            # oslo.config reads a lone "$" as a reference to another option.
            ("placement_database", "connection"): database_url.replace("$", "$$"),
            ("placement_database", "sync_on_startup"): "true",
        }
        if self.temporary:
            owned["placement_database", "sqlite_synchronous"] = "false"
        config = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            config.read(self.config, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError) as error:
            # The parser's own message quotes the line, which may hold a password.
            raise SandboxError(f"{self.config} is not a valid INI file.") from error
        if all(config.get(*key, fallback=None) == value for key, value in owned.items()):
            return
        for (section, option), value in owned.items():
            config.read_dict({section: {option: value}})
        with written_whole(self.config) as draft:
            config.write(draft)


def check_sqlite(database: Path) -> None:
    """Refuse a file that a schema upgrade could make worse."""
    if not database.exists():
        return
    if not os.access(database, os.R_OK | os.W_OK):
        raise SandboxError(f"The database {database} is not writable.")
    try:
        with contextlib.closing(sqlite3.connect(database)) as connection:
            verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error as error:
        verdict = str(error)
    else:
        if verdict == "ok" and tables and "alembic_version" not in tables:
            verdict = "its tables are not Placement's"
    if verdict != "ok":
        raise SandboxError(
            f"The database {database} is damaged ({verdict.splitlines()[-1]}). "
            "It was left as it is; move it away to start afresh."
        )


@contextlib.contextmanager
def open_folder(path: Path | None) -> Iterator[Folder]:
    """Hold ``path`` against other servers; without one, a temporary folder that goes at exit."""
    with contextlib.ExitStack() as stack:
        try:
            if path is None:
                made = tempfile.TemporaryDirectory(prefix="placement-sandbox-")
                folder = Folder(Path(stack.enter_context(made)), temporary=True)
            else:
                folder = Folder(path.resolve(), temporary=False)
                _claim(folder)
            lock = stack.enter_context(open(folder.path / _LOCK, "a"))
            # The kernel drops this lock with the process, so a kill leaves nothing stale.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            folder.clouds.write_text("clouds: {}\n")
        except BlockingIOError:
            raise SandboxError(f"Another sandbox is already serving {path}.") from None
        except OSError as error:
            place = path or "a temporary folder"
            raise SandboxError(f"Cannot write to {place}: {error.strerror}.") from error
        yield folder


def _claim(folder: Folder) -> None:
    path = folder.path
    if "$" in str(path):
        raise SandboxError(f"The service cannot read its config from a path with '$': {path}")
    if path.exists() and not path.is_dir():
        raise SandboxError(f"{path} is a file, not a folder.")
    path.mkdir(mode=_PRIVATE, parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode)
    if not mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        raise SandboxError(f"Cannot write to {path}: the folder is read-only.")
    # Changing the mode of a shared folder, or a real deployment's config, would do harm.
    would_disturb = folder.config.exists() or (mode != _PRIVATE and any(path.iterdir()))
    if would_disturb and not (path / _LOCK).exists():
        raise SandboxError(f"{path} holds files that are not a sandbox's; give an empty folder.")
    path.chmod(_PRIVATE)
