"""The real Nova carries out drain's plans, through the script and the real ``openstack``."""

import os
import random

from tests.integration.script_case import ZONES, ScriptCase

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", 2))
ODD = "-x'; touch owned; '$(touch owned)"


class ScriptTest(ScriptCase):
    def test_each_server_lands_where_the_plan_said(self):
        for seed in range(CLOUDS):
            with self.subTest(seed=seed):
                self.drain_random_cloud(random.Random(seed))
            self.doCleanups()
            self.setUp()

    def drain_random_cloud(self, rng):
        zone_of = {host: zone for zone, hosts in ZONES.items() for host in hosts}
        drained, apart = (
            [rng.choice(hosts) for hosts in ZONES.values()],
            self.group("anti-affinity"),
        )
        movers = []
        for host in self.hosts:
            pinned = {"zone": rng.choice([zone_of[host], zone_of[host], None])}
            in_group = (
                host in drained
                or host == ZONES[zone_of[host]][-1 - (ZONES[zone_of[host]][-1] in drained)]
            )
            hints = apart if in_group else None
            server = self.boot(host, rng.choice(self.flavors), hints=hints, name=ODD, **pinned)
            movers += [server] * (host in drained)
        movers.append(self.boot(drained[0], rng.choice(self.flavors)))
        self.nova.stop(rng.choice(movers))
        plan = self.json("drain", *drained)
        self.script(*drained)
        done = self.run_script()
        self.assertEqual(0, done.exit, done.stdout + done.stderr)
        self.assertEqual(sorted(movers), sorted(move["consumer"] for move in plan["moves"]))
        names = {uuid: name for name, uuid in self.nova.placement.providers().items()}
        for move in plan["moves"]:
            shown = self.nova.server(move["consumer"])
            self.assertEqual(move["to"], shown["OS-EXT-SRV-ATTR:host"])
            self.assertIn(shown["status"], ("ACTIVE", "SHUTOFF"))
            planned = {names[uuid]: held for uuid, held in move["allocations"].items()}
            self.assertEqual(planned, self.nova.placement.held_by(move["consumer"]))
        self.assertFalse((self.folder / "owned").exists())
        services = self.nova.api("GET", "/os-services", binary="nova-compute")["services"]
        self.assertEqual(drained, sorted(s["host"] for s in services if s["status"] == "disabled"))
        self.assertIn(f"compute service set --enable -- {drained[0]} nova-compute", done.stdout)

    def test_a_refused_move_stops_it(self):
        servers = [self.boot("cn1") for _ in range(2)]
        self.script("cn1", "--to", "cn2")
        self.nova.update_service("cn2", status="disabled")
        done = self.run_script()
        self.assertEqual(1, done.exit)
        self.assertIn("Stopped: Nova refused to move vm: ", done.stderr)
        self.assertEqual([0, 1], sorted(len(self.nova.migrations(server)) for server in servers))

    def test_a_move_that_fails_later_stops_it(self):
        servers = [self.boot("cn1") for _ in range(2)]
        self.script("cn1", "--evacuate", "--to", "cn3")
        self.nova.stop_host("cn1")
        self.addCleanup(self.nova.start_host, "cn1")
        with self.nova.broken("spawn"):
            done = self.run_script()
        self.assertEqual(1, done.exit)
        self.assertIn("Stopped: vm is on cn1, not on cn3", done.stderr)
        self.assertEqual([0, 1], sorted(len(self.nova.migrations(server)) for server in servers))

    def test_an_evacuation_waits_for_the_host_to_be_down(self):
        server = self.boot("cn1")
        self.script("cn1", "--evacuate", "--to", "cn3")
        self.assertIn("cn1 is not down", self.run_script().stderr)
        self.assertEqual([], self.nova.migrations(server))
        self.nova.stop_host("cn1")
        self.addCleanup(self.nova.start_host, "cn1")
        done = self.run_script()
        self.assertEqual((0, "cn3"), (done.exit, self.nova.host_of(server)), done.stderr)

    def test_hard_affinity_is_stuck_exactly_when_nova_refuses(self):
        hints = self.group("affinity")
        for _ in range(2):
            server = self.boot(None, hints=hints)
            source = self.nova.host_of(server)
            plan = self.cli("drain -f json", source).json()
            self.nova.live_migrate(server, wait=False)

            def ended(server=server):
                return [
                    m for m in self.nova.migrations(server) if m["status"] in ("error", "completed")
                ]

            (move,) = self.nova.wait_for("the move to end", ended)
            self.nova.wait_for_status(server, "ACTIVE")
            self.assertEqual(move["status"] == "completed", plan["possible"])
