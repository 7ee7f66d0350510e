"""The answer of rebalance as a drawing, before and after it is carried out."""

from osc_placement.asking.executed import Verdict
from osc_placement.asking.rebalance_run import ExecutedRebalance
from osc_placement.asking.rebalancing import PlannedRebalance
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.caveats import draw_caveats
from osc_placement.commands.output.executed import draw_transfers
from osc_placement.commands.output.moves import draw_moves, draw_stuck
from osc_placement.commands.output.run_progress import tally
from osc_placement.model.naming import Names
from osc_placement.model.phrases import Phrase, counted, first_few, listed, readable
from osc_placement.planning.aims import Aim, Below, Empty, RoomFor

_MOST_HOSTS = 20


def draw_rebalance(canvas: Canvas, planned: PlannedRebalance) -> None:
    plan, names = planned.drain, Names.in_fleet(planned.fleet)
    counts = f"{_what_counts(planned.aim)}: {plan.before.number} now"
    if plan.moves:
        counts += f", and {plan.after.number} after {counted(len(plan.moves), 'move')}"
    canvas.paragraph(f"{counts}. {_verdict(planned)}", style="bold")
    if sentences := [*_of_limits(planned, names), *_of_proof(planned)]:
        canvas.paragraph(" ".join(sentences))
    _draw_hosts(canvas, planned, names)
    draw_stuck(canvas, plan.stuck, names)
    draw_moves(canvas, plan.moves, names)
    draw_caveats(canvas, plan.caveats)


def draw_rebalanced(canvas: Canvas, done: ExecutedRebalance) -> None:
    planned, plan = done.planned, done.planned.drain
    if done.verdict is Verdict.DECLINED or not done.transfers:
        draw_rebalance(canvas, planned)
        return
    names = Names.in_fleet(planned.fleet)
    now, state = "not known", "It is not known whether the goal is met"
    if done.is_read_back:
        now, state = str(plan.after.number), f"The goal is {'met' if plan.possible else 'not met'}"
    counts = f"{_what_counts(planned.aim)}: {plan.before.number} before, and {now} now."
    canvas.paragraph(f"{state}: {tally(done.transfers)}. {counts}", style="bold")
    if done.is_read_back:
        _draw_hosts(canvas, planned, names)
    draw_transfers(canvas, done.transfers, names)
    draw_stuck(canvas, plan.stuck, names)


def _what_counts(aim: Aim) -> str:
    if isinstance(aim, RoomFor) and aim.nova:
        return f"Room for {aim.nova.order.flavor.name}"
    if isinstance(aim, RoomFor):
        (group,) = aim.request.groups.values()
        return readable(Phrase("Room for {share}", share=group.resources))
    if isinstance(aim, Below):
        return f"Hosts fuller than {aim.percent:g}%"
    return "Empty hosts" if isinstance(aim, Empty) else "Broken groups"


def _verdict(planned: PlannedRebalance) -> str:
    plan, enough = planned.drain, planned.aim.enough
    if plan.possible is None:
        return "That is by what could be seen, and Nova may refuse the moves."
    if enough is None and plan.moves:
        return "That is the most." if plan.bound == plan.after.number else "That is the best found."
    if enough is None:
        return "No move adds to that." if plan.exact else "No move was found that adds to that."
    if plan.possible:
        return "That meets the goal." if plan.moves else "The goal is met already."
    if plan.gave_up:
        return f"No plan was found that gets to {enough}."
    return f"No plan gets to {enough}."


def _of_limits(planned: PlannedRebalance, names: Names) -> list[str]:
    limits = planned.drain.limited_by
    return [f"The limit is {names.within(listed(limits))}."] if limits else []


def _of_proof(planned: PlannedRebalance) -> list[str]:
    plan = planned.drain
    if not planned.aim.is_met(plan.after.number) and plan.bound != plan.after.number:
        return [f"It is not ruled out that a plan gets to {plan.bound}."]
    if not plan.moves:
        return []
    return ["No plan does it in fewer moves." if plan.exact else "Fewer moves are not ruled out."]


def _draw_hosts(canvas: Canvas, planned: PlannedRebalance, names: Names) -> None:
    if hosts := planned.drain.after.hosts:
        label = "Empty, and still enabled" if isinstance(planned.aim, Empty) else "Still fuller"
        shown = first_few(list(map(names.short, hosts)), _MOST_HOSTS)
        canvas.line()
        canvas.paragraph(f"{label}: {shown}", hanging="  ")
