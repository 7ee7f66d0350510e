"""Plans one wave after the other, each on the fleet that the earlier ones leave."""

import functools
import math
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

from osc_placement.model.fleet import Fleet
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import Drain, MoveRules, Purpose
from osc_placement.planning.rearranging.board import Board
from osc_placement.planning.rearranging.setting_up import steps_of
from osc_placement.planning.waves.choosing import Choice, choose_by_lot
from osc_placement.sources.parallel import Runner

# Up to so many hosts, a second plan with waves of even size is worth its time.
_MOST_FOR_EVEN_WAVES = 300
_MOST_TRIES, _SERVERS_IN_ALL_TRIES = 20, 1_000
# A command may name a few more hosts than its moves go to.
_NEARLY_ALL = 0.95


class Wave(NamedTuple):
    """Hosts that are drained together, and the only ones that their drain may use."""

    hosts: Sequence[str]
    to: Sequence[str]
    drain: Drain


class Schedule(NamedTuple):
    """Some waves, and the drain of each host that is in none, tried by itself after them."""

    waves: Sequence[Wave]
    left_over: Sequence[Drain]

    @property
    def moves(self) -> int:
        return sum(len(wave.drain.moves) for wave in self.waves)

    @property
    def rank(self) -> tuple[int, int, int, int]:
        zone_changes = sum(wave.drain.zone_changes or 0 for wave in self.waves)
        return len(self.left_over), len(self.waves), zone_changes, self.moves


@dataclass(frozen=True)
class Scheduler:
    """The board is quick to try things on. The fleet has the last word."""

    fleet: Fleet
    board: Board
    rules: MoveRules
    runner: Runner
    choose: Callable[[Board, Sequence[str], Set[str], int], Choice]

    def schedule(self, hosts: Sequence[str], most_hosts: int) -> Schedule:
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
                    return Schedule(waves, list(alone.values()))
                wave = self._wave(planner, Choice([root], {m.to for m in alone[root].moves}, 0))
            waves.append(wave)
            waiting = sorted(set(waiting) - set(wave.hosts), key=fleet.topology.name_of)
            fleet = fleet.after(wave.drain.moves)
            board = board.after(steps_of(wave.drain.moves, board))
        return Schedule(waves, [])

    def _next_wave(
        self, planner: Planner, board: Board, waiting: Sequence[str], most_hosts: int
    ) -> Wave | None:
        candidates = waiting
        while (choice := self.choose(board, candidates, set(waiting), most_hosts)).hosts:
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


def best_schedule(
    first: Scheduler, hosts: Sequence[str], most_hosts: int, least_waves: int
) -> Schedule:
    """The smaller the cloud is, the more plans are tried."""
    best = first.schedule(hosts, most_hosts)
    servers = sum(len(first.board.guests[root]) for root in hosts)
    for seed in range(min(_MOST_TRIES, _SERVERS_IN_ALL_TRIES // max(1, servers))):
        if not best.waves or best.rank <= (0, least_waves, 0, servers):
            break
        by_lot = functools.partial(choose_by_lot, lot=Random(seed), is_choosy=seed % 3 != 1)
        other = replace(first, choose=by_lot)
        best = min(best, other.schedule(hosts, most_hosts), key=lambda found: found.rank)
    if best.moves > servers and len(hosts) <= _MOST_FOR_EVEN_WAVES:
        # A wave that is larger than it must be sends servers to hosts that are not serviced yet.
        even_size = math.ceil(len(hosts) / len(best.waves))
        best = min(best, first.schedule(hosts, even_size), key=lambda found: found.rank)
    return best
