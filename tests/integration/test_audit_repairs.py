"""Damage to a real Nova's Placement: finding it, repairing it, and undoing the repair."""

from tests.integration.nova_audit_case import SMALL, NovaAuditCase
from tests.support.audit import kinds, results


class RepairTest(NovaAuditCase):
    def evacuated_from(self, host):
        """A server that is now on cn2, and whose first host never came back."""
        self.nova.start_host(host)
        server = self.boot(host)
        self.nova.stop_host(host)
        self.nova.evacuate(server, "cn2")
        return server

    def test_a_leak_a_stale_share_and_a_dead_host_are_fixed_and_undone(self):
        bystander, server = self.boot(), self.evacuated_from("dead")
        self.provider("dead_gpu", "dead", VGPU=2)
        leak, buried = self.plant(cn1=SMALL), self.plant(dead=SMALL, dead_gpu={"VGPU": 1})
        with self.nova.broken("provider_deletion"):
            self.nova.delete_service("dead")
        providers = self.placement.providers()
        expected = [
            ("leaked_allocation", "cn1", leak),
            ("leaked_allocation", "dead", buried),
            ("stale_provider", "dead", None),
            ("stale_share", "dead", server),
        ]
        self.assertEqual(expected, kinds(self.audit()))

        self.assertEqual({"changed"}, set(results(self.fix("cn1", "dead")).values()))
        self.assertEqual(providers.keys() - {"dead", "dead_gpu"}, self.placement.providers().keys())
        self.assert_holds(leak)
        self.assert_holds(server, cn2=SMALL)
        self.assert_holds(bystander, cn1=SMALL)
        self.assertEqual([], self.audit("--owners", exit=0))

        self.undo()
        self.assertEqual(providers, self.placement.providers())
        self.assert_holds(server, dead=SMALL, cn2=SMALL)
        self.assert_holds(buried, dead=SMALL, dead_gpu={"VGPU": 1})
        self.assertEqual(expected, kinds(self.audit()))
        self.fix("cn1", "dead")

    def test_a_leak_keeps_nova_from_deleting_a_provider_with_its_service(self):
        server, leak = self.evacuated_from("retired"), self.plant(retired=SMALL)
        self.nova.delete_service("retired")
        expected = {
            ("leaked_allocation", leak): "changed",
            ("stale_provider", "retired"): "changed",
        }
        self.assertEqual(expected, results(self.fix("retired")))
        self.assert_holds(server, cn2=SMALL)

    def test_a_host_that_is_only_down_loses_the_stale_share_but_stays(self):
        server = self.evacuated_from("sick")
        self.addCleanup(self.nova.delete_service, "sick")
        expected = {("stale_share", server): "changed", ("host_down", "sick"): "unchanged"}
        self.assertEqual(expected, results(self.fix("sick")))
        self.assert_holds(server, cn2=SMALL)
        self.nova.start_host("sick")
        self.assert_holds(server, cn2=SMALL)
        self.assert_healthy()

    def test_a_failed_evacuation_leaves_the_server_its_first_host(self):
        server = self.boot()
        self.nova.stop_host("cn1")
        self.addCleanup(self.nova.start_host, "cn1")
        with self.nova.broken("spawn"), self.nova.broken("share_removal"):
            self.nova.evacuate(server, "cn2", wait=False)
            self.nova.wait_for_status(server, "ERROR")
        self.assertEqual([("stale_share", "cn2", server)], kinds(self.fix()))
        self.assert_holds(server, cn1=SMALL)

    def test_a_new_host_that_is_not_mapped_survives_and_a_dead_one_beside_it_goes(self):
        self.nova.start_host("new", cell="cell2", mapped=False)
        self.addCleanup(self.nova.delete_service, "new")
        self.addCleanup(self.nova.stop_host, "new")
        for selection in ([], ["--all"], ["new"]):
            rows = self.fix(*selection, exit=3)
            self.assertEqual({("unmapped_host", "new"): "unchanged"}, results(rows))
        with self.nova.policy({"os_compute_api:os-services:list": "!"}):
            self.assertEqual([("unmapped_host", "new", None)], kinds(self.fix("new", exit=3)))
        series = 'placement_audit_findings{kind="unmapped_host",severity="warning"} 1'
        self.assertIn(series, self.ok("placement metrics --audit").stdout)

        # A name proves nothing: this one could be the new host's, but for its UUID.
        self.provider("new.example.com", None, ["COMPUTE_NODE"], VCPU=8)
        claim = self.plant(new=SMALL)
        expected = {
            ("unmapped_host", "new"): "unchanged",
            ("leaked_allocation", claim): "skipped",
            ("stale_provider", "new.example.com"): "changed",
        }
        self.assertEqual(expected, results(self.fix("new", "new.example.com", exit=3)))
        self.assert_holds(claim, new=SMALL)

    def test_a_dead_host_that_comes_back_unmapped_after_the_plan_survives(self):
        self.nova.start_host("back")
        self.nova.stop_host("back")
        with self.nova.broken("provider_deletion"):
            self.nova.delete_service("back")
        self.addCleanup(self.nova.delete_service, "back")
        start = self.after_the_plan(lambda: self.nova.start_host("back", mapped=False))
        self.through_nova_proxy(start)
        (row,) = self.fix("back", exit=3)
        self.assertEqual({("stale_provider", "back"): "skipped"}, results([row]))
        self.assertIn("not mapped to a cell", row["detail"])
        self.assertIn("back", self.placement.providers())

    def test_unmapped_hosts_do_not_hide_the_hypervisors_after_them(self):
        # Nova drops them from their page, which then has no link to the next.
        names = ["early1", "early2", "early3"]
        for name in names:
            self.nova.start_host(name, mapped=False)
            self.addCleanup(self.nova.delete_service, name)
            self.addCleanup(self.nova.map_host, name)
        listed = self.nova.list("/os-hypervisors/detail", "hypervisors")
        self.assertNotIn("far", [found["hypervisor_hostname"] for found in listed])
        self.boot("far")
        self.assertEqual([("unmapped_host", name, None) for name in names], kinds(self.audit()))

    def test_an_offloaded_server_and_an_ended_migration_leak(self):
        shelved, moved = self.boot(), self.boot()
        self.nova.shelve(shelved)
        self.nova.migrate(moved, "cn2")
        self.nova.confirm(moved)
        migration = self.nova.migrations(moved)[0]["uuid"]
        for consumer in (shelved, migration):
            self.plant(consumer, cn1=SMALL)
        self.assert_fix_finds_nothing(min_age=None)
        self.assertIn("2 possible leaks", self.stderr)
        expected = {("leaked_allocation", consumer): "changed" for consumer in (shelved, migration)}
        self.assertEqual(expected, results(self.fix("cn1")))
        self.assert_holds(moved, cn2=SMALL)

    def test_an_ended_migration_stays_while_it_is_the_servers_only_claim(self):
        server = self.boot()
        self.nova.migrate(server, "cn2")
        self.nova.revert(server)
        migration = self.nova.migrations(server)[0]["uuid"]
        self.plant(migration, cn1=SMALL)
        self.plant(server, cn2=SMALL)
        (row,) = self.fix(exit=3)
        self.assertEqual([("misplaced_allocation", "cn2", server)], kinds([row]))
        self.assert_holds(migration, cn1=SMALL)
        self.assert_holds(server, cn2=SMALL)
        self.paste(row)
        self.assertEqual({("leaked_allocation", migration): "changed"}, results(self.fix()))
        self.assert_holds(server, cn1=SMALL)

    def test_a_server_that_is_unshelved_after_the_plan_keeps_its_claim(self):
        server = self.boot()
        self.nova.shelve(server)
        self.plant(server, cn1=SMALL)
        self.through_nova_proxy(self.after_the_plan(lambda: self.nova.unshelve(server)))
        self.assertEqual({("leaked_allocation", server): "skipped"}, results(self.fix(exit=3)))
        self.assertEqual(SMALL, self.placement.held_by(server)[self.nova.host_of(server)])

    def test_a_server_that_moves_after_the_plan_keeps_its_claim(self):
        server = self.boot("cn2")
        self.plant(server, cn1=SMALL, cn2=SMALL)
        self.through_nova_proxy(self.after_the_plan(lambda: self.nova.migrate(server, "cn1")))
        self.assertEqual({("stale_share", server): "skipped"}, results(self.fix(exit=3)))
        self.assert_holds(server, cn1=SMALL)
        self.nova.confirm(server)


class DriftTest(NovaAuditCase):
    def test_missing_and_mismatched_allocations_are_reported_and_left(self):
        bare, swollen, adopted = self.boot(), self.boot(), self.boot("cn2")
        self.plant(bare)
        self.plant(swollen, cn1=SMALL | {"VCPU": 3})
        self.plant(adopted, cn2=SMALL, owner={"project_id": "other"})
        expected = [("allocation_mismatch", "cn1", swollen), ("missing_allocation", "cn1", bare)]
        rows = self.fix(exit=3)
        self.assertEqual(expected, kinds(rows))
        self.assertIn("flavor small: VCPU is 3, not 1", rows[1]["detail"])
        self.assertFalse(self.undo_file.exists())
        (row,) = self.audit("cn2", "--owners")
        self.assertEqual([("allocation_mismatch", "cn2", adopted)], kinds([row]))
        self.assertIn("project is other", row["detail"])

    def test_aggregate_drift_both_ways_and_its_remedies(self):
        rack = self.aggregate("rack", ["cn1"])
        self.put("cn1", "aggregates", [])
        self.put("cn2", "aggregates", [rack])
        rows = self.audit()
        self.assertEqual([("aggregate_drift", name, None) for name in ("cn1", "cn2")], kinds(rows))
        for row in rows:
            self.paste(row)
        self.assert_healthy()

    def test_a_missing_provider_then_a_name_clash_and_its_remedy(self):
        self.nova.start_host("reborn")
        self.addCleanup(self.nova.delete_service, "reborn")
        hypervisor = self.uuid_of("reborn")
        self.http("DELETE", f"/resource_providers/{hypervisor}")
        (row,) = self.audit()
        self.assertEqual(("missing_provider", hypervisor), (row["kind"], row["uuid"]))

        old = self.provider("reborn", None, ["COMPUTE_NODE"], VCPU=8)
        (row,) = self.fix("reborn", exit=3)
        self.assertEqual(("name_clash", old), (row["kind"], row["uuid"]))
        self.paste(row)
        self.nova.start_host("reborn")
        self.assertEqual(hypervisor, self.uuid_of("reborn"))
        self.assertEqual({("stale_provider", f"old-{old}"): "changed"}, results(self.fix(old)))
        self.assert_healthy()
