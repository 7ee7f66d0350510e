"""placement-sandbox as a user runs it."""

import contextlib
import itertools
import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import psutil
import requests

from tests.support.case import on_the_default_service_only
from tests.support.sandbox import clean_environment, read_exports


@on_the_default_service_only
class SandboxCase(unittest.TestCase):
    on_hang_up = signal.SIG_DFL

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.data = self.scratch / "a folder 100%?"
        self.temporary = self.scratch / "tmp"
        self.temporary.mkdir()
        self.env = {**clean_environment(), "TMPDIR": str(self.temporary)}

    def run_program(self, *argv, **env):
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(argv, env={**self.env, **env}, **options)

    def sandbox(self, *args, **env):
        return self.run_program("placement-sandbox", *args, **env)

    def start(self, *args):
        # A test runner under nohup would hand down its own.
        inherited = signal.signal(signal.SIGHUP, self.on_hang_up)
        try:
            server = subprocess.Popen(
                ["placement-sandbox", *args], env=self.env, stdout=subprocess.PIPE, text=True
            )
        finally:
            signal.signal(signal.SIGHUP, inherited)
        self.enterContext(server)
        self.addCleanup(server.kill)
        return server

    def serve(self, *args):
        server = self.start(*args)
        variables = read_exports(server.stdout)

        def http(method, path, token=variables["OS_TOKEN"], headers=(), **options):
            headers = {"X-Auth-Token": token, **dict(headers)}
            url = variables["OS_ENDPOINT"] + path
            return requests.request(method, url, headers=headers, timeout=60, **options)

        return server, http

    def refused(self, *args, **env):
        result = self.sandbox(*args, "--", "true", **env)
        self.assertEqual((1, ""), (result.returncode, result.stdout), result.stderr)
        self.assertEqual(1, len(result.stderr.splitlines()), result.stderr)
        return result.stderr


class ServingTest(SandboxCase):
    def test_only_the_token_gets_in_and_only_on_loopback(self):
        server, http = self.serve("--token", "sesame")
        for token in ("admin", "", "sesame2", "é"):
            reply = http("GET", "/resource_providers", token, {"X-Roles": "admin"})
            self.assertEqual(401, reply.status_code)
        self.assertEqual(200, http("GET", "/resource_providers", "sesame").status_code)
        sockets = psutil.Process(server.pid).net_connections()
        self.assertEqual({"127.0.0.1"}, {found.laddr.ip for found in sockets})

    def test_a_signal_leaves_no_process_and_no_folder(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            server, http = self.serve()
            self.assertEqual([], psutil.Process(server.pid).children())
            server.send_signal(number)
            self.assertEqual(0, server.wait(60))
            self.assertRaises(requests.ConnectionError, http, "GET", "/")
            self.assertEqual([], list(self.temporary.iterdir()))

    def test_the_servers_loop_does_not_outlive_its_socket(self):
        code = (
            "import threading; from osc_placement.sandbox.cli import main; main(['--', 'true']);"
            "print(*[t.name for t in threading.enumerate() if 'waitress' not in t.name])"
        )
        result = self.run_program(sys.executable, "-c", code)
        self.assertEqual(("MainThread\n", ""), (result.stdout, result.stderr))

    def test_under_nohup_it_outlives_a_hang_up(self):
        self.on_hang_up = signal.SIG_IGN
        server, http = self.serve()
        server.send_signal(signal.SIGHUP)
        self.assertRaises(subprocess.TimeoutExpired, server.wait, 1)
        self.assertEqual(200, http("GET", "/resource_providers").status_code)

    def test_state_survives_a_kill_and_the_services_tools_read_the_folder(self):
        server, http = self.serve("--data", self.data)
        self.assertEqual(201, http("POST", "/resource_providers", json={"name": "a"}).status_code)
        self.assertIn("Another sandbox is already serving", self.refused("--data", self.data))
        server.kill()
        server.wait()
        self.assertEqual(0o700, stat.S_IMODE(self.data.stat().st_mode))
        config = ("--config-file", self.data / "placement.conf")
        version = self.run_program("placement-manage", *config, "db", "version")
        self.assertRegex(version.stdout, r"^[0-9a-f]{12}\n$", version.stderr)
        check = self.run_program("placement-status", *config, "upgrade", "check")
        self.assertEqual(0, check.returncode, check.stdout + check.stderr)
        self.assertIn("--demo needs an empty database", self.refused("--data", self.data, "--demo"))
        moved = self.data.rename(self.scratch / "moved")
        _, http = self.serve("--data", moved)
        listed = http("GET", "/resource_providers").json()["resource_providers"]
        self.assertEqual(["a"], [found["name"] for found in listed])

    def test_its_lines_point_a_shell_at_it_and_away_from_any_cloud(self):
        server = self.start("--demo")
        lines = "".join(itertools.takewhile(lambda line: line[0] != "#", server.stdout))
        script = f"{lines}\nopenstack resource provider show cn1 -f value -c name"
        result = self.run_program("sh", "-c", script, OS_CLOUD="prod", OS_PLACEMENT_API_VERSION="x")
        self.assertEqual("cn1\n", result.stdout, result.stderr)


class CommandTest(SandboxCase):
    def test_the_command_gets_only_the_sandboxs_variables_and_sets_the_exit_code(self):
        clouds = self.scratch / "clouds.yaml"
        clouds.write_text("clouds: {prod: {auth_type: none}}")
        script = (
            "env | grep ^OS_ | cut -d= -f1 | sort; openstack --os-cloud prod trait list; exit 7"
        )
        result = self.sandbox(
            "--", "sh", "-c", script, OS_PASSWORD="x", OS_CLIENT_CONFIG_FILE=str(clouds)
        )
        names = "OS_AUTH_TYPE OS_CLIENT_CONFIG_FILE OS_CLIENT_SECURE_FILE OS_ENDPOINT OS_TOKEN"
        self.assertEqual((7, names.split()), (result.returncode, result.stdout.split()))
        self.assertIn("Cloud prod was not found", result.stderr)
        self.assertEqual([], list(self.temporary.iterdir()))

    def test_a_signal_ends_the_command_too(self):
        for number in (signal.SIGTERM, signal.SIGKILL):
            server = self.start("--", "sh", "-c", "echo $$; exec sleep 600")
            child = psutil.Process(int(server.stdout.readline()))
            self.addCleanup(lambda child=child: child.is_running() and child.kill())
            server.send_signal(number)
            self.assertEqual(143 if number == signal.SIGTERM else -9, server.wait(60))
            # The pipe closes only when the command, which shares it, has gone.
            self.assertEqual("", server.communicate(timeout=60)[0])

    def test_a_command_that_does_not_exist(self):
        result = self.sandbox("--", "no-such-program")
        self.assertEqual(127, result.returncode)
        self.assertIn("Cannot run 'no-such-program'", result.stderr)


class RefusalTest(SandboxCase):
    def test_a_missing_extra(self):
        script = (
            "import sys; sys.modules['placement'] = None;"
            "from osc_placement.sandbox.cli import main; sys.exit(main([]))"
        )
        result = self.run_program(sys.executable, "-c", script)
        self.assertEqual((1, 1), (result.returncode, len(result.stderr.splitlines())))
        self.assertIn("Install the 'sandbox' extra", result.stderr)

    def test_a_taken_port(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            message = self.refused("--port", port, "--data", self.data)
        self.assertIn(f"Cannot listen on port {port}: Address already in use.", message)
        self.assertFalse(self.data.exists())

    def test_folders_that_cannot_be_used(self):
        self.data.mkdir(mode=0o500)
        self.assertIn("read-only", self.refused("--data", self.data))
        self.data.chmod(0o755)
        config = self.data / "placement.conf"
        config.write_text("a real deployment's")
        self.assertIn("not a sandbox's", self.refused("--data", self.data))
        self.assertIn("a path with '$'", self.refused("--data", self.scratch / "$x"))
        self.assertIn("is a file", self.refused("--data", config))
        self.assertIn("Cannot write to", self.refused("--data", config / "below"))
        self.assertEqual(["placement.conf"], os.listdir(self.data))
        self.assertEqual(0o755, stat.S_IMODE(self.data.stat().st_mode))

    def test_a_damaged_or_newer_database_is_left_as_it_is(self):
        self.assertEqual(0, self.sandbox("--data", self.data, "--", "true").returncode)
        database = self.data / "placement.db"
        whole = database.read_bytes()
        for content in (b"not a database" * 99, whole[: len(whole) // 2]):
            database.write_bytes(content)
            self.assertIn("is damaged", self.refused("--data", self.data))
            self.assertEqual(content, database.read_bytes())
        database.write_bytes(whole)
        with contextlib.closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("UPDATE alembic_version SET version_num = 'future'")
        self.assertIn("'future'", self.refused("--data", self.data))

    def test_database_urls(self):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            place = f"user:hunter2@127.0.0.1:{unused.getsockname()[1]}/placement"
        for url, expected in (
            (f"mysql+pymysql://{place}", "Can't connect to MySQL"),
            (f"postgresql+pg8000://{place}", "needs the Python driver 'pg8000'"),
            (place, "not a known SQLAlchemy URL"),
        ):
            message = self.refused("--database", url)
            self.assertIn(expected, message)
            self.assertNotIn("hunter2", message)
