"""placement metrics and placement report, on the demo cloud."""

import html
import os
import stat
import time

from prometheus_client.parser import text_string_to_metric_families

from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import on_the_default_service_only
from tests.support.fake_nova import FakeNova
from tests.support.proxy import Reply

ODD = '<img src=x onerror="document.title=1">\\ {a="b"} &amp;'


def gauges(text):
    return {family.name: family.samples for family in text_string_to_metric_families(text)}


class MetricsTest(DemoCase):
    def test_the_gauges_equal_the_commands_answers(self):
        found = gauges(self.ok("metrics --failover --audit").stdout)

        def values(name, *labels):
            samples = found[f"placement_{name}"]
            return {tuple(s.labels[key] for key in labels): s.value for s in samples}

        for column in ("capacity", "used"):
            summed = {}
            for (host, _, name), value in values(
                column, "host", "provider", "resource_class"
            ).items():
                summed[host, name] = summed.get((host, name), 0) + value
            rows = self.json("capacity --by host")
            self.assertEqual({(r["name"], r["resource_class"]): r[column] for r in rows}, summed)
        self.assertEqual(
            {(row["flavor"], row["name"]): row["fits"] for row in self.json("headroom --by zone")},
            values("flavor_fits", "flavor", "zone"),
        )
        self.assertEqual(
            {(row["name"],): row["survives"] for row in self.json("failover", exit=3)},
            values("failover_survives", "host"),
        )
        self.assertEqual({("no_inventory",): 1}, values("audit_findings", "kind"))
        self.assertIn(("cn1", "ceph"), values("host_aggregate_info", "host", "aggregate"))
        self.assertAlmostEqual(time.time(), values("metrics_timestamp_seconds")[()], delta=600)

    def test_a_failed_run_leaves_the_old_file_which_anyone_may_read(self):
        self.addCleanup(os.umask, os.umask(0o077))
        self.assertEqual("", self.ok("metrics --output", path := self.folder / "a.prom").stdout)
        self.assertEqual(0o644, stat.S_IMODE(path.stat().st_mode))
        before, live = path.read_text(), self.env
        self.through_proxy(lambda seen: Reply(500, b"") if "invent" in seen.path else None)
        self.fails("metrics --output", path)
        with FakeNova() as nova:
            nova.intercept = lambda seen: Reply(500, b"") if "hyperv" in seen.path else None
            self.env = {k: v for k, v in live.items() if k != "PLACEMENT_CONTEXT"} | nova.variables
            self.assertIn("No metrics were written", self.fails("metrics --output", path))
        self.assertEqual(([path], before), (list(self.folder.iterdir()), path.read_text()))

    def test_a_snapshot_is_as_old_as_its_file_and_is_never_overwritten(self):
        self.ok("snapshot", path := self.folder / "cloud.json")
        os.utime(path, (1000, 1000))
        found = gauges(self.ok("metrics --snapshot", path).stdout)
        self.assertEqual(1000, found["placement_metrics_timestamp_seconds"][0].value)
        self.assertIn("it is the snapshot", self.fails("report", path, "--snapshot", path))


@on_the_default_service_only
class NamesTest(DemoCase):
    def test_a_name_stays_text(self):
        def rename(context):
            context["flavors"][0]["name"] = f"flavor{ODD}"
            context["projects"] = dict.fromkeys(context["projects"], f"project{ODD}")

        self.edit_context(rename)
        self.provider(f"host{ODD}", VCPU=1)
        found = gauges(self.ok("metrics").stdout)
        self.assertIn(f"host{ODD}", {s.labels["host"] for s in found["placement_used"]})
        self.assertIn(f"flavor{ODD}", {s.labels["flavor"] for s in found["placement_flavor_fits"]})
        page = self.ok("report -").stdout
        self.assertNotIn("<img", page)
        for kind in ("host", "flavor", "project"):
            self.assertIn(kind + ODD, html.unescape(page))


@on_the_default_service_only
class ReportTest(DemoCase):
    def test_it_opens_with_what_needs_attention(self):
        self.ok("report", path := self.folder / "report.html")
        opening = path.read_text().partition("How full each zone is")[0]
        for sentence in (
            "a failure would leave some servers with nowhere to go",
            "No zone has room for 2 flavors: p1.large, r1.xlarge.",
            "1 host is disabled: cn5.",
        ):
            self.assertIn(sentence, opening)

    def test_a_selection_or_a_what_if_is_told_before_any_figure(self):
        page = self.ok("report - cn1 cn2 --add-like cn1=1").stdout
        opening = page.partition("<section")[0]
        self.assertIn("only 3 hosts, out of 10 hosts and 2 bare-metal nodes.", opening)
        self.assertIn("This is not the real cloud: it supposes 1 more host like cn1.", opening)
        self.assertIn("No selected host has room for", page)

    def test_without_nova_it_says_what_is_missing(self):
        self.env = {key: value for key, value in self.env.items() if key != "PLACEMENT_CONTEXT"}
        result = self.ok("report -")
        self.assertIn("No flavors are known", result.stdout)
        self.assertIn("hypervisors are not known", result.stderr)
        self.assertIn("hypervisors are not known", result.stdout.partition("</section>")[0])
