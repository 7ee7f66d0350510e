"""Reads replies without trusting them: error bodies of any shape, and JSON of a known one."""

import datetime
import email.utils
import html
import http.client
import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import requests
import simplejson

from osc_placement.api import errors

T = TypeVar("T")
_EXCERPT_LENGTH = 200
# All that Placement says of a route that it lacks. Of a missing object it says more.
_NO_SUCH_ROUTE = "The resource could not be found."


class WrongShape(Exception):
    """A reply's JSON is not what its route gives. The transport adds which request it was."""


def checked(value: object, kind: type[T], what: str) -> T:
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise WrongShape(f"{what} is missing or of the wrong type")
    return value


def field(body: object, key: str, kind: type[T]) -> T:
    value = body.get(key) if isinstance(body, dict) else None
    return value if type(value) is kind else checked(value, kind, repr(key))


def optional(body: object, key: str, kind: type[T]) -> T | None:
    if isinstance(body, dict) and body.get(key) is None:
        return None
    return field(body, key, kind)


def strings(body: object, key: str) -> list[str]:
    return [checked(item, str, f"an item of {key!r}") for item in field(body, key, list)]


def amounts(body: object, key: str) -> dict[str, int]:
    found = field(body, key, dict)
    return {name: field(found, name, int) for name in found}


def date_in(response: requests.Response, header: str) -> datetime.datetime | None:
    try:
        moment = email.utils.parsedate_to_datetime(response.headers.get(header, ""))
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def parse_json(response: requests.Response) -> object:
    try:
        return cast(object, simplejson.loads(response.content))
    except (ValueError, RecursionError):
        said = excerpt(response)
        if not response.content:
            raise WrongShape("it is empty") from None
        if response.content.lstrip()[:1] in b"{[":
            raise WrongShape("its JSON is cut short or damaged") from None
        raise WrongShape(f"it is not JSON, and says: {said}") from None


def excerpt(response: requests.Response) -> str:
    """The words of a body that was meant for a browser."""
    text = response.content[:20_000].decode(errors="replace")
    text = re.sub(r"(?is)<(script|style)\b.*?</\1>|<[^<>]*>", " ", text)
    words = " ".join(_without_token(html.unescape(text), response).split())
    return words if len(words) <= _EXCERPT_LENGTH else f"{words[:_EXCERPT_LENGTH]}..."


def error_from(response: requests.Response, note: str = "") -> errors.HTTPError:
    """The exception for a 4xx or 5xx reply, whoever wrote its body."""
    status = response.status_code
    try:
        body = parse_json(response)
    except WrongShape:
        body = None
    entry, kind = _placement_entry(body), errors.class_for(status)
    if detail := _text(entry, "detail"):
        message = detail.splitlines()[-1].strip()
        if status == 404 and _NO_SUCH_ROUTE in detail and message != _NO_SUCH_ROUTE:
            kind = errors.Gone
    else:
        reason = http.client.responses.get(status, "Error")
        said = _foreign_message(body) or excerpt(response)
        message = said if reason.lower() in said.lower() else f"{reason}: {said}".rstrip(": ")
    request_id = _text(entry, "request_id") or response.headers.get("x-openstack-request-id")
    max_version = _text(entry, "max_version")
    notes = [
        note,
        f"the service's highest version is {max_version}" if max_version else "",
        f"request id {request_id}" if request_id and status >= 500 else "",
    ]
    if any(notes):
        message = "; ".join([message.rstrip("."), *filter(None, notes)])
    return kind(
        status,
        _without_token(message, response),
        error_code=_text(entry, "code"),
        request_id=request_id,
        max_version=max_version,
    )


def _placement_entry(body: object) -> object:
    entries = body.get("errors") if isinstance(body, dict) else None
    return entries[0] if isinstance(entries, list) and entries else None


def _text(entry: object, key: str) -> str | None:
    value = entry.get(key) if isinstance(entry, dict) else None
    return (value.strip() or None) if isinstance(value, str) else None


def _foreign_message(body: object) -> str | None:
    """Keystone and Nova nest a ``message`` under one key; Ironic nests JSON in a string."""
    if not isinstance(body, Mapping):
        return None
    places: list[Any] = [body, *body.values()]
    if fault := _text(body, "error_message"):
        try:
            places.append(simplejson.loads(fault))
        except (ValueError, RecursionError):
            places.append({"message": fault})
    for place in places:
        if message := _text(place, "message") or _text(place, "faultstring"):
            return " ".join(message.split())
    return None


def _without_token(text: str, response: requests.Response) -> str:
    """A proxy's error page may quote the request's headers."""
    token = response.request.headers.get("X-Auth-Token")
    # A shorter one is a test set-up's ordinary word, such as "admin".
    return text.replace(token, "***") if isinstance(token, str) and len(token) > 7 else text
