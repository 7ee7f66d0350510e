"""``audit --consumer`` reads a few hosts, and finds what a whole audit finds."""

from tests.integration.nova_audit_case import SMALL, NovaAuditCase
from tests.support.audit import kinds, results

BYSTANDERS = 30


class OneConsumerTest(NovaAuditCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.bystanders = [self.provider(f"appliance{n}", VCPU=1) for n in range(BYSTANDERS)]

    def audit_of(self, consumer, *words):
        """The rows, and whether the whole cloud was read for them."""
        before = len(self.nova.placement_requests())
        result = self.cli("placement audit -f json --min-age 0 --consumer", consumer, *words)
        self.assertIn(result.exit, (0, 3), result.stderr)
        sent = str(self.nova.placement_requests()[before:])
        return result.json(), any(uuid in sent for uuid in self.bystanders)

    def deleted_server(self):
        server = self.nova.boot(self.small, "cn1")
        self.nova.delete(server)
        self.addCleanup(self.placement.http, "DELETE", f"/allocations/{server}")
        return self.plant(server, cn1=SMALL)

    def moving_server(self):
        """The server, and its migration."""
        server = self.boot("cn1")
        self.nova.migrate(server, "cn2")
        return server, self.nova.migrations(server)[0]["uuid"]

    def test_each_kind_of_damage_shows_as_in_a_whole_audit(self):
        missing, misplaced, doubled, resized, healthy = (self.boot("cn1") for _ in range(5))
        self.placement.http("DELETE", f"/allocations/{missing}")
        self.plant(misplaced, cn2=SMALL)
        self.plant(doubled, cn1=SMALL, cn2=SMALL)
        self.plant(resized, cn1=SMALL | {"VCPU": 2})
        stuck, its_move = self.moving_server()
        self.addCleanup(self.nova.confirm, stuck)
        self.nova.age_migration(its_move, days=3)
        moved, ended_move = self.moving_server()
        self.nova.confirm(moved)
        self.addCleanup(self.placement.http, "DELETE", f"/allocations/{ended_move}")
        self.plant(ended_move, cn1=SMALL)
        expected = {
            missing: ["missing_allocation"],
            misplaced: ["misplaced_allocation"],
            doubled: ["stale_share"],
            resized: ["allocation_mismatch"],
            healthy: [],
            stuck: ["stuck_migration"],
            its_move: [],
            ended_move: ["leaked_allocation"],
            self.deleted_server(): ["leaked_allocation"],
            self.plant(cn2=SMALL): ["leaked_allocation"],
        }
        for selection in ([], ["cn2"]):
            whole = self.audit(*selection)
            for consumer, its_kinds in expected.items():
                with self.subTest(kinds=its_kinds, selection=selection):
                    rows, read_all = self.audit_of(consumer, *selection)
                    self.assertEqual([row for row in whole if row["consumer"] == consumer], rows)
                    if not selection:
                        self.assertEqual(its_kinds, [row["kind"] for row in rows])
                        self.assertFalse(read_all)

    def test_novas_servers_are_not_all_listed(self):
        for _ in range(5):
            self.boot("cn2")
        server, _ = self.moving_server()
        self.addCleanup(self.nova.confirm, server)
        for leak, pages_with_servers in ((self.deleted_server(), 0), (self.plant(cn1=SMALL), 1)):
            before = len(self.nova.requests())
            self.audit_of(leak)
            lists = [
                r for r in self.nova.requests()[before:] if r["path"].endswith("servers/detail")
            ]
            self.assertEqual(pages_with_servers, sum("marker=" in r["query"] for r in lists))

    def test_a_leak_is_fixed_and_a_missing_claim_is_healed(self):
        leak, other_leak, server = self.deleted_server(), self.plant(cn1=SMALL), self.boot("cn1")
        self.placement.http("DELETE", f"/allocations/{server}")
        fixed = results(self.fix("--consumer", leak))
        self.assertEqual({("leaked_allocation", leak): "changed"}, fixed)
        self.audit("--heal", "--yes", "--consumer", server, exit=0)
        self.assert_holds(leak)
        self.assert_holds(other_leak, cn1=SMALL)
        self.assert_holds(server, cn1=SMALL)

    def test_a_claim_on_a_host_that_may_be_dead_needs_the_whole_cloud(self):
        self.provider("dead", traits=["COMPUTE_NODE"], **SMALL)
        leak = self.plant(dead=SMALL)
        rows, read_all = self.audit_of(leak)
        self.assertEqual([("leaked_allocation", "dead", leak)], kinds(rows))
        self.assertTrue(read_all)

    def test_a_cell_that_is_down_stops_it_as_it_stops_a_whole_audit(self):
        stranger = self.plant(cn1=SMALL)
        self.boot("far")
        with self.nova.cell_down("cell2"):
            whole = self.cli("placement audit --min-age 0 -f json")
            one = self.cli("placement audit --min-age 0 -f json --consumer", stranger)
        of_stranger = [row for row in whole.json() if row["consumer"] == stranger]
        self.assertEqual((1, 1, of_stranger), (whole.exit, one.exit, one.json()))
