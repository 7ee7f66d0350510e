"""Quota arithmetic, reads in bulk, and the replies of a Neutron older than the one we can start."""

import unittest

from hypothesis import given, settings
from hypothesis import strategies as st
from keystoneauth1.session import Session

from osc_placement.api.transport import Transport
from osc_placement.model.attachments import PortGroup
from osc_placement.model.quotas import Limit, quota_for
from osc_placement.model.records import Server
from osc_placement.services.live_attachments import LiveAttachments
from osc_placement.services.neutron import Neutron
from tests.support.proxy import Proxy, Reply

_NAMES = st.sampled_from("abc")
_LIMITS = st.builds(Limit, st.integers(-1, 12), st.integers(0, 12))


class QuotaTest(unittest.TestCase):
    @settings(derandomize=True, deadline=None)
    @given(st.dictionaries(_NAMES, st.integers(0, 5)), st.dictionaries(_NAMES, _LIMITS))
    def test_it_allows_as_many_as_pass_every_limit(self, needs, limits):
        def passes(count):
            held = [(limits[name], need) for name, need in needs.items() if name in limits]
            return all(most < 0 or used + count * need <= most for (most, used), need in held)

        quota = quota_for(needs, limits)
        if quota is None:
            self.assertTrue(passes(100))
        else:
            self.assertEqual(quota.allows, sum(map(passes, range(1, 100))))


class NeutronTest(unittest.TestCase):
    def attachments(self, ports):
        def answer(seen):
            wanted = [value for name, value in seen.query if name == "device_id"]
            listed = [port for port in ports if not wanted or port["device_id"] in wanted]
            return Reply.of_json(200, {"ports": listed})

        self.neutron = self.enterContext(Proxy(None, answer))
        peer = Neutron(Transport(Session(), self.neutron.url, "Neutron"))
        return LiveAttachments(lambda _part, _kind, read: read(peer), lambda: True)

    def port(self, server, **fields):
        names = {"id": f"port-{server}", "network_id": "net", "device_id": server}
        return {**names, "binding:profile": {}, **fields}

    def test_a_request_of_the_old_form_is_one_group_that_goes_by_the_ports_id(self):
        request = {"resources": {"NET_BW_EGR_KILOBIT_PER_SEC": 5}, "required": ["B", "A"]}
        bound = {"binding:profile": {"allocation": "bridge"}}
        attachments = self.attachments([self.port("s", resource_request=request, **bound)])
        (port,) = attachments.ports_of(Server("s", "ACTIVE"))
        group = PortGroup("port-s", request["resources"], ("A", "B"), "bridge")
        self.assertEqual(((group,), ()), (port.groups, port.same_subtree))

    def test_many_servers_take_few_requests_however_they_are_asked_for(self):
        servers = [Server(f"s{number}", "ACTIVE") for number in range(3000)]
        for some, at_a_time, requests in ((120, 120, 3), (3000, 3000, 1), (3000, 20, 21)):
            attachments = self.attachments([self.port(server.uuid) for server in servers])
            for start in range(0, some, at_a_time):
                attachments.read_ports_ahead(servers[start : start + at_a_time])
            found = [port.server for one in servers[:some] for port in attachments.ports_of(one)]
            self.assertEqual([server.uuid for server in servers[:some]], found)
            self.assertEqual(requests, len(self.neutron.seen))
