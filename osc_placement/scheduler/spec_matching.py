"""The operators with which an extra spec tests an aggregate's metadata."""

import operator
from collections.abc import Callable

_OF_NUMBERS: dict[str, Callable[[float, float], bool]] = {
    "=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
}
_OF_TEXT: dict[str, Callable[[str, str], bool]] = {
    "<in>": operator.contains,
    "s==": operator.eq,
    "s!=": operator.ne,
    "s<": operator.lt,
    "s<=": operator.le,
    "s>": operator.gt,
    "s>=": operator.ge,
}


def matches(value: str, spec: str) -> bool:
    sign, *words = spec.split() or [""]
    if sign == "<or>":
        return value in words[::2]
    if sign == "<all-in>":
        return bool(words) and all(word in value for word in words)
    if sign in _OF_TEXT:
        return bool(words) and _OF_TEXT[sign](value, words[0])
    if sign not in _OF_NUMBERS:
        return value == spec
    try:
        return bool(words) and _OF_NUMBERS[sign](float(value), float(words[0]))
    except ValueError:
        return False
