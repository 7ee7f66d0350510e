"""The answers of drain and failover, as drawings."""

import itertools
from collections.abc import Sequence

from osc_placement.commands.output.answers import draw_caveats
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.naming import Names
from osc_placement.model.phrases import counted, first_few, listed
from osc_placement.questions.moves.drain import Drain
from osc_placement.questions.moves.failover import Failover
from osc_placement.questions.moves.movers import Mover, Way

_MOST_ROWS, _MOST_NAMES, _MOST_REASONS = 30, 6, 8
_WAYS = {Way.LIVE: "live", Way.COLD: "cold", Way.EVACUATION: "evacuate", None: ""}
_SURVIVES = {True: ("yes", "green"), False: ("no", "red"), None: ("unknown", "yellow")}


def _label(mover: Mover) -> str:
    return mover.server.label if mover.server else mover.consumer


def draw_drain(canvas: Canvas, plan: Drain, names: Names, hosts: Sequence[str]) -> None:
    canvas.paragraph(_drain_summary(plan, names, hosts), style="bold")
    by_reason: dict[str, list[str]] = {}
    for mover, reason in plan.stuck:
        by_reason.setdefault(names.drawn(reason), []).append(_label(mover))
    reasons = sorted(by_reason.items(), key=lambda pair: -len(pair[1]))
    for text, labels in reasons[:_MOST_REASONS]:
        canvas.line()
        canvas.paragraph(f"Stuck: {first_few(labels, _MOST_NAMES)}", style="yellow", hanging="  ")
        canvas.paragraph(text, "  ")
    if others := sum(len(labels) for _, labels in reasons[_MOST_REASONS:]):
        canvas.line(f"and {others} more stuck; -f json lists them all")
    if plan.moves:
        canvas.line()
        rows = [
            (_label(mover), names.short(mover.root), names.short(to), _WAYS[mover.way])
            for mover, to, _ in plan.moves[:_MOST_ROWS]
        ]
        canvas.columns(
            [canvas.heading("server", "from", "to", ""), *rows], indent="  ", clipped=[1, 2]
        )
    if more := len(plan.moves[_MOST_ROWS:]):
        canvas.line(f"  and {counted(more, 'more move')}; -f json lists them all")
    draw_caveats(canvas, plan.caveats)


def _drain_summary(plan: Drain, names: Names, hosts: Sequence[str]) -> str:
    what = names.short(hosts[0]) if len(hosts) == 1 else f"These {len(hosts)} hosts"
    if plan.possible and not plan.moves:
        return f"{what} {'is' if len(hosts) == 1 else 'are'} empty already."
    if plan.possible:
        targets = counted(len({move.to for move in plan.moves}), "host")
        text = f"{what} can be emptied, in {counted(len(plan.moves), 'move')} to {targets}."
        return text + " Some of it was not judged." * bool(plan.caveats.unjudged)
    opening = f"{what} cannot be emptied" if plan.possible is False else "The search gave up"
    bound = "" if plan.exact else " in the best plan found"
    text = f"{opening}: {len(plan.moves)} of {plan.movers} can move{bound}."
    return text + (
        f" The limit is {names.within(listed(plan.limited_by))}." if plan.limited_by else ""
    )


def draw_failover(canvas: Canvas, found: Failover, names: Names, by: str) -> None:
    verdicts = found.verdicts
    lost, unknown = (sum(v.survives is value for v in verdicts) for value in (False, None))
    if lost:
        text = f"The cloud would not survive the loss of {lost} of {counted(len(verdicts), by)}."
    else:
        text = f"The cloud survives the loss of any one of {counted(len(verdicts) - unknown, by)}."
    canvas.paragraph(text + f" For {unknown}, the search gave up." * bool(unknown), style="bold")
    canvas.line()
    rows: list[Sequence[object]] = [
        canvas.heading(by, "servers", "stuck", "survives", "limited by")
    ]
    for verdict in verdicts[:_MOST_ROWS]:
        name = names.short(verdict.domain.uuid or "") if by == "host" else verdict.domain.name
        survives, limit = canvas.text(*_SURVIVES[verdict.survives]), "".join(verdict.limited_by[:1])
        rows.append((name or "none", verdict.servers, verdict.stuck, survives, names.within(limit)))
    canvas.columns(rows, right=(1, 2), indent="  ", clipped=[4, 0])
    if more := len(verdicts[_MOST_ROWS:]):
        canvas.line(f"  and {more} more; -f json lists them all")
    for verdict in itertools.islice((v for v in verdicts if v.stuck), 1):
        canvas.line()
        canvas.paragraph(f"The worst case: {names.drawn(verdict.detail)}")
    draw_caveats(canvas, found.caveats)
