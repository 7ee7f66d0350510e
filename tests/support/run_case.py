"""The base of tests that carry a drain out on the simulated Nova."""

import itertools

from osc_placement.api import ConnectionFailed
from osc_placement.asking.executed import Verdict
from tests.support.simulation import Simulation
from tests.support.three_hosts import ThreeHosts

EMPTY, STUCK, FAILED = Verdict.DONE, Verdict.PARTIAL, Verdict.FAILED


def lost_reply():
    error = ConnectionFailed("The reply did not arrive.")
    error.outcome_unknown = True
    return error


def raising(error, request, times=1):
    """A hook that fails the first few such requests."""
    count = itertools.count(1)

    def hook(name, _server):
        if name == request and next(count) <= times:
            raise error

    return hook


class RunCase(ThreeHosts):
    """Servers 1, 2 and 3 are on host a, and leave it in that order, a minute apart."""

    def setUp(self):
        super().setUp()
        for uuid in "123":
            self.boot(uuid)

    def start(self):
        self.nova = Simulation(self.fleet())
        self.addCleanup(lambda nova=self.nova: self.assertEqual([], nova.breaches))
        return self.nova

    def drain(self, verdict=EMPTY, **options):
        self.done = self.nova.drain("host-a", **options)
        self.assertEqual(verdict, self.done.verdict, "\n".join(self.nova.events))
        self.moves = {transfer.server.uuid: transfer for transfer in self.done.transfers}
        return " ".join(transfer.result for transfer in self.done.transfers)

    def assert_told(self, words):
        self.assertIn(words, "\n".join(self.nova.events))

    def remaining(self):
        return sorted(one.server for one in self.done.remaining)
