"""A rebalance as the goal of a run. Later plans aim at what the operator agreed to, and no more."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from osc_placement.asking import Warn, own_moves
from osc_placement.asking.rebalancing import PlannedRebalance, RebalanceProblem, read_for_rebalance
from osc_placement.execution.controls import Agenda, Clock, Controls, Look
from osc_placement.execution.transfers import Event
from osc_placement.model.phrases import Words, counted
from osc_placement.planning.aims import Count
from osc_placement.planning.rebalance import MAX_MOVES
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.selection import Selection


class RebalanceGoal:
    """The hosts are those of the first plan, in every later one too."""

    chooses_servers = True

    #: The plan that the operator has seen, and the last one.
    first: PlannedRebalance
    planned: PlannedRebalance

    def __init__(self, problem: RebalanceProblem, controls: Controls, *, takes_less: bool) -> None:
        """With ``takes_less``, moves go on when the goal has come out of reach."""
        self._problem, self._controls = problem, controls
        self._takes_less = takes_less or problem.aim.enough is None
        #: Those of every plan so far.
        self.caveats = Caveats()
        #: What the last look at the cloud counted. None if servers may have moved since.
        self.count: Count | None = None
        self._adopted: set[str] = set()
        self._read_back: Agenda | None = None

    def first_plan(self, clock: Clock, timeout: float, warn: Warn) -> Agenda:
        """It only reads."""
        if own_moves.wait_for(self._own_departures(), self._controls, clock, timeout, warn):
            self._read_again()
        under_way = self._own_departures()
        self._adopted = {look.server.uuid for look in under_way if look.server}
        fleet = own_moves.as_if_ended(self._problem.fleet, under_way)
        agenda = self._agenda(replace(self._problem, fleet=fleet), self._adopted, under_way)
        self.first = self.planned
        return agenda

    def prepare(self, tell: Callable[[Event], None]) -> None:
        """No host is disabled."""

    def plan(self, set_aside: Set[str]) -> Agenda:
        agenda, self._read_back = self._read_back or self._plan_afresh(set_aside), None
        return agenda

    def read_back(self, set_aside: Set[str]) -> Words | None:
        agenda = self._plan_afresh(set_aside)
        if not agenda.moves:
            self.count = self.planned.drain.before
            return None
        self._read_back = agenda
        agreed = self.first.drain.after.number
        return f"The count is {self.planned.drain.before.number}, where the plan had {agreed}."

    def count_afresh(self) -> Count:
        self._read_again()
        problem = self._problem
        return problem.aim.count(problem.fleet, problem.roots)

    def _plan_afresh(self, set_aside: Set[str]) -> Agenda:
        self._read_again()
        aim, agreed = self._problem.aim, self.first.drain.after.number
        if not aim.is_met(agreed):
            aim = replace(aim, enough=agreed)
        agenda = self._agenda(replace(self._problem, aim=aim), set_aside, under_way=())
        return replace(agenda, blocker=self._blocker())

    def _own_departures(self) -> list[Look]:
        return own_moves.own_departures(self._problem.fleet, self._problem.roots, self._controls)

    def _read_again(self) -> None:
        hosts = Selection(among=frozenset(self._problem.roots))
        source, options = self._controls.fresh_source(), self._problem.options
        # The warnings would be those of the first read.
        self._problem = read_for_rebalance(source, hosts, options, lambda _: None)

    def _agenda(
        self, problem: RebalanceProblem, set_aside: Set[str], under_way: Sequence[Look]
    ) -> Agenda:
        most_moves = problem.options.max_moves
        if most_moves is not None:
            most_moves = max(0, most_moves - len(set_aside - self._adopted))
        self.planned = problem.plan(most_moves, set_aside)
        plan = self.planned.drain
        self.caveats = Caveats.joined([self.caveats, plan.caveats])
        return Agenda(
            fleet=self.planned.fleet,
            rules=problem.rules,
            moves=plan.moves,
            origins=problem.roots,
            under_way=under_way,
        )

    def _blocker(self) -> Words | None:
        plan, most_moves = self.planned.drain, self._problem.options.max_moves
        if plan.unseen:
            return plan.unseen[0]
        if plan.possible or self._takes_less:
            return None
        if most_moves and MAX_MOVES in plan.limited_by:
            return f"The goal now takes more than {counted(most_moves, 'move')}."
        return "There is no whole plan any more."
