"""The base of tests that run ``--execute`` as a real process, on the real Nova and Keystone.

Each request to Nova passes a proxy. A test can disturb it there, and every write is judged there.
"""

import contextlib
import functools
import json
import subprocess
import tempfile
from pathlib import Path

from tests.integration.services.base import PATIENCE, checked
from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import Nova
from tests.support.case import CommandCase, new_uuid, shared
from tests.support.proxy import Proxy, Reply
from tests.support.sandbox import CLIENT_PYTHON
from tests.support.shell import Result

LOCAL, THIN = ["cn1", "cn2", "cn3", "cn4", "cn5"], ["thin1", "thin2", "thin3"]
MOVES = {"os-migrateLive", "migrate", "evacuate"}
SUCCEEDED = ("completed", "confirmed", "done")
ENDED = (*SUCCEEDED, "error", "failed", "reverted", "cancelled")


@functools.cache
def shared_cloud():
    """The thin hosts share a pool, and only they have room for the flavor ``vast``."""
    keystone = shared(Keystone())
    nova = shared(Nova(LOCAL, keystone=keystone))
    for host in THIN:
        nova.start_host(host, local_disk=False)
    _add_pool(nova.placement, nova.create_aggregate("thin", THIN)["uuid"])
    sizes = {"small": {}, "large": {"ram": 128}, "vast": {"disk": 2000}, "vaster": {"disk": 2001}}
    return keystone, nova, {n: nova.create_flavor(n, **{"ram": 64, **s}) for n, s in sizes.items()}


def _add_pool(placement, aggregate):
    pool = new_uuid()
    checked(placement.http("POST", "/resource_providers", {"name": "pool", "uuid": pool}))
    parts = {
        "inventories": {"DISK_GB": {"total": 99_999}},
        "traits": ["MISC_SHARES_VIA_AGGREGATE"],
        "aggregates": [aggregate],
    }
    for generation, (key, value) in enumerate(parts.items()):
        body = {key: value, "resource_provider_generation": generation}
        checked(placement.http("PUT", f"/resource_providers/{pool}/{key}", body))


def refusal(status, **headers):
    return Reply.of_json(status, {"refused": {"code": status, "message": "Not now."}}, **headers)


def write_of(seen):
    """The name of a write, such as "migrate" or "disable", and its server or service."""
    if seen.method == "PUT":
        return "disable", seen.path.split("/")[-1]
    (action,) = seen.json()
    return action, seen.path.split("/")[-2]


class ExecuteCase(CommandCase):
    """``on_write(seen, name, target)`` and ``on_read(seen)`` may return a reply of their own."""

    program = "placement"
    verb = "drain"

    @classmethod
    def setUpClass(cls):
        cls.keystone, cls.nova, cls.flavors = shared_cloud()
        cls.operator = cls.keystone.api("GET", "/users?name=admin")["users"][0]["id"]

    def setUp(self):
        self.on_write, self.on_read = lambda *_: None, lambda _: None
        self.proxy = self.enterContext(Proxy(self.nova.url, self._intercept))
        self.env = {**self.nova.env, "OS_COMPUTE_ENDPOINT_OVERRIDE": f"{self.proxy.url}/v2.1"}
        #: The writes that Nova has taken, and whatever was wrong with any that was sent.
        self.taken, self.breaches = [], []
        self.servers, self.allows_restarts, self.process = [], False, None
        self.addCleanup(self._tidy)

    def _tidy(self):
        for server in self.servers:
            if self.nova.http("GET", f"/servers/{server}").ok:
                self.nova.delete(server)
        for host in self.disabled():
            self.nova.update_service(host, status="enabled")
        self.assertEqual([], self.breaches)

    def _intercept(self, seen):
        if seen.method == "GET":
            return self.on_read(seen)
        name, target = write_of(seen)
        if breach := self._breach(seen, name, target):
            self.breaches.append(f"{name} of {target}: {breach}")
        return self.on_write(seen, name, target) or self.forward(seen)

    def forward(self, seen):
        reply = self.proxy.forward(seen)
        if reply.status < 300:
            self.taken.append(write_of(seen))
        return reply

    def _breach(self, seen, name, target):
        body = seen.json()
        if name == "disable":
            is_plain = body.keys() == {"status", "disabled_reason"} and body["status"] == "disabled"
            return None if is_plain else f"it sets {body}"
        if name not in {*MOVES, "confirmResize"} or b"force" in seen.body:
            return f"it asks for {body}"
        if int(seen.headers["OpenStack-API-Version"].split(".")[1]) not in range(56, 95):
            return "its version forces a host, or leaves a guest stopped"
        active = [one for one in self.nova.migrations(target) if one["status"] not in ENDED]
        if name == "confirmResize":
            owners = [(one["migration_type"], one["user_id"]) for one in active]
            return None if owners == [("migration", self.operator)] else f"it confirms {owners}"
        if any(one["user_id"] == self.operator for one in active):
            return "it is under way already"
        is_restart = name == "migrate" and self.nova.server(target)["status"] != "SHUTOFF"
        return "it restarts the guest" if is_restart and not self.allows_restarts else None

    # The cloud

    def boot(self, host, flavor="small", *, stopped=False, **options):
        server = self.nova.boot(self.flavors.get(flavor, flavor), host, **options)
        self.servers.append(server)
        if stopped:
            self.nova.stop(server)
        return server

    def boot_on_pool(self, host, **options):
        """A boot cannot name a host that uses a pool, so the others are disabled meanwhile."""
        with self.only(host, among=THIN):
            return self.boot(None, "vast", **options)

    @contextlib.contextmanager
    def only(self, host, among):
        others = set(among) - {host} - self.disabled().keys()
        for other in others:
            self.nova.update_service(other, status="disabled")
        yield
        for other in others:
            self.nova.update_service(other, status="enabled")

    def apart(self):
        return self.group("anti-affinity", "apart")

    def group(self, policy, name="tier"):
        """The hint for a new group."""
        body = {"server_group": {"name": name, "policy": policy}}
        group = self.nova.api("POST", "/os-server-groups", body)["server_group"]["id"]
        self.addCleanup(self.nova.api, "DELETE", f"/os-server-groups/{group}")
        return {"group": group}

    def stop_host(self, host):
        self.nova.stop_host(host)
        self.addCleanup(self.nova.start_host, host, local_disk=host in LOCAL)

    def disabled(self):
        """The reason, by host."""
        listed = self.nova.api("GET", "/os-services", binary="nova-compute")["services"]
        return {s["host"]: s["disabled_reason"] for s in listed if s["status"] == "disabled"}

    def state_of(self, server):
        shown = self.nova.server(server)
        return shown["OS-EXT-SRV-ATTR:host"], shown["status"]

    def moves_of(self, server):
        """The statuses of the migrations that the drain has started."""
        migrations = self.nova.migrations(server)
        return [one["status"] for one in migrations if one["user_id"] == self.operator]

    # The program

    def start(self, line, *, launcher=None, env=None):
        """Start the command, and return a function that waits for its ``Result``."""
        program = launcher or [Path(CLIENT_PYTHON).with_name(self.program)]
        words = ["placement", self.verb, *line.split(), "--execute", "--yes", "-f", "json"]
        with contextlib.ExitStack() as files:
            out, err = (files.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))
            self.enterContext(files.pop_all())
        process = self.process = subprocess.Popen(
            [*program, *words],
            env=env or self.env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

        def result():
            process.wait(PATIENCE)
            for stream in (out, err):
                stream.seek(0)
            return Result(process.returncode, out.read(), err.read())

        return result

    def execute(self, line, exit=0):
        return self.ended(self.start(line)(), exit)

    def ended(self, result, exit=0):
        """The answer. ``self.moves`` has its moves by server, and ``self.said`` its stderr."""
        self.assertEqual(exit, result.exit, result.stderr)
        self.assertNotIn("Traceback", result.stderr)
        self.assertTrue(result.stdout, result.stderr)
        answer, self.said = json.loads(result.stdout), result.stderr
        self.moves = {move["consumer"]: move for move in answer["moves"]}
        if exit == 0:
            self.assertEqual([], answer["remaining"])
        return answer

    def results(self, *servers):
        return [self.moves[server]["result"] for server in servers]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def once(self, action, names=MOVES):
        """Call ``action`` with the server of the first such write, once Nova has taken it."""

        def hook(seen, name, target):
            if name not in names:
                return None
            self.on_write, reply = lambda *_: None, self.forward(seen)
            action(target)
            return reply

        self.on_write = hook

    def assert_audit_finds_only(self, *shares):
        """``shares`` are the evacuated servers, which keep one on their old host."""
        rows = self.cli("audit -f json").json()
        found = [(row["kind"], row["consumer"]) for row in rows if row["consumer"]]
        self.assertCountEqual([("stale_share", server) for server in shares], found, rows)
        self.assertEqual([], [r for r in rows if r["severity"] == "error" and not r["consumer"]])
