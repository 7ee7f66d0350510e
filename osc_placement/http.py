"""The reference's ``SessionClient``, for programs that import it. New code uses ``api.Client``."""

import functools
from collections.abc import Mapping
from typing import Any

import requests
from keystoneauth1.session import Session

from osc_placement.api import Client
from osc_placement.api.transport import foreign_errors


class SessionClient:
    """Raw requests to the endpoint that ``ks_filter`` picks from the session's catalog."""

    def __init__(
        self, session: Session, ks_filter: Mapping[str, Any], api_version: str = "1.0"
    ) -> None:
        self.session = session
        self.ks_filter = ks_filter
        self._asked_version = api_version

    @property
    def api_version(self) -> str:
        return self._client.api_version

    @api_version.setter
    def api_version(self, version: str) -> None:
        self._asked_version = version
        vars(self).pop("_client", None)

    def request(self, method: str, url: str, **kwargs: Any) -> requests.Response:
        """Takes ``version``, and keystoneauth's keyword arguments. A failure raises."""
        return self._client.request(method, url, **kwargs)

    @functools.cached_property
    def _client(self) -> Client:
        with foreign_errors():
            endpoint = self.session.get_endpoint(**self.ks_filter)
        return Client(self.session, endpoint or "", version=self._asked_version)
