"""The real Nova accepts each move that drain plans, and refuses each that it calls impossible."""

import os
import random
from collections import Counter

from tests.integration.scheduler_case import SchedulerCase

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", 3))
MODES = ("", "--allow-cold", "--evacuate")
TPM = {"hw:tpm_version": "2.0"}
UEFI = {"hw_firmware_type": "uefi", "hw_machine_type": "q35"}
ACTIONS = {
    "live": lambda host: {"os-migrateLive": {"host": host, "block_migration": "auto"}},
    "cold": lambda host: {"migrate": {"host": host}},
    "evacuate": lambda host: {"evacuate": {"host": host} if host else {}},
}
ENDED = ("completed", "finished", "done", "error", "failed")


class OracleTest(SchedulerCase):
    """cn1 and cn2 have none of what rich1 and rich2 have. thin1 to thin3 share a pool."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        nova = cls.nova
        for host in ("rich1", "rich2"):
            nova.start_host(host, pins=True, equipped=True)
        for host in ("thin1", "thin2", "thin3"):
            nova.start_host(host, local_disk=False)

        def flavor(name, **options):
            return {"flavor": nova.create_flavor(name, ram=64, **options)}

        cls.vast = nova.create_flavor("vast", ram=64, disk=2000)
        uefi, pinning = cls.image("uefi", properties=UEFI), {"hw_cpu_policy": "dedicated"}
        cls.kinds = {
            "plain": {},
            "vTPM": flavor("tpm", extra_specs=TPM),
            "vTPM of the host": flavor("h", extra_specs={**TPM, "hw:tpm_secret_security": "host"}),
            "vTPM by image": {"image": cls.image("t", properties={"hw_tpm_version": "2.0"})},
            "SEV": {**flavor("sev", extra_specs={"hw:mem_encryption": "true"}), "image": uefi},
            "SEV by image": {"image": cls.image("s", "raw", {**UEFI, "hw_mem_encryption": "yes"})},
            "pinned by image": {"image": cls.image("p", properties=pinning)},
            "pinned by volume": {"from_volume": True, "volume_image": pinning},
            "root volume": {"flavor": cls.vast, "from_volume": "naming the image"},
            "share": {"has_share": True},
        }

    def setUp(self):
        super().setUp()
        thin = self.aggregate("thin", ["thin1", "thin2", "thin3"])
        self.provider("pool", None, ["MISC_SHARES_VIA_AGGREGATE"], [thin], DISK_GB=99_999)

    def boot_kind(self, name, state="running"):
        options = dict(self.kinds[name])
        has_share = options.pop("has_share", False)
        with self.nova.volume_image(options.pop("volume_image", {})):
            server = self.boot("rich1", name=name, **options)
        if has_share:
            self.nova.stop(server)
            self.nova.attach_share(server)
            self.nova.start(server)
        self.put_in_state(server, state)
        return server

    def put_in_state(self, server, state):
        if state == "busy":
            self.nova.set_server_fields(server, task_state="image_uploading")
        elif state != "running":
            {"stopped": self.nova.stop, "paused": self.nova.pause}[state](server)

    def nova_moves(self, server, way, host):
        """Whether Nova makes the move. It refuses some at once, and others only later."""
        nova = self.nova
        source, earlier = nova.host_of(server), len(nova.migrations(server))
        if not nova.http("POST", f"/servers/{server}/action", ACTIONS[way](host)).ok:
            return False

        def ended():
            moves = nova.migrations(server)
            return len(moves) > earlier and moves[0]["status"] in ENDED

        nova.wait_for(f"the move of {server} to end", ended)
        nova.wait_for_status(server, "ACTIVE", "PAUSED", "SHUTOFF", "VERIFY_RESIZE", "ERROR")
        if nova.server(server)["status"] == "VERIFY_RESIZE":
            nova.confirm(server)
        return nova.host_of(server) != source

    def check_drain(self, hosts, mode):
        """Returns how many servers moved in each way, and were stuck with each code."""
        for host in hosts:
            self.set_state(host, disabled=True)
            if mode == "--evacuate":
                self.nova.stop_host(host)
                kind = {"pins": True, "equipped": True} if "rich" in host else {"local_disk": False}
                self.addCleanup(self.nova.start_host, host, **kind)
        result = self.cli(f"drain -f json {mode}", *hosts)
        plan = result.json()
        self.assertEqual(not plan["stuck"], plan["possible"], plan)
        for move in plan["moves"]:
            server, is_named = move["consumer"], "--host=" in move["command"]
            self.assertEqual(not move["from"].startswith("thin"), is_named, move)
            self.assertTrue(
                self.nova_moves(server, move["way"], (is_named and move["to"]) or None), move
            )
            if is_named:
                held = self.placement.held_by(server)[move["to"]]
                self.assertEqual([held], list(move["allocations"].values()), move)
        ways = {"": ["live"], "--allow-cold": ["live", "cold"], "--evacuate": ["evacuate"]}[mode]
        for stuck in plan["stuck"]:
            is_stopped = self.nova.server(stuck["consumer"])["status"] == "SHUTOFF"
            for way in ["cold"] if is_stopped and not mode else ways:
                self.assertFalse(self.nova_moves(stuck["consumer"], way, None), stuck)
        return Counter([*(m["way"] for m in plan["moves"]), *(s["code"] for s in plan["stuck"])])

    def check_every_kind(self, mode):
        for name in self.kinds:
            self.boot_kind(name)
        for state in ("stopped", "paused", "busy"):
            self.boot_kind("plain", state)
        return self.check_drain(["rich1"], mode)

    def test_every_kind_live(self):
        expected = {"live": 6, "cold": 1, "needs_cold": 5, "busy": 1}
        self.assertEqual(expected, self.check_every_kind(""))

    def test_every_kind_with_cold_allowed(self):
        self.assertEqual({"live": 6, "cold": 6, "busy": 1}, self.check_every_kind("--allow-cold"))

    def test_every_kind_evacuated(self):
        expected = {"evacuate": 8, "vtpm": 3, "share": 1, "state": 1}
        self.assertEqual(expected, self.check_every_kind("--evacuate"))

    def test_random_clouds(self):
        for seed in range(CLOUDS):
            with self.subTest(seed=seed):
                rng, states = random.Random(seed), ["running"] * 2 + ["stopped", "paused", "busy"]
                for name in rng.sample(sorted(self.kinds), 6):
                    self.boot_kind(name, rng.choice(states))
                pooled = [self.boot(None, self.vast) for _ in range(4)]
                for server in pooled:
                    self.put_in_state(server, rng.choice(states))
                hosts = ["rich1", self.nova.host_of(pooled[0])]
                self.assertGreater(self.check_drain(hosts, MODES[seed % len(MODES)]).total(), 6)
            self.doCleanups()
            self.setUp()

    def test_a_pool_server_is_stuck_unless_every_host_that_nova_could_pick_is_allowed(self):
        server = self.boot(None, self.vast)
        source = self.nova.host_of(server)
        wanted, other = sorted({"thin1", "thin2", "thin3"} - {source})
        self.assertFalse(self.nova_moves(server, "live", wanted))
        (stuck,) = self.json("drain", source, "--to", wanted, exit=3)["stuck"]
        self.assertEqual("nova_picks_host", stuck["code"])
        self.assertIn(f"might pick {other}", stuck["reason"])
        self.set_state(other, disabled=True)
        plan = self.json("drain", source, "--to", wanted)
        self.assertIn("only a forecast", plan["unjudged"][0])
        self.assertTrue(self.nova_moves(server, "live", None))
        self.assertEqual(wanted, self.nova.host_of(server))

    def test_failover_and_explain_ask_the_same_rule(self):
        self.boot_kind("plain", "busy")
        self.boot_kind("SEV", "paused")
        (row,) = self.json("failover rich1")
        self.assertIn("evacuates SEV (PAUSED) only after a reset", row["detail"])
        server = self.boot_kind("vTPM")
        (row,) = self.json("failover rich1", exit=3)
        self.assertEqual((False, 1), (row["survives"], row["stuck"]))
        summary = self.explain("--server", server)["summary"]
        self.assertIn("It has a vTPM, so Nova does not migrate it live. A cold migration", summary)
        self.assertNotIn("nothing that can be seen", summary)
        self.set_state("rich1", down=True)
        answer = self.explain("--server", server)
        self.assertEqual(0, answer["usable"])
        self.assertIn("Nova does not evacuate it", answer["summary"])

    def test_explain_offers_a_pinned_server_only_hosts_with_pinned_cpus(self):
        self.assertEqual(1, self.explain("--server", self.boot_kind("pinned by volume"))["usable"])

    def test_a_server_whose_host_and_node_differ_is_stuck_on_both(self):
        server = self.boot("cn1")
        self.nova.set_server_fields(server, host="cn2")
        self.addCleanup(self.nova.set_server_fields, server, host="cn1")
        for host in ("cn1", "cn2"):
            self.assertEqual(
                ["host_drift"], [s["code"] for s in self.json("drain", host, exit=3)["stuck"]]
            )

    def test_an_evacuated_servers_old_share_is_no_obstacle(self):
        server = self.boot("cn1")
        self.nova.stop_host("cn1")
        self.addCleanup(self.nova.start_host, "cn1")
        self.nova.evacuate(server, "cn2")
        self.assertEqual({"cn1", "cn2"}, set(self.placement.held_by(server)))
        self.assertEqual([], self.json("drain cn1 --evacuate")["moves"])
        rows = self.json("failover cn1 cn2")
        self.assertEqual({"cn1": 0, "cn2": 1}, {row["name"]: row["servers"] for row in rows})
