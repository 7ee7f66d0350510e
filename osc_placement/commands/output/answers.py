"""The answers of explain and fit, as records and as drawings."""

import dataclasses
from typing import TYPE_CHECKING, Any

from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.pasting import command_line, worded
from osc_placement.model.phrases import counted, listed
from osc_placement.questions.explain import Explanation
from osc_placement.questions.fit import Fit
from osc_placement.questions.reasons import Reason

if TYPE_CHECKING:
    from osc_placement.commands.base import Command

_MOST_HOSTS = 20


def explanation_record(
    command: "Command", found: Explanation, *, is_named: bool
) -> dict[str, object]:
    """``is_named`` is whether the user chose the hosts that it gives reasons for."""
    summary = found.summary
    if found.nearest and not found.matching:
        host, reasons = found.nearest[0]
        first = min(reasons, key=lambda reason: reason.constraint not in found.blocking)
        opening = "On" if is_named else "The nearest is"
        summary += f" {opening} {host.name}: {first.detail}. {worded(command, first.remedy)}"
    return {
        "hosts": found.hosts,
        "matching": found.matching,
        "summary": summary,
        "constraints": [dataclasses.asdict(tally) for tally in found.constraints],
        "blocking": list(found.blocking),
        "nearest": [
            {
                "name": host.name,
                "uuid": host.uuid,
                "reasons": [_record(command, r) for r in reasons],
            }
            for host, reasons in found.nearest
        ],
    }


def _record(command: "Command", reason: Reason) -> dict[str, str]:
    largest = ", ".join(f"{who} ({amount})" for who, amount in reason.consumers)
    detail = str(reason.detail) + (largest and f"; largest consumers: {largest}")
    remedy = worded(command, reason.remedy)
    return {
        "code": reason.code,
        "constraint": reason.constraint,
        "detail": detail,
        "remedy": remedy,
    }


def draw_explanation(canvas: Canvas, command: "Command", found: Explanation) -> None:
    canvas.paragraph(found.summary, style="bold")
    canvas.line()
    rows: list[Any] = [canvas.heading("constraint", "hosts that meet it", "match without it", "")]
    for tally in found.constraints:
        mark = canvas.text("blocking" if tally.constraint in found.blocking else "", "red")
        rows.append((tally.constraint, f"{tally.alone} of {found.hosts}", tally.without, mark))
    canvas.columns(rows, right=(1, 2), indent="  ")
    for host, reasons in found.nearest:
        canvas.line()
        uuid = "" if host.name == host.uuid else f"  {host.uuid}"
        canvas.line(canvas.text(host.name, "bold"), canvas.text(uuid, "dim"))
        if not reasons:
            canvas.line("  ", canvas.text("matches", "green"))
        for reason in reasons:
            _draw_reason(canvas, reason, command_line(command, reason.remedy))


def _draw_reason(canvas: Canvas, reason: Reason, line: str) -> None:
    canvas.paragraph(f"{reason.constraint}: {reason.detail}", "  ", "yellow")
    if reason.consumers:
        canvas.line("    Largest consumers:")
    for who, amount in reason.consumers:
        canvas.line(f"      {who} ({amount})")
    canvas.paragraph(f"{reason.remedy.advice}{':' if line else ''}", "    ")
    if line:
        # Never wrapped, so that it can be pasted.
        canvas.line("      ", canvas.text(line, "cyan"))


def draw_fit(canvas: Canvas, found: Fit, explain_line: str) -> None:
    fits, hosts, limits = found.fits, found.hosts, found.limited_by
    if not fits:
        canvas.paragraph(f"None fits, for want of {listed(limits)}.", style="bold")
        canvas.line("To see why: ", canvas.text(explain_line, "cyan"))
        return
    count = counted(fits, "more fits", "more fit")
    count = count if found.exact else f"At least {count}"
    where = counted(len(hosts), "host")
    canvas.paragraph(f"{count}, on {where}. The limit is {listed(limits)}.", style="bold")
    if not found.exact:
        canvas.paragraph(
            "There are too many ways to combine providers to prove that it is the most."
        )
    canvas.line()
    rows = [(host.provider.name, host.fits) for host in hosts[:_MOST_HOSTS]]
    canvas.columns([canvas.heading("host", "fits"), *rows], right=(1,), indent="  ")
    if rest := hosts[_MOST_HOSTS:]:
        others = counted(len(rest), "more host")
        canvas.line(f"  and {sum(host.fits for host in rest)} on {others}; -f json lists them all")
