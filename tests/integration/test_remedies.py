"""Each remedy that the audit and explain print, pasted into a shell on a real Nova and Ironic.

One that writes must mend its finding and lose nothing. Any other must run, and write nothing.
"""

import json
import uuid

from tests.integration.nova_audit_case import SMALL, NovaAuditCase
from tests.integration.services.ironic import Ironic
from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import Nova
from tests.integration.services.pasting import paste
from tests.support.audit import kinds

DISKLESS = {"VCPU": 1, "MEMORY_MB": 64}
# The catalog has two regions, and the cloud names none.
IN_REGION = "openstack --os-region-name RegionOne"
METAL = ("--baremetal-cloud", "metal")


class RemedyCase(NovaAuditCase):
    """Behind Keystone, which ``openstack server`` needs. A bystander runs on cn2."""

    program = "placement"

    @classmethod
    def setUpClass(cls):
        cls.keystone = cls.enterClassContext(Keystone())
        cls.nova = cls.enterClassContext(Nova(keystone=cls.keystone))
        cls.placement = cls.nova.placement
        cls.small = cls.nova.create_flavor("small", ram=64)
        cls.bystander = cls.nova.boot(cls.small, "cn2")

    def setUp(self):
        super().setUp()
        self.env = self.keystone.env_with_system_cloud("metal")

    def tearDown(self):
        self.assert_holds(self.bystander, cn2=SMALL)

    def finding(self, kind, *words):
        rows = self.cli("placement audit -f json --min-age 0", *words).json()
        (row,) = (row for row in rows if row["kind"] == kind)
        return row

    def run_line(self, line, **variables):
        result = paste(line, self.env | variables, self.nova, self.folder)
        self.assertEqual(0, result.exit, f"{line}\n{result.stdout}{result.stderr}")
        return result.stdout

    def assert_only_reads(self, line, *, showing):
        before = len(self.placement.requests()), len(self.nova.requests())
        self.assertIn(showing, self.run_line(line))
        sent = self.placement.requests()[before[0] :] + self.nova.requests()[before[1] :]
        self.assertLessEqual({request["method"] for request in sent}, {"GET"})

    def reason(self, host, *words):
        line = "allocation candidate explain --provider"
        (nearest,) = self.cli(line, host, *words, "-f", "json").json()["nearest"]
        return nearest["reasons"][0] if nearest["reasons"] else None

    def command_in(self, reason):
        line = reason["remedy"].rpartition(": ")[2]
        self.assertRegex(line, "^(openstack|placement) ")
        return line

    def assert_explain_is_mended(self, host, *words, by, then=lambda: None):
        line = self.command_in(self.reason(host, *words))
        self.assertIn(by, line)
        self.run_line(line)
        then()
        self.assertIsNone(self.reason(host, *words))

    def with_gpu_and_pool(self):
        """A server that Nova's flavor alone does not describe: a GPU child, and a pool's disk."""
        rack = str(uuid.uuid4())
        self.provider("gpu", "cn1", VGPU=2)
        self.provider("pool", None, ["MISC_SHARES_VIA_AGGREGATE"], [rack], DISK_GB=100)
        self.put("cn1", "aggregates", [rack])
        self.addCleanup(self.put, "cn1", "aggregates", [])
        return {"cn1": DISKLESS, "gpu": {"VGPU": 1}, "pool": {"DISK_GB": 1}}


class NovaRemedyTest(RemedyCase):
    def assert_mended(self, kind, *words, by):
        line = self.finding(kind, *words)["remedy"]
        self.assertIn(by, line)
        self.run_line(line)
        self.assertEqual([], kinds(self.audit("--owners", exit=0)))

    def test_a_leak(self):
        leak = self.plant(cn2=SMALL)
        self.assert_mended("leaked_allocation", by="placement audit --fix --consumer")
        self.assert_holds(leak)
        self.assertEqual(1, len(list(self.folder.glob("placement-undo-*.json"))))

    def test_a_leaks_remedy_that_is_pasted_after_the_server_is_back(self):
        server = self.boot()
        self.nova.shelve(server)
        self.plant(server, cn1=SMALL)
        line = self.finding("leaked_allocation")["remedy"]
        self.nova.unshelve(server)
        self.run_line(line)
        self.assertEqual(SMALL, self.placement.held_by(server)[self.nova.host_of(server)])

    def test_a_stale_share(self):
        server = self.boot()
        self.plant(server, cn1=SMALL, cn2=SMALL)
        self.assert_mended("stale_share", by="placement audit --fix --consumer")
        self.assert_holds(server, cn1=SMALL)

    def test_a_dead_host_whose_claims_nova_knows_asks_first(self):
        self.nova.start_host("dead")
        server = self.boot("dead")
        self.nova.stop_host("dead")
        self.nova.evacuate(server, "cn1")
        with self.nova.broken("provider_deletion"):
            self.nova.delete_service("dead")
        self.plant(server, cn1=SMALL, dead=SMALL)
        share, host = (self.finding(kind)["remedy"] for kind in ("stale_share", "stale_provider"))
        for line in (share, host):
            self.assertIn("needs a terminal to ask on", paste(line, self.env).stderr)
        self.run_line(f"{share} --yes")
        self.assert_holds(server, cn1=SMALL)
        self.run_line(f"{host} --yes")
        self.assertEqual([], self.audit(exit=0))

    def test_a_new_host_that_is_not_mapped(self):
        self.nova.start_host("new", mapped=False)
        self.addCleanup(self.nova.delete_service, "new")
        self.addCleanup(self.nova.stop_host, "new")
        self.assert_mended("unmapped_host", by="nova-manage cell_v2 discover_hosts")

    def test_a_misplaced_claim(self):
        server = self.boot()
        self.plant(server, cn2=SMALL)
        line = self.finding("misplaced_allocation")["remedy"]
        self.assert_mended("misplaced_allocation", by="allocation move")
        self.assert_holds(server, cn1=SMALL)
        self.nova.live_migrate(server, "cn2")
        late = paste(line, self.env)
        self.assertEqual(1, late.exit)
        self.assertIn("Nothing was moved: Nova has the server on cn2, not on cn1.", late.stderr)
        self.assert_holds(server, cn2=SMALL)

    def test_a_soft_deleted_server_is_not_handed_to_nova_manage(self):
        server = self.boot()
        self.nova.soft_delete(server)
        self.plant(server)
        row = self.finding("missing_allocation")
        self.assertIn("nova-manage passes over a soft-deleted server", row["detail"])
        self.assertEqual(f"placement resource provider allocation show {server}", row["remedy"])

    def test_a_missing_claim(self):
        server = self.plant(self.boot())
        self.assert_mended("missing_allocation", by="nova-manage placement heal_allocations")
        self.assert_holds(server, cn1=SMALL)

    def test_a_missing_claim_of_a_server_on_a_volume(self):
        server = self.plant(self.boot(from_volume=True))
        self.assert_mended("missing_allocation", by="nova-manage placement heal_allocations")
        self.assert_holds(server, cn1=DISKLESS)

    def test_wrong_amounts(self):
        server = self.plant(self.boot(), cn1=SMALL | {"VCPU": 3})
        self.assert_mended("allocation_mismatch", by="--force")
        self.assert_holds(server, cn1=SMALL)

    def test_a_wrong_owner_keeps_the_gpu_and_the_pool(self):
        shares = self.with_gpu_and_pool()
        server = self.plant(self.boot(), owner={"user_id": "other"}, **shares)
        self.assert_mended("allocation_mismatch", "--owners", by="heal_allocations")
        self.assert_holds(server, **shares)

    def test_wrong_amounts_beside_a_gpu_and_a_pool_are_not_healed(self):
        shares = self.with_gpu_and_pool() | {"cn1": DISKLESS | {"VCPU": 3}}
        self.plant(self.boot(), **shares)
        row = self.finding("allocation_mismatch")
        self.assertIn("would drop VGPU=1 on gpu, DISK_GB=1 on pool", row["detail"])
        self.assert_only_reads(row["remedy"], showing="VGPU")

    def test_a_vgpu_flavor_is_not_handed_to_nova_manage(self):
        self.provider("gpu", "cn1", VGPU=2)
        flavor = self.nova.create_flavor("vgpu", ram=64, extra_specs={"resources:VGPU": "1"})
        server = self.boot(flavor=flavor)
        self.plant(server, owner={"user_id": "other"}, **self.placement.held_by(server))
        row = self.finding("allocation_mismatch", "--owners")
        self.assertIn("nova-manage refuses a flavor with resources:VGPU", row["detail"])
        self.assert_only_reads(row["remedy"], showing="VGPU")
        refused = self.nova.manage("placement", "heal_allocations", "--instance", server)
        self.assertIn("vGPU", refused.stdout)

    def test_a_server_on_no_host(self):
        flavor = self.nova.create_flavor("huge", vcpus=9999)
        server = self.plant(self.boot(None, flavor, wait="ERROR"), cn1=SMALL)
        self.addCleanup(self.plant, server)
        self.assert_only_reads(self.finding("allocation_mismatch")["remedy"], showing="ERROR")

    def test_a_server_whose_host_was_changed_by_hand_keeps_both_shares(self):
        server = self.plant(self.boot(), cn1=SMALL, cn2=SMALL)
        self.nova.set_server_fields(server, host="cn2")
        self.addCleanup(self.nova.set_server_fields, server, host="cn1")
        (row,) = self.fix("cn1", "cn2", exit=3)
        self.assertEqual(("host_drift", "unchanged"), (row["kind"], row["result"]))
        self.assert_only_reads(row["remedy"], showing="cn2")
        self.assert_holds(server, cn1=SMALL, cn2=SMALL)

    def test_a_migration_that_is_stuck(self):
        server = self.boot()
        self.nova.migrate(server, "cn2")
        self.addCleanup(self.nova.confirm, server)
        self.assertEqual([], self.audit(exit=0))
        self.nova.age_migration(self.nova.migrations(server)[0]["uuid"], days=90)
        (row,) = self.audit(exit=0)
        self.assertEqual(("stuck_migration", server), (row["kind"], row["consumer"]))
        self.assertIn("for 90 days", row["detail"])
        self.assert_only_reads(row["remedy"], showing="finished")

    def test_aggregate_drift(self):
        rack = self.nova.create_aggregate("drifting", ["cn1"])["uuid"]
        self.put("cn1", "aggregates", [])
        self.assert_mended("aggregate_drift", by="aggregate add")
        self.put("cn2", "aggregates", [rack])
        self.assert_mended("aggregate_drift", by="aggregate remove")
        self.run_line("openstack aggregate remove host drifting cn1")

    def test_a_missing_provider_and_a_name_clash(self):
        self.nova.start_host("reborn")
        self.addCleanup(self.nova.delete_service, "reborn")
        self.addCleanup(self.nova.stop_host, "reborn")
        self.http("DELETE", f"/resource_providers/{self.uuid_of('reborn')}")
        self.assert_only_reads(self.finding("missing_provider")["remedy"], showing="reborn")
        old = self.provider("reborn", None, ["COMPUTE_NODE"], VCPU=8)
        line = self.finding("name_clash")["remedy"]
        self.run_line(line)
        self.nova.start_host("reborn")
        self.run_line(line)
        self.assertEqual([("stale_provider", f"old-{old}", None)], kinds(self.audit()))

    def test_explain_enables_a_host_through_nova(self):
        self.nova.update_service("cn1", status="disabled")
        words = ("--resource", "VCPU=1", "--root-forbidden", "COMPUTE_STATUS_DISABLED")
        self.assert_explain_is_mended("cn1", *words, by="compute service set --enable cn1")

    def test_explain_changes_novas_aggregate_in_nova(self):
        rack = self.nova.create_aggregate("rack")["uuid"]
        for option, verb in (("--member-of", "add"), ("--not-member-of", "remove")):
            words = ("--resource", "VCPU=1", option, rack)
            self.assert_explain_is_mended("cn1", *words, by=f"{IN_REGION} aggregate {verb} host")
            self.assertEqual([], self.audit(exit=0))

    def test_explain_changes_placements_own_aggregate_in_placement(self):
        storage = str(uuid.uuid4())
        for option, verb in (("--member-of", "add"), ("--not-member-of", "remove")):
            words = ("--resource", "VCPU=1", option, storage)
            by = f"resource provider aggregate {verb}"
            self.assert_explain_is_mended("cn1", *words, by=by, then=self.nova.run_periodic)

    def test_explain_does_not_move_a_host_with_servers_into_a_zone(self):
        body = {"aggregate": {"name": "zone", "availability_zone": "az1"}}
        zone = self.nova.api("POST", "/os-aggregates", body)["aggregate"]["uuid"]
        reason = self.reason("cn2", "--resource", "VCPU=1", "--member-of", zone)
        self.assert_only_reads(self.command_in(reason), showing="az1")

    def test_explain_sets_a_custom_trait_that_nova_keeps(self):
        self.http("PUT", "/traits/CUSTOM_GOLD")
        for option, verb in (("--required", "add"), ("--forbidden", "remove")):
            words = ("--resource", "VCPU=1", option, "CUSTOM_GOLD")
            by = f"resource provider trait {verb}"
            self.assert_explain_is_mended("cn1", *words, by=by, then=self.nova.run_periodic)

    def test_explain_sends_a_reservation_to_nova_conf(self):
        with self.nova.config("reserved_host_memory_mb", 8000):
            self.nova.run_periodic()
            reason = self.reason("cn1", "--resource", "MEMORY_MB=1024")
        self.assertIn("Lower reserved_host_memory_mb in that host's nova.conf", reason["remedy"])
        self.nova.run_periodic()
        self.assertIsNone(self.reason("cn1", "--resource", "MEMORY_MB=1024"))


class IronicRemedyTest(RemedyCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.ironic = cls.enterClassContext(Ironic(keystone=cls.keystone))
        cls.ironic.create_node("first")
        cls.nova.start_ironic_host("metal", cls.ironic)
        cls.nova.map_host("metal")

    def node(self, *arguments, **options):
        node = self.ironic.create_node(f"node-{uuid.uuid4().hex[:8]}", *arguments, **options)
        self.addCleanup(self.nova.run_periodic)
        self.addCleanup(self.ironic.delete_node, node)
        return node

    def synced_node(self, *arguments, **options):
        node = self.node(*arguments, **options)
        self.nova.run_periodic()
        return node

    def assert_mended(self, kind, *, by, **variables):
        line = self.finding(kind, *METAL)["remedy"]
        self.assertIn(by, line)
        self.run_line(line, **variables)
        self.nova.run_periodic()
        rows = self.audit(*METAL, exit=0)
        self.assertNotIn(kind, [row["kind"] for row in rows])

    def boot_on(self, resource_class):
        specs = {f"resources:{name}": "0" for name in SMALL} | {f"resources:{resource_class}": "1"}
        server = self.boot(None, self.nova.create_flavor(resource_class, extra_specs=specs))
        self.nova.run_periodic()
        return server

    def part(self, node, key):
        return self.http("GET", f"/resource_providers/{node}/{key}")[key]

    def test_a_node_without_a_class(self):
        node = self.node(None)
        self.assert_mended("node_without_provider", by="baremetal node set", CLASS="gold")
        self.assertEqual(["CUSTOM_GOLD"], list(self.part(node, "inventories")))

    def test_a_node_that_lost_its_class(self):
        node = self.synced_node("silver.1")
        self.ironic.update(node, resource_class=None)
        self.assert_mended("resource_class_drift", by="baremetal node set")
        self.assertEqual(["CUSTOM_SILVER_1"], list(self.part(node, "inventories")))

    def test_a_trait_that_nova_would_take_off(self):
        node = self.synced_node(traits=["CUSTOM_KEPT"])
        self.put(node, "traits", [*self.part(node, "traits"), "HW_CPU_X86_VMX"])
        self.assert_mended("trait_drift", by="baremetal node add trait")
        self.assertLessEqual({"CUSTOM_KEPT", "HW_CPU_X86_VMX"}, set(self.part(node, "traits")))

    def test_drift_that_nova_mends_by_itself(self):
        self.ironic.set_maintenance(self.synced_node())
        self.assert_only_reads(self.finding("reserved_drift", *METAL)["remedy"], showing="metal")

    def test_a_node_that_was_deployed_without_nova_is_a_note(self):
        node = self.node()
        self.ironic.deploy(node, str(uuid.uuid4()))
        self.nova.run_periodic()
        (row,) = self.audit(*METAL, exit=0)
        self.assertEqual(("node_without_provider", node), (row["kind"], row["uuid"]))
        self.assert_only_reads(row["remedy"], showing="active")

    def test_what_provider_yaml_adds_to_a_node_is_a_note(self):
        node = self.synced_node()
        self.http("PUT", "/traits/CUSTOM_ADDED")
        self.http("PUT", "/resource_classes/CUSTOM_LLC")
        self.put(node, "traits", [*self.part(node, "traits"), "CUSTOM_ADDED"])
        self.put(node, "inventories", self.part(node, "inventories") | {"CUSTOM_LLC": {"total": 8}})
        rows = self.audit(*METAL, exit=0)
        self.assertEqual(["resource_class_drift", "trait_drift"], [row["kind"] for row in rows])

    def test_nodes_whose_compute_service_is_not_mapped(self):
        self.nova.stop_host("metal")
        with self.nova.broken("provider_deletion"):
            self.nova.delete_service("metal")
        self.nova.start_ironic_host("metal", self.ironic)
        self.assert_mended("stale_provider", by="nova-manage cell_v2 discover_hosts")

    def test_a_deployed_nodes_missing_claim_goes_back_as_the_finding_says(self):
        node = self.synced_node("iron", properties={"cpu_arch": "x86_64"})
        server = self.boot_on("CUSTOM_IRON")
        self.plant(server)
        self.assertIn("placement apply --allocations", self.finding("missing_allocation")["detail"])
        claim = {"uuid": server, "project_id": "p", "user_id": "u"}
        claim["allocations"] = {node: {"CUSTOM_IRON": 1}}
        text = json.dumps({"format": 1, "consumers": [claim]})
        self.ok("placement apply --allocations -", stdin=text)
        self.assertEqual([], self.audit(node, *METAL, exit=0))
        self.assertEqual(1, self.part(node, "inventories")["CUSTOM_IRON"]["reserved"])

    def test_explain_sets_a_nodes_trait_in_ironic(self):
        node = self.synced_node("bronze")
        self.http("PUT", "/traits/CUSTOM_RAID")
        for option, verb in (("--required", "add"), ("--forbidden", "remove")):
            words = ("--resource", "CUSTOM_BRONZE=1", option, "CUSTOM_RAID")
            line = self.command_in(self.reason(node, *words))
            self.assertIn(f"baremetal node {verb} trait", line)
            self.run_line(line, OS_CLOUD="metal")
            self.nova.run_periodic()
            self.assertIsNone(self.reason(node, *words))

    def test_explain_never_offers_to_free_a_node(self):
        idle, deployed = (
            self.node("tin"),
            self.synced_node("lead", properties={"cpu_arch": "x86_64"}),
        )
        self.ironic.set_maintenance(idle)
        self.boot_on("CUSTOM_LEAD")
        for node, name, why in ((idle, "TIN", "in maintenance"), (deployed, "LEAD", "deployed")):
            reason = self.reason(node, "--resource", f"CUSTOM_{name}=1")
            self.assertIn(f"since the node is {why}", reason["detail"])
            line = self.command_in(reason)
            self.assertEqual(f"{IN_REGION} baremetal node show {node}", line)
            self.assertIn(node, self.run_line(line, OS_CLOUD="metal"))

    def test_explain_finds_the_service_of_a_disabled_node(self):
        node = self.synced_node("zinc")
        self.nova.update_service("metal", status="disabled")
        self.nova.run_periodic()
        words = ("--resource", "CUSTOM_ZINC=1", "--root-forbidden", "COMPUTE_STATUS_DISABLED")
        by = "compute service set --enable metal"
        self.assert_explain_is_mended(node, *words, by=by, then=self.nova.run_periodic)
