"""The plugin in the real ``openstack`` shell, with Keystone in front of Placement."""

import concurrent.futures
import itertools
import unittest

from keystoneauth1 import session
from keystoneauth1.identity import v3

from osc_placement.api import Client
from tests.integration.services.keystone import INTERFACES, REGIONS, Keystone
from tests.support.proxy import Proxy, Reply
from tests.support.shell import Shell

LIST = ["resource", "provider", "list", "-f", "json"]


class KeystoneCase(unittest.TestCase):
    options = {}

    @classmethod
    def setUpClass(cls):
        cls.shell = cls.enterClassContext(Shell())
        cls.keystone = cls.enterClassContext(Keystone(**cls.options))
        cls.keystone.placement.http("POST", "/resource_providers", {"name": "cn1"})

    def openstack(self, env, words=LIST):
        self.mark = len(self.keystone.placement_requests())
        return self.shell.run(words, env)

    def admin(self, **variables):
        return self.keystone.env_for("admin", **variables)

    def named_cloud(self, **settings):
        clouds = self.keystone.clouds_file(
            ours=self.keystone.cloud(**settings), other=self.keystone.cloud("reader")
        )
        return self.keystone.client_environment(OS_CLOUD="ours", OS_CLIENT_CONFIG_FILE=clouds)

    def assert_lists(self, env, *flags, through=("RegionOne", "public")):
        result = self.openstack(env, [*flags, *LIST])
        self.assertEqual((0, ""), (result.exit, result.stderr))
        self.assertEqual(["cn1"], [row["name"] for row in result.json()])
        self.assertEqual({through}, self.keystone.endpoints_used(self.mark))

    def assert_fails(self, env, pattern, words=LIST):
        result = self.openstack(env, words)
        self.assertEqual((1, ""), (result.exit, result.stdout))
        self.assertEqual(1, len(result.stderr.splitlines()), result.stderr)
        self.assertRegex(result.stderr, pattern)

    def requests(self):
        """What Placement got during the last command."""
        return self.keystone.placement_requests()[self.mark :]


class KeystoneTest(KeystoneCase):
    def test_password_from_variables_logs_in_once(self):
        before = self.keystone.logins()
        self.assert_lists(self.admin(OS_REGION_NAME="RegionOne"))
        self.assertEqual(before + 1, self.keystone.logins())

    def test_password_from_clouds_yaml(self):
        self.assert_lists(self.named_cloud(region_name="RegionOne"))

    def test_application_credential(self):
        credential = self.keystone.application_credential()
        env = self.keystone.client_environment(
            OS_AUTH_TYPE="v3applicationcredential",
            OS_AUTH_URL=self.keystone.auth_url,
            OS_APPLICATION_CREDENTIAL_ID=credential["id"],
            OS_APPLICATION_CREDENTIAL_SECRET=credential["secret"],
            OS_REGION_NAME="RegionOne",
        )
        self.assert_lists(env)

    def test_region_and_interface_from_variables(self):
        for place in itertools.product(REGIONS, INTERFACES):
            with self.subTest(place):
                env = self.admin(OS_REGION_NAME=place[0], OS_INTERFACE=place[1])
                self.assert_lists(env, through=place)

    def test_region_and_interface_from_clouds_yaml(self):
        env = self.named_cloud(region_name="RegionTwo", interface="internal")
        self.assert_lists(env, through=("RegionTwo", "internal"))

    def test_region_and_interface_from_flags(self):
        env = self.admin(OS_INTERFACE="internal")
        flags = ["--os-region-name=RegionTwo", "--os-interface=admin"]
        self.assert_lists(env, *flags, through=("RegionTwo", "admin"))

    def test_a_region_without_placement_is_named_and_no_other_is_used(self):
        self.assert_fails(self.admin(OS_REGION_NAME="Nowhere"), "(?i)placement.*Nowhere")
        self.assertEqual([], self.requests())

    def test_a_bad_password_never_reaches_placement(self):
        self.assert_fails(self.admin(OS_PASSWORD="wrong"), r"requires authentication.*HTTP 401")
        self.assertEqual([], self.requests())

    def test_a_reader_is_refused(self):
        env = self.keystone.env_for("reader")
        self.assert_fails(env, r"placement:resource_providers:list .*\(HTTP 403\)")

    def test_a_reader_sees_the_projects_usage(self):
        words = ["resource", "usage", "show", self.keystone.project_id, "-f", "json"]
        result = self.openstack(self.keystone.env_for("reader"), words)
        self.assertEqual((0, ""), (result.exit, result.stderr))
        self.assertEqual([], result.json())

    def test_endpoint_override_outranks_the_catalog(self):
        place = ("RegionTwo", "admin")
        url = self.keystone.placement_url(*place)
        for source, env in {
            "variable": self.admin(OS_REGION_NAME="RegionOne", OS_PLACEMENT_ENDPOINT_OVERRIDE=url),
            "file": self.named_cloud(region_name="RegionOne", placement_endpoint_override=url),
        }.items():
            with self.subTest(source):
                self.assert_lists(env, through=place)

    def test_placements_own_region_and_interface_outrank_the_clouds(self):
        env = self.named_cloud(
            region_name="RegionOne",
            interface="admin",
            placement_region_name="RegionTwo",
            placement_interface="internal",
        )
        self.assert_lists(env, through=("RegionTwo", "internal"))
        with Shell("placement") as self.shell:
            self.assert_lists(env, through=("RegionTwo", "internal"))

    def test_a_peers_own_settings_and_the_project_in_its_override(self):
        proxy = self.enterContext(Proxy(None, lambda _: Reply(500)))
        places = itertools.product(REGIONS, INTERFACES)
        urls = {place: f"{proxy.url}/{'/'.join(place)}/v2.1" for place in places}
        self.addCleanup(self.keystone.unregister, self.keystone.register("compute", urls))
        for settings, prefix in (
            ({"compute_region_name": "RegionTwo"}, "/RegionTwo/public/"),
            ({"compute_interface": "admin"}, "/RegionOne/admin/"),
            (
                {"compute_endpoint_override": f"{proxy.url}/v2.1/%(project_id)s"},
                f"/v2.1/{self.keystone.project_id}/",
            ),
        ):
            with self.subTest(settings):
                proxy.seen.clear()
                env = self.named_cloud(region_name="RegionOne", **settings)
                self.openstack(env, ["placement", "audit"])
                self.assertRegex(proxy.seen[0].path, f"^{prefix}")

    def test_a_system_scope_is_named_as_the_cause(self):
        self.assert_fails(self.keystone.system_env, r"needs a token with a project's scope.*403")

    def test_parallel_requests_outlive_a_revoked_token_with_one_login(self):
        login = session.Session(v3.Password(**self.keystone.cloud()["auth"]))
        self.addCleanup(login.session.close)
        api = Client(login, self.keystone.placement_url(), version="1.29")
        for _ in range(3):
            self.keystone.revoke(login.get_token())
            before = self.keystone.logins()
            with concurrent.futures.ThreadPoolExecutor(8) as pool:
                lists = list(pool.map(lambda _: api.providers.list(), range(8)))
            self.assertEqual(([1] * 8, before + 1), ([*map(len, lists)], self.keystone.logins()))

    def test_a_pinned_version_is_sent_without_negotiation(self):
        pinned = self.named_cloud(placement_api_version="1.10")
        for version, env in {
            "1.10": pinned,
            "1.17": self.admin(OS_PLACEMENT_API_VERSION="1.17"),
            "1.35": {**pinned, "OS_PLACEMENT_API_VERSION": "1.35"},
        }.items():
            with self.subTest(version):
                self.assertEqual(0, self.openstack(env).exit)
                sent = [request["version"] for request in self.requests()]
                self.assertEqual([f"placement {version}"], sent)

    def test_a_revoked_token_gives_one_clear_line(self):
        token = self.keystone.token()
        env = self.keystone.client_environment(
            OS_AUTH_TYPE="admin_token", OS_TOKEN=token, OS_ENDPOINT=self.keystone.placement_url()
        )
        self.assert_lists(env)
        self.keystone.revoke(token)
        self.assert_fails(env, r"requires authentication.*\(HTTP 401\)")


class ClientCertificateTest(KeystoneCase):
    options = {"client_certificate": True}

    def without(self, *names):
        env = self.admin(OS_REGION_NAME="RegionOne")
        return {name: value for name, value in env.items() if name not in names}

    def test_files_from_variables(self):
        self.assert_lists(self.admin(OS_REGION_NAME="RegionOne"))

    def test_files_from_clouds_yaml(self):
        self.assert_lists(self.named_cloud(region_name="RegionOne"))

    def test_a_missing_ca_or_certificate_fails(self):
        for names in (["OS_CACERT"], ["OS_CERT", "OS_KEY"]):
            with self.subTest(names):
                self.assertEqual(1, self.openstack(self.without(*names)).exit)
                self.assertEqual([], self.requests())
