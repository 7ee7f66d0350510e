"""Matching, explain and fit on clouds in memory."""

import random
import unittest

from osc_placement.api import Consumer, InvalidInput, Inventory, Request, RequestGroup
from osc_placement.questions.explain import explain
from osc_placement.questions.fit import fit
from osc_placement.questions.matching import Matcher
from osc_placement.sources.memory import MemorySource
from tests.support.building import asking, cloud_of, state, uuid

SHARING, SSD, NUMA = "MISC_SHARES_VIA_AGGREGATE", "STORAGE_DISK_SSD", "HW_NUMA_ROOT"


CLOUD = cloud_of(
    state("flat", traits=[SSD], aggregates=["rack", "storage"], VCPU=4, MEMORY_MB=8),
    state("nested", traits=[SSD], aggregates=["rack"], MEMORY_MB=8),
    state("numa0", "nested", traits=[NUMA], VCPU=2),
    state("numa1", "nested", traits=[NUMA], aggregates=["storage"], VCPU=2),
    state("gpu", "numa0", VGPU=2),
    state("lone", VCPU=Inventory(8, max_unit=2), DISK_GB=5),
    state("pool", traits=[SHARING], aggregates=["storage"], DISK_GB=10),
)


class MatchingTest(unittest.TestCase):
    def hosts(self, request):
        matching = filter(Matcher(MemorySource(CLOUD), request).matches, CLOUD.topology.hosts)
        return " ".join(map(CLOUD.topology.name_of, matching))

    def test_a_class_is_never_split_and_keeps_to_its_unit_limits(self):
        self.assertEqual("flat", self.hosts(asking({"VCPU": 3})))

    def test_a_pool_serves_each_tree_that_has_a_member_in_its_aggregate(self):
        self.assertEqual("flat nested", self.hosts(asking({"VCPU": 1, "DISK_GB": 6})))

    def test_a_trait_counts_only_on_a_provider_that_supplies_something(self):
        self.assertEqual("flat", self.hosts(asking(required=(SSD,))))
        self.assertEqual("flat nested", self.hosts(Request(asking().groups, root_required=(SSD,))))

    def test_a_roots_aggregate_covers_its_tree_but_not_its_pools(self):
        in_rack = {"member_of": ((uuid("rack"),),)}
        self.assertEqual("flat nested", self.hosts(asking(**in_rack)))
        self.assertEqual("", self.hosts(asking({"VCPU": 1, "DISK_GB": 1}, **in_rack)))
        self.assertEqual("flat", self.hosts(Request({"1": RequestGroup({"VCPU": 1}, **in_rack)})))

    def test_groups_add_up_on_one_provider_unless_they_are_isolated(self):
        groups = dict.fromkeys("12", RequestGroup({"VCPU": 2}))
        self.assertEqual("flat nested", self.hosts(Request(groups)))
        self.assertEqual("nested", self.hosts(Request(groups, "isolate")))

    def test_same_subtree(self):
        for aggregate, hosts in (((), "nested"), (((uuid("storage"),),), "")):
            cpu, gpu = RequestGroup({"VCPU": 1}, member_of=aggregate), RequestGroup({"VGPU": 1})
            request = Request({"1": cpu, "2": gpu}, same_subtree=(("1", "2"),))
            self.assertEqual(hosts, self.hosts(request))


class ExplainTest(unittest.TestCase):
    def test_a_reason_keeps_its_numbers_and_its_command_apart_from_its_words(self):
        cloud = CLOUD.with_claims([Consumer("vm", {uuid("flat"): {"VCPU": 3}})])
        found = explain(MemorySource(cloud), asking({"VCPU": 4}), providers=["flat", "lone"])
        (_, (full,)), (_, (limited,)) = found.nearest
        self.assertEqual(("capacity", (("vm", 3),)), (full.code, full.consumers))
        self.assertEqual(1, full.detail.values["usage"].free)
        self.assertEqual("3 of 4 is in use, which leaves 1", str(full.detail))
        words = "placement resource provider inventory update lone --resource VCPU:max_unit=4"
        self.assertEqual(("max_unit", words.split()), (limited.code, list(limited.remedy.argv)))

    def test_the_blocking_set_leaves_out_what_does_not_block(self):
        request = asking({"MEMORY_MB": 1, "VCPU": 3}, required=(NUMA,))
        found = explain(MemorySource(CLOUD), request)
        self.assertEqual((3, 0, ("VCPU=3", NUMA)), (found.hosts, found.matching, found.blocking))
        tallies = [(tally.alone, tally.without) for tally in found.constraints]
        self.assertEqual([(2, 0), (1, 0), (1, 1)], tallies)

    def test_a_name_is_never_taken_for_a_template(self):
        cloud = cloud_of(state("cn"), state("{usage} {", "cn", VCPU=1))
        (host,) = explain(MemorySource(cloud), asking({"VCPU": 2})).nearest
        self.assertRegex(str(host.reasons[0].detail), r"^on \{usage\} \{, capacity is only 1")

    def test_an_unknown_name_is_a_reason_for_explain_and_an_error_for_fit(self):
        request = asking(required=("HW_NUMA_ROT",))
        reason = explain(MemorySource(CLOUD), request).nearest[0].reasons[-1]
        self.assertEqual("unknown_name", reason.code)
        with self.assertRaisesRegex(InvalidInput, f"no trait HW_NUMA_ROT. Did you mean {NUMA}"):
            fit(MemorySource(CLOUD), request)


class FitTest(unittest.TestCase):
    def test_a_pool_counts_once(self):
        found = fit(MemorySource(CLOUD), asking({"VCPU": 1, "DISK_GB": 4}))
        self.assertEqual((3, True, ("DISK_GB",)), (found.fits, found.exact, found.limited_by))

    def test_on_flat_hosts_it_is_what_claiming_one_by_one_reaches(self):
        for seed in range(100):
            rng = random.Random(seed)
            sizes = ({"VCPU": rng.randint(1, 12), "PCPU": rng.randint(1, 12)} for _ in range(3))
            cloud = cloud_of(*(state(f"cn{n}", **size) for n, size in enumerate(sizes)))
            amounts = {"VCPU": rng.randint(1, 4), "PCPU": rng.randint(1, 4)}
            expected, claims = fit(MemorySource(cloud), asking(amounts)).fits, 0
            while room := MemorySource(cloud).list_providers(RequestGroup(amounts)):
                claims += 1
                cloud = cloud.with_claims([Consumer(f"vm{claims}", {room[0].uuid: amounts})])
            self.assertEqual(expected, claims, seed)


class WhatIfTest(unittest.TestCase):
    def fits(self, cloud):
        return fit(MemorySource(cloud), asking({"VGPU": 1, "DISK_GB": 1})).fits

    def test_copies_are_empty_whole_trees_that_reach_the_same_pools(self):
        used = CLOUD.with_claims([Consumer("vm", {uuid("gpu"): {"VGPU": 2}})])
        grown = used.with_copies(uuid("nested"), 2).with_copies(uuid("nested"), 1)
        self.assertEqual((2, 0, 6), (self.fits(CLOUD), self.fits(used), self.fits(grown)))
        self.assertEqual(len(grown.topology), len(grown.topology.by_name))

    def test_a_provider_goes_with_all_below_it(self):
        smaller = CLOUD.without([uuid("numa0")])
        self.assertEqual(
            {uuid("numa0"), uuid("gpu")}, CLOUD.states.keys() - smaller.topology.keys()
        )
        self.assertEqual(0, self.fits(smaller))

    def test_a_claim_replaces_what_its_consumer_held(self):
        cloud = CLOUD
        for host in ("flat", "lone"):
            cloud = cloud.with_claims([Consumer("vm", {uuid(host): {"VCPU": 2}})])
        usage = [cloud.states[uuid(host)].usage["VCPU"] for host in ("flat", "lone")]
        self.assertEqual([0, 2], usage)
