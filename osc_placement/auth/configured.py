"""Credentials as ``openstack`` resolves them, by the same calls to osc-lib and openstacksdk."""

import argparse
import copy
import getpass
import sys
from typing import Any

from keystoneauth1.session import Session
from osc_lib import exceptions

from osc_placement.imports import postpone
from osc_placement.services.endpoints import logs_in_to_keystone


class ConfiguredCloud:
    """A cloud that openstacksdk's loader resolved."""

    def __init__(self, options: argparse.Namespace) -> None:
        # The SDK's package imports every service's API, where only its config loader is needed.
        postpone("openstack", "osc_lib.utils", "oslo_utils.strutils")
        from osc_lib.cli.client_config import OSC_Config

        self._options = options = copy.copy(options)
        # Version 2 plugins know a project as a tenant.
        options.tenant_id, options.tenant_name = options.project_id, options.project_name
        auth_type = "admin_token" if options.endpoint and options.token else "password"
        self._files = OSC_Config(
            pw_func=ask_for_password,
            override_defaults={"interface": "public", "auth_type": auth_type},
        )
        self.config: dict[str, Any] = self._resolve(validate=False).config

    def open_session(self) -> Session:
        from osc_lib.api import auth

        cloud = self._resolve(validate=True)
        auth.check_valid_authentication_options(cloud, cloud.config["auth_type"])
        if cloud.config["auth_type"].endswith("password") and not cloud.auth.get("password"):
            cloud.auth["password"] = ask_for_password()
        # The SDK closes the session when this goes.
        self._cloud = cloud
        session: Session = cloud.get_session()
        if cloud.service_provider:
            if not logs_in_to_keystone(session.auth):
                raise exceptions.CommandError("--os-service-provider needs a login to Keystone.")
            session.auth = auth.get_keystone2keystone_auth(
                session.auth,
                cloud.service_provider,
                cloud.remote_project_id,
                cloud.remote_project_name,
                cloud.remote_project_domain_id,
                cloud.remote_project_domain_name,
            )
        return session

    def _resolve(self, *, validate: bool) -> Any:
        return self._files.get_one(self._options.cloud, argparse=self._options, validate=validate)


def ask_for_password(prompt: str | None = None) -> str:
    """As osc-lib's, whose module is too slow to import."""
    try:
        password = getpass.getpass(prompt or "Password: ") if sys.stdin.isatty() else ""
    except EOFError:
        password = ""
    if not password:
        raise exceptions.CommandError(
            "No password entered, or found via --os-password or OS_PASSWORD"
        )
    return password
