"""What a plan could not see, as sentences. A yes needs Nova's servers, groups and aggregates."""

from collections.abc import Iterator, Sequence

from osc_placement.model.context import Context
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.planning.demands import Destinations
from osc_placement.planning.movers import Mover, Purpose
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.memory import MemorySource

_NEEDED = ("hypervisors", "servers", "groups", "aggregates")
# Nova attaches a share only on a host that has this trait.
_TAKES_SHARES = "COMPUTE_STORAGE_VIRTIO_FS"


def unseen_parts(context: Context) -> list[Words]:
    """Why no plan on this cloud can be a yes. A cloud without Nova has nothing to hide."""
    lacking = [part for part in _NEEDED if getattr(context, part) is None]
    if not lacking or not context.has_nova:
        return []
    text = "Nova's {parts:and} could not be seen, and may stand in the way: {why}."
    return [Phrase(text, parts=lacking, why=context.why_unread(lacking[0]))]


def unseen_shares(movers: Sequence[Mover], source: MemorySource, purpose: Purpose) -> list[Words]:
    """The same, where Nova was asked for the movers' shares and did not show them."""
    context = source.context
    if not context.is_live or purpose is Purpose.FAILOVER or not _may_have_shares(movers, source):
        return []
    text = "Servers' Manila shares could not be seen, and may stand in the way: {why}."
    return [Phrase(text, why=context.why_unread("shares"))]


def of_movers(movers: Sequence[Mover], source: MemorySource, purpose: Purpose) -> Caveats:
    demands = dict.fromkeys(mover.demand for mover in movers if mover.demand)
    told = Caveats.joined(demand.caveats for demand in demands)
    context = source.context
    if not context.has_nova:
        text = "Without Nova, servers' traits, zones and groups are unknown, and so is which "
        text += "consumers are servers and which hosts are down: {why}."
        told.assumed.insert(0, Phrase(text, why=context.why_unread("hypervisors")))
    is_looked_up = context.is_live and purpose is not Purpose.FAILOVER
    if not is_looked_up and _may_have_shares(movers, source):
        told.assumed.append("No server has a Manila share; only a drain of the live cloud looks.")
    live = (mover for mover in movers if mover.way is Way.LIVE)
    if any("VGPU" in amounts for mover in live for amounts in mover.claim.values()):
        told.assumed.append("Hosts have libvirt 8.6 and QEMU 8.1, which a vGPU's live move needs.")
    return told


def of_destinations(
    moves: Sequence[tuple[Mover, str]], destinations: Destinations
) -> Iterator[Words]:
    """Each move is a mover and its new host."""
    if unnamed := [mover for mover, _ in moves if mover.demand and mover.demand.is_unnamed]:
        yield Phrase(
            "Nova picks the host of each server whose disk is on a pool ({names}), so that host "
            "is only a forecast, and another choice may leave a later move without room.",
            names=some_of(mover.label for mover in unnamed),
        )
    lost: dict[str, frozenset[str]] = {}
    for mover, to in moves:
        lacking = destinations.cpu_of(mover.root) - destinations.cpu_of(to)
        if lacking and mover.way in (Way.LIVE, None):
            lost[mover.label] = lacking
    if lost:
        yield Phrase(
            "The new host of {names} lacks a CPU feature of the old one ({traits}). Nova refuses "
            "a live migration if the guest's CPU model has it.",
            names=some_of(lost),
            traits=some_of(frozenset[str]().union(*lost.values())),
        )


def _may_have_shares(movers: Sequence[Mover], source: MemorySource) -> bool:
    return any(
        mover.way in (Way.LIVE, Way.EVACUATE)
        and mover.server
        and mover.server.has_shares is None
        and _TAKES_SHARES in source.traits(mover.root)
        for mover in movers
    )
