"""A service that fails is never taken for one that is absent."""

from collections.abc import Callable
from typing import TypeVar

from osc_placement.api import PlacementError

T = TypeVar("T")


class ServiceFailed(PlacementError):
    """Another service is there, and failed. That says nothing of what it would have answered."""


def if_available(read: Callable[[], T | None]) -> T | None:
    """For a name or a hint, which an answer can do without when its service fails."""
    try:
        return read()
    except ServiceFailed:
        return None
