"""One service's endpoint: time-outs, safe retries, redirects, and the error boundary."""

import contextlib
import datetime
import re
import threading
import time
import urllib.parse
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import requests
import simplejson
from keystoneauth1 import exceptions as keystone
from keystoneauth1.session import Session

from osc_placement.api import errors, replies

T = TypeVar("T")
Query = Mapping[str, str] | Sequence[tuple[str, str]]

DEFAULT_TIMEOUT = 30.0
_BACKOFF = (0.25, 0.5, 1.0)
_LONGEST_TOTAL_WAIT = 15.0
_MOST_REDIRECTS = 3
_READS = ("GET", "HEAD")
_GATEWAY_FAILURES = (502, 503, 504)
_PLACEMENT = "Placement"
_NEEDS_A_PROJECT = (
    "Placement needs a token with a project's scope: set OS_PROJECT_NAME, and unset OS_SYSTEM_SCOPE"
)
_LOGIN_LOCK = threading.Lock()


class Transport:
    """Sends requests to ``endpoint`` and nowhere else. ``service`` names it in messages."""

    def __init__(self, session: Session, endpoint: str, service: str = _PLACEMENT) -> None:
        origin = _origin(endpoint)
        if origin is None:
            raise errors.InvalidInput(
                f"The {service} endpoint {_shown(endpoint)!r} is not an http:// or https:// URL."
            )
        self._session = session
        self._origin = origin
        self.endpoint = endpoint.rstrip("/")
        self.service = service
        self._latest_date: datetime.datetime | None = None

    def clock(self) -> datetime.datetime:
        """A time that is not ahead of the service's: that of its latest reply, or else ours."""
        ours = datetime.datetime.now(datetime.UTC)
        return min(ours, self._latest_date or ours)

    def allow_connections(self, count: int) -> None:
        """Keep ``count`` connections open, where requests would drop those past its default."""
        adapter = self._session.session.get_adapter(self.endpoint)
        default = requests.adapters.DEFAULT_POOLSIZE
        if count > default and isinstance(adapter, requests.adapters.HTTPAdapter):
            adapter.init_poolmanager(default, count)

    def call(
        self,
        method: str,
        url: str,
        decode: Callable[[Any, requests.Response], T],
        *,
        headers: Mapping[str, str],
        query: Query = (),
        body: object = None,
        expect: Collection[int] = (200,),
        has_json: bool = True,
        now_or_never: bool = False,
    ) -> T:
        """Make a request and ``decode`` its JSON. Any other reply is an error.

        ``now_or_never`` is for a write that rests on what was just read. It is not repeated
        after a 429, since a pause would leave that out of date.
        """
        data = None
        if body is not None:
            data = _encode(body)
            headers = {**headers, "Content-Type": "application/json"}
        response = self.request(
            method, url, headers=headers, params=query, data=data, now_or_never=now_or_never
        )
        self._latest_date = replies.date_in(response, "Date")
        try:
            is_page = "html" in response.headers.get("Content-Type", "") and response.content
            if response.status_code not in expect or (is_page and not has_json):
                said = replies.excerpt(response)
                raise replies.WrongShape(f"it says: {said}" if said else "it is empty")
            return decode(replies.parse_json(response) if has_json else None, response)
        except replies.WrongShape as fault:
            error = errors.UnexpectedReply(
                f"The reply to {method} {_shown(response.url)} (HTTP {response.status_code}) is "
                f"not {self.service}'s: {str(fault).rstrip('.')}. Check the endpoint and any proxy."
            )
            error.outcome_unknown = method not in _READS
            raise error from None

    def request(
        self, method: str, url: str, *, now_or_never: bool = False, **options: Any
    ) -> requests.Response:
        """The reply, if it is a success. ``url`` is a path, or a whole URL on the same origin."""
        method = method.upper()
        if not re.match(r"https?://", url, re.IGNORECASE):
            url = f"{self.endpoint}/{url.lstrip('/')}"
        elif _origin(url) != self._origin:
            raise errors.InvalidInput(f"{_shown(url)} is not on the {self.service} endpoint.")
        backoff = () if now_or_never else _BACKOFF
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._send_patiently(method, url, options, backoff)
            if not 300 <= response.status_code < 400:
                return response
            url = self._redirect_target(method, response)
            options = {**options, "params": ()}
        raise errors.UnexpectedReply(f"{self.service} at {_shown(url)} redirects without end.")

    def _redirect_target(self, method: str, response: requests.Response) -> str:
        target = location = response.headers.get("Location", "")
        with contextlib.suppress(ValueError):
            target = urllib.parse.urljoin(response.url, location)
        keeps_method = method in _READS or response.status_code in (307, 308)
        if not (location and keeps_method and _origin(target) == self._origin):
            where = _shown(target) if location else "nowhere"
            raise errors.UnexpectedReply(
                f"{method} {_shown(response.url)} was redirected to {where} "
                f"(HTTP {response.status_code}), which was not followed. "
                f"Check the {self.service} endpoint and any proxy."
            )
        return target

    def _send_patiently(
        self, method: str, url: str, options: dict[str, Any], backoff: Sequence[float]
    ) -> requests.Response:
        is_read = method in _READS
        # A 429 turns a request away unseen. A 503 may come from a proxy that lost the reply.
        repeatable = (429, 503) if is_read else (429,)
        pauses = iter(backoff)
        waited = 0.0
        while True:
            pause = next(pauses, None)
            try:
                response = self._send(method, url, options)
                if response.status_code == 401 and self._renew_token(response):
                    response = self._send(method, url, options)
            except _Dropped:
                if not is_read or pause is None:
                    raise
            else:
                if response.status_code < 400 or options.get("raise_exc") is False:
                    return response
                asked = _retry_after(response)
                if pause is not None and asked is not None:
                    pause = asked if waited + asked <= _LONGEST_TOTAL_WAIT else None
                if response.status_code not in repeatable or pause is None:
                    note = f"the service asks to try again in {asked:.0f} s" if asked else ""
                    error = replies.error_from(response, note or self._scope_hint(response))
                    error.outcome_unknown = not is_read and error.http_status in _GATEWAY_FAILURES
                    error.retry_after = asked
                    raise error
            time.sleep(pause)
            waited += pause

    def _send(self, method: str, url: str, options: dict[str, Any]) -> requests.Response:
        timeout = options.get("timeout") or self._session.timeout or DEFAULT_TIMEOUT
        # keystoneauth would follow a redirect anywhere with the token, and repeat any write.
        own = {"timeout": timeout, "redirect": False, "connect_retries": 0, "raise_exc": False}
        # It logs in again only for the first of the threads that meet a revoked token.
        own["allow_reauth"] = False
        with foreign_errors():
            # Logging in first keeps Keystone's failures apart from this service's.
            if self._session.auth:
                self._session.get_auth_headers()
            try:
                response = self._session.request(url, method, **{**options, **own})
            except keystone.ConnectionError as cause:
                raise self._connection_error(method, url, timeout, cause) from cause
            except UnicodeError:
                raise
            except ValueError as cause:
                # requests parses a redirect's target even when it is told not to follow it.
                raise errors.UnexpectedReply(
                    f"{method} {_shown(url)} failed on a malformed URL or header: {cause}."
                ) from cause
        # Before version 2, urllib3 takes a body that was cut short for a whole one.
        if getattr(response.raw, "length_remaining", None) and not options.get("stream"):
            raise self._connection_error(method, url, timeout, EOFError())
        return response

    def _renew_token(self, refusal: requests.Response) -> bool:
        """Log in again, unless another thread just has. Returns whether a retry can help."""
        session, refused = self._session, refusal.request.headers.get("X-Auth-Token")
        if not (session.auth and refused):
            return False
        with _LOGIN_LOCK, foreign_errors():
            if session.get_token() != refused:
                return True
            return bool(session.invalidate() and session.get_token())

    def _scope_hint(self, refusal: requests.Response) -> str:
        login = getattr(self._session.auth, "auth_ref", None)
        is_forbidden = refusal.status_code == 403 and self.service == _PLACEMENT
        return _NEEDS_A_PROJECT if is_forbidden and login and not login.project_scoped else ""

    def _connection_error(
        self, method: str, url: str, timeout: object, cause: BaseException
    ) -> errors.ConnectionFailed:
        chain = list(_causes(cause))
        kinds = {type(link).__name__ for link in chain}
        root = chain[-1]
        reason = getattr(root, "strerror", None) or "the connection was closed"
        target = f"{self.service} at {_shown(url)}"
        error: errors.ConnectionFailed
        if "SSLError" in kinds:
            reason = getattr(root, "verify_message", None) or str(root)
            error = errors.ConnectionFailed(
                f"TLS with {target} failed: {reason.rstrip('.')}. Check --os-cacert and --os-cert."
            )
        elif kinds & {"NewConnectionError", "ConnectTimeoutError", "ProxyError"}:
            reason = "timed out" if isinstance(root, TimeoutError) else reason
            error = errors.ConnectionFailed(f"Cannot connect to {target}: {reason}.")
        else:
            if kinds & {"ReadTimeout", "ReadTimeoutError"}:
                error = errors.ConnectionFailed(
                    f"The request to {target} timed out after {timeout} s of silence; "
                    "the api_timeout setting changes that limit."
                )
            else:
                error = _Dropped(f"The reply from {target} did not arrive whole: {reason}.")
            error.outcome_unknown = method not in _READS
        return error


class _Dropped(errors.ConnectionFailed):
    """The connection broke after it was made, as an idle one does when a proxy closes it."""


@contextlib.contextmanager
def foreign_errors() -> Iterator[None]:
    """Turn what keystoneauth and requests raise into the library's own exceptions."""
    try:
        yield
    except errors.PlacementError:
        raise
    except keystone.HttpError as cause:
        if cause.response is None:
            raise errors.class_for(cause.http_status)(cause.http_status, cause.message) from cause
        raise replies.error_from(cause.response) from cause
    except keystone.CatalogException as cause:
        raise errors.InvalidInput(f"{cause} in the service catalog.") from cause
    except UnicodeEncodeError as cause:
        # The text may be a token's, so it is not repeated.
        raise errors.InvalidInput("A value holds bytes that are not valid text.") from cause
    except (keystone.ClientException, OSError) as cause:
        raise errors.ConnectionFailed(str(cause)) from cause


def _causes(error: BaseException) -> Iterator[BaseException]:
    link: BaseException | None = error
    while link is not None and not isinstance(link, errors.PlacementError):
        yield link
        link = link.__cause__ or link.__context__


def _encode(body: object) -> bytes:
    with foreign_errors():
        try:
            text = simplejson.dumps(body, ensure_ascii=False, allow_nan=False)
        except ValueError as cause:
            raise errors.InvalidInput("A number must be finite.") from cause
        return text.encode()


def _retry_after(response: requests.Response) -> float | None:
    value = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,9}", value):
        return float(value)
    moment = replies.date_in(response, "Retry-After")
    return max(0.0, moment.timestamp() - time.time()) if moment else None


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urllib.parse.urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    # URL parsers disagree on where a host ends after a backslash.
    if not parts.hostname or "\\" in parts.netloc or parts.scheme not in ("http", "https"):
        return None
    return parts.scheme, parts.hostname, port


def _shown(url: str) -> str:
    """A URL for a message: without its query, and without any password in it."""
    return re.sub(r"(?<=//)[^/]*@", "", url.partition("?")[0])
