"""The base of tests that audit a real Nova."""

import functools
import uuid as uuids

from tests.integration.services.base import checked
from tests.integration.services.nova import Nova
from tests.support.audit import AuditCase
from tests.support.case import shared
from tests.support.proxy import Proxy

SMALL = {"VCPU": 1, "MEMORY_MB": 64, "DISK_GB": 1}


def prepared(nova):
    """The Nova, with a host in its second cell, and its small flavor."""
    nova.start_host("far", cell="cell2")
    return nova, nova.create_flavor("small", ram=64)


@functools.cache
def shared_nova():
    """Each test must leave it as it found it."""
    return prepared(shared(Nova(max_limit=2)))


class NovaAuditCase(AuditCase):
    """Hosts cn1 and cn2, and far in a second cell. Every list has two items to a page."""

    #: For a class that leaves something behind, such as another Nova's hosts.
    needs_its_own_nova = False

    @classmethod
    def setUpClass(cls):
        if cls.needs_its_own_nova:
            cls.nova, cls.small = prepared(cls.enterClassContext(Nova(max_limit=2)))
        else:
            cls.nova, cls.small = shared_nova()
        cls.placement = cls.nova.placement

    def setUp(self):
        super().setUp()
        self.env = self.nova.env

    def http(self, method, path, body=None, **options):
        return checked(self.placement.http(method, path, body, **options))

    def uuid_of(self, name):
        return self.placement.providers()[name]

    def boot(self, host="cn1", flavor=None, **options):
        server = self.nova.boot(flavor or self.small, host, **options)
        self.addCleanup(self.nova.delete, server)
        return server

    def plant(self, consumer=None, *, owner=None, **shares):
        """Make these shares, by provider name, all that a consumer holds."""
        if consumer is None:
            consumer = str(uuids.uuid4())
            self.addCleanup(self.placement.http, "DELETE", f"/allocations/{consumer}")
        path = f"/allocations/{consumer}"
        defaults = {"project_id": "gone", "user_id": "gone", "consumer_generation": None}
        held = {self.uuid_of(name): {"resources": share} for name, share in shares.items()}
        body = defaults | self.http("GET", path, version="1.28") | (owner or {})
        version = "1.38" if "consumer_type" in body else "1.28"
        self.http("PUT", path, body | {"allocations": held}, version=version)
        return consumer

    def put(self, name, key, value):
        """Replace a provider's inventories, traits or aggregates."""
        path = f"/resource_providers/{self.uuid_of(name)}/{key}"
        self.http("PUT", path, self.http("GET", path) | {key: value})

    def provider(self, name, parent=None, traits=(), aggregates=(), uuid=None, **totals):
        nesting = {"parent_provider_uuid": self.uuid_of(parent)} if parent else {}
        made = uuid or str(uuids.uuid4())
        self.http("POST", "/resource_providers", {"name": name, "uuid": made, **nesting})
        self.addCleanup(self.placement.http, "DELETE", f"/resource_providers/{made}")
        self.put(name, "inventories", {key: {"total": total} for key, total in totals.items()})
        self.put(name, "traits", list(traits))
        self.put(name, "aggregates", list(aggregates))
        return made

    def aggregate(self, name, hosts, **metadata):
        made = self.nova.create_aggregate(name, hosts)
        path = f"/os-aggregates/{made['id']}"
        if metadata:
            self.nova.api("POST", f"{path}/action", {"set_metadata": {"metadata": metadata}})
        self.addCleanup(self.nova.api, "DELETE", path)
        for host in hosts:
            self.addCleanup(
                self.nova.api, "POST", f"{path}/action", {"remove_host": {"host": host}}
            )
        return made["uuid"]

    def assert_holds(self, consumer, **shares):
        self.assertEqual(shares, self.placement.held_by(consumer))

    def assert_healthy(self, *words, **options):
        """No error or warning, and --fix sends nothing but reads to either service."""
        before = len(self.nova.placement_requests()), len(self.nova.requests())
        rows = self.assert_fix_finds_nothing("--owners", *words, **options)
        sent = self.nova.placement_requests()[before[0] :] + self.nova.requests()[before[1] :]
        self.assertEqual({"GET"}, {request["method"] for request in sent})
        return rows

    def through_nova_proxy(self, intercept):
        proxy = self.enterContext(Proxy(self.nova.url, intercept))
        self.env = {**self.env, "OS_COMPUTE_ENDPOINT_OVERRIDE": f"{proxy.url}/v2.1"}
        return proxy
