"""Plans the fewest moves that reach a goal. ``rearranging`` has the search, and ``aims`` the goals.

What a plan claims is counted afresh on the fleet after its moves, and never taken from the search.
"""

import fnmatch
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, some_of
from osc_placement.planning import doubts
from osc_placement.planning.aims import Aim, Count, Groups
from osc_placement.planning.plans import Drain, Mover, MoveRules, Purpose, Stuck
from osc_placement.planning.rearranging.checked import Checked, checked_search
from osc_placement.planning.rearranging.clearing import Clearing
from osc_placement.planning.rearranging.setting_up import SET_ASIDE, Choices
from osc_placement.planning.rearranging.targets import Task
from osc_placement.questions.shapes import ENDLESS
from osc_placement.scheduler.order import Caveats
from osc_placement.scheduler.ways import Obstacle
from osc_placement.sources.parallel import Runner

#: In ``limited_by``, where more moves would get further.
MAX_MOVES = "--max-moves"

_NO_HOST = (
    "No other host that is selected, enabled and in its zone would take it, even if it were "
    "empty. 'placement explain --server' tells why."
)
_NO_PLACE = (
    "No plan was found that mends its group. Too few of the selected hosts in its zone are both "
    "allowed by the group and able to take it. Enable or add another host."
)


@dataclass(frozen=True, kw_only=True)
class Rebalance(Drain):
    """A plan towards a goal. It is ``exact`` if no plan does better, nor as well in fewer moves."""

    before: Count
    after: Count
    #: The best count that is not ruled out.
    bound: int


@dataclass(frozen=True, kw_only=True)
class Rebalancer:
    """Plans for some hosts of one fleet, by their roots' UUIDs."""

    fleet: Fleet
    roots: Set[str]
    rules: MoveRules
    #: Shell patterns for the names and the projects of servers that stay.
    leave: Sequence[str] = ()
    #: For the look-ups of the chosen servers' Manila shares.
    runner: Runner

    def plan(
        self, aim: Aim, most_moves: int | None = None, set_aside: Set[str] = frozenset()
    ) -> Rebalance:
        """The servers that are ``set_aside`` do not move."""
        fleet, roots = self.fleet, self.roots

        def keeps_back(mover: Mover) -> Obstacle | None:
            return SET_ASIDE if mover.consumer.lower() in set_aside else self._left_alone(mover)

        choices = Choices(fleet, roots, self.rules, keeps_back)
        before = aim.count(fleet, roots)
        checked = checked_search(
            choices, lambda: self._task(choices, aim, before, most_moves), self.runner
        )
        moves, moved = checked.moves, fleet.after(checked.moves)
        after = aim.count(moved, roots) if moves else before
        if not aim.is_better(after.number, before.number):
            moves, moved, after = [], fleet, before
        return self._answer(aim, choices, checked._replace(moves=moves), moved, before, after)

    def _task(self, choices: Choices, aim: Aim, before: Count, most_moves: int | None) -> Task:
        board = choices.board(aim.allowances(self.fleet, self.roots))
        targets = aim.targets(choices, board)
        wanted = ENDLESS
        if aim.is_met(before.number):
            wanted = 0
        elif aim.enough is not None:
            wanted = before.number - aim.enough if aim.counts_faults else aim.enough
        return Task(
            board=replace(board, is_whole=board.is_whole and targets.are_all),
            targets=targets.each,
            wanted=wanted,
            most_moves=ENDLESS if most_moves is None else most_moves,
            spreads=aim.counts_faults,
        )

    def _answer(
        self,
        aim: Aim,
        choices: Choices,
        checked: Checked,
        moved: Fleet,
        before: Count,
        after: Count,
    ) -> Rebalance:
        fleet, (moves, found, task) = self.fleet, checked
        chosen = [move.mover for move in moves]
        unseen = doubts.unseen(chosen, fleet, Purpose.DRAIN)
        is_met = aim.is_met(after.number)
        is_done = is_met or aim.enough is None

        def as_count(points: int) -> int:
            return before.number - points if aim.counts_faults else points

        bound = as_count(found.most_points)
        is_as_searched = as_count(found.score.points) == after.number or (is_met and found.exact)
        is_proved = found.exact and is_as_searched and task.board.is_whole and after.is_exact
        remarks = Caveats(choices.remarks(moves))
        if not is_met:
            remarks.assumed += _of_full_hosts(choices, moved)
        limited_by = () if is_met else after.limited_by
        if not is_met and _could_go_on(checked):
            limited_by = (MAX_MOVES,)
        return Rebalance(
            possible=None if is_done and moves and unseen else is_done,
            exact=(is_met and not moves) or (is_proved and not unseen),
            moves=moves,
            stuck=[] if is_done else self._stuck(aim, choices, moved, task),
            limited_by=limited_by,
            caveats=Caveats.joined([remarks, doubts.of_moves(moves, fleet, unseen), after.caveats]),
            movers=chosen,
            zone_changes=doubts.zone_changes(moves, fleet),
            unseen=unseen if moves else [],
            gave_up=not is_done and not aim.is_better(aim.enough or 0, bound),
            before=before,
            after=after,
            bound=after.number if aim.is_better(after.number, bound) else bound,
        )

    def _left_alone(self, mover: Mover) -> Obstacle | None:
        for pattern in self.leave:
            if matches_leave(pattern, mover.consumer, self.fleet):
                return Obstacle(
                    "left_alone", Phrase("--leave {glob} keeps it there.", glob=pattern)
                )
        return None

    def _stuck(self, aim: Aim, choices: Choices, moved: Fleet, task: Task) -> list[Stuck]:
        """Of the consumers that are in the way, those that could not be moved."""
        in_the_way, stuck = aim.in_the_way(moved, self.roots, task.targets), []
        movers = (mover for some in choices.movers.values() for mover in some)
        for mover in (mover for mover in movers if mover.consumer.lower() in in_the_way):
            if mover.obstacle:
                stuck.append(Stuck(mover, mover.obstacle.reason, mover.obstacle.code))
            elif not choices.has_a_host(mover):
                stuck.append(Stuck(mover, _NO_HOST, "no_host"))
            elif isinstance(aim, Groups):
                stuck.append(Stuck(mover, _NO_PLACE, "group"))
        return stuck


def _of_full_hosts(choices: Choices, moved: Fleet) -> list[Phrase]:
    """A limit on servers can be why a goal is not met, though the goal counts something else."""
    destinations, names_by_filter = choices.destinations, defaultdict(list)
    if not destinations.server_limits:
        return []
    for host in map(moved.host, choices.open):
        if destinations.places_left(host) <= 0:
            names_by_filter[destinations.strictest_limit(host.uuid)].append(host.name)
    text = "{name} lets no further server onto {hosts}."
    by_filter = sorted(names_by_filter.items())
    return [Phrase(text, name=name, hosts=some_of(hosts)) for name, hosts in by_filter]


def matches_leave(pattern: str, consumer: str, fleet: Fleet) -> bool:
    """By the name or the ID of the server, or of its project."""
    server, claim = fleet.context.server(consumer.lower()), fleet.consumer(consumer.lower())
    project = (server and server.project_id) or (claim and claim.project_id) or ""
    names = [consumer.lower(), server and server.name, project]
    names.append((fleet.context.projects or {}).get(project))
    return any(name and fnmatch.fnmatchcase(name, pattern) for name in names)


def _could_go_on(checked: Checked) -> bool:
    """Whether a greedy plan would score more, if there were no limit on moves."""
    task, score = checked.task, checked.found.score
    if task.most_moves == ENDLESS:
        return False
    unlimited = replace(task, most_moves=ENDLESS, wanted=score.points + 1)
    return Clearing(unlimited, spreads=False, start=score.steps).run().points > score.points
