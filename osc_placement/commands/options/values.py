"""Parsers of option values. A bad one is refused with its option's name, before any write."""

import argparse
import math
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from osc_placement.api import BadRequest, InvalidInput
from osc_placement.api.identifiers import as_uuid
from osc_placement.model.phrases import refusal

N = TypeVar("N", int, float)

INVENTORY_FIELDS = ("allocation_ratio", "min_unit", "max_unit", "reserved", "step_size", "total")
_LARGEST_IN_A_QUERY = 2**63 - 1
_BADLY_FORMED = (
    "Badly formed resources parameter. Expected resources query string parameter in form: "
    "?resources=VCPU:2,MEMORY_MB:1024."
)


def count(text: str) -> int:
    """An argparse type."""
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 1 or more")
    return int(text)


def percentage(text: str) -> float:
    """An argparse type."""
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?%?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage, such as 90")
    return float(text.removesuffix("%"))


def not_empty(option: str, value: str | None) -> str | None:
    """An unset shell variable must not turn a filter off."""
    if value == "":
        raise refusal(option, value, "it is empty")
    return value


def uuid(option: str, value: str) -> str:
    """In the service's spelling."""
    if found := as_uuid(value):
        return found
    raise refusal(option, value, "it is not a UUID")


def whole_number(option: str, value: str, text: str | None = None) -> int:
    """``text`` is the part of ``value`` to read, by default all of it."""
    text = value if text is None else text
    try:
        return int(text)
    except ValueError:
        raise refusal(option, value, f"{text!r} is not a whole number") from None


def ratio(option: str, value: str, text: str | None = None) -> float:
    text = value if text is None else text
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise refusal(option, value, f"{text!r} is not a finite number")


def upper_case(option: str, value: str, name: str | None = None) -> str:
    """The name of an existing class or trait."""
    name = value if name is None else name
    if not name:
        raise refusal(option, value, "a name is empty")
    if name != name.upper() and re.fullmatch(r"\w+", name, re.ASCII):
        why = f"classes and traits are in upper case, so you may mean {name.upper()!r}"
        raise refusal(option, value, why)
    return name


def listed_name(option: str, value: str, name: str) -> str:
    """The same, for a name that goes into a query's list, where these marks have a meaning."""
    if set(name) & set(",:"):
        raise refusal(option, value, f"{name!r} is not a class or trait")
    upper_case(option, value, name.lstrip("!"))
    return name


def trait_names(option: str, value: str, text: str | None = None) -> tuple[str, ...]:
    """``A,B``, where a name may have a ``!`` in front."""
    names = (value if text is None else text).split(",")
    return tuple(listed_name(option, value, name.strip()) for name in names)


def put_once(found: dict[str, N], key: str, number: N, option: str, value: str) -> None:
    if found.setdefault(key, number) != number:
        raise refusal(option, value, f"{key} was already given as {found[key]}")


def size(option: str, value: str, pairs: str | None = None) -> dict[str, int]:
    """``CLASS=N,...``, which is all of ``value`` or the part that ``pairs`` has."""
    amounts: dict[str, int] = {}
    for pair in (value if pairs is None else pairs).split(","):
        if pair.count("=") != 1:
            raise refusal(option, value, "write the amounts like VCPU=8,MEMORY_MB=32768")
        name, text = pair.strip().split("=")
        if (amount := whole_number(option, value, text)) < 1:
            raise refusal(option, value, "an amount must be at least 1")
        put_once(amounts, upper_case(option, value, name), amount, option, value)
    return amounts


def check_amounts_form(values: Iterable[str]) -> None:
    if any(value.count("=") != 1 for value in values):
        raise InvalidInput("Arguments to --resource must be of form <resource_class>=<value>")


def requested_amounts(values: Sequence[str]) -> dict[str, int]:
    """``CLASS=N``, as in a request for candidates."""
    check_amounts_form(values)
    amounts: dict[str, int] = {}
    for value in values:
        _add_amount(amounts, value, *value.split("="))
    return amounts


def filter_amounts(values: Iterable[str]) -> dict[str, int]:
    """``CLASS=N`` or ``CLASS:N``, several to a value, as in a provider list."""
    amounts: dict[str, int] = {}
    for value in values:
        not_empty("--resource", value)
        for pair in value.replace("=", ":").split(","):
            if pair.count(":") != 1:
                # A typed request cannot carry this to the service, whose refusal scripts know.
                raise BadRequest(400, f"{_BADLY_FORMED} Got: {pair}.")
            _add_amount(amounts, value, *pair.split(":"))
    return amounts


def _add_amount(amounts: dict[str, int], value: str, name: str, amount: str) -> None:
    option = "--resource"
    name = listed_name(option, value, name)
    number = whole_number(option, value, amount)
    if number > _LARGEST_IN_A_QUERY:
        raise refusal(option, value, "the amount is too large")
    put_once(amounts, name, number, option, value)


def inventory_fields(values: Iterable[str]) -> dict[str, dict[str, float]]:
    """``CLASS[:FIELD]=VALUE``, as fields by class."""
    option = "--resource"
    classes: dict[str, dict[str, float]] = {}
    for value in values:
        if value.count("=") != 1:
            raise InvalidInput('Resource argument must have "name=value" format')
        target, text = value.split("=")
        if target.count(":") > 1:
            raise InvalidInput("Resource argument can contain only one colon")
        name, field = target.split(":") if ":" in target else (target, "total")
        if not (name and field and text):
            raise InvalidInput("Name, field and value must be not empty")
        if field not in INVENTORY_FIELDS:
            raise InvalidInput(f"Unknown inventory field {field}")
        parse = ratio if field == "allocation_ratio" else whole_number
        fields = classes.setdefault(upper_case(option, value, name), {})
        put_once(fields, field, parse(option, value, text), option, value)
    return classes


def allocation(value: str) -> tuple[str, dict[str, int]]:
    """``rp=PROVIDER,CLASS=N,...``, as the provider's name or UUID and its amounts."""
    option = "--allocation"
    if "," not in value:
        raise InvalidInput("Incorrect allocation string format")
    providers = set()
    amounts: dict[str, int] = {}
    for pair in value.split(","):
        name, equals, text = pair.partition("=")
        if not equals:
            raise refusal(option, value, f"{pair!r} is not rp=<provider> or <class>=<amount>")
        if name == "rp":
            providers.add(text)
        else:
            name = upper_case(option, value, name)
            put_once(amounts, name, whole_number(option, value, text), option, value)
    if not providers:
        raise InvalidInput("Resource provider parameter is required for allocation string")
    if len(providers) > 1 or not amounts:
        raise refusal(option, value, "give one provider, and at least one class, in each")
    return providers.pop(), amounts
