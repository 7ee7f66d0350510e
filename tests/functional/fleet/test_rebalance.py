"""rebalance, drain --make-room and waves, against the real service."""

import itertools
import random
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from osc_placement.snapshots.writing import dump, save
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support import plain_clouds
from tests.support.case import ServiceCase, on_the_default_service_only, seeds
from tests.support.rebalancing import TangledCloud


class PlanCase(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def load(self, cloud, records):
        """The service gets the cloud, and a file stands in for Nova."""
        self.sandbox.reset()
        self.sandbox.fill(cloud)
        self.cloud, self.records = cloud, records
        self.env = {**self.env, "PLACEMENT_CONTEXT": str(self.folder / "cloud.json")}
        self.save_context()

    def save_context(self):
        document = dump(self.cloud, with_types=True, context=self.records)
        save(self.folder / "cloud.json", document, overwrite=True)

    def carry_out(self, moves):
        for move in moves:
            self.move_as_nova_does(move)
        hosts = {move["consumer"]: move["to"] for move in moves}
        servers = [
            replace(one, host=hosts[one.uuid], node=hosts[one.uuid]) if one.uuid in hosts else one
            for one in self.records.servers
        ]
        self.records = replace(self.records, servers=servers)
        self.save_context()

    def load_hosts(self, **hosts):
        """Each has 8 CPUs, and servers with these numbers of CPUs."""
        sizes = {name: ((8, 99), [(n, n) for n in some]) for name, some in hosts.items()}
        self.load(*plain_clouds.build(sizes))


class OracleTest(PlanCase):
    """The service takes each move, and another command then counts what ``after`` says."""

    def check(self, make_goal, count_now):
        problems = ((TangledCloud(seed), make_goal(random.Random(seed))) for seed in seeds(400))
        with_moves = list(itertools.islice(filter(self.has_moves, problems), 3))
        self.assertEqual(3, len(with_moves))
        for small, goal in with_moves:
            self.load(*small.build())
            plan = self.plan(goal)
            self.assertEqual(count_now(goal), plan["before"])
            self.carry_out(plan["moves"])
            self.assertEqual(count_now(goal), plan["after"])
            self.assertNotEqual(plan["before"], plan["after"])
            self.assertEqual([], self.plan(goal)["moves"])

    def has_moves(self, problem):
        """It is asked of a file, which is quicker than filling the service."""
        small, goal = problem
        # The service takes no claim that overfills a host.
        if small.fuller_than(small.start, 100) or small.overfills_a_gpu():
            return False
        self.cloud, self.records = small.build()
        self.save_context()
        return self.plan(f"{goal} --snapshot {self.folder / 'cloud.json'}")["moves"]

    def plan(self, goal):
        result = self.cli(f"rebalance {goal} -f json")
        self.assertEqual(3 * (not result.json()["possible"]), result.exit, result.stderr)
        return result.json()

    def test_room_for_is_what_fit_gives(self):
        def fits(goal):
            amounts = [f"--resource={amount}" for amount in goal.split()[1].split(",")]
            line = "fit --root-forbidden COMPUTE_STATUS_DISABLED -f json"
            return self.cli(line, *amounts).json()["fits"]

        self.check(lambda rng: f"--room-for VCPU={rng.randint(2, 4)},MEMORY_MB=4 --count max", fits)

    def test_below_is_what_capacity_gives(self):
        def fuller(goal):
            rows = (row for row in self.json("capacity") if row["resource_class"] != "VGPU")
            percent = int(goal.split()[1])
            return len({r["name"] for r in rows if 100 * r["used"] > percent * r["capacity"]})

        self.check(lambda rng: f"--below {rng.choice([50, 75])}", fuller)

    def test_empty_is_what_capacity_gives(self):
        def empty(_goal):
            rows = self.json("capacity --forbidden COMPUTE_STATUS_DISABLED")
            return sum(row["resource_class"] == "VCPU" and not row["used"] for row in rows)

        self.check(lambda _: "--empty max", empty)

    def test_groups_is_what_the_audit_gives(self):
        def broken(_goal):
            self.ok("snapshot --context", path := self.folder / "now.json")
            rows = self.cli("audit -f json --snapshot", path).json()
            path.unlink()
            return sum(row["kind"] == "broken_group" for row in rows)

        self.check(lambda _: "--groups", broken)


class RemedyTest(PlanCase):
    def line_in(self, text):
        return text.rpartition(": placement ")[2]

    def test_a_stuck_drain_gives_the_line_that_makes_room(self):
        self.load_hosts(a=[5], b=[3, 1], c=[6])
        (stuck,) = self.json("drain a --to b --to c", exit=3)["stuck"]
        self.assertEqual("drain a --to b --to c --make-room", self.line_in(stuck["reason"]))
        plan = self.json(self.line_in(stuck["reason"]))
        self.assertEqual([("b", "c"), ("a", "b")], [(m["from"], m["to"]) for m in plan["moves"]])
        self.carry_out(plan["moves"])
        self.assertEqual([], self.json("resource provider allocation list a"))

    def test_explain_gives_the_line_with_the_same_what_ifs(self):
        self.load_hosts(a=[2, 2], b=[3, 1])
        for words in ([], ["--suppose", "VCPU:max_unit=5"]):
            answer = self.json("explain --resource VCPU=5", *words, exit=3)
            line = self.line_in(answer["nearest"][0]["reasons"][0]["remedy"])
            self.assertEqual(shlex.join(["rebalance", "--room-for", "VCPU=5", *words]), line)
            self.assertEqual(1, len(self.json(line)["moves"]))

    def test_no_line_is_given_where_no_room_is_left(self):
        self.load_hosts(a=[5], b=[4, 2], c=[7])
        for line in ("drain a", "explain --resource VCPU=7"):
            self.assertNotRegex(self.cli(f"{line} -f json").stdout, "make-room|rebalance")


class WithoutNovaTest(ServiceCase):
    program = "placement"

    def test_types_and_projects_are_read_where_they_matter(self):
        hosts = [self.provider(f"cn{n}", VCPU=8) for n in (1, 2)]
        self.claim({hosts[0]: {"VCPU": 1}}, consumer_type="RESERVATION")
        small = self.claim({hosts[0]: {"VCPU": 2}}, project="finance")
        large = self.claim({hosts[1]: {"VCPU": 3}})
        proxy = self.through_proxy()
        for leave, moved in (([], small), (["--leave", "fin*"], large)):
            plan = self.json("rebalance --room-for VCPU=6", *leave)
            self.assertEqual([moved], [move["consumer"] for move in plan["moves"]])
        self.assertEqual([], proxy.writes)
        self.assertIn("--groups needs Nova", self.fails("rebalance --groups"))


class WavesTest(PlanCase):
    def test_each_command_plans_its_wave_and_the_service_takes_the_moves(self):
        hosts = plain_clouds.like_hosts(8, 60, 80, seeds(1)[0])
        hosts["[odd] one*"] = hosts.pop("cn000")
        self.load(*plain_clouds.build(hosts))
        plan, done = self.json("waves"), []
        self.assertEqual(sorted(hosts), sorted(h for wave in plan["waves"] for h in wave["hosts"]))
        for wave in plan["waves"]:
            program, *words, last = shlex.split(wave["command"])
            self.assertEqual(("placement", "--execute"), (program, last))
            self.assertEqual(wave["moves"], self.json("", *words)["moves"])
            self.carry_out(wave["moves"])
            self.assertEqual([], self.json("resource provider allocation list", *wave["hosts"]))
            done += [f"--done={name}" for name in wave["hosts"]]
        self.assertEqual([], self.json("waves", *done)["waves"])


@on_the_default_service_only
class DemoTest(DemoCase):
    def test_the_keys_are_drains_and_then_the_counts(self):
        plan = self.json("rebalance --empty max")
        keys = [*self.json("drain cn3"), "before", "after", "bound", "empty_hosts"]
        self.assertEqual((keys, ["cn3", "nfv1"]), (list(plan), plan["empty_hosts"]))

    def test_room_for_a_flavor_is_there_after_the_plan(self):
        self.json("fit --flavor r1.xlarge", exit=3)
        saved = self.folder / "after.json"
        plan = self.json("rebalance --room-for r1.xlarge --save-snapshot", saved)
        self.assertEqual(
            plan["after"], self.json("fit --flavor r1.xlarge --snapshot", saved)["fits"]
        )
        self.assertEqual([], self.json("rebalance --room-for r1.xlarge --snapshot", saved)["moves"])

    def test_explain_gives_the_line_though_the_host_is_not_among_the_nearest(self):
        line = "placement rebalance --room-for r1.xlarge"
        self.assertIn(line, self.json("explain --flavor r1.xlarge --nearest 1", exit=3)["summary"])

    def test_a_broken_group_is_found_in_a_snapshot_and_its_remedy_mends_it(self):
        before, after = self.folder / "before.json", self.folder / "after.json"
        self.ok("snapshot --context", before)
        (found,) = self.json("audit cn4 --snapshot", before, exit=3)
        shown = [found[key] for key in ("kind", "severity", "name", "remedy")]
        self.assertEqual(["broken_group", "error", "cn4", "placement rebalance --groups"], shown)
        self.assertIn("spark-1, spark-2 on cn4", found["detail"])
        self.ok("rebalance --groups --snapshot", before, "--save-snapshot", after)
        self.assertEqual([], self.json("audit cn4 --snapshot", after))

    def test_hosts_that_cannot_be_emptied_are_in_no_wave(self):
        result = self.cli("waves -f json")
        plan = result.json()
        self.assertEqual((3, False), (result.exit, plan["possible"]))
        self.assertIn("Left out 2 bare-metal nodes", result.stderr)
        waves = [wave["hosts"] for wave in plan["waves"]]
        self.assertEqual([["cn-new", "cn3", "cn5", "nfv1"], ["nfv2"]], waves)
        self.assertEqual({"cn1", "cn2", "cn4", "gpu1"}, {one["from"] for one in plan["stuck"]})

    def test_a_waves_command_has_the_options_that_its_plan_needs(self):
        def command(options):
            return self.json(f"waves cn3 {options}")["waves"][0]["command"]

        drain = "placement drain cn3 --to gpu1"
        self.assertEqual(f"{drain} --same-zone --execute", command("--same-zone"))
        self.assertTrue(command("--placement-only").endswith(" --placement-only"))
        self.assertIsNone(command("--add-like cn3=1"))

    def test_a_pattern_that_leaves_nobody_is_a_warning(self):
        self.assertIn(
            "'sprak*' matches no server", self.ok("rebalance --groups --leave sprak*").stderr
        )

    def test_options_that_do_not_go_together(self):
        for line, words in {
            "rebalance": "give one goal",
            "rebalance --groups --below 50": "give one goal",
            "rebalance --empty 1 --count 2": "--count needs --room-for",
            "rebalance --empty 0": "1 or more, or 'max'",
            "rebalance --groups --resource-class VCPU": "--resource-class needs --below",
            "rebalance --room-for VCPU=1 --image x": "need --room-for with a flavor",
            "rebalance --groups --placement-only": "--groups needs Nova",
            "rebalance --groups --partial": "--partial needs --execute",
            "rebalance --groups --yes": "--yes needs --execute",
            "rebalance --groups --execute --add-like cn1=1": "excludes --add-like",
            "waves --max-hosts 0": "1 or more",
            "waves --allow-cold --placement-only": "--allow-cold needs Nova",
        }.items():
            with self.subTest(line):
                result = self.cli(line)
                self.assertEqual((2, ""), result[:2])
                self.assertIn(words, result.stderr.splitlines()[-1])

    def test_bad_values_get_one_line(self):
        for line, words in {
            "rebalance --room-for r1.xlarg": "Did you mean",
            "rebalance --room-for ''": "it is empty",
            "rebalance --room-for VCPU=0": "at least 1",
            "rebalance --room-for VCPU=1,": "write the amounts like",
            "rebalance --room-for VCPUS=1": "VCPUS",
            "rebalance --below 101": "from 0 to 100",
            "rebalance --below 50 --resource-class VCPUS": "VCPUS",
            "rebalance --groups --leave ''": "it is empty",
            "rebalance --groups ceph-pool": "No host matches",
            "waves --done 'cn9*'": "no host's name matches",
        }.items():
            with self.subTest(line):
                self.assertIn(words, self.fails(line))
