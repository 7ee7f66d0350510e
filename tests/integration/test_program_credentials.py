"""``placement`` and ``openstack`` on a table of set-ups, against the real Keystone.

The admin may list providers and the reader may not, and each region and interface has a URL of
its own. So a run shows who logged in and which endpoint was picked.
"""

import json
import os
import pty
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.integration.services.keystone import Keystone
from tests.support.shell import Shell

PROGRAMS = ("openstack", "placement")
LIST = ["resource", "provider", "list", "-f", "json"]
ONE, TWO = ("RegionOne", "public"), ("RegionTwo", "public")
INTERNAL = ("RegionOne", "internal")
READER = "HTTP 403"


def without(variables, *names):
    return {name: value for name, value in variables.items() if name not in names}


def as_flags(variables):
    return shlex.join(f"--{k.lower().replace('_', '-')}={v}" for k, v in variables.items())


class Comparison(unittest.TestCase):
    maxDiff = None
    options = {}

    @classmethod
    def setUpClass(cls):
        cls.shells = {name: cls.enterClassContext(Shell(name)) for name in PROGRAMS}
        cls.keystone = cls.enterClassContext(Keystone(**cls.options))
        cls.admin = {**cls.keystone.variables(), "OS_REGION_NAME": "RegionOne"}

    def files(self, secure=None, **clouds):
        files = {"OS_CLIENT_CONFIG_FILE": self.keystone.clouds_file(**clouds)}
        if secure:
            files["OS_CLIENT_SECURE_FILE"] = self.keystone.clouds_file(**secure)
        return files

    def check(self, table):
        """A row is variables, flags, and the endpoint that works or a pattern for the error."""
        for name, (variables, flags, expected) in table.items():
            with self.subTest(name):
                env = self.keystone.client_environment(**variables)
                argv = [*shlex.split(flags), *LIST]
                theirs, ours = (self.outcome(self.shells[p].run, argv, env) for p in PROGRAMS)
                self.assertEqual(theirs, ours)
                if isinstance(expected, str):
                    self.assertEqual(1, ours["exit"])
                    self.assertRegex(ours["stderr"], expected)
                else:
                    self.assertEqual((0, {expected}), (ours["exit"], ours["endpoints"]), ours)

    def outcome(self, run, *arguments):
        requests, logins = len(self.keystone.placement_requests()), self.keystone.logins()
        code, stdout, stderr = run(*arguments)
        return {
            "exit": code,
            "stdout": stdout,
            "stderr": re.sub(r"req-[-0-9a-f]{36}|0x[0-9a-f]+", "ID", stderr),
            "endpoints": self.keystone.endpoints_used(requests),
            "versions": {seen["version"] for seen in self.keystone.placement_requests()[requests:]},
            "logins": self.keystone.logins() - logins,
        }


class CredentialsTest(Comparison):
    def test_variables_and_flags(self):
        admin, reader = self.admin, self.keystone.variables("reader")
        anywhere = without(admin, "OS_REGION_NAME")
        no_domains = without(admin, "OS_USER_DOMAIN_NAME", "OS_PROJECT_DOMAIN_NAME")
        no_project = without(admin, "OS_PROJECT_NAME")
        override = self.keystone.placement_url(*TWO)
        self.check(
            {
                "password": (admin, "", ONE),
                "another user": (reader, "", READER),
                "flags alone": ({}, as_flags(admin), ONE),
                "flags outrank variables": (reader, as_flags(admin), ONE),
                "an empty flag": (admin, "--os-username=", ONE),
                "an empty variable": ({**admin, "OS_PROJECT_ID": ""}, "", ONE),
                "a shortened flag": (admin, "--os-interf internal", INTERNAL),
                "wrong password": ({**admin, "OS_PASSWORD": "no"}, "", "HTTP 401"),
                "no password": (without(admin, "OS_PASSWORD"), "", "No password entered"),
                "no user": (without(admin, "OS_USERNAME"), "", "Set a username"),
                "nothing": ({}, "", "auth-url"),
                "v3password": ({**admin, "OS_AUTH_TYPE": "v3password"}, "", ONE),
                "unknown type": ({**admin, "OS_AUTH_TYPE": "magic"}, "", "magic"),
                "no domains": (no_domains, "", "HTTP 400"),
                "default domain": ({**no_domains, "OS_IDENTITY_API_VERSION": "3"}, "", ONE),
                "default domain's name": (no_domains, "--os-default-domain-name Default", ONE),
                "tenant": ({**no_project, "OS_TENANT_NAME": "admin"}, "", ONE),
                "project outranks tenant": ({**admin, "OS_TENANT_NAME": "no"}, "", ONE),
                "tenant flag": (admin, "--os-tenant-name no", "HTTP 401"),
                "project ID": ({**no_project, "OS_PROJECT_ID": self.keystone.project_id}, "", ONE),
                "system scope": ({**no_project, "OS_SYSTEM_SCOPE": "all"}, "", "HTTP 403"),
                "region": ({**admin, "OS_REGION_NAME": "RegionTwo"}, "", TWO),
                "region flag": (anywhere, "--os-region-name RegionTwo", TWO),
                "two regions": (admin, "--os-region-name RegionTwo", "not a valid region"),
                "unknown region": (anywhere, "--os-region-name Three", "Three region not found"),
                "interface": ({**admin, "OS_INTERFACE": "internal"}, "", INTERNAL),
                "endpoint type": ({**admin, "OS_ENDPOINT_TYPE": "internalURL"}, "", INTERNAL),
                "override": ({**admin, "OS_PLACEMENT_ENDPOINT_OVERRIDE": override}, "", TWO),
                "version": ({**admin, "OS_PLACEMENT_API_VERSION": "1.14"}, "", ONE),
            }
        )

    def test_tokens_and_application_credentials(self):
        keystone = self.keystone
        place = {"OS_AUTH_URL": keystone.auth_url, "OS_REGION_NAME": "RegionOne"}
        token = {**place, "OS_TOKEN": keystone.token(), "OS_PROJECT_ID": keystone.project_id}
        direct = {"OS_TOKEN": keystone.token(), "OS_ENDPOINT": keystone.placement_url(*TWO)}
        made = keystone.application_credential()
        secret = {
            **place,
            "OS_AUTH_TYPE": "v3applicationcredential",
            "OS_APPLICATION_CREDENTIAL_SECRET": made["secret"],
        }
        by_id = {**secret, "OS_APPLICATION_CREDENTIAL_ID": made["id"]}
        by_name = {**secret, "OS_APPLICATION_CREDENTIAL_NAME": made["name"]}
        by_name |= {"OS_USERNAME": "admin", "OS_USER_DOMAIN_ID": "default"}
        self.check(
            {
                "token": ({**token, "OS_AUTH_TYPE": "token"}, "", ONE),
                "v3token": (token, "--os-auth-type v3token", ONE),
                "admin_token": ({**direct, "OS_AUTH_TYPE": "admin_token"}, "", TWO),
                "token and endpoint as flags": ({}, as_flags(direct), TWO),
                "token and endpoint as variables": (direct, "", "auth-url"),
                "a token beside a password": ({**self.admin, **direct}, "", "token"),
                "credential by ID": (by_id, "", ONE),
                "credential by name": (by_name, "", ONE),
                "wrong secret": (by_id, "--os-application-credential-secret no", "HTTP 401"),
                "credential with a project": (by_id, "--os-project-id x", "HTTP 40"),
            }
        )

    def test_an_unknown_service_provider_never_falls_back_to_the_local_cloud(self):
        argv, env = ["--os-service-provider=far", *LIST], self.keystone.env
        theirs, ours = (self.outcome(self.shells[name].run, argv, env) for name in PROGRAMS)
        self.assertEqual({**theirs, "stderr": ours["stderr"]}, ours)
        self.assertEqual((1, set()), (ours["exit"], ours["endpoints"]))
        self.assertRegex(ours["stderr"], r"\A\w.*\n\Z")

    def test_files(self):
        cloud, admin = self.keystone.cloud, self.admin
        first, second = cloud(region_name="RegionOne"), cloud(region_name="RegionTwo")
        both, sole = self.files(a=first, b=second), self.files(b=second)
        password = {"auth": {"password": second["auth"]["password"]}}
        stale = {**second, "auth": {**second["auth"], "password": "stale"}}
        regions = self.files(a=cloud(regions=["RegionTwo", "RegionOne"]))
        reader = without(self.keystone.variables("reader"), "OS_AUTH_URL")

        def only(**settings):
            return self.files(a={**first, **settings})

        self.check(
            {
                "named by variable": ({**both, "OS_CLOUD": "b"}, "", TWO),
                "the flag outranks it": ({**both, "OS_CLOUD": "b"}, "--os-cloud a", ONE),
                "none of two named": (both, "", "auth-url"),
                "unknown name": ({**both, **admin}, "--os-cloud c", "Cloud c was not found"),
                "a sole cloud": (sole, "", TWO),
                "with token reuse": ({**sole, "PLACEMENT_TOKEN_CACHE": "0"}, "", TWO),
                "variables outrank a sole cloud": ({**sole, **admin}, "", ONE),
                "a stray variable hides it": ({**sole, "OS_STRAY": "1"}, "", "auth-url"),
                "flags are added to it": (sole, as_flags(without(admin, "OS_REGION_NAME")), TWO),
                "variables over a named cloud": ({**both, **reader}, "--os-cloud b", READER),
                "a cloud named envvars": ({**self.files(envvars=second), **admin}, "", "rename"),
                "secure.yaml": (self.files({"b": password}, b=stale), "", TWO),
                "first region": (regions, "", TWO),
                "other region": (regions, "--os-region-name RegionOne", ONE),
                "interface": (only(interface="internal"), "", INTERNAL),
                "interface flag": (only(interface="admin"), "--os-interface internal", INTERNAL),
                "version": (only(placement_api_version="1.14"), "", ONE),
                "override": (
                    only(placement_endpoint_override=self.keystone.placement_url(*TWO)),
                    "",
                    TWO,
                ),
            }
        )

    def test_files_are_found_in_the_current_folder_and_then_at_home(self):
        home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        config, work = home / ".config" / "openstack", home / "work"
        for folder, region in ((config, "RegionOne"), (work, "RegionTwo")):
            folder.mkdir(parents=True)
            clouds = {"a": self.keystone.cloud(region_name=region)}
            (folder / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
        env = self.keystone.client_environment(HOME=str(home), OS_CLOUD="a")
        env = without(env, "OS_CLIENT_CONFIG_FILE", "XDG_CONFIG_HOME")

        def run(program, folder):
            done = subprocess.run([program, *LIST], env=env, cwd=folder, capture_output=True)
            return done.returncode, done.stdout, done.stderr.decode()

        for folder, expected in ((home, ONE), (work, TWO)):
            theirs, ours = (self.outcome(run, program, folder) for program in PROGRAMS)
            self.assertEqual((theirs, {expected}), (ours, ours["endpoints"]))

    def test_a_missing_password_is_asked_for_and_not_echoed(self):
        password = self.admin["OS_PASSWORD"]
        env = self.keystone.client_environment(**without(self.admin, "OS_PASSWORD"))
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
        with subprocess.Popen(
            ["placement", *LIST], env=env, start_new_session=True, **streams
        ) as p:
            self.assertEqual(b"Password: ", os.read(keyboard, 1000))
            os.write(keyboard, f"{password}\n".encode())
            self.assertEqual((b"[]\n", 0), (p.stdout.read(), p.wait()))
        self.assertEqual(b"\r\n", os.read(keyboard, 1000))

    def test_debug_shows_no_password_or_token(self):
        named = self.files(a=self.keystone.cloud())
        for variables, flags in ((self.admin, ""), (named, ""), ({}, as_flags(self.admin))):
            env = self.keystone.client_environment(**variables)
            result = self.shells["placement"].run(["--debug", *shlex.split(flags), *LIST], env)
            self.assertEqual(0, result.exit, result.stderr)
            self.assertIn("X-Auth-Token: {SHA256}", result.stderr)
            # Each of Keystone's tokens starts so.
            self.assertNotRegex(result.stderr, f"{self.admin['OS_PASSWORD']}|gAAAA")


class TLSTest(Comparison):
    options = {"client_certificate": True}

    def test_certificates(self):
        admin, cloud = self.admin, self.keystone.cloud(region_name="RegionOne")
        untrusting = without(admin, "OS_CACERT")
        trustless = without(cloud, "cacert")
        files = {name: admin[name] for name in ("OS_CACERT", "OS_CERT", "OS_KEY")}
        folder = self.keystone.folder
        (folder / "both.pem").write_text(
            Path(admin["OS_CERT"]).read_text() + Path(admin["OS_KEY"]).read_text()
        )
        at_home = {name: path.replace(str(folder), "~") for name, path in files.items()}
        refused = "CERTIFICATE_VERIFY_FAILED"
        self.check(
            {
                "variables": (admin, "", ONE),
                "flags": (without(admin, *files), as_flags(files), ONE),
                "paths from home": ({**admin, **at_home, "HOME": str(folder)}, "", ONE),
                "one file": (without(admin, "OS_KEY"), f"--os-cert {folder}/both.pem", ONE),
                "unknown authority": (untrusting, "", refused),
                "--insecure": (untrusting, "--insecure", ONE),
                "--insecure outranks a CA": (admin, "--insecure --os-cacert /absent", ONE),
                "OS_INSECURE": ({**untrusting, "OS_INSECURE": "true"}, "", ONE),
                "OS_INSECURE=false": ({**untrusting, "OS_INSECURE": "false"}, "", refused),
                "missing CA file": (admin, "--os-cacert /absent", "/absent"),
                "requests' own": (
                    {**untrusting, "REQUESTS_CA_BUNDLE": files["OS_CACERT"]},
                    "",
                    ONE,
                ),
                "clouds.yaml": (self.files(a=cloud), "", ONE),
                "clouds.yaml without a CA": (self.files(a=trustless), "", refused),
                "verify: false": (self.files(a={**trustless, "verify": False}), "", ONE),
                "--verify": (self.files(a={**trustless, "verify": False}), "--verify", refused),
            }
        )

    def test_without_a_client_certificate_both_are_turned_away(self):
        env = self.keystone.client_environment(**without(self.admin, "OS_CERT", "OS_KEY"))
        for shell in self.shells.values():
            # Whether the alert or the reset arrives first varies, and the message with it.
            outcome = self.outcome(shell.run, LIST, env)
            self.assertEqual((1, 0), (outcome["exit"], outcome["logins"]))
