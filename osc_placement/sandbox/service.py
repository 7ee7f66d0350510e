"""Loads the published Placement service, and serves it with waitress behind a token check."""

import contextlib
import hmac
import importlib.util
import json
import logging
import socket
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from osc_placement.sandbox import SandboxError
from osc_placement.sandbox.folder import Folder, check_sqlite

if TYPE_CHECKING:
    from sqlalchemy import URL

LOOPBACK = "127.0.0.1"
_THREADS = 8
_REFUSAL = json.dumps(
    {
        "error": {
            "code": 401,
            "title": "Unauthorized",
            "message": "The request does not carry this sandbox's token.",
        }
    }
).encode()


def require_extra() -> None:
    for module, package in (("placement", "openstack-placement"), ("waitress", "waitress")):
        spec = importlib.util.find_spec(module)
        if spec is None or spec.origin is None:
            raise SandboxError(
                f"{package} is missing. Install the 'sandbox' extra, from a clone of "
                "osc-placement: pip install '.[sandbox]'"
            )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise SandboxError(f"Cannot listen on port {port}: {cause}.") from error


def parse_database_url(text: str) -> "URL":
    """Check ``--database`` without connecting. No message repeats it: it may hold a password."""
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(text)
        url.get_dialect().import_dbapi()
    except ImportError as error:
        raise SandboxError(
            f"--database needs the Python driver '{error.name}', which is not installed. "
            "The sandbox comes with the one for mysql+pymysql:// URLs."
        ) from error
    except (sqlalchemy.exc.ArgumentError, ValueError) as error:
        raise SandboxError(
            "--database is not a known SQLAlchemy URL, such as mysql+pymysql://user@host/name."
        ) from error
    if url.get_backend_name() == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise SandboxError("--database needs a file; leave it out for a throw-away database.")
        return url.set(database=str(Path(url.database).resolve()))
    return url


@contextlib.contextmanager
def serve(
    listener: socket.socket, folder: Folder, token: str, database: "URL | None"
) -> Iterator[None]:
    """Bring the schema up to date, then answer requests until the block ends."""
    import sqlalchemy
    import waitress.server

    url = database or sqlalchemy.URL.create("sqlite", database=str(folder.database))
    on_sqlite = url.get_backend_name() == "sqlite"
    if on_sqlite:
        check_sqlite(Path(url.database or ""))
    try:
        _log_to(folder.log)
        folder.write_config(url.render_as_string(hide_password=False))
    except OSError as error:
        raise SandboxError(f"Cannot write to {folder.path}: {error.strerror}.") from error
    watched: dict[int, Any] = {}
    server: Any = waitress.server.create_server(
        guard(_load(folder, url), token),
        map=watched,
        sockets=[listener],
        # SQLite fails concurrent writers on its locks instead of queueing them.
        threads=1 if on_sqlite else _THREADS,
        connection_limit=500,
    )
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    try:
        yield
    finally:
        # Lets a request in progress finish before its database is removed.
        server.task_dispatcher.shutdown()
        # The loop ends when it has nothing to watch. It would die noisily on a closed listener.
        server.trigger.pull_trigger(watched.clear)
        loop.join()
        server.close()


def _log_to(path: Path) -> None:
    logging.basicConfig(
        filename=path, level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s"
    )
    logging.captureWarnings(True)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)


def _load(folder: Folder, url: "URL") -> WSGIApplication:
    from oslo_config import cfg
    from placement import conf, db_api, deploy

    config = cfg.ConfigOpts()
    conf.register_opts(config)
    try:
        # use_env: oslo.config would let an OS_PLACEMENT_DATABASE__CONNECTION outrank the file.
        config([], default_config_files=[str(folder.config)], default_config_dirs=[], use_env=False)
        # By default an unreachable database is retried in silence for 100 seconds.
        config.set_override("max_retries", 0, group="placement_database")
        db_api.configure(config)
        application: WSGIApplication = deploy.loadapp(config)
    except Exception as error:  # oslo, alembic and each driver raise their own kinds
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        if url.password:
            cause = cause.replace(url.password, "***")
        place = url.set(query={}).render_as_string(hide_password=True)
        raise SandboxError(f"Placement cannot start on {place}: {cause}") from error
    return application


def guard(service: WSGIApplication, token: str) -> WSGIApplication:
    """Let in only ``token``, as an admin with the service role. ``noauth2`` trusts anyone."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        offered = environ.get("HTTP_X_AUTH_TOKEN", "").encode("latin-1")
        # The version document is public behind Keystone too.
        public = environ["PATH_INFO"] == "/"
        if not public and not hmac.compare_digest(offered, token.encode()):
            start_response("401 Unauthorized", [("Content-Type", "application/json")])
            return [_REFUSAL]
        # noauth2 takes the token for the user's name, and would log it as such.
        environ["HTTP_X_AUTH_TOKEN"] = "admin"
        environ["HTTP_X_ROLES"] = "admin,service"
        return service(environ, start_response)

    return application
