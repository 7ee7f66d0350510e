"""What Nova has recorded of a server's failures."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class FailedAction:
    """A request to do something to a server, which ended in an error."""

    #: Nova's word for it, such as "create" or "live-migration".
    action: str
    #: When it began, in UTC.
    time: str | None
    #: The compute hosts that worked on it, in that order.
    hosts: tuple[str, ...]
    message: str | None
    #: What to search the logs for.
    request_id: str


@dataclass(frozen=True)
class History:
    """What the record of a server does not say by itself."""

    failed_action: FailedAction | None = None
    #: That of the fault, or else of the action. It may hold anything, so it is shown only if asked.
    traceback: str | None = field(default=None, repr=False)
