"""The undo file, and how it is saved."""

import errno
import json
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import yaml

from osc_placement.api import Consumer, Edit, Inventory, PlacementError, Provider
from osc_placement.model.cloud import ProviderState
from tests.support.snapshots import undo_of

HOST, OTHER, SERVER = (f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2, 3))
INVENTORY = Inventory(8, max_unit=8, allocation_ratio=1e-05)
STATE = ProviderState(
    Provider(HOST, "no", 7), {"VCPU": INVENTORY}, frozenset({"COMPUTE_NODE"}), frozenset(), {}, 7
)
EDIT = Edit(
    Consumer(SERVER, {HOST: {"VCPU": 1}, OTHER: {"VCPU": 2}}, "010", "u\x85", generation=3),
    Consumer(SERVER, {OTHER: {"VCPU": 2}}, "010", "u\x85", generation=3),
)


class UndoFileTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name):
        undo_of(STATE, EDIT).save(self.folder / name, overwrite=False)
        return self.folder / name

    def test_holds_the_state_before_and_what_the_repair_leaves(self):
        saved = json.loads(self.write("undo.json").read_text())
        self.assertEqual((1, True), (saved["format"], saved["undo"]))
        self.assertEqual(8, saved["providers"][0]["inventories"]["VCPU"]["total"])
        self.assertEqual(EDIT.before.allocations, saved["consumers"][0]["allocations"])
        self.assertEqual(EDIT.after.allocations, saved["consumers"][0]["only_if_holding"])

    def test_yaml_says_the_same_to_any_reader(self):
        self.assertEqual(
            json.loads(self.write("undo.json").read_text()),
            yaml.safe_load(self.write("undo.yaml").read_text()),
        )

    def test_is_private_and_never_replaces_a_file(self):
        path = self.write("undo.json")
        self.assertEqual(0o600, path.stat().st_mode & 0o777)
        path.write_text("mine")
        for link in (mock.DEFAULT, OSError(errno.EPERM, "no hard links")):
            with (
                mock.patch("os.link", wraps=os.link, side_effect=[link]),
                self.assertRaisesRegex(PlacementError, "undo.json: it already exists"),
            ):
                self.write("undo.json")
        self.assertEqual(("mine", [path]), (path.read_text(), list(self.folder.iterdir())))

    def test_a_full_disk_leaves_no_file(self):
        with (
            mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")),
            self.assertRaisesRegex(PlacementError, "No space left"),
        ):
            self.write("undo.json")
        self.assertEqual([], list(self.folder.iterdir()))
