"""Runs ``openstack`` or ``placement`` in a fresh process each time, without the start-up cost."""

import contextlib
import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.sandbox import CLIENT_PYTHON, clean_environment

# Set by `make coverage`.
_COVERAGE = os.environ.get("COVERAGE_FILE", "")


class Result(NamedTuple):
    exit: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


class Shell:
    """One warm program. ``python`` picks the environment that it comes from."""

    def __init__(self, program="openstack", python=CLIENT_PYTHON):
        self._name = f"The program {program} of {python}"
        nowhere = str(Path(__file__).with_name("no-clouds.yaml"))
        self._process = subprocess.Popen(
            # -P keeps this folder's module names from shadowing the program's.
            [python, "-P", Path(__file__).with_name("forkserver.py"), program, _COVERAGE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={
                **clean_environment(),
                "OS_CLIENT_CONFIG_FILE": nowhere,
                "OS_CLIENT_SECURE_FILE": nowhere,
            },
        )

    def run(self, argv, env, *, terminal=False, stdin="", cwd=None, timeout=120):
        """Run with exactly ``env``. With ``terminal``, stdout and stderr are terminals."""
        request = {
            "argv": [str(word) for word in argv],
            "env": env,
            "terminal": terminal,
            "stdin": stdin,
            "cwd": str(cwd or os.getcwd()),
            "timeout": timeout,
        }
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            raise ChildProcessError(f"{self._name} did not start, or has died.")
        return Result(*json.loads(reply))

    def stop(self):
        self._process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
