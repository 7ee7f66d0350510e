"""On random clouds, explain and fit must foresee what the real Nova then does."""

import collections
import os
import random

from tests.integration.oracle_case import OracleCase

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", 6))
BOOTS, RESIZES = 25, 4


class OracleTest(OracleCase):
    def test_random_clouds(self):
        self.seen = collections.Counter()
        for seed in range(CLOUDS):
            with self.subTest(seed=seed):
                self.try_cloud(random.Random(seed), seed)
            self.doCleanups()
            self.setUp()
        print(dict(sorted(self.seen.items())))
        # The clouds must keep reaching each way in which a request can end.
        for outcome in ("plain ACTIVE", "no candidate", "filtered", "fitted"):
            self.assertGreater(self.seen[outcome], CLOUDS, self.seen)
        for kind in ("batch", "port", "routed", "volume", "resize"):
            self.assertTrue(self.seen[f"{kind} ACTIVE"] and self.seen[f"{kind} ERROR"], self.seen)
        self.assertTrue(self.seen["over quota"] and self.seen["part of a batch fits"], self.seen)

    def try_cloud(self, rng, number):
        cloud = self.build(rng, number)
        groups = {
            project: [
                self.group("affinity", token),
                self.group("anti-affinity", token),
                self.group("anti-affinity", token, max_server_per_host=2),
            ]
            for project, token in self.tokens.items()
        }
        self.check_fit(rng, cloud)
        running = {}
        for step in range(BOOTS):
            boot, hints = self.random_boot(rng, cloud), {}
            if rng.random() < 0.4:
                hints["group"] = rng.choice(groups[boot.project])
            if running and rng.random() < 0.15:
                hints[rng.choice(["same_host", "different_host"])] = [rng.choice(list(running))]
            boot.options["hints"] = hints
            if server := self.check_boot(boot, cloud):
                running[server] = boot.flavor
            if running and (step + 1) % (BOOTS // RESIZES) == 0:
                server = rng.choice(list(running))
                others = [flavor for flavor in self.flavors if flavor != running[server]]
                self.check_resize(server, rng.choice(others), cloud)

    def check_boot(self, boot, cloud):
        """Returns the server, if it runs."""
        words, results = [cloud.conf, *boot.words], []
        allowed = self.allowed(boot.flavor, boot.project, words) if cloud.has_quotas else None
        is_taken = self.is_within_quota(
            lambda: results.extend(
                self.explained_boot(words, boot.flavor, boot.count, **boot.options)
            )
        )
        self.assertEqual(is_taken, allowed is None or allowed >= boot.count, boot)
        if not is_taken:
            self.seen["over quota"] += 1
            return None

        server, answer, queries = results
        shown = self.nova.server(server)
        status = shown["status"]
        self.assertEqual(boot.count, answer["asked"])
        self.assert_same_query(answer, queries)
        if answer["unjudged"]:
            self.assertEqual(["Nova puts the whole"], [text[:19] for text in answer["unjudged"]])
        else:
            self.assertEqual(status == "ACTIVE", answer["exit"] == 0, (boot, answer, shown))
        self.seen[f"{boot.kind} {status}"] += 1
        if status == "ACTIVE":
            self.let_hosts_report(cloud, self.nova.host_of(server) if boot.count == 1 else None)
            return server
        if answer["usable"]:
            self.seen["part of a batch fits"] += 1
        else:
            self.seen["filtered" if answer["matching"] else "no candidate"] += 1
        # By now Nova shows its boot volume, but never its ports.
        words = [cloud.conf] if boot.kind == "volume" else words
        after = self.explain("--server", server, *words)
        self.assertEqual([answer[key] for key in ("exit", "fits")], [after["exit"], after["fits"]])
        self.assertIn("No valid host", after["fault"])
        # Each server that stays makes Nova's lists slower.
        batch = {"reservation_id": shown["OS-EXT-SRV-ATTR:reservation_id"], "all_tenants": 1}
        for failed in self.nova.list("/servers", "servers", **batch):
            self.nova.api("DELETE", f"/servers/{failed['id']}")
        return None

    def allowed(self, flavor, project, words):
        quota = self.cli("fit -f json --flavor", flavor, "--project", project, *words).json()[
            "quota"
        ]
        return quota and quota["allows"]

    def assert_same_query(self, answer, queries):
        # It sends none where a project must have an aggregate, and has none.
        self.assertEqual(queries, [answer["query"]] * len(queries))
        self.assertTrue(queries or "before it asks Placement" in answer["summary"], answer)

    def check_resize(self, server, flavor, cloud):
        answer, results = self.explain("--server", server, "--flavor", flavor, cloud.conf), []
        self.assertEqual([], answer["unjudged"])

        def resize():
            queries = self.queries_during(lambda: results.append(self.try_resize(server, flavor)))
            self.assert_same_query(answer, queries)

        if not self.is_within_quota(resize):
            self.assertEqual(0, answer["quota"]["allows"], answer)
        self.assertEqual(results == [True], answer["exit"] == 0, answer)
        self.seen["resize ACTIVE" if results == [True] else "resize ERROR"] += 1
        self.let_hosts_report(cloud)
        # Until then, the scheduler has a reverted server on both hosts.
        self.nova.run_periodic("_sync_scheduler_instance_info")

    def let_hosts_report(self, cloud, only=None):
        """Until then, Nova's counts still have the builds and the moves that have ended."""
        if any("IoOps" in name or "NumInstances" in name for name in cloud.filters):
            self.nova.run_periodic(hosts=[only] if only else ())

    def check_fit(self, rng, cloud):
        project, zone = rng.choice(sorted(self.tokens)), rng.choice([None, "az1", "az2"])
        words = [cloud.conf, "--project", project, *(["--zone", zone] if zone else [])]
        # Boots that come one after the other never reach a limit of I/O operations.
        words += [f"--ignore-filter={name}" for name in cloud.filters if "IoOps" in name]
        answer = self.cli("fit --flavor large --image plain -f json", *words).json()
        self.assertEqual((True, []), (answer["exact"], answer["unjudged"]))
        booted, options = [], {"image": self.plain, "zone": zone, "token": self.tokens[project]}

        def boot():
            booted.append(self.nova.boot(self.large, wait=None, **options))
            self.nova.wait_for_status(booted[-1], "ACTIVE", "ERROR")

        count = 0
        while self.is_within_quota(boot) and self.nova.server(booted[-1])["status"] == "ACTIVE":
            count += 1
            self.let_hosts_report(cloud, self.nova.host_of(booted[-1]))
        for server in booted:
            self.nova.delete(server)
        allowed = answer["quota"]["allows"] if answer["quota"] else answer["fits"]
        self.assertEqual(count, min(answer["fits"], allowed), answer)
        self.seen["fitted"] += count
