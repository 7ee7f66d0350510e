"""Small pieces of English."""

from collections.abc import Iterable


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def either(words: Iterable[str]) -> str:
    return listed(words, "or")


def counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"
