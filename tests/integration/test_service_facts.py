"""Behaviour of the real services that the product relies on."""

import unittest
import urllib.parse
import uuid

import requests

from tests.integration.services.flavors import nova_requests
from tests.integration.services.ironic import Ironic
from tests.integration.services.mariadb import MariaDB
from tests.integration.services.nova import HIDE_EXTRA_SPECS, HIDE_HOST_FIELDS, Nova
from tests.support.sandbox import Sandbox

SMALL = {"VCPU": 1, "MEMORY_MB": 64, "DISK_GB": 1}
LARGE = {"VCPU": 2, "MEMORY_MB": 128, "DISK_GB": 1}


class RatioFacts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        server = cls.enterClassContext(MariaDB())
        cls.mysql = cls.enterClassContext(Sandbox(database_server=server.url))
        cls.sqlite = cls.enterClassContext(Sandbox(database_server=None))

    def provider(self, service, total, ratio):
        service.reset()
        provider = service.http("POST", "/resource_providers", {"name": "cn"}).json()["uuid"]
        inventories = {"VCPU": {"total": total, "allocation_ratio": ratio}}
        body = {"resource_provider_generation": 0, "inventories": inventories}
        service.http("PUT", f"/resource_providers/{provider}/inventories", body).raise_for_status()
        return provider

    def stored_ratio(self, service, ratio):
        path = f"/resource_providers/{self.provider(service, 100, ratio)}/inventories/VCPU"
        return service.http("GET", path).json()["allocation_ratio"]

    def limits(self, service, total, ratio):
        """The capacity in a summary, the largest amount with a candidate, and the largest claim."""
        provider = self.provider(service, total, ratio)

        def candidates(amount):
            return service.http("GET", "/allocation_candidates", resources=f"VCPU:{amount}").json()

        def claim(amount):
            body = {
                "allocations": {provider: {"resources": {"VCPU": amount}}},
                "project_id": "project",
                "user_id": "user",
            }
            return service.http("PUT", f"/allocations/{uuid.uuid4()}", body, version="1.12").ok

        capacity = candidates(1)["provider_summaries"][provider]["resources"]["VCPU"]["capacity"]
        amounts = range(capacity + 2, 0, -1)
        offered = next(amount for amount in amounts if candidates(amount)["allocation_requests"])
        return capacity, offered, next(filter(claim, amounts))

    def test_mysql_gives_a_ratio_back_with_six_digits(self):
        self.assertEqual(1.23456789, self.stored_ratio(self.sqlite, 1.23456789))
        self.assertEqual(1.23457, self.stored_ratio(self.mysql, 1.23456789))
        self.assertEqual(1.15, self.stored_ratio(self.mysql, 1.15))

    def test_capacity_is_rounded_down_in_floating_point(self):
        self.assertEqual((114, 114, 114), self.limits(self.sqlite, 100, 1.15))
        self.assertEqual((114, 114, 114), self.limits(self.mysql, 100, 1.15))

    def test_mysql_finds_candidates_with_a_single_precision_ratio(self):
        self.assertEqual((90, 90, 90), self.limits(self.sqlite, 100, 0.9))
        self.assertEqual((90, 89, 90), self.limits(self.mysql, 100, 0.9))


class NovaFacts(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.nova = cls.enterClassContext(Nova(max_limit=2))
        cls.nova.start_host("far", cell="cell2")
        cls.small = cls.nova.create_flavor("small", ram=64, extra_specs={"colour": "red"})
        cls.large = cls.nova.create_flavor("large", vcpus=2, ram=128)

    def assert_holds(self, consumer, **shares):
        self.assertEqual(shares, self.nova.placement.held_by(consumer))

    def listed(self, **options):
        servers = self.nova.list("/servers/detail", "servers", version="2.61", **options)
        return {server["id"]: server["status"] for server in servers}

    def hypervisors(self):
        found = self.nova.list("/os-hypervisors/detail", "hypervisors", version="2.61")
        return {hypervisor["hypervisor_hostname"]: hypervisor for hypervisor in found}

    def test_a_hypervisor_has_its_providers_name_and_uuid(self):
        self.assertEqual(
            self.nova.placement.providers(),
            {name: hypervisor["id"] for name, hypervisor in self.hypervisors().items()},
        )

    def test_an_aggregate_lists_service_hosts_and_has_the_same_uuid_in_placement(self):
        self.nova.create_aggregate("rack", ["cn1"])
        (aggregate,) = self.nova.api("GET", "/os-aggregates", version="2.61")["aggregates"]
        self.assertEqual(("rack", ["cn1"]), (aggregate["name"], aggregate["hosts"]))
        reply = self.nova.placement.http("GET", "/resource_providers", member_of=aggregate["uuid"])
        self.assertEqual(["cn1"], [found["name"] for found in reply.json()["resource_providers"]])

    def test_stopped_paused_and_suspended_servers_keep_their_allocation(self):
        states = {"os-stop": "SHUTOFF", "pause": "PAUSED", "suspend": "SUSPENDED"}
        for action, status in states.items():
            with self.subTest(status):
                server = self.nova.boot(self.small, "cn1")
                self.nova.act(server, action, until=[status])
                self.assert_holds(server, cn1=SMALL)

    def test_a_shelved_server_keeps_its_allocation_until_it_is_offloaded(self):
        server = self.nova.boot(self.small, "cn1")
        with self.nova.config("shelved_offload_time", -1):
            self.nova.act(server, "shelve", until=["SHELVED"])
        self.assert_holds(server, cn1=SMALL)
        self.nova.act(server, "shelveOffload")
        self.nova.wait_until_offloaded(server)
        self.assert_holds(server)

    def test_a_server_that_was_never_scheduled_holds_nothing(self):
        server = self.nova.boot(self.nova.create_flavor("huge", vcpus=999), wait="ERROR")
        self.assert_holds(server)
        self.assertEqual("ERROR", self.listed()[server])

    def test_a_deleted_server_holds_nothing(self):
        server = self.nova.boot(self.small, "cn1")
        self.nova.delete(server)
        self.assert_holds(server)
        self.assertEqual("DELETED", self.listed(deleted="true")[server])

    def test_a_soft_deleted_server_keeps_its_allocation_but_leaves_the_usual_list(self):
        server = self.nova.boot(self.small, "cn1")
        self.nova.soft_delete(server)
        self.nova.run_periodic()
        self.assert_holds(server, cn1=SMALL)
        self.assertEqual("SOFT_DELETED", self.nova.server(server)["status"])
        self.assertNotIn(server, self.listed(all_tenants=1))
        self.assertNotIn(server, self.listed(all_tenants=1, status="SOFT_DELETED"))
        self.assertEqual(
            {server: "SOFT_DELETED"},
            self.listed(all_tenants=1, deleted="true", status="SOFT_DELETED"),
        )

    def test_a_server_booted_from_a_volume_has_no_image_and_no_root_disk(self):
        server = self.nova.boot(self.small, "cn1", from_volume=True)
        self.assertEqual("", self.nova.server(server)["image"])
        self.assert_holds(server, cn1={"VCPU": 1, "MEMORY_MB": 64})

    def test_a_building_server_holds_its_claim_before_it_has_a_host(self):
        with self.nova.hold("claim") as reached:
            server = self.nova.boot(self.small, "cn1", wait=None)
            reached()
            self.assert_holds(server, cn1=SMALL)
            self.assertIsNone(self.nova.host_of(server))
            self.assertEqual("BUILD", self.listed(all_tenants=1)[server])
        self.nova.wait_for_status(server, "ACTIVE")

    def test_the_migration_holds_the_source_until_a_resize_is_confirmed(self):
        server = self.nova.boot(self.small, "cn1")
        self.nova.resize(server, self.large)
        migration = self.nova.wait_for_migration(server, "finished")
        self.assert_holds(migration["uuid"], cn1=SMALL)
        self.assert_holds(server, cn2=LARGE)
        self.nova.confirm(server)
        self.assert_holds(migration["uuid"])
        self.assert_holds(server, cn2=LARGE)

    def test_a_reverted_migration_gives_the_source_back_to_the_server(self):
        server = self.nova.boot(self.small, "cn1")
        self.nova.migrate(server, "cn2")
        self.assert_holds(self.nova.migrations(server)[0]["uuid"], cn1=SMALL)
        self.assert_holds(server, cn2=SMALL)
        self.nova.revert(server)
        self.assert_holds(server, cn1=SMALL)

    def test_during_a_live_migration_the_server_holds_only_a_host_that_it_is_not_on(self):
        server = self.nova.boot(self.small, "cn1")
        with self.nova.hold("live_migration") as reached:
            self.nova.live_migrate(server, "cn2", wait=False)
            reached()
            migration = self.nova.wait_for_migration(server, "running")
            self.assert_holds(migration["uuid"], cn1=SMALL)
            self.assert_holds(server, cn2=SMALL)
            self.assertEqual("cn1", self.nova.host_of(server))
        self.nova.finish_live_migration(server)
        self.assert_holds(server, cn2=SMALL)
        self.assertEqual("cn2", self.nova.host_of(server))

    def test_an_evacuated_server_holds_both_hosts_until_the_source_returns(self):
        self.nova.start_host("dying")
        server = self.nova.boot(self.small, "dying")
        self.nova.stop_host("dying")
        self.assertEqual("down", self.hypervisors()["dying"]["state"])
        with self.nova.hold("spawn") as reached:
            self.nova.evacuate(server, "cn2", wait=False)
            reached()
            self.assert_holds(server, dying=SMALL, cn2=SMALL)
        self.assert_holds(self.nova.wait_for_migration(server, "done")["uuid"])
        self.nova.run_periodic()
        self.assert_holds(server, dying=SMALL, cn2=SMALL)
        self.nova.start_host("dying")
        self.assert_holds(server, cn2=SMALL)
        self.assertEqual("completed", self.nova.migrations(server)[0]["status"])
        self.nova.delete_service("dying")

    def test_a_host_that_is_forced_down_stays_listed(self):
        self.nova.force_down("far")
        self.addCleanup(self.nova.force_down, "far", False)
        self.assertEqual("down", self.hypervisors()["far"]["state"])

    def test_an_unmapped_host_has_a_provider_but_no_hypervisor(self):
        self.nova.start_host("new", cell="cell2", mapped=False)
        provider = self.nova.placement.providers()["new"]
        self.assertNotIn("new", self.hypervisors())
        self.assertEqual(404, self.nova.http("GET", f"/os-hypervisors/{provider}").status_code)
        self.nova.map_host("new")
        self.assertEqual(provider, self.hypervisors()["new"]["id"])

    def test_a_down_cell_is_left_out_of_the_server_list_but_gives_no_404(self):
        near, far = self.nova.boot(self.small, "cn1"), self.nova.boot(self.small, "far")
        with self.nova.cell_down("cell2"):
            listed = self.listed(all_tenants=1)
            shown = self.nova.http("GET", f"/servers/{far}", version="2.61")
        self.assertIn(near, listed)
        self.assertNotIn(far, listed)
        self.assertEqual(500, shown.status_code)

    def test_a_down_cell_fails_the_hypervisor_list_but_not_the_migration_list(self):
        with self.nova.cell_down("cell2"):
            self.assertEqual(200, self.nova.http("GET", "/os-migrations").status_code)
            # Pages that the first cell fills still succeed.
            with self.assertRaisesRegex(requests.HTTPError, ": 500 "):
                self.hypervisors()

    def test_a_member_gets_404_for_another_projects_server(self):
        server, token = self.nova.boot(self.small, "cn1"), self.nova.member_token
        self.assertEqual(404, self.nova.http("GET", f"/servers/{server}", token=token).status_code)
        for path in ("/servers/detail?all_tenants=1", "/os-hypervisors/detail", "/os-migrations"):
            self.assertEqual(403, self.nova.http("GET", path, token=token).status_code, path)

    def test_policy_removes_keys_without_an_error(self):
        server = self.nova.boot(self.small, "cn1")

        def keys():
            flavor = self.nova.api("GET", f"/flavors/{self.small}")["flavor"]
            return {*flavor, *self.nova.server(server)} & {"extra_specs", "OS-EXT-SRV-ATTR:host"}

        with self.nova.policy(HIDE_EXTRA_SPECS | HIDE_HOST_FIELDS):
            self.assertEqual(set(), keys())
        self.assertEqual({"extra_specs", "OS-EXT-SRV-ATTR:host"}, keys())

    def test_the_scheduler_also_requires_the_owner_trait(self):
        flavor = self.nova.api("GET", f"/flavors/{self.small}")["flavor"]
        self.nova.boot(self.small)
        queries = [seen["query"] for seen in self.nova.placement_requests()]
        sent = [query for query in queries if "root_required" in query][-1]
        self.assertEqual(
            ["OWNER_NOVA,!COMPUTE_STATUS_DISABLED"], urllib.parse.parse_qs(sent)["root_required"]
        )
        self.assertEqual(sent, nova_requests([flavor], owner_trait=True)[0].query)


class FlavorFacts(unittest.TestCase):
    def test_nova_translates_or_rejects_each_flavor(self):
        flavor = {"vcpus": 2, "ram": 512, "disk": 10, "OS-FLV-EXT-DATA:ephemeral": 5, "swap": 1}
        volume, packed, bad = nova_requests(
            [
                flavor | {"boot_from_volume": True},
                flavor | {"swap": "", "extra_specs": {"hw:virtio_packed_ring": "true"}},
                flavor | {"extra_specs": {"hw:cpu_policy": "fast"}},
            ]
        )
        self.assertEqual(
            "limit=1000&resources=DISK_GB:6,MEMORY_MB:512,VCPU:2"
            "&root_required=!COMPUTE_STATUS_DISABLED",
            urllib.parse.unquote(volume.query),
        )
        self.assertEqual(
            "limit=1000&resources=DISK_GB:15,MEMORY_MB:512,VCPU:2"
            "&root_required=COMPUTE_NET_VIRTIO_PACKED,!COMPUTE_STATUS_DISABLED",
            urllib.parse.unquote(packed.query),
        )
        self.assertEqual((None, None), (packed.error, packed.refusal))
        self.assertIsNone(bad.query)
        self.assertIn("InvalidCPUAllocationPolicy", bad.error)


class IronicFacts(unittest.TestCase):
    def test_the_node_list_is_paged_and_keeps_its_fields(self):
        ironic, instance = self.enterContext(Ironic(max_limit=2)), str(uuid.uuid4())
        ironic.create_node("free", "gold.1", ["CUSTOM_RAID"])
        ironic.deploy(ironic.create_node("busy"), instance)
        ironic.set_maintenance(ironic.create_node("broken"))
        fields = ["name", "resource_class", "traits", "provision_state", "maintenance"]
        fields += ["instance_uuid", "power_state"]
        first = ironic.api("GET", "/v1/nodes", fields=",".join(["uuid", *fields]))
        second = ironic.api("GET", first["next"].removeprefix(ironic.url))
        self.assertNotIn("next", second)
        self.assertEqual(
            [
                ["free", "gold.1", ["CUSTOM_RAID"], "available", False, None, "power off"],
                ["busy", "baremetal", [], "active", False, instance, "power off"],
                ["broken", "baremetal", [], "available", True, None, "power off"],
            ],
            [[node[field] for field in fields] for node in first["nodes"] + second["nodes"]],
        )
