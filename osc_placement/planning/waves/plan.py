"""Plans one wave after the other, each on the fleet that the earlier ones leave."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.planning import doubts
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import Drain, MoveRules, Purpose, Stuck
from osc_placement.planning.rearranging.board import Board
from osc_placement.planning.rearranging.setting_up import Choices, steps_of
from osc_placement.planning.waves.bounds import Spare
from osc_placement.planning.waves.choosing import Choice, choose
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.parallel import Runner

# Up to so many hosts, a second plan with waves of even size is worth its time.
_MOST_FOR_A_SECOND_PLAN = 300
# A command may name a few more hosts than its moves go to.
_NEARLY_ALL = 0.95


class Wave(NamedTuple):
    """Hosts that are drained together, and the only ones that their drain may use."""

    hosts: Sequence[str]
    to: Sequence[str]
    drain: Drain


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


class _Schedule(NamedTuple):
    """Some waves, and the drain of each host that is in none, tried by itself after them."""

    waves: Sequence[Wave]
    left_over: Sequence[Drain]

    @property
    def moves(self) -> int:
        return sum(len(wave.drain.moves) for wave in self.waves)

    @property
    def rank(self) -> tuple[int, int, int]:
        return len(self.left_over), len(self.waves), self.moves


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

    scheduler = _Scheduler(fleet, board, rules, runner)
    best = scheduler.schedule(hosts, most_hosts)
    servers = sum(len(board.guests[root]) for wave in best.waves for root in wave.hosts)
    if best.moves > servers and len(hosts) <= _MOST_FOR_A_SECOND_PLAN:
        # A wave that is larger than it must be sends servers to hosts that are not serviced yet.
        even_size = math.ceil(len(hosts) / len(best.waves))
        best = min(best, scheduler.schedule(hosts, even_size), key=lambda found: found.rank)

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
    return Waves(
        possible=False if is_ruled_out else (is_all_seen and len(planned) == len(roots)) or None,
        exact=is_least and is_settled and not (best.waves and best.left_over),
        bound=bound,
        waves=best.waves,
        stuck=[stuck for drain in (*never, *best.left_over) for stuck in drain.stuck],
        caveats=_caveats(best, never, fleet),
    )


def _caveats(schedule: _Schedule, never: Sequence[Drain], fleet: Fleet) -> Caveats:
    drains = [wave.drain for wave in schedule.waves]
    unseen = {str(words): words for drain in (*drains, *never) for words in drain.unseen}
    moves = [move for drain in drains for move in drain.moves]
    caveats = doubts.of_moves(moves, fleet, list(unseen.values()))
    remarks: list[Words] = []
    if len(drains) > 1:
        remarks.append("Each wave's hosts are enabled again before the next wave is drained.")
    hosts = (fleet.host(root) for wave in schedule.waves for root in wave.hosts)
    if offline := [host.name for host in hosts if host.is_offline]:
        text = "Hosts that are disabled or down now take no servers after their wave: {names}."
        remarks.append(Phrase(text, names=some_of(offline)))
    return Caveats([*remarks, *caveats.assumed], caveats.unjudged)


@dataclass(frozen=True)
class _Scheduler:
    """The board is quick to try things on. The fleet has the last word."""

    fleet: Fleet
    board: Board
    rules: MoveRules
    runner: Runner

    def schedule(self, hosts: Sequence[str], most_hosts: int) -> _Schedule:
        fleet, board, waiting = self.fleet, self.board, list(hosts)
        waves: list[Wave] = []
        while waiting:
            planner = Planner(fleet, Purpose.DRAIN, self.rules)
            wave = self._next_wave(planner, board, waiting, most_hosts)
            if wave is None:
                # The drain's own search is better at a tight fit than the choosing is.
                alone = {root: planner.plan({root}) for root in waiting}
                root = next((root for root in waiting if not alone[root].stuck), None)
                if root is None:
                    return _Schedule(waves, list(alone.values()))
                wave = self._wave(planner, Choice([root], {m.to for m in alone[root].moves}, 0))
            waves.append(wave)
            waiting = sorted(set(waiting) - set(wave.hosts), key=fleet.topology.name_of)
            fleet = fleet.after(wave.drain.moves)
            board = board.after(steps_of(wave.drain.moves, board))
        return _Schedule(waves, [])

    def _next_wave(
        self, planner: Planner, board: Board, waiting: Sequence[str], most_hosts: int
    ) -> Wave | None:
        candidates = waiting
        while (choice := choose(board, candidates, set(waiting), most_hosts)).hosts:
            wave = self._wave(planner, choice)
            if not (refused := {stuck.mover.root for stuck in wave.drain.stuck}):
                return wave
            candidates = [root for root in candidates if root not in refused]
        return None

    def _wave(self, planner: Planner, choice: Choice) -> Wave:
        """With the chosen destinations, or else with all."""
        roots = set(choice.hosts)
        planner.movers.read_shares(roots, self.runner)
        others = planner.destinations.usable - roots - self.rules.barred
        novas = _novas_choices(planner, roots, others)
        wave = _drained_to(planner, roots, choice.destinations | novas)
        if wave.drain.stuck:
            wave = _drained_to(planner, roots, others)
        used = {move.to for move in wave.drain.moves} | novas
        if wave.drain.stuck or len(used) >= _NEARLY_ALL * len(wave.to):
            return wave
        # With fewer hosts the drain may choose otherwise, so it is planned once more.
        narrower = _drained_to(planner, roots, used)
        return wave if narrower.drain.stuck else narrower


def _novas_choices(planner: Planner, roots: Set[str], others: Set[str]) -> set[str]:
    """The hosts that Nova might pick for a server on a pool. A drain must allow them all."""
    demands = {mover.demand for mover in planner.movers.on(roots) if mover.demand}
    found: set[str] = set()
    for demand in (demand for demand in demands if demand.nova_picks_host):
        found.update(filter(demand.nova_may_pick, others - found))
    return found


def _drained_to(planner: Planner, roots: Set[str], destinations: Set[str]) -> Wave:
    topology = planner.fleet.topology
    drain = planner.barring(set(topology.hosts) - destinations).plan(roots)
    by_name = topology.name_of
    return Wave(sorted(roots, key=by_name), sorted(destinations, key=by_name), drain)
