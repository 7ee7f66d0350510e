"""Snapshots where ratios are rounded, case is ignored and writes really run side by side."""

from tests.integration.services.mariadb import MariaDB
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
