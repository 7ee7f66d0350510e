"""The answers of drain and failover, as drawings."""

from collections.abc import Sequence

from osc_placement.asking.maintenance import PlannedDrain
from osc_placement.asking.pasting import Pasting
from osc_placement.commands.output.canvas import Canvas
from osc_placement.commands.output.caveats import draw_caveats
from osc_placement.model.fleet import Fleet
from osc_placement.model.moves import is_cold_restart
from osc_placement.model.naming import Names
from osc_placement.model.phrases import counted, first_few, listed
from osc_placement.planning.failover import Failover, Verdict
from osc_placement.planning.plans import Drain, PlannedMove, Stuck
from osc_placement.questions.groupings import AGGREGATE, HOST

_MOST_ROWS, _MOST_MOVES, _MOST_NAMES, _MOST_REASONS = 30, 24, 6, 8
_SURVIVES = {True: ("yes", "green"), False: ("no", "red"), None: ("unknown", "yellow")}


def draw_drain(canvas: Canvas, planned: PlannedDrain, pasting: Pasting) -> None:
    plan, names = planned.drain, Names.in_fleet(planned.fleet)
    canvas.paragraph(_drain_summary(plan, names, planned.hosts), style="bold")
    draw_stuck(canvas, plan.stuck, names)
    if planned.remedy:
        canvas.line()
        canvas.paragraph(f"{planned.remedy.advice}:")
        canvas.line("  ", canvas.text(pasting.line(planned.remedy), "cyan"))
    draw_moves(canvas, plan.moves, names)
    draw_caveats(canvas, plan.caveats)


def draw_moves(canvas: Canvas, moves: Sequence[PlannedMove], names: Names) -> None:
    if moves:
        canvas.line()
        rows = [
            (move.mover.label, names.short(move.mover.root), names.short(move.to), _how(move))
            for move in moves[:_MOST_MOVES]
        ]
        canvas.columns(
            [canvas.heading("server", "from", "to", ""), *rows], indent="  ", clipped=[1, 2, 0]
        )
    if more := len(moves[_MOST_MOVES:]):
        canvas.line(f"  and {counted(more, 'more move')}; -f json lists them all")


def draw_stuck(canvas: Canvas, stuck: Sequence[Stuck], names: Names) -> None:
    by_reason: dict[str, list[str]] = {}
    for mover, reason, _ in stuck:
        by_reason.setdefault(names.drawn(reason), []).append(mover.label)
    reasons = sorted(by_reason.items(), key=lambda pair: -len(pair[1]))
    for text, labels in reasons[:_MOST_REASONS]:
        canvas.line()
        canvas.paragraph(f"Stuck: {first_few(labels, _MOST_NAMES)}", style="yellow", hanging="  ")
        canvas.paragraph(text, "  ")
    if others := sum(len(labels) for _, labels in reasons[_MOST_REASONS:]):
        canvas.line(f"and {others} more stuck; -f json lists them all")


def of_zone_changes(count: int) -> str:
    return f"{counted(count, 'server changes', 'servers change')} zone."


def _how(move: PlannedMove) -> str:
    words = [move.mover.way or ""]
    if is_cold_restart(move.way, move.mover.server):
        words.append("restarts it")
    if move.is_forecast:
        words.append("Nova picks the host")
    return ", ".join(words)


def _drain_summary(plan: Drain, names: Names, hosts: Sequence[str]) -> str:
    what = names.short(hosts[0]) if len(hosts) == 1 else f"These {len(hosts)} hosts"
    if plan.possible and not plan.moves:
        return f"{what} {'is' if len(hosts) == 1 else 'are'} empty already."
    sentences = [_verdict(plan, what)]
    if further := sum(move.origin not in hosts for move in plan.moves):
        sentences.append(f"Of those, {counted(further, 'makes', 'make')} room on other hosts.")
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


def draw_failover(
    canvas: Canvas, found: Failover, fleet: Fleet, by: str, *, are_picked: bool = False
) -> None:
    """``are_picked`` is whether the user chose the aggregates by name."""
    verdicts, names = found.verdicts, Names.in_fleet(fleet)
    canvas.paragraph(_failover_summary(verdicts, by), style="bold")
    canvas.line()
    rows: list[Sequence[object]] = [
        canvas.heading(by, "servers", "stuck", "survives", "limited by")
    ]
    roles = _roles_of_aggregates(fleet) if by == AGGREGATE else {}
    for verdict in verdicts[:_MOST_ROWS]:
        uuid = verdict.domain.uuid or ""
        name = names.short(uuid) if by == HOST else verdict.domain.name or "none"
        if uuid in roles:
            name += f" ({roles[uuid]})"
        survives = canvas.text(*_SURVIVES[verdict.survives])
        limit = names.within(verdict.limited_by[0]) if verdict.limited_by else ""
        rows.append((name, verdict.servers, verdict.stuck, survives, limit))
    canvas.columns(rows, right=(1, 2), indent="  ", clipped=[4, 0])
    if more := len(verdicts[_MOST_ROWS:]):
        canvas.line(f"  and {more} more; -f json lists them all")
    with_a_role = sum(verdict.domain.uuid in roles for verdict in verdicts)
    if 0 < with_a_role < len(verdicts) and not are_picked:
        canvas.paragraph(
            "These are aggregates of several kinds. --aggregate picks some by name.", "  "
        )
    if worst := next((verdict for verdict in verdicts if verdict.stuck), None):
        canvas.line()
        canvas.paragraph(f"The worst case: {names.drawn(worst.detail)}")
    draw_caveats(canvas, found.caveats)


def _failover_summary(verdicts: Sequence[Verdict], by: str) -> str:
    answers, every = [verdict.survives for verdict in verdicts], counted(len(verdicts), by)
    lost, unknown = answers.count(False), answers.count(None)
    if lost and len(verdicts) == 1:
        return f"The cloud would not survive the loss of this {by}."
    if lost:
        text = f"The cloud would not survive the loss of {lost} of {every}."
        return f"{text} For {unknown} more, it is not known." if unknown else text
    if unknown:
        return (
            f"For {unknown} of {every}, it is not known whether the cloud would survive the loss."
        )
    if len(verdicts) == 1:
        return f"The cloud survives the loss of this {by}."
    return f"The cloud survives the loss of any one of {every}."


def _roles_of_aggregates(fleet: Fleet) -> dict[str, str]:
    """A label for each aggregate that is a zone or links a pool. A plain rack gets none."""
    states = fleet.cloud.states
    roles = {uuid: "pool" for pool in fleet.topology.pools for uuid in states[pool].aggregates}
    for aggregate in (fleet.context.aggregates or {}).values():
        if aggregate.zone:
            roles[aggregate.uuid] = (
                "zone" if aggregate.zone == aggregate.name else f"zone {aggregate.zone}"
            )
    return roles
