"""Shows a run as it goes: a line for each event and, on a terminal, the moves under way."""

import contextlib
import time
from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from osc_placement.api.text import printable
from osc_placement.asking.pasting import Pasting
from osc_placement.commands.output.canvas import Canvas
from osc_placement.execution.transfers import Event, Listener, MoveResult, Transfer
from osc_placement.model.naming import Names

if TYPE_CHECKING:
    from osc_placement.commands.base import Command

_MOST_ROWS = 12


@contextlib.contextmanager
def listening(command: "Command", names: Names, pasting: Pasting) -> Iterator[Listener]:
    def text_of(event: Event) -> str:
        advice = f" {event.remedy.advice}:" if event.remedy else ""
        return f"{time.strftime('%H:%M:%S')} {event.text}{advice}"

    def log(event: Event, _transfers: Collection[Transfer]) -> None:
        command.warn(text_of(event) + (f" {pasting.line(event.remedy)}" if event.remedy else ""))

    if not command.on_terminal:
        yield log
        return
    board, canvas = _Board(command, names), Canvas(command.app.stderr)

    def show(event: Event, transfers: Collection[Transfer]) -> None:
        board.update(transfers)
        if event.is_routine:
            return
        lines = canvas.wrap(names.drawn(text_of(event)), 0, "  ")
        if event.remedy:
            # One line however long, so that it can be pasted.
            lines.append(f"  {printable(pasting.line(event.remedy))}")
        board.live.console.out("\n".join(lines), highlight=False)

    with board.live:
        yield show


def tally(transfers: Collection[Transfer]) -> str:
    """As in "3 moved, 1 failed"."""
    counts = Counter(transfer.result for transfer in transfers)
    present = [result for result in MoveResult if counts[result]]
    return ", ".join(f"{counts[result]} {result.replace('_', ' ')}" for result in present)


class _Board:
    """A bar for the whole run, and below it a row for each move under way."""

    def __init__(self, command: "Command", names: Names) -> None:
        from rich import console, live, progress, table

        self._names = names
        screen = console.Console(file=command.app.stderr)
        # The text gives way on a narrow terminal, and the time stays.
        column = table.Column(no_wrap=True, overflow="ellipsis", max_width=screen.width - 10)
        text = progress.TextColumn("{task.description}", markup=False, table_column=column)
        clock = progress.TimeElapsedColumn()
        self._whole = progress.Progress(clock, progress.BarColumn(20), text, console=screen)
        self._moves = progress.Progress(progress.TimeElapsedColumn(), text, console=screen)
        self._run = self._whole.add_task("Starting", total=None)
        self._rows: dict[str, progress.TaskID] = {}
        self.live = live.Live(
            console.Group(self._whole, self._moves),
            console=screen,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def update(self, transfers: Collection[Transfer]) -> None:
        running = {one.server.uuid: one for one in transfers if one.result is MoveResult.RUNNING}
        waiting = sum(one.result is MoveResult.NOT_STARTED for one in transfers)
        ended = len(transfers) - len(running) - waiting
        self._whole.update(
            self._run, description=tally(transfers), total=len(transfers), completed=ended
        )
        for uuid in self._rows.keys() - running.keys():
            self._moves.remove_task(self._rows.pop(uuid))
        for uuid, transfer in running.items():
            if uuid not in self._rows:
                text = printable(self._names.drawn(str(transfer)))
                self._rows[uuid] = self._moves.add_task(text, total=None)
        for place, row in enumerate(self._rows.values()):
            self._moves.update(row, visible=place < _MOST_ROWS)
