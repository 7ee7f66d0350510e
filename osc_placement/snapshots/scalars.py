"""Checks single values of a snapshot file, and reads each spelling that has only one meaning."""

import datetime
import math
import re
import uuid as uuids
from collections.abc import Collection

from osc_placement.api.identifiers import as_uuid
from osc_placement.api.models import MAX_INT, MAX_RATIO
from osc_placement.model.phrases import suggestion
from osc_placement.snapshots import Place

LONGEST_ID = 255

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_SYMBOL = re.compile(r"[A-Z0-9_]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_AGGREGATE_LENGTH = 45


class BadValue(Exception):
    """A value that the format refuses, and its place in the file."""

    def __init__(self, place: Place, why: str) -> None:
        super().__init__(why)
        self.place = place


def shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    spelled = repr(value)
    return spelled if len(spelled) <= 60 else f"{spelled[:60]}..."


def mapping(value: object, place: Place, keys: Collection[str] | None = None) -> dict[str, object]:
    if not isinstance(value, dict):
        raise _not_a(value, place, "a mapping", "{}")
    if keys is not None:
        for key in value:
            if key not in keys:
                hint = suggestion(key, keys) or f" (the keys here are {', '.join(keys)})"
                raise BadValue((*place, key), f"unknown key {shown(key)}{hint}")
    return value


def sequence(value: object, place: Place) -> list[object]:
    if not isinstance(value, list):
        raise _not_a(value, place, "a list", "[]")
    return value


def _not_a(value: object, place: Place, kind: str, empty: str) -> BadValue:
    if value is None:
        return BadValue(place, f"it has no value; write {empty} for none, or leave it out")
    return BadValue(place, f"it must be {kind}, not {shown(value)}")


def text(value: object, place: Place, *, longest: int = LONGEST_ID, empty: bool = False) -> str:
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        hint = "" if isinstance(value, dict | list) else "; put it in quotes if that is the text"
        raise BadValue(place, f"it must be text, not {shown(value)}{hint}")
    if not (value or empty):
        raise BadValue(place, "it is empty")
    if len(value) > longest:
        raise BadValue(place, f"it has {len(value)} characters, and the most is {longest}")
    if not value.isascii() and _SURROGATE.search(value):
        raise BadValue(place, f"{shown(value)} holds half a character")
    return value


def symbol(value: object, place: Place) -> str:
    """A trait, a resource class or a consumer type."""
    name = text(value, place).strip()
    if not _SYMBOL.fullmatch(name):
        hint = f" (did you mean {name.upper()!r}?)" if _SYMBOL.fullmatch(name.upper()) else ""
        hint = hint or (" (is a space missing after the colon?)" if ":" in name else "")
        raise BadValue(place, f"{shown(name)} may have only A-Z, 0-9 and _{hint}")
    return name


def uuid(value: object, place: Place) -> str:
    found = as_uuid(text(value, place).strip())
    if found is None:
        raise BadValue(place, f"{shown(value)} is not a UUID")
    return found


def aggregate(value: object, place: Place) -> str:
    """As it is spelled: to the service, another spelling is another aggregate."""
    spelled = text(value, place, longest=_AGGREGATE_LENGTH).strip()
    if not is_aggregate(spelled):
        raise BadValue(place, f"{shown(value)} is not a UUID")
    return spelled


def is_aggregate(spelled: str) -> bool:
    try:
        return uuids.UUID(spelled).hex in spelled.lower().replace("-", "")
    except ValueError:
        return False


def truth(value: object, place: Place) -> bool:
    spelled = str(value).lower() if isinstance(value, str | bool) else ""
    if spelled not in ("true", "false"):
        raise BadValue(place, f"it must be true or false, not {shown(value)}")
    return spelled == "true"


def moment(value: object, place: Place) -> datetime.datetime:
    """An ISO 8601 time, in UTC. One without a time zone is ambiguous."""
    hint = "write it like 2026-03-01T09:30:00Z or 2026-03-01T10:30:00+01:00"
    try:
        found = datetime.datetime.fromisoformat(str(value).strip().upper())
        if found.tzinfo is None:
            raise BadValue(place, f"{shown(value)} has no time zone; {hint}")
        return found.astimezone(datetime.UTC)
    except (ValueError, OverflowError):
        raise BadValue(place, f"{shown(value)} is not a time; {hint}") from None


def whole(value: object, place: Place, least: int = 1) -> int:
    number = value if type(value) is int else _number(value, place)
    if not least <= number <= MAX_INT:
        raise BadValue(place, f"it must be between {least} and {MAX_INT}, not {shown(value)}")
    if number != int(number):
        raise BadValue(place, f"it must be a whole number, not {shown(value)}")
    if isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,2}\.000", value.strip()):
        either = f"{int(number)} or {int(number) * 1000}"
        raise BadValue(place, f"{shown(value)} could be {either}; write one of these")
    return int(number)


def ratio(value: object, place: Place) -> float:
    number = _number(value, place)
    if abs(number) > MAX_RATIO:
        raise BadValue(place, f"{shown(value)} is out of range")
    return number


def _number(value: object, place: Place) -> float:
    spelled = str(value).strip() if type(value) in (str, int, float) else ""
    if not (_NUMBER.fullmatch(spelled) and math.isfinite(float(spelled))):
        hint = "; write it like 1024 or 1.5" if re.search(r"[0-9]", spelled) else ""
        raise BadValue(place, f"it must be a number, not {shown(value)}{hint}")
    if re.fullmatch(r"[+-]?0+[1-9][0-9_]*", spelled):
        raise BadValue(place, f"{shown(value)} could be octal or decimal; drop the leading zero")
    return float(spelled)
