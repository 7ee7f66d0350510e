"""--snapshot: the read commands answer from a file, with no credentials and no service."""

import subprocess
import sys

from tests.support.case import on_the_default_service_only
from tests.support.sandbox import clean_environment
from tests.support.snapshots import SnapshotCase

RACK = "a6000000-0000-4000-8000-000000000001"
LINES = {
    "allocation candidate explain --resource VCPU=16 --required CUSTOM_GOLD --in-tree cn2": 3,
    "allocation candidate explain --resource VCPU=48 --nearest 9": 3,
    f"allocation candidate explain --resource VCPU=2 --member-of {RACK} --provider cn5": 0,
    "allocation candidate explain --resource VCPU=1 --root-forbidden COMPUTE_NODE": 3,
    "placement fit --resource VCPU=4 --resource MEMORY_MB=8192 --resource DISK_GB=100": 0,
    "placement fit --resource VGPU=1 --in-tree gpu1_gpu0": 0,
    "placement capacity": 0,
    "placement capacity --total --forbidden CUSTOM_GOLD --match 'cn*'": 0,
    "placement capacity --in-tree gpu1 --resource-class VCPU": 0,
    "resource provider tree": 0,
    "resource provider allocation list --long": 0,
    f"resource provider allocation list --not-member-of {RACK} --project-id analytics": 0,
    # Only the snapshot has the group that is broken on cn4.
    "placement audit --match '[!c]*' --match 'c[!n]*' --match 'cn[!4]*'": 3,
    "placement audit cn1": 0,
}


class FileCase(SnapshotCase):
    def go_offline(self):
        self.env = {
            key: value
            for key, value in self.env.items()
            if "CLIENT" in key or not key.startswith(("OS_", "PLACEMENT_CONTEXT"))
        }

    def written(self, text):
        (path := self.folder / "mine.yaml").write_text(text)
        return path


class SameAnswerTest(FileCase):
    sandbox_args = ("--demo",)

    def test_each_command_answers_as_it_does_live(self):
        self.ok("placement snapshot --context", path := self.folder / "cloud.yaml")
        online = self.env
        for self.program, form in (("openstack", ["-f", "json"]), ("placement", [])):
            for line, code in LINES.items():
                with self.subTest(line, program=self.program):
                    self.env = online
                    live = self.cli(line, *form, terminal=not form)
                    self.go_offline()
                    offline = self.cli(line, "--snapshot", path, *form, terminal=not form)
                    self.assertEqual((code, live.stdout), offline[:2], offline.stderr)
                    self.assertEqual(code, live.exit)

    def test_it_needs_neither_a_socket_nor_the_sandbox_extra(self):
        self.ok("placement snapshot", path := self.folder / "cloud.json")
        code = (
            "import sys; sys.modules.update(placement=None, waitress=None);"
            "sys.addaudithook(lambda event, _: event == 'socket.connect' and sys.exit(9));"
            "from osc_placement.shell import main; sys.exit(main(sys.argv[1:]))"
        )
        argv = [sys.executable, "-c", code, "fit", "--resource", "VGPU=1", "--snapshot", "-"]
        options = {"input": path.read_text(), "capture_output": True, "text": True}
        done = subprocess.run(argv, env=clean_environment(), **options)
        self.assertEqual((0, "7 more fit"), (done.returncode, done.stdout[:10]), done.stderr)


@on_the_default_service_only
class OwnFileTest(FileCase):
    HOST = "format: 1\nproviders: [{name: cn1, inventories: {VCPU: 4}, traits: [HW_OF_TOMORROW]}]\n"

    def setUp(self):
        super().setUp()
        self.go_offline()

    def test_a_file_without_consumers_or_uuids_answers_the_same_twice_and_warns(self):
        path = self.written(self.HOST)
        line = f"placement fit --resource VCPU=2 --required HW_OF_TOMORROW --snapshot {path}"
        self.assertEqual(2, (answer := self.json(line))["fits"])
        self.assertEqual(answer, self.json(line))
        self.assertIn("every provider counts as empty", self.ok(line).stderr)

    def test_the_line_that_explains_reads_the_same_file(self):
        path = self.written(self.HOST)
        said = self.cli("placement fit --resource VCPU=5 --snapshot", path).stdout
        self.assertIn("capacity is only 4", self.cli(said.partition("why: placement ")[2]).stdout)

    def test_the_audit_checks_placement_alone_and_repairs_nothing(self):
        claim = f"consumers: [{{uuid: {RACK}, allocations: {{cn1: {{VCPU: 5}}}}}}]"
        line = f"placement audit --snapshot {self.written(self.HOST + claim)}"
        self.assertEqual(["over_capacity"], [row["kind"] for row in self.json(line, exit=3)])
        self.assertIn("Nova and Ironic were not consulted", self.cli(line).stderr)
        for option in ("--fix --yes", "--owners", "--baremetal-cloud x"):
            result = self.cli(f"{line} {option}")
            self.assertEqual((2, ""), result[:2])
            self.assertIn("need a cloud, not --snapshot", result.stderr)

    def test_refusals(self):
        whole = self.HOST + "consumers: []"
        stray = self.HOST + f"consumers: [{{uuid: {RACK}, allocations: {{cn1: {{VGPU: 1}}}}}}]"
        for text, line, cause in (
            (whole, "placement fit --flavor small", "the snapshot has no flavors"),
            (whole, "placement fit --resource VCPUS=1", "Did you mean VCPU"),
            (whole, "placement fit --resource VCPU=0", "at least 1"),
            (whole, "placement fit --resource VCPU=1 --in-tree cn11", "Did you mean 'cn1'"),
            (whole, "placement capacity --member-of rack1", "'rack1': it is not a UUID"),
            (whole, "placement capacity --required CUSTOM_NONE", "no trait CUSTOM_NONE"),
            (
                stray,
                "placement capacity",
                "line 3, consumers[0].allocations: provider cn1 has no VGPU",
            ),
            ("format: 1\nundo: true", "placement capacity", "is an undo file"),
            ("providers: [", "resource provider tree", "mine.yaml, line"),
        ):
            with self.subTest(line):
                self.assertIn(cause, self.fails(line, "--snapshot", self.written(text)))
        self.assertIn("it is empty", self.fails("placement capacity --snapshot ''"))
        self.assertIn(
            "Cannot read absent.json", self.fails("placement capacity --snapshot absent.json")
        )
