"""Lines of text with colour and bars where the stream can show them."""

import os
import shutil
import textwrap
from collections.abc import Collection, Sequence
from typing import TextIO

from osc_placement.api.text import printable
from osc_placement.commands.output.cells import encodable

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_DRAWING = "█░├└─│"
_PLAIN = str.maketrans(_DRAWING, "#.|`-|")
_WIDEST = 100
_NEARLY_FULL = 0.85


class Styled(str):
    """Text that is already safe, and ``width`` columns wide whatever colour codes it holds."""

    width: int


class Canvas:
    """Plain strings are made harmless on the way in. rich's own layout is too slow for a fleet."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._lines: list[str] = []
        terminal = stream.isatty()
        self._colour = terminal and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"
        self._can_draw = encodable(_DRAWING, stream) == _DRAWING
        self.width = min(shutil.get_terminal_size().columns, _WIDEST) if terminal else _WIDEST

    def text(self, text: object, style: str = "") -> Styled:
        if isinstance(text, Styled):
            return text
        safe = printable(str(text))
        result = Styled(f"\x1b[{_CODES[style]}m{safe}\x1b[0m" if style and self._colour else safe)
        result.width = len(safe) if safe.isascii() else _cell_width(safe)
        return result

    def drawing(self, text: str, style: str = "dim") -> Styled:
        return self.text(text if self._can_draw else text.translate(_PLAIN), style)

    def join(self, *parts: object) -> Styled:
        styled = [self.text(part) for part in parts]
        result = Styled("".join(styled))
        result.width = sum(part.width for part in styled)
        return result

    def bar(self, used: int, capacity: int, length: int = 20) -> Styled:
        """It looks empty only when nothing is used, and full only when nothing is free."""
        if used >= capacity:
            return self.drawing("█" * length, "red" if capacity or used else "dim")
        filled = min(length - 1, max(used > 0, round(length * used / capacity)))
        colour = "yellow" if used >= _NEARLY_FULL * capacity else "green"
        return self.join(self.drawing("█" * filled, colour), self.drawing("░" * (length - filled)))

    def line(self, *parts: object) -> None:
        self._lines.append(self.join(*parts).rstrip())

    def paragraph(self, text: str, indent: object = "", style: str = "", hanging: str = "") -> None:
        """``hanging`` goes before each line but the first."""
        margin = self.text(indent)
        room = max(30, self.width - margin.width)
        for line in textwrap.wrap(
            printable(text),
            room,
            subsequent_indent=hanging,
            break_long_words=False,
            break_on_hyphens=False,
        ):
            self.line(margin, self.text(line, style))

    def columns(
        self, rows: Sequence[Sequence[object]], right: Collection[int] = (), indent: str = ""
    ) -> None:
        for cells in self.aligned(rows, right):
            self.line(indent, cells)

    def aligned(self, rows: Sequence[Sequence[object]], right: Collection[int]) -> list[Styled]:
        """Each row as one piece of text. ``right`` are the columns to align on the right."""
        table = [[self.text(cell) for cell in row] for row in rows]
        widths = [max(cell.width for cell in column) for column in zip(*table, strict=True)]
        lines = []
        for row in table:
            cells = []
            for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
                gap = " " * (width - cell.width)
                cells.append(gap + cell if index in right else cell + gap)
            lines.append(line := Styled("  ".join(cells)))
            line.width = sum(widths) + 2 * (len(widths) - 1)
        return lines

    def heading(self, *titles: str) -> list[Styled]:
        return [self.text(title, "dim") for title in titles]

    def show(self) -> None:
        text = "".join(f"{line}\n" for line in self._lines)
        self._stream.write(encodable(text, self._stream))


def _cell_width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)
