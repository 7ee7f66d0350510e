"""Every route of the API through the public library, against the real service."""

import dataclasses

from osc_lib import exceptions as osc

from osc_placement import api
from osc_placement.api import Consumer, Inventory, Request, RequestGroup, Usage, Versioned
from tests.support.case import ServiceCase, client, new_uuid


class ProviderTest(ServiceCase):
    def test_life_cycle(self):
        providers = self.api.providers
        root = providers.create("root")
        child = providers.create("child", parent=root.uuid)
        self.assertEqual(api.Provider(child.uuid, "child", 0, root.uuid, root.uuid), child)
        self.assertEqual("kid", providers.rename(child.uuid, "kid").name)
        self.assertEqual(child.uuid, providers.resolve("kid"))
        self.assertEqual(2, len(providers.list(RequestGroup(in_tree=child.uuid))))
        self.assertEqual([], providers.list(name=""))
        self.assertIsNone(providers.set_parent(child.uuid, None, name="kid").parent_uuid)
        providers.delete(child.uuid)
        self.assertEqual([providers.get(root.uuid)], providers.list())

    def test_inventories(self):
        uuid, inventories = self.provider("cn1"), self.api.inventories
        odd = Inventory(100, allocation_ratio=1.15)
        self.assertEqual(Versioned({"VCPU": odd}, 1), inventories.replace(uuid, {"VCPU": odd}, 0))
        self.assertEqual(Inventory(4), inventories.add(uuid, "VGPU", {"total": 4}))
        self.assertEqual(Inventory(5, 1), inventories.update(uuid, "VGPU", Inventory(5, 1), 2))
        self.assertEqual(Inventory(5, 1), inventories.get(uuid, "VGPU"))
        edit = inventories.edit(uuid, lambda now: {**now, "DISK_GB": Inventory(9)})
        self.assertEqual({"DISK_GB"}, edit.after.keys() - edit.before.keys())
        self.assertFalse(inventories.edit(uuid, lambda now: now).changed)
        inventories.delete(uuid, "VGPU")
        (summary,) = self.api.candidates.list(
            Request({"": RequestGroup({"VCPU": 1})})
        ).summaries.values()
        self.assertEqual({"VCPU": Usage(114, 0), "DISK_GB": Usage(9, 0)}, summary.resources)
        self.assertEqual(114, odd.capacity)
        inventories.clear(uuid)
        self.assertEqual(Versioned({}, 6), inventories.list(uuid))

    def test_traits_and_aggregates(self):
        uuid, zone = self.provider("cn1"), new_uuid()
        traits, aggregates = self.api.provider_traits, self.api.provider_aggregates
        self.assertEqual(Versioned(["HW_NUMA_ROOT"], 1), traits.replace(uuid, ["HW_NUMA_ROOT"], 0))
        traits.edit(uuid, lambda now: now | {"COMPUTE_NODE"})
        self.assertEqual({"COMPUTE_NODE", "HW_NUMA_ROOT"}, set(traits.list(uuid).value))
        traits.clear(uuid)
        self.assertEqual([], self.part(uuid, "traits"))
        self.assertEqual({zone}, aggregates.edit(uuid, lambda now: now | {zone}).after)
        old = self.api.at(api.Version(1, 18)).provider_aggregates
        self.assertEqual(Versioned([zone], None), old.list(uuid))
        self.assertEqual(Versioned([], None), old.replace(uuid, [], None))


class NameTest(ServiceCase):
    def test_traits(self):
        traits = self.api.traits
        self.assertEqual([True, False], [traits.ensure("CUSTOM_A"), traits.ensure("CUSTOM_A")])
        traits.check("CUSTOM_A")
        self.assertEqual(["CUSTOM_A"], traits.list(name="startswith:CUSTOM_", associated=False))
        self.assertEqual([], traits.list(associated=True))
        traits.delete("CUSTOM_A")
        self.assertRaises(api.NotFound, traits.check, "CUSTOM_A")

    def test_resource_classes(self):
        classes = self.api.resource_classes
        classes.create("CUSTOM_A")
        self.assertRaises(api.Conflict, classes.create, "CUSTOM_A")
        self.assertEqual([False, True], [classes.ensure("CUSTOM_A"), classes.ensure("CUSTOM_B")])
        classes.rename("CUSTOM_A", "CUSTOM_C")
        classes.delete("CUSTOM_B")
        self.assertEqual("CUSTOM_C", classes.get("CUSTOM_C"))
        self.assertEqual(["CUSTOM_C"], [name for name in classes.list() if "CUSTOM" in name])


class AllocationTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.host = self.provider("cn1", VCPU=4, VGPU=2)

    def consumer(self, amount, **more):
        return Consumer(new_uuid(), {self.host: {"VCPU": amount}}, "p", "u", **more)

    def test_a_candidate_can_be_claimed_at_every_shape_of_the_body(self):
        request = Request({"": RequestGroup({"VCPU": 4})})
        for version in ("1.10", "1.12", "1.28", "1.38"):
            with self.subTest(version):
                old = client(self.sandbox.url, self.sandbox.token, version)
                (candidate,) = old.candidates.list(request).candidates
                consumer = Consumer(new_uuid(), candidate.allocations, "p", "u")
                old.allocations.set(consumer)
                self.assertEqual({"VCPU": 4}, old.usages.of_project("p", user_id="u"))
                self.assertEqual({"VCPU": 4, "VGPU": 0}, old.usages.of_provider(self.host).value)
                self.assertEqual(
                    [consumer.uuid], list(old.allocations.on_provider(self.host).value)
                )
                stored = old.allocations.get(consumer.uuid)
                old.allocations.set(dataclasses.replace(stored, allocations={}))
                self.assertEqual({}, self.held(consumer.uuid))

    def test_get_and_delete(self):
        consumer = self.consumer(1, consumer_type="INSTANCE")
        self.api.allocations.set(consumer)
        stored = self.api.allocations.get(consumer.uuid)
        self.assertEqual(dataclasses.replace(consumer, generation=1), stored)
        self.assertIsNotNone(stored.last_modified.tzinfo)
        self.api.allocations.delete(consumer.uuid)
        self.assertEqual(Consumer(consumer.uuid, {}), self.api.allocations.get(consumer.uuid))

    def test_set_many_writes_all_or_none(self):
        first, second = self.consumer(2), self.consumer(2)
        self.assertRaises(api.Conflict, self.api.allocations.set_many, [first, self.consumer(3)])
        self.assertEqual({}, self.held(first.uuid))
        self.api.allocations.set_many([first, second])
        self.assertEqual(4, self.part(self.host, "usages")["VCPU"])

    def test_reshape_moves_inventory_with_its_allocations(self):
        child = self.provider("gpu", parent=self.host)
        uuid = self.claim({self.host: {"VCPU": 1, "VGPU": 1}})
        moved = {self.host: {"VCPU": 1}, child: {"VGPU": 1}}
        self.api.allocations.reshape(
            {
                self.host: Versioned(
                    {"VCPU": Inventory(4)}, self.api.providers.get(self.host).generation
                ),
                child: Versioned({"VGPU": Inventory(2)}, 0),
            },
            [dataclasses.replace(self.api.allocations.get(uuid), allocations=moved)],
        )
        self.assertEqual(moved, self.held(uuid))
        self.assertEqual(["VCPU"], list(self.part(self.host, "inventories")))


class ErrorTest(ServiceCase):
    def test_a_refusal_is_an_osc_lib_exception_with_the_services_facts(self):
        self.provider("cn1")
        with self.assertRaises(osc.Conflict) as caught:
            self.api.providers.create("cn1")
        error = caught.exception
        self.assertIsInstance(error, api.PlacementError)
        self.assertEqual((409, 409), (error.http_status, error.code))
        self.assertEqual("placement.duplicate_name", error.error_code)
        self.assertRegex(error.request_id, "^req-")
        self.assertFalse(error.stale_generation)

    def test_raw_requests_as_other_plugins_make_them(self):
        default = client(self.sandbox.url, self.sandbox.token, "1")
        self.assertEqual("1.29", default.api_version)
        reply = default.request("POST", "/resource_providers", version="1.20", json={"name": "a"})
        self.assertEqual("placement 1.20", reply.headers["OpenStack-API-Version"])
        self.assertEqual("a", default.request("GET", reply.headers["Location"]).json()["name"])
        self.assertRaises(osc.NotFound, default.request, "GET", "/traits/CUSTOM_NONE")

    def test_a_bare_string_of_traits_is_refused(self):
        self.assertRaises(api.InvalidInput, RequestGroup, required="CUSTOM_A")
