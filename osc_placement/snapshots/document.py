"""What a snapshot file asks for, once all that can be judged without a service is checked."""

import enum
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Final, Literal, TypeVar

from osc_placement.api import Consumer, Inventory
from osc_placement.api.allocations import UNTYPED
from osc_placement.api.models import Amounts
from osc_placement.model.widening import is_record
from osc_placement.snapshots import (
    GUARDS_FORMAT,
    NEWEST_FORMAT,
    PLAIN_FORMAT,
    PROVENANCE_FORMAT,
    Place,
    scalars,
)
from osc_placement.snapshots.provenance import UNKNOWN, Provenance
from osc_placement.snapshots.scalars import BadValue
from osc_placement.snapshots.text import FileText

T = TypeVar("T")

_LONGEST_NAME = 200
_TOP_KEYS = ("format", "undo", "resource_classes", "traits", "providers", "consumers")
#: The other top-level keys, each with the first format that has it.
_LATER_KEYS = {"context": GUARDS_FORMAT, "taken_at": PROVENANCE_FORMAT, "region": PROVENANCE_FORMAT}
_PROVIDER_KEYS = ("name", "uuid", "parent", "inventories", "traits", "aggregates")
_CONSUMER_KEYS = ("uuid", "project_id", "user_id", "type", "allocations", "only_if_holding")
_GUARD = "only_if"
_INVENTORY_KEYS = tuple(field.name for field in fields(Inventory))
_NOVAS_FORMAT = (
    "this is nova-compute's provider.yaml, which belongs in its provider_config_location; "
    f"a file for diff and apply begins with 'format: {PLAIN_FORMAT}'"
)

#: Checks that a value is a mapping with only the keys that this file's format has.
_Keys = Callable[..., dict[str, object]]


class _Keep(enum.Enum):
    """The type of ``KEEP``."""

    KEEP = enum.auto()


#: A key that was left out, where null has a meaning of its own. Elsewhere that is None.
KEEP: Final = _Keep.KEEP


@dataclass(frozen=True, slots=True)
class ProviderEntry:
    """What a file states about one provider. None is a key that it leaves out."""

    name: str | None
    uuid: str | None
    #: A name or UUID.
    parent: str | Literal[_Keep.KEEP] | None
    #: The fields that were given, by class.
    inventories: Mapping[str, Mapping[str, float]] | None
    traits: frozenset[str] | None
    aggregates: frozenset[str] | None
    #: Its position among the file's providers.
    index: int = 0
    #: In an undo file: what the command wrote, where the other keys have what it replaced.
    only_if: "ProviderEntry | None" = None
    #: In an undo file: the command created it.
    delete: bool = False

    @property
    def place(self) -> Place:
        return "providers", self.index


@dataclass(frozen=True, slots=True)
class ConsumerEntry:
    """What a file states about one consumer. None is a key that it leaves out."""

    uuid: str
    project_id: str | None
    user_id: str | None
    type: str | Literal[_Keep.KEEP] | None
    #: By provider name or UUID.
    allocations: Mapping[str, Amounts] | None
    only_if_holding: Mapping[str, Amounts] | None
    #: In an undo file: the project, user and type that the command wrote, if it changed them.
    only_if: "ConsumerEntry | None" = None
    #: Its position among the file's consumers.
    index: int = 0

    @property
    def place(self) -> Place:
        return "consumers", self.index

    def applied_to(self, now: Consumer, *, merge: bool = False) -> Consumer:
        """The consumer as the entry wants it. Its providers must go by UUID by now."""
        allocations = now.allocations if self.allocations is None else self.allocations
        if merge:
            stated = {u: {**now.allocations.get(u, {}), **held} for u, held in allocations.items()}
            allocations = {**now.allocations, **stated}
        if not (allocations or now.allocations):
            return now
        wanted = self._with_owner(now, allocations)
        if merge and not wanted.consumer_type:
            return replace(wanted, consumer_type=now.consumer_type)
        return wanted

    def may_write(self, now: Consumer) -> bool:
        """An undo may only where the consumer is as its command left it."""
        if self.only_if_holding is None:
            return True
        # The owner is the one that the command wrote or, where it wrote none, the one before it.
        left = self._with_owner(now, now.allocations)
        left = self.only_if._with_owner(left, now.allocations) if self.only_if else left
        return now.allocations == self.only_if_holding and (not now.allocations or left == now)

    def _with_owner(self, now: Consumer, allocations: Mapping[str, Amounts]) -> Consumer:
        project, user = self.project_id or now.project_id, self.user_id or now.user_id
        consumer_type = now.consumer_type if self.type is KEEP else self.type
        return Consumer(now.uuid, allocations, project, user, consumer_type, now.generation)


@dataclass(frozen=True)
class Document:
    """A whole file. None is a section that it leaves out."""

    text: FileText
    #: It lists only what a command changed, and never overrides a later change.
    is_undo: bool = False
    resource_classes: frozenset[str] | None = None
    traits: frozenset[str] | None = None
    providers: Sequence[ProviderEntry] | None = None
    consumers: Sequence[ConsumerEntry] | None = None
    #: In an undo file: the names that the command defined.
    new_resource_classes: frozenset[str] = frozenset()
    new_traits: frozenset[str] = frozenset()
    #: The other services' side, not yet checked. ``context_of`` reads it.
    context: object = None
    provenance: Provenance = UNKNOWN

    @property
    def is_guarded(self) -> bool:
        return self.is_undo or any(e.only_if_holding is not None for e in self.consumers or ())

    def mentioned_names(self) -> Iterator[tuple[str, str, Place]]:
        """Each "trait" and "resource_class" that it defines or gives a provider, and where."""
        for name in sorted(self.resource_classes or ()):
            yield "resource_class", name, ("resource_classes",)
        for name in sorted(self.traits or ()):
            if not is_record(name):
                yield "trait", name, ("traits",)
        for entry in self.providers or ():
            for name in entry.inventories or ():
                yield "resource_class", name, (*entry.place, "inventories", name)
            for name in sorted(entry.traits or ()):
                yield "trait", name, (*entry.place, "traits")


def read_document(text: FileText) -> Document:
    try:
        return _document(text, text.parse())
    except BadValue as fault:
        raise text.refusal(fault.place, str(fault)) from None


def _document(text: FileText, data: object) -> Document:
    if not isinstance(data, dict):
        found = "it is empty" if data is None else "it is not a mapping of keys to values"
        raise BadValue((), f"{found}; a snapshot begins with 'format: {PLAIN_FORMAT}'")
    if "format" not in data and "meta" in data and "schema_version" in str(data["meta"]):
        raise BadValue((), _NOVAS_FORMAT)
    # First, since a newer format's keys would be reported as slips.
    version = _given(data, (), "format", scalars.whole)
    if version and version > NEWEST_FORMAT:
        why = (
            f"format {version} is newer than this osc-placement, which reads up to {NEWEST_FORMAT}"
        )
        raise BadValue(("format",), why)
    is_undo = bool(_given(data, (), "undo", scalars.truth))
    may_have_guards = is_undo and version is not None and version >= GUARDS_FORMAT
    keys = functools.partial(_keys, guarded=may_have_guards)
    keys(data, (), (*_TOP_KEYS, *_LATER_KEYS), _GUARD)
    later_keys = [key for key in _LATER_KEYS if key in data]
    needed = max((_LATER_KEYS[key] for key in later_keys), default=PLAIN_FORMAT)
    if version is None:
        raise BadValue((), f"the key 'format' is missing; add 'format: {needed}'")
    for key in later_keys:
        if _LATER_KEYS[key] > version:
            raise BadValue((key,), f"the key {key!r} needs 'format: {_LATER_KEYS[key]}'")

    def section(key: str, read: Callable[[object, Place, _Keys], T]) -> list[T] | None:
        each = functools.partial(_section, read=lambda item, at: read(item, at, keys))
        return _given(data, (), key, each)

    providers, consumers = section("providers", _provider), section("consumers", _consumer)
    _refuse_twins("providers", providers or (), "uuid")
    # An undo may give a name back that another of its providers has now.
    _refuse_twins("providers", () if is_undo else providers or (), "name")
    _refuse_twins("consumers", consumers or (), "uuid")
    defined = scalars.mapping(data.get(_GUARD, {}), (_GUARD,), ("resource_classes", "traits"))
    return Document(
        text,
        is_undo=is_undo,
        resource_classes=_given(data, (), "resource_classes", _symbols),
        traits=_given(data, (), "traits", _symbols),
        providers=providers,
        consumers=consumers,
        new_resource_classes=_given(defined, (_GUARD,), "resource_classes", _symbols)
        or frozenset(),
        new_traits=_given(defined, (_GUARD,), "traits", _symbols) or frozenset(),
        context=_given(data, (), "context", scalars.mapping),
        provenance=Provenance(
            taken_at=_given(data, (), "taken_at", scalars.moment),
            region=_given(data, (), "region", scalars.text),
        ),
    )


def _keys(
    value: object, place: Place, plain: Sequence[str], *guards: str, guarded: bool
) -> dict[str, object]:
    """The mapping, which may have the ``plain`` keys, and ``guards`` too if the file is guarded."""
    if guarded:
        return scalars.mapping(value, place, (*plain, *guards))
    for key in guards:
        if isinstance(value, dict) and key in value:
            why = f"the key {key!r} needs 'format: {GUARDS_FORMAT}' and 'undo: true'"
            raise BadValue((*place, key), why)
    return scalars.mapping(value, place, plain)


def _provider(value: object, place: Place, keys: _Keys) -> ProviderEntry:
    entry = keys(value, place, _PROVIDER_KEYS, _GUARD, "delete")
    if "name" not in entry and "uuid" not in entry:
        raise BadValue(place, "a provider needs a name or a uuid")
    found = _provider_values(entry, place)
    if _GUARD not in entry:
        if "delete" in entry:
            raise BadValue(place, f"delete needs {_GUARD}")
        return found
    if found.uuid is None:
        raise BadValue(place, f"{_GUARD} needs a uuid")
    at = (*place, _GUARD)
    written = scalars.mapping(entry[_GUARD], at, [key for key in _PROVIDER_KEYS if key != "uuid"])
    delete = bool(_given(entry, place, "delete", scalars.truth))
    return replace(found, only_if=_provider_values(written, at), delete=delete)


def _provider_values(entry: Mapping[str, object], place: Place) -> ProviderEntry:
    return ProviderEntry(
        name=_given(entry, place, "name", _name),
        uuid=_given(entry, place, "uuid", scalars.uuid),
        parent=_nullable(entry, place, "parent", _name),
        inventories=_given(entry, place, "inventories", _inventories),
        traits=_given(entry, place, "traits", _symbols),
        aggregates=_given(entry, place, "aggregates", _aggregates),
        index=int(place[1]),
    )


def _consumer(value: object, place: Place, keys: _Keys) -> ConsumerEntry:
    entry = keys(value, place, _CONSUMER_KEYS, _GUARD)
    if "uuid" not in entry:
        raise BadValue(place, "a consumer needs a uuid")
    for key, needed in (("only_if_holding", "allocations"), (_GUARD, "only_if_holding")):
        if key in entry and needed not in entry:
            raise BadValue(place, f"{key} needs {needed}")
    uuid = scalars.uuid(entry["uuid"], (*place, "uuid"))
    found = _consumer_values(uuid, entry, place)
    if _GUARD not in entry:
        return found
    at = (*place, _GUARD)
    written = scalars.mapping(entry[_GUARD], at, ("project_id", "user_id", "type"))
    return replace(found, only_if=_consumer_values(uuid, written, at))


def _consumer_values(uuid: str, entry: Mapping[str, object], place: Place) -> ConsumerEntry:
    return ConsumerEntry(
        uuid=uuid,
        project_id=_given(entry, place, "project_id", scalars.text),
        user_id=_given(entry, place, "user_id", scalars.text),
        type=_nullable(entry, place, "type", _consumer_type),
        allocations=_given(entry, place, "allocations", _allocations),
        only_if_holding=_given(entry, place, "only_if_holding", _allocations),
        index=int(place[1]),
    )


def _given(
    entry: Mapping[str, object], place: Place, key: str, read: Callable[[object, Place], T]
) -> T | None:
    return read(entry[key], (*place, key)) if key in entry else None


def _nullable(
    entry: Mapping[str, object], place: Place, key: str, read: Callable[[object, Place], str | None]
) -> str | Literal[_Keep.KEEP] | None:
    if key not in entry:
        return KEEP
    return None if entry[key] is None else read(entry[key], (*place, key))


def _each(value: object, place: Place, read: Callable[[object, Place], T]) -> list[T]:
    items = enumerate(scalars.sequence(value, place))
    return [read(item, (*place, index)) for index, item in items]


def _section(value: object, place: Place, read: Callable[[object, Place], T]) -> list[T]:
    """Like ``_each``, but lets go of each item, so that a large file is not in memory twice."""
    items = scalars.sequence(value, place)
    entries = []
    for index, item in enumerate(items):
        entries.append(read(item, (*place, index)))
        items[index] = None
    return entries


def _by_class(value: object, place: Place, read: Callable[[object, Place], T]) -> dict[str, T]:
    found: dict[str, T] = {}
    for key, item in scalars.mapping(value, place).items():
        at = (*place, key)
        name = scalars.symbol(key, at)
        if name in found:
            raise BadValue(at, f"the key {name!r} is repeated")
        found[name] = read(item, at)
    return found


def _refuse_twins(section: str, entries: Sequence[object], key: str) -> None:
    first: dict[str, int] = {}
    for index, entry in enumerate(entries):
        value = getattr(entry, key)
        if value is not None and first.setdefault(value, index) != index:
            why = f"{value!r} is repeated: {section}[{first[value]}] has it too"
            raise BadValue((section, index, key), why)


def _name(value: object, place: Place) -> str:
    return scalars.text(value, place, longest=_LONGEST_NAME, empty=True)


def _symbols(value: object, place: Place) -> frozenset[str]:
    return frozenset(_each(value, place, scalars.symbol))


def _aggregates(value: object, place: Place) -> frozenset[str]:
    return frozenset(_each(value, place, scalars.aggregate))


def _consumer_type(value: object, place: Place) -> str | None:
    return None if value == UNTYPED else scalars.symbol(value, place)


def _inventories(value: object, place: Place) -> dict[str, dict[str, float]]:
    return _by_class(value, place, _inventory)


def _inventory(value: object, place: Place) -> dict[str, float]:
    if not isinstance(value, dict):
        return {"total": scalars.whole(value, place)}
    return {
        key: scalars.ratio(item, (*place, key))
        if key == "allocation_ratio"
        else scalars.whole(item, (*place, key), least=0 if key == "reserved" else 1)
        for key, item in scalars.mapping(value, place, _INVENTORY_KEYS).items()
    }


@functools.lru_cache(maxsize=4096)
def _shared(amounts: tuple[tuple[str, int], ...]) -> Amounts:
    """A cloud's consumers come in few sizes, so each is kept once."""
    return dict(amounts)


def _allocations(value: object, place: Place) -> dict[str, Amounts]:
    held: dict[str, Amounts] = {}
    for provider, share in scalars.mapping(value, place).items():
        at = (*place, provider)
        amounts = _by_class(share, at, scalars.whole)
        held[_name(provider, at)] = _shared(tuple(sorted(amounts.items())))
        if not amounts:
            raise BadValue(at, "it needs an amount; leave the provider out for none")
    return held
