"""A real Nova that shows only a part of the truth. Nothing is a leak then, and nothing is fixed."""

import unittest

from tests.integration.nova_audit_case import SMALL, NovaAuditCase
from tests.integration.services.keystone import Keystone
from tests.integration.services.nova import HIDE_EXTRA_SPECS, HIDE_HOST_FIELDS, Nova
from tests.support.audit import kinds
from tests.support.shell import Shell

# What an operator might grant to a monitoring account.
_EVERY_LIST = dict.fromkeys(
    (
        f"os_compute_api:{rule}"
        for rule in (
            "os-aggregates:index",
            "os-extended-server-attributes",
            "os-hypervisors:list-detail",
            "os-hypervisors:show",
            "os-migrations:index",
            "os-migrations:index:all_projects",
            "servers:detail:get_all_tenants",
        )
    ),
    "@",
)


class BlindSpotTest(NovaAuditCase):
    def test_a_cell_that_is_down(self):
        server = self.boot("far")
        with self.nova.cell_down("cell2"):
            self.assert_healthy(exit=1)
        self.assertIn("Nova failed", self.stderr)
        self.assert_holds(server, far=SMALL)

    def test_a_cell_that_goes_down_during_the_audit_with_a_migration_in_it(self):
        self.nova.start_host("farther", cell="cell2")
        server = self.boot("far")
        self.nova.migrate(server, "farther")
        self.addCleanup(self.nova.confirm, server)
        for selection in ([], ["far"]):
            with self.subTest(selection):
                outage = self.nova.cell_down("cell2")
                begun = []

                def cut(seen, outage=outage, begun=begun):
                    if seen.path.endswith("/servers/detail") and not begun:
                        begun.append(outage.__enter__())

                self.through_nova_proxy(cut)
                try:
                    self.assert_healthy(*selection, exit=1)
                finally:
                    outage.__exit__(None, None, None)
        self.assert_holds(self.nova.migrations(server)[0]["uuid"], far=SMALL)

    def test_a_booting_server_does_not_end_the_list_of_servers(self):
        bare = self.plant(self.boot())
        self.boot()
        with self.nova.hold("cell") as reached:
            booting = self.boot(wait=None)
            reached()
            rows = self.audit()
        self.nova.wait_for_status(booting, "ACTIVE")
        self.assertEqual([("missing_allocation", "cn1", bare)], kinds(rows))

    def test_a_token_that_sees_only_its_own_project(self):
        self.boot()
        self.assert_healthy(exit=1, env=self.nova.member_env)
        self.assertIn("403", self.stderr)

    def test_a_token_that_may_read_every_list_but_is_no_admin(self):
        # To it, another project's soft-deleted server is in no list and gives 404.
        self.nova.soft_delete(self.boot())
        with self.nova.policy(_EVERY_LIST):
            self.assert_healthy(exit=1, env=self.nova.member_env)
            self.assertIn("does not take these credentials for an administrator's", self.stderr)
            bare = self.plant(self.boot())
            rows = self.audit(exit=1, env=self.nova.member_env)
        self.assertEqual([("missing_allocation", "cn1", bare)], kinds(rows))

    def test_host_fields_that_are_hidden(self):
        self.boot()
        with self.nova.policy(HIDE_HOST_FIELDS):
            self.assert_healthy(exit=1)
        self.assertIn("Nova hides OS-EXT-SRV-ATTR:host", self.stderr)

    def test_extra_specs_that_are_hidden(self):
        self.boot(flavor=self.nova.create_flavor("odd", extra_specs={"resources:VCPU": "2"}))
        hidden = {"os_compute_api:servers:show:flavor-extra-specs": "!", **HIDE_EXTRA_SPECS}
        with self.nova.policy(hidden):
            self.assert_healthy()
        self.assertIn("Amounts were not compared", self.stderr)


class CatalogTest(unittest.TestCase):
    def test_nova_is_found_in_the_catalog_and_ironic_is_named_as_absent(self):
        nova = self.enterContext(Nova(["cn1"], keystone=self.enterContext(Keystone())))
        server = nova.boot(nova.create_flavor("small"))
        nova.placement.http("DELETE", f"/allocations/{server}").raise_for_status()
        for program in ("openstack", "placement"):
            with self.subTest(program), Shell(program) as shell:
                result = shell.run(["placement", "audit", "-f", "json"], nova.env)
                self.assertEqual(3, result.exit, result.stderr)
                self.assertEqual([("missing_allocation", "cn1", server)], kinds(result.json()))
                self.assertRegex(result.stderr, r"\AIronic was not consulted.*\n\Z")
