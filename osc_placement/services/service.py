"""What reading the other services has in common: one microversion, GET only, and pages."""

import abc
import copy
import datetime
import functools
import re
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar

import requests

from osc_placement.api import HTTPError, UnexpectedReply, UnsupportedVersion, Version
from osc_placement.api.replies import WrongShape, field, optional
from osc_placement.api.transport import Transport

T = TypeVar("T")
#: Several values repeat their name.
Query = Mapping[str, str | Sequence[str]]

# Nova's own page of 1,000 servers can take longer than the time-out.
_PAGE_SIZE = 200
_VERSION = re.compile(r"[0-9]{1,4}\.[0-9]{1,4}")


class Peer(abc.ABC):
    """Another OpenStack service. This class only reads it. Threads may share one."""

    #: The microversion of every request: the oldest that has all the fields we need.
    version = Version(1, 0)

    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def get(self, path: str, decode: Callable[[Any], T], *, query: Query | None = None) -> T:
        """What ``decode`` makes of the JSON at ``path``, which has no version in front."""
        return self._get(self.url_of(path), decode, query or {})

    def url_of(self, path: str) -> str:
        return self._root + path

    def at(self, version: Version) -> Self:
        """A copy that asks for another microversion."""
        other = copy.copy(self)
        other.version = version
        return other

    def pages(
        self,
        path: str,
        key: str,
        decode: Callable[[Any], T],
        *,
        query: Query | None = None,
        marker_of: Callable[[T], str | None] | None = None,
    ) -> Iterator[T]:
        """What ``decode`` makes of each item under ``key``, on every page to the last.

        Some lists drop items from a page, and then give no link to the next since it looks
        short. With ``marker_of``, the list goes on after its last item until a page is empty.
        """

        def page(body: object) -> tuple[list[T], str | None]:
            link = self._next_link(body, key)
            return [decode(item) for item in field(body, key, list)], link and _marker(link)

        asked = {**({"limit": str(_PAGE_SIZE)} if marker_of else {}), **(query or {})}
        followed: set[str] = set()
        while True:
            items, marker = self.get(path, page, query=asked)
            yield from items
            if marker in followed:
                raise UnexpectedReply(f"{self.transport.service}'s pages of {key} go in a circle.")
            if not marker and marker_of:
                marker = next(filter(None, map(marker_of, reversed(items))), None)
            if not marker or marker in followed:
                return
            followed.add(marker)
            asked["marker"] = marker

    def headers(self) -> Mapping[str, str]:
        """Those that ask for JSON at ``version``."""
        return {"Accept": "application/json"}

    def _next_link(self, body: object, key: str) -> str | None:
        """Where Nova, Neutron and Cinder have it."""
        links = optional(body, f"{key}_links", list) or ()
        following = (link for link in links if field(link, "rel", str) == "next")
        return next((field(link, "href", str) for link in following), None)

    @abc.abstractmethod
    def _find_root(self) -> str:
        """The URL that paths are added to. Catalogs give it with and without its version."""

    @functools.cached_property
    def _root(self) -> str:
        return self._find_root()

    def _get(self, url: str, decode: Callable[[Any], T], query: Query) -> T:
        def checked(body: object, reply: requests.Response) -> T:
            self._check_version(reply)
            return decode(body)

        pairs = [
            (name, value)
            for name, given in query.items()
            for value in ([given] if isinstance(given, str) else given)
        ]
        try:
            return self.transport.call("GET", url, checked, headers=self.headers(), query=pairs)
        except HTTPError as refusal:
            if refusal.http_status != 406:
                raise
            raise self._too_old(refusal.message) from None

    def _check_version(self, reply: requests.Response) -> None:
        # A reply at an older version has other fields, and their absence would be misread.
        for header in self.headers():
            found = _VERSION.search(reply.headers.get(header, ""))
            if found and Version.parse(found[0]) < self.version:
                raise self._too_old(f"It answered at {found[0]}.")

    def _too_old(self, said: str) -> UnsupportedVersion:
        return UnsupportedVersion(
            f"{self.transport.service} is too old: version {self.version} of its API is needed. "
            f"{said}"
        )


def moment_in(body: object, key: str) -> datetime.datetime | None:
    """Nova leaves out the zone, which is UTC."""
    text = optional(body, key, str)
    if text is None:
        return None
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        raise WrongShape(f"{text!r} is not a time") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def _marker(link: str) -> str:
    """Only this is taken from a link, whose host may be one that the token must not go to."""
    markers = urllib.parse.parse_qs(link.partition("?")[2]).get("marker")
    if not markers:
        raise WrongShape("its link to the next page has no marker")
    return markers[-1]
