"""Placement keeps a consumer's UUID as POST /allocations spelled it. Every command reaches it."""

from tests.support.case import ServiceCase

STORED = "5E00000A-0000-4000-8000-00000000000B"
ALLOCATION = "resource provider allocation"


class UpperCaseTest(ServiceCase):
    program = "placement"
    # MySQL compares without case, and so has no such fault.
    sandbox_options = {"database_server": None}

    def spellings(self):
        """Yields each way to type it, on a new cloud."""
        for typed in (STORED, STORED.lower()):
            self.sandbox.reset()
            self.one, self.two = (self.provider(name, VCPU=8, DISK_GB=8) for name in ("a", "b"))
            self.store({self.one: {"VCPU": 1, "DISK_GB": 1}})
            yield typed

    def store(self, shares, generation=None):
        body = {"project_id": "p", "user_id": "u", "consumer_generation": generation}
        body["allocations"] = {uuid: {"resources": share} for uuid, share in shares.items()}
        self.http("POST", "/allocations", {STORED: body}, version="1.28")

    def usages(self):
        return [self.part(uuid, "usages") for uuid in (self.one, self.two)]

    def test_show(self):
        for typed in self.spellings():
            (row,) = self.json(f"{ALLOCATION} show", typed)
            self.assertEqual({"VCPU": 1, "DISK_GB": 1}, row["resources"])

    def test_unset_and_then_delete(self):
        for typed in self.spellings():
            self.ok(f"{ALLOCATION} unset --resource-class DISK_GB", typed)
            self.assertEqual({"VCPU": 1, "DISK_GB": 0}, self.usages()[0])
            self.ok(f"{ALLOCATION} delete", typed)
            self.assertEqual({"VCPU": 0, "DISK_GB": 0}, self.usages()[0])

    def test_set_makes_no_second_consumer(self):
        for typed in self.spellings():
            self.ok(f"{ALLOCATION} set --allocation rp=a,VCPU=2 --project-id p --user-id u", typed)
            self.assertEqual({"VCPU": 2, "DISK_GB": 0}, self.usages()[0])

    def test_move(self):
        for typed in self.spellings():
            self.ok(f"{ALLOCATION} move --from a --to b", typed)
            self.assertEqual([{"VCPU": 0, "DISK_GB": 0}, {"VCPU": 1, "DISK_GB": 1}], self.usages())

    def test_audit(self):
        for typed in self.spellings():
            self.store({self.one: {"VCPU": 1}, self.two: {"VCPU": 1}}, generation=1)
            for selection in ([], ["--consumer", typed]):
                (row,) = self.json("audit", *selection, exit=3)
                self.assertEqual(("multi_host", STORED), (row["kind"], row["consumer"]))
