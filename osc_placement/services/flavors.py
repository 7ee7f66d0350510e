"""Nova's flavors, as far as scheduling cares, and how to find one by its ID or name."""

import re
import urllib.parse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from osc_placement.api import InvalidInput, NotFound, replies
from osc_placement.model.phrases import closest
from osc_placement.services.nova import Nova

# What Nova allows in an ID, less what would name another route.
_ID = re.compile(r"(?!\.+$|detail(\.|$))[A-Za-z0-9. _-]{1,255}")
_MOST_SUGGESTIONS = 3


@dataclass(frozen=True)
class Flavor:
    """A flavor's sizes and extra specs."""

    name: str
    vcpus: int
    ram_mb: int
    root_gb: int = 0
    ephemeral_gb: int = 0
    swap_mb: int = 0
    #: None where Nova's policy hides them, which is not the same as having none.
    extra_specs: Mapping[str, str] | None = field(default_factory=dict)
    #: None for the copy that a server carries.
    id: str | None = None

    @classmethod
    def decode(cls, body: object) -> "Flavor":
        """From an entry of Nova's flavor routes, or from the ``flavor`` of a server."""
        found = replies.checked(body, dict, "a flavor")
        embedded = "original_name" in found
        ephemeral = "ephemeral" if embedded else "OS-FLV-EXT-DATA:ephemeral"
        specs = replies.optional(found, "extra_specs", dict)
        return cls(
            name=replies.field(found, "original_name" if embedded else "name", str),
            vcpus=replies.field(found, "vcpus", int),
            ram_mb=replies.field(found, "ram", int),
            root_gb=replies.field(found, "disk", int),
            ephemeral_gb=_size(found, ephemeral),
            swap_mb=_size(found, "swap"),
            extra_specs=specs and {key: replies.field(specs, key, str) for key in specs},
            id=None if embedded else replies.field(found, "id", str),
        )


class UnusableFlavor(InvalidInput):
    """No request can be built from the flavor."""


def _size(body: Mapping[str, object], key: str) -> int:
    # Nova writes "" for a swap of 0.
    return replies.field(body, key, int) if body.get(key) else 0


def list_flavors(nova: Nova) -> list[Flavor]:
    """All that the credentials may see, private ones included."""
    query = {"is_public": "None"}
    return list(nova.pages("/flavors/detail", "flavors", Flavor.decode, query=query))


def find_flavor(nova: Nova, listed: Sequence[Flavor], name_or_id: str) -> Flavor:
    """An ID outranks a name, as it does when a server is created."""
    by_id = [flavor for flavor in listed if flavor.id == name_or_id]
    matches = by_id or [flavor for flavor in listed if flavor.name == name_or_id]
    if len(matches) > 1:
        ids = ", ".join(repr(flavor.id) for flavor in matches)
        raise InvalidInput(f"More than one flavor is named {name_or_id!r}; give its ID: {ids}.")
    found = matches[0] if matches else _unlisted(nova, name_or_id)
    if found is None:
        close = " or ".join(map(repr, _closest_names(listed, name_or_id)))
        hint = f"Did you mean {close}?" if close else "'openstack flavor list --all' shows them."
        raise InvalidInput(f"No flavor has the name or ID {name_or_id!r}. {hint}")
    return found


def _unlisted(nova: Nova, flavor_id: str) -> Flavor | None:
    """Only an admin's list has the disabled flavors, but anyone may read one by its ID."""
    if not _ID.fullmatch(flavor_id):
        return None
    try:
        found = nova.get(
            f"/flavors/{urllib.parse.quote(flavor_id)}",
            lambda body: Flavor.decode(replies.field(body, "flavor", dict)),
        )
    except NotFound:
        return None
    # Nova reads a final ".json" as a format, and answers with another flavor.
    return found if found.id == flavor_id else None


def _closest_names(listed: Sequence[Flavor], wanted: str) -> list[str]:
    names = sorted((flavor.name for flavor in listed), key=str.casefold)
    holding = [name for name in names if wanted.casefold() in name.casefold()]
    return closest(wanted, names, _MOST_SUGGESTIONS, cutoff=0.7) or holding[:_MOST_SUGGESTIONS]
