"""The Grafana dashboard's queries, on a real Prometheus that has days of history."""

import json
import math
import string
import time

import yaml

from tests.integration.services.locations import ROOT
from tests.integration.services.prometheus import RULES, Prometheus
from tests.support.case import ServiceCase

DASHBOARD = json.loads((ROOT / "contrib" / "grafana" / "placement.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"]}
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
DAYS_LEFT = "Days until a zone runs out"
HOUR = 3600
# Prometheus takes no history for the hours that it keeps in memory.
END = (int(time.time()) // HOUR - 4) * HOUR


def filled(expression, **chosen):
    """As Grafana sends it. A variable that is not chosen has its default."""
    values = {name: one.get("allValue") for name, one in VARIABLES.items()}
    values |= {"days": VARIABLES["days"]["current"]["value"], "__range": "14d"}
    return string.Template(expression.replace("$1", "$$1")).substitute(values | chosen)


def history(text, memory_a_day):
    """Four days that end with this output, in which cn1's use of memory has grown evenly."""
    lines = [line.rpartition(" ") for line in text.splitlines() if not line.startswith("#")]
    for series, _, last in lines:
        is_memory = series.startswith("placement_used{") and "MEMORY_MB" in series
        growth = memory_a_day / 24 if is_memory and 'host="cn1"' in series else 0
        for hours_ago in range(96, -1, -1):
            yield f"{series} {float(last) - growth * hours_ago} {END - hours_ago * HOUR}"


class DashboardTest(ServiceCase):
    program = "placement"
    sandbox_args = ("--demo",)

    def start(self, growth_by_option):
        lines = []
        for option, growth in growth_by_option.items():
            lines += history(self.ok(f"metrics --failover --projects {option}").stdout, growth)
        self.prometheus = self.enterContext(Prometheus(lines))

    def panel(self, title, at=END, **chosen):
        found = []
        for target in PANELS[title]["targets"]:
            ask = self.prometheus.query_day_before if target["range"] else self.prometheus.query_at
            found += ask(at, filled(target["expr"], **chosen))
        return found

    def assert_every_panel_has_data(self, **chosen):
        for title in PANELS:
            with self.subTest(title, **chosen):
                values = [value for _, value in self.panel(title, **chosen)]
                self.assertTrue(values)
                self.assertTrue(all(map(math.isfinite, values)), values)

    def choices(self, variable):
        """What Grafana's ``label_values(series, label)`` offers."""
        arguments = VARIABLES[variable]["query"].removeprefix("label_values(").removesuffix(")")
        series, _, label = arguments.rpartition(", ")
        found = self.prometheus.query_at(END, filled(series))
        return {labels[label] for labels, _ in found if label in labels}

    def test_every_query_has_data_without_a_region(self):
        self.start({"": 2400})
        self.assert_every_panel_has_data()
        self.assertEqual(set(), self.choices("region"))
        self.assertEqual({"az1", "az2"}, self.choices("zone") - {"nova"})

    def test_every_query_keeps_two_regions_apart(self):
        self.start({"--label region=east": 2400, "--label region=west": 4800})
        self.assertEqual({"east", "west"}, self.choices("region"))
        self.assert_every_panel_has_data()
        self.assert_every_panel_has_data(region="west", zone="az1")
        for title in (title for title, panel in PANELS.items() if panel["type"] != "stat"):
            for chosen, regions in ((".*", {"east", "west"}), ("west", {"west"})):
                with self.subTest(title, region=chosen):
                    found = self.panel(title, region=chosen)
                    self.assertEqual(regions, {labels.get("region") for labels, _ in found})

    def test_the_days_left_and_the_hosts_to_add(self):
        growth = {"fast": 48000, "slow": 2400, "flat": 0, "falling": -2400}
        self.start({f"--label region={region}": amount for region, amount in growth.items()})
        rows = self.json("capacity --by host --zone az1")
        memory = [row for row in rows if row["resource_class"] == "MEMORY_MB"]
        free = sum(row["capacity"] - row["used"] for row in memory)
        host_size = sum(row["capacity"] for row in memory) / len(memory)

        def by_region(series):
            return {labels["region"]: round(value, 3) for labels, value in series}

        days = {region: round(free / growth[region], 3) for region in ("fast", "slow")}
        found = self.panel(DAYS_LEFT)
        self.assertEqual(days, by_region(found))
        self.assertEqual(
            [("az1", "MEMORY_MB")] * 2,
            [(labels["zone"], labels["resource_class"]) for labels, _ in found],
        )
        self.assertAlmostEqual(days["fast"], self.panel("First to run out")[0][1], places=2)
        self.assertEqual([], self.panel(DAYS_LEFT, at=END - 48 * HOUR), "two days are too few")

        to_add = by_region(self.panel("Hosts to add for the next $days days", zone="az1"))
        needed = {region: math.ceil((90 * growth[region] - free) / host_size) for region in days}
        self.assertEqual({**needed, "flat": 0, "falling": 0}, to_add)

        groups = yaml.safe_load(RULES.read_text())["groups"]
        alerts = {rule["alert"]: rule["expr"] for group in groups for rule in group["rules"]}
        alerting = self.prometheus.query_at(END, alerts["PlacementZoneRunsOutSoon"])
        self.assertEqual({"fast": days["fast"]}, by_region(alerting))

    def test_everything_uses_the_chosen_data_source(self):
        self.assertEqual("datasource", VARIABLES["datasource"]["type"])
        targets = [target for panel in PANELS.values() for target in panel["targets"]]
        for user in (*PANELS.values(), *targets, VARIABLES["region"], VARIABLES["zone"]):
            self.assertEqual("${datasource}", user["datasource"]["uid"])
