"""Whether the servers of each host, aggregate or zone would fit on the rest.

Each of these failure domains is evacuated on paper, from the fleet as it is now.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from osc_placement.model.fleet import Fleet
from osc_placement.model.phrases import Phrase, Words, some_of
from osc_placement.planning.drain import Planner
from osc_placement.planning.plans import Drain, Mover, MoveRules, Purpose
from osc_placement.questions.groupings import HostGroup
from osc_placement.scheduler.order import Caveats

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
    caveats: Caveats


def failover(fleet: Fleet, domains: Iterable[HostGroup], rules: MoveRules = _NO_RULES) -> Failover:
    """Each domain is lost whole, apart from its bare-metal nodes."""
    planner = Planner(fleet, Purpose.FAILOVER, rules)
    nodes = {host.uuid for host in fleet.hosts if host.is_bare_metal}
    verdicts, caveats = [], Caveats()
    to_reset: dict[str, Mover] = {}
    for domain in domains:
        if not (roots := domain.roots - nodes):
            continue
        plan = planner.plan(roots)
        if domain.name is None and not plan.movers:
            # Empty hosts that Nova does not know are no zone.
            continue
        verdicts.append(_verdict(domain, plan))
        to_reset |= {mover.consumer: mover for mover in plan.movers if mover.needs_reset}
        caveats = Caveats.joined([caveats, plan.caveats])
    caveats.assumed += [*_of_resets(to_reset.values()), *_of_down_hosts(fleet)]
    return Failover(sorted(verdicts, key=_worst_first), caveats)


def _verdict(domain: HostGroup, plan: Drain) -> Verdict:
    return Verdict(
        domain=domain,
        servers=len(plan.movers),
        survives=plan.possible,
        stuck=len(plan.stuck),
        limited_by=plan.limited_by,
        detail=_detail(plan),
    )


def _worst_first(verdict: Verdict) -> tuple[int, int, int]:
    return [False, None, True].index(verdict.survives), -verdict.stuck, -verdict.servers


def _of_resets(movers: Iterable[Mover]) -> list[Words]:
    names = [f"{m.label} ({m.server.status})" for m in movers if m.needs_reset and m.server]
    text = "Nova evacuates {names} only after a reset of its state, which counts as done."
    return [Phrase(text, names=some_of(names))] if names else []


def _of_down_hosts(fleet: Fleet) -> list[Words]:
    down = [
        host.hypervisor.name
        for host in fleet.hosts
        if host.hypervisor and host.is_down and host.servers and not host.is_bare_metal
    ]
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
