"""A second drain from ``--save-snapshot`` is the one that the real Nova gives after the moves."""

import random

from tests.integration.scheduler_case import SchedulerCase


class SavedPlanTest(SchedulerCase):
    hosts = tuple(f"cn{number}" for number in range(1, 7))

    def test_the_saved_cloud_is_the_real_one_after_the_moves(self):
        rng, saved = random.Random(1), self.folder / "after.json"
        self.aggregate("east", self.hosts[:3], availability_zone="east")
        self.aggregate("west", self.hosts[3:], availability_zone="west")
        flavors = [self.nova.create_flavor(f"f{ram}", ram=ram) for ram in (512, 1024, 2048)]
        apart = {"group": self.group("anti-affinity")}
        for host in ("cn1", "cn2", "cn4", "cn5", "cn6"):
            self.boot(host, flavors[0], hints=apart)
            self.boot(host, rng.choice(flavors))
        self.boot("cn1", flavors[1], zone="east")
        stopped = self.boot("cn1", flavors[0])
        self.nova.stop(stopped)
        before = self.second_answers()

        first = self.json("drain cn1 --save-snapshot", saved)
        self.assertEqual({"live", "cold"}, {move["way"] for move in first["moves"]})
        for move in first["moves"]:
            if move["way"] == "live":
                self.nova.live_migrate(move["consumer"], move["to"])
            else:
                self.nova.migrate(move["consumer"], move["to"])
                self.nova.confirm(move["consumer"])

        real = self.second_answers()
        self.assertEqual(real, self.second_answers("--snapshot", saved))
        self.assertNotEqual(before, real)
        # The first plan put the group's member on the only host that had none.
        self.assertEqual(["group"], [stuck["code"] for stuck in real["cn3"]["stuck"]])

    def second_answers(self, *words):
        answers = {}
        for host in self.hosts[1:]:
            plan = self.cli("drain -f json --exclude cn1", host, *words).json()
            answers[host] = {key: plan[key] for key in ("possible", "exact", "moves", "stuck")}
        answers["failover"] = self.cli("failover -f json --by zone", *words).json()
        return answers
