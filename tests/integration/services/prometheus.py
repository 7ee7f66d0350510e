"""A real Prometheus that scrapes a real node exporter's text files."""

import contextlib
import json
import subprocess

import requests

from tests.integration.services.base import LOOPBACK, Service, checked, free_port
from tests.integration.services.locations import ROOT, system_program

RULES = ROOT / "contrib" / "prometheus" / "placement.rules.yml"


class Prometheus(Service):
    """``text_files`` is the folder of the node exporter's collector.

    ``history`` is stored before it starts: lines of OpenMetrics, each with its time.
    """

    def __init__(self, history=()):
        self._history = history

    def _start(self):
        if self._history:
            self._backfill()
        (text_files := self.folder / "text-files").mkdir()
        self.text_files, exporter = text_files, f"{LOOPBACK}:{free_port()}"
        collector = "--collector.disable-defaults", "--collector.textfile"
        options = f"--collector.textfile.directory={text_files}", f"--web.listen-address={exporter}"
        self._spawn([system_program("prometheus-node-exporter"), *collector, *options])
        config = {
            "global": {"scrape_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}],
        }
        (self.folder / "prometheus.yml").write_text(json.dumps(config))
        self._address = f"{LOOPBACK}:{free_port()}"
        options = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
        self._spawn(
            [system_program("prometheus"), *options, f"--web.listen-address={self._address}"]
        )

    def _backfill(self):
        (self.folder / "history.txt").write_text("\n".join([*self._history, "# EOF\n"]))
        # By default it reads the whole file again for each two hours.
        words = "tsdb create-blocks-from openmetrics --max-block-duration=500h history.txt data"
        command = [system_program("promtool"), *words.split()]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def query(self, expression):
        """The labels and the value of each series. It waits until there is one."""

        def probe():
            with contextlib.suppress(requests.RequestException):
                return self._instant(query=expression)
            return None

        return self.wait_for(expression, probe)

    def query_at(self, time, expression):
        """The same for a time in its history. There may be no series."""
        self.query("vector(1)")
        return self._instant(query=expression, time=time)

    def query_day_before(self, time, expression):
        """As a graph asks: the labels and the value of each series, for each hour."""
        self.query("vector(1)")
        found = self._get("query_range", query=expression, start=time - 86400, end=time, step="1h")
        return [(one["metric"], float(value)) for one in found for _, value in one["values"]]

    def _instant(self, **params):
        return [(one["metric"], float(one["value"][1])) for one in self._get("query", **params)]

    def _get(self, path, **params):
        url = f"http://{self._address}/api/v1/{path}"
        return checked(self._session.get(url, params=params))["data"]["result"]
