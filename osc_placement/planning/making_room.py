"""A drain that may also move servers of other hosts, as few as it can, where that lets it succeed.

Those others are chosen as a rebalance chooses them. The drained servers keep a drain's rules.
"""

import itertools
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace

from osc_placement.model.host import Host
from osc_placement.model.numa.fitting import choose_cells
from osc_placement.model.numa.needs import Needs
from osc_placement.model.phrases import Words
from osc_placement.planning import doubts
from osc_placement.planning.cell_room import outside
from osc_placement.planning.demands import Demand
from osc_placement.planning.destinations import Destinations
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import Drain, Mover, Purpose
from osc_placement.planning.rearranging.checked import checked_search
from osc_placement.planning.rearranging.setting_up import SET_ASIDE, Choices, steps_of
from osc_placement.planning.rearranging.targets import Target, Task
from osc_placement.planning.seating import Seating
from osc_placement.questions.shapes import ENDLESS
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.ways import Obstacle
from osc_placement.sources.parallel import Runner

# The codes of stuck servers for which others could make way. A filter may pass only full hosts.
_CROWDED_OUT = ("no_room", "group", "filter")


def may_help(plain: Drain, planner: Planner, roots: Set[str]) -> bool:
    """A quick look, for a remedy. Each stuck server must have a host that lacks only room."""
    if not _are_all_crowded_out(plain):
        return False
    destinations, needed = planner.destinations, Counter[str]()
    others = destinations.usable - roots - planner.rules.barred
    for mover in plain.movers:
        needed.update(mover.demand.amounts if mover.demand else {})
    if any(n > sum(destinations.free[root][name] for root in others) for name, n in needed.items()):
        return False
    seating = Seating(destinations, roots, planner.rules.barred)
    for group, count in Counter(mover.group for mover in plain.movers if mover.group).items():
        places = (seating.places_left(group, root) for root in others)
        if not any(total >= count for total in itertools.accumulate(places)):
            return False
    demands = {one.mover.demand for one in plain.stuck if one.mover.demand}
    return all(_has_a_host_but_for_room(demand, destinations, others) for demand in demands)


def _are_all_crowded_out(plain: Drain) -> bool:
    return bool(plain.stuck) and all(
        one.code in _CROWDED_OUT and not one.mover.obstacle for one in plain.stuck
    )


def _has_a_host_but_for_room(demand: Demand, destinations: Destinations, others: Set[str]) -> bool:
    for root in others & destinations.meeting(demand.conditions_but_room):
        capacity = destinations.capacity[root]
        is_large_enough = all(capacity[name] >= n for name, n in demand.amounts.items())
        is_large_enough &= _has_cells_large_enough(destinations.hosts[root], demand.needs)
        if is_large_enough and not demand.objection_but_room(root):
            return True
    return False


def _has_cells_large_enough(host: Host, needs: Needs | None) -> bool:
    layout = host.empty_layout if needs and host.known_layout else None
    return not (needs and layout) or choose_cells(layout, needs) is not None


def plan_with_room(
    planner: Planner, roots: Set[str], runner: Runner, set_aside: Set[str] = frozenset()
) -> Drain:
    """It is the plain drain, unless further moves make a whole plan."""
    plain = planner.plan(roots, set_aside)
    if not _are_all_crowded_out(plain) or _might_stray(planner, roots, plain.movers):
        return plain

    def keeps_back(mover: Mover) -> Obstacle | None:
        return SET_ASIDE if mover.consumer.lower() in set_aside else None

    fleet, rules = planner.fleet, planner.rules
    others = planner.destinations.usable - roots - rules.barred
    choices = Choices(fleet, others, rules, keeps_back)
    finder = choices.finder_for(rules)
    drained = [finder.again(mover) for mover in plain.movers]

    checked = checked_search(
        choices,
        lambda: _task(choices, drained),
        runner,
        lambda task: steps_of(plain.moves, task.board),
    )
    found, moves = checked.found, checked.moves
    if not found.score.points:
        is_ruled_out = plain.possible is False and not found.most_points
        caveats = Caveats([*choices.remarks([]), *plain.caveats.assumed], plain.caveats.unjudged)
        caveats.assumed.insert(0, _why_not(is_ruled_out=is_ruled_out))
        if is_ruled_out:
            return replace(plain, caveats=caveats)
        return replace(plain, caveats=caveats, possible=None, exact=False, gave_up=True)

    movers = [move.mover for move in moves]
    unseen = doubts.unseen(movers, fleet, Purpose.DRAIN)
    caveats = doubts.of_moves(moves, fleet, unseen)
    further = [move for move in moves if move.origin not in roots]
    is_fewest = found.exact or (plain.possible is False and len(further) == 1)
    return Drain(
        possible=None if unseen else True,
        exact=is_fewest and checked.task.board.is_whole and not unseen,
        moves=moves,
        stuck=[],
        limited_by=(),
        caveats=Caveats([*choices.remarks(further), *caveats.assumed], caveats.unjudged),
        movers=plain.movers,
        zone_changes=doubts.zone_changes(moves, fleet),
        unseen=unseen,
        gave_up=False,
    )


def _might_stray(planner: Planner, roots: Set[str], movers: Sequence[Mover]) -> bool:
    """Whether Nova might put a server on a host that an option rules out, whatever room is made."""
    hosts = planner.destinations.hosts
    picked = {
        (m.demand, hosts[m.root].zone) for m in movers if m.demand and m.demand.nova_picks_host
    }
    return any(planner.hosts_against_the_options(roots, demand, zone) for demand, zone in picked)


def _task(choices: Choices, drained: Sequence[Mover]) -> Task:
    """Its one target is the room that the drained servers hold. Those set aside keep theirs."""
    board = choices.board({}, drained)
    roots = list(dict.fromkeys(mover.root for mover in drained))
    cells = {cell for root in roots for g in board.guests[root] for cell in outside(g.seat.takes)}
    takes = {cell: board.most_free[cell] for cell in sorted(cells)}
    can_all_leave = all(map(choices.has_a_host, drained))
    targets = [Target.of_cells(roots, takes)] if can_all_leave else []
    return Task(board=board, targets=targets, wanted=1, most_moves=ENDLESS, spreads=True)


def _why_not(*, is_ruled_out: bool) -> Words:
    if is_ruled_out:
        return "No moves of other servers would make a whole plan, so none is planned."
    return "No moves of other servers were found that make a whole plan, so none is planned."
