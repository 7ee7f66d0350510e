"""placement apply of a file that may not do what its author meant"""

from tests.functional.fleet.test_apply import SERVER
from tests.support.case import needs_one_time_use
from tests.support.snapshots import SnapshotCase

NOVAS_FILE = """\
meta:
  schema_version: "1.0"
providers:
  - identification:
      name: cn1
    traits:
      additional:
        - CUSTOM_QUIET
"""


def unwrapped(shown):
    return shown.replace("\r\n  ", " ")


class DoubtCase(SnapshotCase):
    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", traits=["COMPUTE_NODE"], VCPU=8, MEMORY_MB=64)

    def warnings(self, path, *options):
        """Those of a run without a terminal, which come before its first write and never ask."""
        done = self.ok("placement apply", path, *options)
        self.assertNotIn("[y/N]", done.stderr)
        return done.stderr

    def declined(self, path, *options):
        state = self.state()
        code, shown = self.answering("n", "apply", path, *options)
        self.assertEqual((1, state), (code, self.state()), shown)
        self.assertRegex(shown, r"Go ahead\? \[y/N\] Nothing was changed")
        return unwrapped(shown)


class HandWrittenTest(DoubtCase):
    LOSS = "this removes from cn1: inventories MEMORY_MB; traits COMPUTE_NODE"

    def setUp(self):
        super().setUp()
        entry = {"name": "cn1", "inventories": {"VCPU": 16}, "traits": ["CUSTOM_GOLD"]}
        self.path = self.file(providers=[entry])

    def test_a_terminal_is_shown_what_would_go_and_is_asked(self):
        undo = self.folder / "undo.json"
        self.assertRegex(self.declined(self.path, "--undo-file", undo), f"{self.LOSS}.*\n.*--merge")
        self.assertFalse(undo.exists())
        self.assertEqual(0, self.answering("y", "apply", self.path)[0])
        self.assertEqual(["CUSTOM_GOLD"], self.part(self.host, "traits"))

    def test_merge_yes_and_dry_run_ask_nothing(self):
        for option in ("--dry-run", "--merge", "--yes"):
            with self.subTest(option):
                code, shown = self.answering("n", "apply", self.path, option)
                warned = self.LOSS in unwrapped(shown)
                self.assertEqual((0, option != "--merge"), (code, warned), shown)

    def test_a_script_is_warned_and_runs(self):
        self.assertIn(self.LOSS, self.cli("placement diff", self.path).stderr)
        self.assertRegex(self.warnings(self.path), f"{self.LOSS}.*\n.*--merge")
        self.assertEqual(["CUSTOM_GOLD"], self.part(self.host, "traits"))

    def test_a_name_that_is_nearly_a_providers(self):
        for name, told in [
            (self.host, f"named {self.host}, the UUID of cn1"),
            (" cn1 ", "creates ' cn1 ' beside 'cn1'"),
            ("cn1.example.org", "creates 'cn1.example.org' beside 'cn1'"),
        ]:
            with self.subTest(name):
                path = self.file(providers=[{"name": name}])
                self.assertIn(told, self.warnings(path, "--dry-run"))
        self.assertEqual("", self.warnings(self.file(providers=[{"name": "cn2"}])))

    def test_a_misspelt_name_is_named_as_the_cause_of_a_missing_total(self):
        path = self.file(providers=[{"name": "cnn1", "inventories": {"VCPU": {"reserved": 1}}}])
        message = self.fails("placement apply --merge", path)
        self.assertIn("no provider has that name (did you mean 'cn1'?)", message)

    def test_novas_provider_yaml_is_told_from_ours(self):
        path = self.folder / "provider.yaml"
        path.write_text(NOVAS_FILE)
        for command in ("diff", "apply"):
            self.assertIn("nova-compute's provider.yaml", self.fails("placement", command, path))


class WrongSnapshotTest(DoubtCase):
    def test_another_clouds(self):
        path = self.snapshot()
        self.sandbox.reset()
        self.assertEqual("", self.warnings(path))
        self.sandbox.reset()
        self.provider("other", VCPU=8)
        self.assertIn("another cloud's snapshot", self.declined(path))
        self.assertIn("another cloud's snapshot", self.warnings(path))
        self.assertEqual(2, len(self.state()["providers"]))

    def test_an_old_one_with_allocations(self):
        self.claim({self.host: {"VCPU": 1}}, uuid=SERVER)
        path = self.snapshot()
        self.http("DELETE", f"/allocations/{SERVER}")
        self.put(self.host, "traits", ["COMPUTE_NODE", "COMPUTE_STATUS_DISABLED"])
        for shown in (self.declined(path, "--allocations"), self.warnings(path, "--allocations")):
            self.assertIn("puts cn1 on offer again", shown)
            self.assertIn(f"creates the consumer {SERVER}", shown)
            self.assertIn("--merge", shown)
        self.assertEqual({self.host: {"VCPU": 1}}, self.held(SERVER))

    def test_an_old_one_of_a_server_that_has_moved(self):
        other = self.provider("cn2", VCPU=8)
        self.claim({self.host: {"VCPU": 1}}, uuid=SERVER)
        path = self.snapshot()
        self.reclaim(SERVER, {other: {"VCPU": 1}})
        words = (path, "--allocations", "--dry-run")
        self.assertIn(f"takes shares away from the consumer {SERVER}", self.warnings(*words))
        self.assertIn(f"{SERVER} a share on a second host", self.warnings(*words, "--merge"))

    @needs_one_time_use
    def test_an_old_one_of_a_retired_host_and_a_used_device(self):
        retired = self.provider("cn2", traits=["COMPUTE_NODE"])
        device = self.provider("gpu", parent=self.host, traits=["HW_PCI_ONE_TIME_USE"], PGPU=1)
        path = self.snapshot()
        self.http("DELETE", f"/resource_providers/{retired}")
        self.put(device, "inventories", {"PGPU": {"total": 1, "reserved": 1}})
        shown = self.warnings(path, "--merge", "--dry-run")
        self.assertIn("creates the host cn2, which may have been retired", shown)
        self.assertIn("frees the one-time-use device gpu", shown)
