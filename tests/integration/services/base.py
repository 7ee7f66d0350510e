"""What every launcher shares: a temporary folder, child processes, waiting and clean-up."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

from tests.integration.services.locations import ROOT, service_program
from tests.support.sandbox import clean_environment

LOOPBACK = "127.0.0.1"
PATIENCE = 180


def listen():
    """A socket on a free port. A server inherits it, so nothing can take the port meanwhile."""
    return socket.create_server((LOOPBACK, 0), backlog=128)


def url_of(listener, scheme="http"):
    return f"{scheme}://{LOOPBACK}:{listener.getsockname()[1]}"


def free_port():
    with listen() as listener:
        return listener.getsockname()[1]


def checked(response):
    """The JSON body, or None for an empty one. A refusal raises, with the service's words."""
    if not response.ok:
        request = response.request
        raise requests.HTTPError(
            f"{request.method} {request.url}: {response.status_code} {response.text}",
            response=response,
        )
    return response.json() if response.content else None


def server_command(module):
    return [service_program("python"), "-m", f"tests.integration.services.servers.{module}"]


class Service:
    """A context manager. Subclasses start their processes in ``_start``."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"{type(self).__name__.lower()}-test-"))
        self._children = []
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("reaper.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self._session = requests.Session()
        self._session.trust_env = False
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._session.close()
        self._reaper.communicate()
        for child in self._children:
            child.wait()

    def _start(self):
        raise NotImplementedError

    def log(self):
        """All that the service's processes have printed."""
        return (self.folder / "output.log").read_text(errors="replace")

    def client_environment(self, **variables):
        """A client's whole environment, in which no cloud is defined but by ``variables``."""
        nowhere = str(ROOT / "tests" / "support" / "no-clouds.yaml")
        return {
            **clean_environment(),
            "no_proxy": LOOPBACK,
            "OS_CLIENT_CONFIG_FILE": nowhere,
            "OS_CLIENT_SECURE_FILE": nowhere,
            **variables,
        }

    def wait_for(self, what, probe, patience=60):
        """Call ``probe`` until it gives something true, and return that."""
        deadline = time.monotonic() + patience
        while not (result := probe()):
            if time.monotonic() > deadline or any(child.poll() for child in self._children):
                raise RuntimeError(f"Gave up waiting for {what}. The log ends:\n{self._tail()}")
            time.sleep(0.05)
        return result

    def _tail(self):
        return "\n".join(self.log().splitlines()[-40:])

    def _spawn(self, command, pass_fds=()):
        env = self.client_environment(
            HOME=str(self.folder), TMPDIR=str(self.folder), PYTHONPATH=str(ROOT)
        )
        with open(self.folder / "output.log", "a") as log:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=env,
                pass_fds=pass_fds,
                process_group=self._reaper.pid,
            )
        self._children.append(child)
        return child

    def _run(self, command):
        if self._spawn(command).wait(PATIENCE):
            raise RuntimeError(f"{command[0]} failed. The log ends:\n{self._tail()}")

    def _serve(self, module, listener, **settings):
        """Start one of ``servers`` on ``listener``. ``_wait_until_ready`` waits for it.

        A second one of the same module needs a ``name``, by which it then goes.
        """
        with listener:
            settings = json.dumps({"name": module, "fd": listener.fileno(), **settings})
            self._spawn([*server_command(module), settings], pass_fds=[listener.fileno()])

    def _wait_until_ready(self, *modules):
        for module in modules:
            self.wait_for(f"{module} to start", (self.folder / f"{module}.ready").exists, PATIENCE)

    def _requests(self, module):
        """What one of ``servers`` has answered: dicts of method, path, query, status and agent."""
        lines = (self.folder / f"{module}.requests").read_text().splitlines()
        return [json.loads(line) for line in lines]
