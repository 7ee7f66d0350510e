"""UUID spellings, and the one builder of URL paths."""

import re
import urllib.parse

from osc_placement.api.errors import InvalidInput
from osc_placement.api.text import UNPRINTABLE

_UUID = re.compile(
    r"(?:urn:uuid:)?\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?",
    re.IGNORECASE | re.ASCII,
)


def as_uuid(text: str) -> str | None:
    """The service's spelling of a provider's or consumer's UUID, or None if ``text`` is not one."""
    match = _UUID.fullmatch(text)
    return "-".join(match.groups()).lower() if match else None


def canonical(text: str) -> str:
    """Like ``as_uuid``, but leaves other text for the service to judge."""
    return as_uuid(text) or text


def spellings(text: str) -> list[str]:
    """The ways in which a consumer with this UUID may be stored, the likeliest first."""
    uuid = as_uuid(text)
    if uuid is None:
        return [text]
    typed = [text] if text.lower() == uuid else []
    return list(dict.fromkeys([*typed, uuid, uuid.upper()]))


def is_segment(text: str) -> bool:
    # Quoting cannot save these: servers decode %2F before they route, clients and proxies
    # resolve dots, and the service's router overlooks a final newline.
    return text not in ("", ".", "..") and "/" not in text and not UNPRINTABLE.search(text)


def path(*segments: str) -> str:
    """A path in which each value is exactly one segment."""
    for segment in segments:
        if not is_segment(segment):
            raise InvalidInput(f"{segment!r} is not a valid name or UUID.")
    return "/" + "/".join(urllib.parse.quote(segment, safe="") for segment in segments)


def provider_path(uuid: str, *rest: str) -> str:
    return path("resource_providers", canonical(uuid), *rest)
