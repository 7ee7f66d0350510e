"""What ``openstack`` loads on every run, so it imports only the standard library."""

import argparse
import gc
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from osc_placement.api import Client
    from osc_placement.commands.cloud import ClientManager

API_NAME = "placement"
DEFAULT_API_VERSION = "1"
# The host names the command group after this setting, so "latest" or a typing slip in it would
# make every command vanish. It gets one that is never set; make_client reads the real one.
API_VERSION_OPTION = "os_placement_command_group"


def build_option_parser(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    # The commands' imports can set off one more collection of all that the host has imported,
    # which costs more than they do. Those modules stay to the end, so keep the collector off them.
    if not gc.get_freeze_count():
        gc.freeze()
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


def make_client(instance: "ClientManager") -> "Client":
    from osc_placement.commands.cloud import placement_client

    return placement_client(instance)
