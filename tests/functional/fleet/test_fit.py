"""placement fit"""

from tests.support.case import ServiceCase, new_uuid
from tests.support.clouds import SHARING


class FitTest(ServiceCase):
    def test_a_shared_pool_counts_once(self):
        storage = new_uuid()
        for number in range(20):
            self.provider(f"cn{number}", aggregates=[storage], VCPU=64)
        self.provider("pool", traits=[SHARING], aggregates=[storage], DISK_GB=1000)
        for options in ("--resource VCPU=2 --resource DISK_GB=100", "--resource DISK_GB=100"):
            answer = self.json(f"placement fit {options}")
            self.assertEqual([10, True, ["DISK_GB"]], list(answer.values())[:3])
            self.assertEqual([1] * 10, [host["fits"] for host in answer["hosts"]])
            self.assertNotIn("pool", [host["name"] for host in answer["hosts"]])

    def test_none_fits(self):
        self.provider("cn1", VCPU={"total": 64, "max_unit": 2}, MEMORY_MB=8)
        line = "placement fit --resource MEMORY_MB=1 --resource VCPU=4"
        expected = {"fits": 0, "exact": True, "limited_by": ["VCPU"], "hosts": []}
        expected |= {"flavor": None, "assumed": [], "unjudged": [], "quota": None}
        self.assertEqual(expected, self.json(line, exit=3))
        self.assertIn("openstack placement explain --resource MEMORY_MB=1", self.cli(line).stdout)

    def test_many_like_groups_are_exact(self):
        root = self.provider("cn1")
        for number in range(16):
            self.provider(f"gpu{number}", parent=root, VGPU=1)
        groups = " ".join(f"--group {n} --resource VGPU=1" for n in range(1, 6))
        answer = self.json(f"placement fit {groups} --group-policy isolate")
        self.assertEqual((3, True), (answer["fits"], answer["exact"]))

    def test_a_lower_bound_says_so(self):
        root = self.provider("cn1")
        for number in range(12):
            self.provider(f"gpu{number}", parent=root, VGPU={"total": 6, "max_unit": 4})
        # Seven unlike groups that unit limits keep apart are too many to try every way.
        groups = [f"--group {n + 1} --resource VGPU={3 + n % 2}" for n in range(6)]
        line = f"placement fit {' '.join(groups)} --group 7 --resource VGPU=2"
        self.assertEqual([2, False], list(self.json(line).values())[:2])
        self.assertRegex(self.ok(line).stdout, "^At least")
