"""The one runner of requests side by side."""

import contextlib
import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from osc_placement.api import NotFound, PlacementError

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
R = TypeVar("R")

DEFAULT_PARALLEL = 8

#: Given a label and a total, a context that yields a function to call once for each item.
Progress = Callable[[str, int], contextlib.AbstractContextManager[Callable[[], None]]]


def no_progress(_label: str, _total: int) -> contextlib.AbstractContextManager[Callable[[], None]]:
    return contextlib.nullcontext(lambda: None)


class NotStarted(PlacementError):
    """The error of an item whose turn had not come at Ctrl-C."""


@dataclass(frozen=True)
class Outcome(Generic[T, R]):
    """Has an ``error`` or, failing that, a ``value``."""

    item: T
    value: R | None = None
    error: PlacementError | None = None


@dataclass
class Runner:
    parallel: int = DEFAULT_PARALLEL
    progress: Progress = no_progress
    #: Set by Ctrl-C during ``write``. From then on no further write starts.
    interrupted: bool = False

    def read(self, label: str, keys: Iterable[K], read: Callable[[K], R]) -> dict[K, R]:
        """Each key's result, in order. One that is gone (404) is left out; other errors raise."""
        wanted = list(keys)
        found: dict[K, R] = {}

        def attempt(index: int) -> None:
            with contextlib.suppress(NotFound):
                found[wanted[index]] = read(wanted[index])

        self._run(label, len(wanted), attempt, finish_started=False)
        return {key: found[key] for key in wanted if key in found}

    def write(self, label: str, items: Iterable[T], write: Callable[[T], R]) -> list[Outcome[T, R]]:
        """Try every item, whatever befalls the others. Ctrl-C lets those under way finish."""
        skipped = NotStarted("not started: interrupted")
        outcomes: list[Outcome[T, R]] = [Outcome(item, error=skipped) for item in items]

        def attempt(index: int) -> None:
            item = outcomes[index].item
            try:
                outcomes[index] = Outcome(item, write(item))
            except PlacementError as error:
                outcomes[index] = Outcome(item, error=error)

        if not self.interrupted:
            self._run(label, len(outcomes), attempt, finish_started=True)
        return outcomes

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
                for done in workers:
                    done.wait()
            except KeyboardInterrupt:
                stop.set()
                all_started.set()
                if not finish_started:
                    raise
                self.interrupted = True
                for done in workers:
                    done.wait()
        if failures:
            raise failures[0]
