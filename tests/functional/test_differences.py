"""Each fault of osc-placement 4.9.1 that a real service can show, with the right result."""

import contextlib
import csv
import io
import subprocess
import threading

import yaml

from tests.support.case import ServiceCase, new_uuid
from tests.support.proxy import Proxy, Reply

OWNER = "--project-id p --user-id u"


class PathTest(ServiceCase):
    def test_a_value_never_reaches_another_object(self):
        uuid = self.provider("cn1", traits=["CUSTOM_A"], VCPU=4)
        self.http("PUT", "/traits/CUSTOM_B")
        self.http("PUT", "/resource_classes/CUSTOM_B")
        consumer = self.claim({self.provider("cn2", VCPU=4): {"VCPU": 1}})
        before = self.state()
        for line, value in (
            ("resource provider trait delete", f"{uuid}#"),
            ("resource provider trait delete", f"{uuid}?"),
            ("trait delete", f"../resource_providers/{uuid}"),
            ("trait delete", "CUSTOM_B?x"),
            ("trait delete", "CUSTOM_B\n"),
            ("resource class delete", "CUSTOM_B#"),
            ("resource provider delete", f"{uuid}/inventories"),
            ("resource provider delete", f"{uuid}%2Finventories"),
            ("resource provider delete", f"{uuid}\n"),
            ("resource provider allocation delete", f"{consumer}?"),
            ("resource provider show", ""),
            ("resource provider show", "."),
            *(
                (f"resource provider inventory delete {uuid} --resource-class", dots)
                for dots in ("", ".", "..", "/")
            ),
        ):
            with self.subTest(line=line, value=value):
                self.fails(line, value)
                self.assertEqual(before, self.state())

    def test_bytes_that_are_not_text_are_refused(self):
        for line in ("resource provider create", "resource provider show", "trait create"):
            self.assertRegex(self.fails(line, "a\udcff"), "not valid text|not a valid name")
        self.assertEqual({}, self.state()["providers"])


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


class CreateTest(ServiceCase):
    def test_location_is_never_followed(self):
        other = self.enterContext(Proxy(self.sandbox.url))

        def spoil(seen):
            reply = proxy.forward(seen)
            return reply._replace(headers={**reply.headers, "Location": f"{other.url}/x"})

        proxy = self.through_proxy(spoil)
        for version, requests in (("1.19", 2), ("1.20", 1)):
            proxy.seen.clear()
            made = self.json("resource provider create", version, version=version)
            self.assertEqual((version, requests), (made["name"], len(proxy.seen)))
        self.assertEqual([], other.seen)


class SpellingTest(ServiceCase):
    def test_upper_case_and_dashless_uuids(self):
        uuid, consumer = self.provider("cn1", VCPU=4), new_uuid()
        for spell in (str.upper, lambda text: text.replace("-", "")):
            self.assertEqual(uuid, self.json("resource provider show", spell(uuid))["uuid"])
            self.assertEqual(1, len(self.json("resource provider list --in-tree", spell(uuid))))
            allocation = f"--allocation rp={spell(uuid)},VCPU=1 {OWNER}"
            rows = self.json(f"resource provider allocation set {spell(consumer)} {allocation}")
            self.assertEqual([uuid], [row["resource_provider"] for row in rows])
            self.assertEqual(rows, self.json("resource provider allocation show", spell(consumer)))
            self.ok("resource provider allocation delete", spell(consumer))
            self.assertEqual({}, self.held(consumer))

    def test_project_user_and_aggregate_ids_pass_as_typed(self):
        uuid, opaque = self.provider("cn1", VCPU=4), new_uuid().upper()
        line = f"allocation set {new_uuid()} --allocation rp=cn1,VCPU=1"
        (row,) = self.json(f"resource provider {line} --project-id {opaque} --user-id {opaque}")
        self.assertEqual((opaque, opaque), (row["project_id"], row["user_id"]))
        self.ok(f"resource provider aggregate set cn1 --aggregate {opaque}", version="1.18")
        self.assertEqual([opaque], self.part(uuid, "aggregates"))


class RequestTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.plain = self.provider("plain", VCPU=4, MEMORY_MB=64)
        self.provider("a", traits=["CUSTOM_A"], VCPU=4)
        self.provider("b", traits=["CUSTOM_B"], VCPU=4)

    def test_forbidden_a_comma_b_forbids_both(self):
        rows = self.json("resource provider list --forbidden CUSTOM_A,CUSTOM_B")
        self.assertEqual(["plain"], [row["name"] for row in rows])
        rows = self.json(
            "allocation candidate list --resource VCPU=1 --forbidden CUSTOM_A,CUSTOM_B"
        )
        self.assertEqual([self.plain], [row["resource provider"] for row in rows])

    def test_group_names(self):
        for name in ("10", "_gpu"):
            rows = self.json(f"allocation candidate list --group {name} --resource MEMORY_MB=1")
            self.assertEqual([self.plain], [row["resource provider"] for row in rows])
        message = self.fails(
            "allocation candidate list --group _g --resource VCPU=1", version="1.32"
        )
        self.assertIn("requires at least version 1.33", message)

    def test_a_group_named_twice_is_merged(self):
        options = "--group 1 --resource MEMORY_MB=1 --group 2 --resource VCPU=1"
        options += " --group 1 --resource VCPU=2"
        (row,) = self.json(f"allocation candidate list {options}")
        self.assertEqual({"VCPU=3", "MEMORY_MB=1"}, set(row["allocation"].split(",")))

    def test_a_group_without_a_resource(self):
        for options, message in (
            ("--resource VCPU=1 --group 1 --required CUSTOM_A", "Group '1' needs a --resource"),
            ("--required CUSTOM_A --group 1 --resource VCPU=1", "before the first --group"),
            ("--required CUSTOM_A", "At least one --resource must be specified."),
        ):
            self.assertIn(message, self.fails(f"allocation candidate list {options}"))

    def test_bad_values_name_the_option_and_write_nothing(self):
        proxy = self.through_proxy()
        inventory, claim = (
            "resource provider inventory",
            f"resource provider allocation set {new_uuid()} {OWNER}",
        )
        for line, expected in (
            (
                "allocation candidate list --resource VCPU=1 --resource VCPU=2",
                "--resource 'VCPU=2'",
            ),
            ("allocation candidate list --resource VCPU=1 --limit x", "--limit 'x'"),
            ("allocation candidate list --resource VCPU=abc", "--resource 'VCPU=abc'"),
            ("allocation candidate list --resource vcpu=1", "mean 'VCPU'"),
            ("allocation candidate list --group 'a&b' --resource VCPU=1", "--group 'a&b'"),
            ("resource provider list --resource VCPU=1,VCPU=2", "already given as 1"),
            ("resource provider list --required custom_a", "mean 'CUSTOM_A'"),
            ("resource provider list --name ''", "--name ''"),
            ("resource provider list --uuid ''", "--uuid ''"),
            ("resource provider list --in-tree ''", "--in-tree ''"),
            ("resource provider set a --name ''", "--name ''"),
            ("resource provider trait set a --trait custom_a", "mean 'CUSTOM_A'"),
            ("trait list --name ''", "--name ''"),
            (f"{inventory} set a --resource VCPU=1 --resource VCPU:total=2", "'VCPU:total=2'"),
            (f"{inventory} set a --resource VCPU=abc", "--resource 'VCPU=abc'"),
            (f"{inventory} set a --resource VCPU:allocation_ratio=nan", "'nan' is not a finite"),
            (
                f"{inventory} class set a VCPU --total 1 --allocation_ratio inf",
                "--allocation_ratio",
            ),
            (f"{claim} --allocation rp=a,VCPU=1,VCPU=2", "--allocation 'rp=a,VCPU=1,VCPU=2'"),
            (f"{claim} --allocation rp=a,VCPU", "--allocation 'rp=a,VCPU'"),
            (f"{claim} --allocation rp=a,rp=b,VCPU=1", "give one provider"),
        ):
            with self.subTest(line):
                self.assertIn(expected, self.fails(line))
        self.assertEqual([], proxy.writes)


class ConsumerTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=16, DISK_GB=16)

    def test_project_usage_is_summed_over_consumer_types(self):
        for amount, kind in ((1, "INSTANCE"), (2, "MIGRATION"), (4, None)):
            self.claim({self.host: {"VCPU": amount}}, consumer_type=kind)
        for options, version, usage in (
            ("", "1.38", 7),
            ("--consumer-type MIGRATION", None, 2),
            ("--consumer-type unknown", None, 4),
            ("--consumer-type all", None, 7),
        ):
            rows = self.json(f"resource usage show project {options}", version=version)
            self.assertEqual([{"resource_class": "VCPU", "usage": usage}], rows)

    def test_unset_of_an_unknown_consumer_writes_nothing(self):
        proxy = self.through_proxy()
        for version in ("1.28", "1.38"):
            rows = self.json("resource provider allocation unset", new_uuid(), version=version)
            self.assertEqual([], rows)
        self.assertEqual([], proxy.writes)

    def test_unset_keeps_the_type_or_its_absence(self):
        for kind, shown in ((None, "unknown"), ("INSTANCE", "INSTANCE")):
            consumer = self.claim({self.host: {"VCPU": 1, "DISK_GB": 1}}, consumer_type=kind)
            line = f"resource provider allocation unset {consumer} --resource-class VCPU"
            (row,) = self.json(line, version="1.38")
            self.assertEqual(({"DISK_GB": 1}, shown), (row["resources"], row["consumer_type"]))

    def test_set_succeeds_after_naming_an_unknown_provider(self):
        consumer = new_uuid()
        line = f"resource provider allocation set {consumer} {OWNER} --allocation"
        self.assertIn("that does not exist", self.fails(line, f"rp={new_uuid()},VCPU=1"))
        self.ok(line, "rp=cn1,VCPU=1")
        self.assertEqual({self.host: {"VCPU": 1}}, self.held(consumer))

    def test_sorting_on_resources_keeps_every_row(self):
        consumer = self.claim({self.host: {"VCPU": 2}, self.provider("cn2", VCPU=4): {"VCPU": 1}})
        result = self.ok(
            f"resource provider allocation show {consumer} --sort-column resources -f json"
        )
        self.assertEqual([{"VCPU": 1}, {"VCPU": 2}], [row["resources"] for row in result.json()])
        self.assertEqual("", result.stderr)


class InventoryTest(ServiceCase):
    SET = "resource provider inventory set cn1"

    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=8, DISK_GB=8)
        self.claim({self.host: {"VCPU": 4}})

    def test_a_dry_run_refuses_what_the_service_would(self):
        before = self.state()
        for options, expected in (
            ("--resource VCPU=-1", "total must be between 1 and 2147483647, not -1"),
            ("--resource VCPU=8 --resource CUSTOM_NONE=1", "No such resource class CUSTOM_NONE"),
            ("--resource DISK_GB=8", "Inventory for VCPU is in use"),
            ("--amend --resource VCPU:reserved=9", "give a capacity of -1"),
        ):
            for version in (None, "1.0"):
                with self.subTest(options, version=version):
                    self.assertIn(
                        expected, self.fails(f"{self.SET} {options} --dry-run", version=version)
                    )
                    self.assertIn("(HTTP 4", self.fails(f"{self.SET} {options}", version=version))
        self.assertEqual(before, self.state())

    def test_an_aggregate_is_written_one_provider_at_a_time_unless_asked(self):
        rack = new_uuid()
        for name in ("a", "b"):
            self.provider(name, aggregates=[rack], VCPU=1)
        met = []

        def wait_for_the_other_write(seen):
            if seen.method == "PUT":
                with contextlib.suppress(threading.BrokenBarrierError):
                    met.append(barrier.wait())

        self.through_proxy(wait_for_the_other_write)
        line = f"resource provider inventory set {rack} --aggregate --resource VCPU=2"
        for options, patience, expected in (("", 1, 0), ("--parallel 2", 60, 2)):
            barrier = threading.Barrier(2, timeout=patience)
            self.ok(f"{line} {options}")
            self.assertEqual(expected, len(met))

    def test_a_missing_total_warns_only_on_a_terminal(self):
        line = f"{self.SET} --resource VCPU:reserved=1 --dry-run"
        self.assertEqual("", self.ok(line).stderr)
        self.assertIn("VCPU has no total", self.ok(line, terminal=True).stderr)

    def test_usage_above_capacity_warns_on_a_terminal_and_in_a_dry_run(self):
        warning = "Warning: on cn1, VCPU usage 4 is above its capacity of 2.\n"
        self.assertEqual(warning, self.ok(f"{self.SET} --resource VCPU=2 --dry-run").stderr)
        self.assertEqual("", self.ok(f"{self.SET} --resource VCPU=2").stderr)
        for line in (
            f"{self.SET} --resource VCPU=2",
            f"{self.SET} --amend --resource VCPU=2",
            "resource provider inventory class set cn1 VCPU --total 2",
        ):
            self.assertEqual(warning, self.ok(line, terminal=True).stderr)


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
