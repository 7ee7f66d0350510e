"""The realistic fleet, and what explain says of it in memory."""

import functools
import random
import unittest

from osc_placement.questions.explain import explain
from osc_placement.sandbox import fleet
from osc_placement.sources.memory import MemorySource
from tests.support import full_fleets


class FleetTest(unittest.TestCase):
    def test_it_is_nearly_full_and_within_every_limit(self):
        cloud = fleet.build(200)
        self.assertEqual(200, len(cloud.topology.hosts))
        self.assertAlmostEqual(20, len(cloud.consumers) / 200, delta=2)
        for state in cloud.states.values():
            shares = {k: state.usage[k] / (it.capacity or 1) for k, it in state.inventories.items()}
            self.assertLessEqual(max(shares.values(), default=0), 1)
            if "MEMORY_MB" in shares:
                self.assertGreaterEqual(max(shares.values()), 0.85)
            for share in state.shares.values():
                self.assertTrue(
                    all(state.inventories[k].allows(n) for k, n in share.resources.items())
                )

    def test_the_seed_decides_it(self):
        one, again, other = (fleet.build(9, seed=seed).states for seed in (1, 1, 2))
        self.assertEqual(one, again)
        self.assertNotEqual(one, other)

    def test_each_host_counts_under_its_true_cause_and_the_nearest_are_nearest(self):
        for seed in range(12):
            cloud, rng = fleet.build(60, seed=seed), random.Random(seed)
            for _ in range(6):
                full_fleets.check(self, cloud, functools.partial(explain, MemorySource(cloud)), rng)
