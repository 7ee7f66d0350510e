"""The base of tests that run drain's script, with the real ``openstack`` on the real Nova."""

import functools
import tempfile
from pathlib import Path

from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import Nova
from tests.integration.services.pasting import paste
from tests.support.case import CommandCase, shared

ZONES = {"az1": ["cn1", "cn2", "cn3"], "az2": ["cn4", "cn5", "cn6"]}
HOSTS = [host for hosts in ZONES.values() for host in hosts]


@functools.cache
def shared_cloud():
    """Keystone, Nova and three flavors. Each test must leave them as it found them."""
    keystone = shared(Keystone())
    nova = shared(Nova(HOSTS, keystone=keystone))
    for zone, hosts in ZONES.items():
        path = f"/os-aggregates/{nova.create_aggregate(zone, hosts)['id']}"
        nova.api("PUT", path, {"aggregate": {"availability_zone": zone}})
    return keystone, nova, [nova.create_flavor(f"f{ram}", ram=ram) for ram in (1500, 2500, 3500)]


class ScriptCase(CommandCase):
    program = "placement"
    hosts = HOSTS

    @classmethod
    def setUpClass(cls):
        cls.keystone, cls.nova, cls.flavors = shared_cloud()
        cls.env = {**cls.nova.env, "POLL_SECONDS": "0"}

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(lambda: [self.nova.update_service(h, status="enabled") for h in self.hosts])

    def boot(self, host, flavor=None, **options):
        server = self.nova.boot(flavor or self.flavors[0], host, **options)
        self.addCleanup(self.nova.delete, server)
        return server

    def group(self, policy):
        body = {"server_group": {"name": policy, "policy": policy}}
        return {"group": self.nova.api("POST", "/os-server-groups", body)["server_group"]["id"]}

    def stop_host(self, host):
        self.nova.stop_host(host)
        self.addCleanup(self.nova.start_host, host)

    def script(self, *words, exit=0):
        result = self.cli("drain --script", *words)
        self.assertEqual(exit, result.exit, result.stderr)
        (self.folder / "drain.sh").write_text(result.stdout)

    def run_script(self, **variables):
        return paste("sh drain.sh", {**self.env, **variables}, cwd=self.folder)

    def assert_stops(self, words, **variables):
        done = self.run_script(**variables)
        self.assertEqual(1, done.exit, done.stdout + done.stderr)
        self.assertIn(words, done.stderr)
        self.assertNotIn("Done", done.stdout)
