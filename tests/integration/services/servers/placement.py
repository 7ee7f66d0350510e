"""Placement, behind Keystone's middleware or a list of admin tokens."""

import logging
from pathlib import Path

from oslo_config import cfg
from placement import conf, db_api, deploy

from tests.integration.services.servers import web
from tests.support.sandbox_main import hurry


def load(name, extra_config):
    Path(f"{name}.conf").write_text(
        "[placement_database]\n"
        f"connection = sqlite:///{Path.cwd()}/{name}.db\n"
        "sync_on_startup = true\n"
        "sqlite_synchronous = false\n" + extra_config
    )
    config = cfg.ConfigOpts()
    conf.register_opts(config)
    config([], default_config_files=[f"{name}.conf"], default_config_dirs=[])
    db_api.configure(config)
    return deploy.loadapp(config)


def main():
    hurry()
    settings = web.read_settings()
    logging.basicConfig(level=logging.WARNING)
    tokens = settings.get("tokens")
    config = "[api]\nauth_strategy = noauth2\n" if tokens else settings["config"]
    application = load(settings["name"], config)

    def respond(request):
        for prefix in settings.get("prefixes", ()):
            if f"{request.path_info}/".startswith(f"{prefix}/"):
                request.script_name = prefix
                request.path_info = request.path_info.removeprefix(prefix)
        if tokens and request.path_info != "/":
            if request.headers.get("X-Auth-Token") not in tokens:
                return web.unauthorized()
            request.headers.update({"X-Auth-Token": "admin", "X-Roles": "admin,service"})
        return request.get_response(application)

    web.serve(settings, respond)


if __name__ == "__main__":
    main()
