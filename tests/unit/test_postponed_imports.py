"""Imports that are put off, among threads too."""

import contextlib
import importlib
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from osc_placement.imports import postpone


class PostponeTest(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.package = package = Path(folder, "slow")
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

    def test_a_second_thread_waits_until_the_module_has_run(self):
        gate = sys.modules["gate"] = mock.Mock(entered=threading.Event(), open=threading.Event())
        (self.package / "gated.py").write_text(
            "import gate\nSTATE = 'early'\ngate.entered.set()\n"
            "gate.open.wait(60)\nSTATE = 'whole'\n"
        )
        postpone("slow.gated")
        from slow import gated

        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(lambda: gated.STATE)
            gate.entered.wait(60)
            second = pool.submit(lambda: gated.STATE)
            with contextlib.suppress(TimeoutError):
                second.result(0.2)
            gate.open.set()
        self.assertEqual(("whole", "whole"), (first.result(), second.result()))

    def test_a_missing_module_stays_missing(self):
        postpone("slow.absent")
        self.assertRaises(ImportError, importlib.import_module, "slow.absent")
