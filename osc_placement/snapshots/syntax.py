"""What the JSON and the YAML reader share."""

#: Keys and list positions, from the top of a file down to one value.
Place = tuple[str | int, ...]

#: The format itself goes six levels deep.
MOST_NESTING = 32
TOO_DEEP = f"it is nested more than {MOST_NESTING} levels deep"


class Malformed(Exception):
    """Text that cannot be read as data."""

    def __init__(self, why: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(why)
        self.line, self.column = line, column
