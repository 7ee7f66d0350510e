"""The cache's files. tests/integration/test_token_reuse.py has the logins."""

import os
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from keystoneauth1 import access, fixture, identity

from osc_placement.auth.token_cache import TokenCache


def plugin(token=None, password="secret"):
    auth = identity.Password("http://127.0.0.1:1/v3", username="ann", password=password)
    if token:
        auth.auth_ref = access.create(body=fixture.V3Token(), auth_token=token)
    return auth


def store(token):
    auth = plugin(token)
    TokenCache(auth, None).save()


def stored(scope=None, **credentials):
    auth = plugin(**credentials)
    return auth.auth_ref.auth_token if TokenCache(auth, scope).load() else None


class TokenCacheTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(self.home)))
        self.addCleanup(os.umask, os.umask(0))
        store("first")
        (self.entry,) = self.home.rglob("*.json")

    def test_a_login_is_private_and_only_for_its_own_credentials(self):
        self.assertEqual("first", stored())
        self.assertIsNone(stored(password="other"))
        self.assertIsNone(stored(scope="all"))
        modes = [path.stat().st_mode & 0o777 for path in (self.entry, self.entry.parent)]
        self.assertEqual([0o600, 0o700], modes)

    def test_any_damage_is_a_miss(self):
        sound = self.entry.read_bytes()
        cuts = [sound[:length] for length in range(0, len(sound), 37)]
        odd = [b"[]", b"null", b'"x"', b"{}", b"\xff\xfe\x00", b"[" * 100_000]
        for damaged in (*cuts, *odd, sound.replace(b"first", b"fir5t")):
            self.entry.write_bytes(damaged)
            self.assertIsNone(stored(), damaged[:80])
        store("second")
        self.assertEqual("second", stored())

    def test_a_file_that_others_can_touch_is_replaced(self):
        self.entry.chmod(0o644)
        self.assertIsNone(stored())
        store("second")
        self.assertEqual("second", stored())

    def test_another_users_file_is_not_trusted(self):
        with mock.patch("os.geteuid", return_value=os.geteuid() + 1):
            self.assertIsNone(stored())

    def test_a_link_is_neither_read_nor_written_through(self):
        target = self.entry.rename(self.home / "target")
        before = target.read_bytes()
        self.entry.symlink_to(target)
        self.assertIsNone(stored())
        store("second")
        self.assertEqual(("second", before), (stored(), target.read_bytes()))

    def test_readers_always_find_a_whole_entry_among_writers(self):
        def write_and_read(number):
            store(f"token{number}")
            return stored()

        with ThreadPoolExecutor(8) as pool:
            self.assertNotIn(None, list(pool.map(write_and_read, range(200))))
        self.assertEqual([self.entry], list(self.entry.parent.iterdir()))

    def test_old_entries_go(self):
        old = self.entry.with_name("old.json")
        old.touch()
        os.utime(old, (0, 0))
        store("second")
        self.assertEqual([self.entry], list(self.entry.parent.iterdir()))

    def test_a_folder_that_cannot_be_made_draws_only_a_warning(self):
        os.environ["XDG_CACHE_HOME"] = str(self.entry)
        with self.assertLogs("osc_placement", "WARNING") as logged:
            store("second")
        self.assertIn("Cannot keep the token", logged.output[0])
