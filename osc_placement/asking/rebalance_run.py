"""Carries a rebalance out: a first plan to agree to, the run, and what came of it."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from osc_placement.asking import Warn
from osc_placement.asking.executed import (
    Executed,
    ExecuteOptions,
    Verdict,
    read_last,
    run_to_the_end,
)
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.rebalance_goal import RebalanceGoal
from osc_placement.asking.rebalancing import PlannedRebalance, RebalanceOptions, read_for_rebalance
from osc_placement.execution.controls import Clock, Controls
from osc_placement.execution.run import Run, RunReport
from osc_placement.execution.transfers import Listener, MoveResult, Transfer
from osc_placement.model.context import Context
from osc_placement.planning.aims import Count
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class ExecutedRebalance(Executed):
    """``planned`` has the count that was read back as its ``after``, unless that failed."""

    planned: PlannedRebalance
    is_read_back: bool

    def record(self, pasting: Pasting) -> dict[str, Any]:
        record = super().record(pasting)
        if not self.is_read_back:
            record.update(possible=None, exact=False, after=None, empty_hosts=None)
        return record


class RebalanceRun:
    """Making one reads the cloud and plans. Only ``carry_out`` changes anything."""

    def __init__(
        self,
        source: Source,
        selection: Selection,
        options: RebalanceOptions,
        execute: ExecuteOptions,
        *,
        controls: Controls,
        warn: Warn,
        clock: Clock = time,
    ) -> None:
        problem = read_for_rebalance(source, selection, options, warn)
        source.context.require("--execute", Context.servers, Context.migrations)
        self.options, self._controls, self._clock = execute, controls, clock
        takes_less = execute.partial or execute.limits.keep_going
        self.goal = RebalanceGoal(problem, controls, takes_less=takes_less)
        self.agenda = self.goal.first_plan(clock, execute.limits.move_timeout, warn)

    def decline(self) -> ExecutedRebalance:
        """The answer for a plan that is not carried out, or that has nothing to carry out."""
        first, fleet = self.goal.first, self.agenda.fleet
        transfers = [Transfer.planned(move, fleet) for move in self.agenda.moves]
        verdict = Verdict.DONE if first.drain.possible and not transfers else Verdict.DECLINED
        return self._executed(verdict, first, transfers, is_read_back=True)

    def carry_out(self, listener: Listener) -> ExecutedRebalance:
        run = Run(self.goal, self._controls, self.options.limits, listener, self._clock)
        report, tell = run_to_the_end(run, self.agenda, listener)
        count = self.goal.count or read_last(self.goal.count_afresh, tell)
        planned = self._outcome(count, report) if count else self.goal.first
        verdict = self._verdict(report, count)
        return self._executed(verdict, planned, report.transfers, is_read_back=count is not None)

    def _executed(
        self,
        verdict: Verdict,
        planned: PlannedRebalance,
        transfers: Collection[Transfer],
        *,
        is_read_back: bool,
    ) -> ExecutedRebalance:
        # No host is drained, so nobody remains on one.
        return ExecutedRebalance(
            verdict=verdict,
            planned=planned,
            caveats=self.goal.caveats,
            transfers=transfers,
            remaining=[],
            is_read_back=is_read_back,
        )

    def _outcome(self, count: Count, report: RunReport) -> PlannedRebalance:
        """The first plan, with what has come of it."""
        first, last = self.goal.first, self.goal.planned
        plan, aim = first.drain, first.aim
        moved = sum(one.result is MoveResult.MOVED for one in report.transfers)
        is_as_planned = (count.number, moved) == (plan.after.number, len(plan.moves))
        is_done = self._is_done(count, report)
        why = plan if is_as_planned else last.drain
        outcome = replace(
            plan,
            possible=is_done,
            exact=plan.exact and is_as_planned,
            stuck=[] if is_done else why.stuck,
            limited_by=() if aim.is_met(count.number) else why.limited_by,
            after=count,
            bound=count.number if aim.is_better(count.number, plan.bound) else plan.bound,
        )
        return replace(first, drain=outcome)

    def _is_done(self, count: Count, report: RunReport) -> bool:
        """A goal of "max" is met once a fresh plan has had nothing more to do."""
        aim = self.goal.first.aim
        return aim.is_met(count.number) if aim.enough is not None else not report.stopped

    def _verdict(self, report: RunReport, count: Count | None) -> Verdict:
        if report.is_interrupted:
            return Verdict.INTERRUPTED
        if count is None or report.has_failed_or_running_moves:
            return Verdict.FAILED
        if self._is_done(count, report):
            return Verdict.DONE
        return Verdict.PARTIAL if self.options.partial and not report.stopped else Verdict.FAILED
