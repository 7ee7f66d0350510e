"""placement metrics and the alert rules, with Prometheus's own programs."""

import subprocess

from tests.functional.fleet.test_exports import ODD
from tests.functional.fleet.test_metrics_labels import EVERYTHING, ODD_VALUE, samples
from tests.integration.services.locations import system_program
from tests.integration.services.prometheus import RULES, Prometheus
from tests.support.case import ServiceCase


class PrometheusTest(ServiceCase):
    program = "placement"
    sandbox_args = ("--demo",)

    def promtool(self, *words, text=""):
        command = [system_program("promtool"), *words]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)

    def test_promtool_accepts_the_metrics(self):
        self.provider(f"host{ODD}", VCPU=1)
        text = self.ok(EVERYTHING, f"--label=note={ODD_VALUE}").stdout
        self.promtool("check", "metrics", text=text)

    def test_the_alert_rules(self):
        self.promtool("test", "rules", *RULES.parent.glob("*.test.yml"))

    def test_a_scrape_gives_the_commands_numbers(self):
        self.provider(f"host{ODD}", VCPU=7)
        with Prometheus() as prometheus:
            self.ok("metrics --failover --output", prometheus.text_files / "placement.prom")
            series = prometheus.query("sum by (resource_class) (placement_capacity)")
            self.assertEqual(
                {row["resource_class"]: row["capacity"] for row in self.json("capacity --total")},
                {labels["resource_class"]: value for labels, value in series},
            )
            ((labels, _),) = prometheus.query("placement_capacity == 7")
            self.assertEqual(f"host{ODD}", labels["host"])
            self.assertEqual(0, prometheus.query("node_textfile_scrape_error")[0][1])
            at_risk = sum(row["survives"] is False for row in self.json("failover", exit=3))
            self.assertEqual(
                at_risk, prometheus.query("count(placement_failover_survives == 0)")[0][1]
            )

    def test_two_regions_files_in_one_folder_both_arrive(self):
        written = {}
        with Prometheus() as prometheus:
            for number, region in enumerate(("east", ODD_VALUE)):
                # The second has one host more, and all others have the same names in both.
                self.provider(f"new{number}", VCPU=7)
                path = prometheus.text_files / f"{number}.prom"
                self.ok(EVERYTHING, f"--label=region={region}", "--output", path)
                written[region] = len(samples(path.read_text()))
            prometheus.query("count(placement_metrics_timestamp_seconds) == 2")
            arrived = prometheus.query('count by (region) ({__name__=~"placement_.+"})')
            self.assertEqual(written, {labels["region"]: count for labels, count in arrived})
            self.assertEqual(0, prometheus.query("node_textfile_scrape_error")[0][1])
