"""--nova-db and stored layouts, on the demo cloud."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from unittest import mock

from osc_placement import ask
from osc_placement.snapshots.context import context_of
from osc_placement.snapshots.document import read_document
from osc_placement.snapshots.text import FileText
from tests.functional.fleet.test_novas_terms import DemoCase
from tests.support import nova_database
from tests.support.case import on_the_default_service_only
from tests.support.sandbox import CLIENT_PYTHON

NFV2 = "c0000000-0000-4000-8000-000000000016"
PASSWORD = "hunter2-of-nova"


@on_the_default_service_only
class StoredLayoutsTest(DemoCase):
    def test_explain_names_the_cells_and_its_remedy_draws_them(self):
        answer = self.json("explain --flavor p1.large", exit=3)
        (reason,) = answer["nearest"][0]["reasons"]
        self.assertEqual(("filter", "NUMATopologyFilter"), (reason["code"], reason["constraint"]))
        self.assertIn("it has 12 free pinned CPUs, but 6 on each cell", reason["detail"])
        drawn = self.ok(reason["remedy"].partition(": placement ")[2], terminal=True).stdout
        self.assertRegex(drawn, r"(?s)NUMA cell 1.*6 of 8 free.*20 GiB of 24 GiB.*physnet1: 4 free")

    def test_the_tree_as_data(self):
        self.assertNotIn("numa", self.json("resource provider tree nfv1")[0])
        (row,) = self.json("resource provider tree nfv1 --numa")
        cells = row["numa"]["cells"]
        self.assertEqual([{"capacity": 8, "free": 6}] * 2, [cell["pinned_cpus"] for cell in cells])
        self.assertIsNone(self.json("resource provider tree cn-new --numa")[0]["numa"])

    def test_a_saved_plan_has_the_new_cells_in_either_format(self):
        for name in ("after.json", "after.yaml"):
            path = self.folder / name
            plan = self.json("rebalance --room-for p1.large --save-snapshot", path)
            answer = self.json("fit --flavor p1.large --snapshot", path)
            self.assertEqual((1, 1, True), (len(plan["moves"]), answer["fits"], answer["exact"]))

    def test_what_ifs_reach_the_cells(self):
        self.assertEqual(2, self.json("fit --flavor p1.large --add-like nfv1=1")["fits"])
        (row,) = self.json("resource provider tree cn3 --numa --suppose VCPU:allocation_ratio=2")
        self.assertEqual(16, row["numa"]["cells"][0]["shared_cpus"]["capacity"])

    def test_a_slip_in_a_stored_layout_is_named(self):
        original = self.env
        for change, cause in (
            ({"pinned_cpus": "0-x"}, "'0-x' is not like '0-3,8'"),
            ({"cores": "0,8"}, "no core has the dedicated CPU 1"),
            ({"id": 1}, "two cells have the same id"),
            ({"pages": [{"size_kb": 0, "total": 1}]}, "from the smallest up"),
        ):
            self.env = original
            self.edit_context(lambda c, change=change: c["layouts"][-1]["cells"][0].update(change))
            self.assertIn(cause, self.fails("fit --flavor p1.large"))


@on_the_default_service_only
class DatabaseTest(DemoCase):
    def setUp(self):
        super().setUp()
        self.stored_env = self.env
        document = read_document(FileText.of_file(self.env["PLACEMENT_CONTEXT"]))
        self.records, self.path = context_of(document).records, self.folder / "cell 1.db"
        self.url = nova_database.write(self.path, self.records.layouts, self.records.footprints)
        self.edit_context(lambda context: [context.pop(key) for key in ("layouts", "footprints")])

    def count(self, *words, **options):
        answer = self.cli("fit --flavor p1.large -f json", *words, **options).json()
        return answer["fits"], answer["exact"], " ".join(answer["unjudged"])

    def test_without_it_the_count_is_by_host_and_names_the_option(self):
        fits, exact, unjudged = self.count()
        self.assertEqual((2, False), (fits, exact))
        self.assertIn("--nova-db", unjudged)
        self.assertIn("--numa needs --nova-db", self.fails("resource provider tree --numa"))

    def test_the_option_or_the_variable_gives_each_answer_of_the_stored_layouts(self):
        before = self.path.read_bytes()
        for line in ("headroom", "failover", "drain nfv1", "rebalance --room-for p1.large"):
            stored = self.cli(f"{line} -f json", env=self.stored_env)
            self.assertEqual(stored, self.cli(f"{line} -f json --nova-db", self.url))
            self.assertEqual(
                stored, self.cli(f"{line} -f json", env={"PLACEMENT_NOVA_DB": self.url})
            )
        self.assertEqual(before, self.path.read_bytes())

    def test_a_snapshot_stores_the_layouts_and_not_the_url(self):
        plain, whole = self.folder / "plain.json", self.folder / "whole.json"
        self.ok("snapshot --context", plain)
        self.ok("snapshot --context", whole, "--nova-db", self.url)
        self.assertEqual((0, True, ""), self.count("--snapshot", plain, "--nova-db", self.url))
        self.assertNotIn("sqlite", whole.read_text())
        self.assertEqual(3, json.loads(whole.read_text())["format"])
        with mock.patch.dict(os.environ, self.env, clear=True):
            self.assertEqual(0, ask.load(plain, nova_db=self.url).fit(flavor="p1.large").fits)
        self.path.unlink()
        # The file's own layouts outrank the variable.
        with_variable = {"PLACEMENT_NOVA_DB": self.url}
        self.assertEqual((0, True, ""), self.count("--snapshot", whole, env=with_variable))
        self.assertEqual(2, self.cli("snapshot -", "--nova-db", self.url).exit)

    def test_one_odd_host_is_unjudged_by_itself(self):
        for change, why in (
            ("numa_topology = replace(numa_topology, '1.5', '1.9')", "version 1.9 of NUMACell"),
            ("deleted = 7", "no --nova-db has a row"),
        ):
            nova_database.change(self.path, f"UPDATE compute_nodes SET {change} WHERE uuid=?", NFV2)
            fits, exact, unjudged = self.count("--nova-db", self.url)
            self.assertEqual((1, False), (fits, exact))
            self.assertRegex(unjudged, f"^On nfv2, the NUMA layout could not be judged: .*{why}")

    def test_a_move_stays_among_the_hosts_of_one_database(self):
        nova_database.change(self.path, "DELETE FROM compute_nodes WHERE uuid = ?", NFV2)
        other = nova_database.write(self.folder / "cell2.db", self.records.layouts[-1:])
        env = {"PLACEMENT_NOVA_DB": f"{self.url} {other}"}
        self.assertEqual((0, True, ""), self.count(env=env))
        plan = self.json("drain nfv1", env=env, exit=3)
        self.assertIn("No host that it may use has room", plan["stuck"][0]["reason"])
        (host, *_) = self.json("explain --server router-1", env=env, exit=3)["nearest"]
        self.assertIn("server's Nova cell does not have it", host["reasons"][0]["detail"])

    def test_a_count_reads_one_table_and_a_database_that_fails_is_an_error(self):
        nova_database.change(self.path, "DROP TABLE instance_extra")
        self.assertEqual((0, True, ""), self.count("--nova-db", self.url))
        self.assertIn("no such table: instance_extra", self.fails("failover --nova-db", self.url))
        missing = self.folder / "missing.db"
        self.assertIn("unable to open", self.fails(f"headroom --nova-db sqlite:///{missing}"))
        self.assertFalse(missing.exists())

    def test_a_bad_url_gets_one_line_without_its_password(self):
        for url, cause in (
            (f"nova:{PASSWORD}@db/nova", "it is not a URL"),
            (f"mysql+pymysql://nova:x@{PASSWORD}@127.0.0.1/nova", "as %40"),
            (f"mysql+pymysql://nova:{PASSWORD}@127.0.0.1", "names no database"),
            (f"mysql+pymysql://nova:{PASSWORD}/nova", "it is not a URL"),
            (f"mysql+nothing://nova:{PASSWORD}@127.0.0.1/nova", "no driver is installed"),
            (f"mysql+pymysql://nova:{PASSWORD}@127.0.0.1/nova?plugin=x", "an option of it"),
            (" ", "it is empty"),
        ):
            with self.subTest(cause):
                said = self.fails("fit --flavor p1.large --nova-db", url)
                self.assertIn(cause, said)
                self.assertNotIn(PASSWORD, said)

    def test_neither_program_logs_or_repeats_a_password(self):
        url, log = f"mysql+nothing://nova:a b@{PASSWORD}@127.0.0.1/nova", self.folder / "log"
        for program in ("placement", "openstack"):
            for command in ("placement headroom", "resource provider list"):
                argv = [Path(CLIENT_PYTHON).with_name(program), "--debug", "--log-file", log]
                argv += [*command.split(), "--nova-db", url]
                done = subprocess.run(argv, env=self.env, capture_output=True, text=True)
                self.assertNotEqual(0, done.returncode)
                self.assertIn("--nova-db", done.stderr)
                self.assertNotIn(PASSWORD, done.stdout + done.stderr + log.read_text())

    def test_printed_commands_carry_the_option_but_no_secret(self):
        def command(url):
            return self.json("waves nfv1 --nova-db", url)["waves"][0]["command"]

        self.assertIn(self.url, shlex.split(command(self.url)))
        self.assertIn('--nova-db "$PLACEMENT_NOVA_DB"', command(f"{self.url}?password={PASSWORD}"))
        answer = self.json("explain --flavor p1.large --nova-db", self.url, exit=3)
        self.assertEqual(self.url, shlex.split(answer["nearest"][0]["reasons"][0]["remedy"])[-1])
