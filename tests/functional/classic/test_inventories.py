"""resource provider inventory set"""

import contextlib
import threading

from tests.support.case import ServiceCase, new_uuid


class InventoryTest(ServiceCase):
    SET = "resource provider inventory set cn1"

    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=8, DISK_GB=8)
        self.claim({self.host: {"VCPU": 4}})

    def test_a_dry_run_refuses_what_the_service_would(self):
        before = self.state()
        for options, expected in (
            ("--resource VCPU=-1", "total must be between 1 and 2147483647, not -1"),
            ("--resource VCPU=8 --resource CUSTOM_NONE=1", "No such resource class CUSTOM_NONE"),
            ("--resource DISK_GB=8", "Inventory for VCPU is in use"),
            ("--amend --resource VCPU:reserved=9", "give a capacity of -1"),
        ):
            for version in (None, "1.0"):
                with self.subTest(options, version=version):
                    self.assertIn(
                        expected, self.fails(f"{self.SET} {options} --dry-run", version=version)
                    )
                    self.assertIn("(HTTP 4", self.fails(f"{self.SET} {options}", version=version))
        self.assertEqual(before, self.state())

    def test_an_aggregate_is_written_one_provider_at_a_time_unless_asked(self):
        rack = new_uuid()
        for name in ("a", "b"):
            self.provider(name, aggregates=[rack], VCPU=1)
        met = []

        def wait_for_the_other_write(seen):
            if seen.method == "PUT":
                with contextlib.suppress(threading.BrokenBarrierError):
                    met.append(barrier.wait())

        self.through_proxy(wait_for_the_other_write)
        line = f"resource provider inventory set {rack} --aggregate --resource VCPU=2"
        for options, patience, expected in (("", 1, 0), ("--parallel 2", 60, 2)):
            barrier = threading.Barrier(2, timeout=patience)
            self.ok(f"{line} {options}")
            self.assertEqual(expected, len(met))

    def test_a_missing_total_warns_only_on_a_terminal(self):
        line = f"{self.SET} --resource VCPU:reserved=1 --dry-run"
        self.assertEqual("", self.ok(line).stderr)
        self.assertIn("VCPU has no total", self.ok(line, terminal=True).stderr)

    def test_usage_above_capacity_warns_on_a_terminal_and_in_a_dry_run(self):
        warning = "Warning: on cn1, VCPU usage 4 is above its capacity of 2.\n"
        self.assertEqual(warning, self.ok(f"{self.SET} --resource VCPU=2 --dry-run").stderr)
        self.assertEqual("", self.ok(f"{self.SET} --resource VCPU=2").stderr)
        for line in (
            f"{self.SET} --resource VCPU=2",
            f"{self.SET} --amend --resource VCPU=2",
            "resource provider inventory class set cn1 VCPU --total 2",
        ):
            self.assertEqual(warning, self.ok(line, terminal=True).stderr)
