"""The solver, in a program that uses HiGHS too."""

import subprocess
import sys
import unittest

PROGRAM = """
import highspy
from osc_placement.questions.solver import Column, maximise

theirs = highspy.Highs()
theirs.setOptionValue("output_flag", False)
theirs.setOptionValue("threads", 2)
theirs.maximize(theirs.addVariable(lb=0, ub=1))
print(maximise([Column(3, 9, {"room": 3}), Column(5, 9, {"room": 4})], {"room": 10}))
"""


class SolverTest(unittest.TestCase):
    def test_it_solves_after_a_run_with_two_threads(self):
        done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
        self.assertEqual(
            "Solution(counts=[2, 1], exact=True, bound=11)\n", done.stdout, done.stderr
        )
