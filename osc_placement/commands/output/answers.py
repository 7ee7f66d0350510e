"""The answers of explain and fit."""

from collections.abc import Mapping
from typing import Any

from osc_placement.commands.output.canvas import Canvas
from osc_placement.model.phrases import counted, listed

_MOST_HOSTS = 20
_CONSUMERS = "; largest consumers: "


def draw_explanation(canvas: Canvas, answer: Mapping[str, Any], verdict: str) -> None:
    """``verdict`` is the summary without the nearest host, which is drawn in full below."""
    canvas.paragraph(verdict, style="bold")
    canvas.line()
    rows: list[Any] = [canvas.heading("constraint", "hosts that meet it", "match without it", "")]
    for tally in answer["constraints"]:
        blocks = tally["constraint"] in answer["blocking"]
        mark = canvas.text("blocking" if blocks else "", "red")
        rows.append(
            (tally["constraint"], f"{tally['alone']} of {answer['hosts']}", tally["without"], mark)
        )
    canvas.columns(rows, right=(1, 2), indent="  ")
    for host in answer["nearest"]:
        canvas.line()
        uuid = "" if host["name"] == host["uuid"] else f"  {host['uuid']}"
        canvas.line(canvas.text(host["name"], "bold"), canvas.text(uuid, "dim"))
        if not host["reasons"]:
            canvas.line("  ", canvas.text("matches", "green"))
        for reason in host["reasons"]:
            _draw_reason(canvas, reason)


def _draw_reason(canvas: Canvas, reason: Mapping[str, str]) -> None:
    detail, _, consumers = reason["detail"].partition(_CONSUMERS)
    canvas.paragraph(f"{reason['constraint']}: {detail}", "  ", "yellow")
    if consumers:
        canvas.line("    Largest consumers:")
        for consumer in consumers.split(", "):
            canvas.line("      ", consumer)
    advice, _, command = reason["remedy"].partition(": ")
    canvas.paragraph(f"{advice}:" if command else advice, "    ")
    if command:
        # Never wrapped, so that it can be pasted.
        canvas.line("      ", canvas.text(command, "cyan"))


def draw_fit(canvas: Canvas, answer: Mapping[str, Any], explain_line: str) -> None:
    fits, hosts, limits = answer["fits"], answer["hosts"], answer["limited_by"]
    if not fits:
        canvas.paragraph(f"None fits, for want of {listed(limits)}.", style="bold")
        canvas.line("To see why: ", canvas.text(explain_line, "cyan"))
        return
    count = counted(fits, "more fits", "more fit")
    count = count if answer["exact"] else f"At least {count}"
    where = counted(len(hosts), "host")
    canvas.paragraph(f"{count}, on {where}. The limit is {listed(limits)}.", style="bold")
    if not answer["exact"]:
        canvas.paragraph(
            "There are too many ways to combine providers to prove that it is the most."
        )
    canvas.line()
    rows = [(host["name"], host["fits"]) for host in hosts[:_MOST_HOSTS]]
    canvas.columns([canvas.heading("host", "fits"), *rows], right=(1,), indent="  ")
    if rest := hosts[_MOST_HOSTS:]:
        others = counted(len(rest), "more host")
        canvas.line(
            f"  and {sum(host['fits'] for host in rest)} on {others}; -f json lists them all"
        )
