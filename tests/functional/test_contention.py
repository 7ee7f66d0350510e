"""Writers that race on one provider or consumer, and writes whose reply is lost."""

import concurrent.futures

from tests.support.case import ServiceCase, new_uuid
from tests.support.proxy import RESET, Reply
from tests.support.shell import Shell

AMEND = "resource provider inventory set cn1 --amend --resource VCPU=16"


class ManyWritersTest(ServiceCase):
    def test_eight_writers_make_forty_edits_and_lose_none(self):
        uuid = self.provider("cn1", VCPU=8)
        classes = [[f"CUSTOM_W{writer}_{edit}" for edit in range(5)] for writer in range(8)]
        for name in (name for some in classes for name in some):
            self.http("PUT", f"/resource_classes/{name}")
        shells = [self.enterContext(Shell("placement")) for _ in classes]
        # The delay widens the window between a read and its write.
        proxy = self.through_proxy(delay=0.02)

        def write(shell, names):
            line = f"resource provider inventory set {uuid} --amend --resource"
            return [shell.run([*line.split(), f"{name}=7"], self.env) for name in names]

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            results = [result for some in pool.map(write, shells, classes) for result in some]
        self.assertEqual([(0, "")] * 40, [(result.exit, result.stderr) for result in results])
        totals = {name: found["total"] for name, found in self.part(uuid, "inventories").items()}
        self.assertEqual({"VCPU": 8, **{name: 7 for some in classes for name in some}}, totals)
        self.assertGreater(len(proxy.writes), 40, "the writers never met")


class RaceTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.uuid = self.provider("cn1", VCPU=8, DISK_GB=8)

    def before_first_write(self, act):
        def intercept(seen):
            return act(seen) if seen.method != "GET" and len(self.proxy.writes) == 1 else None

        self.proxy = self.through_proxy(intercept)

    def add_memory(self, _seen):
        body = {"resource_class": "MEMORY_MB", "total": 64}
        self.http("POST", f"/resource_providers/{self.uuid}/inventories", body)

    def totals(self):
        return {name: found["total"] for name, found in self.part(self.uuid, "inventories").items()}

    def test_amend_is_redone_on_the_other_writers_state(self):
        self.before_first_write(self.add_memory)
        self.ok(AMEND)
        self.assertEqual({"VCPU": 16, "DISK_GB": 8, "MEMORY_MB": 64}, self.totals())

    def test_unset_is_redone_on_the_other_writers_state(self):
        consumer = self.claim({self.uuid: {"VCPU": 1, "DISK_GB": 1}})

        def grow(_seen):
            body = self.http("GET", f"/allocations/{consumer}", version="1.28")
            body["allocations"][self.uuid]["resources"]["DISK_GB"] = 5
            self.http("PUT", f"/allocations/{consumer}", body, version="1.28")

        self.before_first_write(grow)
        self.ok(f"resource provider allocation unset {consumer} --resource-class VCPU")
        self.assertEqual({self.uuid: {"DISK_GB": 5}}, self.held(consumer))

    def test_writes_that_replace_show_the_conflict(self):
        start = self.sandbox.save()
        for line in (
            "inventory set cn1 --resource VCPU=16",
            "inventory class set cn1 VCPU --total 16",
            "trait set cn1 --trait HW_CPU_X86_AVX",
            f"aggregate set cn1 --generation 1 --aggregate {new_uuid()}",
        ):
            with self.subTest(line):
                self.sandbox.reset(start)
                self.before_first_write(self.add_memory)
                self.assertIn("(HTTP 409)", self.fails(f"resource provider {line}"))
                self.assertEqual(1, len(self.proxy.writes))

    def test_a_claim_made_meanwhile_is_not_taken_for_a_ghost(self):
        consumer = new_uuid()
        self.before_first_write(
            lambda _: self.claim({self.uuid: {"VCPU": 2}}, uuid=consumer) and None
        )
        line = f"allocation set {consumer} --allocation rp=cn1,VCPU=1 --project-id p --user-id u"
        self.assertIn("consumer generation conflict", self.fails(f"resource provider {line}"))
        self.assertEqual({self.uuid: {"VCPU": 2}}, self.held(consumer))

    def test_a_conflict_that_cannot_pass_is_not_retried(self):
        self.claim({self.uuid: {"VCPU": 1}})
        proxy = self.through_proxy()
        message = self.fails("resource provider inventory delete cn1 --resource-class VCPU")
        self.assertEqual(("(HTTP 409)", 1), (message[-10:], len(proxy.writes)))

    def test_a_write_whose_reply_was_lost_is_found_not_repeated(self):
        self.before_first_write(lambda seen: self.proxy.forward(seen) and RESET)
        self.ok(AMEND)
        self.assertEqual((16, 1), (self.totals()["VCPU"], len(self.proxy.writes)))

    def test_a_write_that_never_arrived_is_repeated_only_after_a_read(self):
        self.before_first_write(lambda _: Reply(502))
        self.ok(AMEND)
        self.assertEqual(["PUT", "GET", "PUT"], [seen.method for seen in self.proxy.seen[-3:]])
        self.assertEqual(16, self.totals()["VCPU"])

    def test_an_unguarded_write_is_never_repeated(self):
        self.before_first_write(lambda seen: self.proxy.forward(seen) and RESET)
        message = self.fails("resource provider create cn2")
        self.assertIn("The change may or may not have been made.", message)
        self.assertEqual(1, len(self.proxy.writes))
