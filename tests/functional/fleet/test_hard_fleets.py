"""The questions on GPUs, bare metal and clouds that are nearly full, and what they cost."""

import random
import tempfile
from pathlib import Path

from osc_placement import ask
from osc_placement.api import Inventory
from osc_placement.sandbox import fleet
from tests.support import full_fleets
from tests.support.building import cloud_of, devices, state, uuid
from tests.support.case import ServiceCase, needs_one_time_use, seeds
from tests.support.clouds import SHARING

EXPLAIN = "allocation candidate explain"
DEPLOYED = Inventory(1, reserved=1, max_unit=1)


def groups(count, amount="PGPU=1"):
    return " ".join(f"--group {n + 1} --resource {amount}" for n in range(count))


def nodes(count, is_deployed):
    """In ten classes."""
    names = [(f"node{n}", f"CUSTOM_METAL{n % 10}", is_deployed(n)) for n in range(count)]
    return cloud_of(
        *(state(name, **{key: DEPLOYED if taken else 1}) for name, key, taken in names), used=names
    )


class HardCase(ServiceCase):
    program = "placement"

    def offline(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "cloud.json")
        self.ok("snapshot", path)
        return f"--snapshot {path}"


class CausesTest(HardCase):
    def test_counts_and_nearest_hosts_on_full_fleets(self):
        for seed in seeds(2):
            self.sandbox.reset()
            self.sandbox.fill(cloud := fleet.build(28, seed=seed))
            rng = random.Random(seed)
            for _ in range(6):
                full_fleets.check(self, cloud, ask.wrap(self.api).explain, rng)

    def test_a_class_of_nodes_that_are_all_deployed(self):
        self.sandbox.fill(nodes(100, lambda n: n % 10 == 0 or n >= 10))
        proxy = self.through_proxy()
        answer = self.json(f"{EXPLAIN} --resource CUSTOM_METAL0=1", exit=3)
        self.assertIn("10 have it, but all in use and 90 have no inventory", answer["summary"])
        self.assertEqual(["0"] * 5, [host["name"][-1] for host in answer["nearest"]])
        self.assertLessEqual(len(proxy.seen), 100 + 10 + 15)

    def test_unit_limits_outrank_room_whatever_nearest_is(self):
        limited = Inventory(8, max_unit=4)
        hosts = [
            state(f"cn{n}", VCPU=4, **({"VGPU": limited} if n < 10 else {})) for n in range(40)
        ]
        used = [(f"cn{n}", "VCPU", 4) for n in range(0, 40, 2)]
        used += [(f"cn{n}", "VGPU", 4) for n in (*range(7), *range(3))]
        self.sandbox.fill(cloud_of(*hosts, used=used))
        for nearest in (0, 5, 40):
            summary = self.json(f"{EXPLAIN} --resource VGPU=5 --nearest {nearest}", exit=3)[
                "summary"
            ]
            self.assertIn("40 hosts, 10 are held back by unit limits and 30 have no inv", summary)

    def test_too_small_even_when_empty(self):
        self.sandbox.fill(cloud_of(state("a", VCPU=4), state("b", VCPU=8), used=[("b", "VCPU", 5)]))
        answer = self.json(f"{EXPLAIN} --resource VCPU=5", exit=3)
        self.assertIn("1 has too little of it free and 1 is too small even when", answer["summary"])
        self.assertEqual(["capacity"] * 2, [h["reasons"][0]["code"] for h in answer["nearest"]])

    def test_many_pools_and_full_hosts_raise_no_false_alarm(self):
        pools = [state(f"pool{n}", None, [SHARING], [f"rack{n}"], DISK_GB=99) for n in range(20)]
        hosts = [state(f"cn{n}", None, [], [f"rack{n % 20}"], VCPU=4) for n in range(100)]
        used = [(f"cn{n}", "VCPU", 4) for n in range(10, 100)]
        self.sandbox.fill(cloud_of(*pools, *hosts, used=used))
        answer = self.json(f"{EXPLAIN} --resource VCPU=1 --resource DISK_GB=1")
        self.assertRegex(answer["summary"], "^10 of 100 hosts match.*scheduler's log.$")
        tallies = [(tally["alone"], tally["without"]) for tally in answer["constraints"]]
        self.assertEqual([(10, 100), (100, 10)], tallies)


class ExplosionTest(HardCase):
    def most_candidates(self, proxy):
        """The longest answer to any of the requests for candidates, each sent again."""
        paths = [seen.target for seen in proxy.seen if "allocation_candidates" in seen.path]
        # Sending one that explodes would hang the test.
        self.assertEqual([], [path for path in paths if path.count("resources") > 2])
        replies = (self.http("GET", path)["allocation_requests"] for path in paths)
        return max(map(len, replies), default=0)

    def test_a_group_for_each_of_eight_gpus_is_never_sent(self):
        self.sandbox.fill(cloud_of(state("cn", VCPU=8), *devices("cn", 8, PGPU=1)))
        offline, proxy = self.offline(), self.through_proxy()
        for source in ("", offline):
            line = f"{source} --resource VCPU=1 {groups(8)}"
            answer, fitting = self.json(f"{EXPLAIN} {line}"), self.ok(f"fit {line} -f json")
            self.assertEqual((1, 1), (answer["matching"], fitting.json()["fits"]))
            self.assertNotIn("not the obstacle", answer["summary"])
            for told in (answer["summary"], fitting.stderr):
                self.assertRegex(
                    told, "16,777,216 .* own matching. Nova's sch.*max_allocation_cand"
                )
        self.assertEqual(9, len(self.json(f"{EXPLAIN} {groups(9)}", exit=3)["blocking"]))
        self.assertLessEqual(self.most_candidates(proxy), 20)

    def test_a_small_request_is_still_sent_and_a_list_always_is(self):
        self.sandbox.fill(cloud_of(state("cn"), *devices("cn", 4, PGPU=1)))
        proxy = self.through_proxy()
        self.assertIn("not the obstacle", self.json(f"{EXPLAIN} {groups(2)}")["summary"])
        self.assertEqual(12, self.most_candidates(proxy))
        self.assertEqual(24 * 3, len(self.json(f"allocation candidate list {groups(3)}")))

    def test_pools_that_every_host_reaches_are_not_paired_by_candidates(self):
        pools = [state(f"pool{n}", None, [SHARING], ["all"], DISK_GB=9) for n in range(30)]
        self.sandbox.fill(cloud_of(*pools, *(state(n, None, [], ["all"], VCPU=4) for n in "ab")))
        proxy = self.through_proxy()
        self.assertEqual(
            2, self.json(f"{EXPLAIN} --resource VCPU=1 --resource DISK_GB=1")["matching"]
        )
        self.assertEqual(0, self.most_candidates(proxy))

    def test_the_nearest_lack_the_fewest_devices(self):
        hosts = [
            found
            for n in range(4)
            for found in (state(f"cn{n}"), *devices(f"cn{n}", 4 + n, PGPU=1))
        ]
        self.sandbox.fill(cloud_of(*hosts))
        nearest = self.json(f"{EXPLAIN} {groups(8)}", exit=3)["nearest"]
        self.assertEqual(["cn3", "cn2", "cn1", "cn0"], [host["name"] for host in nearest])

    def test_sixty_four_functions(self):
        self.sandbox.fill(cloud_of(state("cn", VCPU=256), *devices("cn", 64, VGPU=1)))
        proxy = self.through_proxy()
        answer = self.json(f"fit --resource VCPU=1 {groups(2, 'VGPU=1')}")
        self.assertEqual([32, True, ["VGPU"]], list(answer.values())[:3])
        self.assertEqual(1, self.most_candidates(proxy))


class RefusalTest(HardCase):
    def test_list_explain_and_fit_refuse_alike(self):
        self.provider("cn1", traits=["CUSTOM_A", "CUSTOM_B"], VCPU=4)
        offline = self.offline()
        for options, cause in (
            ("--required 'CUSTOM_A,!CUSTOM_B'", "forbidden"),
            ("--required CUSTOM_A --forbidden CUSTOM_A", "required and forbidden"),
            ("--root-required CUSTOM_A --root-forbidden CUSTOM_A", "required and forbidden"),
            ("--in-tree cn11", "Did you mean 'cn1'"),
        ):
            lines = [
                f"{q} --resource VCPU=1 {options}"
                for q in ("allocation candidate list", EXPLAIN, "fit")
            ]
            live = {self.fails(line, version="1.39") for line in lines}
            from_file = {self.fails(f"{line} {offline}") for line in lines[1:]}
            self.assertEqual((1, 1), (len(live), len(from_file)), options)
            for message in live | from_file:
                self.assertIn(cause, message)

    def test_a_tree_that_does_not_exist_matches_nothing_as_in_the_service(self):
        self.provider("cn1", VCPU=4)
        for source in ("", self.offline()):
            line = f"fit {source} --resource VCPU=1 --in-tree {uuid('none')}"
            self.assertEqual(0, self.json(line, exit=3)["fits"])


class CapacityTest(HardCase):
    def test_one_class_takes_one_read_a_node_and_a_second_only_where_it_is(self):
        self.sandbox.fill(nodes(100, lambda n: n >= 10))
        proxy = self.through_proxy()
        rows = self.json("capacity --resource-class CUSTOM_METAL3")
        self.assertEqual([(0, 1)] * 9 + [(1, 0)], sorted((r["capacity"], r["used"]) for r in rows))
        reads = [seen.path.rpartition("/")[2] for seen in proxy.seen]
        self.assertEqual((99, 9), (reads.count("inventories"), reads.count("usages")))

    def test_deployed_nodes_count_as_capacity_in_a_total(self):
        states = [state(f"node{n}", CUSTOM_METAL=DEPLOYED if n < 13 else 1) for n in range(20)]
        held_back = state("cn", VCPU=Inventory(4, reserved=4))
        used = [("cn", "VCPU", 4), *((f"node{n}", "CUSTOM_METAL", 1) for n in range(13))]
        self.sandbox.fill(
            cloud_of(*states, held_back, state("spare", CUSTOM_METAL=DEPLOYED), used=used)
        )
        for source in ("", self.offline()):
            sums = [list(row.values())[3:] for row in self.json(f"capacity --total {source}")]
            self.assertEqual([[20, 13, 7, 65.0], [0, 4, 0, None]], sums)

    @needs_one_time_use
    def test_so_does_a_one_time_use_device(self):
        cards = [
            state(n, "cn", ["HW_PCI_ONE_TIME_USE"], PGPU=it)
            for n, it in (("a", DEPLOYED), ("b", 1))
        ]
        self.sandbox.fill(cloud_of(state("cn"), *cards, used=[("a", "PGPU", 1)]))
        self.assertEqual(50.0, self.json("capacity --total")[0]["percent"])


class CostTest(HardCase):
    def test_where_hosts_match_the_questions_read_no_host_by_itself(self):
        self.sandbox.fill(cloud := fleet.build(200))
        proxy = self.through_proxy()
        for question in (EXPLAIN, "fit"):
            self.ok(
                f"{question} --resource VCPU=4 --resource MEMORY_MB=16384 --resource DISK_GB=80"
            )
        read = {seen.path.split("/")[2] for seen in proxy.seen if seen.path.count("/") > 2}
        self.assertEqual(cloud.topology.pools, read)

    def test_an_audit_reads_each_provider_twice(self):
        self.sandbox.fill(cloud := fleet.build(12))
        proxy = self.through_proxy()
        findings = self.json("audit")
        self.assertEqual([], [row for row in findings if row["severity"] != "info"])
        self.assertLessEqual(len(proxy.seen), 2 * len(cloud.states) + 12)
