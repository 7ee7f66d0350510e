"""The packer against trying every combination."""

import itertools
import unittest

from hypothesis import given, settings
from hypothesis import strategies as st

from osc_placement.questions.packing import pack

CELLS = "abcd"
PATTERNS = st.lists(
    st.dictionaries(st.sampled_from(CELLS), st.integers(1, 4), min_size=1), min_size=1, max_size=4
)
ROOM = st.fixed_dictionaries({cell: st.integers(0, 9) for cell in CELLS})


def is_within(room, patterns, counts):
    return all(
        sum(n * pattern.get(cell, 0) for n, pattern in zip(counts, patterns, strict=True)) <= limit
        for cell, limit in room.items()
    )


class PackingTest(unittest.TestCase):
    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(PATTERNS, ROOM)
    def test_it_finds_the_most(self, patterns, room):
        found = pack(patterns, room)
        ranges = [range(min(room[c] // n for c, n in p.items()) + 1) for p in patterns]
        most = max(sum(c) for c in itertools.product(*ranges) if is_within(room, patterns, c))
        self.assertTrue(is_within(room, patterns, found.counts))
        self.assertEqual((most, True), (sum(found.counts), found.exact))

    def test_a_long_chain_of_pools_that_defeats_first_come_first_served(self):
        size = 300
        patterns = [{("host", n): 1, ("pool", n + up): 10} for n in range(size) for up in (1, 0)]
        room = {("host", n): 5 for n in range(size)} | {("pool", n): 59 for n in range(size)}
        found = pack(patterns, room | {("pool", size): 0})
        self.assertEqual((5 * size, True), (sum(found.counts), found.exact))
