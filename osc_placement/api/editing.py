"""The one read-modify-write loop."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from osc_placement.api.errors import HTTPError, PlacementError
from osc_placement.api.models import Versioned

S = TypeVar("S")
T = TypeVar("T")

_ATTEMPTS = 25
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
_DEADLOCK = "Deadlock found"


@dataclass(frozen=True)
class Edit(Generic[T]):
    """The state that an edit was made on, and the one that it left."""

    before: T
    after: T

    @property
    def changed(self) -> bool:
        return self.before != self.after


def read_modify_write(
    read: Callable[[], S],
    change: Callable[[S], S],
    write: Callable[[S], S],
    *,
    write_unchanged: bool = False,
) -> Edit[S]:
    """Apply ``change`` to a fresh state until a guarded ``write`` of it goes through.

    ``change`` keeps the generation that it is given, and returns an equal state when nothing
    is left to do: that is how a write whose reply was lost is found to have been made.
    """
    lost: PlacementError | None = None
    attempt = 0
    state = read()
    while True:
        attempt += 1
        wanted = change(state)
        if wanted == state and not write_unchanged:
            return Edit(state, state)
        try:
            return Edit(state, write(wanted))
        except PlacementError as error:
            first_lost_reply = error.outcome_unknown and lost is None
            if attempt == _ATTEMPTS or not (_lost_race(error) or first_lost_reply):
                # Whatever became of this write, the earlier one may still land.
                error.outcome_unknown |= lost is not None
                raise
            lost = error if first_lost_reply else lost
        time.sleep(random.uniform(0, min(_LONGEST_PAUSE, _FIRST_PAUSE * 2**attempt)))
        try:
            fresh = read()
        except PlacementError as error:
            raise lost or error from None
        if lost and fresh != state and change(fresh) == fresh:
            return Edit(state, fresh)
        state = fresh


def _lost_race(error: PlacementError) -> bool:
    if not isinstance(error, HTTPError):
        return False
    # Writers that bring in the same new aggregate deadlock on MySQL, which rolls one back.
    return error.stale_generation or (error.http_status == 500 and _DEADLOCK in error.message)


def edit_versioned(
    read: Callable[[], Versioned[T]],
    change: Callable[[T], T],
    write: Callable[[T, int | None], Versioned[T]],
    *,
    write_unchanged: bool = False,
) -> Edit[T]:
    """The same, for a part of a provider."""
    edit = read_modify_write(
        read,
        lambda state: Versioned(change(state.value), state.generation),
        lambda state: write(state.value, state.generation),
        write_unchanged=write_unchanged,
    )
    return Edit(edit.before.value, edit.after.value)
