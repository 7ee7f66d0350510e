"""The answers of drain and failover, as drawings."""

import itertools
from collections.abc import Sequence

from osc_placement.commands.output.answers import draw_caveats
from osc_placement.commands.output.canvas import Canvas
from osc_placement.model.moves import Way
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, first_few, listed
from osc_placement.planning.failover import Failover
from osc_placement.planning.plans import Drain, PlannedMove

_MOST_ROWS, _MOST_MOVES, _MOST_NAMES, _MOST_REASONS = 30, 24, 6, 8
_SURVIVES = {True: ("yes", "green"), False: ("no", "red"), None: ("unknown", "yellow")}


def draw_drain(canvas: Canvas, plan: Drain, names: Names, hosts: Sequence[str]) -> None:
    canvas.paragraph(_drain_summary(plan, names, hosts), style="bold")
    by_reason: dict[str, list[str]] = {}
    for mover, reason, _ in plan.stuck:
        by_reason.setdefault(names.drawn(reason), []).append(mover.label)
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
            (move.mover.label, names.short(move.mover.root), names.short(move.to), _how(move))
            for move in plan.moves[:_MOST_MOVES]
        ]
        canvas.columns(
            [canvas.heading("server", "from", "to", ""), *rows], indent="  ", clipped=[1, 2]
        )
    if more := len(plan.moves[_MOST_MOVES:]):
        canvas.line(f"  and {counted(more, 'more move')}; -f json lists them all")
    draw_caveats(canvas, plan.caveats)


def of_zone_changes(count: int) -> str:
    return f"{counted(count, 'server changes', 'servers change')} zone."


def _how(move: PlannedMove) -> str:
    server, words = move.mover.server, [move.mover.way or ""]
    if move.mover.way is Way.COLD and server and server.status != "SHUTOFF":
        words.append("restarts it")
    if move.is_forecast:
        words.append("Nova picks the host")
    return ", ".join(words)


def _drain_summary(plan: Drain, names: Names, hosts: Sequence[str]) -> str:
    what = names.short(hosts[0]) if len(hosts) == 1 else f"These {len(hosts)} hosts"
    if plan.possible and not plan.moves:
        return f"{what} {'is' if len(hosts) == 1 else 'are'} empty already."
    sentences = [_verdict(plan, what)]
    if plan.limited_by:
        sentences.append(f"The limit is {names.within(listed(plan.limited_by))}.")
    if plan.zone_changes:
        sentences.append(of_zone_changes(plan.zone_changes))
    if plan.possible and plan.caveats.unjudged:
        sentences.append("Some of it was not judged.")
    return " ".join(sentences)


def _verdict(plan: Drain, what: str) -> str:
    if plan.possible:
        targets = counted(len({move.to for move in plan.moves}), "host")
        return f"{what} can be emptied, in {counted(len(plan.moves), 'move')} to {targets}."
    share = f"{len(plan.moves)} of {len(plan.movers)}"
    if plan.possible is None and not plan.gave_up:
        return f"{what} may or may not be emptied: {share} can move, by what could be seen."
    opening = "The search gave up" if plan.gave_up else f"{what} cannot be emptied"
    bound = "" if plan.exact else " in the best plan found"
    return f"{opening}: {share} can move{bound}."


def draw_failover(canvas: Canvas, found: Failover, names: Names, by: str) -> None:
    verdicts = found.verdicts
    lost, unknown = (sum(v.survives is value for v in verdicts) for value in (False, None))
    if lost:
        text = f"The cloud would not survive the loss of {lost} of {counted(len(verdicts), by)}."
        text += f" For {unknown} more, it is not known." if unknown else ""
    elif unknown:
        text = f"For {unknown} of {counted(len(verdicts), by)}, it is not known whether the cloud "
        text += "would survive the loss."
    elif len(verdicts) == 1:
        text = f"The cloud survives the loss of this {by}."
    else:
        text = f"The cloud survives the loss of any one of {counted(len(verdicts), by)}."
    canvas.paragraph(text, style="bold")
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
