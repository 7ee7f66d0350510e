"""Keystone on SQLite, with a bootstrapped admin."""

import os
import sys
from pathlib import Path

import webob
from keystone.cmd import cli

from tests.integration.services.servers import web

CONFIG = """
[DEFAULT]
use_stderr = true
[database]
connection = sqlite:///{folder}/keystone.db
sqlite_synchronous = false
[cache]
backend = dogpile.cache.memory
[identity]
password_hash_rounds = 4
[token]
expiration = {token_lifetime}
[fernet_tokens]
key_repository = {folder}/keys
[fernet_receipts]
key_repository = {folder}/keys
[credential]
key_repository = {folder}/keys
"""


def manage(*words):
    """Run keystone-manage in a fork, which saves importing Keystone for each step."""
    child = os.fork()
    if not child:
        cli.main(argv=["keystone-manage", "--config-file", "keystone.conf", *words])
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        sys.exit(f"keystone-manage {words[0]} failed.")


def main():
    settings = web.read_settings()
    Path("keystone.conf").write_text(CONFIG.format(folder=Path.cwd(), **settings))
    Path("keys").mkdir(mode=0o700)
    manage("db_sync")
    manage("fernet_setup", f"--keystone-user={os.getuid()}", f"--keystone-group={os.getgid()}")
    manage("bootstrap", *settings["bootstrap"])
    os.environ["OS_KEYSTONE_CONFIG_DIR"] = os.getcwd()
    from keystone.wsgi.api import application

    # The real token for which each of another launcher's fixed tokens stands.
    real_tokens = {}

    def respond(request):
        if request.path_info == "/v3/control/accept":
            real_tokens.update(request.json)
            return webob.Response(status=204)
        for header in ("X-Auth-Token", "X-Subject-Token"):
            if real := real_tokens.get(request.headers.get(header)):
                request.headers[header] = real
        return request.get_response(application)

    web.serve(settings, respond)


if __name__ == "__main__":
    main()
