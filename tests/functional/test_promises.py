"""What worked with a release, and what it wrote, still works. See tests/released/README.md."""

import configparser
import json
import re
import subprocess
import sys
import tarfile
import unittest

from tests.released import compare, interface, releases
from tests.released.outputs import KeptCloudCase
from tests.support.case import on_the_default_service_only
from tests.support.sandbox import clean_environment

SNAPSHOTS = ("cloud.json", "cloud.yaml", "before-repair.json", "after-repair.json")

_AS_ANOTHER_PLUGIN = """
from openstackclient.shell import OpenStackShell
from osc_placement.api import Client

shell = OpenStackShell()
assert shell.run(["resource", "class", "set", "CUSTOM_FPGA"]) == 0
placement = shell.client_manager.placement
reply = placement.request("GET", "/resource_classes/CUSTOM_FPGA")
print(isinstance(placement, Client), placement.api_version, reply.json()["name"])
"""


def read(path):
    return json.loads(path.read_bytes())


def as_format_2(path):
    """The text of a snapshot with a context, less the time that format 3 adds at its end."""
    text = re.sub(r',?\n *"?taken_at"?: .*', "", path.read_bytes().decode())
    return re.sub(r'(format"?): 3', r"\1: 2", text, count=1)


def releases_since_contexts():
    """The first release wrote neither a context nor guards."""
    return [release for release in releases() if release.name != "ef45cbf"]


@on_the_default_service_only
class InterfaceTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.now = interface.describe()

    def assert_kept(self, rule):
        for release in releases():
            with self.subTest(release.name):
                if faults := list(rule(read(release / "interface.json"), self.now)):
                    self.fail("\n".join(faults))

    def test_there_is_a_release_to_compare_with(self):
        self.assertLessEqual({"ef45cbf", "d346e47"}, {release.name for release in releases()})

    def test_commands_and_options(self):
        self.assert_kept(compare.commands)

    def test_finding_kinds(self):
        self.assert_kept(compare.finding_kinds)

    def test_the_library(self):
        self.assert_kept(compare.library)


@on_the_default_service_only
class OutputTest(KeptCloudCase):
    def test_keys_and_exit_codes(self):
        for release in releases():
            for cloud, kept in read(release / "outputs.json").items():
                for line, now, stderr in self.run_lines(release, cloud, kept):
                    with self.subTest(release.name, line=line):
                        if faults := list(compare.output(kept[line], now)):
                            self.fail("\n".join([*faults, stderr]))

    def test_the_client_managers_placement(self):
        argv = [sys.executable, "-c", _AS_ANOTHER_PLUGIN]
        result = subprocess.run(argv, env=self.env, capture_output=True, text=True, timeout=120)
        self.assertEqual("True 1.29 CUSTOM_FPGA\n", result.stdout, result.stderr)


class StoredFilesTest(KeptCloudCase):
    def assert_same_bytes(self, kept, taken):
        self.assertEqual(kept.read_bytes().decode(), taken.read_bytes().decode())

    def test_each_snapshot_comes_back_byte_for_byte(self):
        for release in releases():
            for name in SNAPSHOTS:
                with self.subTest(release.name, file=name):
                    self.load(release / name)
                    self.assert_same_bytes(release / name, self.snapshot(name))

    def test_the_undo_file_takes_its_repair_back(self):
        for release in releases():
            with self.subTest(release.name):
                self.load(release / "after-repair.json")
                self.apply(release / "undo.json", "--allocations")
                self.assert_same_bytes(release / "before-repair.json", self.snapshot())

    def test_a_snapshot_with_a_context_comes_back_apart_from_its_time(self):
        for release in releases_since_contexts():
            for name in ("context.json", "context.yaml"):
                with self.subTest(release.name, file=name):
                    self.load(release / name)
                    kept = {"PLACEMENT_CONTEXT": str(release / name)}
                    self.ok("snapshot --context", self.folder / name, env=kept)
                    self.assertEqual(as_format_2(release / name), as_format_2(self.folder / name))

    def test_the_undo_file_with_guards_takes_its_edit_back(self):
        for release in releases_since_contexts():
            with self.subTest(release.name):
                self.load(release / "after-edit.json")
                self.apply(release / "undo-edit.json", "--allocations")
                self.assert_same_bytes(release / "before-repair.json", self.snapshot())

    def test_the_undo_file_skips_a_consumer_that_has_changed(self):
        for release in releases():
            with self.subTest(release.name):
                self.load(release / "after-repair.json")
                entries = read(release / "undo.json")["consumers"]
                entry = next(found for found in entries if found["only_if_holding"])
                resized = {provider: {"VCPU": 2} for provider in entry["only_if_holding"]}
                self.reclaim(entry["uuid"], resized)
                rows = self.apply(release / "undo.json", "--allocations")
                self.assertIn("skipped", [row["result"] for row in rows])
                self.assertEqual(resized, self.held(entry["uuid"]))

    def test_the_sandbox_folder_serves_its_cloud(self):
        # Always on SQLite, since the database is in the folder.
        for release in releases():
            with self.subTest(release.name):
                lab, taken = self.folder / release.name, self.folder / f"{release.name}.json"
                lab.mkdir(mode=0o700)
                with tarfile.open(release / "sandbox.tar.xz") as archive:
                    for member in archive:
                        (lab / member.name).write_bytes(archive.extractfile(member).read())
                added = self.users_options(lab)
                argv = ["placement-sandbox", "--data", lab, "--", "placement", "snapshot", taken]
                result = subprocess.run(
                    argv, env=clean_environment(), capture_output=True, text=True, timeout=120
                )
                self.assertEqual(0, result.returncode, result.stderr)
                self.assert_same_bytes(release / "cloud.json", taken)
                self.assertLessEqual(added, self.users_options(lab))

    def users_options(self, lab):
        config = configparser.ConfigParser(interpolation=None)
        config.read(lab / "placement.conf")
        return set(config["placement"].items())
