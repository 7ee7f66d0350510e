"""--cache: whose file it is, what a bad file costs, and who reads afresh all the same."""

import gzip
import json
import os
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from osc_placement.sandbox import fleet
from osc_placement.sources.cache_files import MAX_AGE_SECONDS
from tests.support.case import ServiceCase, on_the_default_service_only
from tests.support.proxy import Reply
from tests.support.sandbox import CLIENT_PYTHON

HOSTS = 12
SNAPSHOT = "snapshot - --cache"


class CacheCase(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.home / "osc-placement" / "clouds"
        self.env = {**self.env, "XDG_CACHE_HOME": str(self.home)}


@on_the_default_service_only
class CacheTest(CacheCase):
    def setUp(self):
        super().setUp()
        self.proxy = self.through_proxy()
        self.hosts = [self.provider(f"cn{number}", VCPU=8) for number in range(HOSTS)]
        self.servers = [self.claim({host: {"VCPU": 1}}) for host in self.hosts]
        self.fresh = self.ok("snapshot -").stdout

    def hosts_read(self, line=SNAPSHOT, **options):
        """How many hosts' allocations the command reads."""
        self.proxy.seen.clear()
        result = self.cli(line, **options)
        self.assertIn(result.exit, (0, 3), result.stderr)
        if line == SNAPSHOT:
            self.assertEqual((self.fresh, ""), result[1:])
        return len({seen.path for seen in self.proxy.seen if seen.path.endswith("/allocations")})

    def file(self):
        (found,) = self.folder.glob("*.gz")
        return found

    def rewrite(self, change):
        stored = json.loads(gzip.decompress(self.file().read_bytes()))
        change(stored)
        self.file().write_bytes(gzip.compress(json.dumps(stored).encode()))

    def process(self, *before):
        argv = [*before, Path(CLIENT_PYTHON).with_name("placement"), *SNAPSHOT.split()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, env=self.env, text=True, **pipes)

    def test_it_is_off_unless_asked_for(self):
        self.assertFalse(self.folder.exists())
        self.assertEqual([HOSTS, 0], [self.hosts_read(), self.hosts_read()])
        self.assertEqual(HOSTS, self.hosts_read("snapshot -"))

    def test_the_variable_turns_it_on_and_no_cache_outranks_that(self):
        on = {"PLACEMENT_CACHE": "1"}
        self.assertEqual([HOSTS, 0], [self.hosts_read("snapshot -", env=on) for _ in range(2)])
        self.assertEqual(HOSTS, self.hosts_read("snapshot - --no-cache", env=on))
        self.assertEqual(HOSTS, self.hosts_read("snapshot -", env={"PLACEMENT_CACHE": "0"}))

    def test_one_command_spares_the_others_and_changes_no_answer(self):
        self.hosts_read()
        for line in ("failover", "audit", "drain cn1", "rebalance --below 90", "usage"):
            with self.subTest(line):
                fresh = self.cli(line, "-f", "json")
                self.assertLessEqual(self.hosts_read(f"{line} --cache"), 1)
                self.assertEqual(fresh, self.cli(line, "--cache", "-f", "json"))

    def test_whatever_acts_reads_afresh(self):
        self.hosts_read()
        (self.home / "cloud.json").write_text(self.fresh)
        for line in (
            "audit --fix --dry-run",
            "audit --heal --dry-run",
            f"apply {self.home}/cloud.json --allocations --prune",
        ):
            with self.subTest(line):
                self.assertEqual(HOSTS, self.hosts_read(line, env={"PLACEMENT_CACHE": "1"}))

    def test_only_its_owner_may_read_it_and_it_holds_no_token(self):
        self.hosts_read()
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (self.folder, self.file())]
        self.assertEqual([0o700, 0o600], modes)
        content = gzip.decompress(self.file().read_bytes()).decode()
        self.assertIn(self.servers[0], content)
        self.assertNotIn(self.sandbox.token, f"{self.file()} {content}")

    def test_another_endpoint_or_identity_has_its_own(self):
        def as_the_admin(seen):
            headers = {**seen.headers, "X-Auth-Token": self.sandbox.token}
            return self.proxy.forward(seen._replace(headers=headers))

        self.hosts_read()
        self.proxy = self.through_proxy(as_the_admin)
        self.assertEqual([HOSTS, 0], [self.hosts_read(), self.hosts_read()])
        self.assertEqual(HOSTS, self.hosts_read(env={"OS_TOKEN": "someone else's"}))
        self.assertEqual(3, len(list(self.folder.iterdir())))

    def test_a_file_that_cannot_be_trusted_costs_one_fresh_read(self):
        def flip_a_byte():
            content = bytearray(self.file().read_bytes())
            content[len(content) // 2] ^= 1
            self.file().write_bytes(content)

        def age(seconds):
            self.rewrite(lambda stored: stored.update(first_read=stored["first_read"] - seconds))

        faults = {
            "empty": lambda: self.file().write_bytes(b""),
            "cut short": lambda: self.file().write_bytes(self.file().read_bytes()[:-20]),
            "damaged": flip_a_byte,
            "something else": lambda: self.file().write_bytes(gzip.compress(b"[1]")),
            "another release's": lambda: self.rewrite(lambda stored: stored.update(layout=["0"])),
            "open to others": lambda: self.file().chmod(0o666),
            "too old": lambda: age(MAX_AGE_SECONDS),
            "from the future": lambda: age(-3600),
        }
        self.hosts_read()
        for name, spoil in faults.items():
            with self.subTest(name):
                spoil()
                self.assertEqual([HOSTS, 0], [self.hosts_read(), self.hosts_read()])

    def test_use_does_not_put_off_the_full_read(self):
        def first_read():
            return json.loads(gzip.decompress(self.file().read_bytes()))["first_read"]

        self.hosts_read()
        before = first_read()
        self.assertEqual((0, before), (self.hosts_read(), first_read()))

    def test_runs_at_once_all_give_the_right_answer(self):
        with ThreadPoolExecutor() as pool:
            outputs = list(pool.map(lambda _: self.process().communicate(), range(3)))
        self.assertEqual([(self.fresh, "")] * 3, outputs)
        self.assertEqual(0, self.hosts_read())

    def test_a_killed_run_leaves_the_earlier_file(self):
        def kill(seen):
            if seen.path.endswith("/allocations") and process.poll() is None:
                os.kill(process.pid, signal.SIGKILL)

        self.hosts_read()
        self.http("DELETE", f"/allocations/{self.servers[0]}")
        self.fresh = self.ok("snapshot -").stdout
        self.proxy.intercept = kill
        process = self.process()
        process.communicate()
        self.assertEqual(-signal.SIGKILL, process.returncode)
        self.assertEqual(1, self.hosts_read())

    def test_a_run_that_fails_half_way_leaves_nothing_wrong(self):
        self.hosts_read()
        self.http("DELETE", f"/allocations/{self.servers[0]}")
        self.claim({self.hosts[1]: {"VCPU": 2}})
        self.fresh = self.ok("snapshot -").stdout
        for failing in ("/allocation_candidates", "/inventories", "/allocations"):
            with self.subTest(failing):
                self.proxy.intercept = lambda seen, end=failing: (
                    Reply(401) if seen.path.endswith(end) else None
                )
                self.fails(SNAPSHOT)
        self.proxy.intercept = None
        self.hosts_read()

    def test_a_full_disk_costs_a_warning(self):
        no_room = (
            "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
            "os.execv(sys.argv[1], sys.argv[1:])"
        )
        process = self.process(sys.executable, "-c", no_room)
        stdout, stderr = process.communicate()
        self.assertEqual((0, self.fresh), (process.returncode, stdout))
        self.assertEqual(f"Cannot keep the cache in {self.folder}: File too large.\n", stderr)
        self.assertEqual([], list(self.folder.iterdir()))

    def test_a_policy_that_refuses_a_check_costs_a_fresh_read(self):
        self.hosts_read()
        self.proxy.intercept = lambda seen: (
            Reply(403) if seen.path == "/allocation_candidates" else None
        )
        self.assertEqual(HOSTS, self.hosts_read())


@on_the_default_service_only
class HintTest(CacheCase):
    def test_a_terminal_gets_one_hint_after_a_long_read(self):
        def hints(*words, **options):
            result = self.ok("aggregate list", *words, **options)
            return (result.stdout + result.stderr).count("PLACEMENT_CACHE=1")

        self.assertEqual(0, hints(terminal=True))
        self.sandbox.fill(fleet.build(100))
        self.assertEqual(1, hints(terminal=True))
        self.assertEqual(0, hints())
        self.assertEqual(0, hints("--no-cache", terminal=True))
        self.assertEqual(0, hints("--cache", terminal=True))
