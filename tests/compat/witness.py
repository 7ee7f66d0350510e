"""Runs a share of the reference's functional tests, and notes each ``openstack`` call they make.

Started as a script, in an environment that has those tests:
``witness.py SHARE SHARES OUTPUT [watch]``.
It knows nothing of the tests, and watches only the host's shell and the HTTP session.
"""

import contextlib
import io
import json
import sys
import unittest

import requests
from openstackclient.shell import OpenStackShell

_CREDENTIAL_WORDS = 6


class Copying:
    """A stream that also keeps what the client writes."""

    #: The service runs in this process, and logs to the same streams while it answers.
    service_is_answering = False

    def __init__(self, stream):
        self._stream = stream
        self.copy = io.StringIO()

    def write(self, text):
        if not self.service_is_answering:
            self.copy.write(text)
        return self._stream.write(text)

    def __getattr__(self, name):
        return getattr(self._stream, name)


class Witness(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.steps = {}
        self._sent = []

    def startTest(self, test):
        super().startTest(test)
        self._test = self.steps[test.id()] = []

    def watch(self):
        real_run, real_send = OpenStackShell.run, requests.Session.send

        def run(shell, argv):
            step = {"argv": list(argv[_CREDENTIAL_WORDS:]), "exit": 1}
            self._sent = []
            shell.stdout, shell.stderr = streams = Copying(shell.stdout), Copying(shell.stderr)
            try:
                with contextlib.redirect_stderr(shell.stderr):
                    step["exit"] = real_run(shell, argv)
                return step["exit"]
            except SystemExit as stop:
                step["exit"] = stop.code
                raise
            finally:
                step["stdout"], step["stderr"] = (stream.copy.getvalue() for stream in streams)
                self._test.append({**step, "http": self._sent})

        def send(session, request, **options):
            self._sent.append({"method": request.method, "path": request.path_url})
            Copying.service_is_answering = True
            try:
                return real_send(session, request, **options)
            finally:
                Copying.service_is_answering = False

        OpenStackShell.run, requests.Session.send = run, send


def each_test(suite):
    for item in suite:
        yield from each_test(item) if isinstance(item, unittest.TestSuite) else [item]


def main(share, shares, output, watching=""):
    tests = list(each_test(unittest.TestLoader().discover("osc_placement.tests.functional")))
    witness = Witness()
    if watching:
        witness.watch()
    unittest.TestSuite(tests[int(share) :: int(shares)]).run(witness)
    missed = [*witness.errors, *witness.failures, *witness.skipped]
    with open(output, "w") as file:
        json.dump({"steps": witness.steps, "missed": {t.id(): why for t, why in missed}}, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
