"""The filters that count, and those of images and capabilities. The real Nova is the judge."""

import json
import tempfile
from pathlib import Path

from tests.integration.scheduler_case import DEFAULT_FILTERS, SchedulerCase


class MoreFiltersTest(SchedulerCase):
    """The fake driver's hosts are of the type fake, version 1.0, with an Intel x86_64 CPU."""

    def enable(self, *names, **options):
        """An option that is a list must have one item, since each item gets a line of its own."""
        filters = {"enabled_filters": [*DEFAULT_FILTERS, *names]}
        return self.configure(filter_scheduler=filters | options)

    def boots(self, host=None, flavor=None, **options):
        server = self.boot(host, flavor, wait=None, **options)
        self.nova.wait_for_status(server, "ACTIVE", "ERROR")
        return self.nova.server(server)["status"] == "ACTIVE"

    def flavor(self, name, specs):
        made = self.nova.create_flavor(name, ram=64, extra_specs=specs)
        self.addCleanup(self.nova.api, "DELETE", f"/flavors/{made}")
        return made

    def snapshot(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "cloud.json")
        self.assertEqual(0, self.cli("snapshot --context", str(path)).exit)
        return path

    def assert_usable(self, count, *words):
        answer = self.explain(*words)
        self.assertEqual((count, []), (answer["usable"], answer["unjudged"]))

    def server_lists_during(self, act):
        before = len(self.nova.requests())
        act()
        sent = self.nova.requests()[before:]
        return [one["query"] for one in sent if one["path"].endswith("/servers/detail")]

    def test_fit_equals_the_boots_that_succeed(self):
        self.aggregate("few", ["cn1"], max_instances_per_host="3")
        self.aggregate("odd", ["cn2"], max_instances_per_host="many")
        self.nova.stop(self.boot("cn1"))
        self.nova.shelve(self.boot("cn1"))
        self.nova.soft_delete(self.boot("cn2"))
        conf = self.enable("AggregateNumInstancesFilter", max_instances_per_host=2)
        for source in ([], [f"--snapshot={self.snapshot()}"]):
            found = self.json("fit --flavor small", conf, *source)
            self.assertEqual({"cn1": 2, "cn2": 1}, {h["name"]: h["fits"] for h in found["hosts"]})
            self.assertEqual(["AggregateNumInstancesFilter"], found["limited_by"])
            self.assertTrue(found["exact"])
        self.assertEqual([True, True, True, False], [self.boots() for _ in range(4)])
        self.assert_usable(0, "--flavor", "small", conf)

    def test_fit_equals_the_largest_batch_under_a_limit_on_io(self):
        self.aggregate("slow", ["cn1"], max_io_ops_per_host="1")
        conf = self.enable("AggregateIoOpsFilter", max_io_ops_per_host=2)
        self.assertEqual(3, self.json("fit --flavor small", conf)["fits"])
        for count, status in ((4, "ERROR"), (3, "ACTIVE")):
            for server in self.nova.boot_batch(self.small, count, image=self.plain, wait=status):
                self.addCleanup(self.nova.delete, server)
        room = self.json("fit --flavor small --ignore-filter AggregateIoOpsFilter", conf)
        self.assertEqual((True, True), (room["fits"] > 3, room["exact"]))

    def test_a_build_under_way_is_an_io_operation(self):
        conf = self.enable("IoOpsFilter", max_io_ops_per_host=1)
        with self.nova.hold("spawn") as wait:
            building = self.boot("cn1", wait=None)
            wait()
            self.assert_usable(1, "--flavor", "small", conf)
            self.assertFalse(self.boots("cn1"))
        self.nova.wait_for_status(building, "ACTIVE")
        self.assert_usable(2, "--flavor", "small", conf)

    def test_a_drain_whose_only_other_host_reaches_its_limit(self):
        servers = [self.boot("cn1"), self.boot("cn1"), self.boot("cn2")]
        conf = self.enable("NumInstancesFilter", max_instances_per_host=2)
        plan = self.cli("drain cn1 -f json", conf).json()
        self.assertEqual((False, ["NumInstancesFilter"]), (plan["possible"], plan["limited_by"]))
        ((moved,), (stuck,)) = ([one["consumer"] for one in plan[k]] for k in ("moves", "stuck"))
        self.nova.live_migrate(moved, "cn2")
        self.nova.run_periodic()

        plan = self.cli("drain cn1 -f json", conf).json()
        self.assertEqual((False, [], []), (plan["possible"], plan["moves"], plan["unjudged"]))
        self.nova.live_migrate(stuck, "cn2", wait=False)
        self.nova.wait_for_migration(stuck, "error")
        self.nova.wait_for_status(stuck, "ACTIVE")

        # With a place free again, the run's check of it lists only that host's servers.
        self.nova.shelve(servers[2])
        self.addCleanup(self.nova.update_service, "cn1", status="enabled")
        lists = self.server_lists_during(lambda: self.json("drain cn1 --execute --yes", conf))
        self.assertEqual("cn2", self.nova.host_of(stuck))
        self.assertTrue([query for query in lists if "host=cn2" in query])

    def test_explain_lists_all_servers_only_for_a_filter_that_counts_them(self):
        server = self.boot("cn1")
        others = self.enable("IsolatedHostsFilter", image_properties_default_architecture="x86_64")
        counting = self.enable("NumInstancesFilter")
        for words, is_listed in (
            ([others], False),
            ([counting], True),
            ([counting, "--ignore-filter=NumInstancesFilter"], False),
        ):
            lists = self.server_lists_during(lambda w=words: self.explain("--server", server, *w))
            self.assertEqual(is_listed, any("limit=1" not in query for query in lists), lists)

    def test_an_images_hypervisor_and_architecture(self):
        for properties, boots in (
            ({"hypervisor_type": "qemu"}, False),
            ({"img_hv_type": "fake", "hw_architecture": "amd64", "hw_vm_mode": "hvm"}, True),
            ({"hw_architecture": "aarch64"}, False),
            ({"img_hv_type": "fake", "img_hv_requested_version": ">=1.0, <2"}, True),
            ({"img_hv_type": "fake", "img_hv_requested_version": ">1"}, False),
            ({"img_hv_requested_version": ">1"}, True),
        ):
            with self.subTest(properties):
                image = self.image("odd", properties=properties)
                self.assert_usable(2 if boots else 0, "--flavor", "small", "--image", image)
                self.assertEqual(boots, self.boots(image=image))
        conf = self.enable(image_properties_default_architecture="aarch64")
        self.assert_usable(0, "--flavor", "small", conf, f"--snapshot={self.snapshot()}")
        self.assertFalse(self.boots())

    def test_capabilities_live_and_from_a_snapshot(self):
        cases = (
            ({"capabilities:cpu_info:vendor": "Intel", "capabilities:host": "cn2"}, 1),
            ({"capabilities:cpu_info:features": "<all-in> pge avx2"}, 0),
            ({"capabilities:cpu_info:topology:sockets": ">= 4", "vcpus_total": ">= 1"}, 2),
            ({"hypervisor_version": "> 1"}, 0),
            ({"hw:maxphysaddr_bits": "40"}, 0),
        )
        flavors = [self.flavor(f"picky{n}", specs) for n, (specs, _) in enumerate(cases)]
        conf, path = self.enable(), self.snapshot()
        for flavor, (specs, usable) in zip(flavors, cases, strict=True):
            with self.subTest(specs):
                self.assert_usable(usable, "--flavor", flavor, conf)
                self.assert_usable(usable, "--flavor", flavor, conf, f"--snapshot={path}")
                self.assertEqual(bool(usable), self.boots(flavor=flavor))
        stored = json.loads(path.read_text())["context"]["hypervisors"][0]
        self.assertEqual({"cpu_info", "vcpus_total"}, set(stored["capabilities"]))

    def test_isolated_hosts(self):
        secret = self.image("secret")
        for restricts, image, hosts in (
            (True, secret, ["cn1"]),
            (True, self.plain, ["cn2"]),
            (False, self.plain, ["cn1", "cn2"]),
        ):
            conf = self.enable(
                "IsolatedHostsFilter",
                isolated_hosts=["cn1"],
                isolated_images=[secret],
                restrict_isolated_hosts_to_isolated_images=restricts,
            )
            found = self.json("fit --flavor small --image", image, conf)
            self.assertEqual(hosts, sorted(host["name"] for host in found["hosts"]))
            self.assertEqual(hosts, [host for host in self.hosts if self.boots(host, image=image)])
