"""Runs the user's command beside the server."""

import ctypes
import functools
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
_PR_SET_PDEATHSIG = 1


def run(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Run ``command`` to its end, passing signals on, and return its code as a shell would."""
    try:
        child = subprocess.Popen(command, env=environment, preexec_fn=_end_with_parent())
    except OSError as error:
        print(f"placement-sandbox: Cannot run {command[0]!r}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126

    def pass_on(number: int, _frame: FrameType | None) -> None:
        # The terminal has already sent its keys' signals to the whole foreground group.
        if number not in _KEYBOARD_SIGNALS or not _in_foreground():
            child.send_signal(number)

    for number in STOP_SIGNALS:
        signal.signal(number, pass_on)
    code = child.wait()
    return code if code >= 0 else 128 - code


def _end_with_parent() -> Callable[[], object] | None:
    """On Linux, has the kernel end the command even when the sandbox is killed outright."""
    if sys.platform != "linux":
        return None
    # Looked up before the fork, after which a threaded process may do very little.
    return functools.partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))


def _in_foreground() -> bool:
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
