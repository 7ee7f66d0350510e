"""A real Prometheus that scrapes a real node exporter's text files."""

import contextlib
import json

import requests

from tests.integration.services.base import LOOPBACK, Service, checked, free_port
from tests.integration.services.locations import ROOT, system_program

RULES = ROOT / "contrib" / "prometheus" / "placement.rules.yml"


class Prometheus(Service):
    """``text_files`` is the folder of the node exporter's collector."""

    def _start(self):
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

    def query(self, expression):
        """The labels and the value of each series. It waits until there is one."""

        def probe():
            with contextlib.suppress(requests.RequestException):
                url = f"http://{self._address}/api/v1/query"
                return checked(self._session.get(url, params={"query": expression}))["data"][
                    "result"
                ]
            return None

        return [(one["metric"], float(one["value"][1])) for one in self.wait_for(expression, probe)]
