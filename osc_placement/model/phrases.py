"""Small pieces of messages."""

import difflib
import re
from collections.abc import Iterable, Sequence

from osc_placement.api import Provider
from osc_placement.api.identifiers import as_uuid

# A word that neither a shell, an option parser nor a terminal makes anything of.
_PLAIN = re.compile(r"\w[\w.:@+-]*", re.ASCII)


def is_plain(word: str) -> bool:
    return _PLAIN.fullmatch(word) is not None


def argument_for(provider: Provider) -> str:
    """How to name a provider in a command line to paste."""
    # A name that looks like a UUID would be taken for another provider's.
    by_name = is_plain(provider.name) and not as_uuid(provider.name)
    return provider.name if by_name else provider.uuid


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def either(words: Iterable[str]) -> str:
    return listed(words, "or")


def counted(count: int, one: str, many: str = "") -> str:
    """``many`` defaults to ``one`` with an s."""
    return f"{count} {one if count == 1 else many or f'{one}s'}"


def first_few(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def some_of(names: Iterable[str], most: int = 3) -> str:
    """A sorted list for a message, cut short where it is long."""
    return first_few(sorted(names), most)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a refusal: the closest known word in brackets, if one is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower()[:300], by_lower, n=1, cutoff=0.75)
    return f" (did you mean {by_lower[close[0]]!r}?)" if close else ""
