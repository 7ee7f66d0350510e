"""The project's own scripts, their recorded results, and the files that a replay reads."""

import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from tests.replay import record, recording, runner, scripts
from tests.replay.clouds import uuid_of
from tests.replay.recording import ReplayError

STEP = {"argv": ["trait", "list"], "exit": 0, "stdout": "", "stderr": ""}


class InAFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        return path


class TheSuite(unittest.TestCase):
    def test_results_are_in_step_with_the_scripts_and_enough(self):
        self.assertGreaterEqual(sum(len(each["steps"]) for each in scripts.suite()), 928)


class Scripts(InAFolder):
    def test_the_notation(self):
        script = self.write(
            "area.txt",
            "# A comment.\n== one (given flat)\n@{1.5|default} show $cn1\n  {|-c 'a b'}\n\n"
            "== two\nOS_X=1 show {{id1}} 'c#d'\n",
        )
        pin, show = ["--os-placement-api-version", "1.5"], ["show", uuid_of("cn1")]
        variants = [[*pin, *show], [*pin, *show, "-c", "a b"], show, [*show, "-c", "a b"]]
        self.assertEqual(
            [
                {"name": "area/one", "given": "flat", "steps": [{"argv": v} for v in variants]},
                {
                    "name": "area/two",
                    "steps": [{"env": {"OS_X": "1"}, "argv": ["show", "{{id1}}", "c#d"]}],
                },
            ],
            scripts.read(script),
        )

    def test_a_fault_is_told_with_its_line(self):
        for text, message in [
            ("trait list\n", "line 1: a command comes before"),
            ("== Two Words\n", "line 1: a heading reads"),
            ("== a (given moon)\n", "line 1: there is no cloud called moon"),
            ("== a\ntrait list\n== a\n", "line 3: the name a is taken"),
            ("== a\n\ntrait show 'X\n", "line 3: No closing quotation"),
            ("== a\n== b\ntrait list\n", "area/a has no command"),
        ]:
            with self.assertRaisesRegex(ReplayError, message):
                scripts.read(self.write("area.txt", text))

    def test_any_edit_puts_the_results_out_of_step(self):
        scenarios = [{"name": "area/a", "steps": [STEP]}]
        self.write("area.json", recording.dumps(scenarios))
        self.write("area.txt", "== a\ntrait list\n")
        self.assertEqual(scenarios, scripts.suite(self.folder))
        for text in [
            "== a\ntrait list --associated\n",
            "== a\ntrait list\ntrait list\n",
            "== a (given flat)\ntrait list\n",
            "== a\nOS_X=1 trait list\n",
            "== b\ntrait list\n",
        ]:
            self.write("area.txt", text)
            with self.assertRaisesRegex(ReplayError, "out of step"):
                scripts.suite(self.folder)

    def test_neither_file_of_a_pair_may_be_missing(self):
        self.write("area.txt", "== a\ntrait list\n")
        with self.assertRaisesRegex(ReplayError, "out of step"):
            scripts.suite(self.folder)
        self.write("gone.json", "[]")
        with self.assertRaisesRegex(ReplayError, r"gone\.json has no script"):
            scripts.suite(self.folder)


class BadInput(InAFolder):
    def assert_one_line(self, words, *argv):
        with contextlib.redirect_stderr(io.StringIO()) as stderr:
            self.assertEqual(2, runner.main([str(word) for word in argv]))
        [line] = stderr.getvalue().splitlines()
        self.assertIn(words, line)

    def test_a_missing_recording(self):
        self.assert_one_line("No such file", self.folder / "none.jsonl")

    def test_a_malformed_recording(self):
        good = json.dumps({"name": "a", "steps": [STEP]})
        for text, words in [
            ("", "no scenario"),
            (f"{good}\n{good[:20]}", "line 2 is not JSON"),
            ("7", "scenario 1 has no name"),
            ('{"name": "a", "steps": []}', "has no steps"),
            ('{"name": "a", "given": "moon"}', "unknown cloud 'moon'"),
            (good.replace('"exit": 0', '"exit": "0"'), "no valid 'exit' in step 1"),
            (good.replace('"list"', "7"), "not text in step 1"),
        ]:
            self.assert_one_line(words, self.write("bad.jsonl", text))

    def test_a_pattern_that_matches_nothing(self):
        self.assert_one_line("No scenario's name matches", "--only", "nothing*")

    def test_a_missing_interpreter(self):
        self.assert_one_line("no Python interpreter", "--python", self.folder / "python")


class Recording(InAFolder):
    def test_nothing_is_recorded_without_the_reference(self):
        with (
            mock.patch.dict("os.environ"),
            mock.patch.object(record, "reference_python", side_effect=ReplayError("not it")),
            mock.patch.object(record, "record", side_effect=AssertionError("recorded")),
            contextlib.redirect_stderr(io.StringIO()) as stderr,
        ):
            self.assertEqual((2, "not it\n"), (record.main([]), stderr.getvalue()))

    def test_a_new_order_keeps_the_old_text_and_a_new_result_replaces_it(self):
        def scenarios(*outputs):
            argv = ["trait", "list", "-f", "value"]
            return [{"name": "a", "steps": [{**STEP, "argv": argv, "stdout": o} for o in outputs]}]

        new = scenarios("B\nA\n", "B\nC\n")
        record.keep_equivalent(scenarios("A\nB\n", "A\nB\n"), new)
        self.assertEqual(scenarios("A\nB\n", "B\nC\n"), new)
