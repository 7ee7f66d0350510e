"""The report of the demo and of a realistic fleet, in headless Chromium."""

import json
import re
import subprocess
from collections import Counter

from osc_placement.sandbox import fleet, fleet_context
from tests.integration.browser import Page, one_line
from tests.integration.page_case import PageCase
from tests.support.sandbox import clean_environment

DOMAIN = ".dc1.cloud.example.internal"
UNITS = {"GiB": 1, "TiB": 2**10, "PiB": 2**20}


def first_words(rows):
    return [row[0].split()[0] for row in rows]


class DemoTest(PageCase):
    @classmethod
    def setUpClass(cls):
        path = cls.new_folder() / "report.html"
        command = ["placement-sandbox", "--demo", "--", "placement", "report", path]
        subprocess.run(command, env=clean_environment(), check=True, capture_output=True)
        cls.page = Page(path)

    def test_each_zone_has_its_own_limit(self):
        self.assert_says(
            "Flavor Any zone az1 az2 nova (only bare metal)",
            "m1.small 66 disk, memory 25 disk 41 memory, disk 0 VCPU",
        )

    def test_the_counts_of_hosts_agree_and_say_what_they_leave_out(self):
        self.assert_says(
            "9 hosts and 2 bare-metal nodes, with 14 servers",
            "For 5 of 9 hosts, every server would fit on the other hosts. That includes 2 empty",
            "the worst first. It leaves out the 2 bare-metal nodes.",
            "cn-new unknown to Nova, no inventory",
            "1 host is disabled: cn5.",
        )
        for survey in self.page.surveys.values():
            counts = [len(survey["rows"][section]) for section in ("hosts", "failover")]
            self.assertEqual([9, 9], counts)
            self.assertNotRegex(survey["text"], r"\b1 (hosts|servers|bare-metal nodes)")

    def test_a_projects_share_has_its_number(self):
        self.assert_says("web 38 8 140 GiB 1 TiB 30.4%")

    def test_sizes_sort_by_value(self):
        probe = """page.heading("zone-details", "Free").click();
            return page.rows()["zone-details"].slice(0, 4).map(row => row[2])"""
        for free in self.page.ask(probe).values():
            self.assertEqual(["4.4 TiB", "460 GiB", "268", "24"], free)

    def test_nothing_is_lost(self):
        self.assert_nothing_is_lost()


class FleetTest(PageCase):
    """Of 200 hosts, 180 are no bare metal. They are in three zones, and have two pools."""

    @classmethod
    def setUpClass(cls):
        cls.cloud = fleet.build(200)
        cls.records = fleet_context.records(cls.cloud)
        cls.page = cls.page_of(cls.cloud, cls.records)
        cls.opened = cls.page.surveys["desktop"]["opened_rows"]

    def percent_used(self, uuids, name):
        states = [self.cloud.states[uuid] for uuid in uuids]
        states = [state for state in states if name in state.inventories]
        capacity = sum(state.inventories[name].capacity for state in states)
        return 100 * sum(state.usage[name] for state in states) / capacity

    def test_it_reads_the_same_without_scripts_and_asks_for_nothing(self):
        surveys = self.page.surveys
        self.assertEqual(surveys["desktop"]["text"], surveys["no scripts"]["text"])
        has_filter = {screen: survey["has_filter"] for screen, survey in surveys.items()}
        self.assertEqual({"desktop": True, "phone": True, "no scripts": False}, has_filter)
        for survey in surveys.values():
            self.assertEqual((["data:,"], 0), (survey["links"], survey["requests"]))
        self.assertNotRegex(self.page.source, r"url\(|@import|https?:")

    def test_pools_have_rows_and_a_warning_and_do_not_hide_in_the_hosts_disk(self):
        topology = self.cloud.topology
        for pool in topology.pools:
            name, percent = topology.name_of(pool), int(self.percent_used([pool], "DISK_GB"))
            self.assert_says(f"{name} ({percent}%)")
            for medium, text in self.page.texts.items():
                self.assertRegex(
                    text, rf"{name} disk for \d+ hosts in [az\d, ]+ {percent}%", medium
                )
        self.assert_says(
            "2 shared pools are at least 85% full",
            f"Pool disk in use {int(self.percent_used(topology.pools, 'DISK_GB'))}%",
            f"Host disk in use {int(self.percent_used(topology.hosts, 'DISK_GB'))}%",
        )

    def test_every_row_can_be_reached(self):
        projects = {consumer.project_id for consumer in self.cloud.consumers.values()}
        stranded = int(re.search(r"free on (\d+) running hosts", self.page.texts["paper"])[1])
        counts = {"failover": 180, "hosts": 180, "projects": len(projects), "stranded": stranded}
        for screen, survey in self.page.surveys.items():
            for section, count in counts.items():
                shown = len(survey["rows"][section]), len(survey["opened_rows"][section])
                self.assertEqual((15, count), shown, (screen, section))
        failing = sum(row[2] == "no" for row in self.opened["failover"])
        self.assertGreater(failing, 15)
        self.assert_says(f"For {failing} of 180 hosts, a failure", "the first 15 of 180 hosts")
        on_paper = Counter(" ".join(self.page.opened_sheets).split())
        names = Counter(name for section in counts for name in first_words(self.opened[section]))
        self.assertEqual({}, dict(names - on_paper))

    def test_the_filter_finds_a_full_name_in_every_table_also_where_it_is_folded(self):
        sections = ("failover", "stranded", "hosts")
        folded = [set(first_words(self.opened[section][15:])) for section in sections]
        name = min(set.intersection(*folded))
        disabled = first_words(self.opened["offline"])[0]
        node, node_name = list(self.records.nodes.items())[-1]
        typed = [f" {name}{DOMAIN}".upper(), disabled + DOMAIN, node, "nowhere", ""]
        probe = f"""return {json.dumps(typed)}.map(text => {{
              page.type(text);
              return [page.rows(), page.all("#matches")[0].innerText];
            }})"""
        for screen, answers in self.page.ask(probe).items():
            by_name, by_disabled, by_node, by_nothing, cleared = answers
            found = {section: first_words(rows) for section, rows in by_name[0].items()}
            self.assertEqual({section: [name] for section in sections}, found)
            self.assertIn("3 rows match", by_name[1])
            self.assertEqual([disabled], first_words(by_disabled[0]["offline"]))
            self.assertEqual([node_name], first_words(by_node[0]["bare-metal"]))
            self.assertEqual([{}, "0 rows match “nowhere”."], by_nothing)
            self.assertEqual([self.page.surveys[screen]["rows"], ""], cleared)

    def test_each_zone_is_one_row_on_the_first_screen_and_the_fullest_is_named(self):
        def memory_used(number):
            states = self.cloud.states.items()
            members = [uuid for uuid, s in states if fleet.zone_uuid(number) in s.aggregates]
            return self.percent_used(members, "MEMORY_MB")

        fullest = max((1, 2, 3), key=memory_used)
        self.assert_says(f"fullest zone is az{fullest}: {int(memory_used(fullest))}% of its memory")
        for screen, survey in self.page.surveys.items():
            self.assertEqual(3, survey["zones_on_first_screen"], screen)

    def test_bare_metal_is_summed_for_each_zone(self):
        nodes = [int(row[-1].split(" of ")[1]) for row in self.opened["zones"]]
        self.assertEqual([4, 8, 8], sorted(nodes))
        for section in ("zones", "totals", "zone-details"):
            self.assertNotIn("BAREMETAL", str(self.opened[section]))

    def test_a_heading_shows_that_it_sorts_and_sorts_folded_rows_too(self):
        probe = """const heading = page.heading("projects", "disk");
            const look = () => [
              page.view.getComputedStyle(heading, "::after").content,
              page.rows().projects.map(row => row[heading.cellIndex])];
            const before = look();
            heading.click();
            const down = look();
            heading.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}));
            return [before, down, look()]"""

        def gib(text):
            number, unit = text.split()
            return float(number) * UNITS[unit]

        disks = sorted((row[4] for row in self.opened["projects"]), key=gib)
        for before, down, up in self.page.ask(probe).values():
            self.assertEqual("↕▼▲", "".join(mark[-2] for mark, _ in (before, down, up)))
            self.assertEqual((disks[::-1][:15], disks[:15]), (down[1], up[1]))

    def test_a_long_tables_headings_stay_on_the_screen(self):
        probe = """page.openAll();
            page.all("#hosts tbody tr")[100].scrollIntoView();
            return Math.round(page.all("#hosts thead")[0].getBoundingClientRect().top)"""
        self.assertEqual({"desktop": 0, "phone": 0}, self.page.ask(probe))

    def test_headings_are_printed_on_each_sheet_that_their_table_reaches(self):
        tables = {
            "Host Zone VCPU PCPU memory disk": r"-n\d\d az\d (\d+%|\u2013) (\d+%|\u2013) \d+%",
            "Host Zone All fit? Limit Servers With no host": r"az\d (yes|no) ",
        }
        sheets = [one_line(sheet) for sheet in self.page.opened_sheets]
        for headings, row in tables.items():
            with_rows = [sheet for sheet in sheets if re.search(row, sheet)]
            self.assertGreater(len(with_rows), 2)
            self.assertEqual([], [sheet for sheet in with_rows if headings not in sheet])

    def test_it_prints_on_a_few_sheets_and_says_how_to_print_the_rest(self):
        self.assertLessEqual(len(self.page.sheets), 8)
        self.assertIn("To print the rest, tick “Show all”", self.page.texts["paper"])

    def test_each_box_of_the_map_has_the_colour_that_the_key_gives_its_number(self):
        self.assert_says("0 to 59% 60 to 84% 85 to 94% 95% or more \xd7 disabled or down")
        probe = """const colour = element => page.view.getComputedStyle(element).backgroundColor;
            return [page.shown("#map .key i").map(colour),
              page.shown(".map span").map(box => [box.innerText, colour(box)])]"""
        for key, boxes in self.page.ask(probe).values():
            self.assertEqual((5, 180), (len(set(key)), len(boxes)))
            for text, colour in boxes:
                place = 4 if text == "\xd7" else sum(int(text) >= least for least in (60, 85, 95))
                self.assertEqual(key[place], colour, text)

    def test_nothing_is_lost(self):
        self.assert_nothing_is_lost()
