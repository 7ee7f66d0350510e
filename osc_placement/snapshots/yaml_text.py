"""Reads YAML without guessing types: a scalar is text or null, and the format says the rest.

So the names ``no`` and ``010`` stay as they were typed. It works from the parser's events, as
PyYAML's own loader takes gigabytes for a large cloud and expands aliases without limit.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from osc_placement.snapshots import MOST_NESTING, TOO_DEEP, Malformed, Place

#: How many values all aliases together may stand for.
MOST_ALIASED = 5_000_000

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")}
_MERGE = "<<"
# The format refuses a null elsewhere. Here an unfinished line would be taken for an order.
_NULL_MEANS_REMOVE = ("parent", "type")


def parse(text: str) -> object:
    builder = _Builder()
    try:
        for event in _events(text):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = (mark.line + 1, mark.column + 1) if mark else ()
        raise Malformed(f"not valid YAML: {_problem(text, error)}", *where) from None
    except yaml.reader.ReaderError:
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise Malformed("not valid YAML: it holds a control character", line) from None
    return builder.document


def places(text: str) -> Iterator[tuple[Place, int]]:
    """Each key and list item with its line."""
    builder = _Builder()
    for event in _events(text):
        if isinstance(event, yaml.NodeEvent) and builder.open:
            *outer, inner = builder.open
            if inner.key is None:
                step = len(inner.value) if inner.is_list else getattr(event, "value", "")
                yield (*(frame.position for frame in outer), step), _line(event)
        builder.take(event)


def _events(text: str) -> Iterator[Any]:
    return iter(yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _problem(text: str, error: yaml.MarkedYAMLError) -> str:
    at = error.problem_mark.index if error.problem_mark else 0
    if text[at : at + 1] == "\t":
        return "it is indented with a tab, where YAML needs spaces"
    return " ".join(filter(None, (error.problem, error.context)))


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    value: Any
    is_list: bool
    anchor: str | None
    #: The builder's count of values when it began.
    began_at: int
    #: The key whose value comes next.
    key: str | None = None
    merging: bool = False
    inherited: dict[str, object] = field(default_factory=dict)

    @property
    def position(self) -> str | int:
        return len(self.value) if self.is_list else self.key or ""


class _Builder:
    """Builds plain data from the parser's events."""

    def __init__(self) -> None:
        self.document: object = None
        self.open: list[_Open] = []
        #: Each anchor's value, and how many values that holds.
        self._anchors: dict[str, tuple[object, int]] = {}
        self._values = self._aliased = 0

    def take(self, event: Any) -> None:
        if getattr(event, "tag", None) and event.tag not in _TAGS:
            raise Malformed(f"the tag {event.tag} has no meaning here", _line(event))
        if isinstance(event, yaml.ScalarEvent):
            self._take_scalar(event)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.open) == MOST_NESTING:
                raise Malformed(TOO_DEEP, _line(event))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            self.open.append(_Open([] if is_list else {}, is_list, event.anchor, self._values))
            self._values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.open.pop()
            value = done.inherited | done.value if done.inherited else done.value
            if done.anchor:
                self._anchors[done.anchor] = value, self._values - done.began_at
            self._put(value, event)
        elif isinstance(event, yaml.AliasEvent):
            self._take_alias(event)

    def _take_scalar(self, event: Any) -> None:
        self._values += 1
        text = sys.intern(event.value)
        bare = not event.style and not event.tag
        inner = self.open[-1] if self.open else None
        is_key = inner is not None and not inner.is_list and inner.key is None
        if inner and is_key:
            inner.merging = bare and text == _MERGE
        if bare and not text and inner and inner.key in _NULL_MEANS_REMOVE:
            raise Malformed(f"{inner.key} has no value; write null, or leave it out", _line(event))
        value = None if bare and text in _NULLS and not is_key else text
        if event.anchor:
            self._anchors[event.anchor] = value, 1
        self._put(value, event)

    def _take_alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise Malformed(f"the alias *{event.anchor} has no anchor before it", _line(event))
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MOST_ALIASED:
            raise Malformed(
                f"its aliases stand for more than {MOST_ALIASED:,} values", _line(event)
            )
        self._put(value, event)

    def _put(self, value: object, event: Any) -> None:
        if not self.open:
            if value is not None:
                if self.document is not None:
                    raise Malformed("it holds more than one YAML document")
                self.document = value
            return
        inner = self.open[-1]
        if inner.is_list:
            inner.value.append(value)
        elif inner.key is None:
            if not isinstance(value, str):
                raise Malformed("a key must be text", _line(event))
            if inner.inherited if inner.merging else value in inner.value:
                raise Malformed(f"the key {value!r} is repeated", _line(event))
            inner.key = value
        else:
            if inner.merging:
                inner.inherited = _merged(value, event)
            else:
                inner.value[inner.key] = value
            inner.key, inner.merging = None, False


def _merged(value: object, event: Any) -> dict[str, object]:
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(source, dict) for source in sources):
        raise Malformed(f"{_MERGE} takes a mapping or a list of them", _line(event))
    return {key: item for source in reversed(sources) for key, item in source.items()}
