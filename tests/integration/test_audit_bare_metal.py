"""A real Ironic, whose nodes a real nova-compute mirrors into Placement whenever a test says."""

import uuid

from tests.integration.services.ironic import Ironic
from tests.integration.services.nova import Nova
from tests.support.audit import AuditCase, kinds, results


class BareMetalTest(AuditCase):
    @classmethod
    def setUpClass(cls):
        cls.ironic = cls.enterClassContext(Ironic(max_limit=2))
        cls.nova = cls.enterClassContext(Nova(["cn1"], max_limit=2))
        cls.nova.start_ironic_host("metal", cls.ironic)

    def setUp(self):
        super().setUp()
        self.env = self.nova.env | self.ironic.variables

    def sync(self):
        self.nova.run_periodic()
        self.nova.map_host("metal")

    def node(self, *arguments, **options):
        return self.ironic.create_node(f"node-{uuid.uuid4().hex[:8]}", *arguments, **options)

    def assert_drifts_until_nova_syncs(self, kind, node):
        (row,) = (row for row in self.audit() if row["severity"] != "info")
        self.assertEqual((kind, node), (row["kind"], row["uuid"]))
        self.sync()
        self.assert_fix_finds_nothing()
        return row

    def test_what_nova_makes_of_nodes_in_every_state_is_no_drift(self):
        self.node("gold.1 - ü", ["CUSTOM_RAID", "HW_CPU_X86_VMX"])
        self.node("CUSTOM_X")
        self.node(state="enroll")
        self.node(state="manageable")
        self.ironic.set_maintenance(self.node())
        self.sync()
        rows = self.assert_fix_finds_nothing()
        self.assertEqual({"fully_reserved"}, {row["kind"] for row in rows})
        self.assertIn("marker=", self.ironic.log())
        self.assertEqual("", self.stderr.replace("There is nothing that --fix can repair.\n", ""))

    def test_a_deployed_node_is_not_over_capacity(self):
        node = self.node("deployed", properties={"cpu_arch": "x86_64"})
        self.sync()
        specs = {f"resources:{name}": "0" for name in ("VCPU", "MEMORY_MB", "DISK_GB")}
        specs["resources:CUSTOM_DEPLOYED"] = "1"
        server = self.nova.boot(self.nova.create_flavor("metal", extra_specs=specs))
        self.assertEqual(server, self.ironic.node(node)["instance_uuid"])
        self.assert_fix_finds_nothing("--owners")
        self.sync()
        path = f"/resource_providers/{node}/inventories/CUSTOM_DEPLOYED"
        self.assertEqual(1, self.nova.placement.http("GET", path).json()["reserved"])
        self.assertEqual([], self.assert_fix_finds_nothing(node, "--owners"))

    def test_a_node_without_a_provider(self):
        self.assert_drifts_until_nova_syncs("node_without_provider", self.node())

    def test_a_changed_resource_class(self):
        node = self.node("silver")
        self.sync()
        self.ironic.update(node, resource_class="gold.2")
        row = self.assert_drifts_until_nova_syncs("resource_class_drift", node)
        self.assertIn("(CUSTOM_GOLD_2), but its provider has CUSTOM_SILVER", row["detail"])

    def test_traits_that_only_one_side_has(self):
        node = self.node(traits=["CUSTOM_OLD"])
        self.sync()
        self.ironic.set_traits(node, ["CUSTOM_NEW"])
        row = self.assert_drifts_until_nova_syncs("trait_drift", node)
        self.assertRegex(row["detail"], "has CUSTOM_NEW, .* lacks CUSTOM_OLD, ")

    def test_maintenance_that_begins_and_ends(self):
        node = self.node()
        self.sync()
        for on in (True, False):
            self.ironic.set_maintenance(node, on)
            self.assert_drifts_until_nova_syncs("reserved_drift", node)

    def test_a_state_that_has_only_just_changed_is_a_note(self):
        node = self.node(state="manageable")
        self.sync()
        self.addCleanup(self.sync)
        self.ironic.move(node, "available")
        rows = self.assert_fix_finds_nothing(node, min_age=None)
        self.assertIn("reserved_drift", [row["kind"] for row in rows])

    def test_a_deleted_nodes_provider_and_its_leak_are_removed(self):
        node, leak = self.node("retired"), str(uuid.uuid4())
        self.sync()
        body = {"project_id": "gone", "user_id": "gone"}
        body["allocations"] = {node: {"resources": {"CUSTOM_RETIRED": 1}}}
        self.nova.placement.http("PUT", f"/allocations/{leak}", body, "1.12").raise_for_status()
        self.assertEqual([("leaked_allocation", node, leak)], kinds(self.audit()))
        self.ironic.delete_node(node)
        with self.nova.broken("provider_deletion"):
            self.sync()
        expected = {("leaked_allocation", leak): "changed", ("stale_provider", node): "changed"}
        self.assertEqual(expected, results(self.fix(node)))
        self.assertNotIn(node, self.nova.placement.providers())

    def test_the_endpoint_may_have_its_version(self):
        node = self.node()
        self.addCleanup(self.sync)
        rows = self.audit(env={"OS_BAREMETAL_ENDPOINT_OVERRIDE": f"{self.ironic.url}/v1/"})
        self.assertIn(("node_without_provider", node), [(row["kind"], row["uuid"]) for row in rows])
