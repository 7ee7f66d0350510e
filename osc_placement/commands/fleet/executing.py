"""``placement drain --execute``: the plan is shown and agreed to, and then carried out."""

import contextlib
import signal
from collections.abc import Iterator
from typing import Any

from osc_placement.asking.draining import Draining, DrainVerdict, ExecutedDrain, ExecuteOptions
from osc_placement.asking.maintenance import DrainOptions
from osc_placement.commands.base import EXIT_FAILED, EXIT_FOUND, EXIT_INTERRUPTED, Args, Command
from osc_placement.commands.fleet.plans import confirm, need_a_way_to_ask
from osc_placement.commands.options import executing, selection
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.executed import draw_proposal, question_for
from osc_placement.commands.output.pasting import pasting_of
from osc_placement.commands.output.run_progress import listening
from osc_placement.execution.live import LiveControls
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted
from osc_placement.planning.plans import Drain
from osc_placement.services.endpoints import user_of

EXIT_CODES = {
    DrainVerdict.EMPTY: 0,
    DrainVerdict.STUCK: EXIT_FOUND,
    DrainVerdict.DECLINED: EXIT_FOUND,
    DrainVerdict.FAILED: EXIT_FAILED,
    DrainVerdict.INTERRUPTED: EXIT_INTERRUPTED,
}


def execute_drain(
    command: Command, args: Args, options: DrainOptions
) -> tuple[ExecutedDrain, dict[str, Any]]:
    """Returns what came of the drain, and the object that ``-f json`` prints for it."""
    execute = ExecuteOptions(
        limits=executing.parse_limits(args),
        reason=executing.parse_reason(args),
        partial=args.partial,
    )
    need_a_way_to_ask(command, args)
    source = command.live_source(command.connect(), args.parallel)
    chosen = selection.parse_selection(command, source, args)
    controls = LiveControls(source, user_of(command.manager))
    draining = Draining(source, chosen, options, execute, controls=controls, warn=command.warn)
    # The results must show even if the token has expired by then.
    pasting = pasting_of(command).fixed_for("compute")
    if why := _against_starting(draining.goal.planned.drain, is_partial=args.partial):
        done = draining.decline()
        command.warn(f"Nothing was changed. {why}")
    else:
        _propose(command, args, draining)
        names = Names.in_fleet(draining.agenda.fleet)
        with _termination_as_ctrl_c(), listening(command, names, pasting) as listener:
            done = draining.carry_out(listener)
    return done, done.record(pasting)


def _propose(command: Command, args: Args, draining: Draining) -> None:
    """Show the plan, and return only if the operator agrees or gave --yes."""
    canvas = Canvas(command.app.stderr, is_verbose=command.app.options.verbose_level > 1)
    draw_proposal(canvas, draining, evacuates=args.evacuate)
    canvas.show()
    confirm(command, args, [], question_for(draining))


@contextlib.contextmanager
def _termination_as_ctrl_c() -> Iterator[None]:
    """So that a run which systemd or ``timeout`` ends also says which moves are under way."""
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def _against_starting(plan: Drain, *, is_partial: bool) -> str | None:
    if plan.unseen:
        return str(plan.unseen[0])
    if plan.stuck and not is_partial:
        stuck = counted(len(plan.stuck), "consumer is", "consumers are")
        advice = " --partial moves the others." if plan.moves else ""
        return f"There is no whole plan, since {stuck} stuck.{advice}"
    return None
