"""A throw-away MariaDB server.

``python -m tests.integration.services.mariadb -- COMMAND...`` runs COMMAND with the server's URL
in PLACEMENT_TEST_DATABASE, and ends with its exit code.
"""

import os
import secrets
import sys

import pymysql

from osc_placement.sandbox import child
from tests.integration.services.base import LOOPBACK, Service, free_port
from tests.integration.services.locations import MARIADB_PROGRAMS, system_program


class MariaDB(Service):
    """``url`` is a SQLAlchemy URL without a database, for ``Sandbox(database_server=...)``."""

    def _start(self):
        server, installer = map(system_program, MARIADB_PROGRAMS)
        if not (server and installer):
            raise RuntimeError("MariaDB is missing. Run: python -m tests.integration.install")
        self._port, self._password = free_port(), secrets.token_hex(16)
        self.url = f"mysql+pymysql://tests:{self._password}@{LOOPBACK}:{self._port}"
        options = [
            "--no-defaults",
            f"--datadir={self.folder}/data",
            "--skip-name-resolve",
            "--innodb-log-file-size=16M",
            "--innodb-flush-log-at-trx-commit=0",
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]
        self._run([installer, *options, "--skip-test-db"])
        (self.folder / "init.sql").write_text(
            f"GRANT ALL ON *.* TO tests@'{LOOPBACK}' IDENTIFIED BY '{self._password}' "
            "WITH GRANT OPTION;\n"
        )
        self._spawn(
            [
                server,
                *options,
                f"--bind-address={LOOPBACK}",
                f"--port={self._port}",
                # Relative to the data folder, since a socket's path has a short limit.
                "--socket=mariadb.sock",
                f"--init-file={self.folder}/init.sql",
                "--max-connections=500",
            ]
        )
        self.wait_for("MariaDB to start", self._answers)

    def _answers(self):
        try:
            pymysql.connect(
                host=LOOPBACK, port=self._port, user="tests", password=self._password
            ).close()
        except pymysql.OperationalError:
            return False
        return True


def main(words):
    if len(words) < 2 or words[0] != "--":
        print("usage: python -m tests.integration.services.mariadb -- COMMAND...", file=sys.stderr)
        return 2
    with MariaDB() as server:
        return child.run(words[1:], {**os.environ, "PLACEMENT_TEST_DATABASE": server.url})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
