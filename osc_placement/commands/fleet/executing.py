"""``--execute`` of drain and rebalance: the plan is shown and agreed to, and then carried out."""

import contextlib
import signal
from collections.abc import Iterator
from typing import Any

from osc_placement.asking.draining import Draining
from osc_placement.asking.executed import Executed, ExecuteOptions, Verdict
from osc_placement.asking.maintenance import DrainOptions
from osc_placement.asking.pasting import Pasting
from osc_placement.asking.rebalance_run import ExecutedRebalance, RebalanceRun
from osc_placement.asking.rebalancing import RebalanceOptions
from osc_placement.commands.base import EXIT_FAILED, EXIT_FOUND, EXIT_INTERRUPTED, Args, Command
from osc_placement.commands.fleet.plans import confirm, need_a_way_to_ask
from osc_placement.commands.options import executing, selection
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.executed import (
    draw_proposal,
    draw_terms,
    question_about,
    question_for,
)
from osc_placement.commands.output.pasting import pasting_of
from osc_placement.commands.output.rebalance import draw_rebalance
from osc_placement.commands.output.run_progress import listening
from osc_placement.execution.controls import Agenda, Controls
from osc_placement.execution.live import LiveControls
from osc_placement.execution.transfers import Listener
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted
from osc_placement.planning.plans import Drain
from osc_placement.services.endpoints import user_of
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

EXIT_CODES = {
    Verdict.DONE: 0,
    Verdict.PARTIAL: EXIT_FOUND,
    Verdict.DECLINED: EXIT_FOUND,
    Verdict.FAILED: EXIT_FAILED,
    Verdict.INTERRUPTED: EXIT_INTERRUPTED,
}


def execute_drain(
    command: Command, args: Args, options: DrainOptions
) -> tuple[Executed, dict[str, Any]]:
    """Returns what came of the drain, and the object that ``-f json`` prints for it."""
    reason = executing.parse_reason(args)
    source, chosen, execute, controls = _connect(command, args)
    run = Draining(
        source, chosen, options, execute, controls=controls, reason=reason, warn=command.warn
    )
    pasting = _lasting_pasting(command)
    if why := _against_draining(run.goal.planned.drain, is_partial=args.partial):
        done = run.decline()
        command.warn(f"Nothing was changed. {why}")
    else:
        canvas = _canvas_on_stderr(command)
        draw_proposal(canvas, run, pasting, evacuates=args.evacuate)
        with _agreed(command, args, canvas, question_for(run), run.agenda, pasting) as listener:
            done = run.carry_out(listener)
    return done, done.record(pasting)


def execute_rebalance(
    command: Command, args: Args, options: RebalanceOptions
) -> tuple[ExecutedRebalance, dict[str, Any]]:
    """Returns what came of the rebalance, and the object that ``-f json`` prints for it."""
    source, chosen, execute, controls = _connect(command, args)
    run = RebalanceRun(source, chosen, options, execute, controls=controls, warn=command.warn)
    pasting, agenda = _lasting_pasting(command), run.agenda
    why = _against_rebalancing(run.goal.first.drain, is_partial=args.partial)
    if why or not (agenda.moves or agenda.under_way):
        done = run.decline()
        command.warn(f"Nothing was changed. {why or 'There is no move to make.'}")
    else:
        canvas = _canvas_on_stderr(command)
        draw_rebalance(canvas, run.goal.first)
        canvas.line()
        draw_terms(canvas, agenda, execute.limits)
        with _agreed(command, args, canvas, question_about(agenda), agenda, pasting) as listener:
            done = run.carry_out(listener)
    return done, done.record(pasting)


def _connect(command: Command, args: Args) -> tuple[Source, Selection, ExecuteOptions, Controls]:
    execute = ExecuteOptions(limits=executing.parse_limits(args), partial=args.partial)
    need_a_way_to_ask(command, args)
    source = command.live_source(command.connect(), args.parallel)
    chosen = selection.parse_selection(command, source, args)
    return source, chosen, execute, LiveControls(source, user_of(command.manager))


def _lasting_pasting(command: Command) -> Pasting:
    """The results must show even if the token has expired by then."""
    return pasting_of(command).fixed_for("compute")


def _canvas_on_stderr(command: Command) -> Canvas:
    return Canvas(command.app.stderr, is_verbose=command.app.options.verbose_level > 1)


@contextlib.contextmanager
def _agreed(
    command: Command, args: Args, proposal: Canvas, question: str, agenda: Agenda, pasting: Pasting
) -> Iterator[Listener]:
    """Show the plan, and enter only if the operator agrees or gave --yes."""
    proposal.show()
    confirm(command, args, [], question)
    names = Names.in_fleet(agenda.fleet)
    with _termination_as_ctrl_c(), listening(command, names, pasting) as listener:
        yield listener


@contextlib.contextmanager
def _termination_as_ctrl_c() -> Iterator[None]:
    """So that a run which systemd or ``timeout`` ends also says which moves are under way."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def _against_draining(plan: Drain, *, is_partial: bool) -> str | None:
    if plan.unseen:
        return str(plan.unseen[0])
    if plan.stuck and not is_partial:
        stuck = counted(len(plan.stuck), "consumer is", "consumers are")
        advice = " --partial moves the others." if plan.moves else ""
        return f"There is no whole plan, since {stuck} stuck.{advice}"
    return None


def _against_rebalancing(plan: Drain, *, is_partial: bool) -> str | None:
    if plan.unseen:
        return str(plan.unseen[0])
    if not (plan.possible or is_partial):
        advice = " --partial makes its moves all the same." if plan.moves else ""
        return f"The plan falls short of the goal.{advice}"
    return None
