"""The file from which ``placement apply --allocations`` puts back what a repair removed."""

from collections.abc import Sequence
from pathlib import Path

from osc_placement.api import Consumer, Edit
from osc_placement.fleet.changes.consumers import in_order
from osc_placement.fleet.reading import ProviderState
from osc_placement.fleet.snapshots import FORMAT
from osc_placement.fleet.snapshots.rendering import (
    Plain,
    consumer_entry,
    provider_entry,
)
from osc_placement.fleet.snapshots.saving import save


def write_undo_file(
    path: Path, *, providers: Sequence[ProviderState], consumers: Sequence[Edit[Consumer]]
) -> None:
    """Save providers that are about to be deleted, and consumers that are about to be edited.

    Give one edit a consumer. An existing file is never replaced.
    """
    by_name = sorted(providers, key=lambda state: state.provider.name)
    by_uuid = sorted(consumers, key=lambda edit: edit.before.uuid)
    document: Plain = {
        "format": FORMAT,
        "undo": True,
        "providers": [provider_entry(state) for state in by_name],
        "consumers": [_guarded_entry(edit) for edit in by_uuid],
    }
    save(path, document, overwrite=False)


def _guarded_entry(edit: Edit[Consumer]) -> Plain:
    # No type may only mean that it was read at a microversion that shows none.
    entry = consumer_entry(edit.before, with_type=edit.before.consumer_type is not None)
    return {**entry, "only_if_holding": in_order(edit.after.allocations)}
