"""Sets the hosts that no plan can empty aside, plans the others, and says what is proved."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.planning import doubts
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import Drain, MoveRules, Purpose, Stuck
from osc_placement.planning.rearranging.setting_up import Choices
from osc_placement.planning.waves.bounds import Spare
from osc_placement.planning.waves.choosing import choose
from osc_placement.planning.waves.scheduling import Schedule, Scheduler, Wave, best_schedule
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.parallel import Runner


@dataclass(frozen=True, kw_only=True)
class Waves:
    """A plan that services some hosts, as far as they can be emptied."""

    #: None where a host is left out without a proof, or where something unseen could decide.
    possible: bool | None
    #: Whether no plan has fewer waves, nor as many with fewer moves.
    exact: bool
    #: No plan for the hosts of these waves has fewer.
    bound: int
    waves: Sequence[Wave]
    stuck: Sequence[Stuck]
    caveats: Caveats


def plan_waves(
    fleet: Fleet, roots: Set[str], rules: MoveRules, most_hosts: int | None, runner: Runner
) -> Waves:
    """``roots`` are the hosts that are still to be serviced."""
    choices = Choices(fleet, roots, rules, as_a_drain=True)
    board = choices.board({})
    spare = Spare(board, keeps_zones=rules.keeps_zone)
    hopeless = [
        root
        for root, movers in choices.movers.items()
        if not all(map(choices.has_a_host, movers)) or spare.is_too_large(root)
    ]
    hosts = sorted(roots - set(hopeless), key=fleet.topology.name_of)
    most_hosts = most_hosts or max(1, len(hosts))

    scheduler = Scheduler(fleet, board, rules, runner, choose)
    best = best_schedule(scheduler, hosts, most_hosts, spare.least_waves(hosts, most_hosts))

    planner = Planner(fleet, Purpose.DRAIN, rules)
    never = [planner.plan({root}) for root in hopeless]
    planned = [root for wave in best.waves for root in wave.hosts]
    bound = spare.least_waves(planned, most_hosts)
    # Without a first wave, nothing can change for the hosts that are left over.
    refusals = never if best.waves else [*never, *best.left_over]
    is_ruled_out = any(drain.possible is False for drain in refusals)
    is_all_seen = all(wave.drain.possible for wave in best.waves)
    is_settled = is_all_seen and all(drain.possible is False for drain in refusals)
    is_least = len(best.waves) == bound and best.moves == sum(len(board.guests[r]) for r in planned)
    possible = None
    if is_ruled_out:
        possible = False
    elif is_all_seen and len(planned) == len(roots):
        possible = True
    return Waves(
        possible=possible,
        exact=is_least and is_settled and not (best.waves and best.left_over),
        bound=bound,
        waves=best.waves,
        stuck=[stuck for drain in (*never, *best.left_over) for stuck in drain.stuck],
        caveats=_caveats(best, never, fleet),
    )


def _caveats(schedule: Schedule, never: Sequence[Drain], fleet: Fleet) -> Caveats:
    drains = [wave.drain for wave in schedule.waves]
    unseen = {str(words): words for drain in (*drains, *never) for words in drain.unseen}
    moves = [move for drain in drains for move in drain.moves]
    caveats = doubts.of_moves(moves, fleet, list(unseen.values()))
    remarks: list[Words] = []
    if len(drains) > 1:
        remarks.append("Each wave's hosts are enabled again before the next wave is drained.")
    if drains and schedule.left_over:
        remarks.append("A host for which no wave was found is judged as it is after the last one.")
    hosts = (fleet.host(root) for wave in schedule.waves for root in wave.hosts)
    if offline := [host.name for host in hosts if host.is_offline]:
        text = "Hosts that are disabled or down now take no servers after their wave: {names}."
        remarks.append(Phrase(text, names=some_of(offline)))
    return Caveats([*remarks, *caveats.assumed], caveats.unjudged)
