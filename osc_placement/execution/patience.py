"""Rides out a short outage of the services, and gives up on a long one."""

from osc_placement.api import PlacementError
from osc_placement.execution.controls import Clock, may_pass
from osc_placement.execution.ledger import Ledger
from osc_placement.model.phrases import sentence

# In seconds.
_LONGEST_OUTAGE, _PAUSE = 60.0, 3.0


class Patience:
    """An outage lasts until a whole turn of the run succeeds, or until the run has news."""

    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger, self._clock = ledger, clock
        self._deadline: float | None = None
        self._events_told = 0

    def note_success(self) -> None:
        self._deadline = None

    def pause_after(self, error: PlacementError) -> None:
        """Raise the error if there is no use in trying again."""
        if not may_pass(error):
            raise error
        now = self._clock.monotonic()
        if self._deadline is None or self._ledger.events_told > self._events_told:
            self._deadline = now + _LONGEST_OUTAGE
            self._ledger.tell(f"{sentence(error)} Trying again for up to {_LONGEST_OUTAGE:.0f} s.")
            self._events_told = self._ledger.events_told
        if now >= self._deadline:
            raise error
        self._clock.sleep(_PAUSE)
