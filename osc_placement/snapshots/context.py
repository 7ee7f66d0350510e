"""The ``context`` section: the other services' records, with one key for each of their fields."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from osc_placement.model.context import Context, Records
from osc_placement.model.numa.layouts import Layout
from osc_placement.model.numa.needs import Footprint
from osc_placement.model.records import CHANGING_CAPABILITIES, Flavor, Hypervisor, Server
from osc_placement.snapshots import Place, layouts, scalars
from osc_placement.snapshots.context_checks import checked
from osc_placement.snapshots.document import Document
from osc_placement.snapshots.scalars import BadValue

_Reader = Callable[[object, Place], Any]

# Of any other hint only the name is kept, since its value may be an address.
_KEPT_HINTS = ("group", "same_host", "different_host")
_NEVER_STORED = (
    "address",
    "has_shares",
    "changed",
    "source_node",
    "dest_node",
    "source_host",
    "started_by",
    "provider",
    "providers",
)
#: The keys that format 2 lacks, by the list whose records have them.
_LATER_KEYS = {
    "hypervisors": {"architecture", "capabilities"},
    "servers": {"fault", "reservation", "volumes", "root_device"},
}
_LATER_LISTS = {"ports", "subnets", "networks", "volumes", "layouts", "footprints"}
_LONGEST_TEXT = 65535


def dump_context(value: object, *, keeps_order: bool = False) -> Any:
    """``Records`` as plain data, in a fixed order. A field that has its default is left out."""
    # The order of a host's cells and devices decides which of them Nova picks.
    keeps_order |= isinstance(value, Layout | Footprint)
    if keeps_order and (text := layouts.as_text(value)) is not None:
        return text
    dump = functools.partial(dump_context, keeps_order=True) if keeps_order else dump_context
    if isinstance(value, Records) and value.hypervisors:
        value = dataclasses.replace(value, hypervisors=_with_wanted_capabilities(value))
    if isinstance(value, Server) and value.hints:
        hints = {key: given if key in _KEPT_HINTS else () for key, given in value.hints.items()}
        value = dataclasses.replace(value, hints=hints)
    kind: Any = type(value)
    if hasattr(kind, "__dataclass_fields__"):
        pairs = ((name, getattr(value, name), usual) for name, usual in _fields(kind).items())
        return {name: dump(part) for name, part, usual in pairs if part != usual}
    if isinstance(value, Mapping):
        return {key: dump(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple | frozenset):
        return list(map(dump, value if keeps_order else sorted(value, key=_identity)))
    return value


def _with_wanted_capabilities(records: Records) -> list[Hypervisor]:
    """Only those that a flavor tests, since ``cpu_info`` is long, and only those that last."""
    flavors = [*(records.flavors or ()), *(server.flavor for server in records.servers or ())]
    wanted = {spec.field for flavor in flavors if flavor for spec in flavor.capability_specs}
    wanted -= CHANGING_CAPABILITIES
    hypervisors = []
    for found in records.hypervisors or ():
        kept = {name: text for name, text in found.capabilities.items() if name in wanted}
        hypervisors.append(dataclasses.replace(found, capabilities=kept))
    return hypervisors


def needs_format_3(section: Mapping[str, Any]) -> bool:
    """Whether the result of ``dump_context`` has a key that format 2 lacks."""
    records = ((one, keys) for name, keys in _LATER_KEYS.items() for one in section.get(name, ()))
    has_later_key = any(not keys.isdisjoint(record) for record, keys in records)
    return has_later_key or not _LATER_LISTS.isdisjoint(section)


def context_of(document: Document) -> Context:
    """The section is checked when it is first used."""
    text, section = document.text, document.context

    def load() -> Records:
        in_use = {uuid for entry in document.providers or () for uuid in entry.aggregates or ()}
        try:
            return checked(_reader(Records)(section or {}, ("context",)), in_use)
        except BadValue as fault:
            raise text.refusal(fault.place, str(fault)) from None

    return Context(load)


def _identity(item: object) -> str:
    return str(getattr(item, "uuid", None) or getattr(item, "id", None) or item)


@functools.cache
def _fields(kind: Any) -> dict[str, object]:
    """The default of each stored field; MISSING for one that has none."""
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(kind)
        if field.name not in _NEVER_STORED
    }


@functools.cache
def _reader(kind: Any) -> _Reader:
    if kind in layouts.READERS:
        return layouts.READERS[kind]
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        given = _reader(parts[0])
        return lambda value, place: None if value is None else given(value, place)
    if origin is Mapping:
        each = _reader(parts[1])
        return lambda value, place: {
            key: each(item, (*place, key)) for key, item in scalars.mapping(value, place).items()
        }
    if origin in (Sequence, tuple, frozenset):
        each, collect = _reader(parts[0]), frozenset if origin is frozenset else tuple
        return lambda value, place: collect(
            each(item, (*place, index)) for index, item in enumerate(scalars.sequence(value, place))
        )
    if kind is str:
        return functools.partial(scalars.text, longest=_LONGEST_TEXT, empty=True)
    if kind is int:
        return functools.partial(scalars.whole, least=0)
    if kind is float:
        return scalars.ratio
    return scalars.truth if kind is bool else _record_reader(kind)


def _record_reader(kind: Any) -> _Reader:
    fields, hints = _fields(kind), typing.get_type_hints(kind)
    readers = {name: _reader(hints[name]) for name in fields}
    required = [name for name in fields if fields[name] is dataclasses.MISSING]

    def read(value: object, place: Place) -> Any:
        entry = scalars.mapping(value, place, fields)
        for name in (name for name in required if name not in entry):
            raise BadValue(place, f"the key {name!r} is missing")
        return kind(**{key: readers[key](item, (*place, key)) for key, item in entry.items()})

    if kind is not Flavor:
        return read
    # Thousands of servers carry the same few.
    seen: dict[str, Flavor] = {}

    def read_once(value: object, place: Place) -> Flavor:
        if (key := repr(value)) not in seen:
            seen[key] = read(value, place)
        return seen[key]

    return read_once
