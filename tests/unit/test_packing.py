"""Matching and fit on hosts with devices, against trying every combination."""

import dataclasses
import functools
import itertools
import random
import unittest
from collections import Counter
from unittest import mock

from osc_placement.api import Inventory, Request, RequestGroup
from osc_placement.questions import encoding, packing, ties
from osc_placement.questions.explain import explain
from osc_placement.questions.fit import fit
from osc_placement.questions.shapes import Need, Shape
from osc_placement.questions.solver import Solution
from osc_placement.sources.memory import MemorySource
from tests.support.building import cloud_of, devices, in_groups, state, uuid

SHARING, TRAITS = "MISC_SHARES_VIA_AGGREGATE", ("HW_NUMA_ROOT", "STORAGE_DISK_SSD")
CLASSES = ("VGPU", "VCPU")
GPU, FUNCTION = {"PGPU": 1}, {"VGPU": 1}


def random_cloud(rng):
    def parts(chance):
        limits = (1, 2, 3, 99, 99)
        sizes = {k: Inventory(rng.randint(1, 5), max_unit=rng.choice(limits)) for k in CLASSES}
        return {k: size for k, size in sizes.items() if rng.random() < chance}

    def traits():
        return [trait for trait in TRAITS if rng.random() < 0.5]

    states, has_pool = [], rng.random() < 0.3
    for host in ("a", "b")[: 1 + has_pool]:
        names = [host]
        states.append(state(host, None, traits(), ["storage"], MEMORY_MB=rng.randint(2, 9)))
        for number in range(2 if has_pool else rng.randint(2, 4)):
            states.append(state(f"{host}{number}", rng.choice(names), traits(), **parts(0.8)))
            names.append(f"{host}{number}")
    pool = state("pool", None, [SHARING, *traits()], ["storage"], **parts(0.8))
    return cloud_of(*states, *[pool] * has_pool)


def random_request(rng):
    def group():
        names = rng.choice([CLASSES[:1], CLASSES[:1], CLASSES[1:], CLASSES])
        required = tuple(trait for trait in TRAITS if rng.random() < 0.15)
        return RequestGroup({name: rng.choice([1, 1, 2]) for name in names}, required)

    kinds = [group(), group()]
    named = {str(n): rng.choice(kinds) for n in range(1, rng.randint(2, 4))}
    first = group() if rng.random() < 0.5 else RequestGroup()
    first = dataclasses.replace(first, resources={"MEMORY_MB": 1, **first.resources})
    subtrees = (tuple(rng.sample(list(named), rng.randint(1, len(named)))),) * (rng.random() < 0.4)
    return Request({"": first, **named}, rng.choice(["none", "isolate"]), same_subtree=subtrees)


def every_way(cloud, request):
    """What each valid pick of providers takes, straight from the service's documented rules."""
    states, first = cloud.states, request.groups[""]
    named = {name: group for name, group in request.groups.items() if name}
    slots = [{k: n} for k, n in first.resources.items()] + [g.resources for g in named.values()]
    for root in cloud.topology.hosts:
        reach = [*cloud.topology.trees[root], *cloud.topology.pools]
        able = [[p for p in reach if slot.keys() <= states[p].inventories.keys()] for slot in slots]
        for picks in itertools.product(*able):
            spread, chosen = (
                picks[: -len(named)],
                dict(zip(named, picks[-len(named) :], strict=True)),
            )
            taken = Counter()
            for provider, slot in zip(picks, slots, strict=True):
                taken.update({(provider, name): amount for name, amount in slot.items()})
            tops = [{chosen[name] for name in names} for names in request.same_subtree]
            if (
                all(states[p].inventories[k].allows(n) for (p, k), n in taken.items())
                and all(any(t in states[p].traits for p in spread) for t in first.required)
                and all(states[chosen[name]].traits >= set(named[name].required) for name in named)
                and (request.group_policy == "none" or len({*chosen.values()}) == len(named))
                and all(some.intersection(*map(cloud.topology.lineage, some)) for some in tops)
            ):
                yield frozenset(taken.items())


def most_claims(cloud, ways):
    cells = [(p, name) for p, found in cloud.states.items() for name in found.inventories]
    needs = {tuple(dict(way).get(cell, 0) for cell in cells) for way in ways}

    @functools.cache
    def best(room):
        lefts = (tuple(map(int.__sub__, room, need)) for need in needs)
        return max((1 + best(left) for left in lefts if min(left) >= 0), default=0)

    return best(tuple(cloud.states[p].inventories[name].capacity for p, name in cells))


def counted(cloud, request):
    found = fit(MemorySource(cloud), request)
    return found.fits, found.exact


class RandomTest(unittest.TestCase):
    def test_fit_finds_the_most_whatever_the_order_of_the_groups(self):
        seen = Counter()
        with mock.patch.object(encoding, "maximise", wraps=encoding.maximise) as solver:
            for seed in range(600):
                rng = random.Random(seed)
                cloud, request = random_cloud(rng), random_request(rng)
                most = most_claims(cloud, every_way(cloud, request))
                backwards = dataclasses.replace(
                    request, groups=dict(reversed(request.groups.items()))
                )
                for asked in (request, backwards):
                    self.assertEqual((most, True), counted(cloud, asked), seed)
                found = explain(MemorySource(cloud), request, nearest=0)
                self.assertEqual(bool(most), bool(found.matching), seed)
                seen[min(most, 2)] += 1
        self.assertGreater(min(seen[0], seen[1], seen[2], solver.call_count), 30)

    def test_where_the_solver_gives_up_the_answer_is_true_and_says_if_it_may_be_low(self):
        def give_up(columns, _limits):
            return Solution([0] * len(columns), exact=False)

        doubted = 0
        for seed in range(200):
            rng = random.Random(seed)
            cloud, request = random_cloud(rng), random_request(rng)
            most, _ = counted(cloud, request)
            with mock.patch.object(encoding, "maximise", give_up):
                fits, exact = counted(cloud, request)
                found = explain(MemorySource(cloud), request, nearest=0)
            self.assertTrue(fits == most or (fits < most and not exact), seed)
            self.assertTrue(found.matching or not most or "may be too low" in found.summary, seed)
            doubted += bool(fits and not exact)
        self.assertGreater(doubted, 0)


@mock.patch.object(encoding, "maximise", mock.Mock(side_effect=AssertionError("greedy would do")))
class WithoutTheSolverTest(unittest.TestCase):
    def test_many_one_unit_devices(self):
        for count, groups, expected in ((32, 4, 8), (64, 2, 32), (64, 40, 1), (39, 40, 0)):
            cloud = cloud_of(state("cn"), *devices("cn", count, VGPU=1))
            for policy in ("none", "isolate"):
                request = in_groups(*[FUNCTION] * groups, policy=policy)
                self.assertEqual((expected, True), counted(cloud, request))

    def test_unevenly_used_devices_in_isolated_groups(self):
        for seed in range(20):
            rng = random.Random(seed)
            free = [rng.choice([0, 0, 0, 1, 4, rng.randint(0, 4)]) for _ in range(16)]
            used = [(f"cn_VGPU{n}", "VGPU", 4 - left) for n, left in enumerate(free)]
            cloud, expected = cloud_of(state("cn"), *devices("cn", 16, VGPU=4), used=used), 0
            while (free := sorted(free, reverse=True))[2]:
                free[:3], expected = [left - 1 for left in free[:3]], expected + 1
            request = in_groups(*[FUNCTION] * 3, policy="isolate")
            self.assertEqual((expected, True), counted(cloud, request), seed)

    def test_classes_are_matched_apart_in_any_order(self):
        host = state("cn"), *devices("cn", 64, VGPU=1), *devices("cn", 3, PGPU=1)
        for groups in ([FUNCTION] * 4 + [GPU] * 4, [GPU] * 4 + [FUNCTION] * 4, [FUNCTION, GPU] * 4):
            found = fit(MemorySource(cloud_of(*host)), in_groups(*groups, policy="isolate"))
            self.assertEqual((0, True, ("PGPU",)), (found.fits, found.exact, found.limited_by))

    def test_devices_below_the_node_that_gives_the_cpus(self):
        nodes = [state(name, "cn", VCPU=99) for name in ("n0", "n1")]
        cloud = cloud_of(
            state("cn"), *nodes, *devices("n0", 30, VGPU=1), *devices("n1", 30, VGPU=1)
        )
        request = in_groups({"VCPU": 2}, *[FUNCTION] * 4)
        request = dataclasses.replace(request, same_subtree=(tuple(request.groups),))
        self.assertEqual((14, True), counted(cloud, request))


class LimitTest(unittest.TestCase):
    def test_unlike_groups_under_unit_limits_on_many_devices(self):
        cloud = cloud_of(state("cn"), *devices("cn", 16, VGPU=Inventory(4, max_unit=2)))
        request = in_groups(*({"VGPU": amount} for amount in (1, 1, 2, 2)))
        self.assertEqual((10, True), counted(cloud, request))

    def test_too_many_shapes_give_a_lower_bound(self):
        cloud = cloud_of(state("cn"), *devices("cn", 4, VGPU=2, PGPU=2))
        request = dataclasses.replace(in_groups(FUNCTION, GPU), same_subtree=(("1", "2"),))
        self.assertEqual((8, True), counted(cloud, request))
        with mock.patch.object(ties, "MOST_SHAPES", 3):
            self.assertEqual((6, False), counted(cloud, request))

    def test_a_long_chain_of_pools_that_defeats_first_come_first_served(self):
        size = 300
        needs = (Need((("DISK_GB", 10),), 1, (uuid(str(n + 1)), uuid(str(n)))) for n in range(size))
        room = Counter({(uuid(str(n)), "DISK_GB"): 59 for n in range(size)})
        found = packing.pack([packing.Batch((Shape((need,)),), 5) for need in needs], room)
        self.assertEqual(([5] * size, True), (found.counts, found.exact))
