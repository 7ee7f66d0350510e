"""The filters that count: their verdicts, and what they make of counts and plans."""

import itertools
import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

from osc_placement.api import Inventory, Provider
from osc_placement.execution.lagging import why_lagging
from osc_placement.execution.transfers import MoveResult
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Move, Way
from osc_placement.model.records import Flavor, Migration, Server
from osc_placement.model.settings import DEFAULT_FILTERS
from osc_placement.planning.aims import Below
from osc_placement.planning.drain import Planner
from osc_placement.planning.making_room import may_help, plan_with_room
from osc_placement.planning.plans import MoveRules, Purpose
from osc_placement.planning.rebalance import Rebalancer
from osc_placement.questions.fit import fit
from osc_placement.reports.headroom import of_orders
from osc_placement.scheduler.filters.enabled import FILTERS, filters_for, server_limits
from osc_placement.scheduler.order import Caveats, Order
from osc_placement.scheduler.scheduler import Scheduler
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.parallel import Runner
from tests.support.three_hosts import ThreeHosts

SERVERS, BY_AGGREGATE = "NumInstancesFilter", "AggregateNumInstancesFilter"
IO, IO_BY_AGGREGATE = "IoOpsFilter", "AggregateIoOpsFilter"
SMALL = Order(Flavor("small", 1, 1))


class CountingCase(ThreeHosts):
    def limited(self, *names, **settings):
        return self.fleet(are_given=True, filters=(*DEFAULT_FILTERS, *names), **settings)

    def boot_on(self, **counts):
        for host, count in counts.items():
            for number in range(count):
                self.boot(f"{host}{number}", host, image="i")

    def more(self, name, fleet, order=SMALL):
        """How many more each host takes. A host passes just if that is not 0."""
        counts = [FILTERS[name].most_more(order, host) for host in fleet.hosts]
        passes = [FILTERS[name].objection(order, host) is None for host in fleet.hosts]
        self.assertEqual([count > 0 for count in counts], passes)
        return counts

    def fit(self, fleet, order=SMALL):
        source = MemorySource.of(fleet)
        nova = Scheduler(source).schedule(order)
        return fit(source, nova.request, nova)


class VerdictsTest(CountingCase):
    def test_a_server_counts_in_every_state_but_offloaded_and_deleted(self):
        for status in ("ACTIVE", "SHUTOFF", "ERROR", "SHELVED", "SOFT_DELETED", "BUILD"):
            self.boot(status, "a", status)
        for status in ("SHELVED_OFFLOADED", "DELETED"):
            self.boot(status, "b", status)
        self.assertEqual([0, 6, 6], self.more(SERVERS, self.limited(most_servers=6)))

    def test_a_server_on_its_way_counts_on_both_hosts_but_not_against_itself(self):
        self.claim("new", "b")
        self.claim("moving", "c")
        moving = Server("moving", "MIGRATING", host="a", node="a", task="migrating")
        self.servers += [Server("new", "BUILD"), moving]
        fleet = self.limited(most_servers=1)
        self.assertEqual([0, 0, 0], self.more(SERVERS, fleet))
        self.assertEqual([0, 0, 1], self.more(SERVERS, fleet, replace(SMALL, server=moving)))

    def test_where_no_claims_were_read_the_migration_tells_where_a_server_is_going(self):
        self.servers.append(Server("moving", "MIGRATING", host="a", node="a", task="migrating"))
        self.migrations += [
            Migration("now", "moving", "running", dest_node="c"),
            Migration("old", "moving", "error", dest_node="b"),
        ]
        self.assertEqual([0, 1, 0], self.more(SERVERS, self.limited(most_servers=1)))

    def test_a_plans_moves_count(self):
        self.boot_on(a=2, b=1)
        fleet = self.limited(most_servers=2)
        self.assertEqual({"a0", "a1"}, FILTERS[SERVERS].objection(SMALL, fleet.host("a")).lifted_by)
        moved = fleet.after([Move("a0", "a", "b", {"b": {"VCPU": 1}}, Way.LIVE)])
        self.assertEqual([1, 0, 2], self.more(SERVERS, moved))
        self.assertEqual([0, 1, 2], self.more(SERVERS, fleet))

    def test_an_aggregates_limit_is_read_as_nova_reads_it(self):
        for values, limit in (
            ([], 5),
            (["9"], 9),
            (["9", " 3 "], 3),
            (["0"], 0),
            (["-1"], 0),
            (["2", "many"], 5),
            (["2,3"], 5),
            (["2.0"], 5),
            ([""], 5),
        ):
            with self.subTest(values):
                self.aggregates = []
                for value in values:
                    self.aggregate("a", max_instances_per_host=value, max_io_ops_per_host=value)
                fleet = self.limited(most_servers=5, most_io_operations=5)
                for name in (BY_AGGREGATE, IO_BY_AGGREGATE):
                    self.assertEqual([limit, 5, 5], self.more(name, fleet))
                for name in (SERVERS, IO):
                    self.assertEqual([5, 5, 5], self.more(name, fleet))

    def test_only_some_tasks_are_io_and_a_moves_task_counts_on_its_source(self):
        self.boot("building", "a", "BUILD", task="spawning")
        self.boot("saving", "a", task="image_snapshot")
        self.boot("uploading", "b", task="image_uploading")
        self.boot("live", "b", "MIGRATING", task="migrating")
        self.claim("cold", "c")
        self.servers.append(Server("cold", "RESIZE", host="b", node="b", task="resize_prep"))
        self.assertEqual([0, 1, 2], self.more(IO, self.limited(most_io_operations=2)))

    def test_without_the_servers_it_is_unjudged(self):
        self.servers, caveats = None, Caveats()
        fleet = self.limited(SERVERS, IO)
        names = {one.name for one in filters_for(SMALL, fleet, caveats)}
        self.assertEqual((set(DEFAULT_FILTERS), []), (names, server_limits(fleet)))
        self.assertIn("NumInstancesFilter was not judged", str(caveats.unjudged))

    def test_without_nova_conf_only_an_aggregates_limit_turns_one_on(self):
        self.assertEqual(24, self.fit(self.fleet()).fits)
        self.aggregate("ab", max_instances_per_host="2")
        found = self.fit(self.fleet())
        self.assertEqual(12, found.fits)
        self.assertIn("AggregateNumInstancesFilter counts as on", str(found.assumed))
        self.assertEqual([BY_AGGREGATE], [one.name for one in server_limits(self.fleet())])
        self.assertEqual([], server_limits(self.fleet(are_given=True)))
        ignored = self.fit(self.fleet(ignored_filters=(BY_AGGREGATE,)))
        self.assertEqual((24, True), (ignored.fits, ignored.exact))


class FitTest(CountingCase):
    def test_the_filter_is_named_only_where_it_is_a_limit(self):
        self.boot_on(a=3, b=1)
        found = self.fit(self.limited(SERVERS, most_servers=3))
        self.assertEqual((5, True, (SERVERS,)), (found.fits, found.exact, found.limited_by))
        self.assertIn("lets fewer servers onto some hosts", str(found.remarks))
        roomy = self.fit(self.limited(SERVERS))
        self.assertEqual((20, []), (roomy.fits, roomy.remarks))
        self.assertNotIn(SERVERS, roomy.limited_by)

    def test_the_limit_on_io_says_how_to_see_the_room_and_headroom_says_so_too(self):
        fleet = self.limited(IO, most_io_operations=2)
        (room,) = of_orders(MemorySource.of(fleet), [SMALL], None)
        self.assertEqual((6, (IO,)), (room.fits, room.limited_by))
        self.assertIn("--ignore-filter IoOpsFilter shows that room", str(room.caveats.assumed))
        ignoring = self.limited(IO, most_io_operations=2, ignored_filters=(IO,))
        self.assertEqual(24, self.fit(ignoring).fits)

    def test_a_batch_keeps_to_its_group(self):
        self.boot_on(a=1, b=2)
        self.servers += [Server("new", "BUILD"), Server("next", "BUILD")]
        for policy, members, count in (
            ("anti-affinity", ["a0", "b0", "b1"], 3),
            ("affinity", ["b0"], 6),
            ("affinity", [], 8),
        ):
            with self.subTest(policy=policy, members=members):
                self.groups = []
                self.group(policy, "new", "next", *members, most_per_host=2)
                order = replace(SMALL, server=self.servers[-1], groups=self.groups)
                self.assertEqual(count, self.fit(self.fleet(), order).fits)

    def test_each_count_equals_brute_force_where_hosts_share_pools(self):
        limits = Counter()
        for seed in range(300):
            with self.subTest(seed=seed):
                self.setUp()
                limits.update(self.check_random_cloud(random.Random(seed)))
        self.assertGreater(min(limits[BY_AGGREGATE], limits[IO], limits["DISK_GB"]), 30)

    def check_random_cloud(self, rng):
        pools = {name: rng.randint(1, 5) for name in "pq"}
        reach = {host: rng.choice(["", "p", "q", "pq"]) for host in "abc"}
        disks = {host: rng.choice([0, 0, 1, 3]) for host in "abc"}
        for number, host in enumerate("abc"):
            state = self.states[number]
            disk = {"DISK_GB": Inventory(disks[host])} if disks[host] else {}
            self.states[number] = replace(
                state, inventories={**state.inventories, **disk}, aggregates=frozenset(reach[host])
            )
        for name, size in pools.items():
            marks = frozenset(["MISC_SHARES_VIA_AGGREGATE"]), frozenset([name])
            pool = ProviderState(Provider(name, name, 0), {"DISK_GB": Inventory(size)}, *marks)
            self.states.append(pool)

        most_io, most = rng.choice([1, 2, 3, 8]), {}
        for host in "abc":
            running, building, limit = rng.randint(0, 6), rng.randint(0, 1), rng.randint(2, 9)
            self.boot_on(**{host: running})
            if building:
                self.boot(f"new-{host}", host, "BUILD")
            self.aggregate(host, max_instances_per_host=str(limit))
            most[host] = max(0, min(min(8, limit) - running - building, most_io - building))

        def have_disks(counts):
            """By Hall's theorem, each set of hosts must find its disks on the pools it reaches."""
            for size in (1, 2, 3):
                for hosts in itertools.combinations("abc", size):
                    reached = {pool for host in hosts for pool in reach[host]}
                    needed = sum(max(0, counts[host] - disks[host]) for host in hosts)
                    if needed > sum(pools[pool] for pool in reached):
                        return False
            return True

        every = itertools.product(*(range(most[host] + 1) for host in "abc"))
        best = max(sum(one) for one in every if have_disks(dict(zip("abc", one, strict=True))))
        fleet = self.limited(BY_AGGREGATE, IO, most_io_operations=most_io)
        found = self.fit(fleet, Order(Flavor("disk", 1, 1, root_gb=1)))
        self.assertEqual((best, True), (found.fits, found.exact))
        counts = Counter({host.uuid: host.fits for host in found.hosts})
        self.assertTrue(all(counts[host] <= most[host] for host in "abc"))
        return found.limited_by


class PlansTest(CountingCase):
    def planner(self, fleet, **rules):
        return Planner(fleet, Purpose.DRAIN, MoveRules(**rules))

    def test_a_stuck_server_names_the_filter(self):
        for on_b, moves in ((2, 0), (1, 1)):
            self.setUp()
            self.boot_on(a=2, b=on_b)
            plan = self.planner(self.limited(SERVERS, most_servers=2), barred={"c"}).plan({"a"})
            self.assertEqual((False, True, moves), (plan.possible, plan.exact, len(plan.moves)))
            self.assertEqual(((SERVERS,), "filter"), (plan.limited_by, plan.stuck[0].code))
            self.assertIn(SERVERS, str(plan.stuck[0].reason))

    def test_a_full_host_is_blamed_where_the_others_have_run_out_of_room(self):
        self.boot_on(a=2, b=1, c=7)
        self.aggregate("b", max_instances_per_host="1")
        plan = self.planner(self.limited(BY_AGGREGATE)).plan({"a"})
        self.assertEqual((1, (BY_AGGREGATE,)), (len(plan.moves), plan.limited_by))

    def test_a_moves_claim_has_only_placements_classes(self):
        self.boot_on(a=1)
        (move,) = self.planner(self.limited(SERVERS)).plan({"a"}).moves
        self.assertEqual({move.to: {"MEMORY_MB": 1, "VCPU": 1}}, move.claim)

    def test_one_free_io_operation_serves_every_move(self):
        self.boot_on(a=4)
        self.boot("building", "b", "BUILD")
        plan = self.planner(self.limited(IO, most_io_operations=1)).plan({"a"})
        self.assertEqual((True, ["c"] * 4), (plan.possible, [move.to for move in plan.moves]))
        stuck = self.planner(self.limited(IO, most_io_operations=1), barred={"c"}).plan({"a"})
        self.assertEqual((IO,), stuck.limited_by)

    def test_a_host_at_its_limit_takes_a_server_after_another_has_left_it(self):
        self.boot("picky", "a", specs={"capabilities:host": "<or> a <or> b"}, image="i")
        self.boot_on(b=2)
        planner = self.planner(self.limited(SERVERS, most_servers=2))
        self.assertTrue(may_help(planner.plan({"a"}), planner, {"a"}))
        plan = plan_with_room(planner, {"a"}, Runner())
        self.assertEqual((True, True), (plan.possible, plan.exact))
        self.assertEqual([("b", "c"), ("a", "b")], [(move.origin, move.to) for move in plan.moves])

    def test_a_rebalance_that_falls_short_names_the_hosts_at_their_limits(self):
        self.boot_on(a=8, b=1, c=1)
        self.aggregate("bc", max_instances_per_host="2")
        planner = Rebalancer(
            fleet=self.limited(BY_AGGREGATE), roots=set("abc"), rules=MoveRules(), runner=Runner()
        )
        self.assertTrue(planner.plan(Below(75, ["VCPU"])).possible)
        self.aggregate("b", max_instances_per_host="1")
        plan = replace(planner, fleet=self.limited(BY_AGGREGATE)).plan(Below(75, ["VCPU"]))
        self.assertIs(False, plan.possible)
        self.assertIn("lets no further server onto host-b", str(plan.caveats.assumed))

    def test_a_run_tries_again_where_nova_may_not_have_seen_a_server_leave(self):
        left = SimpleNamespace(
            server=Server("gone", "SHUTOFF"),
            origin=SimpleNamespace(service="b"),
            way=Way.COLD,
            result=MoveResult.MOVED,
        )
        refused = SimpleNamespace(server=Server("next", "ACTIVE"), asked_host="b")
        self.assertIn("still count gone on b", why_lagging(refused, [left], self.limited(SERVERS)))
        self.assertIsNone(why_lagging(refused, [left], Fleet(Cloud())))
