"""Keeps stored text from acting as anything but text in each output format."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

from cliff.columns import FormattableColumn

from osc_placement.api import InvalidInput
from osc_placement.api.text import UNPRINTABLE, printable

Row = Sequence[object]

# A dash before a lone word can run nothing, and such names keep their spelling.
_FORMULA = re.compile(r"\s*(?:[=+@]|-(?![A-Za-z_]*$))")


class Shown(FormattableColumn):  # type: ignore[type-arg]  # older releases are not generic
    """A cell that reads as ``text`` in a table, and is ``value`` in every other format.

    A ``plain`` one is ``text`` in every format but JSON and YAML.
    """

    def __init__(self, value: object, text: str, *, plain: bool = False) -> None:
        super().__init__(value)
        self._text, self.is_plain = text, plain

    @classmethod
    def words(cls, words: Sequence[str]) -> "Shown":
        return cls(list(words), " ".join(words), plain=True)

    def human_readable(self) -> str:
        return "\n".join(printable(line) for line in self._text.split("\n"))


def blank_in_a_table(row: Row) -> tuple[object, ...]:
    """cliff would print "None"."""
    return tuple(Shown(None, "") if cell is None else cell for cell in row)


def plain(cell: object) -> object:
    return cell.machine_readable() if isinstance(cell, FormattableColumn) else cell


def safe_row(formatter: str, row: Row) -> Row:
    if formatter in ("json", "yaml"):
        return row
    escape = _ESCAPES.get(formatter, printable)
    row = [c.human_readable() if isinstance(c, Shown) and c.is_plain else c for c in row]
    cells = row if formatter == "table" else map(plain, row)
    if formatter == "shell":
        cells = map(str, cells)
    # A list or dict prints through repr, which spells out unprintable characters itself.
    return [escape(cell) if isinstance(cell, str) else cell for cell in cells]


def encodable(text: str, stream: TextIO) -> str:
    """``text`` with whatever the stream's encoding lacks spelled out."""
    encoding = stream.encoding or "utf-8"
    return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)


def column_key(name: str) -> str:
    """-c and --sort-column ignore case, and take an underscore for a space."""
    return name.lower().strip().replace(" ", "_")


def chosen_columns(asked: Sequence[str], columns: Sequence[str]) -> list[int]:
    """The places of the columns that -c asks for, or of all."""
    keys = set(map(column_key, asked))
    chosen = [place for place, name in enumerate(columns) if not keys or column_key(name) in keys]
    if keys and not chosen:
        raise InvalidInput(
            f"No recognized column names in {asked}. Recognized columns are {columns}."
        )
    return chosen


def sort_rows(rows: Iterable[Row], indexes: Sequence[int], *, descending: bool) -> list[Row]:
    """Sort on any columns, where cliff gives up on mixed types and on dicts."""
    return sorted(
        rows, key=lambda row: [_sort_key(plain(row[i])) for i in indexes], reverse=descending
    )


def _sort_key(value: object) -> tuple[int, float, str]:
    if isinstance(value, int | float):
        return 0, value, ""
    return (2, 0, "") if value is None else (1, 0, str(value))


def _for_spreadsheet(text: str) -> str:
    text = printable(text)
    return f"'{text}" if _FORMULA.match(text) else text


def _for_shell(text: str) -> str:
    """For the inside of double quotes; cliff escapes the quote mark itself."""
    return UNPRINTABLE.sub(_printed_by_shell, re.sub(r"([\\$`])", r"\\\1", text))


def _printed_by_shell(found: re.Match[str]) -> str:
    # The variable gets the exact value, while the output stays harmless on a terminal.
    if found[0] == "\n":
        return "\n"
    octets = "".join(f"\\{octet:03o}" for octet in found[0].encode(errors="replace"))
    return f"$(printf '{octets}')"


_ESCAPES: dict[str, Callable[[str], str]] = {"csv": _for_spreadsheet, "shell": _for_shell}
