"""The one runner of requests side by side."""

import contextlib
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from osc_placement.api import ConnectionFailed, PlacementError
from osc_placement.api.errors import Gone

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
R = TypeVar("R")

DEFAULT_PARALLEL = 8
_MOST_UNANSWERED = 3
_WAKE_SECONDS = 0.02

#: Given a label and a total, a context that yields a function to call once for each item.
Progress = Callable[[str, int], contextlib.AbstractContextManager[Callable[[], None]]]


def no_progress(_label: str, _total: int) -> contextlib.AbstractContextManager[Callable[[], None]]:
    return contextlib.nullcontext(lambda: None)


class NotStarted(PlacementError):
    """The error of an item whose turn had not come when the writes were stopped."""


@dataclass(frozen=True)
class Outcome(Generic[T, R]):
    """Has an ``error`` or, failing that, a ``value``."""

    item: T
    value: R | None = None
    error: PlacementError | None = None


@dataclass
class Runner:
    """Runs reads or writes side by side, with progress, and stops them on Ctrl-C."""

    parallel: int = DEFAULT_PARALLEL
    progress: Progress = no_progress
    #: Set by Ctrl-C during ``write``. From then on no further write starts.
    interrupted: bool = False
    #: Set once several writes in a row got no answer, with the same effect.
    gave_up: bool = False
    _unanswered: int = 0

    @property
    def stopped(self) -> str:
        """Why no further write starts; empty while they do."""
        if self.gave_up:
            return f"{_MOST_UNANSWERED} writes in a row got no answer"
        return "interrupted" if self.interrupted else ""

    def read(self, label: str, keys: Iterable[K], read: Callable[[K], R]) -> dict[K, R]:
        """Each key's result, in order. One that Placement says is gone is left out."""
        wanted = list(keys)
        found: dict[K, R] = {}

        def attempt(index: int) -> None:
            with contextlib.suppress(Gone):
                found[wanted[index]] = read(wanted[index])

        self._run(label, len(wanted), attempt, finish_started=False)
        return {key: found[key] for key in wanted if key in found}

    def write(self, label: str, items: Iterable[T], write: Callable[[T], R]) -> list[Outcome[T, R]]:
        """Try every item, whatever the others are refused for. Those under way always finish."""
        wanted = list(items)
        outcomes: dict[int, Outcome[T, R]] = {}

        def attempt(index: int) -> None:
            if self.gave_up:
                return
            try:
                outcomes[index] = Outcome(wanted[index], write(wanted[index]))
            except PlacementError as error:
                outcomes[index] = Outcome(wanted[index], error=error)
            self._count_silence(outcomes[index].error)

        if not self.stopped:
            self._run(label, len(wanted), attempt, finish_started=True)
        skipped = NotStarted(f"not started: {self.stopped}")
        return [outcomes.get(n) or Outcome(item, error=skipped) for n, item in enumerate(wanted)]

    def _count_silence(self, error: PlacementError | None) -> None:
        """Each further write would wait out its time-out, and leave one more outcome unknown."""
        is_silence = error and (error.outcome_unknown or isinstance(error, ConnectionFailed))
        self._unanswered = self._unanswered + 1 if is_silence else 0
        if self._unanswered >= _MOST_UNANSWERED:
            self.gave_up = True

    def _run(
        self, label: str, count: int, attempt: Callable[[int], None], *, finish_started: bool
    ) -> None:
        turns = iter(range(count))
        turn_lock = threading.Lock()
        stop = threading.Event()
        # Ctrl-C can come between a worker's start and its entry in ``workers``.
        all_started = threading.Event()
        failures: list[Exception] = []

        def work(advance: Callable[[], None], done: threading.Event) -> None:
            try:
                all_started.wait()
                while not stop.is_set():
                    with turn_lock:
                        index = next(turns, None)
                    if index is None:
                        break
                    attempt(index)
                    advance()
            except Exception as error:  # raised again in the caller's thread
                failures.append(error)
                stop.set()
            finally:
                done.set()

        # Events, since an interrupted Thread.join takes a running thread for a finished one.
        workers: list[threading.Event] = []
        with self.progress(label, count) as advance:
            try:
                for _ in range(min(self.parallel, count)):
                    done = threading.Event()
                    threading.Thread(target=work, args=(advance, done), daemon=True).start()
                    workers.append(done)
                all_started.set()
                _wait_for(workers)
            except KeyboardInterrupt:
                stop.set()
                all_started.set()
                if not finish_started:
                    raise
                self.interrupted = True
                _wait_for(workers)
        if failures:
            raise failures[0]


def _wait_for(workers: Iterable[threading.Event]) -> None:
    """A wait with no time-out would sleep through a Ctrl-C that came just as it began."""
    for done in workers:
        while not done.wait(_WAKE_SECONDS):
            pass
