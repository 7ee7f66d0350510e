"""What is drawn before a plan is carried out, and afterwards."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from osc_placement.asking.draining import Draining
from osc_placement.asking.executed import Executed, Verdict
from osc_placement.asking.pasting import Pasting
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.moves import draw_drain, draw_stuck
from osc_placement.commands.output.run_progress import tally
from osc_placement.execution.controls import Agenda
from osc_placement.execution.timetable import Limits
from osc_placement.execution.transfers import HostLabel, MoveResult, Transfer
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import Way, is_cold_restart
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, first_few, listed, some_of
from osc_placement.planning.plans import PlannedMove

_MOST_MOVES, _MOST_NAMES, _MOST_DETAILS = 24, 6, 8
# In the order in which they are listed: those that need attention first.
_STYLES = {
    MoveResult.FAILED: "red",
    MoveResult.RUNNING: "yellow",
    MoveResult.SKIPPED: "",
    MoveResult.NOT_STARTED: "dim",
    MoveResult.MOVED: "green",
}


def draw_proposal(canvas: Canvas, draining: Draining, pasting: Pasting, *, evacuates: bool) -> None:
    """The plan, and what the operator must know before agreeing to it."""
    planned, agenda = draining.goal.planned, draining.agenda
    if planned.drain.movers or not agenda.under_way:
        draw_drain(canvas, planned, pasting)
        canvas.line()
    draw_terms(canvas, agenda, draining.options.limits)
    if evacuates:
        for warning in _of_evacuation(draining):
            canvas.paragraph(warning, style="yellow")


def draw_terms(canvas: Canvas, agenda: Agenda, limits: Limits) -> None:
    if under_way := [look.server.label for look in agenda.under_way if look.server]:
        names = some_of(under_way, _MOST_NAMES)
        canvas.paragraph(f"Under way already, and followed to the end: {names}.")
    for sentence in _of_limits(limits, agenda.moves):
        canvas.paragraph(sentence)
    if restarts := sum(is_cold_restart(move.way, move.mover.server) for move in agenda.moves):
        text = f"{counted(restarts, 'running server')} will be restarted."
        canvas.paragraph(text, style="yellow")


def _of_limits(limits: Limits, moves: Sequence[PlannedMove]) -> Iterator[str]:
    if len(moves) < 2:
        return
    at_once = counted(limits.max_migrations, "move runs", "moves run")
    yield f"At most {at_once} at once, and {limits.per_host} of them for any one host."
    forecasts = sum(move.is_forecast for move in moves)
    if min(forecasts, limits.max_migrations) > limits.per_host:
        yield (
            f"Nova picks the host for {forecasts} of the servers, and might pick the same for "
            f"each. So those go {limits.per_host} at a time, unless you raise --per-host."
        )


def _of_evacuation(draining: Draining) -> Iterator[str]:
    moves = [move for move in draining.agenda.moves if move.way is Way.EVACUATE]
    hosts = some_of((host.name for host in draining.goal.hosts), _MOST_NAMES)
    yield (
        f"{hosts} must be powered off. A host that is only down may still run its guests, "
        "and two copies of a guest can corrupt its volumes."
    )
    if disks := sum(_has_local_disk(move, draining.agenda.fleet) for move in moves):
        yield (
            f"The local disks of {counted(disks, 'server')} will be lost, unless the hosts "
            "share their storage. Nova builds them anew from their images."
        )
    elif moves:
        yield "No local disk will be lost."


def _has_local_disk(move: PlannedMove, fleet: Fleet) -> bool:
    holders = [uuid for uuid, amounts in move.mover.claim.items() if "DISK_GB" in amounts]
    if holders:
        return not fleet.topology.pools.issuperset(holders)
    # With a flavor whose disk is 0, the root disk has its image's size and is not claimed.
    server = move.mover.server
    return bool(server and server.has_image and server.flavor and not server.flavor.root_gb)


def question_for(draining: Draining) -> str:
    hosts = draining.goal.hosts_to_disable
    if enabled := [host.name for host in hosts if host.hypervisor and host.hypervisor.enabled]:
        which = enabled[0] if len(enabled) == 1 else counted(len(enabled), "host")
        return question_about(draining.agenda, f"disable {which}")
    return question_about(draining.agenda)


def question_about(agenda: Agenda, *first_steps: str) -> str:
    steps = list(first_steps)
    verbs = Counter("evacuate" if move.way is Way.EVACUATE else "move" for move in agenda.moves)
    steps += [f"{verb} {counted(count, 'server')}" for verb, count in verbs.items()]
    if agenda.under_way:
        steps.append(f"finish {counted(len(agenda.under_way), 'move')}")
    if not steps:
        # A server may yet arrive, or become free to move.
        return "Nothing needs to change now. Check that, and move whatever turns up?"
    text = listed(steps)
    return f"{text[0].upper()}{text[1:]}?"


def draw_executed(canvas: Canvas, done: Executed, pasting: Pasting) -> None:
    names = Names.in_fleet(done.planned.fleet)
    if done.verdict is Verdict.DECLINED:
        draw_drain(canvas, done.planned, pasting)
        return
    canvas.paragraph(_summary(done, names), style="bold")
    draw_transfers(canvas, done.transfers, names)
    draw_stuck(canvas, done.planned.drain.stuck, names)
    if done.remaining:
        labels = [one.label for one in done.remaining]
        canvas.line()
        text = f"Still on the drained hosts: {first_few(labels, _MOST_NAMES)}"
        canvas.paragraph(text, style="yellow", hanging="  ")


def draw_transfers(canvas: Canvas, transfers: Collection[Transfer], names: Names) -> None:
    in_order = sorted(transfers, key=lambda one: list(_STYLES).index(one.result))
    if in_order:
        canvas.line()
        _draw_moves(canvas, in_order, names)
    _draw_details(canvas, in_order)


def _summary(done: Executed, names: Names) -> str:
    hosts = done.planned.hosts
    subject = f"{names.short(hosts[0])} is" if len(hosts) == 1 else f"These {len(hosts)} hosts are"
    if done.remaining is None or (done.planned.drain.stuck and not done.remaining):
        state = f"{subject} not known to be empty"
    elif done.remaining:
        state = f"{subject} not empty"
    elif done.verdict is Verdict.DONE:
        state = f"{subject} empty"
    else:
        state = f"{subject} empty, but the drain did not end well"
    sentences = [f"{state}: {tally(done.transfers)}." if done.transfers else f"{state}."]
    if done.zone_changes:
        sentences.append(
            f"{counted(done.zone_changes, 'server has', 'servers have')} changed zone."
        )
    return " ".join(sentences)


def _draw_moves(canvas: Canvas, transfers: Sequence[Transfer], names: Names) -> None:
    def short(place: HostLabel | None) -> str:
        if place is None:
            return ""
        return names.short(place.root) if place.root else place.name

    rows: list[Sequence[object]] = [canvas.heading("server", "from", "to", "", "")]
    for one in transfers[:_MOST_MOVES]:
        result = canvas.text(one.result.replace("_", " "), _STYLES[one.result])
        rows.append((one.server.label, short(one.origin), short(one.to), one.way, result))
    canvas.columns(rows, indent="  ", clipped=[1, 2, 0])
    if more := len(transfers[_MOST_MOVES:]):
        canvas.line(f"  and {counted(more, 'more move')}")


def _draw_details(canvas: Canvas, transfers: Sequence[Transfer]) -> None:
    """Of the moves that need attention. The others' were told as they came."""
    wanting = (MoveResult.FAILED, MoveResult.RUNNING)
    troubled = [one for one in transfers if one.result in wanting and one.detail]
    for transfer in troubled[:_MOST_DETAILS]:
        canvas.line()
        canvas.paragraph(f"{transfer.server.label}: {transfer.detail}", hanging="  ")
