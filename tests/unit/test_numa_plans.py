"""Plans for pinned servers on small random clouds, beside a search of every order of moves."""

import functools
import os
import random
import subprocess
import sys
import unittest
from collections import Counter

from osc_placement.planning.aims import Empty, RoomFor
from osc_placement.planning.drain import Planner
from osc_placement.planning.making_room import plan_with_room
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.planning.rebalance import Rebalancer
from osc_placement.planning.waves.plan import plan_waves
from osc_placement.sandbox.demo import GIB
from osc_placement.scheduler.order import Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner
from tests.support import numa_clouds
from tests.support.environments import ROOT
from tests.support.plain_clouds import fleet_of

CELL_CPUS, WANTED = 8, 6
RUNNER = Runner(parallel=1)


def random_fleet(rng, hosts, tries):
    described = {}
    for number in range(hosts):
        free, servers = [CELL_CPUS] * rng.choice([2, 2, 3]), []
        for _ in range(rng.randint(1, tries)):
            cells, cpus = rng.sample(range(len(free)), rng.choice([1, 1, 2])), rng.randint(1, 6)
            if all(free[cell] >= cpus for cell in cells):
                flavor = numa_clouds.pinned_flavor(cpus * len(cells), cells=len(cells))
                servers.append((flavor, cells))
                free = [left - cpus * (cell in cells) for cell, left in enumerate(free)]
        described[f"cn{number}"] = [(CELL_CPUS, CELL_CPUS * GIB)] * len(free), servers
    return fleet_of(*numa_clouds.build(described))


class Table:
    """The same cloud as plain numbers. A state is the free CPUs of each cell of each host."""

    def __init__(self, fleet):
        self.roots = [host.uuid for host in fleet.hosts]
        cells = (host.layout.cells for host in fleet.hosts)
        self.start = tuple(tuple(len(cell.free_cpus) for cell in some) for some in cells)
        #: Each server's host, cells and CPUs on each.
        self.servers = {}
        for number, host in enumerate(fleet.hosts):
            for server in host.servers:
                held = fleet.context.footprints[server.uuid].cells
                self.servers[server.uuid] = number, tuple(cell.id for cell in held), held[0].cpus

    @staticmethod
    def step(state, server, to):
        """The new state and the new place, or None. Nova takes the emptiest cells."""
        origin, cells, cpus = server
        chosen = sorted(range(len(state[to])), key=lambda cell: -state[to][cell])[: len(cells)]
        if to == origin or any(state[to][cell] < cpus for cell in chosen):
            return None
        hosts = list(map(list, state))
        for old, new in zip(cells, chosen, strict=True):
            hosts[origin][old] += cpus
            hosts[to][new] -= cpus
        return tuple(map(tuple, hosts)), (to, tuple(chosen), cpus)

    def after(self, moves):
        """It raises TypeError for a move that Nova would refuse."""
        state, servers = self.start, dict(self.servers)
        for move in moves:
            server, to = servers[move.consumer], self.roots.index(move.to)
            state, servers[move.consumer] = self.step(state, server, to)
        return state

    def most_that_leave(self, origin):
        @functools.cache
        def most(state, left):
            steps = (
                (self.step(state, self.servers[uuid], to), left - {uuid})
                for uuid in left
                for to in range(len(state))
            )
            return max((1 + most(step[0], rest) for step, rest in steps if step), default=0)

        own = frozenset(uuid for uuid, server in self.servers.items() if server[0] == origin)
        return most(self.start, own), len(own)

    def most_room(self, moves):
        @functools.cache
        def most(state, left, moves_left):
            best = room_in(state)
            for uuid in left if moves_left else ():
                for to in range(len(state)):
                    if step := self.step(state, self.servers[uuid], to):
                        best = max(best, most(step[0], left - {uuid}, moves_left - 1))
            return best

        return most(self.start, frozenset(self.servers), moves)


def room_in(state):
    return sum(free // WANTED for host in state for free in host)


def rebalancer_of(fleet):
    roots = {host.uuid for host in fleet.hosts}
    return Rebalancer(fleet=fleet, roots=roots, rules=MoveRules(), runner=RUNNER)


def print_one_of_several_best_plans():
    fleet = random_fleet(random.Random(1), hosts=6, tries=6)
    nova = Scheduler(MemorySource.of(fleet)).schedule(Order(numa_clouds.pinned_flavor(WANTED)))
    plan = rebalancer_of(fleet).plan(RoomFor(nova.request, nova, enough=None), 4)
    sys.stdout.write(str([(move.consumer, move.to) for move in plan.moves]))


class DrainTest(unittest.TestCase):
    def test_a_yes_holds_and_a_no_is_right(self):
        verdicts = Counter()
        for seed in range(200):
            fleet = random_fleet(random.Random(seed), hosts=3, tries=6)
            table = Table(fleet)
            most, count = table.most_that_leave(0)
            for purpose in (Purpose.DRAIN, Purpose.FAILOVER):
                with self.subTest(seed=seed, purpose=purpose):
                    plan = Planner(fleet, purpose, MoveRules()).plan({table.roots[0]})
                    table.after(plan.moves)
                    self.assertIn(plan.possible, (most == count, None))
                    self.assertNotIn("refused_move", [stuck.code for stuck in plan.stuck])
                    if plan.exact:
                        self.assertEqual(most, len(plan.moves))
                    verdicts[plan.possible] += 1
        self.assertGreater(min(verdicts[True], verdicts[False]), 50)
        self.assertLess(verdicts[None], 10)

    def test_others_make_way_on_the_cells_that_nova_picks(self):
        helped = 0
        for seed in range(80):
            fleet = random_fleet(random.Random(seed), hosts=4, tries=6)
            table, planner = Table(fleet), Planner(fleet, Purpose.DRAIN, MoveRules())
            with self.subTest(seed=seed):
                plan = plan_with_room(planner, {table.roots[0]}, RUNNER)
                emptied = set(table.after(plan.moves)[0]) == {CELL_CPUS}
                self.assertEqual(plan.possible is True, emptied)
                helped += any(move.origin != table.roots[0] for move in plan.moves)
        self.assertGreater(helped, 2)

    def test_each_wave_holds_after_the_earlier_ones(self):
        moves_in_all = 0
        for seed in range(8):
            fleet = random_fleet(random.Random(seed), hosts=6, tries=4)
            table = Table(fleet)
            with self.subTest(seed=seed):
                plan, moves = plan_waves(fleet, set(table.roots), MoveRules(), None, RUNNER), []
                for wave in plan.waves:
                    moves += wave.drain.moves
                    state = table.after(moves)
                    for root in wave.hosts:
                        self.assertEqual({CELL_CPUS}, set(state[table.roots.index(root)]))
                moves_in_all += len(moves)
        self.assertGreater(moves_in_all, 60)


class RebalanceTest(unittest.TestCase):
    def test_room_is_there_as_claimed_and_no_plan_beats_the_bound(self):
        gained = missed = 0
        for seed in range(120):
            fleet = random_fleet(random.Random(seed), hosts=3, tries=6)
            table, order = Table(fleet), Order(numa_clouds.pinned_flavor(WANTED))
            nova = Scheduler(MemorySource.of(fleet)).schedule(order)
            with self.subTest(seed=seed):
                plan = rebalancer_of(fleet).plan(RoomFor(nova.request, nova, enough=None), 2)
                best = table.most_room(2)
                self.assertEqual(room_in(table.start), plan.before.number)
                self.assertEqual(room_in(table.after(plan.moves)), plan.after.number)
                self.assertLessEqual(best, plan.bound)
                if plan.exact:
                    self.assertEqual(best, plan.after.number)
                gained += plan.after.number - plan.before.number
                missed += best - plan.after.number
        self.assertGreater(gained, 60)
        self.assertLess(missed, gained / 10)

    def test_every_process_makes_the_same_plan(self):
        code = "from tests.unit import test_numa_plans as t; t.print_one_of_several_best_plans()"
        envs = ({**os.environ, "PYTHONHASHSEED": seed} for seed in "123")
        argv = [sys.executable, "-c", code]
        plans = {subprocess.check_output(argv, env=env, cwd=ROOT) for env in envs}
        self.assertEqual(1, len(plans), plans)

    def test_the_hosts_that_it_empties_are_empty(self):
        emptied = 0
        for seed in range(30):
            fleet = random_fleet(random.Random(seed), hosts=5, tries=4)
            with self.subTest(seed=seed):
                plan = rebalancer_of(fleet).plan(Empty(enough=None))
                state = Table(fleet).after(plan.moves)
                self.assertEqual(sum(set(host) == {CELL_CPUS} for host in state), plan.after.number)
                emptied += plan.after.number
        self.assertGreater(emptied, 30)
