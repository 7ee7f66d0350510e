"""capacity --by, headroom and usage, judged by the service's own numbers and by fit."""

import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from osc_placement.sandbox import fleet
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import ServiceCase, new_uuid, on_the_default_service_only, seeds
from tests.support.clouds import AGGREGATES, RandomCloud
from tests.support.full_fleets import save_with_context


def by_key(rows, *columns):
    return {(row["name"], row["resource_class"]): [row[key] for key in columns] for row in rows}


class RandomCloudTest(ServiceCase):
    program = "placement"

    def clouds(self):
        """Each with the options for asking it live, and from a snapshot."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for seed in seeds(6):
            self.sandbox.reset()
            cloud = RandomCloud(self, random.Random(seed))
            self.ok("snapshot", path := folder / f"{seed}.json")
            yield seed, cloud, ([], ["--snapshot", path])

    def services_sums(self, groups):
        """Capacity, used and free of each class, for groups of providers."""
        sums = {}
        for name, providers in groups.items():
            for uuid in providers:
                usages = self.part(uuid, "usages")
                for key, found in self.part(uuid, "inventories").items():
                    capacity = int((found["total"] - found["reserved"]) * found["allocation_ratio"])
                    more = capacity, usages[key], max(0, capacity - usages[key])
                    before = sums.get((name, key), (0, 0, 0))
                    sums[name, key] = [a + b for a, b in zip(before, more, strict=True)]
        return sums

    def test_each_sum_is_the_services(self):
        for seed, cloud, ways in self.clouds():
            listed = self.http("GET", "/resource_providers")["resource_providers"]
            joined = {
                found["uuid"]: set(self.part(found["uuid"], "aggregates")) for found in listed
            }

            def trees(roots, cloud=cloud):
                return {uuid for uuid, root in cloud.root_of.items() if root in roots}

            def with_pools(roots, cloud=cloud, joined=joined, trees=trees):
                reached = set().union(*(joined[uuid] for uuid in trees(roots)))
                return trees(roots) | {pool for pool in cloud.pools if joined[pool] & reached}

            members = {
                key: {cloud.root_of[uuid] for uuid in joined if key in joined[uuid]}
                & {*cloud.hosts}
                for key in AGGREGATES
            }
            groupings = {
                "host": {found["name"]: trees([found["uuid"]]) for found in listed},
                "aggregate": {key: with_pools(roots) for key, roots in members.items()},
                "zone": {None: with_pools(cloud.hosts)},
            }
            for by, groups in groupings.items():
                for way in ways:
                    with self.subTest(seed=seed, by=by, way=way):
                        rows = self.json("capacity --by", by, *way)
                        found = by_key(rows, "capacity", "used", "free")
                        self.assertEqual(self.services_sums(groups), found)

    def test_each_headroom_is_fits(self):
        sizes = {"a": ["VCPU=2"], "b": ["VCPU=2", "MEMORY_MB=2"], "c": ["VCPU=2", "DISK_GB=4"]}
        options = [f"--size={name}:{','.join(amounts)}" for name, amounts in sizes.items()]
        total = 0
        for seed, _, ways in self.clouds():
            expected = []
            for name, amounts in sizes.items():
                answer = self.cli("fit -f json", *(f"--resource={a}" for a in amounts)).json()
                expected.append({key: answer[key] for key in ("fits", "exact", "limited_by")})
                expected[-1] |= {"flavor": name, "name": None, "uuid": None}
                total += answer["fits"]
            for way in ways:
                with self.subTest(seed=seed, way=way):
                    self.assertEqual(expected, self.json("headroom", *options, *way))
        self.assertGreater(total, 20)


class FleetTest(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        kinds = [fleet.DISKLESS, fleet.GPUS, fleet.PINNED, fleet.NETWORK]
        self.cloud = fleet.build(8, kinds, fullness=0.5)
        self.sandbox.fill(self.cloud)
        self.file = save_with_context(self.cloud, self.enterContext(tempfile.TemporaryDirectory()))

    def test_usage_is_the_services_for_each_project_though_none_is_listed(self):
        projects = {held.project_id for held in self.cloud.consumers.values()}
        expected = {
            (project, name): used
            for project in projects
            for name, used in self.http("GET", "/usages", version="1.9", project_id=project)[
                "usages"
            ].items()
        }
        for way in ([], ["--context", self.file], ["--snapshot", self.file]):
            rows = self.json("usage", *way)
            found = {(row["project_id"], row["resource_class"]): row["used"] for row in rows}
            self.assertEqual(expected, found)
            memory = [row["used"] for row in rows if row["resource_class"] == "MEMORY_MB"]
            self.assertEqual(sorted(memory, reverse=True), memory)
        self.assertEqual(2, len({row["project_id"] for row in self.json("usage --top 2")}))

    def test_more_flavors_cost_no_more_requests(self):
        proxy, counts = self.through_proxy(), []
        for flavors in (["--flavor", "m1.2c4g"], []):
            proxy.seen.clear()
            rows = self.json("headroom --by zone --context", self.file, *flavors)
            counts.append((len(proxy.seen), len(rows)))
        self.assertEqual(counts[0][0], counts[1][0])
        self.assertGreater(counts[1][1], 5 * counts[0][1])
        self.assertEqual(1, max(Counter((s.path, str(s.query)) for s in proxy.seen).values()))


class ApartTest(ServiceCase):
    program = "placement"

    def test_without_flavors_a_host_with_no_memory_left_is_stranded(self):
        full = self.provider("full", VCPU=8, MEMORY_MB=64)
        self.provider("full_gpu", parent=full, VGPU=2)
        self.provider("off", traits=["COMPUTE_STATUS_DISABLED"], VCPU=16, MEMORY_MB=64)
        self.provider("fine", VCPU=32, MEMORY_MB=64)
        self.claim({full: {"VCPU": 1, "MEMORY_MB": 64}})
        self.assertEqual(
            {
                (None, "VCPU"): [55, 16, 7],
                (None, "MEMORY_MB"): [128, 64, 0],
                (None, "VGPU"): [2, 0, 2],
            },
            by_key(self.json("capacity --by zone"), "free", "offline", "stranded"),
        )
        self.assertIn("Zones are not known", self.cli("capacity --by zone").stderr)

    def test_13_of_20_nodes_are_65_percent(self):
        for number in range(20):
            node = self.provider(uuid := new_uuid(), uuid=uuid, CUSTOM_METAL=1)
            if number < 13:
                self.claim({node: {"CUSTOM_METAL": 1}})
                path = f"/resource_providers/{node}/inventories/CUSTOM_METAL"
                self.http("PUT", path, self.http("GET", path) | {"reserved": 1})
        (row,) = self.json("capacity --by zone")
        self.assertEqual((20, 13, 65), (row["capacity"], row["used"], row["percent"]))
        self.assertEqual(20, self.ok("metrics").stdout.count('CUSTOM_METAL",zone=""} 1.0') - 13)

    def test_a_disk_that_all_hosts_report_counts_once(self):
        hosts = [self.provider(f"cn{n}", VCPU=64, DISK_GB=100) for n in range(3)]
        for host in hosts:
            self.claim({host: {"DISK_GB": 20}})
        for option, disk, fits in (("", [300, 60], 24), ("--shared-disk all", [100, 60], 4)):
            rows = self.json(f"capacity --by zone --resource-class DISK_GB {option}")
            self.assertEqual({(None, "DISK_GB"): disk}, by_key(rows, "capacity", "used"))
            (row,) = self.json(f"headroom --size a:VCPU=1,DISK_GB=10 {option}")
            self.assertEqual(fits, row["fits"])

    def test_bad_input(self):
        self.provider("cn1", VCPU=1)
        for line, cause in (
            ("headroom", "Give amounts with --size"),
            ("headroom --size VCPU=1", "write it like db:"),
            ("headroom --size a:VCPU=0", "at least 1"),
            ("headroom --size a:VCPUS=1", "VCPU"),
            ("headroom --size a:VCPU=1 --size a:VCPU=2", "another size has that name"),
            ("headroom --flavor small", "needs Nova"),
            ("capacity --by host --resource-class MEMORY", "MEMORY"),
        ):
            with self.subTest(line):
                self.assertIn(cause, self.fails(line))
        for line in ("usage --top 0", "capacity --fail-above nan"):
            self.assertEqual(2, self.cli(line).exit, line)


@on_the_default_service_only
class DemoTest(DemoCase):
    def test_each_flavor_in_each_zone_is_fits_number(self):
        rows = self.json("headroom --by zone")
        self.assertEqual({"az1", "az2", "nova"}, {row["name"] for row in rows})
        for row in (row for row in rows if row["name"] != "nova"):
            with self.subTest(row):
                line = f"fit -f json --flavor {row['flavor']} --zone {row['name']}"
                answer = self.cli(line).json()
                self.assertEqual((answer["fits"], answer["exact"]), (row["fits"], row["exact"]))

    def test_a_host_that_is_kept_for_a_project_is_not_called_full(self):
        def keep_gpu1(context):
            kept = {"uuid": new_uuid(), "name": "gpus", "hosts": ["gpu1"]}
            context["aggregates"].append(kept | {"metadata": {"filter_tenant_id": "ml"}})

        self.edit_context(keep_gpu1)
        for words in ("--project ml", "--project web", "--zone az2"):
            (row,) = self.json(f"headroom --flavor g1.large {words}")
            answer = self.cli(f"fit -f json --flavor g1.large {words}").json()
            self.assertEqual((answer["fits"], answer["exact"]), (row["fits"], row["exact"]))
        for line in ("headroom", "headroom --by zone"):
            self.assertRegex(self.ok(line).stdout, r"g1.large .*MultiTenancy")
        self.assertIn(
            "No zone has room for 2 flavors: p1.large, r1.xlarge.", self.ok("report -").stdout
        )

    def test_the_drawing_gives_each_zones_own_limit(self):
        def drawn(columns):
            env = {"COLUMNS": str(columns), "NO_COLOR": "1"}
            result = self.ok("headroom --by zone --flavor m1.small", terminal=True, env=env)
            return result.stdout.partition("\n\n")[0].splitlines()[1:]

        counts = "m1.small   25   41     0  "
        self.assertEqual([f"{counts}az1: disk; az2: memory, disk; nova: VCPU"], drawn(80))
        margin = " " * len(counts)
        wrapped = [f"{counts}az1: disk", f"{margin}az2: memory, disk", f"{margin}nova: VCPU"]
        self.assertEqual(wrapped, drawn(60))

    def test_limits_that_tie_come_in_one_order_in_every_process(self):
        argv = ["placement", "headroom", "--by=zone", "--flavor=m1.small"]
        envs = ({**self.env, "PYTHONHASHSEED": seed} for seed in "12345")
        texts = {subprocess.run(argv, env=e, capture_output=True, check=True).stdout for e in envs}
        self.assertEqual(1, len(texts), texts)

    def test_the_room_on_a_down_host_is_offline(self):
        def stop_cn3(context):
            (cn3,) = (found for found in context["hypervisors"] if found["name"] == "cn3")
            cn3["up"] = False

        self.edit_context(stop_cn3)
        rows = by_key(self.json("capacity --by host"), "free", "offline")
        self.assertEqual({"cn3", "cn5"}, {name for (name, _), (_, off) in rows.items() if off})
        self.assertEqual(*rows["cn3", "MEMORY_MB"])

    def test_top_and_fail_above(self):
        (row,) = self.json("capacity --by host --top 1")
        self.assertEqual(("cn4", 100), (row["name"], row["percent"]))
        line = "capacity --by zone --resource-class MEMORY_MB --fail-above"
        fullest = max(row["percent"] for row in self.json(line, "100"))
        for limit, code in ((fullest + 1, 0), (fullest - 1, 3)):
            result = self.cli(line, str(limit))
            self.assertEqual((code, bool(code)), (result.exit, "MEMORY_MB of az2" in result.stderr))
        self.assertIn(
            "nothing to check", self.fails("capacity --resource-class FPGA --fail-above 1")
        )

    def test_cells_are_plain_and_no_table_says_none(self):
        self.assertIn('"m1.small","","",', self.ok("headroom -f csv").stdout)
        for line in ("headroom -f csv", "usage -f csv", "capacity --total", "aggregate list"):
            self.assertNotRegex(self.ok(line).stdout, r"None|\[")
