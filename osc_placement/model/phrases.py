"""Messages as data, and the small pieces that they are worded with."""

import string
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from osc_placement.api import InvalidInput, Provider
from osc_placement.model import units


class Phrase:
    """A template and the values for its blanks. ``str`` words it, so they stay data until then.

    A provider shows as its name, and amounts as ``VCPU=2``. A list takes the format ``and``,
    ``or`` or ``list``. ``{count:#host}`` gives "1 host" or "2 hosts". A number with the format
    ``unit`` is an amount of the class in the value ``name``, and ``need`` adds that class. Other
    people's text goes in the values, never in the template.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values

    def __add__(self, template: str) -> "Phrase":
        return Phrase(self.template + template, **self.values)

    def then(self, sentence: "Phrase | str") -> "Phrase":
        return Phrase("{first}. {second}", first=self, second=sentence)

    def __str__(self) -> str:
        return _Wording(self, is_readable=False).say()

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

    def __init__(self, phrase: Phrase, *, is_readable: bool) -> None:
        self._phrase, self._is_readable = phrase, is_readable

    def say(self) -> str:
        return self.vformat(self._phrase.template, (), self._phrase.values)

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec in ("unit", "need"):
            name = str(self._phrase.values["name"])
            if self._is_readable and format_spec == "unit":
                return units.quantity(name, value)
            if self._is_readable:
                return units.amount_of(name, value, is_need=True)
            return str(value) if format_spec == "unit" else f"{value} {name}"
        if self._is_readable and isinstance(value, Phrase):
            return readable(value)
        if self._is_readable and isinstance(value, Mapping):
            names = sorted(value, key=units.reading_order)
            needs = [units.amount_of(name, value[name], is_need=True) for name in names]
            return listed(needs) if needs else ""
        if format_spec in ("and", "or", "list"):
            items = [self.format_field(item, "") for item in value]
            return ", ".join(items) if format_spec == "list" else listed(items, format_spec)
        if format_spec.startswith("#"):
            return counted(value, *format_spec[1:].split("/"))
        if isinstance(value, Mapping):
            return " ".join(f"{name}={amount}" for name, amount in sorted(value.items()))
        return value.name if isinstance(value, Provider) else format(value, format_spec)


def readable(words: Words) -> str:
    """For drawn output: with GiB and Gbit/s in place of the service's units."""
    return _Wording(words, is_readable=True).say() if isinstance(words, Phrase) else words


def sentence(words: object) -> str:
    """An error's message, or other text, with one full stop at its end."""
    return f"{str(words).rstrip('.')}."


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
