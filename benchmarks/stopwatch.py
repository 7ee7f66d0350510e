"""Runs a program and writes its exit code, wall time, CPU time and peak memory to a file.

A child's peak memory starts at its parent's, so the parent has to be a small process like this.
"""

import os
import sys
import time

if __name__ == "__main__":
    figures, *argv = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(argv[0], argv, os.environ), 0)
    wall = time.perf_counter() - started
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    with open(figures, "w") as file:
        code = os.waitstatus_to_exitcode(status)
        print(code, wall, usage.ru_utime + usage.ru_stime, megabytes, file=file)
