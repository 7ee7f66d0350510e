"""The real Nova carries out each goal of a rebalance, a drain that makes room, and some waves."""

import re
import shlex
import subprocess
import tempfile

from tests.integration.execute_case import MOVES, ExecuteCase
from tests.support.catalogue import ROOT

HOSTS = "cn1 cn2 cn3"
TELL_THE_SCHEDULER = "_sync_scheduler_instance_info"


class FullHostsCase(ExecuteCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        listed = cls.nova.placement.http("GET", "/resource_providers", name="cn1").json()
        (host,) = listed["resource_providers"]
        path = f"/resource_providers/{host['uuid']}/inventories/DISK_GB"
        disk = cls.nova.placement.http("GET", path).json()
        tenth = int((disk["total"] - disk["reserved"]) * disk["allocation_ratio"]) // 10
        #: By the tenths of a host's disk that each takes.
        cls.tenths = {
            n: cls.nova.create_flavor(f"{cls.__name__}-{n}", ram=64, disk=n * tenth)
            for n in range(1, 9)
        }

    def fill(self, **hosts):
        return [self.boot(host, self.tenths[n]) for host, sizes in hosts.items() for n in sizes]

    def hosts_of(self, servers):
        return [self.nova.host_of(server) for server in servers]


class RebalanceTest(FullHostsCase):
    verb = "rebalance"

    def rebalance(self, goal, exit=0):
        """The run makes the plan's moves, disables no host, and leaves nothing for a second."""
        plan = self.json(f"rebalance {HOSTS} {goal}")
        self.assertEqual([], self.proxy.writes)
        answer = self.execute(f"{HOSTS} {goal}", exit)
        done = [{**move, "result": "moved", "detail": ""} for move in plan["moves"]]
        self.assertEqual({**plan, "moves": done, "remaining": []}, answer)
        self.assertEqual([move["to"] for move in done], self.hosts_of(self.moves))
        self.assertEqual({}, self.disabled())
        writes = len(self.proxy.writes)
        self.assertEqual([], self.execute(f"{HOSTS} {goal}")["moves"])
        self.assertEqual(writes, len(self.proxy.writes))
        self.assert_audit_finds_only()
        return answer

    def test_a_flavor_that_had_no_host_then_boots(self):
        self.fill(cn1=[2, 3], cn2=[6], cn3=[7])
        answer = self.rebalance(f"--room-for {self.tenths[7]}")
        self.assertEqual((0, 1, 1), (answer["before"], answer["after"], len(answer["moves"])))
        self.assertEqual("ACTIVE", self.state_of(self.boot("cn1", self.tenths[7]))[1])

    def test_below_with_a_stopped_server(self):
        stopped, _ = self.fill(cn1=[3, 5])
        self.nova.stop(stopped)
        answer = self.rebalance(f"--below 60 --resource-class DISK_GB --leave {self.servers[1]}")
        self.assertEqual(["cold"], [move["way"] for move in answer["moves"]])
        self.assertEqual("SHUTOFF", self.state_of(stopped)[1])

    def test_empty_where_one_move_needs_the_room_of_another(self):
        self.fill(cn1=[5], cn2=[2, 4], cn3=[8])
        answer = self.rebalance(f"--empty 1 --leave {self.servers[2]}")
        self.assertEqual((["cn1"], 2), (answer["empty_hosts"], len(answer["moves"])))

    def check_mending(self, hints, homes, forced_to):
        """Returns the hosts of the two members afterwards."""
        members = [self.boot(host, hints=hints) for host in homes]
        with self.nova.config("disable_group_policy_check_upcall", True, "workarounds"):
            self.nova.force_move(members[1], forced_to)
        self.nova.run_periodic(TELL_THE_SCHEDULER)
        (found,) = (row for row in self.json("audit", exit=3) if row["kind"] == "broken_group")
        self.assertEqual(("cn1", "placement rebalance --groups"), (found["name"], found["remedy"]))
        self.rebalance("--groups")
        return set(self.hosts_of(members))

    def test_anti_affinity_that_a_forced_move_broke_is_found_and_mended(self):
        self.assertEqual(2, len(self.check_mending(self.apart(), ["cn1", "cn2"], "cn1")))

    def test_affinity_that_a_forced_move_broke_is_found_and_mended(self):
        self.assertEqual(1, len(self.check_mending(self.group("affinity"), ["cn1", "cn1"], "cn2")))

    def test_a_member_follows_another_once_the_scheduler_knows_that_it_has_left(self):
        hints = self.apart()
        follower = self.boot("cn1", self.tenths[5], hints=hints)
        self.boot("cn2", self.tenths[2], hints=hints)
        leave = " ".join(f"--leave {server}" for server in self.fill(cn2=[1], cn3=[7]))
        result = self.start(f"{HOSTS} --empty 1 {leave}")
        self.nova.wait_for("the refusal", lambda: self.moves_of(follower) == ["error"])
        self.nova.run_periodic(TELL_THE_SCHEDULER)
        answer = self.ended(result())
        self.assertIn("For two minutes after a live migration", answer["assumed"][0])
        self.assertIn("may still count vm on cn2", self.said)
        self.assertEqual("cn2", self.nova.host_of(follower))

    def test_a_second_run_confirms_the_first_ones_cold_move_and_makes_no_other(self):
        servers = self.fill(cn1=[1], cn2=[2], cn3=[3])
        for server in servers:
            self.nova.stop(server)
        self.once(lambda _: self.kill())
        self.start(f"{HOSTS} --empty 1")()
        self.assertEqual(["cn1"], self.execute(f"{HOSTS} --empty 1")["empty_hosts"])
        self.assertEqual([("migrate", servers[0]), ("confirmResize", servers[0])], self.taken)

    def test_a_plan_that_falls_short_needs_partial_and_keeps_to_max_moves(self):
        self.fill(cn1=[1], cn2=[2], cn3=[3])
        self.execute(f"{HOSTS} --empty 2 --max-moves 1", exit=3)
        self.assertIn("Nothing was changed", self.said)
        self.assertEqual([], self.proxy.writes)
        answer = self.execute(f"{HOSTS} --empty 2 --max-moves 1 --partial", exit=3)
        self.assertEqual((False, 1), (answer["possible"], answer["after"]))
        self.assertEqual(1, sum(name in MOVES for name, _ in self.taken))


class MakeRoomTest(FullHostsCase):
    def test_a_drain_that_was_stuck_succeeds(self):
        servers = self.fill(cn1=[5], cn2=[2, 4], cn3=[8])
        self.execute("cn1 --to cn2 --to cn3", exit=3)
        self.execute("cn1 --to cn2 --to cn3 --make-room")
        self.assertEqual(["cn2", "cn3", "cn2", "cn3"], self.hosts_of(servers))
        self.assertEqual(["cn1"], list(self.disabled()))
        self.assert_audit_finds_only()


class WavesTest(FullHostsCase):
    def test_each_waves_command_works_when_pasted(self):
        servers = self.fill(cn1=[4, 2], cn2=[3, 3], cn3=[4], cn4=[5], cn5=[2])
        servers += [self.boot_on_pool("thin1")]
        plan = self.json("waves")
        self.assertEqual(8, sum(len(wave["hosts"]) for wave in plan["waves"]))
        for wave in plan["waves"]:
            self.ok("", *shlex.split(wave["command"])[1:], "--yes")
            self.assertEqual(set(wave["hosts"]), self.disabled().keys())
            self.assertFalse(set(wave["hosts"]) & set(self.hosts_of(servers)))
            for host in wave["hosts"]:
                self.nova.update_service(host, status="enabled")
        self.assert_audit_finds_only()

    def test_the_manuals_patch_week(self):
        self.fill(cn1=[6], cn2=[6], cn3=[6], cn4=[6])
        self.nova.update_service("thin3", status="disabled", disabled_reason="bad DIMM")
        page = (ROOT / "docs" / "waves.md").read_text()
        (script,) = re.findall(r"^```bash\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        # The operator's own step. It fails if a server is still on one of its hosts.
        reboot = """
            patch_and_reboot() {
                test "$(placement resource provider allocation list "$@" -f json)" = "[]"
                printf 'rebooted %s\\n' "$@"
            }
        """
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                ["bash", "-c", reboot + script],
                cwd=folder,
                env=self.nova.env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=600,
            )
        self.assertEqual(0, done.returncode, done.stderr)
        rebooted = re.findall(r"^rebooted (.*)", done.stdout, re.MULTILINE)
        self.assertEqual((8, 8), (len(rebooted), len(set(rebooted))))
        self.assertEqual({"thin3": "bad DIMM"}, self.disabled())
