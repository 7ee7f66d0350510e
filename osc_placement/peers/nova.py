"""Reads Nova's REST API."""

import re
import urllib.parse
from collections.abc import Mapping

from osc_placement.api import NotFound, Version
from osc_placement.api.replies import field, optional
from osc_placement.peers.service import Peer

SERVICE_TYPE = "compute"

# The version may be followed by a project's id.
_VERSIONED = re.compile(r"/v2(\.[01])?(?=(/[^/]+)?$)")


class Nova(Peer):
    version = Version(2, 61)

    def _headers(self) -> Mapping[str, str]:
        # A Nova that predates the first header refuses the second, rather than ignoring both.
        return {
            "OpenStack-API-Version": f"{SERVICE_TYPE} {self.version}",
            "X-OpenStack-Nova-API-Version": str(self.version),
        }

    def _next_link(self, body: object, key: str) -> str | None:
        links = optional(body, f"{key}_links", list) or ()
        following = (link for link in links if field(link, "rel", str) == "next")
        return next((field(link, "href", str) for link in following), None)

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
