"""The rows that ``asking`` returns, as the table of a command."""

from collections.abc import Iterable, Sequence

from osc_placement.commands.output.cells import Row, Shown


def table_of(row_class: type, rows: Iterable[object]) -> tuple[Sequence[str], list[Row]]:
    """The class's fields are the columns. A table shows a tuple of words as a list with commas."""
    from osc_placement.asking.results import keys_of

    columns = keys_of(row_class)
    return columns, [tuple(_cell(getattr(row, name)) for name in columns) for row in rows]


def _cell(value: object) -> object:
    return Shown.words(value) if isinstance(value, tuple) else value
