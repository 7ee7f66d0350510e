"""The format of snapshots and undo files: from a file to a ``Cloud``, and back."""

#: What is written wherever it will do, so that every release can read it.
PLAIN_FORMAT = 1
#: It adds ``only_if``, ``delete`` and ``context``.
GUARDS_FORMAT = 2
#: It adds ``taken_at`` and ``region``.
PROVENANCE_FORMAT = 3
NEWEST_FORMAT = PROVENANCE_FORMAT

#: Keys and list positions, from the top of a file down to one value.
Place = tuple[str | int, ...]

#: The format itself goes seven levels deep.
MOST_NESTING = 32
TOO_DEEP = f"it is nested more than {MOST_NESTING} levels deep"


class Malformed(Exception):
    """Text that cannot be read as data."""

    def __init__(self, why: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(why)
        self.line, self.column = line, column
