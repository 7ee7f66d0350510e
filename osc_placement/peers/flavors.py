"""A Nova flavor, as far as scheduling cares."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from osc_placement.api import InvalidInput, replies


@dataclass(frozen=True)
class Flavor:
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
