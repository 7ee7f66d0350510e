"""Writes the snapshot format, as JSON or YAML. Equal values give equal bytes."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

import simplejson
import yaml

from osc_placement.api import Consumer, InvalidInput, Inventory
from osc_placement.api.models import Amounts
from osc_placement.api.names import CUSTOM_PREFIX
from osc_placement.files import written_whole
from osc_placement.model.cloud import Cloud, ProviderState
from osc_placement.model.context import Records
from osc_placement.model.widening import is_record
from osc_placement.snapshots import GUARDS_FORMAT, PLAIN_FORMAT, PROVENANCE_FORMAT
from osc_placement.snapshots.context import dump_context, needs_format_3
from osc_placement.snapshots.provenance import UNKNOWN, Provenance

Plain = dict[str, object]

# Text that every YAML reader takes for text. All else is quoted.
_BARE = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][a-z0-9_.-]*", re.I | re.A)
_NO_FOLDING = 1 << 30


def dump(
    cloud: Cloud,
    *,
    with_types: bool,
    context: Records | None = None,
    provenance: Provenance = UNKNOWN,
) -> Plain:
    """A whole snapshot, ready for ``save``. Its long lists are generators.

    ``provenance`` is stored only beside a context, so that every release can read a plain snapshot.
    """
    states = sorted(cloud.states.values(), key=lambda state: state.provider.name)
    traits = cloud.traits.union(*(state.traits for state in states))
    classes = cloud.resource_classes.union(*(state.inventories for state in states))
    consumers = (cloud.consumers[uuid] for uuid in sorted(cloud.consumers))
    document: Plain = {
        "format": PLAIN_FORMAT,
        "resource_classes": sorted(name for name in classes if name.startswith(CUSTOM_PREFIX)),
        "traits": sorted(n for n in traits if n.startswith(CUSTOM_PREFIX) and not is_record(n)),
        "providers": map(provider_entry, states),
        "consumers": (consumer_entry(consumer, with_type=with_types) for consumer in consumers),
    }
    if context:
        document |= context_section(context)
        if provenance != UNKNOWN:
            document |= {"format": PROVENANCE_FORMAT, **provenance.as_keys()}
    return document


def context_section(context: Records) -> Plain:
    """By itself, this is a whole file for --context."""
    section = dump_context(context)
    version = PROVENANCE_FORMAT if needs_format_3(section) else GUARDS_FORMAT
    return {"format": version, "context": section}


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


def in_order(allocations: Mapping[str, Amounts]) -> dict[str, Amounts]:
    """Sorted by provider and class. What is in order already is not copied, to save memory."""
    return {
        key: amounts if [*amounts] == sorted(amounts) else dict(sorted(amounts.items()))
        for key, amounts in sorted(allocations.items())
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


def check_destination(path: Path) -> None:
    """Fail now, rather than after a whole cloud has been read."""
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InvalidInput(f"Cannot write {path}: it is not a regular file.")
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


def save(path: Path, document: Plain, *, overwrite: bool) -> None:
    """As YAML or JSON, by the name's ending. The file has mode 0600 and is on disk on return."""
    write = write_yaml if path.suffix.lower() in (".yaml", ".yml") else write_json
    final = Path(os.path.realpath(path)) if overwrite else path
    with _explained(path), written_whole(final, overwrite=overwrite) as stream:
        write(document, stream)


def save_text(path: Path, text: str, mode: int) -> None:
    with _explained(path), written_whole(Path(os.path.realpath(path)), mode=mode) as stream:
        stream.write(text)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise InvalidInput(f"Cannot write {path}: it already exists.") from error
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror or error}.") from error
