"""A transport and the microversion to use on it."""

import copy
from collections.abc import Callable, Collection
from typing import Any, Self, TypeVar

import requests
from keystoneauth1.session import Session

from osc_placement.api import errors, replies, versions
from osc_placement.api.transport import Query, Transport, foreign_errors
from osc_placement.api.versions import Preference, Version

T = TypeVar("T")
SERVICE_TYPE = "placement"


class Connection:
    """Negotiation and raw requests. ``Client`` adds the operations."""

    def __init__(
        self,
        session: Session,
        endpoint: str | None = None,
        *,
        version: str = versions.NEGOTIATE,
        region_name: str | None = None,
        interface: str = "public",
    ) -> None:
        """Without ``endpoint``, it is looked up in the session's catalog.

        ``version`` is "1" (1.29, or less on an older service), "latest", or one to pin.
        """
        self._preference = Preference.parse(version)
        if endpoint is None:
            with foreign_errors():
                endpoint = session.get_endpoint(
                    service_type=SERVICE_TYPE, region_name=region_name, interface=interface
                )
        if not endpoint:
            raise errors.InvalidInput("No Placement endpoint was given or found in the catalog.")
        self.transport = Transport(session, endpoint)
        # A list, so that the copies at other versions share one answer.
        self._service_maximum: list[Version] = []

    @property
    def version(self) -> Version:
        """The microversion in use. Unless it is pinned, the first use asks the service."""
        if self._preference.pinned:
            return self._preference.version
        if not self._service_maximum:
            self._service_maximum.append(self._ask_for_maximum())
        return min(self._preference.version, self._service_maximum[0])

    @property
    def api_version(self) -> str:
        return str(self.version)

    def supports(self, feature: Version) -> bool:
        return self.version >= feature

    def require(self, *features: Version) -> None:
        for feature in features:
            if not self.supports(feature):
                raise errors.UnsupportedVersion(
                    f"Operation or argument is not supported with version {self.version}; "
                    f"requires at least version {feature}"
                )

    def at(self, version: Version) -> Self:
        """A copy that is pinned to ``version``."""
        return self._preferring(Preference(version, pinned=True))

    def raised_to(self, version: Version = versions.NEWEST) -> Self:
        """A copy that negotiates at least as high as ``version``. A pinned version stays."""
        if self._preference.pinned:
            return self
        return self._preferring(Preference(max(version, self._preference.version), pinned=False))

    def request(
        self, method: str, url: str, version: str | None = None, **kwargs: Any
    ) -> requests.Response:
        """Any request, with keystoneauth's keyword arguments. A failure raises."""
        headers = {**_headers(version or self.version), **(kwargs.pop("headers", None) or {})}
        return self.transport.request(method, url, headers=headers, **kwargs)

    def _preferring(self, preference: Preference) -> Self:
        other = copy.copy(self)
        other._preference = preference
        return other

    def _ask_for_maximum(self) -> Version:
        try:
            return self.transport.call("GET", "/", _maximum, headers=_headers(versions.DEFAULT))
        except errors.HTTPError as refusal:
            if refusal.http_status != 406 or refusal.max_version is None:
                raise
            try:
                return Version.parse(refusal.max_version)
            except errors.InvalidInput:
                raise refusal from None


class Operations:
    """The base of each group of routes."""

    def __init__(self, connection: Connection) -> None:
        self._api = connection

    def _call(
        self,
        method: str,
        path: str,
        decode: Callable[[Any], T],
        *,
        query: Query = (),
        body: object = None,
        expect: Collection[int] = (200,),
    ) -> T:
        return self._call_with_reply(
            method, path, lambda found, _: decode(found), query=query, body=body, expect=expect
        )

    def _call_with_reply(
        self, method: str, path: str, decode: Callable[[Any, requests.Response], T], **options: Any
    ) -> T:
        headers = _headers(self._api.version)
        return self._api.transport.call(method, path, decode, headers=headers, **options)

    def _send(
        self, method: str, path: str, body: object = None, expect: Collection[int] = (204,)
    ) -> int:
        """A request whose reply has no body. Returns the status."""
        return self._call_with_reply(
            method,
            path,
            lambda _, response: response.status_code,
            body=body,
            expect=expect,
            has_json=False,
        )


def _headers(version: Version | str) -> dict[str, str]:
    return {"OpenStack-API-Version": f"{SERVICE_TYPE} {version}", "Accept": "application/json"}


def _maximum(body: object, _response: requests.Response) -> Version:
    entries = replies.field(body, "versions", list)
    try:
        version = Version.parse(replies.field(entries[0] if entries else None, "max_version", str))
    except errors.InvalidInput:
        raise replies.WrongShape("'max_version' is not a microversion") from None
    if version.major != versions.NEWEST.major:
        raise replies.WrongShape(f"it offers version {version}")
    return version
