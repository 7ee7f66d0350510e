"""The keys ``taken_at`` and ``region``: when a cloud was read, and where."""

import datetime
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """None is a fact that is not known."""

    #: When the read began, in UTC.
    taken_at: datetime.datetime | None = None
    region: str | None = None

    def as_keys(self) -> dict[str, str]:
        """As a file has them."""
        keys = {}
        if self.taken_at:
            keys["taken_at"] = self.taken_at.isoformat(timespec="seconds").replace("+00:00", "Z")
        if self.region:
            keys["region"] = self.region
        return keys


UNKNOWN = Provenance()
