"""Reads Nova's flavors."""

import re
import urllib.parse
from collections.abc import Mapping

from osc_placement.api import NotFound, replies
from osc_placement.model.records import Flavor
from osc_placement.services.nova import Nova

# What Nova allows in an ID, less what would name another route.
_ID = re.compile(r"(?!\.+$|detail(\.|$))[A-Za-z0-9. _-]{1,255}")


def decode_flavor(body: object) -> Flavor:
    """From an entry of Nova's flavor routes, or from the ``flavor`` of a server."""
    found = replies.checked(body, dict, "a flavor")
    embedded = "original_name" in found
    ephemeral = "ephemeral" if embedded else "OS-FLV-EXT-DATA:ephemeral"
    specs = replies.optional(found, "extra_specs", dict)
    return Flavor(
        name=replies.field(found, "original_name" if embedded else "name", str),
        vcpus=replies.field(found, "vcpus", int),
        ram_mb=replies.field(found, "ram", int),
        root_gb=replies.field(found, "disk", int),
        ephemeral_gb=_size(found, ephemeral),
        swap_mb=_size(found, "swap"),
        extra_specs=specs and {key: replies.field(specs, key, str) for key in specs},
        id=None if embedded else replies.field(found, "id", str),
    )


def _size(body: Mapping[str, object], key: str) -> int:
    # Nova writes "" for a swap of 0.
    return replies.field(body, key, int) if body.get(key) else 0


def list_flavors(nova: Nova) -> list[Flavor]:
    """All that the credentials may see, private ones included."""
    query = {"is_public": "None"}
    return list(nova.pages("/flavors/detail", "flavors", decode_flavor, query=query))


def find_flavor(nova: Nova, flavor_id: str) -> Flavor | None:
    """Only an admin's list has the disabled flavors, but anyone may read one by its ID."""
    if not _ID.fullmatch(flavor_id):
        return None
    try:
        found = nova.get(
            f"/flavors/{urllib.parse.quote(flavor_id)}",
            lambda body: decode_flavor(replies.field(body, "flavor", dict)),
        )
    except NotFound:
        return None
    # Nova reads a final ".json" as a format, and answers with another flavor.
    return found if found.id == flavor_id else None
