"""The URL of a database. It holds a password, so it does not print as itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from osc_placement.model.remedy import Blank

VARIABLE = "PLACEMENT_NOVA_DB"

_BETWEEN_URLS = re.compile(r"[\s,]+(?=[\w+]+://)")


@dataclass(frozen=True)
class DatabaseUrl:
    """What one option was given: a URL, or several as the variable has them."""

    text: str = field(repr=False)

    def split(self) -> list[str]:
        return _BETWEEN_URLS.split(self.text.strip())


def for_pasting(urls: Iterable[DatabaseUrl]) -> list[str]:
    """The values of --nova-db in a printed command. The variable stands in for any secret."""
    texts = [url.text for url in urls]
    is_secret = any("@" in text or "?" in text for text in texts)
    return [Blank(f"${VARIABLE}")] if is_secret else texts
