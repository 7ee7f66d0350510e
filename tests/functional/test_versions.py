"""Choosing a microversion, also with a service that stops at an older one."""

import yaml

from tests.support.case import ServiceCase, new_uuid
from tests.support.proxy import Proxy, Reply


class VersionTest(ServiceCase):
    def test_every_microversion_is_sent_as_it_is_without_negotiation(self):
        proxy = self.through_proxy()
        versions = [f"1.{minor}" for minor in range(40)]
        for version in versions:
            self.assertEqual([], self.json("resource provider list", version=version))
        self.assertEqual(versions, [seen.version for seen in proxy.seen])
        self.assertEqual({"application/json"}, {seen.headers["Accept"] for seen in proxy.seen})

    def test_default_and_latest(self):
        proxy = self.through_proxy()
        for asked, sent in (
            (None, "1.29"),
            ("1", "1.29"),
            ("latest", "1.39"),
            ("1.latest", "1.39"),
        ):
            self.ok("resource provider list", version=asked)
            self.assertEqual(sent, proxy.seen[-1].version)

    def test_a_bad_version_fails_only_placement_commands(self):
        for version in ("abc", "2.0", "1.40", "1.", "1.05"):
            message = self.fails("resource provider list", version=version)
            self.assertIn(f"Invalid placement API version '{version}'", message)
        self.assertIn("usage:", self.ok("help trait list", version="abc").stdout)

    def test_settings_in_clouds_yaml_and_variables(self):
        proxy = self.enterContext(Proxy(self.sandbox.url))
        elsewhere = self.enterContext(Proxy(intercept=lambda _: Reply(500)))
        clouds = self.sandbox.folder / "test-clouds.yaml"
        auth = {"endpoint": elsewhere.url, "token": self.sandbox.token}
        cloud = {"auth_type": "admin_token", "auth": auth, "placement_api_version": "latest"}
        cloud["placement_endpoint_override"] = proxy.url
        clouds.write_text(yaml.safe_dump({"clouds": {"lab": cloud}}))
        variables = {**self.env, "OS_ENDPOINT": elsewhere.url}
        self.env = {key: value for key, value in self.env.items() if not key.startswith("OS_")}
        self.env |= {"OS_CLIENT_CONFIG_FILE": str(clouds), "OS_CLOUD": "lab"}
        for env, flag, sent in (
            ({}, None, "1.39"),
            ({"OS_PLACEMENT_API_VERSION": "1.20"}, None, "1.20"),
            ({"OS_PLACEMENT_API_VERSION": "1.20"}, "1.6", "1.6"),
        ):
            self.ok("trait list", env=env, version=flag)
            self.assertEqual(sent, proxy.seen[-1].version)
        self.env = variables
        self.ok("resource class list", env={"OS_PLACEMENT_ENDPOINT_OVERRIDE": proxy.url})
        self.assertEqual(("/resource_classes", []), (proxy.seen[-1].path, elsewhere.seen))

    def test_a_wrong_token_gets_one_line(self):
        self.assertEqual(
            "Unauthorized: The request does not carry this sandbox's token. (HTTP 401)",
            self.fails("resource provider list", env={"OS_TOKEN": "wrong"}),
        )


class OlderService(ServiceCase):
    def setUp(self):
        super().setUp()
        self.uuid = new_uuid()
        self.ok(f"resource provider create cn1 --uuid {self.uuid}")
        self.ok("resource provider inventory set cn1 --resource VCPU=4")
        self.proxy = self.through_proxy()


class StopsAt117Test(OlderService):
    sandbox_options = {"max_version": "1.17"}

    def test_default_and_latest_fall_back(self):
        for version in (None, "latest"):
            (row,) = self.json("allocation candidate list --resource VCPU=1", version=version)
            self.assertEqual(("", "1.17"), (row["traits"], self.proxy.seen[-1].version))

    def test_newer_options_fail_before_any_write(self):
        for line, needed in (
            (
                f"resource provider aggregate set cn1 --aggregate {new_uuid()} --generation 1",
                "1.19",
            ),
            ("resource provider set cn1 --no-parent", "1.37"),
            ("placement capacity", "1.29"),
        ):
            self.assertEqual(
                "Operation or argument is not supported with version 1.17; "
                f"requires at least version {needed}",
                self.fails(line),
            )
        self.assertEqual([], self.proxy.writes)

    def test_a_pin_that_is_too_high_names_the_services_highest(self):
        message = self.fails("resource provider list", version="1.29")
        self.assertRegex(message, r"the service's highest version is 1\.17 \(HTTP 406\)$")


class StopsAt110Test(OlderService):
    sandbox_options = {"max_version": "1.10"}

    def test_columns_and_bodies_follow_the_negotiated_version(self):
        self.assertEqual(
            ["uuid", "name", "generation"], list(self.json("resource provider show cn1"))
        )
        (candidate,) = self.json("allocation candidate list --resource VCPU=1")
        self.assertEqual(("VCPU=1", 4), (candidate["allocation"], len(candidate)))
        line = f"allocation set {new_uuid()} --allocation rp=cn1,VCPU=1 --project-id p --user-id u"
        (row,) = self.json(f"resource provider {line}")
        self.assertEqual(["resource_provider", "generation", "resources"], list(row))
        self.assertIsInstance(self.proxy.writes[0].json()["allocations"], list)


class StopsAt14Test(OlderService):
    sandbox_options = {"max_version": "1.4"}

    def test_what_is_required_follows_the_negotiated_version(self):
        self.ok(f"resource provider allocation set {new_uuid()} --allocation rp=cn1,VCPU=1")
        result = self.cli("resource provider inventory delete cn1")
        self.assertEqual(2, result.exit)
        self.assertIn("arguments are required: --resource-class", result.stderr)
