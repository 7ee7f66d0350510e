"""A provider's name works wherever its UUID does."""

from tests.support.case import ServiceCase, new_uuid

RP = "resource provider"
OWNER = "--project-id p --user-id u"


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
