"""Replies that the real service can't be made to give."""

import unittest
from unittest import mock

import requests
import requests_mock
from osc_lib import exceptions as osc

from osc_placement import api
from tests.support.case import client

URL = "http://127.0.0.1:1"
TOKEN = "a-long-secret-token"
NO_TRAITS = {"json": {"traits": []}}


def refusal(detail, **more):
    return {"errors": [{"detail": detail, **more}]}


class TransportCase(unittest.TestCase):
    def setUp(self):
        self.service = self.enterContext(requests_mock.Mocker())
        self.sleep = self.enterContext(mock.patch("time.sleep"))
        self.api = client(URL, TOKEN, "1.29")

    def error(self, *replies, act=None):
        self.service.register_uri(requests_mock.ANY, requests_mock.ANY, list(replies))
        with self.assertRaises(api.PlacementError) as caught:
            (act or self.api.traits.list)()
        return caught.exception

    def waits(self):
        return [call.args[0] for call in self.sleep.call_args_list]


class ErrorTest(TransportCase):
    def test_each_status_has_its_osc_lib_class(self):
        kinds = (
            osc.BadRequest,
            osc.Unauthorized,
            osc.Forbidden,
            osc.NotFound,
            osc.Conflict,
            osc.OverLimit,
        )
        others = dict.fromkeys((405, 406, 415, 429), osc.ClientException)
        for status, kind in ({kind.http_status: kind for kind in kinds} | others).items():
            error = self.error({"status_code": status, "json": refusal("First.\n\n Last. ")})
            self.assertIsInstance(error, kind)
            self.assertEqual(f"Last. (HTTP {status})", str(error))

    def test_bodies_of_other_shapes(self):
        page = "<html><style>a{}</style><h1>Access &amp; more</h1>\n<p>denied</p></html>"
        for status, body, expected in (
            (403, {"text": page}, "Forbidden: Access & more denied"),
            (404, {"text": ""}, "Not Found"),
            (401, {"json": {"error": {"message": "Expired."}}}, "Unauthorized: Expired."),
            (400, {"json": {"errors": []}}, 'Bad Request: {"errors": []}'),
            (409, {"text": '{"errors": [{"det'}, 'Conflict: {"errors": [{"det'),
            (400, {"json": {"error_message": '{"faultstring": "No."}'}}, "Bad Request: No."),
            (400, {"text": f"X-Auth-Token: {TOKEN}"}, "Bad Request: X-Auth-Token: ***"),
            (400, {"json": refusal("a\x1b[2Jb")}, r"a\x1b[2Jb"),
            (500, {"json": refusal("Boom.", request_id="req-1")}, "Boom; request id req-1"),
        ):
            error = self.error({"status_code": status, **body})
            self.assertEqual(f"{expected} (HTTP {status})", str(error))

    def test_negotiation_survives_a_406_without_a_usable_version(self):
        for more in ({}, {"max_version": "soon"}):
            self.api = client(URL, version="1")
            error = self.error({"status_code": 406, "json": refusal("Unacceptable.", **more)})
            self.assertRegex(str(error), r"^Unacceptable.*\(HTTP 406\)$")

    def test_an_endpoint_must_be_a_url_and_shows_no_password(self):
        for endpoint in ("placement:8778", "ftp://user:hunter2@host", "http://[", "http://"):
            with self.assertRaises(api.InvalidInput) as caught:
                client(endpoint)
            self.assertNotIn("hunter2", str(caught.exception))


class RetryTest(TransportCase):
    def test_a_read_waits_as_long_as_it_is_asked_to(self):
        busy = [{"status_code": code, "headers": {"Retry-After": "2"}} for code in (429, 503)]
        self.service.get(f"{URL}/traits", [*busy, NO_TRAITS])
        self.assertEqual(([], [2, 2]), (self.api.traits.list(), self.waits()))

    def test_waits_are_bounded(self):
        error = self.error({"status_code": 503, "headers": {"Retry-After": "3600"}})
        self.assertIn("try again in 3600 s", str(error))
        self.assertEqual([], self.waits())
        self.error({"status_code": 429, "headers": {"Retry-After": "nonsense"}})
        self.assertEqual([0.25, 0.5, 1.0], self.waits())

    def test_a_write_is_repeated_after_429_but_not_after_503(self):
        busy = [{"status_code": code, "headers": {"Retry-After": "1"}} for code in (429, 503)]
        error = self.error(*busy, act=lambda: self.api.providers.create("a"))
        self.assertEqual((2, True), (self.service.call_count, error.outcome_unknown))

    def test_a_write_that_cannot_wait_is_not_repeated_and_tells_the_pause(self):
        def write():
            self.api.transport.call("POST", "/x", print, headers={}, now_or_never=True)

        error = self.error({"status_code": 429, "headers": {"Retry-After": "7"}}, act=write)
        self.assertEqual((1, 7, []), (self.service.call_count, error.retry_after, self.waits()))

    def test_a_dropped_read_is_repeated_and_a_silent_one_is_not(self):
        self.service.get(f"{URL}/traits", [{"exc": requests.ConnectionError}, NO_TRAITS])
        self.assertEqual([], self.api.traits.list())
        self.service.reset()
        self.assertIn("timed out", str(self.error({"exc": requests.ReadTimeout})))
        self.assertEqual(1, self.service.call_count)

    def test_there_is_a_default_time_out_that_the_session_overrides(self):
        self.service.get(f"{URL}/traits", **NO_TRAITS)
        for options, expected in (({}, 30), ({"timeout": 4}, 4)):
            client(URL, version="1.6", **options).traits.list()
            self.assertEqual(expected, self.service.last_request.timeout)

    def test_an_edit_gives_up_within_its_bound(self):
        url = f"{URL}/resource_providers/a/traits"
        self.service.get(url, json={"traits": [], "resource_provider_generation": 1})
        for status, detail, writes in (
            (409, "resource provider generation conflict", 25),
            (500, "Another thread concurrently updated the data.", 25),
            (409, "Inventory in use.", 1),
            (500, "Boom.", 1),
        ):
            put = self.service.put(url, status_code=status, json=refusal(detail))
            self.assertRaises(api.HTTPError, self.api.provider_traits.edit, "a", lambda _: {"A"})
            self.assertEqual(writes, put.call_count)
        self.assertLessEqual(max(self.waits()), 1)


class RedirectTest(TransportCase):
    def test_one_on_the_same_origin_is_followed(self):
        self.service.get(f"{URL}/traits", status_code=301, headers={"Location": "/v2/traits"})
        self.service.get(f"{URL}/v2/traits", **NO_TRAITS)
        self.assertEqual([], self.api.traits.list())

    def test_no_other_is(self):
        for target in ("http://127.0.0.1:2/", "https://127.0.0.1:1/", "//127.0.0.2:1/", "http://["):
            self.service.reset()
            self.error({"status_code": 307, "headers": {"Location": target}})
            self.assertEqual(1, self.service.call_count)

    def test_a_loop_ends(self):
        error = self.error({"status_code": 302, "headers": {"Location": "/traits"}})
        self.assertIn("redirects without end", str(error))

    def test_a_raw_request_stays_on_the_endpoint(self):
        self.assertRaises(api.InvalidInput, self.api.request, "GET", "http://127.0.0.1:2/traits")
        self.assertEqual(0, self.service.call_count)
