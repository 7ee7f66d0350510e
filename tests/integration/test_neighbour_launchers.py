"""The real Nova is truly joined to the real Neutron, Cinder and Keystone."""

import unittest
import urllib.parse

import requests

from tests.integration.services.keystone import Keystone
from tests.integration.services.limits import Limits
from tests.integration.services.nova import ADMIN_PROJECT, MEMBER_PROJECT, Nova


class NeighboursTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.nova = cls.enterClassContext(Nova(["cn1", "cn2", "cn3"], neutron=True, cinder=True))
        cls.neutron, cls.cinder = cls.nova.neutron, cls.nova.cinder
        cls.placement = cls.nova.placement
        cls.small = cls.nova.create_flavor("small", ram=64)
        cls.network = cls.neutron.create_network("plain")

    def boot(self, host=None, **options):
        server = self.nova.boot(self.small, host, **options)
        self.addCleanup(self.nova.delete, server)
        return server

    def give_bandwidth(self, host):
        self.addCleanup(self.neutron.take_bandwidth, host)
        return self.neutron.give_bandwidth(host, egress=10000, ingress=10000, packet_rate=1000)

    def volume(self, properties=None):
        volume = self.cinder.create_volume("root", properties)
        self.addCleanup(self.cinder.delete_volume, volume)
        return volume

    def last_query(self):
        sent = [s for s in self.placement.requests() if s["path"] == "/allocation_candidates"]
        return urllib.parse.parse_qs(sent[-1]["query"])

    def assert_refused(self, resource, **options):
        with self.assertRaises(requests.HTTPError) as caught:
            self.boot(**options)
        self.assertEqual(403, caught.exception.response.status_code)
        self.assertIn(resource, caught.exception.response.text)

    def test_a_port_claims_bandwidth_and_packet_rate_wherever_its_server_goes(self):
        providers = {host: self.give_bandwidth(host) for host in ("cn1", "cn2")}
        member = self.nova.member_token
        port = self.neutron.create_port(
            self.network, egress=1000, ingress=2000, packet_rate=100, token=member
        )
        self.assertIn("resource_request", self.neutron.port(port))
        self.assertNotIn("resource_request", self.neutron.port(port, member))
        server = self.boot(ports=[port], token=member)

        def assert_claims():
            host = self.nova.host_of(server)
            agent, bridge = providers[host]
            held, shown = self.placement.held_by(server), self.neutron.port(port)
            self.assertEqual({"NET_PACKET_RATE_KILOPACKET_PER_SEC": 100}, held[agent])
            self.assertEqual(
                {"NET_BW_EGR_KILOBIT_PER_SEC": 1000, "NET_BW_IGR_KILOBIT_PER_SEC": 2000},
                held[bridge],
            )
            self.assertEqual((server, host), (shown["device_id"], shown["binding:host_id"]))
            uuids = self.placement.providers()
            self.assertCountEqual(
                [uuids[agent], uuids[bridge]], shown["binding:profile"]["allocation"].values()
            )

        assert_claims()
        self.nova.live_migrate(server)
        assert_claims()
        self.nova.resize(server, self.nova.create_flavor("larger", ram=128))
        self.nova.confirm(server)
        assert_claims()

    def test_a_routed_network_restricts_the_hosts(self):
        network, (first, second) = self.neutron.create_routed_network("routed", ["cn1"], ["cn2"])
        self.addCleanup(self.neutron.delete_network, network)
        option = "query_placement_for_routed_network_aggregates"
        self.enterContext(self.nova.config(option, True, "scheduler"))

        server = self.boot(ports=[self.neutron.create_port(network, address=second.address)])
        self.assertEqual([f"in:{second.aggregate}"], self.last_query()["member_of"])
        self.assertEqual("cn2", self.nova.host_of(server))

        servers = self.nova.boot_batch(self.small, 2, networks=[network])
        for server in servers:
            self.addCleanup(self.nova.delete, server)
        (member_of,) = self.last_query()["member_of"]
        self.assertCountEqual([first.aggregate, second.aggregate], member_of[3:].split(","))
        self.assertEqual(2, len(servers))
        self.assertNotIn("cn3", map(self.nova.host_of, servers))

    def test_the_image_of_a_volume_requires_a_trait(self):
        self.boot(volume=self.volume({"trait:HW_CPU_X86_AVX2": "required"}), wait="ERROR")
        self.assertEqual(["HW_CPU_X86_AVX2"], self.last_query()["required"])

    def test_a_volume_follows_its_server(self):
        volume = self.volume()
        server = self.boot("cn1", volume=volume)
        self.nova.live_migrate(server, "cn2")
        self.nova.migrate(server, "cn3")
        self.nova.confirm(server)
        (attachment,) = self.cinder.volume(volume)["attachments"]
        self.assertEqual(server, attachment["server_id"])

    def test_a_quota_refuses_a_boot(self):
        self.nova.set_quota(ADMIN_PROJECT, instances=0)
        self.addCleanup(self.nova.reset_quota, ADMIN_PROJECT)
        self.assert_refused("instances")

    def test_a_unified_limit_refuses_a_boot(self):
        keystone = self.enterContext(Keystone())
        limits = self.enterContext(Limits(self.nova, keystone).enforced())
        limits.register("servers", 10)
        limits.register("class:VCPU", 10)
        limits.set(MEMBER_PROJECT, "class:VCPU", 1)
        self.boot(token=self.nova.member_token)
        self.assert_refused("class:VCPU", token=self.nova.member_token)
        self.boot()
        for token in (self.nova.token, self.nova.member_token):
            (limit,) = keystone.api("GET", "/limits", headers={"X-Auth-Token": token})["limits"]
            self.assertEqual(MEMBER_PROJECT, limit["project_id"])
