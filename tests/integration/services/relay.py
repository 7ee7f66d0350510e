"""Stands in for ``openstack`` in a pasted line, and has a warm copy of the real one run it.

Starting the real program takes over a second, and a drain script starts it dozens of times.
"""

import json
import os
import socket
import sys

address, *argv = sys.argv[1:]
# Only a command that names stdin may read it, since a shell loop may be reading it too.
stdin = sys.stdin.read() if "-" in argv else ""
request = {"argv": argv, "env": dict(os.environ), "cwd": os.getcwd(), "stdin": stdin}
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(address)
    connection.sendall(json.dumps(request).encode() + b"\n")
    code, stdout, stderr = json.load(connection.makefile())
sys.stdout.write(stdout)
sys.stderr.write(stderr)
sys.exit(code)
