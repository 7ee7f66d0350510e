"""placement audit with Placement alone, and its options."""

from tests.support.audit import AuditCase, kinds
from tests.support.case import ServiceCase, needs_one_time_use, new_uuid
from tests.support.proxy import Reply

SHARING = ["MISC_SHARES_VIA_AGGREGATE"]
COLUMNS = ["kind", "severity", "name", "uuid", "consumer", "detail", "remedy"]


class PlacementAloneTest(AuditCase, ServiceCase):
    def set_inventory(self, provider, name, **fields):
        path = f"/resource_providers/{provider}/inventories/{name}"
        self.http("PUT", path, self.http("GET", path) | fields)

    def test_a_healthy_cloud_has_no_rows_and_names_the_sources_that_it_lacks(self):
        storage = new_uuid()
        host = self.provider("cn1", aggregates=[storage])
        numa = self.provider("numa", parent=host, VCPU=4)
        pool = self.provider("pool", traits=SHARING, aggregates=[storage], DISK_GB=10)
        self.claim({numa: {"VCPU": 4}, pool: {"DISK_GB": 10}})
        for selection in ([], ["cn1"], ["pool"], ["numa"]):
            self.assertEqual([], self.audit(*selection, exit=0))
        self.assertRegex(self.stderr, r"\ANova was not consulted.*\nIronic was not consulted.*\n\Z")

    def test_over_capacity_goes_by_the_services_own_arithmetic(self):
        host = self.provider("cn1", VCPU=200)
        self.claim({host: {"VCPU": 100}})
        self.claim({host: {"VCPU": 15}})
        self.set_inventory(host, "VCPU", total=100, allocation_ratio=1.15)
        (row,) = self.audit()
        self.assertEqual(COLUMNS, list(row))
        self.assertEqual(["over_capacity", "error", "cn1", host, None], list(row.values())[:5])
        self.assertIn("115 used of a capacity of 114", row["detail"])
        self.assertEqual(2, self.paste(row).stdout.count("VCPU"))

    def test_a_reserved_class_is_a_note_and_a_deployed_node_is_nothing(self):
        self.provider("drained", VCPU={"total": 8, "reserved": 8})
        node = self.provider("node", CUSTOM_GOLD=1)
        self.claim({node: {"CUSTOM_GOLD": 1}})
        self.set_inventory(node, "CUSTOM_GOLD", reserved=1)
        (row,) = self.audit(exit=0)
        self.assertEqual(["fully_reserved", "info", "drained"], list(row.values())[:3])
        self.paste(row)

    @needs_one_time_use
    def test_a_one_time_use_device_is_a_note_at_most(self):
        traits = ["HW_PCI_ONE_TIME_USE"]
        self.provider("dirty", traits=traits, PGPU={"total": 1, "reserved": 1})
        busy = self.provider("busy", traits=traits, PGPU=1)
        self.claim({busy: {"PGPU": 1}})
        self.set_inventory(busy, "PGPU", reserved=1)
        (row,) = self.audit(exit=0)
        self.assertEqual(["fully_reserved", "info", "dirty"], list(row.values())[:3])
        self.assertIn("stays reserved until it is wiped", row["detail"])

    def test_only_a_root_whose_whole_tree_is_bare_has_no_inventory(self):
        self.provider("child", parent=self.provider("bare"))
        (row,) = self.audit()
        self.assertEqual([("no_inventory", "bare", None)], kinds([row]))
        self.assertIn("child", self.paste(row).stdout)

    def test_unit_limits_that_no_amount_meets_and_their_remedy(self):
        limits = {
            "crossed": {"min_unit": 4, "max_unit": 2},
            "stepped": {"min_unit": 5, "max_unit": 7, "step_size": 4},
            "tiny": {"min_unit": 9},
        }
        for name, fields in limits.items():
            self.provider(name, VCPU={"total": 8, **fields})
        self.provider("narrow", VCPU={"total": 8, "min_unit": 5, "max_unit": 8, "step_size": 4})
        rows = self.audit()
        self.assertEqual([("unusable_inventory", name, None) for name in limits], kinds(rows))
        for row in rows:
            self.paste(row)
        self.assertEqual([], self.audit(exit=0))

    def test_pools_that_share_with_no_host_and_their_remedies(self):
        lonely = new_uuid()
        self.provider("cn1", VCPU=1)
        for name, aggregates in (("a", []), ("b", [lonely]), ("c", [lonely])):
            self.provider(name, traits=SHARING, aggregates=aggregates, DISK_GB=1)
        rows = self.audit()
        self.assertEqual([("unshared_pool", name, None) for name in "abc"], kinds(rows))
        for row in rows:
            self.paste(row, HOST="cn1", AGGREGATE=lonely)
        self.assertEqual([], self.audit(exit=0))

    def test_a_consumer_on_two_hosts_shows_from_either_however_large_the_rest_is(self):
        one, two = self.provider("cn1", VCPU=9), self.provider("cn2", VCPU=9)
        self.provider("cn3", VCPU=9)
        consumer = self.claim({one: {"VCPU": 1}, two: {"VCPU": 1}})
        for _ in range(3):
            self.claim({two: {"VCPU": 1}})
        for selection in ([], ["cn1"], ["cn2"]):
            self.assertEqual([("multi_host", "cn1", consumer)], kinds(self.audit(*selection)))
        self.assertEqual([], self.audit("cn3", exit=0))
        self.audit("cn3", "--consumer", consumer, exit=0)
        self.assertIn(f"{consumer} holds nothing on the providers that were read", self.stderr)
        self.assertIn(two, self.paste(self.audit()[0]).stdout)

    def test_a_name_stays_text_on_a_terminal_and_in_a_remedy(self):
        name = "--x $(id) [red]\x1b[2J"
        uuid = self.provider(name)
        shown = self.cli("placement audit", terminal=True, env={"NO_COLOR": "1", "TERM": "dumb"})
        self.assertIn("warning  no_inventory  --x $(id) [red]\\x1b[2J\n", shown.stdout)
        self.assertIn(f"$ openstack resource provider tree {uuid}\n\n1 warning.\n", shown.stdout)
        self.assertNotIn("\x1b", shown.stdout)

    def test_columns_give_a_table_on_a_terminal_too(self):
        self.provider("cn1")
        shown = self.cli("placement audit -c kind -c name", terminal=True)
        self.assertIn("| no_inventory | cn1  |", shown.stdout)

    def test_fix_changes_nothing_without_nova(self):
        self.claim({self.provider("cn1", traits=["COMPUTE_NODE"], VCPU=1): {"VCPU": 1}})
        before = self.state()
        self.assert_fix_finds_nothing("cn1")
        self.assertEqual(before, self.state())

    def test_a_provider_that_cannot_be_read_fails_the_audit(self):
        self.provider("cn1")
        self.through_proxy(lambda seen: Reply(500) if seen.path.endswith("/traits") else None)
        self.assertIn("HTTP 500", self.fails("placement audit"))

    def test_a_tree_that_is_deleted_while_it_is_read_is_left_out(self):
        root = self.provider("cn1")
        self.provider("numa", parent=root, VCPU={"total": 8, "min_unit": 9})
        proxy = self.through_proxy(
            lambda seen: proxy.forward(seen._replace(target=seen.target.replace(root, new_uuid())))
        )
        self.assertEqual([], self.audit(exit=0))

    def test_bad_input_is_refused_in_one_line(self):
        self.provider("cn1")
        self.undo_file.touch()
        refusals = {
            "cn2": "No resource provider has the name",
            "--match 'x*'": "No resource provider matches",
            "--consumer vm1": "it is not a UUID",
            "--baremetal-cloud ''": "it is empty",
            "--fix": "needs a terminal to ask on, or --yes",
            "--fix --yes --undo-file undo.json": "already exists",
            "--fix --yes --undo-file nowhere/undo.json": "Cannot write nowhere/undo.json",
            "--fix --yes --undo-file ''": "it is empty",
        }
        for words, message in refusals.items():
            with self.subTest(words):
                self.assertIn(message, self.fails(f"placement audit {words}"))
        self.assertIn("at least version 1.28", self.fails("placement audit", version="1.27"))

    def test_usage_errors(self):
        for words in ("--yes", "--dry-run", "--undo-file x", "--min-age=-1", "--all cn1"):
            with self.subTest(words):
                self.assertEqual(2, self.cli(f"placement audit {words}").exit)
