"""The guarded write of a consumer, and how a change to one is told."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping

from osc_placement.api import Client, Consumer, Edit, PlacementError
from osc_placement.api.allocations import OVERFULL_RULE
from osc_placement.api.editing import read_modify_write
from osc_placement.changes.plan import Change
from osc_placement.model.cloud import ProviderState
from osc_placement.snapshots.writing import in_order

#: Gives a provider's name for its UUID.
Namer = Callable[[str], str]

_OWNER_WRITES = 10


def edit_consumer(
    api: Client, planned: Edit[Consumer], change: Callable[[Consumer], Consumer]
) -> Edit[Consumer]:
    """Make the planned write or, if the consumer has moved on, what ``change`` makes of it."""
    edit = _edit_from(
        api, planned.before, lambda now: planned.after if now is planned.before else change(now)
    )
    old, new = _owner(edit.before), _owner(edit.after)
    if old is None or new is None or old == new:
        return edit
    # After a deadlock on MySQL the service redoes the allocations alone, and reports success.
    writes = 1
    while _owner(stored := api.allocations.verbatim.get(planned.before.uuid)) == old:
        if writes == _OWNER_WRITES:
            raise PlacementError(
                f"The service accepted {writes} writes, but kept the old project, user or type."
            )
        _edit_from(api, stored, change)
        writes += 1
    return edit


def _edit_from(
    api: Client, known: Consumer, change: Callable[[Consumer], Consumer]
) -> Edit[Consumer]:
    """``known`` stands in for the first read."""
    routes = api.allocations.verbatim
    unused = [known]

    def write(wanted: Consumer) -> Consumer:
        routes.set(wanted)
        return wanted

    return read_modify_write(
        lambda: unused.pop() if unused else routes.get(known.uuid), change, write
    )


def _owner(consumer: Consumer) -> tuple[str | None, ...] | None:
    if not consumer.allocations:
        return None
    return consumer.project_id, consumer.user_id, consumer.consumer_type


def overfull_warnings(
    edits: Collection[Edit[Consumer]], states: Mapping[str, ProviderState]
) -> list[str]:
    """One for each class that is still over-full after ``edits``, and that they keep a share of."""
    growth: Counter[tuple[str, str]] = Counter()
    kept: set[tuple[str, str]] = set()
    for edit in edits:
        growth.subtract(_by_share(edit.before))
        growth.update(_by_share(edit.after))
        kept.update(_by_share(edit.after))
    return [
        f"{name} on {state.provider.name} is over-full, so this may fail: {OVERFULL_RULE}"
        for uuid, name in sorted(kept)
        if (state := states.get(uuid))
        and name in state.inventories
        and state.usage[name] + growth[uuid, name] > state.inventories[name].capacity
    ]


def _by_share(consumer: Consumer) -> dict[tuple[str, str], int]:
    held = consumer.allocations
    return {(uuid, name): amount for uuid in held for name, amount in held[uuid].items()}


def compare_consumers(old: Consumer, new: Consumer, name_of: Namer) -> list[Change]:
    before, after = _fields(old, name_of), _fields(new, name_of)
    edit = Edit(old, new)
    if before is None or after is None:
        return [] if before is after else [Change(None, before, after, edit)]
    return [Change(k, before[k], after[k], edit) for k in before if before[k] != after[k]]


def _fields(consumer: Consumer, name_of: Namer) -> Mapping[str, object] | None:
    if not consumer.allocations:
        return None
    named = {name_of(uuid): amounts for uuid, amounts in consumer.allocations.items()}
    return {
        "project_id": consumer.project_id,
        "user_id": consumer.user_id,
        "type": consumer.consumer_type,
        "allocations": in_order(named),
    }
