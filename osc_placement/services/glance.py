"""Reads Glance's images."""

from collections.abc import Iterator

from osc_placement.api import NotFound
from osc_placement.api.identifiers import path
from osc_placement.api.replies import checked, field, optional
from osc_placement.model.image_properties import scheduling_properties
from osc_placement.model.records import Image
from osc_placement.services.service import Peer

SERVICE_TYPE = "image"


class Glance(Peer):
    """A client of Glance that only reads."""

    def image(self, image_id: str) -> Image | None:
        try:
            return self.get(path("images", image_id), _image)
        except NotFound:
            return None

    def images(self, name: str | None = None) -> Iterator[Image]:
        query = {"limit": "1000"} | ({} if name is None else {"name": f"eq:{name}"})
        return self.pages("/images", "images", _image, query=query)

    def _next_link(self, body: object, key: str) -> str | None:
        return optional(body, "next", str)

    def _find_root(self) -> str:
        return f"{self.transport.endpoint.removesuffix('/v2')}/v2"


def _image(item: object) -> Image:
    body = checked(item, dict, "an image")
    name, disk_format = optional(body, "name", str), optional(body, "disk_format", str)
    return Image(field(body, "id", str), name or "", disk_format, scheduling_properties(body))
