"""Snapshots where ratios are rounded, case is ignored and writes really run side by side."""

from tests.integration.services.mariadb import MariaDB
from tests.support.proxy import SILENCE
from tests.support.sandbox import Sandbox
from tests.support.snapshots import PORTABLE_NAMES, SnapshotCase, numbered

EVERYTHING = ("--allocations", "--prune")


class MariaDBTest(SnapshotCase):
    @classmethod
    def setUpClass(cls):
        server = cls.enterClassContext(MariaDB())
        cls.mysql = cls.enterClassContext(Sandbox(database_server=server.url))

    sandbox_options = {"database_server": None}

    def use_mysql(self):
        self.sandbox, self.env = self.mysql, self.mysql.env
        self.mysql.reset()

    def test_a_restore_from_sqlite_shows_no_drift(self):
        self.build_cloud(0, size=20, names=PORTABLE_NAMES)
        exact = self.snapshot()
        self.use_mysql()
        self.apply(exact, "--allocations")
        content, rounded = self.content(), self.snapshot("rounded.json")
        self.assertIn("1.23456789", exact.read_text())
        self.assertIn("1.23457", rounded.read_text())
        self.assertEqual([], self.apply(exact, *EVERYTHING))
        self.assertEqual([], self.json("placement diff", exact, rounded, *EVERYTHING))
        self.mysql.reset()
        self.apply(rounded, "--allocations")
        self.assertEqual(content, self.content())

    def test_a_claim_that_only_the_exact_ratio_admits(self):
        cpus = {"total": 3_000_000, "allocation_ratio": 1.0000004}
        self.claim({self.provider("cn1", VCPU=cpus): {"VCPU": 3_000_001}})
        path = self.snapshot()
        self.use_mysql()
        self.apply(path, "--allocations")
        self.assertEqual([], self.json("placement diff", path, *EVERYTHING))

    def widen_without_an_answer(self):
        """Returns the host, and a function that lets the write arrive and gives its status."""
        self.use_mysql()
        host = self.provider("cn1", VCPU=8)
        entry = {"uuid": numbered(1, "5e"), "project_id": "p", "user_id": "u"}
        path = self.file(consumers=[{**entry, "allocations": {"cn1": {"VCPU": 12}}}])
        proxy = self.through_proxy(lambda seen: SILENCE if b'"total": 12' in seen.body else None)
        ended = self.cli("placement apply --allocations", path, env={"OS_API_TIMEOUT": "3"})
        self.assertEqual(1, ended.exit, ended.stderr)
        self.env = self.mysql.env
        self.assertEqual((8, 1), self.total_and_records(host))
        late = next(seen for seen in proxy.writes if seen.path.endswith("/inventories"))
        return host, lambda: proxy.forward(late).status

    def total_and_records(self, host):
        return self.part(host, "inventories")["VCPU"]["total"], len(self.state()["traits"])

    def test_a_widening_that_lands_late_is_found_by_the_audit_and_mended(self):
        host, land = self.widen_without_an_answer()
        self.assertEqual((200, (12, 1)), (land(), self.total_and_records(host)))
        rows = self.json("placement audit", exit=3)
        (row,) = (row for row in rows if row["kind"] == "widened_inventory")
        self.assertEqual(("cn1", "warning"), (row["name"], row["severity"]))
        self.paste(row["remedy"])
        self.assertEqual((8, 0), self.total_and_records(host))
        self.assertNotIn("widened_inventory", self.ok("placement audit -f json").stdout)

    def test_a_widening_cannot_land_once_the_next_apply_has_dropped_its_record(self):
        host, land = self.widen_without_an_answer()
        self.apply(self.file())
        self.assertEqual((409, (8, 0)), (land(), self.total_and_records(host)))

    def test_many_consumers_of_one_pool(self):
        self.use_mysql()
        owner = {"project_id": "p", "user_id": "u", "type": "INSTANCE"}
        held = {"allocations": {"pool": {"DISK_GB": 1}}}
        path = self.file(
            providers=[{"name": "pool", "uuid": numbered(1), "inventories": {"DISK_GB": 40}}],
            consumers=[{"uuid": numbered(n, "5e"), **owner, **held} for n in range(60)],
        )
        self.apply(path, "--allocations")
        self.assertEqual({"DISK_GB": 60}, self.part(numbered(1), "usages"))
        self.assertEqual([], self.json("placement diff", path, *EVERYTHING))

    def test_side_by_side_writes_in_one_tree_and_to_new_aggregates(self):
        self.use_mysql()
        children = [{"name": f"child{n}", "parent": "root"} for n in range(30)]
        self.apply(self.file(providers=[{"name": "root"}, *children]))
        for number in range(5):
            self.ok("resource provider aggregate add --all --aggregate", numbered(number))
        joined = [len(entry[-1]) for entry in self.state()["providers"].values()]
        self.assertEqual([5] * 31, joined)
        self.apply(self.file(providers=[]), "--prune", "--yes")
        self.assertEqual({}, self.state()["providers"])

    def test_every_resource_class_is_defined(self):
        self.use_mysql()
        names = [f"CUSTOM_{number:02d}" for number in range(30)]
        self.apply(self.file(resource_classes=names))
        self.assertLessEqual(set(names), set(self.content()["classes"]))

    def test_names_that_differ_only_in_case(self):
        twins = self.file(providers=[{"name": "cn"}, {"name": "CN"}])
        self.assertEqual(2, len(self.apply(twins)))
        self.use_mysql()
        self.assertIn("ignores case", self.fails("placement apply", twins))
        self.assertEqual({}, self.state()["providers"])
        one, two = self.provider("a"), self.provider("é")
        self.apply(self.file(providers=[{"uuid": one, "name": "E"}, {"uuid": two, "name": "A"}]))
        self.assertEqual("E", self.http("GET", f"/resource_providers/{one}")["name"])
