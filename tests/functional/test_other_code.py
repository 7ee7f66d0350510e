"""Programs that were written against the reference's modules."""

import types

from keystoneauth1 import session, token_endpoint
from osc_lib import exceptions

from osc_placement import http, plugin
from tests.support.case import ServiceCase


class OtherCodeTest(ServiceCase):
    def setUp(self):
        super().setUp()
        self.provider("cn1")
        self.proxy = self.through_proxy()
        self.session = session.Session(token_endpoint.Token(self.proxy.url, self.sandbox.token))

    def assert_lists(self, client, sent, **options):
        reply = client.request("get", "/resource_providers", **options)
        self.assertEqual(["cn1"], [found["name"] for found in reply.json()["resource_providers"]])
        self.assertEqual(sent, self.proxy.seen[-1].version)

    def test_a_session_client_sends_its_version(self):
        client = http.SessionClient(
            session=self.session, ks_filter={"service_type": "placement"}, api_version="1.6"
        )
        self.assertEqual(("1.6", []), (client.api_version, self.proxy.seen))
        self.assert_lists(client, "1.6")
        self.assert_lists(client, "1.14", version="1.14")
        client.api_version = "1"
        self.assert_lists(client, "1.29")
        self.assert_lists(http.SessionClient(self.session, client.ks_filter), "1.0")

    def test_a_session_client_raises_osc_libs_exceptions(self):
        client = http.SessionClient(self.session, {"service_type": "placement"}, "1.6")
        with self.assertRaisesRegex(exceptions.NotFound, r"CUSTOM_X.* \(HTTP 404\)"):
            client.request("GET", "/traits/CUSTOM_X")

    def test_make_client_needs_only_four_attributes(self):
        script = types.SimpleNamespace(
            _api_version={"placement": "1.14"},
            _region_name=None,
            interface=None,
            session=self.session,
        )
        self.assert_lists(plugin.make_client(script), "1.14")

    def test_an_index_of_osc_libs_exceptions_by_status_is_undisturbed(self):
        index = {kind.http_status: kind for kind in exceptions.ClientException.__subclasses__()}
        ours = [status for status in index if index[status].__module__ != exceptions.__name__]
        self.assertEqual([0], ours)
