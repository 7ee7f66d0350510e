"""Faults, batches, resizes, ports and volumes on the demo cloud, whose context is a file."""

import json

from osc_placement import ask
from osc_placement.api import InvalidInput, Request, RequestGroup
from tests.functional.fleet import test_novas_terms


class TicketTest(test_novas_terms.DemoCase):
    def edit_server(self, name, **fields):
        def change(context):
            next(found for found in context["servers"] if found["name"] == name).update(fields)

        self.edit_context(change)

    def test_a_faults_text_stays_text(self):
        fault = "{host} of cn1.example.com\x1b[2J said:\nno \u202e%s"
        self.edit_server("web-3", fault=fault)
        self.assertEqual(fault, self.json("explain --server web-3", exit=3)["fault"])
        first, *_ = self.cli("explain --server web-3").stdout.splitlines()
        self.assertRegex(first, r"^Nova's fault: \{host\} of cn1.example.com.+ said: no .+%s$")
        self.assertTrue(first.isprintable(), first)

    def test_a_count_is_judged_as_fit_counts_it(self):
        for words in ("--flavor m1.large --zone az2", "--resource MEMORY_MB=65536"):
            fits = self.json(f"fit {words}")["fits"]
            answer = self.json(f"explain {words} --count {fits}")
            self.assertEqual((fits, fits), (answer["asked"], answer["fits"]))
            answer = self.json(f"explain {words} --count {fits + 1}", exit=3)
            self.assertIn(f"and only {fits} fit. The limit is MEMORY_MB", answer["summary"])
            self.assertNotRegex(answer["summary"], "not the obstacle|stands in the way")
        answer = self.json("explain --server web-3 --count 2", exit=3)
        self.assertEqual((2, 0), (answer["asked"], answer["fits"]))
        self.json("explain --server web-3 --count 2 --add-like cn2=2")

    def test_a_resize_leaves_behind_the_devices_of_the_old_flavor(self):
        self.json("explain --server train-1", exit=3)
        self.assertNotIn("VGPU", self.json("explain --server train-1 --flavor m1.large")["query"])

    def test_a_resize_that_would_shrink_a_disk(self):
        answer = self.json("explain --server db-1 --flavor m1.small", exit=3)
        self.assertIn("root disk would shrink from 200 to 50 GiB", answer["summary"])

    def test_questions_that_do_not_fit_the_server(self):
        for words, cause in (
            ("web-3 --flavor m1.small", "has no host, so it cannot be resized"),
            ("web-1 --count 2", "--count is for boots"),
            ("web-1 --volume gold-disk", "was built from an image"),
            ("web-3 --port uplnk", "Did you mean 'uplink'?"),
            ("web-3 --port ''", "it is empty"),
        ):
            self.assertIn(cause, self.fails(f"explain --server {words}"))

    def test_a_ports_group_goes_by_the_ports_name(self):
        drawn = self.cli("explain --server web-3 --port uplink").stdout
        self.assertIn("No host takes uplink:NET_BW_EGR", " ".join(drawn.split()))

    def test_the_line_that_fit_prints_keeps_ports_and_volumes(self):
        words = "--flavor m1.small --port uplink --network public --volume gold-disk"
        self.assertIn(f"placement explain {words}", self.cli(f"fit {words}").stdout)

    def test_a_filter_that_can_be_judged_is_ignored_only_on_paper(self):
        (conf := self.folder / "nova.conf").write_text(
            "[filter_scheduler]\nenabled_filters = IoOpsFilter,SiteFilter,"
            "ServerGroupAntiAffinityFilter"
        )
        for name, has_commands in (("SiteFilter", True), ("IoOpsFilter", False)):
            plan = self.json("waves cn3 --nova-conf", conf, "--ignore-filter", name)
            self.assertEqual(has_commands, f"--ignore-filter {name}" in str(plan["waves"]))
        result = self.cli("drain cn3 --execute --yes --ignore-filter IoOpsFilter --nova-conf", conf)
        self.assertEqual(2, result.exit)
        self.assertIn("excludes --ignore-filter IoOpsFilter", result.stderr)

    def test_the_ids_in_a_file_may_be_in_upper_case(self):
        stored = json.loads(self.ok("snapshot - --context").stdout)
        context = stored["context"]
        web, (port,), (volume,) = context["servers"][0], context["ports"], context["volumes"]
        del web["image"]
        web["volumes"], port["server"] = [volume["id"].upper()], web["uuid"].upper()
        (path := self.folder / "cloud.json").write_text(json.dumps(stored))
        query = self.json("explain --snapshot", path, "--server", web["name"], exit=3)["query"]
        self.assertRegex(query, "CUSTOM_GOLD.*NET_BW_EGR")

    def test_python_takes_the_same_keywords(self):
        self.ok("snapshot --context", path := self.folder / "cloud.json")
        cloud = ask.load(path)
        self.assertIn("No valid host", cloud.explain(server="web-3").fault)
        batch = cloud.explain(flavor="m1.large", count=500)
        self.assertEqual((500, False), (batch.asked, batch.possible))
        self.assertEqual("m1.medium", cloud.explain(server="web-1", flavor="m1.medium").flavor)
        self.assertEqual(0, cloud.fit(flavor="m1.small", port="uplink").fits)
        gold = cloud.fit(flavor="m1.small", image="gold-appliance", boot_from_volume=True)
        self.assertEqual(gold.hosts, cloud.fit(flavor="m1.small", volume="gold-disk").hosts)
        with self.assertRaisesRegex(InvalidInput, "need a flavor or a server"):
            cloud.explain(Request({"": RequestGroup({"VCPU": 1})}), port="uplink")
