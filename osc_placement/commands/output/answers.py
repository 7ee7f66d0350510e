"""The answer of explain, as a record and as a drawing."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.caveats import draw_caveats
from osc_placement.commands.output.fits import quota_record
from osc_placement.commands.output.history import draw_history
from osc_placement.commands.output.pasting import command_line, worded
from osc_placement.model import units
from osc_placement.model.history import FailedAction
from osc_placement.model.naming import Names, servers_of
from osc_placement.model.phrases import counted, readable
from osc_placement.questions.explanation import Explanation
from osc_placement.questions.reasons import Reason
from osc_placement.scheduler.order import Caveats

if TYPE_CHECKING:
    from osc_placement.commands.base import Command


def _action_record(action: FailedAction | None) -> dict[str, object] | None:
    return dataclasses.asdict(action) | {"hosts": list(action.hosts)} if action else None


class Answer:
    """An explanation, with the names that its UUIDs have in the other services."""

    def __init__(self, command: "Command", found: Explanation, names: Names) -> None:
        self._command, self._found, self._names = command, found, names
        largest = {
            who: host.uuid
            for host, reasons in found.nearest
            for reason in reasons
            for who, _ in reason.consumers
        }
        self._servers = (servers_of(command.context, largest) if largest else None) or {}

    def record(self, *, is_named: bool) -> dict[str, object]:
        """``is_named`` is whether the user chose the hosts that it gives reasons for."""
        found, named = self._found, self._names.within
        summary = named(found.summary)
        if not found.has_host and found.nearest and found.nearest[0].reasons:
            host, reasons = found.nearest[0]
            first = min(reasons, key=lambda reason: reason.constraint not in found.blocking)
            opening = "On" if is_named else "The nearest is"
            summary += f" {opening} {self._names.of(host.uuid)}: {named(first.detail)}."
            summary += f" {worded(self._command, first.remedy)}"
        if found.moves:
            summary += f" {worded(self._command, found.moves)}"
        return {
            "hosts": found.hosts,
            "matching": found.matching,
            "summary": summary,
            "constraints": [dataclasses.asdict(tally) for tally in found.constraints],
            "blocking": list(found.blocking),
            "nearest": [
                {"name": host.name, "uuid": host.uuid, "reasons": [*map(self._reason, reasons)]}
                for host, reasons in found.nearest
            ],
            "usable": found.usable,
            "filters": [{"filter": name, "hosts": left} for name, left in found.filters],
            "query": found.query,
            "assumed": list(found.assumed),
            "unjudged": list(found.unjudged),
            "flavor": found.flavor,
            "fault": found.fault,
            "failed_action": _action_record(found.failed_action),
            "asked": found.asked,
            "fits": found.fits,
            "quota": quota_record(found.quota),
        }

    def _largest(self, reason: Reason, spelled: Callable[[int], str] = str) -> list[str]:
        named = {who: f" {label}" for who, (label, _) in self._servers.items()}
        return [
            f"{who} ({spelled(amount)}){named.get(who, '')}" for who, amount in reason.consumers
        ]

    def _reason(self, reason: Reason) -> dict[str, str]:
        largest = ", ".join(self._largest(reason))
        detail = self._names.within(reason.detail) + (largest and f"; largest consumers: {largest}")
        return {
            "code": reason.code,
            "constraint": reason.constraint,
            "detail": detail,
            "remedy": worded(self._command, reason.remedy),
        }

    def draw(self, canvas: Canvas) -> None:
        found = self._found
        draw_history(canvas, found)
        canvas.paragraph(" ".join(map(self._names.drawn, found.verdict)), style="bold")
        if found.is_about_hosts or canvas.is_verbose:
            self._draw_constraints(canvas)
        if found.is_about_hosts or (canvas.is_verbose and not found.is_refused):
            self._draw_filters(canvas)
        if not found.is_refused:
            self._draw_hosts(canvas)
        # What was not judged is in the summary.
        draw_caveats(canvas, Caveats(assumed=found.caveats.assumed))

    def _draw_hosts(self, canvas: Canvas) -> None:
        found, told = self._found, set[tuple[str, str]]()
        for host, reasons in found.nearest:
            canvas.line()
            name = self._names.short(host.uuid)
            uuid = "" if name == host.uuid else host.uuid
            canvas.flow(canvas.text(name, "bold"), canvas.text(uuid, "dim"))
            if not reasons:
                canvas.line("  ", canvas.text("matches", "green"))
            for reason in reasons:
                self._draw_reason(canvas, reason, told)
        if found.moves:
            canvas.line()
            canvas.paragraph(f"{self._names.drawn(found.moves.advice)}:")
            canvas.line("  ", canvas.text(command_line(self._command, found.moves), "cyan"))

    def _draw_constraints(self, canvas: Canvas) -> None:
        found = self._found
        if all(tally.alone == found.hosts == found.matching for tally in found.constraints):
            return
        title = f"constraint of {found.flavor}" if found.flavor else "constraint"
        rows: list[Any] = [canvas.heading(title, "hosts with it", "match without it", "")]
        for label, alone, without in map(dataclasses.astuple, found.constraints):
            mark = canvas.text("blocking" if label in found.blocking else "", "red")
            rows.append((self._names.within(label), f"{alone} of {found.hosts}", without, mark))
        canvas.line()
        canvas.columns(rows, right=(1, 2), indent="  ", clipped=[0])

    def _draw_filters(self, canvas: Canvas) -> None:
        """Up to the one at which the hosts run out."""
        found = self._found
        if not found.filters or not (found.matching or found.filters[0][1]):
            return
        canvas.line()
        if all(left == found.matching for _, left in found.filters) and not canvas.is_verbose:
            judged = counted(len(found.filters), "filter")
            canvas.line(
                f"  Every host that Placement offers passes the {judged} that could be judged."
            )
            return
        rows: list[Any] = [canvas.heading("Nova's filter", "hosts left", "")]
        for name, left in found.filters:
            rows.append((name, left, canvas.text("" if left else "blocking", "red")))
            if not left:
                break
        canvas.columns(rows, right=(1,), indent="  ")

    def _draw_reason(self, canvas: Canvas, reason: Reason, told: set[tuple[str, str]]) -> None:
        """``told`` has the advice and the command lines that were already given."""
        detail = self._names.drawn(reason.detail)
        canvas.paragraph(f"{self._names.within(reason.constraint)}: {detail}", "  ", "yellow", "  ")
        if reason.consumers:
            canvas.line("    Largest consumers:")
            spelled = functools.partial(units.quantity, str(reason.detail.values["name"]))
            for consumer in self._largest(reason, spelled):
                canvas.paragraph(consumer, "      ", hanging="  ")
        advice, line = readable(reason.remedy.advice), command_line(self._command, reason.remedy)
        if (advice, line) in told:
            return
        if any(line and line == old for _, old in told):
            # What is left of it is the amount to free.
            canvas.paragraph(f"{advice.partition('. ')[0]}.", "    ")
        else:
            canvas.paragraph(f"{advice}{':' if line else ''}", "    ")
            if line:
                # Never wrapped, so that it can be pasted.
                canvas.line("      ", canvas.text(line, "cyan"))
        told.add((advice, line))
