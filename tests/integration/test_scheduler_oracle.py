"""On random clouds, explain and fit must foresee what the real scheduler then does."""

import collections
import os
import random

from tests.integration.scheduler_case import DEFAULT_FILTERS, SchedulerCase
from tests.integration.services.nova import ADMIN_PROJECT, MEMBER_PROJECT

CLOUDS = int(os.environ.get("PLACEMENT_TEST_CLOUDS", 8))
BOOTS = 25
GOLD = "CUSTOM_GOLD"
OPTIONS = (
    "limit_tenants_to_placement_aggregate",
    "enable_isolated_aggregate_filtering",
    "query_placement_for_image_type_support",
    "image_metadata_prefilter",
)
FILTERS = (
    "AggregateInstanceExtraSpecsFilter",
    "AggregateMultiTenancyIsolation",
    "AggregateImagePropertiesIsolation",
    "AggregateTypeAffinityFilter",
    "SameHostFilter",
    "DifferentHostFilter",
)
SPECS = (
    {},
    {"hw_rng:allowed": "true"},
    {f"trait:{GOLD}": "required"},
    {f"trait:{GOLD}": "forbidden"},
    {"aggregate_instance_extra_specs:ssd": "true"},
    {"aggregate_instance_extra_specs:generation": ">= 3"},
    {"resources1:VCPU": "1", "group_policy": "none"},
)


class OracleTest(SchedulerCase):
    hosts = tuple(f"cn{number}" for number in range(1, 6))

    def test_random_clouds(self):
        self.http("PUT", f"/traits/{GOLD}")
        self.flavors = [
            self.nova.create_flavor(f"f{n}", ram=(700, 2500)[n % 2], extra_specs=specs)
            for n, specs in enumerate(SPECS)
        ]
        self.images = [
            *[self.plain] * 4,
            self.image("gold", properties={f"trait:{GOLD}": "required"}),
            self.image("vhd", "vhd"),
            self.image("windows", properties={"os_distro": "windows"}),
            self.image("scsi", properties={"hw_disk_bus": "scsi"}),
        ]
        self.large = self.nova.create_flavor("large", ram=3000)
        self.seen = collections.Counter()
        for seed in range(CLOUDS):
            with self.subTest(seed=seed):
                self.try_cloud(random.Random(seed))
            self.doCleanups()
            self.setUp()
        # The clouds must keep reaching each way in which a boot can end.
        self.assertGreaterEqual(self.seen["ACTIVE"] + self.seen["ERROR"], BOOTS * CLOUDS)
        for outcome in ("ACTIVE", "no candidate", "filtered", "fitted"):
            self.assertGreater(self.seen[outcome], CLOUDS, self.seen)
        print(dict(self.seen))

    def try_cloud(self, rng):
        conf = self.build(rng)
        tokens = {ADMIN_PROJECT: self.nova.token, MEMBER_PROJECT: self.nova.member_token}
        groups = {
            project: [
                self.group("affinity", token),
                self.group("anti-affinity", token),
                self.group("anti-affinity", token, max_server_per_host=2),
            ]
            for project, token in tokens.items()
        }
        self.check_fit(rng, conf, tokens)
        running = []
        for _ in range(BOOTS):
            project, hints = rng.choice(sorted(tokens)), {}
            if rng.random() < 0.45:
                hints["group"] = rng.choice(groups[project])
            if running and rng.random() < 0.2:
                hints[rng.choice(["same_host", "different_host"])] = [rng.choice(running)]
            server, answer, queries = self.explained_boot(
                [conf],
                rng.choice(self.flavors),
                image=rng.choice(self.images),
                zone=rng.choice([None, None, "az1", "az2"]),
                token=tokens[project],
                hints=hints,
            )
            status = self.nova.server(server)["status"]
            self.assertEqual([], answer["unjudged"])
            self.assertEqual(status == "ACTIVE", answer["usable"] > 0, answer)
            # It sends none where a project must have an aggregate, and has none.
            self.assertEqual(queries, [answer["query"]] * len(queries))
            self.assertTrue(queries or "before it asks Placement" in answer["summary"], answer)
            self.seen[status] += 1
            if status == "ACTIVE":
                running.append(server)
            else:
                self.seen["filtered" if answer["matching"] else "no candidate"] += 1
                self.assertEqual(0, self.explain("--server", server, conf)["usable"])

    def build(self, rng):
        hosts = rng.sample(self.hosts, len(self.hosts))
        self.aggregate("east", hosts[:2], availability_zone="az1")
        self.aggregate("west", hosts[2 : rng.choice([4, 5])], availability_zone="az2")
        kinds = {
            "tenant": {rng.choice(["filter_tenant_id", "filter_tenant_id2"]): MEMBER_PROJECT},
            "isolated": {f"trait:{GOLD}": "required"},
            "fast": {"ssd": "true", "generation": rng.choice(["2", "2,4"]), "group_policy": "none"},
            "linux": {"os_distro": "ubuntu"},
            "typed": {"instance_type": "f0, f1,large"},
        }
        for name, metadata in kinds.items():
            if rng.random() < 0.7:
                count = 3 if name in ("tenant", "fast") else 1
                self.aggregate(name, rng.sample(hosts, count), **metadata)
        for host in hosts:
            if rng.random() < 0.5:
                self.set_trait(host, GOLD)
            self.set_state(host, down=rng.random() < 0.12, disabled=rng.random() < 0.12)
        options = {option: rng.random() < 0.5 for option in OPTIONS}
        options["placement_aggregate_required_for_tenants"] = rng.random() < 0.15
        filters = [*DEFAULT_FILTERS, *(name for name in FILTERS if rng.random() < 0.6)]
        return self.configure(scheduler=options, filter_scheduler={"enabled_filters": filters})

    def check_fit(self, rng, conf, tokens):
        project, zone = rng.choice(sorted(tokens)), rng.choice([None, "az1", "az2"])
        words = [conf, "--project", project, *(["--zone", zone] if zone else [])]
        answer = self.cli("fit --flavor large --image plain -f json", *words).json()
        self.assertEqual((True, []), (answer["exact"], answer["unjudged"]))
        booted, status = [], "ACTIVE"
        while status == "ACTIVE":
            options = {"image": self.plain, "zone": zone, "token": tokens[project], "wait": None}
            booted.append(self.nova.boot(self.large, **options))
            self.nova.wait_for_status(booted[-1], "ACTIVE", "ERROR")
            status = self.nova.server(booted[-1])["status"]
        for server in booted:
            self.nova.delete(server)
        self.assertEqual(len(booted) - 1, answer["fits"], answer)
        self.seen["fitted"] += answer["fits"]
