"""The base of tests that run commands or the library against the real service."""

import atexit
import functools
import shlex
import signal
import sys
import unittest
import uuid

from keystoneauth1 import session, token_endpoint

from osc_placement.api import Client
from tests.support.proxy import Proxy
from tests.support.sandbox import DATABASE_SERVER, SERVICE_PYTHON, Sandbox, service_release
from tests.support.shell import Shell

# A test runner in the background ignores SIGINT, and so would each program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

#: 0 for the default service. The others are the runs of ``make integration``.
SERVICE_VARIANT = bool(DATABASE_SERVER) + 2 * (sys.executable != SERVICE_PYTHON)
#: For tests whose outcome no database and no release of the service can change.
on_the_default_service_only = unittest.skipIf(SERVICE_VARIANT, "the service makes no difference")


def needs_placement(release, feature):
    return unittest.skipIf(service_release() < release, f"this Placement lacks {feature}")


needs_one_time_use = needs_placement(13, "the trait HW_PCI_ONE_TIME_USE")


def seeds(count):
    """Other ones on each variant of the service, so that a whole CI run tries more clouds."""
    return range(SERVICE_VARIANT * count, (SERVICE_VARIANT + 1) * count)


def shared(manager):
    """Enter a context manager for the rest of this test process."""
    entered = manager.__enter__()
    atexit.register(manager.__exit__, None, None, None)
    return entered


@functools.cache
def shared_sandbox(*args, **options):
    """One for each set of arguments in a test process, since starting takes seconds."""
    sandbox = Sandbox(*args, **options)
    atexit.register(sandbox.stop)
    return sandbox


@functools.cache
def shared_shell(program="openstack"):
    return shared(Shell(program))


def client(url, token="token", version="latest", **session_options):
    auth = token_endpoint.Token(url, token)
    return Client(session.Session(auth=auth, **session_options), url, version=version)


def new_uuid():
    return str(uuid.uuid4())


class CommandCase(unittest.TestCase):
    """Runs command lines in ``self.env``."""

    maxDiff = None
    program = "openstack"
    env: dict

    def cli(self, line, *words, version=None, env=None, **options):
        """``line`` is split as a shell would; ``words`` are added as they are."""
        pin = ["--os-placement-api-version", version] if version else []
        argv = [*pin, *shlex.split(line), *words]
        return shared_shell(self.program).run(argv, {**self.env, **(env or {})}, **options)

    def ok(self, line, *words, **options):
        result = self.cli(line, *words, **options)
        self.assertEqual(0, result.exit, result.stderr)
        return result

    def json(self, line, *words, exit=0, **options):
        result = self.cli(line, *words, "-f", "json", **options)
        self.assertEqual(exit, result.exit, result.stderr)
        return result.json()

    def fails(self, line, *words, **options):
        """The one line of a command that must exit 1 and print no result."""
        result = self.cli(line, *words, **options)
        self.assertEqual((1, ""), result[:2], result.stderr)
        self.assertEqual(1, len(result.stderr.splitlines()), result.stderr)
        return result.stderr.rstrip("\n")


class ServiceCase(CommandCase):
    """Each test starts from the service as it was at start-up. ``self.api`` is a library client.

    The set-up helpers and ``state`` use plain HTTP, so that they don't share the product's faults.
    """

    sandbox_args = ()
    sandbox_options = {}

    def setUp(self):
        self.sandbox = shared_sandbox(*self.sandbox_args, **self.sandbox_options)
        self.sandbox.reset()
        self.env = self.sandbox.env
        self.api = client(self.sandbox.url, self.sandbox.token)

    def http(self, method, path, body=None, **options):
        reply = self.sandbox.http(method, path, body, **options)
        self.assertLess(reply.status_code, 300, reply.text)
        return reply.json() if reply.content else None

    def provider(self, name, *, parent=None, uuid=None, traits=(), aggregates=(), **inventories):
        """Create one and return its UUID. An inventory is a total or a dict of fields."""
        uuid = uuid or new_uuid()
        nesting = {"parent_provider_uuid": parent} if parent else {}
        self.http("POST", "/resource_providers", {"name": name, "uuid": uuid, **nesting})
        for kind, names in (("traits", traits), ("resource_classes", inventories)):
            for custom in (found for found in names if found.startswith("CUSTOM_")):
                self.http("PUT", f"/{kind}/{custom}")
        classes = {
            key: n if isinstance(n, dict) else {"total": n} for key, n in inventories.items()
        }
        parts = {"inventories": classes, "traits": list(traits), "aggregates": list(aggregates)}
        for generation, key in enumerate(key for key in parts if parts[key]):
            body = {key: parts[key], "resource_provider_generation": generation}
            self.http("PUT", f"/resource_providers/{uuid}/{key}", body)
        return uuid

    def claim(self, allocations, *, uuid=None, project="project", user="user", consumer_type=None):
        """Give a new consumer ``{provider UUID: {class: amount}}`` and return its UUID."""
        uuid = uuid or new_uuid()
        body = {
            "allocations": {key: {"resources": share} for key, share in allocations.items()},
            "project_id": project,
            "user_id": user,
            "consumer_generation": None,
            **({"consumer_type": consumer_type} if consumer_type else {}),
        }
        self.http("PUT", f"/allocations/{uuid}", body, version="1.38" if consumer_type else "1.28")
        return uuid

    def move_as_nova_does(self, move):
        """A migration takes over the source, and the server claims it all anew."""
        consumer, migration = move["consumer"], new_uuid()
        held = self.held(consumer)
        self.http("DELETE", f"/allocations/{consumer}")
        self.claim(held, uuid=migration)
        self.claim(move["allocations"], uuid=consumer)
        self.http("DELETE", f"/allocations/{migration}")

    def part(self, provider, key):
        """A provider's inventories, traits, aggregates, usages or allocations."""
        return self.http("GET", f"/resource_providers/{provider}/{key}")[key]

    def held(self, consumer):
        shares = self.http("GET", f"/allocations/{consumer}")["allocations"]
        return {key: share["resources"] for key, share in shares.items()}

    def state(self):
        """All that the service stores, generations included, to show that nothing changed."""
        providers = self.http("GET", "/resource_providers")["resource_providers"]
        return {
            "traits": sorted(self.http("GET", "/traits", name="startswith:CUSTOM_")["traits"]),
            "classes": self.http("GET", "/resource_classes")["resource_classes"],
            "providers": {
                found["uuid"]: [
                    found,
                    *(self.part(found["uuid"], key) for key in ("inventories", "allocations")),
                    *(sorted(self.part(found["uuid"], key)) for key in ("traits", "aggregates")),
                ]
                for found in providers
            },
        }

    def through_proxy(self, intercept=None, **options):
        """Send this test's commands, and ``self.api``, through a recording proxy from now on."""
        proxy = self.enterContext(Proxy(self.sandbox.url, intercept, **options))
        self.env = {**self.env, "OS_ENDPOINT": proxy.url}
        self.api = client(proxy.url, self.sandbox.token)
        return proxy
