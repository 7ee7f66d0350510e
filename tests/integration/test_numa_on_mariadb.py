"""Nova's real rows in MariaDB, read by an account that has only the manual's grant."""

import re

import sqlalchemy as sa

from tests.integration.numa_case import PINNED, NumaCase
from tests.integration.services.base import LOOPBACK
from tests.integration.services.locations import ROOT
from tests.integration.services.mariadb import MariaDB

TABLES = ("compute_nodes", "instance_extra", "pci_devices")
PASSWORD = "s3cret-of-the-reader"


class MariaDBTest(NumaCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.server = cls.enterClassContext(MariaDB())
        for host in ("cn1", "cn2"):
            cls.nova.start_libvirt_host(host, gib=[(8, 0), (8, 0)], cores=4, devices=[0, 1])

    def setUp(self):
        super().setUp()
        self.small = self.flavor(3, 1, {**PINNED, "pci_passthrough:alias": "required:1"})
        self.nova.boot(self.small, "cn1")
        self.admin = self.enterContext(sa.create_engine(self.server.url).connect())
        self.run_sql("DROP DATABASE IF EXISTS nova", "CREATE DATABASE nova", "USE nova")
        self.copy_tables()
        manual = (ROOT / "docs/numa.md").read_text()
        grants = re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1]
        grants = grants.replace("'%'", f"'{LOOPBACK}'").replace("PASSWORD", PASSWORD)
        self.run_sql(*filter(str.strip, grants.split(";")))
        self.addCleanup(self.run_sql, f"DROP USER placement_reader@'{LOOPBACK}'")
        address = self.server.url.partition("@")[2]
        self.url = f"mysql+pymysql://placement_reader:{PASSWORD}@{address}/nova"

    def run_sql(self, *statements):
        for statement in statements:
            self.admin.execute(sa.text(statement))
        self.admin.commit()

    def copy_tables(self):
        url = self.nova.copy_database("cell1", self.folder / "source.db")
        with sa.create_engine(url).connect() as source:
            for name in TABLES:
                table = sa.Table(name, sa.MetaData(), autoload_with=source)
                columns = (sa.Column(one.name, one.type.as_generic()) for one in table.columns)
                copy = sa.Table(name, sa.MetaData(), *columns)
                copy.create(self.admin)
                rows = source.execute(table.select()).mappings().all()
                self.admin.execute(copy.insert(), rows)
        self.admin.commit()

    def selects_of(self, line):
        """The tables that a command selects from, with its answer. It may send nothing else."""
        self.run_sql("TRUNCATE mysql.general_log", "SET GLOBAL log_output = 'TABLE'")
        self.run_sql("SET GLOBAL general_log = 1")
        answer = self.json(f"placement {line}", env={"PLACEMENT_NOVA_DB": self.url})
        self.run_sql("SET GLOBAL general_log = 0")
        query = "SELECT argument FROM mysql.general_log WHERE command_type = 'Query' "
        sent = self.admin.execute(sa.text(query + "AND user_host LIKE 'placement_reader%'"))
        statements = list(sent.scalars())
        self.assertLessEqual({one.split()[0] for one in statements}, {"SELECT", "SET", "ROLLBACK"})
        return re.findall(r"FROM (\w+)", " ".join(statements)), answer

    def test_the_answers_are_those_from_sqlite_in_three_statements(self):
        for line, tables in (
            (f"fit --flavor {self.small}", TABLES[:1]),
            ("headroom", TABLES[:1]),
            ("drain cn1 --allow-cold", TABLES),
        ):
            with self.subTest(line):
                self.assertEqual((list(tables), self.ask(line)), self.selects_of(line))

    def test_a_count_needs_only_one_table_and_a_plan_fails_without_the_others(self):
        self.run_sql(f"REVOKE SELECT ON nova.instance_extra FROM placement_reader@'{LOOPBACK}'")
        self.assertEqual(
            3, self.json(f"placement fit --flavor {self.small} --nova-db {self.url}")["fits"]
        )
        said = self.fails(f"placement drain cn1 --nova-db {self.url}")
        self.assertRegex(said, "database 127.0.0.1/nova failed: SELECT command denied")

    def test_no_password_is_shown_or_saved(self):
        log, saved = self.folder / "log", self.folder / "saved.json"
        for url, exit in ((self.url, 0), (self.url.replace(PASSWORD, f"{PASSWORD}-wrong"), 1)):
            line = f"--debug --log-file {log} placement snapshot {saved} --context --nova-db {url}"
            result = self.cli(line)
            self.assertEqual(exit, result.exit, result.stderr)
            self.assertEqual(bool(exit), "Access denied" in result.stderr)
            for text in (result.stdout, result.stderr, log.read_text(), saved.read_text()):
                self.assertNotIn(PASSWORD, text)
        self.assertIn('"layouts"', saved.read_text())
        self.assertNotIn("placement_reader", saved.read_text())
