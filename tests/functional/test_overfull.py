"""A share that stays on an over-full provider. Placement 14 began to accept its rewrite."""

from tests.support.case import ServiceCase
from tests.support.sandbox import service_release

RULE = "Placement before 14 refuses to rewrite a consumer that keeps a share on an over-full"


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
