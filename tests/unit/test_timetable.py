"""Which move starts when. Each round here is one move's length."""

import random
import unittest
from collections import Counter

from osc_placement.execution.timetable import Limits, Route, next_route
from tests.support.makespan import fewest_rounds

DISK = ("pool", "DISK_GB")


def limits_of(max_migrations=4, per_host=1):
    return Limits(
        max_migrations=max_migrations, per_host=per_host, move_timeout=1, keep_going=False
    )


def route(server, origin, to, **fields):
    return Route(server=server, origin=origin, to=to, **fields)


def rounds_of(routes, limits, pool_room=None):
    waiting, rounds = list(routes), []
    while waiting:
        started = []
        while found := next_route(waiting, started, limits, pool_room or {}):
            waiting.remove(found)
            started.append(found)
        assert started, "Nothing can start."
        rounds.append(started)
    return rounds


def servers_by_round(routes, limits, pool_room=None):
    return [
        "".join(sorted(r.server for r in some)) for some in rounds_of(routes, limits, pool_room)
    ]


def random_rack(rng):
    sources = [f"old{number}" for number in range(rng.randint(1, 12))]
    targets = [f"new{number}" for number in range(rng.randint(1, 30))]
    origins = sorted(rng.choices(sources, [rng.random() for _ in sources], k=rng.randint(30, 120)))
    return [route(str(n), origin, rng.choice(targets)) for n, origin in enumerate(origins)]


class RandomTest(unittest.TestCase):
    def test_a_rack_keeps_to_the_limits_and_is_close_to_the_least_time(self):
        for seed in range(100):
            rng = random.Random(seed)
            routes, limits = random_rack(rng), limits_of(rng.randint(1, 8), rng.randint(1, 3))
            with self.subTest(seed=seed):
                rounds = rounds_of(routes, limits)
                for some in rounds:
                    by_host = Counter(root for one in some for root in (one.origin, one.to))
                    self.assertLessEqual(len(some), limits.max_migrations)
                    self.assertLessEqual(max(by_host.values()), limits.per_host)
                self.assertLessEqual(len(rounds), 1.1 * fewest_rounds(routes, limits))

    def test_moves_in_both_directions_never_overfill_a_host_or_wait_for_ever(self):
        """The plans are valid only in their order, as those of a full cloud are."""
        for seed in range(200):
            rng = random.Random(seed)
            free = {host: rng.randint(0, 1) for host in "bcde"} | {"a": 1}
            routes, free_in_plan = [], dict(free)
            for number in range(20):
                to = rng.choice([host for host in free if free_in_plan[host]])
                origin = rng.choice([host for host in free if host != to])
                free_in_plan[to] -= 1
                free_in_plan[origin] += 1
                routes.append(route(str(number), origin, to))
            with self.subTest(seed=seed):
                for some in rounds_of(routes, limits_of(8, 3)):
                    for one in some:
                        free[one.to] -= 1
                    self.assertGreaterEqual(min(free.values()), 0)
                    for one in some:
                        free[one.origin] += 1


class OrderTest(unittest.TestCase):
    def test_a_hinted_server_keeps_its_place_in_the_plan(self):
        shy, other = route("1", "a", "x", hinted={"2"}), route("2", "b", "y")
        self.assertEqual(["1", "2"], servers_by_round([shy, other], limits_of()))
        self.assertEqual(["2", "1"], servers_by_round([other, shy], limits_of()))

    def test_a_server_that_is_held_back_still_holds_up_those_that_depend_on_it(self):
        routes = [route("1", "a", "x"), route("2", "b", "a"), route("3", "c", "y")]
        self.assertEqual("3", next_route(routes, [], limits_of(), {}, held_back={"1"}).server)
        self.assertIsNone(next_route(routes[:2], [], limits_of(), {}, held_back={"1"}))

    def test_those_whose_host_nova_picks_go_last_and_count_against_every_host(self):
        routes = [route("1", "a", "x"), *(route(n, f"h{n}", None) for n in "234")]
        self.assertEqual(["1", "2", "3", "4"], servers_by_round(routes, limits_of()))
        self.assertEqual(["1", "23", "4"], servers_by_round(routes, limits_of(per_host=2)))
        self.assertIsNone(next_route(routes[:1], routes[1:2], limits_of(), {}))

    def test_a_pool_must_hold_every_moving_disk_twice(self):
        routes = [route(n, f"h{n}", None, pooled={DISK: 10}) for n in "123"]
        for room, expected in ((10, ["1", "2", "3"]), (29, ["12", "3"]), (30, ["123"])):
            self.assertEqual(expected, servers_by_round(routes, limits_of(4, 4), {DISK: room}))

    def test_members_of_a_group_are_never_on_their_way_to_what_may_be_one_host(self):
        for hosts, expected in (("xy", ["12"]), ("xx", ["1", "2"]), ([None] * 2, ["1", "2"])):
            routes = [route(n, f"h{n}", to, group="g") for n, to in zip("12", hosts, strict=True)]
            self.assertEqual(expected, servers_by_round(routes, limits_of(4, 4)))


class CellsTest(unittest.TestCase):
    def test_servers_with_numa_cells_enter_and_leave_a_host_in_the_plans_order(self):
        moves = [("a", "old1", "new"), ("b", "old2", "new"), ("c", "new", "other")]
        for has_needs, rounds in ((False, ["abc"]), (True, ["a", "b", "c"])):
            routes = [route(*move, has_needs=has_needs) for move in moves]
            self.assertEqual(rounds, servers_by_round(routes, limits_of(per_host=3)))
