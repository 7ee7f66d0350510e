"""resource provider allocation list and move"""

from tests.support.fake_nova import FakeNova
from tests.support.snapshots import SnapshotCase, numbered

LIST, MOVE = "resource provider allocation list", "resource provider allocation move"
STORAGE = numbered(1, "a6")


class ConsumerCase(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.pool = self.pool_named("pool")
        self.old = self.provider("old", aggregates=[STORAGE], MEMORY_MB=64)
        self.numa = self.provider("old_numa", parent=self.old, VCPU=8)
        self.new = self.provider("new", aggregates=[STORAGE], MEMORY_MB=64, VCPU=4)
        self.disk = {self.pool: {"DISK_GB": 5}}
        self.start = {self.old: {"MEMORY_MB": 8}, self.numa: {"VCPU": 2}, **self.disk}
        self.server = self.claim(self.start, project="web", consumer_type="INSTANCE")

    def pool_named(self, name):
        sharing = ["MISC_SHARES_VIA_AGGREGATE"]
        return self.provider(name, traits=sharing, aggregates=[STORAGE], DISK_GB=100)


class ListTest(ConsumerCase):
    def test_rows_selection_and_owners(self):
        other = self.claim({self.new: {"VCPU": 1}})
        self.assertEqual(["new", "old", "old_numa", "pool"], [r["name"] for r in self.json(LIST)])
        row = {"consumer": other, "name": "new", "uuid": self.new, "resources": {"VCPU": 1}}
        self.assertEqual([row], self.json(LIST, "new"))
        self.assertEqual([row], self.json(LIST, "--project-id", "project"))
        owner = {"project_id": "project", "user_id": "user", "consumer_type": "unknown"}
        self.assertEqual([row | owner], self.json(LIST, "new", "--long"))
        rows = self.json(LIST, "--in-tree", "old", "--long")
        self.assertEqual(["INSTANCE"] * 2, [row["consumer_type"] for row in rows])
        self.assertEqual([], self.json(LIST, "--project-id", "nobody"))
        shown = self.ok(LIST, "new", "--long", terminal=True, env={"NO_COLOR": "1"}).stdout
        self.assertEqual(
            f"new\n  {other}  1 VCPU\n    project project, user user, type unknown\n", shown
        )


class MoveTest(ConsumerCase):
    def move(self, source, target, *options):
        rows = self.json(MOVE, self.server, "--from", source, "--to", target, *options)
        return {row["resource_provider"]: row["resources"] for row in rows}

    def refusal(self, source, target):
        state = self.state()
        words = (self.server, "--from", source, "--to", target)
        message = self.fails(MOVE, *words)
        self.assertEqual(message, self.fails(MOVE, *words, "--dry-run"))
        self.assertEqual(state, self.state())
        return message

    def test_moves_the_whole_tree_in_one_write_and_only_once(self):
        owners, proxy = self.content()["consumers"], self.through_proxy()
        wanted = {self.new: {"MEMORY_MB": 8, "VCPU": 2}, **self.disk}
        self.assertEqual((wanted, []), (self.move("old", "new", "--dry-run"), proxy.writes))
        for _ in range(2):
            self.assertEqual(wanted, self.move("old", "new"))
        self.assertEqual((wanted, 1), (self.held(self.server), len(proxy.writes)))
        self.assertEqual(owners, self.content()["consumers"])
        self.assertEqual(self.start, self.move("new", "old"))

    def test_an_untyped_consumer_stays_untyped(self):
        self.server = self.claim({self.numa: {"VCPU": 1}})
        self.move("old", "new")
        self.assertEqual("unknown", self.content()["consumers"][self.server][2])

    def test_naming_a_child_settles_an_ambiguous_target(self):
        root = self.provider("big", aggregates=[STORAGE], MEMORY_MB=64)
        zero, one = (self.provider(f"big{n}", parent=root, VCPU=8) for n in (0, 1))
        self.assertIn("ambiguous: big0, big1", self.refusal("old", "big"))
        rest = {root: {"MEMORY_MB": 8}, **self.disk}
        self.assertEqual({one: {"VCPU": 2}, **rest}, self.move("old", "big1"))
        self.assertEqual({zero: {"VCPU": 2}, **rest}, self.move("big1", "big0"))

    def test_a_pool_moves_when_it_is_named(self):
        other = self.pool_named("other")
        del self.start[self.pool]
        self.assertEqual({**self.start, other: {"DISK_GB": 5}}, self.move("pool", "other"))

    def test_refusals(self):
        self.provider("tiny", MEMORY_MB=4, VCPU=8)
        self.provider("coarse", MEMORY_MB=64, VCPU={"total": 8, "step_size": 4})
        self.provider("cpuless", MEMORY_MB=64)
        self.assertIn("4 are free", self.refusal("old", "tiny"))
        self.assertIn("unit limits", self.refusal("old", "coarse"))
        self.assertIn("no VCPU inventory", self.refusal("old", "cpuless"))
        self.assertIn("holds nothing on tiny", self.refusal("tiny", "new"))
        self.assertIn("are both old", self.refusal("old", self.old))
        self.reclaim(self.server, {**self.start, self.new: {"VCPU": 2}})
        self.assertIn("already holds VCPU on new", self.refusal("old", "new"))
        self.server = numbered(9)
        self.assertIn("holds nothing", self.refusal("old", "new"))

    def test_a_resize_between_read_and_write_is_kept(self):
        self.before_first_write(lambda: self.reclaim(self.server, {self.numa: {"VCPU": 3}}))
        self.assertEqual({self.new: {"VCPU": 3}}, self.move("old", "new"))

    def test_warns_of_leaving_a_nova_host_unless_the_server_has_left_it(self):
        def warning(**env):
            words = (self.server, "--from", "old", "--to", "new", "--dry-run")
            return self.ok(MOVE, *words, env=env).stderr.partition("Dry run")[0]

        self.assertEqual("", warning())
        self.put(self.old, "traits", ["COMPUTE_NODE"])
        self.assertIn("if the server still runs on old, its claim will be misplaced", warning())
        nova = self.enterContext(FakeNova())
        nova.add_server(self.server, "old")
        self.assertIn("Nova has it ACTIVE on old", warning(**nova.variables))
        nova.servers.clear()
        nova.add_server(self.server, "new")
        self.assertEqual("", warning(**nova.variables))

    def test_warns_where_the_target_cannot_reach_the_pool(self):
        self.provider("apart", MEMORY_MB=64, VCPU=8)
        result = self.ok(MOVE, self.server, "--from", "old", "--to", "apart")
        self.assertIn("pool has no aggregate in common", result.stderr)
