"""Draws what happened to a server. Nova's words stay as they are, and are never taken for ours."""

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model.history import FailedAction
from osc_placement.model.phrases import listed
from osc_placement.questions.explanation import Explanation


def draw_history(canvas: Canvas, found: Explanation) -> None:
    if found.fault is None and found.failed_action is None:
        return
    if found.fault is not None:
        canvas.paragraph(f"Nova's fault: {_one_line(found.fault)}", style="red", hanging="  ")
    if action := found.failed_action:
        canvas.paragraph(_of_action(action), style="yellow", hanging="  ")
        if action.message and _one_line(action.message) not in _one_line(found.fault or ""):
            canvas.paragraph(_one_line(action.message), "  ")
    if found.traceback and canvas.is_verbose:
        for line in found.traceback.splitlines():
            canvas.line("  ", canvas.text(line, "dim"))
    elif found.traceback:
        canvas.line("  ", canvas.text("-v shows the traceback.", "dim"))
    canvas.line()


def _of_action(action: FailedAction) -> str:
    text = f"Failed action: {action.action}"
    if action.time:
        text += f" at {action.time}"
    if action.hosts:
        text += f", on {listed(action.hosts)}"
    return f"{text} ({action.request_id})."


def _one_line(message: str) -> str:
    return " ".join(message.split())
