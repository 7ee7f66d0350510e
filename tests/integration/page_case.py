"""The base of the report page's tests in Chromium."""

import re
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from osc_placement.snapshots.writing import dump, save
from tests.integration.browser import Page
from tests.support.case import shared_shell
from tests.support.sandbox import clean_environment

# An amount that stands by itself, and is no part of a name.
NUMBER = re.compile(r"(?<!\S)~?\d[\d.,]*%?(?!\S)")


class PageCase(unittest.TestCase):
    """A subclass sets ``page`` once, in ``setUpClass``."""

    maxDiff = None
    page: Page

    @classmethod
    def new_folder(cls):
        return Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    @classmethod
    def page_of(cls, cloud, records):
        folder = cls.new_folder()
        snapshot, path = folder / "cloud.json", folder / "report.html"
        save(snapshot, dump(cloud, with_types=True, context=records), overwrite=True)
        argv = ["report", str(path), "--snapshot", str(snapshot)]
        result = shared_shell("placement").run(argv, clean_environment())
        if result.exit:
            raise AssertionError(result.stderr)
        return Page(path)

    def assert_says(self, *sentences):
        """On each screen, and on paper."""
        for medium, text in self.page.texts.items():
            for sentence in sentences:
                self.assertIn(sentence, text, medium)

    def assert_nothing_is_lost(self):
        for screen, survey in self.page.surveys.items():
            lost = survey["lost_texts"], survey["hidden_cells"], survey["overflow"]
            self.assertEqual(([], 0, 0), lost, screen)
        sections = self.page.surveys["desktop"]["opened_rows"].values()
        cells = [cell for rows in sections for row in rows for cell in row]
        in_tables = Counter(NUMBER.findall(" ".join(cells)))
        on_paper = Counter(NUMBER.findall(" ".join(self.page.opened_sheets)))
        self.assertGreater(in_tables.total(), 50)
        self.assertEqual({}, dict(in_tables - on_paper))
