"""Every exception that the library raises. Each prints as one harmless line."""

from osc_lib import exceptions as osc

from osc_placement.api.text import printable

_STALE_GENERATION = (
    "generation conflict",
    "generation already changed",
    "concurrently updated",
    "updated by another process",
)


class PlacementError(Exception):
    """The root of the tree."""

    #: True where a write failed in a way that leaves open whether the service applied it.
    outcome_unknown = False

    def __str__(self) -> str:
        caveat = " The change may or may not have been made." if self.outcome_unknown else ""
        return printable(super().__str__() + caveat)


class InvalidInput(PlacementError, osc.CommandError, ValueError):
    """A value was refused before anything was written."""


class UnsupportedVersion(PlacementError, osc.UnsupportedVersion, ValueError):
    """The operation needs a newer microversion than the one in use."""


class ConnectionFailed(PlacementError, osc.CommandError):
    """No whole reply came: no connection, a time-out, a reset or a cut."""


class UnexpectedReply(PlacementError, osc.CommandError):
    """A reply came, but not one that the service would give."""


class HTTPError(PlacementError, osc.ClientException):
    """The service refused or failed. As in osc-lib, ``code`` is the HTTP status."""

    # Other plugins index osc-lib's exceptions by this attribute of the class. No reply has 0.
    http_status = 0
    #: How many seconds the reply asked to wait before another try, if it did.
    retry_after: float | None = None

    def __init__(
        self,
        http_status: int,
        message: str,
        *,
        error_code: str | None = None,
        request_id: str | None = None,
        max_version: str | None = None,
    ) -> None:
        osc.ClientException.__init__(self, http_status, message)
        self.http_status = http_status
        #: Placement's own code, such as ``placement.concurrent_update``.
        self.error_code = error_code
        self.request_id = request_id
        #: With a 406, the service's highest microversion.
        self.max_version = max_version

    @property
    def stale_generation(self) -> bool:
        """Whether another writer came first, so that reading again and redoing can succeed."""
        # The code alone won't do: concurrent_update also marks conflicts that never pass.
        # A traits write that loses its race late is a 500.
        return self.http_status in (409, 500) and any(
            phrase in self.message for phrase in _STALE_GENERATION
        )


class BadRequest(HTTPError, osc.BadRequest):
    """400: the service refused the request's content."""

    http_status = 400


class Unauthorized(HTTPError, osc.Unauthorized):
    """401: the credentials were not accepted."""

    http_status = 401


class Forbidden(HTTPError, osc.Forbidden):
    """403: the policy does not allow it."""

    http_status = 403


class NotFound(HTTPError, osc.NotFound):
    """404, from Placement or from anything in front of it."""

    http_status = 404


class Gone(NotFound):
    """Placement's own word that there is no such object. A proxy's 404 proves nothing."""


class Conflict(HTTPError, osc.Conflict):
    """409: it clashes with what is stored."""

    http_status = 409


class OverLimit(HTTPError, osc.OverLimit):
    """413: the request is too large."""

    http_status = 413


class ServerError(HTTPError):
    """Any 5xx."""


def class_for(status: int) -> type[HTTPError]:
    for kind in (BadRequest, Unauthorized, Forbidden, NotFound, Conflict, OverLimit):
        if kind.http_status == status:
            return kind
    return ServerError if status >= 500 else HTTPError
