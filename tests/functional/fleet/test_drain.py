"""drain, failover and the what-ifs, against the real service."""

import csv
import io

from osc_placement.sandbox import fleet
from osc_placement.sandbox.demo import fixed_uuid
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support import drains
from tests.support.case import ServiceCase, new_uuid, on_the_default_service_only, seeds


class PlanTest(ServiceCase):
    program = "placement"

    def carry_out(self, plan):
        for move in plan["moves"]:
            self.move_as_nova_does(move)

    def test_the_service_accepts_each_move_with_the_source_still_held(self):
        moved = 0
        for seed in seeds(14):
            with self.subTest(seed=seed):
                small = drains.SmallCloud(seed)
                small.down, small.apart, small.zones = set(), set(), {}
                self.sandbox.reset()
                self.sandbox.fill(small.cloud)
                result = self.cli("drain cn0 -f json")
                plan = result.json()
                self.assertEqual(3 * (not plan["possible"]), result.exit)
                self.assertEqual(small.most_moves(), len(plan["moves"]))
                self.carry_out(plan)
                left = self.part(small.hosts[0], "allocations")
                self.assertEqual(sorted(left), [one["consumer"] for one in plan["stuck"]])
                moved += len(plan["moves"])
        self.assertGreater(moved, 10)

    def test_a_realistic_fleet_with_gpus_functions_and_bandwidth(self):
        kinds = [fleet.FUNCTIONS, fleet.GPUS, fleet.NETWORK, fleet.PINNED]
        cloud = fleet.build(4, kinds, fullness=0.3)
        hosts = list(cloud.topology.hosts)
        for host in hosts:
            cloud = cloud.with_copies(host, 1)
        self.sandbox.fill(cloud)
        proxy = self.through_proxy()
        plan = self.json("drain", *hosts)
        self.assertEqual([], proxy.writes)
        self.assertEqual(
            {None}, {move[key] for move in plan["moves"] for key in ("server", "command")}
        )
        self.assertIn("traits, zones and groups are unknown", plan["assumed"][0])
        self.carry_out(plan)
        self.assertEqual([], self.json("resource provider allocation list", *hosts))

    def test_sums_mislead(self):
        sizes = (16384, 8192, 4096, 4096)
        hosts = [self.provider(f"cn{n}", VCPU=16, MEMORY_MB=mb) for n, mb in enumerate(sizes, 1)]
        for _ in range(2):
            self.claim({hosts[0]: {"VCPU": 2, "MEMORY_MB": 6144}})
        plan = self.json("drain cn1", exit=3)
        self.assertEqual(
            (False, True, ["MEMORY_MB"]), (plan["possible"], plan["exact"], plan["limited_by"])
        )
        self.assertEqual((["cn2"], 1), ([move["to"] for move in plan["moves"]], len(plan["stuck"])))
        self.assertTrue(self.json("drain cn1 --add-like cn2=1")["possible"])
        self.assertIn("--script needs Nova", self.fails("drain cn1 --script"))

    def test_another_services_consumer_is_told_by_its_type(self):
        hosts = [self.provider(f"cn{n}", VCPU=4) for n in (1, 2)]
        self.claim({hosts[0]: {"VCPU": 1}}, consumer_type="CONTAINER")
        self.assertIn("not Nova's", self.json("drain cn1", exit=3)["stuck"][0]["reason"])

    def test_a_host_is_replaced_by_one_like_it(self):
        old, full = (self.provider(f"cn{n}.example.org", VCPU=4) for n in (1, 2))
        self.claim({full: {"VCPU": 4}})
        for pattern in ("cn1", "cn1*", "cn1.example.org"):
            (move,) = self.json("drain cn2 --add-like cn1=1 --exclude", pattern)["moves"]
            self.assertEqual("cn1.example.org+new1", move["to"])
            self.assertNotIn(old, move["allocations"])

    def test_a_local_disk_is_not_moved_onto_a_pool(self):
        shared = [new_uuid()]
        self.provider("pool", traits=["MISC_SHARES_VIA_AGGREGATE"], aggregates=shared, DISK_GB=99)
        self.provider("cn2", aggregates=shared, VCPU=4)
        self.claim({self.provider("cn1", VCPU=4, DISK_GB=10): {"VCPU": 1, "DISK_GB": 10}})
        self.assertIn("A pool has room, but", self.json("drain cn1", exit=3)["stuck"][0]["reason"])

    def test_a_shared_disk_counts_once(self):
        zone = new_uuid()
        hosts = [
            self.provider(f"cn{n}", aggregates=[zone], VCPU=99, DISK_GB=100 + n) for n in range(3)
        ]
        for host in hosts[:2]:
            self.claim({host: {"VCPU": 1, "DISK_GB": 30}})
        line = f"fit --resource VCPU=1 --resource DISK_GB=10 --member-of {zone}"
        self.assertEqual(24, self.json(line)["fits"])
        for which in ("all", zone):
            self.assertEqual(4, self.json(line, "--shared-disk", which)["fits"])
        (move,) = self.json("drain cn0 --shared-disk all --to cn2")["moves"]
        self.assertEqual({hosts[2]: {"DISK_GB": 30, "VCPU": 1}}, move["allocations"])
        self.claim({hosts[2]: {"DISK_GB": 20}})
        self.assertEqual(
            ["DISK_GB"], self.json("drain cn0 --shared-disk all", exit=3)["limited_by"]
        )


class DemoTest(DemoCase):
    def test_a_plan_has_novas_names_and_commands(self):
        (move,) = self.json("drain cn3")["moves"]
        self.assertEqual(("cache-1", "cn3", "gpu1"), (move["server"], move["from"], move["to"]))
        self.assertRegex(
            move["command"], f"^openstack server migrate .*--host=gpu1 {move['consumer']}$"
        )
        self.assertIn("server evacuate", self.json("drain cn3 --evacuate")["moves"][0]["command"])

    def test_a_snapshot_gives_the_same(self):
        self.ok("snapshot --context", path := self.folder / "cloud.json")
        for line in ("drain cn1", "drain --zone az2", "failover", "failover --by aggregate"):
            self.assertEqual(self.json(line, exit=3), self.json(line, "--snapshot", path, exit=3))

    def test_there_is_no_script_without_a_whole_plan_or_from_the_variable(self):
        result = self.cli("drain cn1 --script --context", self.env["PLACEMENT_CONTEXT"])
        self.assertEqual((3, ""), result[:2])
        self.assertIn("--script needs Nova", self.fails("drain cn3 --script"))

    def test_failover_lists_the_worst_first_and_leaves_bare_metal_out(self):
        result = self.cli("failover -f csv")
        rows = list(csv.DictReader(io.StringIO(result.stdout)))
        self.assertEqual((3, 9), (result.exit, len(rows)))
        self.assertEqual(sorted(row["survives"] for row in rows), [row["survives"] for row in rows])
        self.assertIn("VGPU", [row["limited_by"] for row in rows])
        self.assertIn("Left out 2 bare-metal nodes", result.stderr)
        self.assertEqual(["az1", "az2"], self.names("failover --by zone", exit=3))
        self.assertTrue(self.json("failover gpu1 --add-like gpu1=1")[0]["survives"])

    def test_fit_with_what_ifs(self):
        def fits(*words):
            answer = self.json("fit --flavor g1.large --zone az2", *words)
            return answer["fits"], len(answer["hosts"])

        self.assertEqual((2, 1), fits())
        self.assertEqual((8, 3), fits("--add-like", "gpu1=2"))
        self.assertEqual((3, 1), fits("--add-like", "gpu1=1", "--exclude", "gpu1"))

    def test_bad_input_gets_one_line(self):
        for words, told in (
            ("cn3 --to 'nowhere*'", "no host's name matches"),
            ("cn3 --exclude x", "no host's name matches"),
            ("cn3 --add-like cn3", "<host>=<count>"),
            ("cn3 --add-like cn3=0", "from 1 to"),
            ("cn3 --add-like gpu1_gpu0=1", "not a host"),
            ("cn3 --shared-disk rack1", "reports a disk"),
            ("cn3 --shared-disk all --shared-disk rack2", "already shares"),
            ("ceph-pool", "No host matches"),
        ):
            with self.subTest(words):
                self.assertIn(told, self.fails(f"drain {words}"))
        self.assertEqual(2, self.cli("drain").exit)
        self.assertIn(
            "bare metal", self.json("drain", fixed_uuid("b3", 1), exit=3)["stuck"][0]["reason"]
        )


@on_the_default_service_only
class CauseTest(DemoCase):
    def test_a_pool_outside_its_servers_zone_is_named(self):
        def make_rack1_the_zone(context):
            for found in context["aggregates"]:
                if found["name"] in ("rack1", "ceph"):
                    found["zone"] = "az1" if found["name"] == "rack1" else None
            next(found for found in context["servers"] if found["name"] == "web-2")["zone"] = "az1"

        self.edit_context(make_rack1_the_zone)
        plan = self.json("drain cn2", exit=3)
        self.assertEqual(["ceph-pool"], plan["limited_by"])
        self.assertIn("member_of=rack1, and its pool ceph-pool is not", plan["stuck"][0]["reason"])

    def test_an_evacuation_says_that_the_host_is_still_up(self):
        self.assertIn("Still up: cn3", self.ok("drain cn3 --evacuate").stderr)
