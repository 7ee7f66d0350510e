"""Spells providers and consumers in the snapshot format. Equal states give equal bytes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

import simplejson
import yaml

from osc_placement.api import Consumer, Inventory
from osc_placement.fleet.changes.consumers import in_order
from osc_placement.fleet.reading import ProviderState

Plain = dict[str, object]

# Text that every YAML reader takes for text. All else is quoted.
_BARE = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][a-z0-9_.-]*", re.I | re.A)
_NO_FOLDING = 1 << 30


def inventory_entry(inventory: Inventory) -> dict[str, float]:
    return {
        "total": inventory.total,
        "reserved": inventory.reserved,
        "min_unit": inventory.min_unit,
        "max_unit": inventory.max_unit,
        "step_size": inventory.step_size,
        # Adding zero turns -0.0 into 0.0.
        "allocation_ratio": inventory.allocation_ratio + 0.0,
    }


def provider_entry(state: ProviderState) -> Plain:
    """Other providers are named by UUID, so that a name can be edited in one place."""
    return {
        "name": state.provider.name,
        "uuid": state.provider.uuid,
        "parent": state.provider.parent_uuid,
        "inventories": {
            name: inventory_entry(state.inventories[name]) for name in sorted(state.inventories)
        },
        "traits": sorted(state.traits),
        "aggregates": sorted(state.aggregates),
    }


def consumer_entry(consumer: Consumer, *, with_type: bool) -> Plain:
    """Without ``with_type`` the file says nothing of it, as where it could not be read."""
    return {
        "uuid": consumer.uuid,
        "project_id": consumer.project_id,
        "user_id": consumer.user_id,
        **({"type": consumer.consumer_type} if with_type else {}),
        "allocations": in_order(consumer.allocations),
    }


def write_json(document: Plain, stream: TextIO) -> None:
    """A list in ``document`` may be a generator, so that it is never in memory whole."""
    simplejson.dump(document, stream, indent=2, iterable_as_array=True)
    stream.write("\n")


def write_yaml(document: Plain, stream: TextIO) -> None:
    """The same, as YAML."""

    def events() -> Iterator[yaml.Event]:
        yield from (yaml.StreamStartEvent(), yaml.DocumentStartEvent())
        yield from _events(document)
        yield from (yaml.DocumentEndEvent(), yaml.StreamEndEvent())

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    yaml.emit(events(), stream, Dumper=dumper, width=_NO_FOLDING)


def _events(value: object) -> Iterator[yaml.Event]:
    if isinstance(value, str):
        yield yaml.ScalarEvent(None, None, (True, True), value, style=_style(value))
    elif isinstance(value, Mapping):
        yield yaml.MappingStartEvent(None, None, True)
        for pair in value.items():
            for half in pair:
                yield from _events(half)
        yield yaml.MappingEndEvent()
    elif isinstance(value, Iterable):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        # YAML 1.1 reads 1e-05 as text, and 1.0e-05 as a number.
        text = re.sub(r"^(-?[0-9]+)e", r"\1.0e", simplejson.dumps(value))
        yield yaml.ScalarEvent(None, None, (True, False), text)


def _style(text: str) -> str | None:
    return None if _BARE.fullmatch(text) else '"'
