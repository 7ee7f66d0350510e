"""Leads a service's process group. When stdin closes, kills the group and removes its folder.

The kernel closes the pipe however the test process ends, so this also follows a ``kill -9``.
"""

import os
import shutil
import signal
import sys
import time


def main(folder):
    sys.stdin.read()
    group = os.getpid()
    if os.fork():
        signal.pause()
    # Only a process outside the group outlives it, and a leader cannot leave.
    os.setsid()
    os.killpg(group, signal.SIGKILL)
    for _ in range(50):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
