"""PLACEMENT_TOKEN_CACHE, against the real Keystone."""

import json
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from tests.integration.services.keystone import Keystone
from tests.support.shell import Shell

LIST = ["resource", "provider", "list"]


class ReuseCase(unittest.TestCase):
    options = {}

    @classmethod
    def setUpClass(cls):
        cls.shell = cls.enterClassContext(Shell("placement"))
        cls.keystone = cls.enterClassContext(Keystone(**cls.options))

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.reuse = {"PLACEMENT_TOKEN_CACHE": "1", "XDG_CACHE_HOME": str(self.home)}
        self.env = {**self.keystone.env, **self.reuse}

    def logins(self, *flags, exit=0, **variables):
        """How many logins one run takes."""
        before = self.keystone.logins()
        result = self.shell.run([*LIST, *flags], {**self.env, **variables})
        self.assertEqual(exit, result.exit, result.stderr)
        self.assertEqual(exit, len(result.stderr.splitlines()), result.stderr)
        return self.keystone.logins() - before

    def entries(self):
        return list(self.home.glob("osc-placement/tokens/*"))

    def token(self):
        (entry,) = self.entries()
        return json.loads(entry.read_text())["auth_token"]


class ReuseTest(ReuseCase):
    def test_it_is_off_unless_asked_for(self):
        for setting in ("", "0"):
            self.assertEqual(1, self.logins(PLACEMENT_TOKEN_CACHE=setting))
        self.assertEqual([], self.entries())

    def test_a_script_logs_in_once_and_leaves_no_password(self):
        self.assertEqual([1, 0, 0], [self.logins() for _ in range(3)])
        (entry,) = self.entries()
        self.assertEqual(0o600, entry.stat().st_mode & 0o777)
        self.assertNotIn(self.env["OS_PASSWORD"], f"{entry} {entry.read_text()}")

    def test_a_sole_cloud_is_still_picked(self):
        clouds = self.keystone.clouds_file(a=self.keystone.cloud())
        self.env = self.keystone.client_environment(OS_CLIENT_CONFIG_FILE=clouds, **self.reuse)
        self.assertEqual([1, 0], [self.logins(), self.logins()])

    def test_other_credentials_never_get_the_token(self):
        self.logins()
        self.assertEqual(1, self.logins(exit=1, **self.keystone.variables("reader")))
        self.assertEqual(0, self.logins(exit=1, OS_PASSWORD="wrong"))
        self.assertEqual(0, self.logins(exit=1, OS_PROJECT_NAME="other"))

    def test_the_region_is_not_part_of_the_login(self):
        self.logins("--os-region-name", "RegionOne")
        seen = len(self.keystone.placement_requests())
        self.assertEqual(0, self.logins("--os-region-name", "RegionTwo"))
        self.assertEqual({("RegionTwo", "public")}, self.keystone.endpoints_used(seen))

    def test_a_revoked_token_leads_to_one_fresh_login(self):
        self.logins()
        revoked = self.token()
        self.keystone.revoke(revoked)
        self.assertEqual([1, 0], [self.logins(), self.logins()])
        self.assertNotEqual(revoked, self.token())

    def test_a_damaged_entry_leads_to_one_fresh_login(self):
        self.logins()
        (entry,) = self.entries()
        entry.write_text(entry.read_text()[:-40])
        self.assertEqual([1, 0], [self.logins(), self.logins()])

    def test_an_endpoint_that_is_newer_than_the_entry_is_found(self):
        self.logins()
        self.keystone.api("POST", "/regions", {"region": {"id": "New"}})
        added = self.keystone.register(
            "placement", {("New", "public"): self.keystone.placement_url()}
        )
        self.addCleanup(self.keystone.unregister, added)
        self.assertEqual([1, 0], [self.logins(OS_REGION_NAME="New") for _ in range(2)])

    def test_parallel_runs_leave_one_sound_entry(self):
        runs = [
            subprocess.Popen(["placement", *LIST], env=self.env, stdout=subprocess.DEVNULL)
            for _ in range(8)
        ]
        self.assertEqual([0] * 8, [run.wait() for run in runs])
        self.assertEqual((0, 1), (self.logins(), len(self.entries())))


class ExpiryTest(ReuseCase):
    # keystoneauth counts a token as expired two minutes early.
    options = {"token_lifetime": 121}

    def test_an_expired_token_leads_to_a_fresh_login(self):
        self.logins()
        expired = self.token()
        time.sleep(1)
        self.assertGreater(self.logins(), 0)
        self.assertNotEqual(expired, self.token())
