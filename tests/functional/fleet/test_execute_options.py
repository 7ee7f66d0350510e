"""What ``drain --execute`` refuses. ``tests/integration`` has it at work, since that takes Nova."""

from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import on_the_default_service_only
from tests.support.fake_nova import FakeNova
from tests.support.proxy import Reply


@on_the_default_service_only
class RefusalTest(DemoCase):
    def test_usage_errors_come_before_any_request(self):
        proxy = self.through_proxy()
        others = ("--snapshot f", "--context f", "--placement-only", "--add-like cn3=1")
        others += ("--suppose VCPU:total=9", "--save-snapshot f", "--script")
        lone = ("--yes", "--keep-going", "--per-host 2", "--max-migrations 2", "--reason x")
        for words, told in (
            *((f"--execute --yes {other}", other.split()[0]) for other in others),
            *((option, f"{option.split()[0]} needs --execute") for option in lone),
            ("--execute --move-timeout 0", "not a whole number, 1 or more"),
        ):
            result = self.cli(f"drain cn3 {words}")
            self.assertEqual(2, result.exit, words)
            self.assertIn(told, result.stderr.splitlines()[-1])
        self.assertEqual([], proxy.seen)

    def test_bad_values_and_a_missing_yes_change_nothing(self):
        proxy = self.through_proxy()
        for words, told in (
            ("", "no terminal to ask on, and no --yes"),
            ("--yes --reason=", "it is empty"),
            (f"--yes --reason {'x' * 256}", "at most 255 characters"),
            ("--yes -c nonsense", "nonsense"),
        ):
            self.assertIn(told, self.fails(f"drain cn3 --execute {words}"))
        self.assertEqual([], proxy.seen)

    def test_the_context_variable_does_not_stand_in_for_nova(self):
        self.ok("drain cn3")
        told = self.fails("drain cn3 --execute --yes")
        self.assertIn("--execute needs Nova: no compute endpoint was found", told)

    def test_not_even_partial_acts_on_what_it_could_not_see(self):
        nova = self.enterContext(FakeNova())
        nova.add_hypervisor("cn-new", self.api.providers.named("cn-new").uuid)
        refusal = Reply.of_json(403, {"forbidden": {"message": "Policy."}})
        nova.intercept = lambda seen: "os-server-groups" in seen.path and refusal
        result = self.cli("drain cn-new --execute --yes --partial", env=nova.variables)
        self.assertEqual((3, []), (result.exit, nova.proxy.writes))
        self.assertIn("Nothing was changed. Nova's groups could not be seen", result.stderr)
