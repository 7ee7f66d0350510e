"""Credentials straight from variables and flags, without loading openstacksdk.

This covers only set-ups that leave the SDK nothing to decide. At any doubt it declines.
"""

import argparse
import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any

from keystoneauth1 import loading
from keystoneauth1.plugin import BaseAuthPlugin
from keystoneauth1.session import Session

from osc_placement.auth.options import COMMON_AUTH, COMMON_AUTH_TYPES, CONNECTION, variable

_FILE_VARIABLES = ("OS_CLIENT_CONFIG_FILE", "OS_CLIENT_SECURE_FILE")
# The SDK leaves these to test runners.
_NOT_SETTINGS = ("OS_TEST", "OS_STD", "OS_LOG")
_PER_SERVICE = ("_api_version", "_endpoint_override")
_SETTINGS = {*COMMON_AUTH, *CONNECTION, "auth_type", "interface"}
_PROGRAM_OPTIONS = {"verbose_level", "log_file", "deferred_help", "debug", "default_domain"}
_SWITCHES = {"verify", "insecure", "timing", "beta_command"}
_NEEDED = {
    "password": {"auth_url", "password"},
    "token": {"auth_url", "token"},
    "v3applicationcredential": {"auth_url", "application_credential_secret"},
    "admin_token": {"endpoint", "token"},
}


@dataclasses.dataclass
class PlainCloud:
    """A cloud whose credentials are all in variables and flags."""

    config: dict[str, Any]
    loader: "loading.BaseLoader[BaseAuthPlugin]"

    def open_session(self) -> Session:
        config = self.config
        cacert, cert, key = (
            os.path.expanduser(config.get(k, "")) for k in ("cacert", "cert", "key")
        )
        return Session(
            auth=self.loader.load_from_options(**config["auth"]),
            verify=False if config.get("insecure") else cacert or True,
            cert=(cert, key) if cert and key else cert or None,
            collect_timing=config["timing"],
        )


def plain_cloud(options: argparse.Namespace) -> PlainCloud | None:
    variables = {
        name[3:].lower(): value
        for name, value in os.environ.items()
        if name.startswith("OS_") and not name.startswith(_NOT_SETTINGS + _FILE_VARIABLES)
    }
    # What the options hold outranks the variables, and is their value where no flag was given.
    given = {
        name.removeprefix("os_"): value
        for name, value in vars(options).items()
        if value is not None and name not in _PROGRAM_OPTIONS
    }
    config = {"auth_type": "password", "interface": "public", **variables, **given}
    if not _picks_the_variables(variables, config) or not _is_literal(options, variables, config):
        return None
    auth = config["auth"] = {name: config.pop(name) for name in COMMON_AUTH if name in config}
    if config["auth_type"] not in COMMON_AUTH_TYPES or not _is_complete(config):
        return None
    loader: loading.BaseLoader[BaseAuthPlugin] = loading.get_plugin_loader(config["auth_type"])
    if not auth.keys() <= {option.dest for option in loader.get_options()}:
        return None
    return None if _files_may_clash() else PlainCloud(config, loader)


def _picks_the_variables(variables: dict[str, str], config: dict[str, Any]) -> bool:
    """Whether the SDK would make a cloud of the variables, and take no other."""
    region = variables.get("region_name")
    return (
        bool(variables.keys() - {"region_name"})
        and all(name in _SETTINGS or name.endswith(_PER_SERVICE) for name in variables)
        and all(name in _SETTINGS | _SWITCHES or name.endswith(_PER_SERVICE) for name in config)
        # To the SDK the variable lists the only regions that a flag may name.
        and (region is None or (region == config["region_name"] and "," not in region))
    )


def _is_literal(
    options: argparse.Namespace, variables: dict[str, str], config: dict[str, Any]
) -> bool:
    """The SDK drops empty values, fills in ``{name}``, and translates old spellings."""
    texts = [
        (name, value)
        for name, value in (*variables.items(), *config.items())
        if isinstance(value, str)
    ]
    return (
        not (options.os_project_name or options.os_project_id)
        and all(variable(name) in os.environ for name in variables)
        and all(value for _, value in texts)
        and not any({"{", "}"} & set(value) for name, value in texts if name != "password")
    )


def _is_complete(config: dict[str, Any]) -> bool:
    """Whether nothing has to be asked for, complained of, or given a default domain."""
    auth = config["auth"]
    kind = config["auth_type"].replace("v3password", "password")

    def has(*names: str) -> bool:
        return any(name in auth for name in names)

    if config.get("identity_api_version", "3") != "3" or not _NEEDED[kind] <= auth.keys():
        return False
    has_domains = all(has(f"{of}_domain_id", f"{of}_domain_name") for of in ("user", "project"))
    return kind != "password" or (
        has("username", "user_id") and (has_domains or "identity_api_version" not in config)
    )


def _files_may_clash() -> bool:
    """``openstack`` refuses to run where a file has a cloud of the name it gives the variables."""
    homes = [os.environ.get("XDG_CONFIG_HOME"), os.path.expanduser("~/.config"), "/etc/xdg", "/etc"]
    paths = [os.environ.get(name) for name in _FILE_VARIABLES] + [
        os.path.join(folder, f"{name}.{suffix}")
        for folder in [".", *(f"{home}/openstack" for home in homes if home)]
        for name in ("clouds", "secure")
        for suffix in ("yaml", "yml", "json")
    ]
    for path in filter(None, paths):
        with contextlib.suppress(OSError):
            # Reading a pipe would leave nothing for the SDK.
            if os.path.isfile(path) and b"envvars" in Path(path).read_bytes():
                return True
    return False
