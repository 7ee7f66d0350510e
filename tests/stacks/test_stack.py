"""Both programs of the stack that PLACEMENT_TEST_CLIENT_PYTHON names."""

import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from collections import Counter

from tests.integration.execute_case import ExecuteCase
from tests.integration.script_case import ScriptCase
from tests.integration.services.glance import Glance
from tests.integration.services.keystone import Keystone
from tests.support.case import ServiceCase, shared_shell
from tests.support.catalogue import command_classes
from tests.support.proxy import Proxy
from tests.support.shell import Shell

PROGRAMS = ("openstack", "placement")
# The service chooses the UUIDs of new providers, and releases of cliff draw rules differently.
_LEFT_OPEN = re.compile(r"[0-9a-f]{8}-(?!0000)[0-9a-f-]{27}|[+|]-*")


def words_of(text):
    """The service leaves the order of rows open, and that within a cell."""
    return Counter(re.split(r"[\s,]+", _LEFT_OPEN.sub(" ", text)))


class CommandsTest(ServiceCase):
    sandbox_args = ("--demo",)

    def run_examples(self, shell):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.sandbox.reset()
        for name in ("cloud.json", "cloud.yaml", "before.json", "after.json"):
            shell.run(["placement", "snapshot", name], self.env, cwd=folder)
        results = {}
        for command_class in command_classes().values():
            self.sandbox.reset()
            for example in command_class.examples:
                words = shlex.split(example.replace("\\\n", ""))
                results[example] = shell.run(words, self.env, cwd=folder)
        return results

    def test_every_example_answers_as_in_the_development_environment(self):
        for program in PROGRAMS:
            with Shell(program, sys.executable) as developers:
                expected = self.run_examples(developers)
            for example, found in self.run_examples(shared_shell(program)).items():
                with self.subTest(example, program=program):
                    self.assertIn(found.exit, (0, 3), found.stderr)
                    self.assertEqual(expected[example].exit, found.exit)
                    self.assertEqual(words_of(expected[example].stderr), words_of(found.stderr))
                    self.assertEqual(words_of(expected[example].stdout), words_of(found.stdout))

    def test_each_format_and_a_terminal(self):
        for self.program in PROGRAMS:
            for form in ("table", "json", "yaml", "value", "shell"):
                shown = self.ok(f"resource provider show cn1 -c NAME -f {form}", terminal=True)
                self.assertRegex(shown.stdout, r"\A\W*(Field.*\n.*\n\W*)?(name\W+)?cn1\W*\Z")
            rows = self.ok("resource provider list -c name -f csv --sort-column Name").stdout
            names = sorted(f'"{found.name}"' for found in self.api.providers.list())
            self.assertEqual(['"name"', *names], rows.splitlines())
            self.assertIn("cn1", self.ok("resource provider list --fit-width").stdout)
            self.assertIn("█", self.ok("placement capacity", terminal=True).stdout)
            self.assertIn("Total", self.ok("trait list --timing").stdout)
            self.assertIn("Example:", self.ok("help resource provider list").stdout)
            self.assertIn("(HTTP 404)", self.fails("trait show CUSTOM_ABSENT"))

    def real_run(self, *argv):
        done = subprocess.run(argv, env=self.env, capture_output=True, text=True)
        self.assertEqual((0, ""), (done.returncode, done.stderr))
        return done.stdout

    def test_osc_placement_tree_works_beside_it(self):
        graph = self.real_run("openstack", "resource", "provider", "tree", "show", "gpu1")
        self.assertRegex(graph, "(?s)^digraph.*gpu1_numa0")
        self.assertIn("── _numa0", self.ok("resource provider tree gpu1").stdout)
        listed = self.real_run("placement", "help", "resource", "provider")
        self.assertIn("resource provider tree ", listed)
        self.assertNotIn("tree show", listed)


class LoginTest(unittest.TestCase):
    def test_a_password_from_variables_and_from_clouds_yaml(self):
        keystone = self.enterContext(Keystone())
        keystone.placement.http("POST", "/resource_providers", {"name": "cn1"})
        place = {"region_name": "RegionTwo", "interface": "internal"}
        clouds = keystone.clouds_file(ours=keystone.cloud(**place))
        variables = {f"OS_{name.upper()}": value for name, value in place.items()}
        ways = {
            "variables": keystone.env_for("admin", **variables),
            "clouds.yaml": keystone.client_environment(
                OS_CLOUD="ours", OS_CLIENT_CONFIG_FILE=clouds
            ),
        }
        for program in PROGRAMS:
            for way, env in ways.items():
                with self.subTest(way, program=program):
                    mark = len(keystone.placement_requests())
                    # A process of its own: a warm shell has made the imports that are in question.
                    argv = [program, *shlex.split("resource provider list -f value -c name")]
                    done = subprocess.run(argv, env=env, capture_output=True, text=True)
                    self.assertEqual((0, "cn1\n", ""), (done.returncode, done.stdout, done.stderr))
                    self.assertEqual({tuple(place.values())}, keystone.endpoints_used(mark))


class ScriptTest(ScriptCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # An older client shows no server unless the catalog has a Glance.
        glance = cls.enterClassContext(Glance(cls.nova.token))

        def with_glances_token(seen):
            headers = {**seen.headers, "X-Auth-Token": cls.nova.token}
            return proxy.forward(seen._replace(headers=headers))

        proxy = cls.enterClassContext(Proxy(glance.url, with_glances_token))
        cls.keystone.register("image", proxy.url)

    def drained(self):
        # The stack's own openstack comes first on this PATH.
        argv, options = ["sh", "drain.sh"], {"capture_output": True, "text": True}
        done = subprocess.run(argv, env=self.env, cwd=self.folder, **options)
        self.assertEqual((0, ""), (done.returncode, done.stderr), done.stdout)
        return done.stdout

    def test_a_live_and_a_cold_migration(self):
        running, stopped = self.boot("cn1"), self.boot("cn1")
        gone = self.nova.boot(self.flavors[0], "cn1")
        self.nova.stop(stopped)
        self.script("cn1", "--to", "cn2")
        self.nova.delete(gone)
        self.assertIn("is deleted, and was skipped", self.drained())
        found = [(self.nova.host_of(s), self.nova.server(s)["status"]) for s in (running, stopped)]
        self.assertEqual([("cn2", "ACTIVE"), ("cn2", "SHUTOFF")], found)

    def test_an_evacuation(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        self.script("cn1", "--to", "cn2", "--evacuate")
        self.drained()
        self.assertEqual(("cn2", 1), (self.nova.host_of(server), len(self.nova.migrations(server))))


class ExecuteTest(ExecuteCase):
    """It sends its own requests, and needs no Glance."""

    def test_a_live_and_a_cold_migration(self):
        self.program = "openstack"
        servers = [self.boot("cn1"), self.boot("cn1", stopped=True)]
        self.execute("cn1 --to cn2 --per-host 2")
        self.assertEqual([("cn2", "ACTIVE"), ("cn2", "SHUTOFF")], list(map(self.state_of, servers)))

    def test_an_evacuation_on_a_terminal(self):
        server = self.boot("cn1")
        self.stop_host("cn1")
        shown = self.ok("drain cn1 --to cn2 --evacuate --execute --yes", terminal=True)
        self.assertEqual(
            (("cn2", "ACTIVE"), 1), (self.state_of(server), len(self.moves_of(server)))
        )
        self.assertIn("cn1 is empty: 1 moved.", shown.stdout)
