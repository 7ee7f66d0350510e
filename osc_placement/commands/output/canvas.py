"""Lines of text with colour and bars where the stream can show them."""

import os
import re
import shutil
import sys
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
# The spaces at which no line may break: before a unit, and around an arrow.
_UNBROKEN = re.compile(r"(?<=[0-9]) (?=[MGTP]iB|[kMGT]bit/s)| (?=-> )|(?<= ->) ")
_GLUE = "\0"
_GAP = "  "
_LEAST_CLIPPED = 10


class Styled(str):
    """Text that is already safe, and ``width`` columns wide whatever colour codes it holds."""

    width: int
    #: Where it has one style, the text without its codes, and that style.
    source: tuple[str, str] | None = None


class Canvas:
    """Plain strings are made harmless on the way in. rich's own layout is too slow for a fleet."""

    def __init__(self, stream: TextIO, *, is_verbose: bool = False) -> None:
        #: Whether -v asks for what a drawing otherwise sums up.
        self.is_verbose = is_verbose
        self._stream = stream
        self._lines: list[str] = []
        terminal = stream.isatty()
        self._colour = terminal and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"
        self._can_draw = encodable(_DRAWING, stream) == _DRAWING
        #: For tables, which are cut only on a terminal. Sentences keep to ``width``.
        self.full_width = shutil.get_terminal_size().columns if terminal else sys.maxsize
        self.width = min(self.full_width, _WIDEST)

    def text(self, text: object, style: str = "") -> Styled:
        if isinstance(text, Styled):
            return text
        safe = printable(str(text))
        result = Styled(f"\x1b[{_CODES[style]}m{safe}\x1b[0m" if style and self._colour else safe)
        result.width = len(safe) if safe.isascii() else _cell_width(safe)
        result.source = safe, style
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

    def share(self, used: int, capacity: int) -> Styled:
        if not capacity:
            return self.text("-", "dim")
        # Rounding must not make a provider with room look full.
        return self.text(f"{100 * used // capacity}%", "red" if used > capacity else "")

    def flow(self, *parts: object, margin: object = _GAP) -> None:
        """Side by side where they fit, and otherwise on further lines."""
        first, *others = (part for part in map(self.text, parts) if part.width)
        for part in others:
            if first.width + len(_GAP) + part.width > self.full_width:
                self.line(first)
                first = self.join(margin, part)
            else:
                first = self.join(first, _GAP, part)
        self.line(first)

    def wrap(self, text: str, taken: int, hanging: str = "") -> list[str]:
        """The lines of a text that follows ``taken`` columns."""
        glued = _UNBROKEN.sub(_GLUE, printable(text))
        lines = textwrap.wrap(
            glued,
            max(20, self.width - taken),
            subsequent_indent=hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return [line.replace(_GLUE, " ") for line in lines]

    def line(self, *parts: object) -> None:
        self._lines.append(self.join(*parts).rstrip())

    def paragraph(self, text: str, indent: object = "", style: str = "", hanging: str = "") -> None:
        """``hanging`` goes before each line but the first."""
        margin = self.text(indent)
        for line in self.wrap(text, margin.width, hanging):
            self.line(margin, self.text(line, style))

    def columns(
        self,
        rows: Sequence[Sequence[object]],
        right: Collection[int] = (),
        indent: str = "",
        clipped: Sequence[int] = (),
    ) -> None:
        for cells in self.fitted(rows, right, clipped=clipped, margin=len(indent)):
            self.line(indent, cells)

    def fitted(
        self,
        rows: Sequence[Sequence[object]],
        right: Collection[int],
        *,
        spare: Sequence[int] = (),
        clipped: Sequence[int] = (),
        margin: int = 0,
    ) -> list[Styled]:
        """Like ``aligned``, within the terminal: ``spare`` columns go, and ``clipped`` are cut."""
        table = [[self.text(cell) for cell in row] for row in rows]
        widths = dict(
            enumerate(max(c.width for c in column) for column in zip(*table, strict=True))
        )
        widths = {index: width for index, width in widths.items() if width}

        def excess() -> int:
            return margin + sum(widths.values()) + len(_GAP) * (len(widths) - 1) - self.full_width

        def clip(indexes: Sequence[int]) -> None:
            for index in (index for index in indexes if index in widths and excess() > 0):
                widths[index] = max(min(widths[index], _LEAST_CLIPPED), widths[index] - excess())

        # The last column holds remarks, which matter least.
        clip([index for index in clipped if index == len(table[0]) - 1])
        for index in (index for index in spare if excess() > 0):
            widths.pop(index, None)
        clip(clipped)
        kept = [[self._cut(row[index], widths[index]) for index in widths] for row in table]
        return self.aligned(kept, [place for place, index in enumerate(widths) if index in right])

    def _cut(self, cell: Styled, width: int) -> Styled:
        """A list loses its last items. A name loses its middle, since its end tells it apart."""
        if cell.width <= width or cell.source is None:
            return cell
        text, style = cell.source
        mark = "…" if self._can_draw else "~"
        while self.text(text).width > width:
            head, comma, _ = text.removesuffix(f", {mark}").rpartition(", ")
            plain = text.replace(mark, "", 1)
            half = len(plain) // 2
            text = f"{head}, {mark}" if comma else f"{plain[: half - 1]}{mark}{plain[half:]}"
        return self.text(text, style)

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
