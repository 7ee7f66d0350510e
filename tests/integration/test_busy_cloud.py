"""Verdicts on a real Nova whose servers boot, move and go while it is read."""

import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.integration.scheduler_case import SchedulerCase


class BusyTest(SchedulerCase):
    hosts = ("cn1", "cn2", "cn3", "cn4")

    def between_the_reads(self, act):
        """Act once Placement has been read, just before Nova lists its servers."""
        pending = [act]

        def intercept(seen):
            if pending and seen.path.endswith("/servers/detail"):
                pending.pop()()

        self.through_nova_proxy(intercept)
        self.addCleanup(self.assertEqual, [], pending)

    def change_everything(self):
        """Returns the hosts that the servers will then be on."""
        moved, resized = self.boot("cn1"), self.boot("cn1")
        gone, shelved = self.nova.boot(self.small, "cn1", image=self.plain), self.boot("cn1")
        self.nova.migrate(resized, "cn3")
        homes = {moved: "cn2", resized: "cn3"}

        def act():
            self.nova.live_migrate(moved, "cn2")
            self.nova.confirm(resized)
            self.nova.delete(gone)
            self.nova.shelve(shelved)
            homes[self.boot("cn1")] = "cn1"

        self.between_the_reads(act)
        return homes

    def test_failover_sees_through_a_torn_read(self):
        self.change_everything()
        counts = {row["name"]: row["servers"] for row in self.json("failover")}
        self.assertEqual({"cn1": 1, "cn2": 1, "cn3": 1, "cn4": 0}, counts)

    def test_drain_moves_the_newcomer_alone(self):
        homes = self.change_everything()
        (move,) = self.json("drain cn1")["moves"]
        self.assertEqual("cn1", homes[move["consumer"]])

    def test_a_snapshot_does_not_store_the_tear(self):
        homes, path = self.change_everything(), self.folder / "cloud.json"
        self.ok("snapshot --context", path)
        consumers = json.loads(path.read_text())["consumers"]
        expected = {server: [self.uuid_of(host)] for server, host in homes.items()}
        self.assertEqual(expected, {c["uuid"]: list(c["allocations"]) for c in consumers})
        self.ok("failover --snapshot", path)

    def test_a_server_in_the_middle_of_a_move_has_room_at_its_other_end(self):
        for host in ("cn3", "cn4"):
            self.set_state(host, disabled=True)
        server = self.boot("cn1", self.nova.create_flavor("most of a host", ram=7000))
        with self.nova.hold("live_migration") as wait:
            self.nova.live_migrate(server, "cn2", wait=False)
            wait()
            self.ok("failover")
            self.assertEqual(
                {"moving"}, {s["code"] for s in self.json("drain cn1", exit=3)["stuck"]}
            )
        self.nova.finish_live_migration(server)

    def test_a_build_needs_room_too(self):
        with self.nova.hold("claim") as wait:
            server = self.boot("cn1", wait=None)
            wait()
            self.assertEqual([1], [row["servers"] for row in self.json("failover cn1")])
        self.nova.wait_for_status(server, "ACTIVE")

    def churn(self, seed, stop):
        rng, nova, rounds = random.Random(seed), self.nova, 0
        while not stop.is_set():
            server = nova.boot(self.small, image=self.plain)
            for step in rng.sample(["live", "cold", "shelve"], 2):
                if step == "live":
                    nova.live_migrate(server)
                elif step == "cold":
                    nova.migrate(server)
                    rng.choice([nova.confirm, nova.revert])(server)
                else:
                    nova.shelve(server)
                    nova.unshelve(server)
            nova.delete(server)
            rounds += 1
        return rounds

    def test_a_roomy_cloud_survives_twenty_times_while_servers_come_and_go(self):
        for host in self.hosts:
            self.boot(host)
        stop = threading.Event()
        with ThreadPoolExecutor(2) as pool:
            tenants = [pool.submit(self.churn, seed, stop) for seed in range(2)]
            try:
                results = [self.cli("failover -f json") for _ in range(20)]
            finally:
                stop.set()
        self.assertGreater(sum(tenant.result() for tenant in tenants), 2)
        self.assertEqual([], [result for result in results if result.exit])
