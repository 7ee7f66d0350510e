"""What a plan could not see, as sentences. A yes needs Nova's servers, groups and aggregates."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence

from osc_placement.model.context import Context
from osc_placement.model.fleet import Fleet
from osc_placement.model.host import Host
from osc_placement.model.moves import Way
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.planning.plans import Mover, PlannedMove, Purpose
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.scheduling import doubts_about

_NEEDED = (Context.hypervisors, Context.servers, Context.groups, Context.aggregates)
# Nova attaches a share only on a host that has this trait.
_TAKES_SHARES = "COMPUTE_STORAGE_VIRTIO_FS"


def unseen(movers: Sequence[Mover], fleet: Fleet, purpose: Purpose) -> list[Words]:
    """Why the plan cannot be a yes. A cloud without Nova has nothing to hide."""
    context, sentences = fleet.context, list[Words]()
    if (missing := context.missing(*_NEEDED)) and context.has_nova:
        text = "Nova's {parts:and} could not be seen, and may stand in the way: {why}."
        sentences.append(Phrase(text, parts=missing, why=context.why_unread(missing[0])))
    if _asks_for_shares(context, purpose) and _may_have_shares(movers, fleet):
        text = "Servers' Manila shares could not be seen, and may stand in the way: {why}."
        sentences.append(Phrase(text, why=context.why_unread("shares")))
    return sentences


def of_moves(moves: Sequence[PlannedMove], fleet: Fleet, hidden: Sequence[Words]) -> Caveats:
    """For a plan that has chosen its movers. ``hidden`` is what ``unseen`` gives for them."""
    caveats = of_movers([move.mover for move in moves], fleet, Purpose.DRAIN)
    hosts = {root: fleet.host(root) for move in moves for root in (move.origin, move.to)}
    assumed = [*_of_lag(moves), *caveats.assumed]
    return Caveats(assumed, [*hidden, *caveats.unjudged, *of_destinations(moves, hosts)])


def of_movers(movers: Sequence[Mover], fleet: Fleet, purpose: Purpose) -> Caveats:
    demands = dict.fromkeys(mover.demand for mover in movers if mover.demand)
    caveats = Caveats.joined(demand.caveats for demand in demands)
    assumed, context = caveats.assumed, fleet.context
    if not context.has_nova:
        text = "Without Nova, servers' traits, zones and groups are unknown, and so is which "
        text += "consumers are servers and which hosts are down: {why}."
        assumed.insert(0, Phrase(text, why=context.why_unread("hypervisors")))
    if not _asks_for_shares(context, purpose) and _may_have_shares(movers, fleet):
        assumed.append("No server has a Manila share; only a drain of the live cloud looks.")
    live = (mover for mover in movers if mover.way is Way.LIVE)
    if any("VGPU" in amounts for mover in live for amounts in mover.claim.values()):
        assumed.append("Hosts have libvirt 8.6 and QEMU 8.1, which a vGPU's live move needs.")
    return caveats


def of_destinations(moves: Sequence[PlannedMove], hosts: Mapping[str, Host]) -> list[Words]:
    sentences = of_layouts(moves, hosts)
    if forecast := list({m.consumer: m.mover.label for m in moves if m.is_forecast}.values()):
        text = (
            "Nova picks the host of each server whose disk is on a pool ({names}), so that host "
            "is only a forecast, and another choice may leave a later move without room."
        )
        sentences.append(Phrase(text, names=some_of(forecast)))
    names, features = set(), set[str]()
    for move in moves:
        lost = hosts[move.origin].cpu_features - hosts[move.to].cpu_features
        if lost and move.way in (Way.LIVE, None):
            names.add(move.mover.label)
            features |= lost
    if names:
        text = (
            "The new host of {names} lacks a CPU feature of the old one ({traits}). Nova refuses "
            "a live migration if the guest's CPU model has it."
        )
        sentences.append(Phrase(text, names=some_of(names), traits=some_of(features)))
    return sentences


def of_layouts(moves: Sequence[PlannedMove], hosts: Mapping[str, Host]) -> list[Words]:
    """For the servers that need something inside a host whose layout cannot be judged."""
    roots_by_demand = defaultdict(set)
    for move in moves:
        if move.needs and move.mover.demand:
            roots_by_demand[move.mover.demand].add(move.to)
    asked = [
        (demand.nova, hosts[root])
        for demand, roots in roots_by_demand.items()
        for root in roots
        if demand.nova
    ]
    return doubts_about(asked)


def zone_changes(moves: Sequence[PlannedMove], fleet: Fleet) -> int | None:
    """How many of the moves go to another zone. None where zones are not known."""
    if fleet.context.missing(Context.hypervisors, Context.aggregates):
        return None
    zone_of = functools.cache(lambda root: fleet.host(root).zone)
    return sum(zone_of(move.origin) != zone_of(move.to) for move in moves)


def _of_lag(moves: Sequence[PlannedMove]) -> list[Words]:
    left, followers = set(), []
    for move in moves:
        if (group := move.mover.group) and (group.uuid, move.to) in left:
            followers.append(move.mover.label)
        if group and move.way is Way.LIVE:
            left.add((group.uuid, move.origin))
    text = (
        "For two minutes after a live migration, Nova may refuse the old host to other members of "
        "the server's group. That concerns {names}. --execute then tries again."
    )
    return [Phrase(text, names=some_of(set(followers)))] if followers else []


def _asks_for_shares(context: Context, purpose: Purpose) -> bool:
    """That takes a request for each server, which is too many for a failover."""
    return context.is_live and purpose is not Purpose.FAILOVER


def _may_have_shares(movers: Sequence[Mover], fleet: Fleet) -> bool:
    return any(
        mover.way in (Way.LIVE, Way.EVACUATE)
        and mover.server
        and mover.server.has_shares is None
        and _TAKES_SHARES in fleet.host(mover.root).traits
        for mover in movers
    )
