"""Properties of the parsers of option values, and of the path builder."""

import contextlib
import shlex
import unittest
import urllib.parse

import requests_mock
from hypothesis import given, settings
from hypothesis import strategies as st

from osc_placement.api import Consumer, InvalidInput, PlacementError, Request, RequestGroup
from osc_placement.api.identifiers import as_uuid
from osc_placement.api.text import UNPRINTABLE
from osc_placement.commands.options import values
from osc_placement.commands.options.filters import GroupWords
from osc_placement.commands.output import cells
from tests.support.case import client

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
NAMES = st.from_regex(r"[A-Z][A-Z0-9_]{0,8}", fullmatch=True)
AMOUNTS = st.dictionaries(NAMES, st.integers(1, 2**31), min_size=1, max_size=4)
PIECES = ["VCPU", "rp", "total", "allocation_ratio", "1", "-1", "nan", "1e999", "in:", "..", "%2F"]
JUNK = st.lists(
    st.sampled_from([*PIECES, *"=:,!/?#&.;\\ \n\x00\udcff"]) | st.text(max_size=3), max_size=6
).map("".join)
URL = "http://127.0.0.1:1/placement"
UUID = "c0000000-0000-4000-8000-000000000001"


class ParserTest(unittest.TestCase):
    @quick
    @given(AMOUNTS)
    def test_amounts_come_back_from_every_spelling(self, amounts):
        pairs = [f"{name}={amount}" for name, amount in amounts.items()]
        self.assertEqual(amounts, values.requested_amounts(pairs * 2))
        self.assertEqual(amounts, values.filter_amounts([",".join(pairs).replace("=", ":", 1)]))
        self.assertEqual(("cn1", amounts), values.allocation(",".join([*pairs, "rp=cn1"])))
        totals = {name: {"total": amount} for name, amount in amounts.items()}
        self.assertEqual(totals, values.inventory_fields(pairs))

    @quick
    @given(NAMES, st.integers(), st.integers())
    def test_two_amounts_for_a_class_are_refused(self, name, first, step):
        pairs = [f"{name}={first}", f"{name}={first + (step or 1)}"]
        for parse in (values.requested_amounts, values.filter_amounts, values.inventory_fields):
            self.assertRaises(InvalidInput, parse, pairs)

    @quick
    @given(JUNK)
    def test_any_text_is_parsed_or_refused_in_one_harmless_line(self, text):
        for parse in (
            values.requested_amounts,
            values.filter_amounts,
            values.inventory_fields,
            lambda given: values.allocation(*given),
            lambda given: GroupWords(required=given, forbidden=given).parse(dict, str),
        ):
            try:
                parse([text])
            except PlacementError as error:
                self.assertIsNone(UNPRINTABLE.search(str(error)))

    @quick
    @given(st.lists(NAMES, min_size=1, max_size=4))
    def test_every_forbidden_trait_is_forbidden(self, traits):
        group = GroupWords(forbidden=[",".join(traits)]).parse(dict, str)
        ((key, value),) = group.query()
        self.assertEqual(("required", {f"!{t}" for t in traits}), (key, set(value.split(","))))

    @quick
    @given(st.uuids())
    def test_uuid_spellings(self, uuid):
        for text in (str(uuid).upper(), uuid.hex, uuid.urn, f"{{{uuid}}}"):
            self.assertEqual(str(uuid), as_uuid(text))
        self.assertIsNone(as_uuid(f"{uuid}\n"))


class RouteTest(unittest.TestCase):
    """In each route, * is where the value goes."""

    ROUTES = {
        "DELETE resource_providers/*": lambda api, v: api.providers.delete(v),
        "PUT resource_providers/*": lambda api, v: api.providers.rename(v, "a"),
        "DELETE resource_providers/*/traits": lambda api, v: api.provider_traits.clear(v),
        "GET resource_providers/*/aggregates": lambda api, v: api.provider_aggregates.list(v),
        "DELETE resource_providers/*/inventories": lambda api, v: api.inventories.clear(v),
        f"DELETE resource_providers/{UUID}/inventories/*": (
            lambda api, v: api.inventories.delete(UUID, v)
        ),
        "GET resource_providers/*/usages": lambda api, v: api.usages.of_provider(v),
        "GET resource_providers/*/allocations": lambda api, v: api.allocations.on_provider(v),
        "DELETE allocations/*": lambda api, v: api.allocations.delete(v),
        "PUT allocations/*": lambda api, v: api.allocations.set(Consumer(v, {UUID: {"A": 1}})),
        "DELETE traits/*": lambda api, v: api.traits.delete(v),
        "PUT traits/*": lambda api, v: api.traits.ensure(v),
        "DELETE resource_classes/*": lambda api, v: api.resource_classes.delete(v),
    }

    def sent_by(self, act):
        with requests_mock.Mocker() as service, contextlib.suppress(PlacementError):
            service.register_uri(requests_mock.ANY, requests_mock.ANY, status_code=404)
            act(client(URL, version="1.37"))
        return service.request_history

    @quick
    @given(JUNK)
    def test_no_value_changes_the_route(self, value):
        for route, act in self.ROUTES.items():
            for request in self.sent_by(lambda api, act=act: act(api, value)):
                parts = urllib.parse.urlsplit(request.url)
                # As a server does it: decode first, then split.
                segments = urllib.parse.unquote(parts.path).split("/")[2:]
                method, pattern = route.split()
                expected = [value if word == "*" else word for word in pattern.split("/")]
                self.assertEqual((method, expected), (request.method, segments))
                self.assertEqual(("", ""), (parts.query, parts.fragment))
                self.assertNotIn(value, ("", ".", ".."))

    @quick
    @given(JUNK.filter(bool))
    def test_no_value_adds_a_query_parameter(self, value):
        group = RequestGroup({"VCPU": 1}, member_of=((value,),))
        for act, keys in (
            (lambda api: api.providers.list(name=value), ["name"]),
            (lambda api: api.usages.of_project(value), ["project_id"]),
            (lambda api: api.candidates.list(Request({"": group})), ["resources", "member_of"]),
        ):
            for request in self.sent_by(act):
                pairs = urllib.parse.parse_qsl(urllib.parse.urlsplit(request.url).query)
                self.assertEqual(keys, [key for key, _ in pairs])
                self.assertTrue(pairs[-1][1].endswith(value))


class OutputTest(unittest.TestCase):
    @quick
    @given(JUNK)
    def test_no_format_but_json_and_yaml_holds_a_control_character(self, text):
        for formatter in ("table", "value", "csv", "shell"):
            (cell,) = cells.safe_row(formatter, [text])
            self.assertIsNone(UNPRINTABLE.search(cell.replace("\n", "")))
        self.assertEqual([text], cells.safe_row("json", [text]))

    @quick
    @given(st.text(st.characters(codec="ascii", min_codepoint=32, max_codepoint=126)))
    def test_a_shell_value_is_one_word(self, text):
        (cell,) = cells.safe_row("shell", [text])
        quoted = cell.replace('"', '\\"')
        self.assertEqual(1, len(shlex.split(f'name="{quoted}"')))
        self.assertNotRegex(quoted.replace("\\\\", ""), r"(?<!\\)[$`]")
