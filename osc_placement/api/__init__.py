"""A typed library for the Placement API. The names here are public."""

from osc_placement.api.client import Client
from osc_placement.api.editing import Edit
from osc_placement.api.errors import (
    BadRequest,
    Conflict,
    ConnectionFailed,
    Forbidden,
    HTTPError,
    InvalidInput,
    NotFound,
    OverLimit,
    PlacementError,
    ServerError,
    Unauthorized,
    UnexpectedReply,
    UnsupportedVersion,
)
from osc_placement.api.models import (
    Candidate,
    Candidates,
    Consumer,
    Inventory,
    Provider,
    ProviderSummary,
    Share,
    Usage,
    Versioned,
)
from osc_placement.api.request import Request, RequestGroup
from osc_placement.api.versions import Since, Version

__all__ = [
    "BadRequest",
    "Candidate",
    "Candidates",
    "Client",
    "Conflict",
    "ConnectionFailed",
    "Consumer",
    "Edit",
    "Forbidden",
    "HTTPError",
    "InvalidInput",
    "Inventory",
    "NotFound",
    "OverLimit",
    "PlacementError",
    "Provider",
    "ProviderSummary",
    "Request",
    "RequestGroup",
    "ServerError",
    "Share",
    "Since",
    "Unauthorized",
    "UnexpectedReply",
    "UnsupportedVersion",
    "Usage",
    "Version",
    "Versioned",
]
