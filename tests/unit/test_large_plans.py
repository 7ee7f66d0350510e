"""Plans that are too large for the solver, on unlike hosts and many flavors."""

import unittest
from collections import Counter
from dataclasses import replace
from unittest import mock

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.planning.seating import Seating
from tests.support import mixed


def empty_a_zone(cloud, records, purpose):
    fleet = Fleet(cloud, Context(lambda: records))
    lost = {host.uuid for host in fleet.hosts if host.zone == mixed.ZONES[0]}
    return fleet, lost, Planner(fleet, purpose, MoveRules()).plan(lost)


class LargePlansTest(unittest.TestCase):
    def test_a_zone_survives_wherever_a_plain_greedy_seats_everyone(self):
        for flavors, seed, fullness in ((300, 0, 0.74), (300, 1, 0.74), (20, 2, 0.74)):
            cloud, records = mixed.build(150, flavors=flavors, fullness=fullness, seed=seed)
            for purpose in (Purpose.FAILOVER, Purpose.DRAIN):
                with self.subTest(flavors=flavors, seed=seed, purpose=purpose):
                    fleet, lost, plan = empty_a_zone(cloud, records, purpose)
                    self.assertTrue(mixed.greedy_seats_everyone(cloud, records, lost))
                    self.assertIs(True, plan.possible)
                    self.assert_sound(fleet, lost, plan)

    def assert_sound(self, fleet, lost, plan):
        """By plain sums, with none of the planner's code."""
        homes = {uuid: min(held.allocations) for uuid, held in fleet.cloud.consumers.items()}
        homes |= {move.consumer: move.to for move in plan.moves}
        self.assertTrue(lost.isdisjoint(homes.values()))
        used = Counter()
        for uuid, root in homes.items():
            (amounts,) = fleet.cloud.consumers[uuid].allocations.values()
            used.update({(root, name): amount for name, amount in amounts.items()})
        for (root, name), amount in used.items():
            self.assertLessEqual(amount, fleet.cloud.states[root].inventories[name].total)
        for group in fleet.context.groups:
            self.assertEqual(len(group.members), len({homes[uuid] for uuid in group.members}))

    def test_the_hosts_that_are_looked_at_grow_with_the_cloud_and_not_with_its_square(self):
        def looks(hosts, policy, purpose):
            cloud, records = mixed.build(hosts, fullness=0.55)
            records = replace(records, groups=[replace(g, policy=policy) for g in records.groups])
            count, is_open = Counter(), Seating.is_open

            def counting(seating, root):
                count["looks"] += 1
                return is_open(seating, root)

            with mock.patch.object(Seating, "is_open", counting):
                empty_a_zone(cloud, records, purpose)
            return count["looks"]

        for policy in ("anti-affinity", "affinity"):
            for purpose in (Purpose.DRAIN, Purpose.FAILOVER):
                with self.subTest(policy=policy, purpose=purpose):
                    # Four times the hosts would take 16 times the looks if the work were square.
                    self.assertLess(looks(240, policy, purpose), 8 * looks(60, policy, purpose))
