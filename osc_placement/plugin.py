"""What ``openstack`` loads on every run, so it imports no other package."""

import argparse
import logging
import os
from typing import TYPE_CHECKING, Any

from osc_placement.passwords import hide_passwords

if TYPE_CHECKING:
    from osc_placement.api import Client

API_NAME = "placement"
DEFAULT_API_VERSION = "1"
# The host names the command group after this setting, so "latest" or a typing slip in it would
# make every command vanish. It gets one that is never set; make_client reads the real one.
API_VERSION_OPTION = "os_placement_command_group"


def build_option_parser(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    # With --debug, openstack logs its command line, where --nova-db may have a password.
    logging.getLogger("osc_lib.shell").addFilter(hide_passwords)
    parser.add_argument(
        "--os-placement-api-version",
        metavar="<placement-api-version>",
        # Any other default would outrank clouds.yaml.
        default=os.environ.get("OS_PLACEMENT_API_VERSION") or None,
        help=(
            "Placement API microversion to use, or 'latest'. The default, "
            f"{DEFAULT_API_VERSION}, negotiates one (Env: OS_PLACEMENT_API_VERSION)"
        ),
    )
    return parser


def make_client(instance: Any) -> "Client":
    """``instance`` is a client manager, or a script's object with the attributes read below."""
    from osc_placement.api import Client
    from osc_placement.services.endpoints import placement_client

    if hasattr(instance, "get_configuration"):
        return placement_client(instance)
    return Client(
        instance.session,
        version=instance._api_version[API_NAME],
        region_name=instance._region_name,
        interface=instance.interface or "public",
    )
