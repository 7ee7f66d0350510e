"""Runs a program's real ``main`` many times, paying for its imports once.

Started as a script by ``tests.support.shell``, under any interpreter that has the program
installed. Reads one JSON request a line, forks for each, and answers with one JSON line.
"""

import contextlib
import gc
import importlib
import io
import json
import logging
import os
import pkgutil
import pty
import signal
import sys
import tempfile
import threading
import traceback
import tty

PROGRAMS = {"openstack": "openstackclient.shell", "placement": "osc_placement.shell"}
_LATE_IMPORTS = ("yaml", "prettytable", "wcwidth", "rich.progress", "osc_lib.cli.client_config")
_LATE_LAYERS = ("commands", "asking", "audit", "changes", "reports", "planning", "questions")
_LATE_PACKAGES = tuple(f"osc_placement.{name}." for name in _LATE_LAYERS)


@contextlib.contextmanager
def measured(data_file):
    """Adds the lines that run to a coverage file, if there is one. Children take turns at it."""
    if not data_file:
        yield
        return
    import coverage

    measure = coverage.Coverage(data_file, config_file=False, source_pkgs=["osc_placement"])
    measure.set_option("run:disable_warnings", ["module-not-measured", "no-data-collected"])
    measure.load()
    measure.start()
    try:
        yield
    finally:
        measure.stop()
        measure.save()


def warm_up(name, main):
    """Import what a command needs, without making the client that the host would cache."""
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        if name == "placement":
            # Its help imports every command, as each run of openstack does.
            main([])
        credentials = ["--os-auth-type=admin_token", "--os-token=x", "--os-endpoint=http://[::1]"]
        main([*credentials, "resource", "provider", "show"])
    for module in _LATE_IMPORTS:
        # The reference has none of ours, and may lack the others.
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    package = importlib.import_module("osc_placement")
    for found in pkgutil.walk_packages(package.__path__, "osc_placement."):
        if found.name.startswith(_LATE_PACKAGES):
            importlib.import_module(found.name)
    logging.getLogger().handlers.clear()
    gc.freeze()


class Capture:
    """A file or, as a terminal, a pseudo-terminal that collects what a child writes."""

    def __init__(self, terminal):
        self._chunks = []
        self._reader = None
        if terminal:
            self._master, self.fd = pty.openpty()
            tty.setraw(self.fd)
        else:
            self.fd, path = tempfile.mkstemp()
            os.unlink(path)
            self._master = None

    def start(self):
        if self._master is not None:
            os.close(self.fd)
            self._reader = threading.Thread(target=self._drain, args=(self._master,))
            self._reader.start()

    def _drain(self, fd):
        with contextlib.suppress(OSError):
            while chunk := os.read(fd, 1 << 16):
                self._chunks.append(chunk)
        os.close(fd)

    def text(self):
        if self._reader:
            self._reader.join()
        else:
            os.lseek(self.fd, 0, os.SEEK_SET)
            self._drain(self.fd)
        return b"".join(self._chunks).decode(errors="replace")


def be_the_program(name, main, request, stdout, stderr, data_file):
    signal.alarm(request["timeout"])
    os.environ.clear()
    os.environ.update(request["env"])
    os.chdir(request["cwd"])
    with tempfile.TemporaryFile() as stdin:
        stdin.write(request["stdin"].encode())
        stdin.seek(0)
        os.dup2(stdin.fileno(), 0)
    os.dup2(stdout.fd, 1)
    os.dup2(stderr.fd, 2)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)
    sys.argv = [name, *request["argv"]]
    code = 1
    try:
        with measured(data_file):
            code = main(request["argv"])
    except SystemExit as stop:
        code = stop.code
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code or 0)


def serve(name, data_file=None):
    sys.argv = [name]
    data_file = data_file and f"{data_file}.{os.getpid()}"
    with measured(data_file):
        main = importlib.import_module(PROGRAMS[name]).main
        warm_up(name, main)
    for line in sys.stdin:
        request = json.loads(line)
        stdout, stderr = Capture(request["terminal"]), Capture(request["terminal"])
        child = os.fork()
        if not child:
            be_the_program(name, main, request, stdout, stderr, data_file)
        stdout.start()
        stderr.start()
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([code, stdout.text(), stderr.text()]), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
