"""What the launchers promise beyond starting a service."""

import datetime
import os
import subprocess
import sys
import time
import unittest
import uuid
from pathlib import Path

import psutil
from keystoneauth1 import session
from keystoneauth1.identity import v3

from tests.integration.services.base import checked
from tests.integration.services.keystone import Keystone
from tests.integration.services.locations import ROOT
from tests.integration.services.nova import Nova
from tests.integration.services.pasting import paste
from tests.integration.services.regions import two_regions

_START_IRONIC = """
from tests.integration.services.ironic import Ironic
with Ironic() as ironic:
    print(ironic.folder, flush=True)
    input()
"""


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class LauncherTest(unittest.TestCase):
    def test_nothing_outlives_a_killed_test(self):
        # Ironic is the hard case: it starts workers, and tries to leave its process group.
        with subprocess.Popen(
            [sys.executable, "-c", _START_IRONIC],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
        ) as test:
            folder = Path(test.stdout.readline().strip())
            self.assertTrue((folder / "ironic.conf").exists())
            processes = psutil.Process(test.pid).children(recursive=True)
            test.kill()
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline and (folder.exists() or any(map(running, processes))):
            time.sleep(0.1)
        self.assertEqual([], list(filter(running, processes)))
        self.assertFalse(folder.exists())

    def test_mariadb_passes_on_its_url_and_the_exit_code(self):
        script = 'echo "$PLACEMENT_TEST_DATABASE"; exit 7'
        done = subprocess.run(
            [sys.executable, "-m", "tests.integration.services.mariadb", "--", "sh", "-c", script],
            capture_output=True,
            text=True,
            cwd=ROOT,
            env={**os.environ, "PLACEMENT_TEST_DATABASE": ""},
        )
        self.assertEqual(7, done.returncode, done.stderr)
        self.assertRegex(done.stdout, r"^mysql\+pymysql://.+@127\.0\.0\.1:\d+\n$")

    def test_nova_can_stand_behind_keystone(self):
        with Keystone() as keystone, Nova(["cn1"], keystone=keystone) as nova:
            self.assertEqual(["cn1"], list(keystone.placement.providers()))
            urls = {endpoint["url"] for endpoint in keystone.api("GET", "/endpoints")["endpoints"]}
            self.assertIn(nova.url, urls)
            tokens = (keystone.token(), keystone.token("reader"), "unknown")
            self.assertEqual(
                [200, 403, 401],
                [nova.http("GET", "/os-hypervisors", token=token).status_code for token in tokens],
            )


class PastingCase(unittest.TestCase):
    nova: Nova

    def pasted(self, line, env=None):
        result = paste(line, env or self.nova.env, self.nova)
        self.assertEqual(0, result.exit, result.stdout + result.stderr)
        return result.stdout

    def boot(self, host, *, wait="ACTIVE", **flavor):
        flavor_id = self.nova.create_flavor(uuid.uuid4().hex, **flavor)
        server = self.nova.boot(flavor_id, host, wait=wait)
        self.addCleanup(self.nova.delete, server)
        return server


class NovaControlsTest(PastingCase):
    @classmethod
    def setUpClass(cls):
        cls.nova = cls.enterClassContext(Nova(max_limit=2))
        cls.placement = cls.nova.placement

    def provider(self, name, totals, **fields):
        made = checked(self.placement.http("POST", "/resource_providers", {"name": name, **fields}))
        self.addCleanup(self.placement.http, "DELETE", f"/resource_providers/{made['uuid']}")
        self.put(name, "inventories", {key: {"total": total} for key, total in totals.items()})

    def put(self, name, key, value):
        path = f"/resource_providers/{self.placement.providers()[name]}/{key}"
        body = checked(self.placement.http("GET", path)) | {key: value}
        checked(self.placement.http("PUT", path, body))

    def test_nova_manage_heals_an_allocation(self):
        server = self.boot("cn1")
        held = self.placement.held_by(server)
        checked(self.placement.http("DELETE", f"/allocations/{server}"))
        words = ("placement", "heal_allocations", "--instance", server, "--verbose")
        result = self.nova.manage(*words)
        self.assertEqual(0, result.exit, result.stdout)
        self.assertIn("Successfully created allocations", result.stdout)
        self.assertEqual(held, self.placement.held_by(server))
        self.assertEqual(4, self.nova.manage(*words).exit)

    def test_nova_manage_refuses_a_wrong_option(self):
        result = paste("nova-manage cell_v2 discover_hosts --nope", self.nova.env, self.nova)
        self.assertEqual(2, result.exit)
        self.assertIn("unrecognized arguments: --nope", result.stderr)

    def test_a_pasted_line_has_a_whole_shell(self):
        self.nova.start_host("late", cell="cell2", mapped=False)
        line = 'nova-manage cell_v2 "$VERB" --verbose | grep -c "Creating host mapping.*late"'
        self.assertEqual("1\n", self.pasted(line, self.nova.env | {"VERB": "discover_hosts"}))
        self.assertEqual("late", self.nova.host_of(self.boot("late")))
        self.assertEqual(127, paste("nova-manage version", self.nova.env).exit)

    def test_a_servers_host_changes_without_its_node(self):
        server = self.boot("cn1")
        before = self.nova.server(server)
        self.nova.set_server_fields(server, host="cn2")
        self.addCleanup(self.nova.set_server_fields, server, host="cn1")
        after = self.nova.server(server)
        self.assertEqual("cn2", after["OS-EXT-SRV-ATTR:host"])
        for kept in ("OS-EXT-SRV-ATTR:hypervisor_hostname", "updated"):
            self.assertEqual(before[kept], after[kept])

    def test_a_migration_ages(self):
        server = self.boot("cn1")
        self.nova.migrate(server, "cn2")
        self.addCleanup(self.nova.confirm, server)
        (before,) = self.nova.migrations(server)
        self.nova.age_migration(before["uuid"], days=90)
        (after,) = self.nova.migrations(server)
        for key in ("created_at", "updated_at"):
            was, now = (datetime.datetime.fromisoformat(seen[key]) for seen in (before, after))
            self.assertEqual(datetime.timedelta(days=90), was - now)

    def test_an_archived_server_leaves_no_record(self):
        server = self.nova.boot(self.nova.create_flavor("archived"))
        self.nova.delete(server)

        def records():
            return self.nova.list("/servers", "servers", deleted=True, uuid=server)

        self.assertEqual(1, len(records()))
        self.nova.archive_deleted()
        self.assertEqual([], records())

    def test_a_server_takes_from_a_hand_made_child(self):
        self.provider("gpu", {"VGPU": 2}, parent_provider_uuid=self.placement.providers()["cn1"])
        server = self.boot("cn1", extra_specs={"resources:VGPU": "1"})
        self.nova.run_periodic()
        self.assertEqual({"VGPU": 1}, self.placement.held_by(server)["gpu"])

    def test_a_host_takes_its_disk_from_a_sharing_provider(self):
        self.nova.start_host("diskless", local_disk=False)
        aggregate = self.nova.create_aggregate("shared", ["diskless"])["uuid"]
        self.provider("pool", {"DISK_GB": 10000})
        self.put("pool", "traits", ["MISC_SHARES_VIA_AGGREGATE"])
        self.put("pool", "aggregates", [aggregate])
        self.nova.run_periodic()
        path = f"/resource_providers/{self.placement.providers()['diskless']}/inventories/DISK_GB"
        self.assertEqual(404, self.placement.http("GET", path).status_code)
        # Naming the host would keep the search to its tree. No host's own disk is this large.
        server = self.boot(None, disk=2000)
        expected = {"diskless": {"VCPU": 1, "MEMORY_MB": 512}, "pool": {"DISK_GB": 2000}}
        self.assertEqual(expected, self.placement.held_by(server))

    def test_a_booting_server_cuts_the_list_short(self):
        for _ in range(2):
            self.boot("cn1")
        with self.nova.hold("cell") as reached:
            booting = self.boot("cn1", wait=None)
            reached()
            page = self.nova.api("GET", "/servers/detail", all_tenants=True)
        self.nova.wait_for_status(booting, "ACTIVE")
        self.assertEqual([booting], [server["id"] for server in page["servers"]])
        self.assertNotIn("servers_links", page)
        self.assertEqual(3, len(self.nova.list("/servers/detail", "servers")))

    def test_two_novas_share_a_placement(self):
        with Nova(["b1"], placement=self.placement) as other:
            server = other.boot(other.create_flavor("small"), "b1")
            self.assertEqual(["b1"], list(self.placement.held_by(server)))
            self.assertEqual(404, self.nova.http("GET", f"/servers/{server}").status_code)
            hosts = "openstack compute service list --service nova-compute -f value -c Host"
            self.assertEqual("b1\n", self.pasted(hosts, other.env))
            providers = self.pasted("openstack resource provider list -f value -c name", other.env)
            self.assertLessEqual({"b1", "cn1"}, set(providers.split()))
            other.delete(server)
            other.delete_service("b1")


class TwoRegionsTest(PastingCase):
    """Each region has a Nova with a host compute1. There is one Ironic, on RegionOne's Nova."""

    @classmethod
    def setUpClass(cls):
        cls.keystone, cls.nova, cls.far, cls.ironic = cls.enterClassContext(two_regions())

    def test_each_region_has_its_own_placement(self):
        near, far = (nova.placement.providers()["compute1"] for nova in (self.nova, self.far))
        self.assertNotEqual(near, far)
        line = "openstack resource provider list --name compute1 -f value -c uuid"
        self.assertEqual(f"{near}\n", self.pasted(line))
        self.assertEqual(f"{far}\n", self.pasted(line, self.far.env))

    def test_with_no_region_the_first_endpoints_are_of_different_regions(self):
        client = session.Session(v3.Password(**self.keystone.cloud()["auth"]))
        self.addCleanup(client.session.close)
        client.session.trust_env = False
        self.assertEqual(
            [self.keystone.placement_url("RegionOne"), self.far.url],
            [client.get_endpoint(service_type=kind) for kind in ("placement", "compute")],
        )

    def test_pasted_compute_lines(self):
        server = self.boot("compute1")
        self.nova.create_aggregate("rack")
        self.nova.update_service("compute1", status="disabled")
        expected = {
            "compute service set --enable compute1 nova-compute": "",
            "compute service list --service nova-compute --host=compute1": "enabled",
            "aggregate add host rack compute1": "compute1",
            "aggregate show rack": "compute1",
            "aggregate remove host rack compute1": "rack",
            "aggregate list": "rack",
            f"server show {server}": "ACTIVE",
            "server list --all-projects --host=compute1": server,
            f"server migration list --server {server}": "",
            "hypervisor list": "compute1",
        }
        for line, text in expected.items():
            with self.subTest(line):
                self.assertIn(text, self.pasted(f"openstack {line}"))

    def test_pasted_bare_metal_lines(self):
        node = self.ironic.create_node("pasted", traits=["CUSTOM_OLD"])
        clouds = self.keystone.clouds_file(system=self.keystone.system_cloud())
        env = self.keystone.client_environment(OS_CLIENT_CONFIG_FILE=clouds)
        for words in (f"set {node} --resource-class gold", f"add trait {node} CUSTOM_NEW"):
            self.pasted(f"openstack --os-cloud system baremetal node {words}", env)
        system = self.keystone.system_env
        self.pasted(f"openstack baremetal node remove trait {node} CUSTOM_OLD", system)
        shown = paste(f"openstack baremetal node show {node} -f json", system).json()
        self.assertEqual(("gold", ["CUSTOM_NEW"]), (shown["resource_class"], shown["traits"]))

    def test_only_a_system_admin_sees_the_nodes(self):
        node = self.ironic.create_node("unowned", state="enroll")
        project, system = self.keystone.token(), self.keystone.token(system=True)

        def listed(token, **filters):
            return self.ironic.http("GET", "/v1/nodes", version="1.65", token=token, **filters)

        self.assertEqual([], checked(listed(project))["nodes"])
        self.assertIn(node, [found["uuid"] for found in checked(listed(system))["nodes"]])
        replies = (listed(token, project="f" * 32, limit=1) for token in (project, system, "bad"))
        self.assertEqual([403, 200, 401], [reply.status_code for reply in replies])

    def test_nova_and_placement_refuse_a_system_admin(self):
        self.assertEqual(
            403, self.nova.http("GET", "/servers", token=self.ironic.token).status_code
        )
        self.assertIn("403", paste("openstack trait list", self.keystone.system_env).stderr)

    def test_a_bare_metal_server_boots(self):
        node = self.ironic.create_node("metal", "metal", properties={"cpu_arch": "x86_64"})
        self.nova.start_ironic_host("metal", self.ironic)
        self.nova.map_host("metal")
        specs = {f"resources:{name}": "0" for name in ("VCPU", "MEMORY_MB", "DISK_GB")}
        server = self.boot(None, extra_specs=specs | {"resources:CUSTOM_METAL": "1"})
        self.assertEqual(server, self.ironic.node(node)["instance_uuid"])
