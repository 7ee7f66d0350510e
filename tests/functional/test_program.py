"""The ``placement`` program: help, suggestions, completion, logging, signals and imports."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from importlib import metadata
from pathlib import Path
from unittest import mock

import osc_placement
from osc_placement.shell import help
from tests.support import proxy
from tests.support.case import ServiceCase, on_the_default_service_only, shared_shell

NAMES = [
    entry.name.replace("_", " ") for entry in metadata.entry_points(group="openstack.placement.v1")
]


@on_the_default_service_only
class ProgramCase(ServiceCase):
    program = "placement"

    def start(self, line, **options):
        """A process of its own, where the warm shell's would hide something."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        options.setdefault("env", self.env)
        process = subprocess.Popen(["placement", *shlex.split(line)], text=True, **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def scratch(self, name):
        return Path(self.enterContext(tempfile.TemporaryDirectory()), name)

    def without_credentials(self):
        self.env = {k: v for k, v in self.env.items() if k not in ("OS_TOKEN", "OS_ENDPOINT")}


class SameAsOpenstackTest(ProgramCase):
    def test_output_and_exit_codes(self):
        self.provider("cn1", VCPU=8)
        self.provider("日本")
        for line in (
            *(f"resource provider list -f {name}" for name in ("table", "csv", "yaml", "value")),
            "resource provider show cn1 -f shell",
            "resource provider list --max-width 40",
            "resource provider inventory list cn1 -c total --os-compute-api-version 2.1",
            "res prov inv list cn1",
            "resource provider show nowhere",
            "trait list --os-placement-api-version 1.2",
            "trait list --os-token wrong",
            "trait list --os-cloud absent",
            "trait list --os-project-name stray",
        ):
            with self.subTest(line):
                theirs = shared_shell("openstack").run(shlex.split(line), self.env)
                self.assertEqual(theirs, self.cli(line))

    def test_every_credential_option_of_openstack_is_taken(self):
        code = (
            "from openstackclient.shell import OpenStackShell;"
            "print(*OpenStackShell().parser._option_string_actions)"
        )
        theirs = subprocess.check_output([sys.executable, "-c", code], text=True).split()
        flags = [flag for flag in theirs if flag.startswith("--os-")]
        self.assertGreater(len(flags), 50)
        values = {"--os-auth-type": "=none", "--os-interface": "=admin", "--os-beta-command": ""}
        self.ok("help", *(flag + values.get(flag, "=1") for flag in flags))

    def test_timing_follows_the_result(self):
        table = self.ok("trait show COMPUTE_NODE --timing").stdout
        self.assertRegex(table, rf"\| GET {self.sandbox.url}/traits/COMPUTE_NODE +\| +[\d.]+ \|")
        csv = self.ok("trait show COMPUTE_NODE --timing -f value").stdout
        self.assertRegex(csv, r'(?s)^COMPUTE_NODE\n\n"URL","Seconds"\n.*"Total",[\d.]+\n$')


class HelpTest(ProgramCase):
    def setUp(self):
        super().setUp()
        self.without_credentials()

    def test_a_bare_run_lists_every_command_once_by_topic(self):
        result = self.ok("")
        self.assertEqual("", result.stderr)
        self.assertIn("\nInventories:\n  resource provider inventory ", result.stdout)
        for name in set(NAMES) - {"allocation candidate explain"}:
            self.assertEqual(1, result.stdout.count(f"\n  {name.removeprefix('placement ')}  "))
        self.assertEqual(1, result.stdout.count("explain  "))

    def test_help_adds_the_global_options(self):
        self.assertNotIn("--os-cloud", self.ok("").stdout)
        result = self.ok("--help")
        self.assertRegex(result.stdout, r"(?s)\Ausage: [^\n]*\n\nQuestions:.*\nOther:.*--os-cloud")
        self.assertEqual("", result.stderr)

    def test_each_command_has_help_under_both_its_names(self):
        for name in NAMES:
            short = name.removeprefix("placement ")
            usage = self.ok(f"{name} --help").stdout
            self.assertRegex(usage, rf"^usage: placement {short}\s")
            if short != name:
                self.assertEqual(usage, self.ok(f"help {short}").stdout)

    def test_help_on_the_start_of_a_name_lists_what_follows(self):
        listed = self.ok("resource class --help").stdout
        self.assertIn("resource class create", listed)
        self.assertNotIn("trait", listed)

    def test_version(self):
        self.assertEqual(f"placement {osc_placement.__version__}\n", self.ok("--version").stdout)

    def test_a_mistyped_command_gets_the_nearest(self):
        for typed, meant in {
            "resorce provder list": "resource provider list",
            "resource provider shwo cn1": "resource provider show",
            "provider list": "resource provider list",
            "inventory list cn1": "resource provider inventory list",
            "allocation candidates list --resource VCPU=1": "allocation candidate list",
            "trait": "trait create",
        }.items():
            result = self.cli(typed)
            lines = result.stdout.splitlines()
            self.assertEqual((2, f"  {meant}"), (result.exit, lines[2]), typed)
            self.assertLess(len(lines), 8)

    def test_nonsense_gets_one_line_that_repeats_no_option(self):
        for words in (["xyzzy\x1b[2J", "--pasword=hunter2"], ["--pasword=hunter2"], [""]):
            result = self.cli("", *words)
            self.assertEqual((2, 1), (result.exit, len(result.stdout.splitlines())), result)
            self.assertNotRegex(result.stdout + result.stderr, "hunter2|\x1b")


class TopicTest(unittest.TestCase):
    def test_a_command_that_no_topic_names_is_listed_all_the_same(self):
        commands = {"forecast": mock.Mock(load=lambda: mock.Mock(__doc__="Look ahead."))}
        app = mock.MagicMock()
        app.command_manager.commands = commands
        app.parser.format_help.return_value = app.parser.format_usage.return_value = ""
        help.Help(app, None).take_action(mock.Mock(cmd=[]))
        self.assertIn("Other:\n  forecast  Look ahead\n", app.stdout.write.call_args[0][0])


class LoginTest(ProgramCase):
    def setUp(self):
        super().setUp()
        self.without_credentials()
        self.keystone = self.enterContext(proxy.Proxy(intercept=lambda _: proxy.SILENCE))
        self.env |= {
            "OS_AUTH_TYPE": "v3token",
            "OS_AUTH_URL": f"{self.keystone.url}/v3",
            "OS_TOKEN": "token",
            "OS_API_TIMEOUT": "0.2",
        }

    def test_there_is_none_until_a_command_needs_the_service(self):
        self.ok("resource provider allocation set --help")
        self.assertEqual(2, self.cli("resource provider allocation set").exit)
        self.assertEqual([], self.keystone.seen)

    def test_a_silent_keystone_is_given_up_on(self):
        self.assertRegex(self.fails("trait list"), "/v3/auth/tokens timed out")


class LoggingTest(ProgramCase):
    def test_debug_shows_requests_and_tracebacks_but_no_token(self):
        log = self.scratch("log")
        for env in ({}, {"OS_ANY": "takes the long way"}):
            result = self.cli("--debug trait show CUSTOM_NONE --log-file", log, env=env)
            self.assertEqual(1, result.exit)
            for text in (result.stderr, log.read_text()):
                self.assertRegex(text, "(?s)REQ: curl .*/traits/CUSTOM_NONE.*Traceback")
                self.assertNotIn(self.sandbox.token, text)

    def test_a_token_that_a_reply_or_an_error_repeats_is_hidden(self):
        token = self.sandbox.token
        self.through_proxy(lambda _: proxy.Reply.of_json(400, {"you sent": token}))
        for env in ({}, {"OS_TOKEN": f"{token}\n"}):
            result = self.cli("--debug trait list", env=env)
            self.assertIn("***", result.stderr)
            self.assertNotIn(token, result.stderr)

    def test_a_log_file_that_cannot_be_opened(self):
        self.assertIn("absent/log", self.fails("trait list --log-file", self.scratch("absent/log")))


class EndingTest(ProgramCase):
    def test_a_closed_pipe_ends_it_quietly(self):
        buffered = {name: text for name, text in self.env.items() if name != "PYTHONUNBUFFERED"}
        for line in ("trait list", "trait show COMPUTE_NODE --timing", ""):
            reading, writing = os.pipe()
            os.close(reading)
            process = self.start(line, stdout=writing, env=buffered)
            os.close(writing)
            self.assertEqual(("", 141), (process.stderr.read(), process.wait()), line)

    def test_ctrl_c_ends_it_quietly(self):
        asked = threading.Event()
        self.through_proxy(lambda _: asked.set() or proxy.SILENCE)
        process = self.start("trait list")
        self.assertTrue(asked.wait(60))
        process.send_signal(signal.SIGINT)
        self.assertEqual((("", ""), 130), (process.communicate(), process.wait()))

    def test_closed_streams_do_not_stop_a_write(self):
        subprocess.run(
            "placement trait create CUSTOM_A <&- >&-", shell=True, env=self.env, check=True
        )
        self.assertIn("CUSTOM_A", self.state()["traits"])

    def test_a_full_disk_is_one_line(self):
        with open("/dev/full", "w") as full:
            process = self.start("trait show COMPUTE_NODE", stdout=full)
        self.assertRegex(process.stderr.read(), r"\A.*No space left on device.?\n\Z")
        self.assertEqual(1, process.wait())


class ImportsTest(ProgramCase):
    HEAVY = {"openstackclient", "cmd2", "rich", "wcwidth", "netaddr.ip", "openstack.connection"}
    # Defining their dataclasses takes milliseconds.
    OURS = {f"osc_placement.{name}" for name in ("model.records", "model.cloud", "changes.plan")}

    def modules_after(self, code):
        code += "; import sys; print(*sys.modules, file=sys.stderr)"
        done = subprocess.run([sys.executable, "-c", code], env=self.env, capture_output=True)
        self.assertEqual(0, done.returncode, done.stderr)
        return set(done.stderr.decode().split())

    def modules_after_a_list(self):
        self.provider("cn1")
        return self.modules_after(
            "from osc_placement.shell import main;"
            "assert main(['resource', 'provider', 'list']) == 0"
        )

    def test_credentials_in_variables_need_neither_the_sdk_nor_yaml(self):
        others = {"openstack", "yaml", "oslo_utils", "osc_placement.commands.classic.allocations"}
        others |= {"keystoneauth1.identity", "idna.core", "charset_normalizer.api"}
        self.assertEqual(set(), (self.HEAVY | self.OURS | others) & self.modules_after_a_list())

    def test_a_named_cloud_needs_only_the_loader_of_the_sdk(self):
        auth = {"endpoint": self.sandbox.url, "token": self.sandbox.token}
        clouds = self.scratch("clouds.yaml")
        clouds.write_text(json.dumps({"clouds": {"a": {"auth_type": "admin_token", "auth": auth}}}))
        self.without_credentials()
        self.env |= {"OS_CLOUD": "a", "OS_CLIENT_CONFIG_FILE": str(clouds)}
        modules = self.modules_after_a_list()
        self.assertIn("openstack.config.loader", modules)
        self.assertEqual(set(), (self.HEAVY | {"pyparsing"}) & modules)

    def test_the_plugin_changes_nothing_in_the_hosts_process(self):
        modules = self.modules_after(
            "import gc, sys; "
            "from openstackclient.shell import main; state = lambda: ("
            "gc.get_freeze_count(), gc.get_threshold()); before = state();"
            "assert main(['resource', 'provider', 'list']) == 0; assert state() == before"
        )
        self.assertEqual(set(), self.OURS & modules)

    def test_a_missing_package_is_named_in_one_line(self):
        self.provider("日本", VCPU=1)
        programs = {"placement": "osc_placement.shell", "openstack": "openstackclient.shell"}
        for program, module, package, line in (
            ("placement", "yaml", "PyYAML", f"snapshot {self.scratch('cloud.yaml')}"),
            ("placement", "openstack", "openstacksdk", "trait list --os-cloud any"),
            ("placement", "argcomplete", "argcomplete", "complete"),
            ("placement", "simplejson", "simplejson", "trait list"),
            ("openstack", "rich.cells", "rich", "resource provider tree"),
        ):
            code = (
                f"import sys; from {programs[program]} import main;"
                f"sys.modules[{module!r}] = None; sys.exit(main(sys.argv[1:]))"
            )
            argv = [sys.executable, "-c", code, *shlex.split(line)]
            done = subprocess.run(argv, env=self.env, capture_output=True, text=True)
            message = f"This needs the Python package {package}, which is missing: pip install"
            self.assertEqual((1, f"{message} {package}\n"), (done.returncode, done.stderr))

    def test_what_every_openstack_run_imports(self):
        self.assertNotIn("requests", self.modules_after("import osc_placement.plugin"))
        modules = self.modules_after(
            "from importlib.metadata import entry_points;"
            "[entry.load() for entry in entry_points(group='openstack.placement.v1')]"
        )
        self.assertEqual(set(), {"openstack", "yaml", "rich"} & modules)
        # The login needs the endpoints, but no client of another service is loaded.
        of_services = [name for name in modules if name.startswith("osc_placement.services.")]
        self.assertEqual(["osc_placement.services.endpoints"], of_services)
