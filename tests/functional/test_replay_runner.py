"""The replay runner, end to end: it passes a true recording and fails a changed one."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.support.case import on_the_default_service_only

ROOT = Path(__file__).resolve().parents[2]


def step(command, stdout="", stderr="", exit=0):
    argv = ["--os-placement-api-version", "1.20", "resource", "provider", *command.split()]
    return {"argv": argv, "exit": exit, "stdout": stdout, "stderr": stderr}


def scenario(name, cell="cn1", message="Conflicting", exit=2):
    """Three requests, which give these results only on an empty service."""
    conflict = f"{message} resource provider name: cn1 already exists. (HTTP 409)\n"
    steps = [
        step("create cn1 -f value -c uuid", "{{id1}}\n"),
        step(
            "list --uuid {{id1}} -f csv -c uuid -c name", f'"uuid","name"\n"{{{{id1}}}}","{cell}"\n'
        ),
        step("create cn1", stderr=conflict, exit=1),
        step("show", stderr="error: the following arguments are required: <uuid>\n", exit=exit),
    ]
    return {"name": name, "steps": steps}


def with_requests(scenario, count):
    scenario["steps"][0]["http"] = [{"method": "GET", "path": "/"}] * count
    return scenario


@on_the_default_service_only
class Runner(unittest.TestCase):
    def replay(self, scenarios, *options):
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            print(*map(json.dumps, scenarios), sep="\n", file=file, flush=True)
            command = [sys.executable, "-m", "tests.replay", file.name, "--jobs=1", *options]
            done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
        self.assertEqual("", done.stderr)
        return done.returncode, done.stdout.splitlines()

    def test_a_true_recording_passes_and_each_scenario_starts_empty(self):
        self.assertEqual(
            (0, ["6 requests sent, 6 recorded", "8 passed, 0 failed"]),
            self.replay([with_requests(scenario(name), 3) for name in ("first", "second")]),
        )

    def test_a_changed_exit_code_cell_or_message_fails(self):
        code, lines = self.replay(
            [
                scenario("changed-exit", exit=1),
                scenario("changed-cell", cell="cn2"),
                scenario("changed-message", message="Clashing"),
                scenario("left-out", exit=1),
            ],
            "--only=changed-*",
        )
        self.assertEqual((1, "9 passed, 3 failed"), (code, lines[-1]))
        self.assertEqual(
            [
                "MISS changed-exit, step 4",
                "MISS changed-cell, step 2",
                "MISS changed-message, step 3",
            ],
            [line for line in lines if line.startswith("MISS")],
        )
        for line in [
            "  exit code: expected 1, got 2",
            '    - "{{id1}}" | "cn2"',
            '    + "{{id1}}" | "cn1"',
            "    - Clashing resource provider name: cn1 already exists. (HTTP 409)",
            "  sent: POST /resource_providers",
        ]:
            self.assertIn(line, lines)

    def test_one_request_too_many_fails(self):
        self.assertEqual(
            (1, ["3 requests sent, 2 recorded: TOO MANY", "4 passed, 0 failed"]),
            self.replay([with_requests(scenario("thrifty"), 2)]),
        )
