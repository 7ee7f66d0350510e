"""What the launchers promise beyond starting a service."""

import os
import subprocess
import sys
import time
import unittest
from pathlib import Path

import psutil

from tests.integration.services.keystone import Keystone
from tests.integration.services.locations import ROOT
from tests.integration.services.nova import Nova

_START_IRONIC = """
from tests.integration.services.ironic import Ironic
with Ironic() as ironic:
    print(ironic.folder, flush=True)
    input()
"""


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class LauncherTest(unittest.TestCase):
    def test_nothing_outlives_a_killed_test(self):
        # Ironic is the hard case: it starts workers, and tries to leave its process group.
        with subprocess.Popen(
            [sys.executable, "-c", _START_IRONIC],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
        ) as test:
            folder = Path(test.stdout.readline().strip())
            self.assertTrue((folder / "ironic.conf").exists())
            processes = psutil.Process(test.pid).children(recursive=True)
            test.kill()
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline and (folder.exists() or any(map(running, processes))):
            time.sleep(0.1)
        self.assertEqual([], list(filter(running, processes)))
        self.assertFalse(folder.exists())

    def test_mariadb_passes_on_its_url_and_the_exit_code(self):
        script = 'echo "$PLACEMENT_TEST_DATABASE"; exit 7'
        done = subprocess.run(
            [sys.executable, "-m", "tests.integration.services.mariadb", "--", "sh", "-c", script],
            capture_output=True,
            text=True,
            cwd=ROOT,
            env={**os.environ, "PLACEMENT_TEST_DATABASE": ""},
        )
        self.assertEqual(7, done.returncode, done.stderr)
        self.assertRegex(done.stdout, r"^mysql\+pymysql://.+@127\.0\.0\.1:\d+\n$")

    def test_nova_can_stand_behind_keystone(self):
        with Keystone() as keystone, Nova(["cn1"], keystone=keystone) as nova:
            self.assertEqual(["cn1"], list(keystone.placement.providers()))
            urls = {endpoint["url"] for endpoint in keystone.api("GET", "/endpoints")["endpoints"]}
            self.assertIn(nova.url, urls)
            tokens = (keystone.token(), keystone.token("reader"), "unknown")
            self.assertEqual(
                [200, 403, 401],
                [nova.http("GET", "/os-hypervisors", token=token).status_code for token in tokens],
            )
