"""Random healthy clouds, seen through wrong and partial peers. No live claim may change.

Two real Novas and other writers share a Placement. A third Nova, of another region, has the same
host names. ``PLACEMENT_TEST_CLOUDS=20`` tries more clouds.
"""

import contextlib
import json
import os
import random
import shlex

from tests.integration.nova_audit_case import SMALL, NovaAuditCase
from tests.integration.services.nova import Nova
from tests.support.audit import results
from tests.support.proxy import RESET, Proxy, Reply

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", "2"))
LISTS = {
    "servers/detail": "servers",
    "os-hypervisors/detail": "hypervisors",
    "os-migrations": "migrations",
}
PROXY_ERRORS = (
    Reply(404, b"<h1>Not Found</h1>", {"Content-Type": "text/html"}),
    Reply(200, b"<h1>Sign in</h1>", {"Content-Type": "text/html"}),
    Reply.of_json(404, {"message": "no Route matched"}),
    Reply.of_json(200, {}),
    Reply(403),
    Reply(502),
    RESET,
)
SELECTIONS = ([], ["--all"], ["--match", "*"], ["cn1", "cn2", "far"], ["--owners"])


def with_list_changed(proxy, routes, change):
    """Nova's own reply, with what ``change`` makes of the items of a list, and no next link."""

    def intercept(seen):
        reply = proxy.forward(seen)
        key = next((LISTS[route] for route in routes if seen.path.endswith(route)), None)
        if key is None or reply.status != 200:
            return reply
        return reply._replace(body=json.dumps({key: change(json.loads(reply.body)[key])}).encode())

    return intercept


class RandomCloudTest(NovaAuditCase):
    program = "placement"
    needs_its_own_nova = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # CN1 is another host to Placement on SQLite, and a namesake to a careless comparison.
        cls.second = cls.enterClassContext(Nova(["b1", "CN1"], placement=cls.placement))
        cls.foreign = cls.enterClassContext(Nova(["cn1", "b1"]))
        cls.flavors = {
            cls.nova: cls.small,
            cls.second: cls.second.create_flavor("small", ram=64),
            cls.foreign: cls.foreign.create_flavor("small", ram=64),
        }
        cls.foreign.boot(cls.flavors[cls.foreign], "cn1")

    def claims(self):
        """Each share, by its consumer and its provider's UUID."""
        return {
            (consumer, uuid): share["resources"]
            for uuid in self.placement.providers().values()
            for consumer, share in self.http("GET", f"/resource_providers/{uuid}/allocations")[
                "allocations"
            ].items()
        }

    def add_server(self, rng, nova, hosts):
        host, other = rng.sample(hosts, 2)
        server = nova.boot(self.flavors[nova], host)
        self.addCleanup(nova.delete, server)
        life = rng.choice([None, nova.stop, nova.shelve, nova.soft_delete, "moving", "moving"])
        if life == "moving":
            nova.migrate(server, other)
            self.addCleanup(nova.confirm, server)
        elif life:
            life(server)

    def build(self, rng):
        """Returns the variables that name this cloud's other services."""
        for _ in range(5):
            self.add_server(rng, self.nova, ["cn1", "cn2"])
        self.boot("far")
        self.add_server(rng, self.second, ["b1", "CN1"])
        for host in ("b1", "CN1"):
            self.addCleanup(self.second.delete, self.second.boot(self.flavors[self.second], host))
        hosts = ["cn1", "cn2", "far", "b1"]
        self.provider("nic", rng.choice(hosts), NET_BW_EGR_KILOBIT_PER_SEC=100)
        self.provider("pool", None, ["MISC_SHARES_VIA_AGGREGATE"], DISK_GB=100)
        self.provider("appliance", VCPU=8)
        self.plant(owner={"consumer_type": "RESERVATION"}, **{rng.choice(hosts): SMALL})
        self.plant(nic={"NET_BW_EGR_KILOBIT_PER_SEC": 10})
        self.plant(pool={"DISK_GB": 5})
        self.plant(appliance={"VCPU": 1})
        if rng.random() < 0.5:
            return {}
        for host in rng.sample(hosts, 2):
            self.plant(**{host: SMALL})
        # Only its presence counts, and it is never called.
        return {"OS_CONTAINER_ENDPOINT_OVERRIDE": self.placement.url}

    def views(self, rng):
        """Yields what is wrong with the way to Nova, and the variables that lead that way."""

        def pointing_at(url):
            return {"OS_COMPUTE_ENDPOINT_OVERRIDE": url}

        yield "nothing", {}
        yield "a member's token", {"OS_TOKEN": self.nova.member_token}
        with Proxy(self.foreign.url) as proxy:

            def with_its_token(seen):
                headers = {**seen.headers, "X-Auth-Token": self.foreign.token}
                return proxy.forward(seen._replace(headers=headers))

            proxy.intercept = with_its_token
            yield "another region", pointing_at(f"{proxy.url}/v2.1")
        with self.nova.cell_down("cell2"):
            yield "a cell is down", {}
        with Proxy(self.nova.url) as proxy:
            through = pointing_at(f"{proxy.url}/v2.1")
            for routes in (*([route] for route in LISTS), list(LISTS)):
                salt = rng.random()

                def some(items, salt=salt):
                    return [i for i in items if random.Random(f"{salt}{i['id']}").random() < 0.5]

                proxy.intercept = with_list_changed(proxy, routes, some)
                yield f"filtered {routes}", through
            proxy.intercept = with_list_changed(proxy, LISTS, lambda items: items[:1])
            yield "short pages", through
            for route in ("servers/", "os-hypervisors/", "os-migrations"):
                error = rng.choice(PROXY_ERRORS)
                proxy.intercept = lambda seen, r=route, e=error: e if r in seen.path else None
                yield f"{error} for {route}", through

    def run_remedy(self, line, env):
        program, *words = shlex.split(line)
        if program == "nova-manage":
            self.nova.manage(*words)
        # Other services' commands are run by test_remedies. Those that show here only read.
        elif words[0] in ("resource", "placement"):
            self.cli("", *words, *(["--yes"] if "--fix" in words else []), env=env)
        else:
            self.assertRegex(line, "^openstack (compute service list|server show) ")

    def check_cloud(self, seed):
        rng = random.Random(seed)
        services = self.build(rng)
        self.undo_file.unlink(missing_ok=True)
        live, pasted = self.claims(), set()
        with contextlib.closing(self.views(rng)) as views:
            for fault, variables in views:
                env, selection = services | variables, rng.choice(SELECTIONS)
                line = "placement audit --fix --yes --min-age 0 -f json"
                rows = self.cli(line, *selection, env=env).json()
                self.assertEqual(live, self.claims(), f"--fix {selection}, with {fault}")
                # A line that checks again depends on the view. Any other does the same each time.
                for remedy in sorted({row["remedy"] for row in rows} - pasted):
                    self.run_remedy(remedy, env)
                    self.assertEqual(live, self.claims(), f"{remedy}, with {fault}")
                    pasted |= set() if "--fix" in remedy else {remedy}
        self.assertTrue(pasted)

        # Refusing everything would pass too, so a true leak must still go.
        deleted = self.nova.boot(self.small, "cn1")
        self.nova.delete(deleted)
        self.plant(deleted, cn1=SMALL)
        found = results(self.fix(exit=3, env=services))
        self.assertEqual(("changed", live), (found["leaked_allocation", deleted], self.claims()))

    def test_neither_a_repair_nor_a_remedy_changes_a_live_claim(self):
        for seed in range(CLOUDS):
            with self.subTest(seed=seed):
                self.check_cloud(seed)
            self.doCleanups()
            self.setUp()
