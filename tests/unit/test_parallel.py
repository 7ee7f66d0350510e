"""The runner of requests side by side."""

import signal
import threading
import time
import unittest

from osc_placement.sources.parallel import Runner

_PAUSE_SECONDS, _MOST_PAUSES = 0.1, 100


class CtrlCTest(unittest.TestCase):
    def setUp(self):
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, before)

    def test_one_that_does_not_wake_the_main_thread_still_stops_the_writes(self):
        runner, written = Runner(parallel=1), []

        def write(item):
            if item == "first":
                # The pause lets the main thread block. A worker's signal does not wake it.
                time.sleep(_PAUSE_SECONDS)
                signal.pthread_kill(threading.get_ident(), signal.SIGINT)
                for _ in range(_MOST_PAUSES):
                    if not runner.interrupted:
                        time.sleep(_PAUSE_SECONDS)
            written.append(item)

        runner.write("writing", ["first", "second"], write)
        self.assertEqual((["first"], "interrupted"), (written, runner.stopped))
