"""Amounts and names as people read them."""

import random
import unittest
from fractions import Fraction

from osc_placement.model.naming import common_domain
from osc_placement.model.units import quantity


class DomainTest(unittest.TestCase):
    def test_it_is_left_off_only_where_the_rest_is_enough(self):
        for names, domain in (
            (["a.dc.net", "b.dc.net_gpu0", "pool"], ".dc.net"),
            (["a.dc1.net", "b.dc2.net"], ""),
            (["a.dc.net", "a"], ""),
            (["a.b=c"], ""),
        ):
            self.assertEqual(domain, common_domain(names))


class QuantityTest(unittest.TestCase):
    def test_examples(self):
        for name, amount, text in (
            ("MEMORY_MB", 512, "512 MiB"),
            ("MEMORY_MB", 1536, "1.5 GiB"),
            ("DISK_GB", 2048, "2 TiB"),
            ("NET_BW_EGR_KILOBIT_PER_SEC", 25_000_000, "25 Gbit/s"),
            ("VCPU", 25_600, "25,600"),
        ):
            self.assertEqual(text, quantity(name, amount))

    def test_room_is_never_shown_larger_nor_a_need_smaller(self):
        rng, scale = random.Random(0), {"MiB": 1, "GiB": 2**10, "TiB": 2**20, "PiB": 2**30}
        for amount in (rng.randint(1, 2 ** rng.randint(1, 40)) for _ in range(2000)):
            texts = (quantity("MEMORY_MB", amount, is_need=is_need) for is_need in (False, True))
            room, need = (Fraction(t[:-4].replace(",", "")) * scale[t[-3:]] for t in texts)
            self.assertTrue(0.9 * amount <= room <= amount <= need <= 1.1 * amount, amount)
