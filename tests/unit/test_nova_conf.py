"""Reading nova.conf, and telling Nova's release."""

import tempfile
import unittest
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from osc_placement.api import InvalidInput
from osc_placement.model.settings import DEFAULT_FILTERS
from osc_placement.scheduler.nova_conf import read_settings
from osc_placement.scheduler.release import Release

SECRET = "hunter2"
CONF = f"""# Größe
[DEFAULT]
transport_url = rabbit://nova:{SECRET}$x@mq/
[Scheduler]
image_metadata_prefilter = false
image_metadata_prefilter = True
[filter_scheduler]
enabled_filters = ComputeFilter, SameHostFilter,
[pci]
alias = {{"name": "a", "vendor_id": "10de", "product_id": "20b5"}}
alias = {{"name": "b",
  "resource_class": "gpu"}}
"""


class SettingsTest(unittest.TestCase):
    def read(self, text, encoding="utf-8"):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "nova.conf")).write_bytes(text.encode(encoding))
            return read_settings(str(path))

    def test_repeated_keys_and_lists(self):
        found = self.read(CONF)
        self.assertTrue(found.asks_image_devices)
        self.assertEqual(("ComputeFilter", "SameHostFilter"), found.filters)
        self.assertEqual(["a", "b"], list(found.aliases))
        self.assertEqual(DEFAULT_FILTERS, self.read("[DEFAULT]").filters)

    def test_files_and_folders_are_layered(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()), "[odd]")
        (more := folder / "nova.conf.d").mkdir(parents=True)
        (first := folder / "nova.conf").write_text(CONF)
        (more / "20-late.conf").write_text("[DEFAULT]\ndefault_availability_zone = late")
        (more / "10-early.conf").write_text(
            '[DEFAULT]\ndefault_availability_zone = early\npci_alias = {"name": "old"}'
        )
        (more / "15-empty.conf").write_text("# Nothing yet.")
        (more / "30-off.conf.bak").write_text("[DEFAULT]\ndefault_availability_zone = off")
        found = read_settings(str(first), str(more))
        self.assertEqual(("late", True), (found.default_zone, found.asks_image_devices))
        self.assertEqual({"a", "b", "old"}, set(found.aliases))
        (more / "40-bad.conf").write_text("[scheduler]\nmax_placement_results = 0")
        with self.assertRaisesRegex(InvalidInput, "40-bad.conf: .* max_placement_results"):
            read_settings(str(first), str(more))

    def test_as_people_save_it(self):
        for encoding in ("utf-8-sig", "utf-16", "latin-1"):
            self.assertEqual(self.read(CONF), self.read(CONF.replace("\n", "\r\n"), encoding))

    def test_a_slip_is_told_by_its_place(self):
        for text, told in (
            (f"[database]\nconnection {SECRET}", "line 2"),
            (
                f"[scheduler]\nimage_metadata_prefilter = {SECRET}",
                "image_metadata_prefilter has no",
            ),
            (f"[filter_scheduler]\nenabled_filters = A\n  password = {SECRET}", "enabled_filters"),
            (f"[pci]\nalias = [{SECRET}", "alias number 1"),
            ("", "not a nova.conf"),
        ):
            with self.subTest(text), self.assertRaisesRegex(InvalidInput, told) as caught:
                self.read(text)
            self.assertNotIn(SECRET, str(caught.exception))

    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(st.lists(st.sampled_from([*CONF.splitlines(), f" password = {SECRET}", "[", "= x"])))
    def test_no_order_of_lines_shows_a_secret(self, lines):
        try:
            shown = self.read("\n".join(lines)).filters
        except InvalidInput as error:
            shown = error
        self.assertNotIn(SECRET, str(shown))


class ReleaseTest(unittest.TestCase):
    def test_what_a_microversion_tells(self):
        for version, since, has in (
            ("2.96", 29, True),
            ("2.96", 30, None),
            ("2.96", 31, False),
            ("2.104", 34, True),
            ("2.120", 34, True),
            ("2.61", 21, False),
            (None, 21, None),
        ):
            self.assertIs(has, Release.of(version).has(since), (version, since))
