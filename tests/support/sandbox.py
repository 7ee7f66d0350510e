"""A real Placement service for tests and benchmarks, run through ``placement-sandbox``."""

import contextlib
import functools
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import requests

# Set to a MySQL server's URL to run the tests there, each sandbox in a database of its own.
DATABASE_SERVER = os.environ.get("PLACEMENT_TEST_DATABASE")
# Set these to other environments' interpreters, to take the service or the programs from there.
SERVICE_PYTHON = os.environ.get("PLACEMENT_TEST_SERVICE_PYTHON") or sys.executable
CLIENT_PYTHON = os.environ.get("PLACEMENT_TEST_CLIENT_PYTHON") or sys.executable

_LAUNCH = (SERVICE_PYTHON, "-P", Path(__file__).with_name("sandbox_main.py"))


def clean_environment():
    """The process's variables, less any that could point a client at a real cloud."""
    prefixes = ("OS_", "PLACEMENT_", "CLIFF_", "PYTHONPATH")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
    return {**kept, "PATH": f"{Path(CLIENT_PYTHON).parent}{os.pathsep}{kept.get('PATH', '')}"}


@functools.cache
def service_release():
    """The major version of the Placement that the sandboxes run."""
    code = "from importlib.metadata import version; print(version('openstack-placement'))"
    return int(subprocess.check_output([SERVICE_PYTHON, "-c", code], text=True).split(".")[0])


def read_exports(stream):
    """The variables that a starting sandbox prints, read up to its 'ready' line."""
    variables = {}
    for line in stream:
        if line.startswith("#"):
            return variables
        if line.startswith("export "):
            name, _, value = shlex.split(line)[1].partition("=")
            variables[name] = value
    raise RuntimeError("The sandbox ended before it was ready.")


class Sandbox:
    """A running service: ``url``, ``token``, and ``env`` for a client's process.

    ``max_version`` makes the service stop at that microversion, as an older release does.
    ``config`` is added to placement.conf. ``args`` go to ``placement-sandbox``.
    Without ``hurry`` it takes as long as a user's, which benchmarks need.
    """

    def __init__(
        self, *args, max_version="", config="", database_server=DATABASE_SERVER, hurry=True
    ):
        self.folder = Path(tempfile.mkdtemp(prefix="placement-test-"))
        (self.folder / "sandbox.lock").touch()
        (self.folder / "placement.conf").write_text(
            f"[placement_database]\nsqlite_synchronous = false\n{config}\n"
        )
        if database_server:
            self._database = _MySQL(database_server)
            args = (*args, "--database", self._database.url)
        else:
            self._database = _SQLite(self.folder / "placement.db")
        self._process = subprocess.Popen(
            [*_LAUNCH, max_version, "yes" if hurry else "", "--data", self.folder, *args],
            stdout=subprocess.PIPE,
            text=True,
            env=clean_environment(),
        )
        self.variables = read_exports(self._process.stdout)
        self.url = self.variables["OS_ENDPOINT"]
        self.token = self.variables["OS_TOKEN"]
        self.env = {**clean_environment(), **self.variables}
        self._session = requests.Session()
        self._session.trust_env = False
        self._started_as = self.save()

    def http(self, method, path, body=None, version="latest", **params):
        """One request that passes through none of the product's code."""
        headers = {
            "X-Auth-Token": self.token,
            "OpenStack-API-Version": f"placement {version}",
            "Accept": "application/json",
        }
        return self._session.request(
            method, self.url + path, json=body, params=params, headers=headers, timeout=120
        )

    def fill(self, cloud):
        """Write a ``Cloud`` into an empty service, as ``--demo-size`` does."""
        import sqlalchemy

        from osc_placement.sandbox.database import write_cloud

        for route, names in (
            ("traits", cloud.traits),
            ("resource_classes", cloud.resource_classes),
        ):
            for name in (name for name in sorted(names) if name.startswith("CUSTOM_")):
                self.http("PUT", f"/{route}/{name}").raise_for_status()
        write_cloud(
            sqlalchemy.create_engine(self._database.url, poolclass=sqlalchemy.NullPool), cloud
        )

    def save(self):
        """The database's present state, for ``reset``."""
        return self._database.save()

    def reset(self, state=None):
        """Go back to a saved state; by default, the one at start-up."""
        self._database.restore(state or self._started_as)

    def cpu_seconds(self):
        """How long the service has worked so far."""
        import psutil

        return sum(psutil.Process(self._process.pid).cpu_times()[:2])

    def stop(self):
        self._session.close()
        self._process.terminate()
        self._process.communicate()
        self._database.drop()
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _SQLite:
    def __init__(self, path):
        self._path, self.url = path, f"sqlite:///{path}"

    def save(self):
        with contextlib.closing(sqlite3.connect(self._path)) as live:
            return live.serialize()

    def restore(self, state):
        with (
            contextlib.closing(sqlite3.connect(":memory:")) as saved,
            contextlib.closing(sqlite3.connect(self._path)) as live,
        ):
            saved.deserialize(state)
            live.execute("PRAGMA synchronous = OFF")
            saved.backup(live)

    def drop(self):
        """Nothing to do: the file goes with the folder."""


class _MySQL:
    def __init__(self, server):
        import sqlalchemy

        self._name = f"placement_{uuid.uuid4().hex}"
        url = sqlalchemy.make_url(server)
        self.url = url.set(database=self._name).render_as_string(hide_password=False)
        self._engine = sqlalchemy.create_engine(url)
        with self._engine.begin() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {self._name} CHARACTER SET utf8mb4")

    def save(self):
        with self._engine.begin() as connection:
            run = connection.exec_driver_sql
            tables = run(f"SHOW TABLES FROM {self._name}").scalars().all()
            return {
                table: [tuple(row) for row in run(f"SELECT * FROM {self._name}.{table}")]
                for table in tables
            }

    def restore(self, state):
        with self._engine.begin() as connection:
            run = connection.exec_driver_sql
            run("SET FOREIGN_KEY_CHECKS = 0")
            # VCPU's id is 0, which MySQL would otherwise replace with the next free one.
            run("SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")
            for table, rows in state.items():
                run(f"DELETE FROM {self._name}.{table}")
                if rows:
                    marks = ", ".join(["%s"] * len(rows[0]))
                    run(f"INSERT INTO {self._name}.{table} VALUES ({marks})", rows)

    def drop(self):
        with self._engine.begin() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {self._name}")
        self._engine.dispose()
