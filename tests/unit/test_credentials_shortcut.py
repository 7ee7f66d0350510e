"""Wherever the short cut answers, openstacksdk must give the same answer."""

import json
import locale
import os
import random
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

from osc_placement.auth import options as credentials
from osc_placement.auth.configured import ConfiguredCloud
from osc_placement.auth.shortcut import plain_cloud
from osc_placement.shell.app import Program

KEYSTONE = {"auth_url": "http://127.0.0.1:1/v3"}
PASSWORD = {
    **KEYSTONE,
    "username": "ann",
    "password": "p{w}",
    "project_name": "web",
    "user_domain_name": "Default",
    "project_domain_id": "default",
}
USUAL = [
    PASSWORD,
    {**PASSWORD, "auth_type": "v3password", "identity_api_version": "3", "region_name": "one"},
    {**PASSWORD, "project_id": "1f", "interface": "internal", "cacert": "~/ca"},
    {**KEYSTONE, "auth_type": "token", "token": "t", "project_id": "1f"},
    {"auth_type": "admin_token", "token": "t", "endpoint": "http://127.0.0.1:2"},
    {
        **KEYSTONE,
        "auth_type": "v3applicationcredential",
        "application_credential_id": "id",
        "application_credential_secret": "secret",
    },
]
FLAGS = [*credentials.COMMON_AUTH, *credentials.CONNECTION, "placement_api_version", "cloud"]
FLAGS += ["tenant_name", "default_domain", "system_scope", "domain_id", "identity_api_version"]
VARIABLES = [*FLAGS, "insecure", "verify", "endpoint_type", "api_timeout", "url", "cloud_name"]
VARIABLES += ["auth_type", "auth_plugin", "interface", "compute_endpoint_override", "test_x"]
VALUES = ["other", "other", "other", "one", "", "3", "2", "a,b", "{auth_type}", "true", "token"]
OTHER = {"auth": {**PASSWORD, "username": "filed"}, "region_name": "filed", "verify": False}


def resolved(cloud):
    session = cloud.open_session()
    settings = ("region_name", "interface", "placement_api_version", "compute_endpoint_override")
    login = {
        name: [vars(method) for method in value] if name == "auth_methods" else value
        for name, value in vars(session.auth).items()
        if name != "_lock"
    }
    connection = session.verify, session.cert, session.timeout
    return type(session.auth), login, connection, [cloud.config.get(s) or None for s in settings]


class ShortcutTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.clouds = Path(self.enterContext(tempfile.TemporaryDirectory()), "clouds.yaml")
        self.clouds.write_text(json.dumps({"clouds": {"other": OTHER}}))
        self.enterContext(mock.patch.dict(os.environ))
        # cliff sets the locale from the variables, which later tests would read files in.
        self.addCleanup(locale.setlocale, locale.LC_ALL, locale.setlocale(locale.LC_ALL))
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def parse(self, variables, argv=()):
        os.environ.clear()
        os.environ.update({credentials.variable(name): text for name, text in variables.items()})
        os.environ.update(HOME=str(self.clouds.parent))
        for kind in ("CONFIG", "SECURE"):
            os.environ[f"OS_CLIENT_{kind}_FILE"] = str(self.clouds)
        parser = Program().parser
        credentials.add_rare_options(parser, argv)
        return parser.parse_args(argv)

    def test_usual_set_ups_take_it(self):
        for variables in USUAL:
            with self.subTest(variables):
                options = self.parse(variables)
                self.assertEqual(resolved(ConfiguredCloud(options)), resolved(plain_cloud(options)))

    def test_it_agrees_with_the_sdk_or_declines(self):
        chance, taken = random.Random(4), 0
        for _ in range(1200):
            variables, argv = dict(chance.choice(USUAL)), []
            for _ in range(chance.randint(1, 3)):
                self.disturb(chance, variables, argv)
            options = self.parse(variables, argv)
            if short := plain_cloud(options):
                taken += 1
                with self.subTest(variables=variables, argv=argv):
                    self.assertEqual(self.outcome(ConfiguredCloud(options)), self.outcome(short))
        self.assertGreater(taken, 200)

    def disturb(self, chance, variables, argv):
        def flag(name, value):
            argv.append(f"--os-{name.replace('_', '-')}={value}")

        present = chance.choice(list(variables))
        match chance.randrange(5):
            case 0:
                del variables[present]
            case 1:
                variables[chance.choice(VARIABLES)] = chance.choice(VALUES)
            case 2:
                flag(chance.choice(FLAGS), chance.choice(VALUES))
            case 3 if present in FLAGS:
                flag(present, variables.pop(present))
            case 4 if not {"--insecure", "--verify"} & set(argv):
                argv.append(chance.choice(["--insecure", "--verify"]))

    def outcome(self, cloud):
        try:
            return resolved(cloud)
        except Exception as error:
            return type(error), str(error)

    def test_flags_alone_leave_the_sole_cloud_to_the_sdk(self):
        argv = [f"--os-{name.replace('_', '-')}={value}" for name, value in PASSWORD.items()]
        self.assertIsNone(plain_cloud(self.parse({"region_name": "filed"}, argv)))

    def test_a_cloud_named_envvars_is_left_to_the_sdk(self):
        self.clouds.write_text(json.dumps({"clouds": {"envvars": OTHER}}))
        self.assertIsNone(plain_cloud(self.parse(PASSWORD)))
