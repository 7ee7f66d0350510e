"""resource provider allocation set, unset, show and delete, and resource usage show"""

from tests.support.case import ServiceCase, new_uuid
from tests.support.sandbox import service_release

OWNER = "--project-id p --user-id u"
STORED = "5E00000A-0000-4000-8000-00000000000B"
ALLOCATION = "resource provider allocation"
RULE = "Placement before 14 refuses to rewrite a consumer that keeps a share on an over-full"


class ConsumerTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=16, DISK_GB=16)

    def test_project_usage_is_summed_over_consumer_types(self):
        for amount, kind in ((1, "INSTANCE"), (2, "MIGRATION"), (4, None)):
            self.claim({self.host: {"VCPU": amount}}, consumer_type=kind)
        for options, version, usage in (
            ("", "1.38", 7),
            ("--consumer-type MIGRATION", None, 2),
            ("--consumer-type unknown", None, 4),
            ("--consumer-type all", None, 7),
        ):
            rows = self.json(f"resource usage show project {options}", version=version)
            self.assertEqual([{"resource_class": "VCPU", "usage": usage}], rows)

    def test_unset_of_an_unknown_consumer_writes_nothing(self):
        proxy = self.through_proxy()
        for version in ("1.28", "1.38"):
            rows = self.json("resource provider allocation unset", new_uuid(), version=version)
            self.assertEqual([], rows)
        self.assertEqual([], proxy.writes)

    def test_unset_keeps_the_type_or_its_absence(self):
        for kind, shown in ((None, "unknown"), ("INSTANCE", "INSTANCE")):
            consumer = self.claim({self.host: {"VCPU": 1, "DISK_GB": 1}}, consumer_type=kind)
            line = f"resource provider allocation unset {consumer} --resource-class VCPU"
            (row,) = self.json(line, version="1.38")
            self.assertEqual(({"DISK_GB": 1}, shown), (row["resources"], row["consumer_type"]))

    def test_set_succeeds_after_naming_an_unknown_provider(self):
        consumer = new_uuid()
        line = f"resource provider allocation set {consumer} {OWNER} --allocation"
        self.assertIn("that does not exist", self.fails(line, f"rp={new_uuid()},VCPU=1"))
        self.ok(line, "rp=cn1,VCPU=1")
        self.assertEqual({self.host: {"VCPU": 1}}, self.held(consumer))

    def test_sorting_on_resources_keeps_every_row(self):
        consumer = self.claim({self.host: {"VCPU": 2}, self.provider("cn2", VCPU=4): {"VCPU": 1}})
        result = self.ok(
            f"resource provider allocation show {consumer} --sort-column resources -f json"
        )
        self.assertEqual([{"VCPU": 1}, {"VCPU": 2}], [row["resources"] for row in result.json()])
        self.assertEqual("", result.stderr)


class UpperCaseTest(ServiceCase):
    program = "placement"
    # MySQL compares without case, and so has no such fault.
    sandbox_options = {"database_server": None}

    def spellings(self):
        """Yields each way to type it, on a new cloud."""
        for typed in (STORED, STORED.lower()):
            self.sandbox.reset()
            self.one, self.two = (self.provider(name, VCPU=8, DISK_GB=8) for name in ("a", "b"))
            self.store({self.one: {"VCPU": 1, "DISK_GB": 1}})
            yield typed

    def store(self, shares, generation=None):
        body = {"project_id": "p", "user_id": "u", "consumer_generation": generation}
        body["allocations"] = {uuid: {"resources": share} for uuid, share in shares.items()}
        self.http("POST", "/allocations", {STORED: body}, version="1.28")

    def usages(self):
        return [self.part(uuid, "usages") for uuid in (self.one, self.two)]

    def test_show(self):
        for typed in self.spellings():
            (row,) = self.json(f"{ALLOCATION} show", typed)
            self.assertEqual({"VCPU": 1, "DISK_GB": 1}, row["resources"])

    def test_unset_and_then_delete(self):
        for typed in self.spellings():
            self.ok(f"{ALLOCATION} unset --resource-class DISK_GB", typed)
            self.assertEqual({"VCPU": 1, "DISK_GB": 0}, self.usages()[0])
            self.ok(f"{ALLOCATION} delete", typed)
            self.assertEqual({"VCPU": 0, "DISK_GB": 0}, self.usages()[0])

    def test_set_makes_no_second_consumer(self):
        for typed in self.spellings():
            self.ok(f"{ALLOCATION} set --allocation rp=a,VCPU=2 --project-id p --user-id u", typed)
            self.assertEqual({"VCPU": 2, "DISK_GB": 0}, self.usages()[0])

    def test_move(self):
        for typed in self.spellings():
            self.ok(f"{ALLOCATION} move --from a --to b", typed)
            self.assertEqual([{"VCPU": 0, "DISK_GB": 0}, {"VCPU": 1, "DISK_GB": 1}], self.usages())

    def test_audit(self):
        for typed in self.spellings():
            self.store({self.one: {"VCPU": 1}, self.two: {"VCPU": 1}}, generation=1)
            for selection in ([], ["--consumer", typed]):
                (row,) = self.json("audit", *selection, exit=3)
                self.assertEqual(("multi_host", STORED), (row["kind"], row["consumer"]))


class OverfullTest(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.cn1, self.cn2 = (self.provider(name, VCPU=8, MEMORY_MB=64) for name in ("cn1", "cn2"))
        self.pool = self.provider("pool", DISK_GB=100)
        self.shares = {self.cn1: {"VCPU": 2, "MEMORY_MB": 8}, self.pool: {"DISK_GB": 60}}
        self.server = self.claim(self.shares)
        self.move = f"resource provider allocation move {self.server} --from cn1 --to cn2"

    def shrink_the_pool(self, total):
        self.ok(f"resource provider inventory set pool --resource DISK_GB={total}")

    def assert_works_or_is_explained(self, line, held):
        result = self.cli(line)
        if service_release() >= 14:
            self.assertEqual((0, held), (result.exit, self.held(self.server)), result.stderr)
        else:
            self.assertEqual((1, self.shares), (result.exit, self.held(self.server)))
            explained = rf"'DISK_GB'.*That share does not grow, but {RULE}.*\(HTTP 409\)$"
            self.assertRegex(result.stderr.splitlines()[-1], explained)

    def test_a_dry_run_warns_only_above_the_capacity(self):
        self.shrink_the_pool(60)
        self.assertNotIn("over-full", self.ok(self.move, "--dry-run").stderr)
        self.shrink_the_pool(59)
        warning = f"DISK_GB on pool is over-full, so this may fail: {RULE}"
        self.assertIn(warning, self.ok(self.move, "--dry-run").stderr)

    def test_a_move_off_an_over_full_host_draws_no_warning(self):
        self.ok("resource provider inventory set cn1 --amend --resource VCPU=1")
        self.assertNotIn("over-full", self.ok(self.move).stderr)

    def test_move(self):
        self.shrink_the_pool(50)
        moved = {self.cn2: self.shares[self.cn1], self.pool: self.shares[self.pool]}
        self.assert_works_or_is_explained(self.move, moved)

    def test_unset(self):
        self.shrink_the_pool(50)
        line = f"resource provider allocation unset {self.server} --provider cn1"
        self.assert_works_or_is_explained(line, {self.pool: self.shares[self.pool]})

    def test_set(self):
        self.shrink_the_pool(50)
        self.assert_works_or_is_explained(self.setting(55), {self.pool: {"DISK_GB": 55}})

    def test_a_share_that_grows_gets_the_services_words_alone(self):
        self.shrink_the_pool(50)
        for version in ("1.12", "1.28"):
            message = self.fails(self.setting(61), version=version)
            self.assertRegex(message, r"would exceed the capacity\. \(HTTP 409\)$")

    def setting(self, disk):
        options = f"--allocation rp=pool,DISK_GB={disk} --project-id project --user-id user"
        return f"resource provider allocation set {self.server} {options}"
