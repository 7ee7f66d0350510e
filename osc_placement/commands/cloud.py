"""Makes clients from the credentials that the host program resolved."""

import contextlib
import os
from typing import Any, Protocol

from keystoneauth1 import exceptions as keystone
from keystoneauth1.identity import BaseIdentityPlugin
from keystoneauth1.session import Session

from osc_placement.api import Client
from osc_placement.api.connection import SERVICE_TYPE
from osc_placement.api.transport import Transport, foreign_errors
from osc_placement.api.versions import NEGOTIATE


class ClientManager(Protocol):
    """What the commands need of osc-lib's client manager, or of the ``placement`` program's."""

    @property
    def session(self) -> Session: ...
    @property
    def region_name(self) -> str | None: ...
    @property
    def interface(self) -> str | None: ...
    @property
    def placement(self) -> Client: ...

    def get_configuration(self) -> dict[str, Any]: ...
    def get_endpoint_for_service_type(
        self, service_type: str, region_name: str | None = None, interface: str = "public"
    ) -> str | None: ...


def requested_version(manager: ClientManager) -> str:
    return str(manager.get_configuration().get("placement_api_version") or NEGOTIATE)


def endpoint_override(manager: ClientManager, service_type: str) -> str | None:
    """As with every other setting, the variable outranks clouds.yaml, even for a named cloud."""
    setting = f"{service_type}_endpoint_override"
    return os.environ.get(f"OS_{setting.upper()}") or manager.get_configuration().get(setting)


def placement_client(manager: ClientManager) -> Client:
    with foreign_errors():
        endpoint = endpoint_override(
            manager, SERVICE_TYPE
        ) or manager.get_endpoint_for_service_type(
            SERVICE_TYPE, manager.region_name or None, manager.interface or "public"
        )
    return Client(manager.session, endpoint or "", version=requested_version(manager))


def peer_transport(manager: ClientManager, service_type: str, name: str) -> Transport | None:
    """The way to Nova or Ironic, or None if the cloud has no such service."""
    endpoint = endpoint_override(manager, service_type)
    # Without Keystone there is no catalog, and every lookup would give Placement's endpoint.
    if not endpoint and isinstance(manager.session.auth, BaseIdentityPlugin):
        with foreign_errors(), contextlib.suppress(keystone.EndpointNotFound):
            endpoint = manager.get_endpoint_for_service_type(
                service_type, manager.region_name or None, manager.interface or "public"
            )
    return Transport(manager.session, endpoint, name) if endpoint else None
