"""The time and the region that placement snapshot --context stores, and what uses them."""

import datetime
import json
import os

import yaml

from osc_placement import ask
from tests.functional.fleet.test_exports import ODD, gauges
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support.case import on_the_default_service_only

IN_THE_EAST = {"OS_REGION_NAME": "east"}
LONG_AGO = "2001-09-09T01:46:40Z"
LONG_AGO_IN_SECONDS = 1_000_000_000


def now():
    return datetime.datetime.now(datetime.UTC)


@on_the_default_service_only
class ProvenanceTest(DemoCase):
    def snapshot_with(self, **keys):
        """A snapshot with a context, and with these keys in place of its own time."""
        stored = json.loads(self.ok("snapshot - --context").stdout)
        del stored["taken_at"]
        (path := self.folder / "cloud.json").write_text(json.dumps(stored | keys))
        return path

    def saved_plan(self, line, *words, **options):
        self.ok(line, *words, "--save-snapshot", path := self.folder / "after.json", **options)
        return json.loads(path.read_text())

    def time_of_metrics(self, *words, **options):
        found = gauges(self.ok("metrics --snapshot", *words, **options).stdout)
        return found["placement_metrics_timestamp_seconds"][0].value

    def test_it_stores_when_the_read_began_and_the_region(self):
        reads = []

        def note_the_time(seen):
            if seen.path == "/resource_providers":
                reads.append(now())

        self.through_proxy(note_the_time)
        for name in ("cloud.json", "cloud.yaml"):
            del reads[:]
            before = now().replace(microsecond=0)
            self.ok("snapshot --context", path := self.folder / name, env=IN_THE_EAST)
            stored = yaml.safe_load(path.read_text())
            self.assertEqual((3, "east"), (stored["format"], stored["region"]))
            self.assertRegex(stored["taken_at"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")
            taken_at = datetime.datetime.fromisoformat(stored["taken_at"])
            self.assertTrue(before <= taken_at <= reads[0], (before, taken_at, reads))

    def test_an_unknown_region_is_left_out(self):
        stored = json.loads(self.ok("snapshot - --context").stdout)
        self.assertEqual(["context", "taken_at"], list(stored)[-2:])

    def test_a_file_without_a_context_has_neither(self):
        plain = json.loads(self.ok("snapshot -", env=IN_THE_EAST).stdout)
        planned = self.saved_plan("drain cn3 --placement-only", env=IN_THE_EAST)
        for stored in (plain, planned):
            self.assertEqual((1, "consumers"), (stored["format"], list(stored)[-1]))

    def test_a_saved_plan_has_those_of_the_cloud_that_it_started_from(self):
        path = self.snapshot_with(taken_at=LONG_AGO, region="west")
        for line in ("drain cn3", "rebalance --groups"):
            with self.subTest(line):
                saved = self.saved_plan(line, "--snapshot", path, env=IN_THE_EAST)
                self.assertEqual((LONG_AGO, "west"), (saved["taken_at"], saved["region"]))
                before = now().replace(microsecond=0)
                saved = self.saved_plan(line, env=IN_THE_EAST)
                self.assertEqual("east", saved["region"])
                self.assertLessEqual(before, datetime.datetime.fromisoformat(saved["taken_at"]))

    def test_a_plan_on_a_file_of_format_2_is_saved_as_format_2(self):
        context = json.loads(self.snapshot_with().read_text())["context"]
        saved = self.saved_plan("drain cn3 --snapshot", self.snapshot_with(context=context))
        self.assertEqual((3, "context"), (saved["format"], list(saved)[-1]))
        for part in ("ports", "networks", "subnets", "volumes", "layouts", "footprints"):
            del context[part]
        for server in context["servers"]:
            server.pop("fault", None)
        path = self.snapshot_with(format=2, context=context)
        saved = self.saved_plan("drain cn3 --snapshot", path)
        self.assertEqual((2, "context"), (saved["format"], list(saved)[-1]))

    def test_metrics_use_the_stored_time_or_else_that_of_the_file(self):
        path = self.snapshot_with(taken_at=LONG_AGO)
        self.assertEqual(LONG_AGO_IN_SECONDS, self.time_of_metrics(path))
        self.assertEqual(LONG_AGO_IN_SECONDS, self.time_of_metrics("-", stdin=path.read_text()))
        os.utime(path := self.snapshot_with(region="west"), (1000, 1000))
        self.assertEqual(1000, self.time_of_metrics(path))

    def test_the_report_names_the_time_and_the_region(self):
        path = self.snapshot_with(taken_at=LONG_AGO, region="west")
        self.assertIn(
            "From the snapshot cloud.json of region west, taken 2001-09-09 01:46 UTC.",
            self.ok("report - --snapshot", path, env=IN_THE_EAST).stdout,
        )
        self.assertIn(
            "From a snapshot of region west, taken 2001-09-09 01:46 UTC.",
            self.ok("report - --snapshot -", stdin=path.read_text()).stdout,
        )
        live = self.ok("report -", env=IN_THE_EAST).stdout
        self.assertIn("From the live cloud of region east, read ", live)
        os.utime(path := self.snapshot_with(region=ODD), (60, 60))
        page = self.ok("report - --snapshot", path).stdout
        self.assertIn(", last changed 1970-01-01 00:01 UTC.", page)
        self.assertNotIn("<img", page)

    def test_whatever_reads_a_snapshot_takes_format_3(self):
        path = self.snapshot_with(taken_at=LONG_AGO, region="west")
        self.assertEqual([], self.json("diff --allocations --prune", path))
        self.assertEqual([], self.json("diff --allocations --prune", path, path))
        self.assertEqual([], self.json("apply --allocations", path))
        fits = self.json("fit --flavor m1.small")["fits"]
        self.assertEqual(fits, self.json("fit --flavor m1.small --context", path)["fits"])
        self.assertEqual(fits, ask.load(path).fit(flavor="m1.small").fits)
