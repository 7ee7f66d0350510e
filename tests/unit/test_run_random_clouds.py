"""Drains of seeded clouds, on the simulated Nova with its simulated clock."""

import contextlib
import random
import unittest
from collections import Counter
from dataclasses import replace

from osc_placement.api import Inventory
from osc_placement.asking.executed import Verdict
from osc_placement.execution.timetable import route_of
from osc_placement.execution.transfers import Transfer
from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.sandbox import fleet, fleet_context
from tests.support.makespan import fewest_rounds
from tests.support.run_case import EMPTY, STUCK, lost_reply
from tests.support.simulation import Killed, Simulation


def small_fleet(seed):
    cloud = fleet.build(12, [fleet.DISKLESS, fleet.LOCAL], seed=seed, fullness=0.3)
    records = fleet_context.records(cloud)
    (pool,) = (cloud.states[uuid] for uuid in cloud.topology.pools)
    largest = max(share.resources["DISK_GB"] for share in pool.shares.values())
    just_enough = {"DISK_GB": Inventory(pool.usage["DISK_GB"] + largest * (1 + 3 * (seed % 2)))}
    cloud = cloud.with_states([replace(pool, inventories=just_enough)])
    return Fleet(cloud, Context(lambda: records))


class RandomTest(unittest.TestCase):
    ADVENTURES = ("New plan", "under way already", "no trace", "is skipped", "Nova picked")

    def test_equal_moves_take_little_more_than_the_least_time(self):
        for seed in range(4):
            nova = Simulation(small_fleet(seed), seconds=7 + 40 * seed)
            done = nova.drain(*sorted(nova.hypervisors)[:4], per_host=1 + seed % 2)
            agenda = nova.draining.agenda
            routes = [
                route_of(Transfer.planned(m, agenda.fleet), agenda.fleet) for m in agenda.moves
            ]
            self.assertEqual((EMPTY, []), (done.verdict, nova.breaches))
            self.assertLess(nova.now, 1.2 * nova.seconds * fewest_rounds(routes, nova.limits))

    def test_kills_faults_and_tenants(self):
        seen = Counter()
        for seed in range(60):
            with self.subTest(seed=seed):
                seen.update(self.drain_in_turmoil(random.Random(seed), seed))
        for words in self.ADVENTURES:
            self.assertGreater(seen[words], 5, words)
        self.assertGreater(seen[EMPTY], 40)

    def drain_in_turmoil(self, rng, seed):
        nova = Simulation(small_fleet(seed % 6), seed=seed)
        hosts, evacuates = rng.sample(sorted(nova.hypervisors), 2), seed % 4 == 0
        for root in hosts:
            nova.change_host(root, up=not evacuates)
        movers = sorted(uuid for uuid in nova.servers if nova.root_of(uuid) in hosts)
        for uuid in rng.sample(movers, 3):
            nova.change(uuid, status="SHUTOFF")
        for _ in range(0 if evacuates else 6):
            nova.at(rng.uniform(0, 300), lambda: self.meddle(nova, rng, movers, hosts))

        def fault(name, _server):
            if name in ("start", "confirm", "disable") and rng.random() < 0.15:
                raise rng.choice([Killed(), KeyboardInterrupt(), lost_reply(), lost_reply()])

        nova.before = nova.after = fault
        options = {"max_migrations": rng.randint(1, 5), "per_host": rng.randint(1, 3)}
        done = None
        while done is None or done.verdict is Verdict.INTERRUPTED:
            nova.sleep(rng.choice([0, 5, 3600]))
            with contextlib.suppress(Killed):
                done = nova.drain(*hosts, evacuate=evacuates, partial=True, **options)
        story, stuck = "\n".join(nova.events), done.planned.drain.stuck
        self.assertEqual(STUCK if stuck else EMPTY, done.verdict, story)
        self.assertLessEqual({one.code for one in stuck}, {"no_room", "group"})
        left = [uuid for uuid in nova.servers if nova.root_of(uuid) in hosts]
        self.assertCountEqual([one.mover.consumer for one in stuck], left)
        self.assertEqual([], nova.breaches, story)
        for uuid in movers:
            self.assertLessEqual(sum(one.succeeded for one in nova.migrations[uuid]), 1)
        self.assertLessEqual({s.status for s in nova.servers.values()}, {"ACTIVE", "SHUTOFF"})
        self.assertTrue(evacuates or not nova.restarted)
        return [done.verdict, *(words for words in self.ADVENTURES if words in story)]

    def meddle(self, nova, rng, movers, hosts):
        uuid = rng.choice(movers)
        if uuid not in nova.servers or not nova.servers[uuid].at_rest:
            return
        action = rng.choice(["delete", "toggle", "toggle", "fill"])
        if action == "delete":
            nova.delete(uuid)
        elif action == "toggle":
            is_running = nova.servers[uuid].status == "ACTIVE"
            nova.change(uuid, status="SHUTOFF" if is_running else "ACTIVE")
        else:
            nova.fill(rng.choice(sorted(nova.hypervisors.keys() - set(hosts))))
