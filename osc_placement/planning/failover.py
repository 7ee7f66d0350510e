"""Whether the servers of each host, aggregate or zone would fit on the rest."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.model.settings import Settings
from osc_placement.planning.drain import Drain, Planner
from osc_placement.planning.movers import Mover, MoveRules, Purpose
from osc_placement.questions.groupings import HostGroup, group_hosts
from osc_placement.scheduler.order import Caveats
from osc_placement.sources.memory import MemorySource

_NO_RULES = MoveRules()


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the loss of one failure domain would mean. For None, ``detail`` says why."""

    domain: HostGroup
    servers: int
    survives: bool | None
    stuck: int
    limited_by: tuple[str, ...]
    detail: Words


@dataclass(frozen=True)
class Failover:
    """The verdicts, worst first."""

    verdicts: Sequence[Verdict]
    #: How many bare-metal nodes were left out.
    nodes: int
    caveats: Caveats


def failover(
    source: MemorySource,
    settings: Settings,
    by: str,
    chosen: Set[str],
    rules: MoveRules = _NO_RULES,
) -> Failover:
    """For each domain that has one of the ``chosen`` hosts. Each is lost whole."""
    planner = Planner(source, settings, Purpose.FAILOVER, rules)
    nodes = set(filter(planner.movers.residents.is_bare_metal, source.hosts))
    verdicts, caveats, to_reset = [], Caveats(), dict[str, Mover]()
    for domain in group_hosts(source, by):
        if not chosen.isdisjoint(roots := domain.roots - nodes):
            plan = planner.plan(roots)
            if domain.name is None and not plan.movers:
                # Empty hosts that Nova does not know are no zone.
                continue
            counts = len(plan.movers), plan.possible, len(plan.stuck)
            verdicts.append(Verdict(domain, *counts, plan.limited_by, _detail(plan)))
            to_reset |= {m.consumer: m for m in plan.movers if m.needs_reset}
            caveats = Caveats.joined([caveats, plan.caveats])
    caveats.assumed += _of_resets(to_reset.values())
    caveats.assumed += _of_down_hosts(source, nodes)
    order = {False: 0, None: 1, True: 2}
    verdicts.sort(key=lambda found: (order[found.survives], -found.stuck, -found.servers))
    return Failover(verdicts, len(nodes & chosen), caveats)


def _of_resets(movers: Iterable[Mover]) -> list[Words]:
    names = [f"{m.label} ({m.server.status})" for m in movers if m.needs_reset and m.server]
    text = "Nova evacuates {names} only after a reset of its state, which counts as done."
    return [Phrase(text, names=some_of(names))] if names else []


def _of_down_hosts(source: MemorySource, nodes: Set[str]) -> list[Words]:
    context = source.context
    homes = map(context.hypervisor_of, (context.servers or {}).values())
    down = {home.name for home in homes if home and not home.up and home.uuid not in nodes}
    text = "The servers of hosts that are down already ({names}) need no room when another fails."
    return [Phrase(text, names=some_of(down))] if down else []


def _detail(plan: Drain) -> Words:
    notes = " ".join(map(str, [*_of_resets(plan.movers), *plan.caveats.unjudged]))
    if not plan.stuck:
        opening = "Every server has a host." if plan.movers else "It is empty."
        return notes if plan.unseen else f"{opening} {notes}".strip()
    first = plan.stuck[0]
    text = "{count:#server has/servers have} no host"
    if not plan.exact:
        text += " in the best plan found"
    if plan.gave_up:
        text += ", and the search gave up"
    text += ". {name}: {reason} {notes}" if notes else ". {name}: {reason}"
    return Phrase(
        text, count=len(plan.stuck), name=first.mover.label, reason=first.reason, notes=notes
    )
