"""The arithmetic and the ordering behind apply."""

import json
import random
import unittest
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from osc_placement.api import Inventory, Provider
from osc_placement.api.models import MAX_INT
from osc_placement.changes.apply.planner import plan_apply
from osc_placement.changes.apply.reading import stand_in
from osc_placement.changes.apply.wanted import Options
from osc_placement.model.cloud import Cloud
from osc_placement.model.inventories import same_ratio
from osc_placement.model.widening import Widening, narrowed, roomy
from osc_placement.snapshots.document import read_document
from osc_placement.snapshots.text import FileText
from osc_placement.sources.memory import MemorySource
from tests.unit.test_snapshot_files import SEEDED

AMOUNT = st.integers(1, 20) | st.integers(1, MAX_INT)
INVENTORY = st.builds(
    Inventory,
    AMOUNT,
    st.just(0) | AMOUNT,
    AMOUNT,
    AMOUNT,
    AMOUNT,
    st.sampled_from([0.0, 1.0, 1.15, 1 / 3]) | st.floats(-1, 1e9),
)


def numbered(number):
    return f"00000000-0000-4000-8000-{number:012d}"


class WideningTest(unittest.TestCase):
    @SEEDED
    @given(INVENTORY, st.lists(AMOUNT, min_size=1, max_size=4))
    def test_makes_room_and_can_be_taken_back_from_its_record(self, real, amounts):
        wide = roomy(real, sum(amounts), amounts)
        self.assertIsNone(wide.fault())
        self.assertGreaterEqual(wide.capacity, sum(amounts))
        self.assertTrue(all(map(wide.allows, amounts)))
        record = Widening.of(numbered(1), "VCPU", real, wide).record
        self.assertRegex(record, r"\ACUSTOM_[A-Z0-9_]{1,248}\Z")
        after = narrowed({"VCPU": wide, "PCPU": wide}, [Widening.from_record(record)])
        self.assertEqual({"VCPU": real, "PCPU": wide}, after)

    def test_leaves_no_room_to_spare(self):
        real = Inventory(4, reserved=1, allocation_ratio=2.0)
        self.assertEqual(real, roomy(real, 6, [6]))
        self.assertEqual(8, roomy(real, 8, [8]).capacity)

    def test_keeps_what_someone_has_set_since(self):
        widening = Widening.of(
            numbered(1), "VCPU", Inventory(2, max_unit=2), Inventory(7, max_unit=7)
        )
        self.assertEqual(Inventory(9, max_unit=2), widening.narrow(Inventory(9, max_unit=7)))


class RatioTest(unittest.TestCase):
    def test_only_rounding_is_overlooked(self):
        self.assertTrue(same_ratio(1.23457, 1.23456789))
        self.assertTrue(same_ratio(1.1, 1.100000023841858))
        self.assertFalse(same_ratio(1.0, 1.00001))
        self.assertFalse(same_ratio(1.234567, 1.234568))


class Forest:
    """Providers' names and parents, under the service's rules."""

    def __init__(self, case, entries):
        self.case = case
        self.places = {entry["uuid"]: (entry["name"], entry["parent"]) for entry in entries}

    def get(self, uuid):
        name, parent = self.places[uuid]
        return Provider(uuid, name, 0, parent)

    def create(self, name, *, uuid, parent):
        self.set_parent(uuid, parent, name=name)

    def rename(self, uuid, name):
        self.set_parent(uuid, self.places[uuid][1], name=name)

    def set_parent(self, uuid, parent, *, name):
        taken = {other.lower() for key, (other, _) in self.places.items() if key != uuid}
        self.case.assertNotIn(name.lower(), taken)
        self.places[uuid] = name, parent
        while parent is not None:
            self.case.assertNotEqual(uuid, parent)
            parent = self.places[parent][1]


class OrderTest(unittest.TestCase):
    def entries(self, rng, count):
        uuids = [numbered(number) for number in rng.sample(range(count), count)]
        names = [rng.choice([name, name.upper()]) for name in rng.sample("abcdefghij", count)]
        return [
            {"uuid": uuid, "name": names[index], "parent": rng.choice([None, *uuids[:index]])}
            for index, uuid in enumerate(uuids)
        ]

    def document(self, entries):
        text = json.dumps({"format": 1, "providers": entries})
        return read_document(FileText("f.json", text.encode()))

    def test_no_order_within_a_stage_makes_a_loop_or_a_name_clash(self):
        for seed in range(200):
            rng = random.Random(seed)
            old, new = self.entries(rng, 6), self.entries(rng, 9)
            source = stand_in(self.document(old), self.document(new))
            forest = Forest(self, old)
            for stage in plan_apply(source, self.document(new), Options()).stages:
                for step in rng.sample(stage.steps, len(stage.steps)):
                    step.write(SimpleNamespace(providers=forest))
            self.assertEqual(Forest(self, new).places, forest.places, seed)

    def test_a_tree_may_be_deeper_than_pythons_stack(self):
        chain = [{"name": f"n{n}", "parent": f"n{n - 1}" if n else None} for n in range(3000)]
        plan = plan_apply(MemorySource(Cloud()), self.document(chain[::-1]), Options())
        self.assertEqual([entry["name"] for entry in chain], [task.name for task in plan.tasks])
