"""Plans for pinned servers, carried out by the real Nova on its libvirt driver."""

import json
import random
import threading

from tests.integration.numa_case import PINNED, NumaCase
from tests.support.proxy import Proxy

HOSTS = ("cn1", "cn2", "cn3")


class MovesTest(NumaCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for host in HOSTS:
            cls.nova.start_libvirt_host(
                host, gib=[(12, 6), (12, 6)], cores=4, threads=2, devices=[0, 1]
            )
        cls.nova.start_libvirt_host("far", gib=[(32, 0), (32, 0)], cores=16, cell="cell2")

    def setUp(self):
        super().setUp()
        self.addCleanup(self.nova.update_service, "cn1", status="enabled")

    def boot(self, host, cpus, **specs):
        return self.nova.boot(self.flavor(cpus, 2, {**PINNED, **specs}), host)

    def execute(self, line):
        """The run reads the database anew before each move, so its copy is kept current."""

        lock = threading.Lock()

        def copy_before_replying(seen):
            with lock:
                reply = proxy.forward(seen)
                if "migrations" in seen.path:
                    self.databases()
            return reply

        with Proxy(self.nova.url, copy_before_replying) as proxy:
            env = {"OS_COMPUTE_ENDPOINT_OVERRIDE": f"{proxy.url}/v2.1"}
            return self.json(f"placement {line} --execute --yes", *self.databases(), env=env)

    def cells_after(self, line):
        """By server, as the plan foresees them."""
        path = self.folder / "after.json"
        self.ask(f"{line} --save-snapshot {path}", exit=0)
        footprints = json.loads(path.read_text())["context"]["footprints"]
        return {one["uuid"]: [cell["id"] for cell in one["cells"]] for one in footprints}

    def test_a_drain_lands_each_server_on_the_cells_that_it_foresaw(self):
        kinds = [{}, {"hw:mem_page_size": "large"}, {"hw:numa_nodes": "2"}]
        for seed in range(3):
            rng, servers = random.Random(seed), []
            for host, count in zip(HOSTS, (4, 2, 2), strict=True):
                for _ in range(count):
                    specs = rng.choice(kinds)
                    cpus = rng.choice([2, 4] if "hw:numa_nodes" in specs else [1, 2, 3, 4])
                    servers.append(self.boot(host, cpus, **specs))
            self.nova.stop(servers[0])
            with self.subTest(seed=seed):
                foreseen = self.cells_after("drain cn1")
                done = self.execute("drain cn1")
                self.assertEqual(["moved"] * 4, [move["result"] for move in done["moves"]])
                self.assertEqual([], done["remaining"])
                self.assertNotIn("NUMA", " ".join(done["unjudged"]))
                self.assertEqual(foreseen, {server: self.cells_of(server) for server in servers})
                self.assertEqual(4, sum(len(self.nova.migrations(one)) for one in servers))
            self.delete_servers()
            self.nova.update_service("cn1", status="enabled")

    def test_a_server_that_fits_no_cell_is_stuck_and_nova_refuses_it_too(self):
        for host in ("cn2", "cn2", "cn3", "cn3"):
            self.boot(host, 3)
        server = self.boot("cn1", 6)
        self.assertIs(True, self.json("placement drain cn1")["possible"])
        plan = self.ask("drain cn1", exit=3)
        self.assertEqual((False, True), (plan["possible"], plan["exact"]))
        self.assertIn("10 free pinned CPUs, but 5 on each cell", plan["stuck"][0]["reason"])
        self.nova.live_migrate(server, wait=False)
        self.nova.wait_for_migration(server, "error")

        done = self.execute("drain cn1 --make-room")
        self.assertEqual(["moved"] * 2, [move["result"] for move in done["moves"]])
        self.assertIn(self.nova.host_of(server), ("cn2", "cn3"))

    def test_a_rebalance_makes_room_that_nova_can_use(self):
        self.nova.update_service("far", status="disabled")
        self.addCleanup(self.nova.update_service, "far", status="enabled")
        for host in HOSTS * 2:
            self.boot(host, 3)
        large = self.flavor(8, 2, PINNED)
        self.assertFalse(self.boots(large))
        done = self.execute(f"rebalance --room-for {large} --count 2")
        self.assertEqual((0, 2, 2), (done["before"], done["after"], len(done["moves"])))
        self.assertEqual([True, True], [self.boots(large), self.boots(large)])

    def test_a_device_moves_cold_and_is_free_again_afterwards(self):
        specs = {"pci_passthrough:alias": "required:1"}
        servers = [self.boot("cn1", 2, **specs) for _ in range(2)]
        self.boot("cn2", 2, **specs)
        flavor = self.flavor(2, 2, {**PINNED, **specs})
        foreseen = self.cells_after("drain cn1 --allow-cold")
        after = self.json(f"placement fit --flavor {flavor} --snapshot {self.folder}/after.json")
        done = self.execute("drain cn1 --allow-cold")
        self.assertEqual(["moved"] * 2, [move["result"] for move in done["moves"]])
        for server in servers:
            self.assertEqual(foreseen[server], self.cells_of(server))
        self.nova.update_service("cn1", status="enabled")
        self.nova.run_periodic()
        self.assertEqual([3, 3], [after["fits"], self.ask(f"fit --flavor {flavor}")["fits"]])
