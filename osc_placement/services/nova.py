"""Reads Nova's REST API."""

import contextlib
import re
import urllib.parse
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from osc_placement.api import NotFound, UnexpectedReply, Version
from osc_placement.api.replies import WrongShape, field, optional, parse_json
from osc_placement.services.service import Peer

T = TypeVar("T")
SERVICE_TYPE = "compute"

# The version may be followed by a project's id.
_VERSIONED = re.compile(r"/v2(\.[01])?(?=(/[^/]+)?$)")


class Nova(Peer):
    """A client that reads Nova. The only writes are in ``execution/nova_writes.py``."""

    version = Version(2, 61)

    def find(
        self, path: str, decode: Callable[[Any], T], *, query: Mapping[str, str] | None = None
    ) -> T | None:
        """Like ``get``, but None if Nova itself says that there is no such thing.

        A 404 from anyone else, such as a proxy with no route to Nova, is an error.
        """
        reply = self.transport.request(
            "GET", self.url_of(path), headers=self.headers(), params=query, raise_exc=False
        )
        with contextlib.suppress(WrongShape):
            if reply.status_code == 200:
                return decode(parse_json(reply))
            if reply.status_code == 404:
                field(parse_json(reply), "itemNotFound", dict)
                return None
        try:
            # Any other reply gets the usual retries and wording.
            return self.get(path, decode, query=query)
        except NotFound as error:
            raise UnexpectedReply(
                f"The 404 for GET {path} may not be Nova's own: {error}. Check any proxy."
            ) from None

    def highest_version(self) -> str:
        def highest(body: object, _reply: object) -> str:
            return str(Version.parse(field(field(body, "version", dict), "version", str)))

        # The document is not below a project's id.
        root = re.sub(r"(?<=/v2\.1)/[^/]+$", "", self._root)
        return self.transport.call("GET", f"{root}/", highest, headers=super().headers())

    def headers(self) -> Mapping[str, str]:
        # A Nova that predates the first header refuses the second, rather than ignoring both.
        return {
            "Accept": "application/json",
            "OpenStack-API-Version": f"{SERVICE_TYPE} {self.version}",
            "X-OpenStack-Nova-API-Version": str(self.version),
        }

    def _find_root(self) -> str:
        endpoint = self.transport.endpoint
        parts = urllib.parse.urlsplit(endpoint)
        if _VERSIONED.search(parts.path):
            # /v2 serves the same routes, but ignores microversions.
            return parts._replace(path=_VERSIONED.sub("/v2.1", parts.path, count=1)).geturl()
        return f"{endpoint}/v2.1" if self._lists_versions() else endpoint

    def _lists_versions(self) -> bool:
        """Whether the endpoint is Nova's root, and not a proxy's own name for its /v2.1."""
        try:
            return self.transport.call(
                "GET",
                "/",
                lambda body, _: optional(body, "versions", list) is not None,
                headers={"Accept": "application/json"},
            )
        except NotFound:
            return False
