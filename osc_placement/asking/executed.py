"""What the operator agrees to under --execute, and what came of it."""

import enum
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from osc_placement.api import PlacementError
from osc_placement.asking import Warn
from osc_placement.asking.maintenance import PlannedDrain
from osc_placement.asking.move_commands import command_for
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.results import ExecutedMove, RemainingConsumer, as_json
from osc_placement.execution.controls import Agenda, Remaining
from osc_placement.execution.run import Run, RunReport
from osc_placement.execution.timetable import Limits
from osc_placement.execution.transfers import Event, Listener, MoveResult, Transfer
from osc_placement.model.phrases import sentence
from osc_placement.scheduler.order import Caveats

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class ExecuteOptions:
    """What the operator agrees to, beside the plan's own options."""

    limits: Limits
    partial: bool


class Verdict(enum.Enum):
    """How a drain or a rebalance has ended."""

    #: The goal was read back.
    DONE = enum.auto()
    #: There was no whole plan, so nothing was changed.
    DECLINED = enum.auto()
    #: --partial has done all that could be done.
    PARTIAL = enum.auto()
    FAILED = enum.auto()
    INTERRUPTED = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Executed:
    """What came of a plan."""

    verdict: Verdict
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


def read_last(read: Callable[[], T], tell: Warn) -> T | None:
    """The moves' results must show, even if the services fail or Ctrl-C comes again."""
    try:
        return read()
    except PlacementError as error:
        tell(f"The hosts could not be read: {sentence(error)}")
    except KeyboardInterrupt:
        tell("The hosts were not read.")
    return None


def run_to_the_end(run: Run, agenda: Agenda, listener: Listener) -> tuple[RunReport, Warn]:
    """Also returns a function that tells the operator more, once the run has ended."""
    report = run.carry_out(agenda)

    def tell(text: str) -> None:
        listener(Event(text), report.transfers)

    if report.is_cut_short:
        tell(_last_words(report))
    return report, tell


def _last_words(report: RunReport) -> str:
    running = [one.server.label for one in report.transfers if one.result is MoveResult.RUNNING]
    under_way = f"Under way: {', '.join(running)}." if running else "No move is under way."
    return f"Stopped. {report.stopped} {under_way} To go on, run the same command again."
