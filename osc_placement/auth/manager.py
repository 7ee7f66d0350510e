"""What commands know as ``app.client_manager``. It logs in on first use, and not before."""

import argparse
import contextlib
import copy
import functools
import threading
from collections.abc import Iterator
from typing import Any, Protocol

from keystoneauth1 import exceptions as keystone
from keystoneauth1.session import RequestTiming, Session

from osc_placement.api import Client
from osc_placement.api.connection import SERVICE_TYPE
from osc_placement.api.transport import DEFAULT_TIMEOUT
from osc_placement.auth import token_cache
from osc_placement.auth.configured import ConfiguredCloud
from osc_placement.auth.shortcut import plain_cloud
from osc_placement.services.endpoints import logs_in_to_keystone, placement_client

_SECRET_ENDINGS = ("password", "secret", "token", "passcode", "code", "_key")


class CloudConfig(Protocol):
    """Resolved credentials, wherever they came from."""

    config: dict[str, Any]

    def open_session(self) -> Session: ...


class Manager:
    """The session, the endpoints and the Placement client of one run."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._session: Session | None = None
        self._logged_in = False
        self._cache: token_cache.TokenCache | None = None
        self._reusing_token = False

    @functools.cached_property
    def _cloud(self) -> CloudConfig:
        return plain_cloud(self._options) or ConfiguredCloud(self._options)

    @property
    def region_name(self) -> str | None:
        return self._cloud.config.get("region_name")

    @property
    def interface(self) -> str | None:
        return self._cloud.config.get("interface")

    def get_configuration(self) -> dict[str, Any]:
        return copy.deepcopy(self._cloud.config)

    @property
    def session(self) -> Session:
        with self._lock:
            if self._session is None:
                self._session = self._open_session()
            if not self._logged_in:
                self._log_in(self._session)
                self._logged_in = True
            return self._session

    @functools.cached_property
    def placement(self) -> Client:
        # Logging in out here lets Keystone's refusal read as it does in openstack.
        self.session  # noqa: B018
        return placement_client(self)

    def get_endpoint_for_service_type(
        self, service_type: str, region_name: str | None = None, interface: str = "public"
    ) -> str | None:
        session = self.session
        auth = session.auth
        if not logs_in_to_keystone(auth):
            return session.get_endpoint(interface=interface)

        def look_up() -> str | None:
            return auth.get_access(session).service_catalog.url_for(
                service_type=service_type, region_name=region_name, interface=interface
            )

        # A cloud without Nova or Ironic is no sign that a stored catalog is out of date.
        if self._reusing_token and service_type == SERVICE_TYPE:
            with contextlib.suppress(keystone.CatalogException):
                return look_up()
            auth.invalidate()
        return look_up()

    def timings(self) -> list[RequestTiming]:
        return self._session.get_timings() if self._session else []

    def secrets(self) -> Iterator[str]:
        """Every password and token that is known so far. It resolves nothing itself."""
        settings = list(vars(self._options).items())
        if "_cloud" in vars(self):
            settings += [*self._cloud.config.items(), *self._cloud.config["auth"].items()]
        if self._session and (login := getattr(self._session.auth, "auth_ref", None)):
            settings.append(("token", login.auth_token))
        for name, value in settings:
            if name.endswith(_SECRET_ENDINGS) and value and isinstance(value, str):
                yield value

    def close(self) -> None:
        if self._cache:
            self._cache.save()
        if self._session:
            self._session.session.close()

    def _open_session(self) -> Session:
        session = self._cloud.open_session()
        # Keystone's silence must not hang a script either.
        session.timeout = session.timeout or DEFAULT_TIMEOUT
        if token_cache.is_wanted() and logs_in_to_keystone(session.auth):
            config = self._cloud.config
            scope = config.get("system_scope") or config["auth"].get("system_scope")
            self._cache = token_cache.TokenCache(session.auth, scope)
            self._reusing_token = self._cache.load()
        return session

    def _log_in(self, session: Session) -> None:
        if logs_in_to_keystone(session.auth):
            session.auth.get_access(session)
        if self._cache:
            # At once, for the runs that start while this one works.
            self._cache.save()
