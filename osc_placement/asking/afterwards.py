"""The cloud as it would be after a plan, to ask further questions of or to save."""

from dataclasses import replace
from pathlib import Path

from osc_placement.api import InvalidInput, Since
from osc_placement.asking import Warn
from osc_placement.asking.maintenance import PlannedDrain
from osc_placement.asking.what_ifs import Supposition
from osc_placement.model.context import Context, Records
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Move
from osc_placement.snapshots import writing
from osc_placement.sources.capture import capture
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.source import Source


def read_everything(source: Source, warn: Warn, *, asks_nova: bool = True) -> MemorySource:
    """All that a snapshot has. A plan alone needs less: no owners, and not every aggregate."""
    if isinstance(source, MemorySource):
        return source
    cloud, warnings = capture(source, source.context if asks_nova else None)
    for warning in warnings:
        warn(f"Warning: {warning}.")
    whole = MemorySource(cloud, source.version, source.context, lambda: source.settings)
    # Nova may still be asked for each moving server's shares.
    whole.runner = source.runner
    return whole


def after(whole: MemorySource, planned: PlannedDrain) -> MemorySource:
    """With the plan's moves made, and with the hosts and the values that it supposed.

    Disks stay as Placement has them, whatever the plan took to be shared. The drained hosts are
    not disabled. A plan that was made without Nova moves only claims, so Nova's side is dropped.
    """
    records = whole.context.records if planned.asks_nova else Records()
    before = Fleet(whole.cloud, Context(lambda: records), whole.settings)
    what_ifs = replace(planned.what_ifs, exclude=(), shared_disk=())
    before = Supposition(whole, what_ifs).with_values_and_copies(before)

    in_real_terms = planned.fleet.cloud.in_real_terms
    moves = [
        replace(move, claim=in_real_terms(move.claim, move.to)) for move in planned.drain.moves
    ]
    return MemorySource.of(before.after(moves, only_if=_insist_that_it_applies), whole.version)


def save(whole: MemorySource, path: Path) -> None:
    records = whole.context.records
    document = writing.dump(
        whole.cloud,
        with_types=whole.version >= Since.CONSUMER_TYPES,
        context=None if records == Records() else records,
    )
    writing.save(path, document, overwrite=True)


def _insist_that_it_applies(fleet: Fleet, move: Move) -> bool:
    consumer = fleet.consumer(move.consumer.lower())
    is_on_origin = consumer and move.origin in fleet.topology.hosts_of(consumer.allocations)
    if not is_on_origin or not all(uuid in fleet.topology for uuid in move.claim):
        raise InvalidInput(
            f"The plan does not fit this cloud: consumer {move.consumer} or its new host is not "
            "where the plan had it. Plan again."
        )
    return True
