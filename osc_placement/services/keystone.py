"""Reads the names of Keystone's projects."""

from osc_placement.api import InvalidInput
from osc_placement.api.replies import field, optional
from osc_placement.services.service import Peer

SERVICE_TYPE = "identity"

_PAGE_SIZE = "1000"


class Keystone(Peer):
    """A client of Keystone that only reads."""

    def project_names(self) -> dict[str, str]:
        """By ID. Keystone links to further pages only if it is given a limit."""

        def project(item: object) -> tuple[str, str]:
            return field(item, "id", str), field(item, "name", str)

        return dict(self.pages("/projects", "projects", project, query={"limit": _PAGE_SIZE}))

    def _next_link(self, body: object, key: str) -> str | None:
        link = optional(optional(body, "links", dict) or {}, "next", str)
        if not link and optional(body, "truncated", bool):
            raise InvalidInput("its list_limit cuts the list of projects short")
        return link

    def _find_root(self) -> str:
        return f"{self.transport.endpoint.removesuffix('/v2.0').removesuffix('/v3')}/v3"
