"""Stored text stays text in each format, and a line to paste reaches the same cloud."""

import csv
import io
import json
import re
import subprocess

import yaml

from tests.support.case import ServiceCase, on_the_default_service_only
from tests.support.clouds import SHARING

EXPLAIN = "allocation candidate explain"
DISABLED = "COMPUTE_STATUS_DISABLED"


class TextTest(ServiceCase):
    NAMES = ("\x1b[2J\x9b\u202eevil", "=1+1", "@SUM(A1)", "-2+3", 'a"$(echo no)`echo no`\\', "a\nb")

    def test_names_stay_text_in_every_format(self):
        for name in self.NAMES:
            with self.subTest(name):
                uuid = self.provider(name)
                show, listing = (
                    f"resource provider show {uuid}",
                    f"resource provider list --uuid {uuid}",
                )
                self.assertEqual(name, self.json(show)["name"])
                self.assertEqual(name, yaml.safe_load(self.ok(f"{show} -f yaml").stdout)["name"])
                outputs = [
                    self.ok(line, terminal=True).stdout
                    for line in (
                        show,
                        listing,
                        f"{show} -f value",
                        f"{show} -f shell",
                        f"{listing} -f csv",
                    )
                ]
                outputs.append(self.fails("resource provider create --", name))
                self.assertNotRegex("".join(outputs), "[\x1b\x9b\u202e]")
                self.assertEqual(5, len(outputs[2].splitlines()))
                script = f'{outputs[3]}\nprintf %s "$name"'
                self.assertEqual(name.encode(), subprocess.check_output(["sh", "-c", script]))
                (row,) = csv.DictReader(io.StringIO(outputs[4]))
                self.assertNotIn(row["name"][0], "=+-@")


@on_the_default_service_only
class PastingTest(ServiceCase):
    def test_every_line_to_paste_names_the_cloud_that_a_flag_chose(self):
        self.provider("pool", traits=[SHARING], DISK_GB=1)
        self.provider("cn1", traits=[DISABLED], VCPU=1)
        clouds = self.sandbox.folder / "two-clouds.yaml"
        auth = {"endpoint": self.sandbox.url, "token": self.sandbox.token}
        cloud = {"auth_type": "admin_token", "auth": auth}
        clouds.write_text(json.dumps({"clouds": {"my lab": cloud, "prod": cloud}}))
        self.env = {key: value for key, value in self.env.items() if not key.startswith("OS_")}
        self.env |= {"OS_CLIENT_CONFIG_FILE": str(clouds), "OS_CLOUD": "prod"}
        request = f"--resource VCPU=1 --required HW_NUMA_ROOT --root-forbidden {DISABLED}"
        for line in (
            f"{EXPLAIN} {request}",
            f"allocation candidate list {request}",
            f"placement fit {request}",
            "placement audit",
        ):
            result = self.cli(f"--os-cloud 'my lab' {line}", terminal=True)
            starts = re.findall(r"openstack (.{19})", result.stdout + result.stderr)
            self.assertEqual({"--os-cloud 'my lab'"}, set(starts), line)

    def test_our_own_commands_are_in_the_running_programs_name(self):
        self.provider("empty")
        full = self.provider("full", VCPU=1)
        self.claim({full: {"VCPU": 1}})
        for self.program, audit in (
            ("openstack", "openstack placement audit"),
            ("placement", "placement audit"),
        ):
            (row,) = self.json("placement audit", exit=3)
            self.assertEqual(f"{self.program} resource provider tree empty", row["remedy"])
            summary = self.json(f"{EXPLAIN} --resource VCPU=1", exit=3)["summary"]
            self.assertTrue(summary.endswith(f"To find leaks: {audit}"), summary)
