"""Reads the names of Keystone's projects."""

from osc_placement.api.replies import field
from osc_placement.services.service import Peer

SERVICE_TYPE = "identity"


class Keystone(Peer):
    """A client of Keystone that only reads."""

    def project_names(self) -> dict[str, str] | None:
        """By ID. None if Keystone's list_limit has cut the list, which has no further pages."""

        def names(body: dict[str, object]) -> dict[str, str] | None:
            listed = field(body, "projects", list)
            found = {field(item, "id", str): field(item, "name", str) for item in listed}
            return None if body.get("truncated") else found

        return self.get("/projects", names)

    def _find_root(self) -> str:
        return f"{self.transport.endpoint.removesuffix('/v2.0').removesuffix('/v3')}/v3"
