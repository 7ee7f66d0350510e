"""Reads Cinder's volumes."""

import re

from osc_placement.api import NotFound
from osc_placement.api.identifiers import path
from osc_placement.api.replies import field, optional
from osc_placement.model.attachments import Volume
from osc_placement.model.image_properties import scheduling_properties
from osc_placement.services.service import Peer

SERVICE_TYPE = "block-storage"

# The version may be followed by a project's ID.
_VERSIONED = re.compile(r"/v3(/[^/]+)?$")


class Cinder(Peer):
    """A client of Cinder that only reads."""

    def volume(self, volume_id: str) -> Volume | None:
        try:
            return self.get(
                path("volumes", volume_id), lambda body: _volume(field(body, "volume", dict))
            )
        except NotFound:
            return None

    def volumes(self, **filters: str) -> list[Volume]:
        """Those of every project."""
        query = {**filters, "all_tenants": "1"}
        return list(self.pages("/volumes/detail", "volumes", _volume, query=query))

    def _find_root(self) -> str:
        endpoint = self.transport.endpoint
        return endpoint if _VERSIONED.search(endpoint) else f"{endpoint}/v3"


def _volume(body: object) -> Volume:
    devices = {}
    for attachment in optional(body, "attachments", list) or ():
        server, device = optional(attachment, "server_id", str), optional(attachment, "device", str)
        if server and device:
            devices[server] = device
    return Volume(
        id=field(body, "id", str),
        name=optional(body, "name", str) or "",
        properties=scheduling_properties(optional(body, "volume_image_metadata", dict) or {}),
        devices=devices,
        bootable=optional(body, "bootable", str) == "true",
    )
