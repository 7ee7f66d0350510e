"""The labels of placement metrics, and its gauges of servers and projects."""

import subprocess
from collections import Counter
from pathlib import Path

from osc_placement.sandbox.demo import fixed_uuid
from tests.functional.fleet.test_exports import gauges
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import ServiceCase, new_uuid, on_the_default_service_only
from tests.support.fake_nova import FakeNova
from tests.support.proxy import Reply
from tests.support.sandbox import CLIENT_PYTHON

EVERYTHING = "metrics --failover --audit --projects"
ODD_VALUE = 'a="b",c\\n\\ {\n} Zürich 東京'


def samples(text):
    return [sample for family in gauges(text).values() for sample in family]


def servers(text):
    found = gauges(text)["placement_servers"]
    return {(one.labels["host"], one.labels["status"]): one.value for one in found}


@on_the_default_service_only
class LabelsTest(DemoCase):
    def test_every_series_gets_them_and_nothing_else_changes(self):
        added = {"region": "east", "_note2": ODD_VALUE}
        options = [f"--label={name}={value}" for name, value in added.items()]
        plain, labelled = (samples(self.ok(EVERYTHING, *words).stdout) for words in ([], options))
        self.assertIn("placement_audit_complete", [one.name for one in plain])
        self.assertEqual(
            [(one.name, one.labels | added) for one in plain],
            [(one.name, one.labels) for one in labelled],
        )
        # The last is the time.
        self.assertEqual([one.value for one in plain[:-1]], [one.value for one in labelled[:-1]])

    def test_a_bad_one_is_refused_before_any_request(self):
        proxy = self.through_proxy()
        for labels, why in (
            (["region"], "write it as <name>=<value>"),
            (["=east"], "a name has only"),
            (["data-centre=a"], "a name has only"),
            (["1st=a"], "a name has only"),
            (["région=a"], "a name has only"),
            (["region\n=a"], "a name has only"),
            (["__name__=a"], "Prometheus reserves"),
            (["region=east", "region=west"], "region is given twice"),
            (["region="], "value is empty"),
            (["region=Z\udcfcrich"], "not valid UTF-8"),
        ):
            with self.subTest(labels):
                options = [f"--label={label}" for label in labels]
                self.assertIn(why, self.fails("metrics --output", self.folder / "a", *options))
        self.assertEqual(([], []), (proxy.seen, list(self.folder.iterdir())))

    def test_a_name_of_any_gauge_is_refused_even_if_this_run_lacks_that_gauge(self):
        names = {name for one in samples(self.ok(EVERYTHING).stdout) for name in one.labels}
        self.assertLessEqual({"zone", "status", "project", "severity"}, names)
        for name in names:
            self.assertIn(
                f"already have the label {name}.", self.fails(f"metrics --label {name}=a")
            )

    def test_stdout_is_utf_8_in_any_locale(self):
        program = Path(CLIENT_PYTHON).with_name("placement")
        env = {**self.env, "PYTHONIOENCODING": "ascii"}
        argv = [program, "metrics", "--label", "city=Zürich"]
        printed = subprocess.run(argv, env=env, capture_output=True, check=True).stdout
        self.assertIn('city="Zürich"'.encode(), printed)


class StoredContextTest(DemoCase):
    def test_servers_are_counted_unasked_from_a_file_that_has_them(self):
        found = servers(self.ok("metrics").stdout)
        self.assertEqual(3, found["cn1", "ACTIVE"])
        self.assertEqual(1, found[fixed_uuid("b3", 1), "ACTIVE"])
        self.ok("snapshot --context", path := self.folder / "cloud.json")
        self.assertEqual(found, servers(self.ok("metrics --snapshot", path).stdout))

    def test_a_file_without_servers_gives_no_gauge(self):
        self.edit_context(lambda context: context.pop("servers"))
        result = self.ok("metrics --servers")
        self.assertNotIn("placement_servers", result.stdout)
        self.assertIn("No servers were counted: the snapshot has no servers", result.stderr)

    def test_a_selection_counts_only_its_hosts_servers(self):
        self.assertEqual({("cn1", "ACTIVE"): 3}, servers(self.ok("metrics cn1").stdout))

    def test_projects_equal_the_usage_commands_rows(self):
        self.assertNotIn("placement_project_used", self.ok("metrics").stdout)
        self.edit_context(lambda context: context["projects"].update(web=ODD_VALUE))
        keys = ("project_id", "project", "resource_class")
        for selection in ("", "cn1"):
            found = gauges(self.ok(f"metrics --projects {selection}").stdout)
            used = {
                tuple(map(one.labels.get, keys)): one.value
                for one in found["placement_project_used"]
            }
            rows = self.json(f"usage {selection}")
            self.assertIn(("web", ODD_VALUE, "VCPU"), used)
            self.assertEqual({tuple(map(row.get, keys)): row["used"] for row in rows}, used)


class LiveNovaTest(ServiceCase):
    program = "placement"

    def setUp(self):
        super().setUp()
        self.nova = self.enterContext(FakeNova())
        self.env = self.env | self.nova.variables
        hosts = {name: self.provider(name, VCPU=8) for name in ("busy", "empty")}
        for name, uuid in hosts.items():
            self.nova.add_hypervisor(name, uuid)
        self.provider("not Nova's", VCPU=8)
        for status in ("ACTIVE", "ACTIVE", "SHUTOFF"):
            self.nova.add_server(self.claim({hosts["busy"]: {"VCPU": 1}}), "busy", status)
        for status in ("ERROR", "SHELVED_OFFLOADED"):
            self.nova.add_server(new_uuid(), None, status)

    def requests_for_servers(self):
        return Counter(seen.target for seen in self.nova.proxy.seen if "/servers" in seen.path)

    def test_servers_are_not_listed_unasked(self):
        self.assertNotIn("placement_servers", self.ok("metrics").stdout)
        self.assertEqual({}, self.requests_for_servers())

    def test_they_are_counted_by_host_and_status(self):
        expected = {
            ("busy", "ACTIVE"): 2,
            ("busy", "SHUTOFF"): 1,
            ("empty", "ACTIVE"): 0,
            ("", "ERROR"): 1,
            ("", "SHELVED_OFFLOADED"): 1,
        }
        for option in ("--servers", "--failover"):
            self.assertEqual(expected, servers(self.ok("metrics", option).stdout))

    def test_counting_them_beside_failover_takes_no_request(self):
        self.cli("failover")
        needed = self.requests_for_servers()
        del self.nova.proxy.seen[:]
        self.ok("metrics --failover --servers")
        self.assertTrue(needed)
        self.assertEqual(needed, self.requests_for_servers())

    def test_hidden_servers_are_not_zero_servers(self):
        self.nova.intercept = lambda seen: Reply(403, b"") if "/servers" in seen.path else None
        result = self.ok("metrics --servers")
        self.assertNotIn("placement_servers", result.stdout)
        self.assertIn("No servers were counted: Nova refused", result.stderr)

    def test_a_nova_that_fails_to_list_them_fails_the_run(self):
        self.nova.intercept = lambda seen: Reply(500, b"") if "/servers" in seen.path else None
        self.assertIn("No metrics were written", self.fails("metrics --servers"))
