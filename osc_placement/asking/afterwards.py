"""The cloud as it would be after a plan, to ask further questions of or to save."""

from dataclasses import replace
from pathlib import Path

from osc_placement.api import InvalidInput, Since
from osc_placement.asking import Warn
from osc_placement.asking.maintenance import PlannedDrain
from osc_placement.asking.what_ifs import Supposition
from osc_placement.model.context import Context, Records
from osc_placement.model.fleet import Fleet
from osc_placement.model.topology import Claim
from osc_placement.planning.checking import refusal_of
from osc_placement.planning.plans import PlannedMove
from osc_placement.snapshots import writing
from osc_placement.snapshots.provenance import Provenance
from osc_placement.sources.capture import capture
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource
from osc_placement.sources.source import Source


def read_everything(source: Source, warn: Warn, *, asks_nova: bool = True) -> MemorySource:
    """All that a snapshot has. A plan alone needs less: no owners, and not every aggregate."""
    if isinstance(source, MemorySource):
        return source
    assert isinstance(source, LiveSource)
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

    def insist_that_it_applies(fleet: Fleet, move: PlannedMove) -> bool:
        held = in_real_terms(move.mover.claim, move.origin)
        if why := _misfit(fleet, move, held):
            raise InvalidInput(f"The plan does not fit this cloud: {why}. Plan again.")
        return True

    moves = [
        replace(move, claim=in_real_terms(move.claim, move.to)) for move in planned.drain.moves
    ]
    return MemorySource.of(before.after(moves, only_if=insist_that_it_applies), whole.version)


def save(whole: MemorySource, path: Path, provenance: Provenance) -> None:
    """``provenance`` is that of the cloud that the plan started from."""
    records = whole.context.records
    document = writing.dump(
        whole.cloud,
        with_types=whole.version >= Since.CONSUMER_TYPES,
        context=None if records == Records() else records,
        provenance=provenance,
    )
    writing.save(path, document, overwrite=True)


def _misfit(fleet: Fleet, move: PlannedMove, held: Claim) -> str | None:
    """Why the move cannot be made in this fleet. ``held`` is the mover's claim in the plan.

    The plan may have been made for another cloud, or before other moves.
    """
    consumer = fleet.consumer(move.consumer.lower())
    if consumer is None or not held.items() <= consumer.allocations.items():
        return f"{move.mover.label} does not hold what it held then"
    if not all(uuid in fleet.topology for uuid in move.claim):
        return f"the new host of {move.mover.label} is not in it"
    if why := refusal_of(fleet, move):
        return f"{fleet.topology.name_of(move.to)} would refuse {move.mover.label}: {why}"
    return None
