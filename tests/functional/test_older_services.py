"""Negotiation with the real service, made to stop at an older microversion."""

from tests.support.case import ServiceCase, new_uuid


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
