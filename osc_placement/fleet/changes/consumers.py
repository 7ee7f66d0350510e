"""The guarded write of a consumer, and how a change to one is told."""

from collections.abc import Callable, Mapping

from osc_placement.api import Client, Consumer, Edit
from osc_placement.api.editing import read_modify_write
from osc_placement.api.models import Amounts
from osc_placement.fleet.changes.plan import Change

#: Gives a provider's name for its UUID.
Namer = Callable[[str], str]


def edit_consumer(
    api: Client, planned: Edit[Consumer], change: Callable[[Consumer], Consumer]
) -> Edit[Consumer]:
    """Make the planned write or, if the consumer has moved on, what ``change`` makes of it."""
    routes = api.allocations.verbatim
    unused = [planned.before]

    def write(wanted: Consumer) -> Consumer:
        routes.set(wanted)
        return wanted

    return read_modify_write(
        lambda: unused.pop() if unused else routes.get(planned.before.uuid),
        lambda now: planned.after if now is planned.before else change(now),
        write,
    )


def compare_consumers(old: Consumer, new: Consumer, name_of: Namer) -> list[Change]:
    before, after = _fields(old, name_of), _fields(new, name_of)
    if before is None or after is None:
        return [] if before is after else [Change(None, before, after)]
    return [Change(key, before[key], after[key]) for key in before if before[key] != after[key]]


def in_order(allocations: Mapping[str, Amounts]) -> dict[str, Amounts]:
    """Amounts that are in order already are not copied, which counts in a large plan."""
    return {
        key: amounts if [*amounts] == sorted(amounts) else dict(sorted(amounts.items()))
        for key, amounts in sorted(allocations.items())
    }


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
