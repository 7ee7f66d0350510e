"""The global options that choose a cloud, under ``openstack``'s names and variables."""

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import Any

from keystoneauth1 import loading

#: Named here because asking keystoneauth for its options imports every one of its plugins.
COMMON_AUTH = {
    "auth_url": "Keystone's URL",
    "username": "User's name",
    "user_id": "User's ID",
    "user_domain_name": "Name of the user's domain",
    "user_domain_id": "ID of the user's domain",
    "password": "User's password; asked for on a terminal when missing",
    "project_name": "Name of the project to log in to",
    "project_id": "ID of the project to log in to",
    "project_domain_name": "Name of the project's domain",
    "project_domain_id": "ID of the project's domain",
    "application_credential_id": "Application credential's ID",
    "application_credential_name": "Application credential's name",
    "application_credential_secret": "Application credential's secret",
    "token": "Token to log in with, or to send as it is under admin_token",
    "endpoint": "Placement's URL, under admin_token",
}
COMMON_AUTH_TYPES = ("password", "v3password", "token", "v3applicationcredential", "admin_token")
CONNECTION = {
    "region_name": "Region whose endpoints are used",
    "cacert": "File of CA certificates to trust",
    "cert": "Client certificate's file",
    "key": "File of the client certificate's key",
}
_FEDERATION = (
    "service_provider",
    "remote_project_id",
    "remote_project_name",
    "remote_project_domain_id",
    "remote_project_domain_name",
)
# A script may give the same flags to every command. Only identity's has an effect.
_OTHER_APIS = (
    "accelerator",
    "compute",
    "identity",
    "image",
    "network",
    "object",
    "share",
    "volume",
)
_FORMERLY = {"project_name": "tenant_name", "project_id": "tenant_id"}


def variable(setting: str) -> str:
    return f"OS_{setting.upper()}"


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "credentials", "The other --os-* options of 'openstack' work here too."
    )
    _add(group, "cloud", "Cloud's name in clouds.yaml")
    _add(group, "auth_type", "Way to log in; password by default", choices=_AuthTypes())
    for setting, text in (COMMON_AUTH | CONNECTION).items():
        _add(group, setting, text)
    interfaces = ["admin", "public", "internal"]
    _add(group, "interface", "public (the default), internal or admin", choices=interfaces)
    checking = group.add_mutually_exclusive_group()
    for flag, text in (("--verify", "Check"), ("--insecure", "Do not check")):
        checking.add_argument(
            flag, action="store_true", default=None, help=f"{text} the servers' certificates"
        )
    _add(group, "default_domain", default=_from_environment("default_domain") or "default")
    for setting in (*_FEDERATION, *(f"{api}_api_version" for api in _OTHER_APIS)):
        _add(group, setting)
    for setting, former in _FORMERLY.items():
        # openstacksdk lets a setting that starts with os_ outrank the plain one.
        group.add_argument(_flag(former), dest=f"os_{setting}", help=argparse.SUPPRESS)
    # Of use only to the shared file system's commands.
    group.add_argument("--os-endpoint-override", help=argparse.SUPPRESS)
    group.add_argument("--os-beta-command", action="store_true", help=argparse.SUPPRESS)


def add_rare_options(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    """Add the options of every other auth plugin, if a flag or variable may be meant for one."""
    known = set(parser._option_string_actions)
    flags = {word.partition("=")[0] for word in argv if word.startswith("--os-")}
    flags |= {_flag(name[3:].lower()) for name in os.environ if _may_be_credential(name)}
    if flags <= known:
        return
    loaders: dict[str, loading.BaseLoader[Any]] = loading.get_available_plugin_loaders()
    options = (option for loader in loaders.values() for option in loader.get_options())
    for setting in {option.name.lower().replace("-", "_") for option in options}:
        if _flag(setting) not in known and "tenant" not in setting:
            _add(parser, setting)


def _may_be_credential(name: str) -> bool:
    others = ("_API_VERSION", "_ENDPOINT_OVERRIDE", "_CLIENT_CONFIG_FILE", "_CLIENT_SECURE_FILE")
    return name.startswith("OS_") and not name.endswith(others)


def _add(group: argparse._ActionsContainer, setting: str, text: str = "", **more: Any) -> None:
    more.setdefault("default", _from_environment(setting))
    group.add_argument(
        _flag(setting),
        dest=setting,
        metavar=f"<{setting.rpartition('_')[2]}>",
        help=f"{text} (Env: {variable(setting)})" if text else argparse.SUPPRESS,
        **more,
    )


def _flag(setting: str) -> str:
    return f"--os-{setting.replace('_', '-')}"


def _from_environment(setting: str) -> str | None:
    names = (setting, _FORMERLY.get(setting, setting))
    return next(filter(None, (os.environ.get(variable(name)) for name in names)), None)


class _AuthTypes:
    """The choices of --os-auth-type, looked up only for an uncommon one."""

    def __contains__(self, name: object) -> bool:
        return name in COMMON_AUTH_TYPES or name in loading.get_available_plugin_names()

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(loading.get_available_plugin_names()))
