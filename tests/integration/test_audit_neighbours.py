"""Healthy clouds with more in them than one Nova: another region, Zun, Ironic, a second Nova."""

import uuid

from tests.integration.nova_audit_case import SMALL, NovaAuditCase
from tests.integration.services.ironic import Ironic
from tests.integration.services.nova import Nova
from tests.integration.services.regions import two_regions
from tests.support.audit import kinds, results

LEAK, SHARE, STALE = "leaked_allocation", "stale_share", "stale_provider"


class RegionsTest(NovaAuditCase):
    """Each region has a compute1. The catalog's first Nova is not its first Placement's."""

    @classmethod
    def setUpClass(cls):
        cls.keystone, cls.nova, cls.far, cls.ironic = cls.enterClassContext(two_regions())
        cls.placement = cls.nova.placement
        cls.small = cls.nova.create_flavor("small", ram=64)
        cls.far.boot(cls.far.create_flavor("small", ram=64))

    def setUp(self):
        super().setUp()
        self.env = self.keystone.env_with_system_cloud("metal")
        self.server = self.boot("compute1")

    def test_nova_comes_from_the_region_of_the_placement_in_use(self):
        leak, asked = self.plant(compute1=SMALL), len(self.far.requests())
        self.assertEqual({(LEAK, leak): "changed"}, results(self.fix()))
        self.assert_holds(self.server, compute1=SMALL)
        self.assertEqual([], self.far.requests()[asked:])

    def test_the_other_regions_nova_proves_nothing_however_it_was_found(self):
        for variable, value in (
            ("OS_COMPUTE_ENDPOINT_OVERRIDE", self.far.url),
            ("OS_COMPUTE_REGION_NAME", "RegionTwo"),
        ):
            for selection in ([], ["compute1"]):
                with self.subTest(variable=variable, selection=selection):
                    (row,) = self.fix(*selection, exit=1, env={variable: value})
                    self.assertIn("none of Nova's hypervisors is in this Placement", self.stderr)
                    self.assertEqual("name_clash", row["kind"])
                    self.assertIn(self.server, self.paste(row).stdout)
                    self.assert_holds(self.server, compute1=SMALL)

    def test_lines_for_nova_name_the_region_that_was_read(self):
        for nova in (self.nova, self.far):
            nova.update_service("compute1", status="disabled")
            self.addCleanup(nova.update_service, "compute1", status="enabled")
        line = "allocation candidate explain --resource VCPU=1"
        line += " --root-forbidden COMPUTE_STATUS_DISABLED"
        (reason,) = self.json(line, exit=3)["nearest"][0]["reasons"]
        self.paste({"remedy": reason["remedy"].partition(": ")[2]})
        self.assertEqual(1, self.json(line)["matching"])
        self.json(line, exit=3, env={"OS_REGION_NAME": "RegionTwo"})
        self.nova.set_server_fields(self.server, node="elsewhere")
        self.addCleanup(self.nova.set_server_fields, self.server, node="compute1")
        self.assertIn("ACTIVE", self.paste(self.audit()[0]).stdout)

    def test_beside_a_container_service_only_a_deleted_server_leaks(self):
        self.addCleanup(self.keystone.unregister, self.keystone.register("container", self.far.url))
        deleted = self.nova.boot(self.small)
        self.nova.delete(deleted)
        self.plant(deleted, compute1=SMALL)
        container = self.plant(compute1=SMALL)
        rows = self.fix()
        expected = {(LEAK, deleted): "changed", ("unknown_consumer", container): "unchanged"}
        self.assertEqual(expected, results(rows))
        self.assertIn("it may be the container service's", rows[1]["detail"])
        self.paste(rows[1])
        self.assert_holds(container, compute1=SMALL)
        self.assert_holds(deleted)

    def node_with_a_claim(self):
        """As its nova-compute left it, when that service was deleted."""
        instance = str(uuid.uuid4())
        node = self.ironic.create_node(f"node-{instance}", "gold")
        self.ironic.deploy(node, instance)
        self.http("PUT", "/resource_classes/CUSTOM_GOLD")
        self.provider(node, traits=["COMPUTE_NODE"], uuid=node, CUSTOM_GOLD=1)
        self.addCleanup(self.placement.http, "DELETE", f"/allocations/{instance}")
        return node, self.plant(instance, **{node: {"CUSTOM_GOLD": 1}})

    def test_a_deployed_node_that_the_token_cannot_see_stays(self):
        node, instance = self.node_with_a_claim()
        self.addCleanup(self.ironic.delete_node, node)
        rows = self.fix(node, exit=3)
        self.assertEqual({(LEAK, instance): "skipped", (STALE, node): "skipped"}, results(rows))
        for row in rows:
            self.assertIn("do not see every node (see --baremetal-cloud)", row["detail"])
            self.paste(row)
        rows = self.fix(node, "--baremetal-cloud", "metal", exit=3)
        self.assertIn("Ironic still has this instance on the node", rows[0]["detail"])
        self.assert_holds(instance, **{node: {"CUSTOM_GOLD": 1}})

    def test_a_deleted_node_goes_only_with_credentials_that_see_all(self):
        node, instance = self.node_with_a_claim()
        self.ironic.delete_node(node)
        self.assertEqual({"skipped"}, set(results(self.fix(node, exit=3)).values()))
        rows = self.fix(node, "--baremetal-cloud", "metal")
        self.assertEqual({(LEAK, instance): "changed", (STALE, node): "changed"}, results(rows))
        self.assertNotIn(node, self.placement.providers())

    def test_another_regions_empty_ironic_proves_nothing(self):
        node, instance = self.node_with_a_claim()
        self.addCleanup(self.ironic.delete_node, node)
        empty = self.enterContext(Ironic())
        entry = self.keystone.register("baremetal", empty.url, ["RegionTwo"])
        self.addCleanup(self.keystone.unregister, entry)
        rows = self.fix(node, exit=3, env=empty.variables)
        self.assertEqual({(LEAK, instance): "skipped", (STALE, node): "skipped"}, results(rows))
        self.assertIn("the Ironic that was asked is another region's", rows[0]["detail"])

    def test_lines_for_ironic_name_its_cloud_and_region(self):
        self.addCleanup(self.ironic.delete_node, self.ironic.create_node("classless", None))
        (row,) = self.audit("--baremetal-cloud", "metal", exit=0)
        start = "openstack --os-cloud metal --os-region-name RegionOne baremetal node set "
        self.assertEqual(start, row["remedy"][: len(start)])

    def test_an_unknown_bare_metal_cloud_is_refused(self):
        self.assertIn("'nope'", self.fails("placement audit --baremetal-cloud nope"))


class TwoNovasTest(NovaAuditCase):
    """A second Nova has the host b1 in the same Placement."""

    needs_its_own_nova = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.other = cls.enterClassContext(Nova(["b1"], placement=cls.placement))
        cls.theirs = cls.other.boot(cls.other.create_flavor("small", ram=64), "b1")

    def test_neither_the_repair_nor_a_remedy_touches_the_other_novas_host(self):
        leak = self.plant(cn1=SMALL)
        # Neither has a hypervisor here, but only one is this Nova's.
        self.nova.start_host("new", mapped=False)
        self.addCleanup(self.nova.delete_service, "new")
        self.addCleanup(self.nova.stop_host, "new")
        rows = self.fix(exit=3)
        expected = {(LEAK, self.theirs): "skipped", (STALE, "b1"): "skipped"}
        expected["unmapped_host", "new"] = "unchanged"
        self.assertEqual(expected | {(LEAK, leak): "changed"}, results(rows))
        for row in rows[:2]:
            self.assertIn("may be another Nova's host", row["detail"])
            self.assertIn(f"never heard of 1 claim on b1 ({self.theirs})", row["detail"])
            self.assertRegex(row["remedy"], "^openstack resource provider allocation (show|list) ")
            self.paste(row)
        self.assert_holds(self.theirs, b1=SMALL)

    def test_naming_that_host_warns_of_each_claim_that_this_nova_never_heard_of(self):
        self.audit("b1", "--fix", "--dry-run")
        self.assertIn(f"Warning: this Nova has never heard of {self.theirs} on b1", self.stderr)
        self.assertIn("Warning: b1 counts as dead only because you named it", self.stderr)

    def test_naming_proves_nothing_where_this_nova_has_a_hypervisor_of_that_name(self):
        self.nova.start_host("twin")
        self.addCleanup(self.nova.delete_service, "twin")
        self.http("DELETE", f"/resource_providers/{self.uuid_of('twin')}")
        self.addCleanup(self.nova.start_host, "twin")
        self.other.start_host("twin")
        self.addCleanup(self.other.delete_service, "twin")
        server = self.other.boot(self.other.create_flavor("twin", ram=64), "twin")
        self.addCleanup(self.other.delete, server)
        providers, rows = self.placement.providers(), self.fix("twin", exit=3)
        self.assertEqual([(LEAK, "twin", server), ("name_clash", "twin", None)], kinds(rows))
        for row in rows:
            self.paste(row)
        self.assert_holds(server, twin=SMALL)
        self.assertEqual(providers, self.placement.providers())
