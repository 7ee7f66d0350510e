"""Typing slips that must change nothing, or not pass in silence."""

import subprocess
import tempfile
from pathlib import Path

from tests.support.case import ServiceCase

SERVER = "5e000000-0000-4000-8000-000000000001"
RACK = "a6000000-0000-4000-8000-000000000001"
EXPLAIN = "allocation candidate explain"


class SlipTest(ServiceCase):
    sandbox_args = ("--demo",)

    def file(self, text):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "file.yaml")
        path.write_text(f"format: 1\n{text}\n")
        return path

    def test_refusals_come_before_any_write(self):
        proxy = self.through_proxy()
        move = f"resource provider allocation move {SERVER}"
        for line, expected in (
            ("resource provider trait add cn2 --trait CUSTOM_GOLD -c x", "No recognized column"),
            (f"{move} --from cn1 --to cn2 -c x", "No recognized column"),
            (f"placement apply {self.file('providers: [{name: a}]')} -c x", "No recognized column"),
            ("placement audit --fix --yes -c x", "No recognized column"),
            (f"{move} --from cn4 --to ceph-pool", "holds nothing on cn4"),
            (f"placement fit --resource VCPU={10**20}", "too large"),
            ("placement fit --resource VCPUS=1", "Did you mean VCPU"),
        ):
            with self.subTest(line):
                self.assertIn(expected, self.fails(line))
        blank = self.file("providers:\n- name: gpu1_gpu0\n  parent:")
        self.assertRegex(self.fails("placement apply", blank), "line 4.*parent has no value")
        self.assertEqual([], proxy.writes)

    def test_a_classic_command_checks_its_columns_before_it_writes(self):
        proxy = self.through_proxy()
        for words in (
            "create cn9",
            "set cn1 --name cn9",
            "inventory set cn2 --amend --resource VCPU=64",
            f"inventory set {RACK} --aggregate --amend --resource VCPU=64",
            "inventory class set cn2 VCPU --total 64",
            f"allocation set {SERVER} --allocation rp=cn2,VCPU=1 --project-id p --user-id u",
            f"allocation unset {SERVER}",
            "aggregate set cn-new --generation 0",
            "trait set cn1",
        ):
            with self.subTest(words):
                self.assertIn("No recognized column", self.fails(f"resource provider {words} -c x"))
        self.assertEqual([], proxy.writes)

    def test_warnings_reach_a_script_too(self):
        consumers = self.file(f"consumers: [{{uuid: {SERVER}, allocations: {{}}}}]")
        for line, expected in (
            (f"placement apply {consumers}", "left out without --allocations"),
            (f"resource provider aggregate remove cn1 --aggregate {RACK.upper()}", RACK),
            ("resource provider inventory update cn2 --resource VCPU:min_unit=40", "no amount"),
            (f"resource provider allocation move {SERVER} --from cn2 --to cn1", "Nothing to move"),
        ):
            with self.subTest(line):
                self.assertIn(expected, self.ok(line).stderr)

    def test_explain_gives_the_obstacle_that_room_would_not_lift(self):
        line = f"{EXPLAIN} --resource VCPU=64"
        self.assertIn(
            "On cn3: max_unit is 16", self.json(f"{line} --provider cn3", exit=3)["summary"]
        )
        causes = {
            self.json(f"{line} {options}", exit=3)["summary"].partition(". ")[0].rstrip(".")
            for options in ("", "--provider cn3", "--nearest 0")
        }
        self.assertEqual(1, len(causes), causes)
        answer = self.json(
            f"{EXPLAIN} --resource VCPU=1 --resource DISK_GB=1 --in-tree cn1", exit=3
        )
        self.assertIn("would come from ceph-pool, outside that tree", answer["summary"])

    def test_a_name_that_the_outputs_encoding_lacks_is_spelled_out(self):
        uuid = self.provider("计", VCPU=1)
        for words in (["capacity"], ["resource", "provider", "show", uuid, "-f", "value"]):
            env = {**self.env, "PYTHONIOENCODING": "latin-1"}
            self.assertIn(rb"\u8ba1", subprocess.check_output(["placement", *words], env=env))
