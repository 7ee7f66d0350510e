import importlib
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from osc_placement.imports import postpone


class PostponeTest(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        package = Path(folder, "slow")
        package.mkdir()
        (package / "__init__.py").write_text("import slow.big\nANSWER = slow.big.ANSWER\n")
        (package / "big.py").write_text("ANSWER = 42\n")
        (package / "small.py").write_text("SIZE = 1\n")
        self.enterContext(mock.patch.object(sys, "path", [folder, *sys.path]))
        self.enterContext(mock.patch.dict(sys.modules))

    def test_a_submodule_is_had_without_running_the_package(self):
        postpone("slow")
        from slow import small

        self.assertEqual(1, small.SIZE)
        self.assertNotIn("slow.big", sys.modules)

    def test_the_first_use_runs_the_module(self):
        postpone("slow")
        slow = importlib.import_module("slow")
        self.assertEqual(42, slow.ANSWER)
        self.assertFalse(hasattr(slow, "QUESTION"))

    def test_a_missing_module_stays_missing(self):
        postpone("slow.absent")
        self.assertRaises(ImportError, importlib.import_module, "slow.absent")
