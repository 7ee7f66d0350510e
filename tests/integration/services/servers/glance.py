"""Glance on SQLite and a folder, behind a list of admin tokens."""

import os
import subprocess
import sys
from pathlib import Path

from tests.integration.services.servers import web

CONFIG = """
[DEFAULT]
use_stderr = true
enabled_backends = files:file
[database]
connection = sqlite:///{folder}/glance.db
[glance_store]
default_backend = files
[files]
filesystem_store_datadir = {folder}/images
[os_glance_staging_store]
filesystem_store_datadir = {folder}/staging
[os_glance_tasks_store]
filesystem_store_datadir = {folder}/tasks
[paste_deploy]
config_file = {folder}/paste.ini
"""
ADMIN = {
    "X-Identity-Status": "Confirmed",
    "X-User-Id": "admin",
    "X-Project-Id": "a" * 32,
    "X-Roles": "admin,member,reader",
}


def main():
    settings = web.read_settings()
    Path("glance-api.conf").write_text(CONFIG.format(folder=Path.cwd()))
    # The launcher checks tokens, and then says who it is as Keystone's middleware would.
    paste = Path(sys.prefix, "etc/glance/glance-api-paste.ini").read_text()
    Path("paste.ini").write_text(
        paste.replace("unauthenticated-context rootapp", "context rootapp")
    )
    manage = Path(sys.executable).with_name("glance-manage")
    subprocess.run([manage, "--config-file", "glance-api.conf", "db_sync"], check=True)
    os.environ["OS_GLANCE_CONFIG_DIR"] = os.getcwd()
    from glance.wsgi.api import application

    def respond(request):
        if request.headers.get("X-Auth-Token") not in settings["tokens"]:
            return web.unauthorized()
        request.headers.update(ADMIN)
        return request.get_response(application)

    web.serve(settings, respond)


if __name__ == "__main__":
    main()
