"""Every command against a broken service or proxy: exit 1, one helpful line, in bounded time."""

import concurrent.futures
import queue
import shlex
import tempfile

from tests.support.case import ServiceCase, on_the_default_service_only
from tests.support.catalogue import command_classes
from tests.support.proxy import RESET, SILENCE, Proxy, Reply
from tests.support.shell import Shell

HTML = {"Content-Type": "text/html"}
JSON = {"Content-Type": "application/json"}
LOGIN = b"<html><body>Please log in</body></html>"
WRONG_TYPES = dict.fromkeys(
    [
        "resource_providers",
        "resource_classes",
        "traits",
        "aggregates",
        "inventories",
        "usages",
        "allocations",
        "allocation_requests",
        "provider_summaries",
        "versions",
        "uuid",
        "name",
        "total",
    ],
    7.5,
)

FAULTS = {
    "a login page": (Reply(200, LOGIN, HTML), "is not Placement's.*Please log in"),
    "an empty 200": (Reply(200), "is not Placement's: it is empty"),
    "a list": (Reply.of_json(200, [1]), "is not Placement's"),
    "wrong types": (Reply.of_json(200, WRONG_TYPES), "is not Placement's"),
    "cut JSON": (Reply(200, b'{"resource_providers": [', JSON), "is not Placement's"),
    "a cut reply": (Reply(200, b"{}" * 50, JSON, cut_at=9), "did not arrive whole"),
    "403 in HTML": (Reply(403, LOGIN, HTML), r"Forbidden: Please log in \(HTTP 403\)"),
    "an empty 400": (Reply(400), r"Bad Request \(HTTP 400\)"),
    "a reset": (RESET, "did not arrive whole"),
    "silence": (SILENCE, "timed out after .* api_timeout"),
    "429": (Reply(429, headers={"Retry-After": "0"}), r"Too Many Requests.*\(HTTP 429\)"),
    "503": (Reply(503, headers={"Retry-After": "600"}), r"again in 600 s \(HTTP 503\)"),
}
# The other commands run the first example of their help.
LINES = {
    "placement apply": "placement apply wanted.yaml",
    "placement diff": "placement diff wanted.yaml",
    "placement snapshot": "placement snapshot taken.json",
}
WRITING_VERBS = {"create", "set", "unset", "delete", "add", "remove", "update", "move", "apply"}
_SHELLS = 8


@on_the_default_service_only
class WireFaultCase(ServiceCase):
    sandbox_args = ("--demo",)

    @classmethod
    def setUpClass(cls):
        # Most of the time goes in waiting, so several commands run at once.
        cls.shells = queue.SimpleQueue()
        for program in ["openstack"] + ["placement"] * (_SHELLS - 1):
            cls.shells.put(cls.enterClassContext(Shell(program)))
        cls.folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        with open(f"{cls.folder}/wanted.yaml", "w") as wanted:
            wanted.write("format: 1\nproviders: [{name: cn1, traits: [COMPUTE_NODE]}]\n")

    def run_all(self, names, intercept, timeout):
        proxy = self.enterContext(Proxy(self.sandbox.url, intercept))
        env = {**self.env, "OS_ENDPOINT": proxy.url, "OS_API_TIMEOUT": timeout}

        def run(name):
            line = LINES.get(name) or command_classes()[name].examples[0].replace("\\\n", "")
            words = [word for word in shlex.split(line) if word != "--dry-run"]
            shell = self.shells.get()
            try:
                return shell.run(words, env, cwd=self.folder, timeout=90)
            finally:
                self.shells.put(shell)

        with concurrent.futures.ThreadPoolExecutor(_SHELLS) as pool:
            return dict(zip(names, pool.map(run, names), strict=True))

    def check_faults(self, names, strikes, check):
        elsewhere = self.enterContext(Proxy(intercept=lambda _: Reply(204)))
        redirect = Reply(307, headers={"Location": f"{elsewhere.url}/traits"})
        faults = {**FAULTS, "a redirect": (redirect, f"redirected to {elsewhere.url}")}
        for fault, (reply, message) in faults.items():
            results = self.run_all(
                names,
                lambda seen, reply=reply: reply if strikes(seen) else None,
                timeout="3" if reply == SILENCE else "60",
            )
            for name, result in results.items():
                with self.subTest(fault, command=name):
                    self.assertEqual(1, result.exit, result)
                    self.assertNotIn(self.sandbox.token, result.stdout + result.stderr)
                    self.assertNotIn("Traceback", result.stderr)
                    check(result, message)
        self.assertEqual([], elsewhere.seen)

    def one_line(self, result, message):
        self.assertEqual(("", 1), (result.stdout, len(result.stderr.splitlines())), result)
        self.assertRegex(result.stderr, message)


class EveryRequestTest(WireFaultCase):
    def test_when_all_but_negotiation_fails(self):
        self.check_faults(list(command_classes()), lambda seen: seen.path != "/", self.one_line)


class NegotiationTest(WireFaultCase):
    def test_when_negotiation_fails(self):
        names = ["resource provider list", "trait delete", "placement capacity"]
        self.check_faults(names, lambda _: True, self.one_line)

    def test_when_nothing_listens(self):
        with Proxy() as gone:
            pass
        message = self.fails("resource provider list", env={"OS_ENDPOINT": gone.url})
        self.assertEqual(
            f"Cannot connect to Placement at {gone.url}/: Connection refused.", message
        )


class LostRouteTest(ServiceCase):
    program = "placement"

    def test_only_placements_own_404_means_that_a_provider_is_gone(self):
        host = self.provider("cn1", VCPU=8)
        self.claim({host: {"VCPU": 8}})
        proxy = self.through_proxy()
        for reply in (Reply(404, b"<h1>Not Found</h1>", HTML), Reply.of_json(404, {"error": "no"})):
            proxy.intercept = lambda seen, reply=reply: reply if host in seen.path else None
            for line in ("snapshot -", "capacity", "audit", "resource provider allocation list"):
                with self.subTest(line, reply=reply):
                    self.assertIn("(HTTP 404)", self.fails(line))


class WritesTest(WireFaultCase):
    def test_when_only_writes_fail(self):
        def told(result, message):
            """A command over many providers tells each one's failure in its row."""
            self.assertRegex(result.stdout + result.stderr, message)

        names = [name for name in command_classes() if name.split()[-1] in WRITING_VERBS]
        self.check_faults(names, lambda seen: seen.method != "GET", told)
