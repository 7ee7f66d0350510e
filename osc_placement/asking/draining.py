"""Carries a drain out: a first plan to agree to, the run, and what came of it."""

import time

from osc_placement.api import InvalidInput
from osc_placement.asking import Warn
from osc_placement.asking.drain_goal import DrainGoal, HostsState
from osc_placement.asking.executed import (
    Executed,
    ExecuteOptions,
    Verdict,
    read_last,
    run_to_the_end,
)
from osc_placement.asking.maintenance import (
    DrainOptions,
    against_evacuating,
    read_for_drain,
)
from osc_placement.execution.controls import Clock, Controls
from osc_placement.execution.run import Run, RunReport
from osc_placement.execution.transfers import Listener, Transfer
from osc_placement.model.context import Context
from osc_placement.model.phrases import some_of
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source


class Draining:
    """Making one reads the cloud and plans. Only ``carry_out`` changes anything."""

    def __init__(
        self,
        source: Source,
        selection: Selection,
        options: DrainOptions,
        execute: ExecuteOptions,
        *,
        controls: Controls,
        reason: str,
        warn: Warn,
        clock: Clock = time,
    ) -> None:
        """``reason`` is for the hosts that are disabled."""
        problem = read_for_drain(source, selection, options)
        source.context.require("--execute", Context.servers, Context.migrations)
        if options.evacuate and (why := against_evacuating(problem)):
            raise InvalidInput(f"Nothing was changed. {why}")
        self.options, self._controls, self._clock = execute, controls, clock
        self.goal = DrainGoal(
            problem,
            self._controls,
            reason=reason,
            leaves_stuck=execute.partial or execute.limits.keep_going,
        )
        self.agenda = self.goal.first_plan(clock, execute.limits.move_timeout, warn)

    def decline(self) -> Executed:
        """The answer for a plan that is not carried out."""
        fleet = self.agenda.fleet
        transfers = [Transfer.planned(move, fleet) for move in self.agenda.moves]
        return Executed(
            verdict=Verdict.DECLINED,
            planned=self.goal.planned,
            caveats=self.goal.caveats,
            transfers=transfers,
            remaining=self._controls.remaining(self.goal.hosts),
        )

    def carry_out(self, listener: Listener) -> Executed:
        run = Run(self.goal, self._controls, self.options.limits, listener, self._clock)
        report, tell = run_to_the_end(run, self.agenda, listener)
        state = read_last(self.goal.read_state, tell) if report.stopped else self.goal.state
        if state and state.enabled:
            tell(f"Not disabled, so that new servers may arrive: {some_of(state.enabled)}.")
        return Executed(
            verdict=self._verdict(report, state),
            planned=self.goal.planned,
            caveats=self.goal.caveats,
            transfers=report.transfers,
            remaining=state.remaining if state else None,
        )

    def _verdict(self, report: RunReport, state: HostsState | None) -> Verdict:
        if report.is_interrupted:
            return Verdict.INTERRUPTED
        if state is None or state.enabled or report.has_failed_or_running_moves:
            return Verdict.FAILED
        stuck = {one.mover.consumer for one in self.goal.planned.drain.stuck}
        if not (state.remaining or stuck):
            return Verdict.DONE
        are_all_stuck = all(one.consumer in stuck for one in state.remaining)
        if self.options.partial and are_all_stuck and not report.stopped:
            return Verdict.PARTIAL
        return Verdict.FAILED
