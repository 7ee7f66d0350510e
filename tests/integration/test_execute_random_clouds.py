"""Seeded clouds are drained while writes go wrong and tenants boot, delete, stop and resize."""

import os
import random
import signal

from tests.integration.execute_case import LOCAL, MOVES, SUCCEEDED, THIN, ExecuteCase, refusal
from tests.support.proxy import RESET

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", 3))
_MOST_RUNS = 20


class RandomTest(ExecuteCase):
    def test_no_guest_comes_to_harm(self):
        for seed in range(CLOUDS):
            with self.subTest(seed=seed):
                self.drain_random_cloud(random.Random(seed), evacuates=seed % 3 == 2)
            self.doCleanups()
            self.setUp()

    def drain_random_cloud(self, rng, *, evacuates):
        self.rng, self.hosts = rng, [*rng.sample(LOCAL, 2), rng.choice(THIN)]
        groups = self.populate()
        #: The status that each server's owner last left it in.
        self.wanted = {server: self.state_of(server)[1] for server in self.servers}
        movers = {server for server in self.servers if self.nova.host_of(server) in self.hosts}
        self.tenants = [self.tenant_boots, self.tenant_deletes]
        if evacuates:
            for host in self.hosts:
                self.stop_host(host)
        else:
            self.tenants += [self.tenant_stops, self.tenant_resizes]
        rng.shuffle(self.tenants)

        self.on_write = self.disturb
        limits = f"--max-migrations {rng.randint(2, 4)} --per-host {rng.randint(1, 2)}"
        line = " ".join([*self.hosts, limits, "--evacuate" if evacuates else ""])
        for _ in range(_MOST_RUNS):
            if (result := self.start(line)()).exit != -signal.SIGKILL:
                break
        self.ended(result)

        for server, status in self.wanted.items():
            host, found = self.state_of(server)
            self.assertEqual((status, False), (found, host in self.hosts))
            self.assertLessEqual(sum(one in SUCCEEDED for one in self.moves_of(server)), 1)
        for members in groups:
            hosts = [self.nova.host_of(server) for server in members if server in self.wanted]
            self.assertEqual(len(hosts), len(set(hosts)))
        self.assertEqual([], self.tenants)
        self.assert_audit_finds_only(*(movers & self.wanted.keys() if evacuates else ()))

    def populate(self):
        """Returns the members of two groups: one on local disks, and one on the pool."""
        rng, (first, second, thin) = self.rng, self.hosts

        def how():
            return {"stopped": rng.random() < 0.35}

        hints, pool_hints = self.apart(), self.apart()
        neighbour = rng.choice([host for host in THIN if host != thin])
        groups = [
            [self.boot(host, hints=hints, **how()) for host in (first, second)],
            [self.boot_on_pool(host, hints=pool_hints, **how()) for host in (thin, neighbour)],
        ]
        self.boot_on_pool(thin, **how())
        for _ in range(3):
            self.boot(rng.choice([first, second]), **how())
        return groups

    def disturb(self, seen, name, target):
        fault = self.rng.choice(["kill first", "kill", "lose", "409", "429", "503", *["none"] * 6])
        if fault.isdigit():
            return refusal(int(fault))
        reply = RESET if fault == "kill first" else self.forward(seen)
        if name in MOVES and self.tenants:
            self.tenants.pop()(target)
        if fault.startswith("kill"):
            self.kill()
        return RESET if fault == "lose" else reply

    def waiting_server(self, moving):
        """One that is still on a drained host, and is not in a move."""
        waiting = [
            server
            for server in self.wanted
            if server != moving and self.nova.host_of(server) in self.hosts
            if not self.nova.migrations(server)
            and not self.nova.server(server)["OS-EXT-STS:task_state"]
        ]
        return self.rng.choice(waiting)

    def tenant_boots(self, _moving):
        host = self.rng.choice([host for host in LOCAL if host not in self.hosts])
        self.wanted[self.boot(host)] = "ACTIVE"

    def tenant_deletes(self, moving):
        server = self.waiting_server(moving)
        del self.wanted[server]
        self.nova.delete(server)

    def tenant_stops(self, moving):
        server = self.waiting_server(moving)
        if self.wanted[server] == "ACTIVE":
            self.nova.stop(server)
        else:
            self.nova.start(server)
        self.wanted[server] = self.state_of(server)[1]

    def tenant_resizes(self, moving):
        server = self.waiting_server(moving)
        is_on_pool = self.nova.host_of(server) in THIN
        self.nova.resize(server, self.flavors["vaster" if is_on_pool else "large"])
        self.rng.choice([self.nova.confirm, self.nova.revert])(server)
