"""Names in drawn sentences."""

import unittest

from osc_placement.api import Provider
from osc_placement.model.context import Context
from osc_placement.model.naming import Names
from osc_placement.model.topology import Topology


class DrawnTest(unittest.TestCase):
    def test_only_providers_lose_the_common_domain(self):
        host, child = "cn1.example.com", "cn1.example.com_0000:81:00.0"
        topology = Topology([Provider("a", host, 0), Provider("b", child, 0, "a")])
        sentence = f"{child} of {host} has shop.example.com.au and www.example.com. See {host}."
        self.assertEqual(
            "cn1_0000:81:00.0 of cn1 has shop.example.com.au and www.example.com. See cn1.",
            Names(Context(), topology).drawn(sentence),
        )
