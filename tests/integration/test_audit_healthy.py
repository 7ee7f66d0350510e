"""A real Nova at work: the audit stays silent at every stage, even at --min-age 0."""

import uuid

from tests.integration.nova_audit_case import SMALL, NovaAuditCase


class HealthyCloudTest(NovaAuditCase):
    def test_a_server_that_is_being_built(self):
        for point in ("claim", "spawn"):
            with self.subTest(point):
                with self.nova.hold(point) as reached:
                    server = self.boot(wait=None)
                    reached()
                    self.assert_holds(server, cn1=SMALL)
                    self.assert_healthy()
                self.nova.wait_for_status(server, "ACTIVE")

    def test_servers_at_rest_over_several_pages_and_cells(self):
        for host in ("cn1", "cn2", "far"):
            self.boot(host)
        self.boot(None, token=self.nova.member_token)
        self.nova.stop(self.boot())
        self.nova.pause(self.boot())
        self.nova.act(self.boot(), "suspend", until=["SUSPENDED"])
        self.boot(None, self.nova.create_flavor("huge", vcpus=999), wait="ERROR")
        start = len(self.nova.requests())
        self.assertEqual([], self.assert_healthy())
        sent = self.nova.requests()[start:]
        paged = {request["path"] for request in sent if "marker=" in request["query"]}
        self.assertLessEqual({"/v2.1/servers/detail", "/v2.1/os-hypervisors/detail"}, paged)
        lists = {"servers/detail", "os-hypervisors/detail", "os-migrations", "os-aggregates"}
        lists.add("os-server-groups")
        paths = [request["path"].removeprefix("/v2.1/") for request in sent]
        version_document = ""
        self.assertEqual(1, paths.count(version_document))
        self.assertEqual(lists, set(paths) - {version_document})

    def test_flavors_whose_claims_are_not_their_plain_sizes(self):
        extras = {"swap": 1500, "OS-FLV-EXT-DATA:ephemeral": 2}
        roomy = self.nova.create_flavor("roomy", ram=64, disk=3, **extras)
        specs = {"resources:VCPU": "2", "resources:DISK_GB": "0"}
        self.boot(flavor=roomy)
        self.boot(flavor=roomy, from_volume=True)
        self.boot(flavor=self.nova.create_flavor("overridden", ram=64, extra_specs=specs))
        self.assert_healthy()

    def test_a_resize_at_each_stage(self):
        # An admin resizes a member's server, which needs a second host in its cell.
        self.nova.update_service("far", status="disabled")
        self.addCleanup(self.nova.update_service, "far", status="enabled")
        server = self.boot(None, token=self.nova.member_token)
        large = self.nova.create_flavor("large", vcpus=2, ram=128)
        for finish in (self.nova.revert, self.nova.confirm):
            self.nova.resize(server, large)
            self.assert_healthy()
            finish(server)
            self.assert_healthy()

    def test_a_cold_migration_seen_from_either_host(self):
        server = self.boot()
        self.nova.migrate(server, "cn2")
        for selection in ([], ["cn1"], ["cn2"]):
            self.assert_healthy(*selection)
        self.nova.confirm(server)
        self.assert_healthy()

    def test_a_live_migration(self):
        server = self.boot()
        with self.nova.hold("live_migration") as reached:
            self.nova.live_migrate(server, "cn2", wait=False)
            reached()
            self.assert_healthy()
        self.nova.finish_live_migration(server)
        self.assert_healthy()

    def test_shelving_at_each_stage(self):
        server = self.boot()
        with self.nova.config("shelved_offload_time", -1):
            self.nova.act(server, "shelve", until=["SHELVED"])
        self.assert_healthy()
        self.nova.act(server, "shelveOffload", until=["SHELVED_OFFLOADED"])
        self.assert_healthy()
        with self.nova.hold("spawn") as reached:
            self.nova.act(server, "unshelve")
            reached()
            self.assert_healthy()
        self.nova.wait_for_status(server, "ACTIVE")
        self.assert_healthy()

    def test_soft_deleted_servers_cost_no_request_of_their_own(self):
        servers = [self.boot() for _ in range(3)]
        for server in servers:
            self.nova.soft_delete(server)
        start = len(self.nova.requests())
        self.assert_healthy()
        paths = " ".join(request["path"] for request in self.nova.requests()[start:])
        self.assertEqual([], [server for server in servers if server in paths])

    def test_an_evacuation_under_way_is_a_note(self):
        server = self.boot()
        self.nova.stop_host("cn1")
        self.assert_healthy()
        with self.nova.hold("spawn") as reached:
            self.nova.evacuate(server, "cn2", wait=False)
            reached()
            notes = {(row["kind"], row["consumer"]) for row in self.assert_healthy()}
        self.assertEqual({("multi_host", server), ("host_down", None)}, notes)
        self.nova.wait_for_migration(server, "done")
        self.nova.start_host("cn1")
        self.assertEqual([], self.assert_healthy())

    def test_shared_storage_nested_providers_and_other_services(self):
        storage = self.aggregate("storage", ["cn1", "cn2"])
        self.provider("pool", None, ["MISC_SHARES_VIA_AGGREGATE"], [storage], DISK_GB=100)
        self.provider("nic", "cn1", NET_BW_EGR_KILOBIT_PER_SEC=1000)
        self.provider("segment", IPV4_ADDRESS=250)
        port = {"NET_BW_EGR_KILOBIT_PER_SEC": 100}
        self.plant(self.boot(), cn1={"VCPU": 1, "MEMORY_MB": 64}, pool={"DISK_GB": 1}, nic=port)
        self.plant(pool={"DISK_GB": 5})
        self.plant(segment={"IPV4_ADDRESS": 1})
        self.plant(cn1=SMALL, owner={"consumer_type": "RESERVATION"})
        self.put("cn2", "aggregates", [storage, str(uuid.uuid4())])
        for selection in ([], ["cn1"], ["pool"], ["nic"]):
            self.assert_healthy(*selection)

    def test_the_endpoint_may_lack_its_version_or_have_the_old_one(self):
        self.boot()
        for suffix in ("", "/", "/v2", "/v2.1/"):
            with self.subTest(suffix):
                endpoint = self.nova.url.removesuffix("/v2.1") + suffix
                self.assert_healthy(env={"OS_COMPUTE_ENDPOINT_OVERRIDE": endpoint})
