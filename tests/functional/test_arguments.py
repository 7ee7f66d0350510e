"""What every command makes of its arguments: names, spellings, paths and typing slips."""

import subprocess
import tempfile
from pathlib import Path

from tests.support.case import ServiceCase, new_uuid, on_the_default_service_only

OWNER = "--project-id p --user-id u"
RP = "resource provider"
SERVER = "5e000000-0000-4000-8000-000000000001"
RACK = "a6000000-0000-4000-8000-000000000001"
EXPLAIN = "allocation candidate explain"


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


class NameTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.uuid = self.provider("rack 1/cn#1", traits=["CUSTOM_A"], VCPU=8, DISK_GB=8)
        self.provider("other", VCPU=8)
        self.consumer = self.claim({self.provider("busy", VCPU=8): {"VCPU": 1}})

    def test_each_command_does_the_same_for_a_name_with_one_more_request(self):
        start = self.sandbox.save()
        proxy = self.through_proxy()
        for line in (
            f"{RP} show '{{}}' --allocations",
            f"{RP} list --uuid '{{}}'",
            f"{RP} list --in-tree '{{}}'",
            f"{RP} set '{{}}' --name renamed",
            f"{RP} set other --parent-provider '{{}}'",
            f"{RP} create child --uuid {new_uuid()} --parent-provider '{{}}'",
            f"{RP} delete '{{}}'",
            f"{RP} inventory set '{{}}' --resource VCPU=2",
            f"{RP} inventory class set '{{}}' VCPU --total 2",
            f"{RP} inventory list '{{}}'",
            f"{RP} inventory show '{{}}' VCPU",
            f"{RP} inventory delete '{{}}'",
            f"{RP} inventory delete '{{}}' --resource-class VCPU",
            f"{RP} usage show '{{}}'",
            f"{RP} aggregate list '{{}}'",
            f"{RP} aggregate set '{{}}' --generation 2 --aggregate {new_uuid()}",
            f"{RP} trait list '{{}}'",
            f"{RP} trait set '{{}}'",
            f"{RP} trait delete '{{}}'",
            f"{RP} allocation set {self.consumer} --allocation 'rp={{}},VCPU=1' {OWNER}",
            f"{RP} allocation unset {self.consumer} --provider '{{}}'",
            "allocation candidate list --resource VCPU=1 --in-tree '{}'",
        ):
            with self.subTest(line):
                results = []
                for spelling in (self.uuid, "rack 1/cn#1"):
                    self.sandbox.reset(start)
                    proxy.seen.clear()
                    output = self.ok(line.format(spelling))
                    lookups = [s for s in proxy.seen if ("name", spelling) in s.query]
                    self.assertEqual(0 if spelling == self.uuid else 1, len(lookups))
                    results.append(
                        (output, [(s.path, s.body) for s in proxy.seen if s not in lookups])
                    )
                self.assertEqual(*results)

    def test_an_unknown_name_fails_with_the_services_message(self):
        self.assertEqual(
            "No resource provider with uuid nope found for delete (HTTP 404)",
            self.fails(f"{RP} delete nope"),
        )
        self.assertEqual(
            "No resource provider with uuid a/b found (HTTP 404)", self.fails(f"{RP} show a/b")
        )

    def test_a_name_must_match_exactly(self):
        for name in ("OTHER", "other ", "othe"):
            self.assertIn("(HTTP 404)", self.fails(f"{RP} delete", name))

    def test_unset_refuses_an_unknown_name(self):
        before = self.state()
        self.assertEqual(
            "No resource provider has the name or UUID 'nope'.",
            self.fails(f"{RP} allocation unset {self.consumer} --provider nope"),
        )
        self.assertEqual(before, self.state())

    def test_unset_by_name_removes_the_share(self):
        self.assertEqual([], self.json(f"{RP} allocation unset {self.consumer} --provider busy"))
        self.assertEqual({}, self.held(self.consumer))

    def test_a_uuid_outranks_a_name_that_looks_like_it(self):
        self.provider(self.uuid)
        self.assertEqual("rack 1/cn#1", self.json(f"{RP} show {self.uuid}")["name"])

    def test_a_name_like_a_uuid_is_found_but_never_deleted_on_a_guess(self):
        name = new_uuid()
        uuid = self.provider(name)
        self.assertEqual(uuid, self.json(f"{RP} show {name}")["uuid"])
        self.assertIn(
            f"the provider with that name has the UUID {uuid}", self.fails(f"{RP} delete {name}")
        )
        self.assertIn(uuid, self.state()["providers"])


@on_the_default_service_only
class SlipTest(ServiceCase):
    sandbox_args = ("--demo",)

    def file(self, text):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "file.yaml")
        path.write_text(f"format: 1\n{text}\n")
        return path

    def test_refusals_come_before_any_write(self):
        proxy = self.through_proxy()
        move = f"resource provider allocation move {SERVER}"
        for line, expected in (
            ("resource provider trait add cn2 --trait CUSTOM_GOLD -c x", "No recognized column"),
            (f"{move} --from cn1 --to cn2 -c x", "No recognized column"),
            (f"placement apply {self.file('providers: [{name: a}]')} -c x", "No recognized column"),
            ("placement audit --fix --yes -c x", "No recognized column"),
            (f"{move} --from cn4 --to ceph-pool", "holds nothing on cn4"),
            (f"placement fit --resource VCPU={10**20}", "too large"),
            ("placement fit --resource VCPUS=1", "Did you mean VCPU"),
        ):
            with self.subTest(line):
                self.assertIn(expected, self.fails(line))
        blank = self.file("providers:\n- name: gpu1_gpu0\n  parent:")
        self.assertRegex(self.fails("placement apply", blank), "line 4.*parent has no value")
        self.assertEqual([], proxy.writes)

    def test_a_classic_command_checks_its_columns_before_it_writes(self):
        proxy = self.through_proxy()
        for words in (
            "create cn9",
            "set cn1 --name cn9",
            "inventory set cn2 --amend --resource VCPU=64",
            f"inventory set {RACK} --aggregate --amend --resource VCPU=64",
            "inventory class set cn2 VCPU --total 64",
            f"allocation set {SERVER} --allocation rp=cn2,VCPU=1 --project-id p --user-id u",
            f"allocation unset {SERVER}",
            "aggregate set cn-new --generation 0",
            "trait set cn1",
        ):
            with self.subTest(words):
                self.assertIn("No recognized column", self.fails(f"resource provider {words} -c x"))
        self.assertEqual([], proxy.writes)

    def test_warnings_reach_a_script_too(self):
        consumers = self.file(f"consumers: [{{uuid: {SERVER}, allocations: {{}}}}]")
        for line, expected in (
            (f"placement apply {consumers}", "left out without --allocations"),
            (f"resource provider aggregate remove cn1 --aggregate {RACK.upper()}", RACK),
            ("resource provider inventory update cn2 --resource VCPU:min_unit=40", "no amount"),
            (f"resource provider allocation move {SERVER} --from cn2 --to cn1", "Nothing to move"),
        ):
            with self.subTest(line):
                self.assertIn(expected, self.ok(line).stderr)

    def test_explain_gives_the_obstacle_that_room_would_not_lift(self):
        line = f"{EXPLAIN} --resource VCPU=64"
        self.assertIn(
            "On cn3: max_unit is 16", self.json(f"{line} --provider cn3", exit=3)["summary"]
        )
        causes = {
            self.json(f"{line} {options}", exit=3)["summary"].partition(". ")[0].rstrip(".")
            for options in ("", "--provider cn3", "--nearest 0")
        }
        self.assertEqual(1, len(causes), causes)
        answer = self.json(
            f"{EXPLAIN} --resource VCPU=1 --resource DISK_GB=1 --in-tree cn1", exit=3
        )
        self.assertIn("would come from ceph-pool, outside that tree", answer["summary"])

    def test_a_name_that_the_outputs_encoding_lacks_is_spelled_out(self):
        uuid = self.provider("计", VCPU=1)
        for words in (["capacity"], ["resource", "provider", "show", uuid, "-f", "value"]):
            env = {**self.env, "PYTHONIOENCODING": "latin-1"}
            self.assertIn(rb"\u8ba1", subprocess.check_output(["placement", *words], env=env))
