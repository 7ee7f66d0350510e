"""An audit's findings for a person, since seven long columns fit on no terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model.phrases import counted, sentence

_MARGIN = " " * 9
_SEVERITIES = {"error": "red", "warning": "yellow", "info": "cyan"}
_RESULTS = {"changed": "green", "resolved": "green", "skipped": "yellow", "failed": "red"}
_CLEARED = ("changed", "resolved")


def draw_findings(canvas: Canvas, rows: Sequence[Mapping[str, Any]], *, whole: bool) -> None:
    """``whole`` is whether nothing failed, without which silence is no good news."""
    for row in rows:
        severity, result = row["severity"], row.get("result", "")
        canvas.flow(
            canvas.text(severity.ljust(len(_MARGIN) - 2), _SEVERITIES[severity]),
            canvas.text(row["kind"], "bold"),
            row["name"],
            canvas.text(f"[{result}]", _RESULTS[result]) if result in _RESULTS else "",
            margin=_MARGIN,
        )
        if row["consumer"]:
            canvas.line(_MARGIN, f"Consumer {row['consumer']}")
        canvas.paragraph(sentence(row["detail"]), _MARGIN)
        if result not in _CLEARED:
            # In one piece however long, to be pasted.
            canvas.line(_MARGIN, canvas.text("$ ", "dim"), row["remedy"])
        canvas.line()
    canvas.line(_summary(rows, whole))


def _summary(rows: Sequence[Mapping[str, Any]], whole: bool) -> str:
    left = Counter(row["severity"] for row in rows if row.get("result") not in _CLEARED)
    nouns = {"error": "error", "warning": "warning", "info": "note"}
    counts = ", ".join(counted(left[key], noun) for key, noun in nouns.items() if left[key])
    if cleared := len(rows) - left.total():
        return f"{counted(cleared, 'finding')} cleared; {counts or 'nothing'} left."
    if counts:
        return f"{counts}."
    return "No findings." if whole else "No findings, but the audit is not whole."
