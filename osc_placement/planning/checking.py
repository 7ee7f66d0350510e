"""The last step of every plan: its moves are put in order, and each is judged once more.

A search keeps its own counts, for speed. This check shares none of them. It makes the moves on the
fleet one by one, and judges each by the rules that explain uses, so it sees the earlier moves.
"""

import graphlib
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, Words
from osc_placement.planning.plans import PlannedMove, Stuck
from osc_placement.scheduler.filters.neighbours import DifferentHostFilter


def in_order(moves: Sequence[PlannedMove], fleet: Fleet) -> list[PlannedMove]:
    """Host by host, except that a server goes before any that its hint keeps it away from.

    Servers whose host Nova picks go last, so that they take no room that another counts on.
    A host's NUMA cells depend on who came before, so its new servers keep their order.
    """
    name_of = fleet.topology.name_of
    ordered = sorted(moves, key=lambda m: (m.is_forecast, name_of(m.origin), m.consumer))
    ordered = _with_arrivals_as_given(ordered, moves)
    by_uuid = {move.consumer: move for move in ordered}
    sorter = graphlib.TopologicalSorter(dict.fromkeys(by_uuid, ()))
    for uuid, move in by_uuid.items():
        hints = (move.mover.server and move.mover.server.hints) or {}
        for other in hints.get(DifferentHostFilter.hint, ()):
            if other != uuid and other in by_uuid:
                sorter.add(other, uuid)
    try:
        return [by_uuid[uuid] for uuid in sorter.static_order()]
    except graphlib.CycleError:
        # A hint names older servers, so only an edited file has a cycle.
        return ordered


def _with_arrivals_as_given(
    ordered: Sequence[PlannedMove], given: Sequence[PlannedMove]
) -> list[PlannedMove]:
    """The servers that need something inside one host trade places, back to the given order."""
    queues: dict[tuple[str, bool], deque[PlannedMove]] = defaultdict(deque)
    for move in given:
        if move.needs:
            queues[move.to, move.is_forecast].append(move)
    return [queues[one.to, one.is_forecast].popleft() if one.needs else one for one in ordered]


def check(moves: Sequence[PlannedMove], fleet: Fleet) -> tuple[list[PlannedMove], list[Stuck]]:
    """The moves that would be accepted in this order, and the movers of the others."""
    accepted, stuck = [], []

    def is_accepted(so_far: Fleet, move: PlannedMove) -> bool:
        if why := refusal_of(so_far, move):
            text = "After the earlier moves, {host} would refuse it: {why}. Move it by itself."
            words = Phrase(text, host=fleet.topology[move.to], why=why)
            stuck.append(Stuck(move.mover, words, "refused_move"))
            return False
        accepted.append(move)
        return True

    fleet.after(moves, only_if=is_accepted)
    return accepted, stuck


def refusal_of(fleet: Fleet, move: PlannedMove) -> Words | None:
    """Why the move's new host would not take it, in this fleet."""
    return _lack_of_room(fleet, move) or objection_to(fleet, move)


def _lack_of_room(fleet: Fleet, move: PlannedMove) -> Words | None:
    for uuid, amounts in move.claim.items():
        state = fleet.cloud.states[uuid]
        for name, amount in amounts.items():
            if not state.takes(name, amount):
                text = "{provider} does not take {share}"
                return Phrase(text, provider=state.provider, share={name: amount})
    return None


def objection_to(fleet: Fleet, move: PlannedMove) -> Words | None:
    """What one of Nova's filters has against the move's new host."""
    demand, server = move.mover.demand, move.mover.server
    if not (demand and demand.nova and server):
        return None
    # The demand's order stands for many servers, and leaves out their anti-affinity groups.
    order = replace(demand.nova.order, server=server, groups=fleet.context.groups_of(server))
    objections = replace(demand.nova, order=order).objections(fleet.host(move.to))
    return objections[0][1].detail if objections else None
