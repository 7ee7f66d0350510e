"""Makes clients from the credentials that the host program resolved."""

import contextlib
import logging
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard

from keystoneauth1 import exceptions as keystone
from keystoneauth1.session import Session

from osc_placement.api import Client, InvalidInput
from osc_placement.api.connection import SERVICE_TYPE
from osc_placement.api.text import printable
from osc_placement.api.transport import DEFAULT_TIMEOUT, Transport, foreign_errors
from osc_placement.api.versions import NEGOTIATE

if TYPE_CHECKING:
    from keystoneauth1.identity import BaseIdentityPlugin

    from osc_placement.services.nova import Nova

_LOG = logging.getLogger(__name__)
# What keystoneauth fills in, for openstacksdk.
_PLACEHOLDER = re.compile(r"%\((project_id|user_id)\)s")


class Login(Protocol):
    """A session, and the settings that choose its endpoints."""

    @property
    def session(self) -> Session: ...
    @property
    def region_name(self) -> str | None: ...
    @property
    def interface(self) -> str | None: ...

    def get_configuration(self) -> dict[str, Any]: ...
    def get_endpoint_for_service_type(
        self, service_type: str, region_name: str | None = None, interface: str = "public"
    ) -> str | None: ...


class ClientManager(Login, Protocol):
    """What the commands need of osc-lib's client manager, or of the ``placement`` program's."""

    @property
    def placement(self) -> Client: ...


def logs_in_to_keystone(auth: object) -> "TypeGuard[BaseIdentityPlugin]":
    """Not ``isinstance``, because importing BaseIdentityPlugin loads every login plugin."""
    return hasattr(auth, "get_access")


def user_of(manager: Login) -> str | None:
    """The ID of the user who has logged in. A bare token does not tell it."""
    with foreign_errors():
        user: str | None = manager.session.get_user_id()
    return user


def identity_of(manager: Login) -> str:
    """What tells these credentials from any that may see something else. It may hold a secret."""
    session = manager.session
    with foreign_errors():
        if not logs_in_to_keystone(session.auth):
            return repr(session.get_auth_headers())
        login = session.auth.get_access(session)
    scope = login.project_id, login.domain_id, login.system_scoped
    return repr((login.user_id, scope, sorted(login.role_names or ())))


def requested_version(manager: Login) -> str:
    return str(manager.get_configuration().get("placement_api_version") or NEGOTIATE)


def placement_client(manager: Login) -> Client:
    return Client(manager.session, _placement_endpoint(manager), version=requested_version(manager))


def peer_transport(manager: Login, service_type: str, name: str) -> Transport | None:
    """The way to Nova or Ironic in the region of the Placement in use, or None if it has none."""
    endpoint = _endpoint_override(manager, service_type)
    # Without Keystone there is no catalog, and every lookup would give Placement's endpoint.
    if not endpoint and logs_in_to_keystone(manager.session.auth):
        region = _peer_region(manager, service_type)
        if not region and len(regions := _regions_of(manager, service_type)) > 1:
            _LOG.warning(
                "%s",
                printable(
                    f"Warning: using the {name} of {regions[0]}, which may not be this "
                    "Placement's region. --os-region-name chooses another."
                ),
            )
        with foreign_errors(), contextlib.suppress(keystone.EndpointNotFound):
            endpoint = _look_up(manager, service_type, region)
    return Transport(manager.session, endpoint, name) if endpoint else None


def find_nova(manager: Login) -> "Nova | None":
    from osc_placement.services import nova

    transport = peer_transport(manager, nova.SERVICE_TYPE, "Nova")
    return nova.Nova(transport) if transport else None


def peer_transport_in(cloud: str, manager: Login, service_type: str, name: str) -> Transport:
    """The same, with the credentials and settings of another cloud in clouds.yaml."""
    other = CloudLogin(cloud, beside=manager)
    endpoint = _endpoint_override(other, service_type)
    if not endpoint:
        with foreign_errors():
            endpoint = _look_up(other, service_type, _named_region(other, service_type))
    return Transport(other.session, endpoint or "", name)


class CloudLogin:
    """A cloud of clouds.yaml or, without a name, the one that the OS_* variables describe.

    Where it names no region, it is in the region of the login that it stands ``beside``.
    """

    def __init__(self, name: str | None, *, beside: Login | None = None) -> None:
        from openstack import exceptions as sdk
        from openstack.config.loader import OpenStackConfig

        try:
            with foreign_errors():
                region: Any = OpenStackConfig().get_one(name)
                self.session: Session = region.get_session()
        except sdk.SDKException as error:
            which = f"the cloud {name!r}" if name else "the OS_* variables"
            raise InvalidInput(f"Cannot use {which}: {error}") from error
        self._region = region
        self.session.timeout = self.session.timeout or DEFAULT_TIMEOUT
        self.interface: str | None = region.get_interface()
        self.region_name: str | None = region.get_region_name() or None
        if beside and not self.region_name:
            self.region_name = placement_region(beside)

    def get_configuration(self) -> dict[str, Any]:
        return dict(self._region.config)

    def get_endpoint_for_service_type(
        self, service_type: str, region_name: str | None = None, interface: str = "public"
    ) -> str | None:
        return self.session.get_endpoint(
            service_type=service_type, region_name=region_name, interface=interface
        )


def has_service(manager: Login, service_types: Sequence[str]) -> bool:
    """Whether the settings or the catalog name such a service, in any region."""
    return any(
        _endpoint_override(manager, kind) or _catalog_entries(manager, kind)
        for kind in service_types
    )


def region_to_name(manager: Login, service_type: str) -> str | None:
    """The region of the peer in use, where ``openstack`` would not choose it by itself."""
    if len(_regions_of(manager, service_type)) < 2:
        return None
    region = _peer_region(manager, service_type)
    return None if region == manager.region_name else region


def region_of(manager: Login, service_type: str, endpoint: str) -> str | None:
    """The region in which the catalog has this endpoint; of several, Placement's."""
    regions = _regions_of(manager, service_type, url=endpoint)
    ours = placement_region(manager) if regions else None
    return ours if ours in regions else next(iter(regions), None)


def _peer_region(manager: Login, service_type: str) -> str | None:
    return _own_setting(manager, service_type, "region_name") or placement_region(manager)


def placement_region(manager: Login) -> str | None:
    """The region that the catalog gives the endpoint in use, or else the one that was named."""
    named = _named_region(manager, SERVICE_TYPE)
    regions = _regions_of(manager, SERVICE_TYPE, url=_placement_endpoint(manager))
    return regions[0] if regions and named not in regions else named


def _named_region(manager: Login, service_type: str) -> str | None:
    return _own_setting(manager, service_type, "region_name") or manager.region_name or None


def _placement_endpoint(manager: Login) -> str:
    region = _named_region(manager, SERVICE_TYPE)
    with foreign_errors():
        override = _endpoint_override(manager, SERVICE_TYPE)
        return override or _look_up(manager, SERVICE_TYPE, region) or ""


def _look_up(manager: Login, service_type: str, region: str | None) -> str | None:
    interface = _own_setting(manager, service_type, "interface") or manager.interface
    return manager.get_endpoint_for_service_type(service_type, region, interface or "public")


def _own_setting(manager: Login, service_type: str, key: str) -> str | None:
    """As with every other setting, the variable outranks clouds.yaml, even for a named cloud."""
    setting = f"{service_type.replace('-', '_')}_{key}"
    return os.environ.get(f"OS_{setting.upper()}") or manager.get_configuration().get(setting)


def _endpoint_override(manager: Login, service_type: str) -> str | None:
    override = _own_setting(manager, service_type, "endpoint_override")

    def filled_in(found: re.Match[str]) -> str:
        with foreign_errors():
            value: str | None = getattr(manager.session, f"get_{found[1]}")()
        if not value:
            raise InvalidInput(
                f"The {service_type} endpoint override has {found[0]}, "
                f"but these credentials have no {found[1]}."
            )
        return value

    return override and _PLACEHOLDER.sub(filled_in, override)


def _regions_of(manager: Login, service_type: str, url: str | None = None) -> list[str]:
    """In the catalog's order. With ``url``, only the regions that have that endpoint."""
    regions = (
        entry.get("region_id") or entry.get("region")
        for entry in _catalog_entries(manager, service_type)
        if url is None or str(entry.get("url")).rstrip("/") == url.rstrip("/")
    )
    return list(dict.fromkeys(filter(None, regions)))


def _catalog_entries(manager: Login, service_type: str) -> list[dict[str, Any]]:
    auth = manager.session.auth
    if not logs_in_to_keystone(auth):
        return []
    with foreign_errors():
        catalog = auth.get_access(manager.session).service_catalog
    listed = catalog.get_endpoints(service_type).values()
    return [entry for entries in listed for entry in entries if entry]
