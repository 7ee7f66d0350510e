"""Draws the limits of an answer, so that a real doubt stands out from the routine ones."""

from collections.abc import Sequence

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model.phrases import Words
from osc_placement.scheduler.order import Caveats, Routine


def draw_caveats(canvas: Canvas, caveats: Caveats) -> None:
    """Doubts come first. The routine assumptions take one line, unless -v asks for all."""
    routine = [one for one in caveats.assumed if isinstance(one, Routine)]
    unusual = [one for one in caveats.assumed if not isinstance(one, Routine)]
    _draw_section(canvas, "Not judged", caveats.unjudged, "yellow")
    if canvas.is_verbose:
        _draw_section(canvas, "Assumed", [*unusual, *routine], "dim")
        return
    _draw_section(canvas, "Assumed", unusual, "")
    if routine:
        summary = ", ".join(one.in_short for one in routine)
        canvas.line()
        title = "Also assumed" if unusual else "Assumed"
        canvas.paragraph(f"{title}: {summary} (-v for more).", style="dim", hanging="  ")


def _draw_section(canvas: Canvas, title: str, sentences: Sequence[Words], style: str) -> None:
    if sentences:
        canvas.line()
        canvas.line(canvas.text(f"{title}:", style))
    for sentence in sentences:
        canvas.paragraph(str(sentence), "  ", style, hanging="  ")
