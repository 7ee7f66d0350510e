"""The answer of waves, as a drawing."""

from osc_placement.asking.pasting import Pasting
from osc_placement.asking.waves import PlannedWaves
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.caveats import draw_caveats
from osc_placement.commands.output.moves import draw_stuck, of_zone_changes
from osc_placement.model.moves import is_cold_restart
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, first_few
from osc_placement.planning.waves.plan import Waves

_MOST_WAVES, _MOST_NAMES, _LONGEST_COMMAND = 20, 6, 200


def draw_waves(canvas: Canvas, planned: PlannedWaves, pasting: Pasting) -> None:
    plan, names = planned.plan, Names.in_fleet(planned.fleet)
    canvas.paragraph(_summary(plan), style="bold")
    if stuck_hosts := list(dict.fromkeys(names.short(one.mover.root) for one in plan.stuck)):
        verb = "In no wave" if plan.possible is False else "No wave was found for"
        canvas.paragraph(f"{verb}: {first_few(stuck_hosts, _MOST_NAMES)}.", style="yellow")
    for number, wave in enumerate(plan.waves[:_MOST_WAVES], start=1):
        hosts = first_few(list(map(names.short, wave.hosts)), _MOST_NAMES)
        canvas.line()
        moves = counted(len(wave.drain.moves), "move")
        canvas.paragraph(f"Wave {number}, with {moves}: {hosts}", hanging="  ")
        if command := planned.command_for(wave):
            line = pasting.line(command)
            if number > 1 and len(line) > _LONGEST_COMMAND:
                canvas.paragraph("Its command is too long to show here; -f json has it.", "  ")
            else:
                # Never wrapped, so that it can be pasted.
                canvas.line("  ", canvas.text(line, "cyan"))
    if more := len(plan.waves[_MOST_WAVES:]):
        canvas.line()
        canvas.line(f"and {counted(more, 'more wave')}; -f json lists them all")
    draw_stuck(canvas, plan.stuck, names)
    draw_caveats(canvas, plan.caveats)


def _summary(plan: Waves) -> str:
    if not plan.waves:
        return "No host can be emptied." if plan.stuck else "No host is left to service."
    hosts = counted(sum(len(wave.hosts) for wave in plan.waves), "host")
    moves = [move for wave in plan.waves for move in wave.drain.moves]
    waves = counted(len(plan.waves), "wave")
    sentences = [f"{hosts} can be serviced in {waves}, with {counted(len(moves), 'move')}."]
    if plan.bound < len(plan.waves):
        sentences.append(f"No plan has fewer than {counted(plan.bound, 'wave')}.")
    elif plan.bound > 1:
        sentences.append("No plan has fewer waves.")
    if changes := sum(wave.drain.zone_changes or 0 for wave in plan.waves):
        sentences.append(of_zone_changes(changes))
    if restarts := sum(is_cold_restart(move.way, move.mover.server) for move in moves):
        sentences.append(f"{counted(restarts, 'move restarts its', 'moves restart their')} server.")
    if plan.caveats.unjudged:
        sentences.append("Some of it was not judged.")
    return " ".join(sentences)
