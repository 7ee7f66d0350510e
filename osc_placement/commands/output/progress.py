"""Progress bars, on a terminal only."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TextIO

from osc_placement.imports import missing_package
from osc_placement.sources.parallel import Progress, no_progress

if TYPE_CHECKING:
    import rich.progress

# Work that ends sooner shows no bar, and never pays for importing rich.
_QUIET_SECONDS = 0.4


def progress_on(stream: TextIO) -> Progress:
    @contextlib.contextmanager
    def show(label: str, total: int) -> Iterator[Callable[[], None]]:
        bar = _Bar(stream, label, total)
        try:
            yield bar.advance
        finally:
            bar.close()

    return show if stream.isatty() else no_progress


class _Bar:
    """A progress bar that appears only if the work takes a while."""

    def __init__(self, stream: TextIO, label: str, total: int) -> None:
        self._stream, self._label, self._total = stream, label, total
        self._done = 0
        self._due = time.monotonic() + _QUIET_SECONDS
        self._lock = threading.Lock()
        self._display: rich.progress.Progress | None = None

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            if time.monotonic() >= self._due:
                self._due = float("inf")
                try:
                    self._display = self._start()
                except ModuleNotFoundError as error:
                    # Writes may be under way, and must not stop for want of a bar.
                    print(f"No progress bar. {missing_package(error)}", file=self._stream)
            if self._display is not None:
                self._display.update(self._display.task_ids[0], completed=self._done)

    def close(self) -> None:
        with self._lock:
            # After Ctrl-C a straggling worker must not start a bar.
            self._due = float("inf")
            if self._display is not None:
                self._display.stop()

    def _start(self) -> "rich.progress.Progress":
        from rich import console, progress

        display = progress.Progress(
            progress.TextColumn(self._label, markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(file=self._stream),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        display.add_task(self._label, total=self._total)
        display.start()
        return display
