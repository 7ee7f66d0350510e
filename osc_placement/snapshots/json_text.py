"""Reads JSON, with the comments and trailing commas that people leave in it."""

import re
import sys
from collections.abc import Iterator

import simplejson

from osc_placement.snapshots import MOST_NESTING, TOO_DEEP, Malformed, Place

# An unclosed string or comment matches too, or each later opening would be scanned to the end.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|#[^\n]*|/\*[\s\S]*?(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},:]|[^\s"\[\]{{}},:]+')


class _RepeatedKey(Exception):
    """A mapping has one key twice."""


def parse(text: str) -> object:
    try:
        return _parse_strictly(text)
    except Malformed:
        cleaned = _cleaned(text)
        if cleaned == text:
            raise
    return _parse_strictly(cleaned)


def places(text: str) -> Iterator[tuple[Place, int]]:
    """Each key and list item with its line. Only an error message is worth this slow way."""
    text = _cleaned(text)
    trail: list[str | int] = []
    line, counted, previous = 1, 0, ""
    for found in _TOKEN.finditer(text):
        token = found[0]
        line += text.count("\n", counted, found.start())
        counted = found.start()
        if token in "]}":
            del trail[-1:]
        elif trail and previous in ("{", "[", ","):
            last = trail[-1]
            trail[-1] = last + 1 if isinstance(last, int) else simplejson.loads(token)
            yield tuple(trail), line
        if token in "[{":
            trail.append(-1 if token == "[" else "")
            if len(trail) > MOST_NESTING:
                raise Malformed(TOO_DEEP, line)
        previous = token


def _parse_strictly(text: str) -> object:
    try:
        return simplejson.loads(text, object_pairs_hook=_mapping)
    except simplejson.JSONDecodeError as error:
        why = error.msg.partition(" %r")[0].removesuffix(" at").removesuffix(" starting")
        why = "it ends too soon" if error.pos >= len(text.rstrip()) else why[0].lower() + why[1:]
        if word := re.match(r"NaN|-?Infinity", text[error.pos : error.pos + 9]):
            why = f"{word[0]} is not a finite number"
        raise Malformed(f"not valid JSON: {why}", error.lineno, error.colno) from None
    except _RepeatedKey:
        raise _first_repeated_key(text) from None
    except RecursionError:
        raise Malformed(TOO_DEEP) from None
    except ValueError:
        raise Malformed("a number has too many digits") from None


def _mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
    # Projects and users repeat throughout a large file, so they are kept once.
    mapping = {key: sys.intern(value) if type(value) is str else value for key, value in pairs}
    if len(mapping) < len(pairs):
        raise _RepeatedKey
    return mapping


def _first_repeated_key(text: str) -> Malformed:
    seen: list[set[str | int]] = []
    for place, line in places(text):
        seen = [*seen, set()][: len(place)]
        if place[-1] in seen[-1]:
            return Malformed(f"the key {place[-1]!r} is repeated", line)
        seen[-1].add(place[-1])
    return Malformed("a key is repeated")


def _cleaned(text: str) -> str:
    """With blanks for what JSON forbids, so that lines and columns stay."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0]

    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text))
