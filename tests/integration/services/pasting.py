"""Runs a command line as an operator who pastes it into a shell."""

import functools
import json
import os
import shlex
import socketserver
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from tests.integration.services.base import PATIENCE
from tests.integration.services.locations import service_program
from tests.support.case import shared
from tests.support.shell import Result, Shell

_PROGRAMS = Path(sys.executable).parent
# Only the services' environment has Ironic's plugin.
_OPENSTACK = """
first_word() {{
    while :; do
        case $1 in
            --os-*=*) shift ;;
            --os-*) shift 2 ;;
            *) echo "$1"; return ;;
        esac
    done
}}
[ "$(first_word "$@")" = baremetal ] && exec {services} "$@"
exec {ours} "$@"
"""
_NOVA_MANAGE = """
import sys, requests
url, token, *words = sys.argv[1:]
session = requests.Session()
session.trust_env = False
reply = session.post(url, json={"words": words}, headers={"X-Auth-Token": token})
reply.raise_for_status()
code, stdout, stderr = reply.json()["result"]
sys.stdout.write(stdout)
sys.stderr.write(stderr)
sys.exit(code)
"""


class _RelayedCommand(socketserver.StreamRequestHandler):
    def handle(self):
        result = self.server.shell.run(**json.loads(self.rfile.readline()))
        self.wfile.write(json.dumps(result).encode())


@functools.cache
def _warm_openstack():
    """The command line of ``relay.py``. Its server runs one command at a time."""
    folder = shared(tempfile.TemporaryDirectory(prefix="relay-"))
    server = shared(socketserver.UnixStreamServer(f"{folder}/socket", _RelayedCommand))
    server.shell = shared(Shell())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    relay = Path(__file__).with_name("relay.py")
    return shlex.join([sys.executable, "-IS", str(relay), server.server_address])


def _write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)


def paste(line, env, nova=None, cwd=None):
    """Run ``line`` in ``sh`` with ``env``. Returns its exit code, stdout and stderr.

    ``nova-manage`` acts on ``nova``, and ``openstack baremetal`` has Ironic's plugin. Both are on
    the PATH, so that quotes, variables and ``&&`` work as in any other line.
    """
    with tempfile.TemporaryDirectory(prefix="paste-") as folder:
        openstack = _OPENSTACK.format(
            services=shlex.quote(str(service_program("openstack"))),
            ours=_warm_openstack(),
        )
        _write_script(Path(folder, "openstack"), openstack)
        # Without a Nova, the line must not fall through to a real nova-manage on the machine.
        manage = "echo 'nova-manage: paste() was given no Nova.' >&2; exit 127"
        if nova:
            words = [sys.executable, "-Ic", _NOVA_MANAGE, f"{nova.control_url}/manage", nova.token]
            manage = f'exec {shlex.join(words)} "$@"'
        _write_script(Path(folder, "nova-manage"), manage)
        path = os.pathsep.join([folder, str(_PROGRAMS), env.get("PATH", os.defpath)])
        done = subprocess.run(
            ["sh", "-c", line],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env={**env, "PATH": path},
            cwd=cwd,
            timeout=PATIENCE,
        )
    return Result(done.returncode, done.stdout, done.stderr)
