"""Messages as data, and the small pieces that they are worded with."""

import string
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from osc_placement.api import InvalidInput, Provider


class Phrase:
    """A template and the values for its blanks. ``str`` words it, so they stay data until then.

    A provider shows as its name, and amounts as ``VCPU=2``. A list takes the format ``and``,
    ``or`` or ``list``. ``{count:#host}`` gives "1 host" or "2 hosts". Other people's text goes
    in the values, never in the template.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values

    def __add__(self, template: str) -> "Phrase":
        return Phrase(self.template + template, **self.values)

    def then(self, sentence: "Phrase | str") -> "Phrase":
        return Phrase("{first}. {second}", first=self, second=sentence)

    def __str__(self) -> str:
        return _Wording().vformat(self.template, (), self.values)

    def __repr__(self) -> str:
        return f"<Phrase {str(self)!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Phrase) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.template)


#: Plain text is a phrase that has no blanks.
Words = Phrase | str


class _Wording(string.Formatter):
    """Spells the values of a phrase."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in ("and", "or", "list"):
            items = [self.format_field(item, "") for item in value]
            return ", ".join(items) if format_spec == "list" else listed(items, format_spec)
        if format_spec.startswith("#"):
            return counted(value, *format_spec[1:].split("/"))
        if isinstance(value, Mapping):
            return " ".join(f"{name}={amount}" for name, amount in sorted(value.items()))
        return value.name if isinstance(value, Provider) else format(value, format_spec)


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


def closest(word: str, known: Iterable[str], most: int = 1, cutoff: float = 0.75) -> list[str]:
    """The known words that a typing slip may have been meant as, whatever their case."""
    import difflib

    names = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold()[:300], names, most, cutoff)
    return [names[name] for name in close]


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a refusal: the closest known word in brackets, if one is close."""
    return "".join(f" (did you mean {name!r}?)" for name in closest(word, known))


def refusal(option: str, value: str, why: str) -> InvalidInput:
    return InvalidInput(f"Invalid {option} {value!r}: {why}.")
