"""Carries a drain out: a first plan to agree to, the run, and what came of it."""

import enum
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from osc_placement.api import InvalidInput, PlacementError
from osc_placement.asking import Warn
from osc_placement.asking.drain_goal import DrainGoal, HostsState
from osc_placement.asking.maintenance import (
    DrainOptions,
    PlannedDrain,
    against_evacuating,
    read_for_drain,
)
from osc_placement.asking.move_commands import command_for
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.results import ExecutedMove, RemainingConsumer, as_json
from osc_placement.execution.controls import Clock, Controls, Remaining
from osc_placement.execution.run import Run, RunReport
from osc_placement.execution.timetable import Limits
from osc_placement.execution.transfers import Event, Listener, MoveResult, Transfer
from osc_placement.model.context import Context
from osc_placement.model.phrases import sentence, some_of
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source


@dataclass(frozen=True, kw_only=True)
class ExecuteOptions:
    """What the operator agrees to, beside the plan's own options."""

    limits: Limits
    #: For the hosts that are disabled.
    reason: str
    partial: bool


class DrainVerdict(enum.Enum):
    """How a drain has ended."""

    EMPTY = enum.auto()
    #: There was no whole plan, so nothing was changed.
    DECLINED = enum.auto()
    #: --partial has left only what is stuck.
    STUCK = enum.auto()
    FAILED = enum.auto()
    INTERRUPTED = enum.auto()


@dataclass(frozen=True, kw_only=True)
class ExecutedDrain:
    """What came of a drain."""

    verdict: DrainVerdict
    #: The last plan, which says who is stuck.
    planned: PlannedDrain
    caveats: Caveats
    transfers: Collection[Transfer]
    #: None if the hosts could not be read.
    remaining: Sequence[Remaining] | None

    def record(self, pasting: Pasting) -> dict[str, Any]:
        """The plan's keys in their order, and then ``remaining``."""
        record: dict[str, Any] = as_json(self.planned.result(pasting))
        record.update(
            moves=[as_json(_executed_move(transfer, pasting)) for transfer in self.transfers],
            assumed=list(map(str, self.caveats.assumed)),
            unjudged=list(map(str, self.caveats.unjudged)),
            zone_changes=None if record["zone_changes"] is None else self.zone_changes,
            remaining=None,
        )
        if self.remaining is not None:
            record["remaining"] = [
                as_json(
                    RemainingConsumer(consumer=r.consumer, server=r.server_name, from_=r.host_name)
                )
                for r in self.remaining
            ]
        return record

    @property
    def zone_changes(self) -> int:
        """Of the moves that were made."""
        return sum(one.changes_zone for one in self.transfers if one.result is MoveResult.MOVED)


def _executed_move(transfer: Transfer, pasting: Pasting) -> ExecutedMove:
    server = transfer.server
    command = command_for(server.uuid, transfer.way, transfer.asked_host)
    return ExecutedMove(
        consumer=server.uuid,
        server=server.label,
        from_=transfer.origin.name,
        to=transfer.to.name if transfer.to else None,
        allocations=transfer.claim,
        command=None if transfer.is_adopted else pasting.line(command),
        way=transfer.way.value,
        result=transfer.result.value,
        detail=transfer.detail,
    )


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
        warn: Warn,
        clock: Clock = time,
    ) -> None:
        problem = read_for_drain(source, selection, options)
        source.context.require("--execute", Context.servers, Context.migrations)
        if options.evacuate and (why := against_evacuating(problem)):
            raise InvalidInput(f"Nothing was changed. {why}")
        self.options, self._controls, self._clock = execute, controls, clock
        self.goal = DrainGoal(
            problem,
            self._controls,
            reason=execute.reason,
            leaves_stuck=execute.partial or execute.limits.keep_going,
        )
        self.agenda = self.goal.first_plan(clock, execute.limits.move_timeout, warn)

    def decline(self) -> ExecutedDrain:
        """The answer for a plan that is not carried out."""
        fleet = self.agenda.fleet
        transfers = [Transfer.planned(move, fleet) for move in self.agenda.moves]
        return ExecutedDrain(
            verdict=DrainVerdict.DECLINED,
            planned=self.goal.planned,
            caveats=self.goal.caveats,
            transfers=transfers,
            remaining=self._controls.remaining(self.goal.hosts),
        )

    def carry_out(self, listener: Listener) -> ExecutedDrain:
        run = Run(self.goal, self._controls, self.options.limits, listener, self._clock)
        report = run.carry_out(self.agenda)

        def tell(text: str) -> None:
            listener(Event(text), report.transfers)

        if report.is_cut_short:
            tell(_last_words(report))
        state = self._read_state(tell) if report.stopped else self.goal.state
        if state and state.enabled:
            tell(f"Not disabled, so that new servers may arrive: {some_of(state.enabled)}.")
        return ExecutedDrain(
            verdict=self._verdict(report, state),
            planned=self.goal.planned,
            caveats=self.goal.caveats,
            transfers=report.transfers,
            remaining=state.remaining if state else None,
        )

    def _read_state(self, tell: Warn) -> HostsState | None:
        """The moves' results must show, even if the services fail or Ctrl-C comes again."""
        try:
            return self.goal.read_state()
        except PlacementError as error:
            tell(f"The hosts could not be read: {sentence(error)}")
        except KeyboardInterrupt:
            tell("The hosts were not read.")
        return None

    def _verdict(self, report: RunReport, state: HostsState | None) -> DrainVerdict:
        if report.is_interrupted:
            return DrainVerdict.INTERRUPTED
        results = {transfer.result for transfer in report.transfers}
        if state is None or state.enabled or results & {MoveResult.FAILED, MoveResult.RUNNING}:
            return DrainVerdict.FAILED
        stuck = {one.mover.consumer for one in self.goal.planned.drain.stuck}
        if not (state.remaining or stuck):
            return DrainVerdict.EMPTY
        are_all_stuck = all(one.consumer in stuck for one in state.remaining)
        if self.options.partial and are_all_stuck and not report.stopped:
            return DrainVerdict.STUCK
        return DrainVerdict.FAILED


def _last_words(report: RunReport) -> str:
    running = [one.server.label for one in report.transfers if one.result is MoveResult.RUNNING]
    under_way = f"Under way: {', '.join(running)}." if running else "No move is under way."
    return f"Stopped. {report.stopped} {under_way} To go on, run the same command again."
